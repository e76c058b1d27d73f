"""The k nearest rows as ballots. Rows that tie for the last place share it equally."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nearkin.kernels.ballots import share_places
from nearkin.rules.ballots import FARTHEST, Ballots, Crowds
from nearkin.rules.votes import Vote, majority
from nearkin.search.searcher import Rows

SPARE = 4  # Places after the k-th, at least. Only a longer tie needs a second search.


@dataclass(slots=True)
class Neighborhoods:
    """Each query's k nearest rows, followed by some places for rows that tie with the last.

    `own` is, for leave-one-out, the stored row that each query may not use.
    """

    index: Any
    queries: Rows
    own: NDArray[np.int64] | None
    k: int
    distances: NDArray[np.float64]
    rows: NDArray[np.int64]
    threads: int

    def __getitem__(self, which: NDArray[np.intp] | slice) -> "Neighborhoods":
        own = None if self.own is None else self.own[which]
        parts = {name: getattr(self, name)[which] for name in ("queries", "distances", "rows")}
        return replace(self, own=own, **parts)

    def first(self, k: int) -> "Neighborhoods":
        """Return the neighbourhoods of a smaller k, with no new search."""
        return replace(self, k=min(k, self.k))

    def weights(self, vote: Vote) -> NDArray[np.float64]:
        """Return the weights of the k places."""
        return vote(np.minimum(self.distances[:, : self.k], FARTHEST))

    def ballots(self, vote: Vote = majority) -> Ballots:
        """Let the rows vote."""
        if vote is majority:  # This is the path of a single request, where each call counts.
            weights = np.empty((len(self.rows), self.k))
            weights.fill(1.0)
            return self.shared(weights)
        return self.shared(self.weights(vote))

    def sums(self, weights: NDArray[np.float64], payload: csr_array) -> NDArray[np.float64]:
        """Return Σ share x weight x payload for each query, given the weights of its k places."""
        return self.shared(weights).sums(payload)

    def shared(self, weights: NDArray[np.float64]) -> Ballots:
        """Give the k places these weights. Rows tied for the last place pool theirs."""
        weights = np.ascontiguousarray(weights, np.float64)
        offsets = np.empty(len(weights) + 1, np.int64)
        rows, entries = np.empty(self.rows.size, np.int64), np.empty((3, self.rows.size))
        found = np.ascontiguousarray(self.distances), np.ascontiguousarray(self.rows)
        crowded = share_places(*found, weights, offsets, rows, entries)
        crowds = self._crowds(weights, np.diff(offsets) < weights.shape[1]) if crowded else None
        return Ballots(offsets, rows[: offsets[-1]], entries, crowds)

    def _crowds(self, weights: NDArray[np.float64], crowded: NDArray[np.bool_]) -> Crowds:
        which, k = np.flatnonzero(crowded), weights.shape[1]
        near = self[which]
        last = near.distances[:, k - 1]
        tied = near.distances[:, :k] == last[:, None]
        entries = np.array([last, tied.sum(axis=1), (weights[which] * tied).sum(axis=1)])
        return Crowds(which, entries, self.index, near.queries, near.own, self.threads)


def neighborhoods(
    index: Any, queries: Rows, k: int, threads: int, own: NDArray[np.int64] | None = None
) -> Neighborhoods:
    """Search an `Index`, or anything with its methods."""
    distances, rows = index.nearest(queries, k, threads, spare=SPARE, skipped=own)
    return Neighborhoods(index, queries, own, k, distances, rows, threads)


def class_payload(codes: NDArray[np.intp], classes: int, weights: NDArray[np.float64]) -> csr_array:
    """Let each stored row add its weight to its own class."""
    return csr_array((weights, codes, np.arange(len(codes) + 1)), (len(codes), classes))
