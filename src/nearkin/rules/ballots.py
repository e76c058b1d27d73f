"""Ballots: the stored rows that vote on each query, and with what weight."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.kernels.ballots import DISTANCE, SHARE, VOTE
from nearkin.kernels.sums import as_payload, sum_weighted
from nearkin.rules.votes import Vote, majority
from nearkin.search.balls import Balls, rows_at
from nearkin.search.searcher import Rows

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

FARTHEST = float(np.finfo(np.float64).max)  # What a vote takes an infinite distance to be.


class Crowds(NamedTuple):
    """Ties too long to list: all rows at `entries[DISTANCE]` from the queries numbered `which`.

    Each crowd divides `entries[SHARE]` places and `entries[VOTE]` votes equally among its rows.
    """

    which: Ints
    entries: Floats
    index: Any
    queries: Rows
    own: Ints | None
    threads: int

    def totals(self, payload: Any) -> tuple[Ints, Floats]:
        """Count each crowd's rows, and add up their payload."""
        distances = self.entries[DISTANCE]
        return self.index.tied(self.queries, distances, payload, self.threads, skipped=self.own)


@dataclass(slots=True)
class Ballots:
    """Query i has the entries from `offsets[i]` to `offsets[i + 1]`, and perhaps a crowd.

    An entry is a stored row with its distance, its share of a place, and its vote, which the row's
    own weight multiplies. With `stand_ins`, each row votes on behalf of its whole class.
    `empty_balls` counts the queries that had no row within their radius.
    """

    offsets: Ints
    rows: Ints
    entries: Floats
    crowds: Crowds | None = None
    stand_ins: bool = False
    empty_balls: int = 0

    @classmethod
    def of_balls(cls, balls: Balls, vote: Vote) -> "Ballots":
        """Let every listed row vote. A ball's farthest row has the part of the k-th."""
        entries = np.empty((3, len(balls.rows)))
        entries[DISTANCE], entries[SHARE], entries[VOTE] = balls.distances, 1, 1
        if vote is not majority and len(balls.rows):
            ends = balls.offsets[:-1], balls.offsets[1:] - 1
            first, last = (balls.spread(balls.distances.take(at, mode="clip")) for at in ends)
            places = np.minimum(np.stack([first, balls.distances, last]).T, FARTHEST)
            entries[VOTE] = vote(places)[:, 1]
        return cls(balls.offsets, balls.rows, entries)

    @classmethod
    def joined(cls, parts: Sequence[tuple[Ints, "Ballots"]], count: int) -> "Ballots":
        """Pool listed ballots. Each comes with the numbers of its queries among the `count`."""
        owners = np.concatenate([which[part.owners] for which, part in parts])
        order = owners.argsort(kind="stable")
        rows = np.concatenate([part.rows for _, part in parts])[order]
        entries = np.hstack([part.entries[:, : len(part.rows)] for _, part in parts])
        offsets = np.concatenate([[0], np.bincount(owners, minlength=count).cumsum()])
        return cls(offsets, rows, entries.take(order, axis=1))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def owners(self) -> Ints:
        """The query of each entry."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    @property
    def distances(self) -> Floats:
        """The distance of each entry."""
        return self.entries[DISTANCE, : len(self.rows)]

    @property
    def votes(self) -> Floats:
        """The vote of each entry."""
        return self.entries[VOTE, : len(self.rows)]

    def where(self, kept: NDArray[np.bool_]) -> "Ballots":
        """Return the marked entries alone."""
        balls = Balls(self.offsets, self.distances, self.rows).where(kept)
        return Ballots(balls.offsets, balls.rows, self.entries.take(np.flatnonzero(kept), axis=1))

    def sharing(self, k: int, last: Floats) -> "Ballots":
        """Let the listed rows at `last`, each query's k-th distance, share the places left."""
        owners = self.owners
        tied = self.distances == last[owners]
        ties = np.bincount(owners, tied, len(self))
        shares = (k - np.diff(self.offsets) + ties) / ties.clip(1)
        entries = self.entries[:, : len(self.rows)].copy()
        entries[[SHARE, VOTE]] *= np.where(tied, shares[owners], 1.0)
        return Ballots(self.offsets, self.rows, entries)

    def listed(self) -> "Ballots":
        """Return the same ballots with an entry for each row of each crowd."""
        if (crowds := self.crowds) is None:
            return self
        distances = crowds.entries[DISTANCE]
        ties = rows_at(crowds.index, crowds.queries, distances, crowds.threads, crowds.own)
        entries = np.repeat(crowds.entries, ties.sizes, axis=1)
        entries[[SHARE, VOTE]] /= ties.spread(ties.sizes)
        rest = Ballots(ties.offsets, ties.rows, entries)
        return Ballots.joined([(np.arange(len(self)), self), (crowds.which, rest)], len(self))

    def sums(self, payload: Any) -> Floats:
        """Return Σ vote x payload for each query. `payload` has a CSR row for each stored row."""
        parts = np.zeros((2, len(self), payload.shape[1]))
        sum_weighted(self.offsets, self.rows, self.votes, as_payload(payload), parts)
        return self.with_crowds(np.add(parts[0], parts[1], out=parts[0]), payload)

    def with_crowds(self, sums: Floats, payload: Any) -> Floats:
        """Add each crowd's part to the `sums` of the listed rows."""
        if self.crowds is not None:
            counts, totals = self.crowds.totals(payload)
            sums[self.crowds.which] += (self.crowds.entries[VOTE] / counts)[:, None] * totals
        return sums
