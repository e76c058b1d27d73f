"""A fitted self-tuning model: what is saved, and how it answers."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.estimators.auto_voters import Neighbors, Voters
from nearkin.features.columns import Cells, Columns
from nearkin.features.spaces import Space
from nearkin.rules.local import Rule
from nearkin.scoring.links import ClassLink, IntervalLink
from nearkin.scoring.twins import Twins, fingerprints
from nearkin.stored import stored

Floats = NDArray[np.float64]

SPREAD_PLACES = 12
_NUMBERS_AT_ONCE = 1 << 21
_SPLIT_VOTE = 1e-12


@stored("auto.member")
@dataclass(frozen=True)
class Member:
    """One space of the blend, with each of its rules' share of the whole."""

    space: Space
    rules: tuple[Rule, ...]
    shares: tuple[float, ...]


@stored("auto.held_out")
@dataclass(frozen=True)
class HeldOut:
    """The predictions behind `score_`, each made without its row's answer.

    `rows` are training row numbers, in order. Classes have `probabilities` and numbers `values`.
    `baseline` is the commonest class, or the mean, of the rows that each was trained on.
    """

    rows: NDArray[np.intp]
    baseline: NDArray
    probabilities: Floats | None = None
    values: Floats | None = None


@stored("auto.assessment")
@dataclass(frozen=True)
class Assessment:
    """What tuning found out. Predictions do not depend on it."""

    score: float
    held_out: HeldOut
    ks: NDArray[np.intp]
    k_scores: Floats
    simple_cost: float | None


@dataclass(frozen=True)
class Ballot:
    """One member's neighbours for some queries, and weights[query, place] in the whole blend."""

    found: Neighbors
    weights: Floats


@dataclass(frozen=True)
class Poll:
    """The raw scores[query, class] of some queries, and the ballots that add up to them."""

    cells: Cells
    scores: Floats
    ballots: list[Ballot]


@stored("auto.model")
@dataclass(frozen=True)
class Model:
    """The stored rows and the blend, whose first member has the main space.

    `answers` are positions in `classes`, or targets where that is None. A query is far if its
    nearest row in the main space lies beyond `far_distance`.
    """

    columns: Columns
    cells: Cells
    answers: NDArray
    classes: NDArray | None
    ids: NDArray | None
    parts: NDArray[np.uint8]
    twins: Twins
    members: tuple[Member, ...]
    link: ClassLink | IntervalLink
    far_distance: float
    assessment: Assessment

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def counted(self) -> NDArray[np.intp]:
        """The stored rows that vote: all but copies."""
        return self.twins.counted(self.answers)

    @cached_property
    def voters(self) -> list[Voters]:
        """The counted rows in each member's space."""
        rows = (self.cells, self.parts, self.answers)
        if self.twins.are_copies:
            rows = (self.cells[self.counted], self.parts[self.counted], self.answers[self.counted])
        classes = 0 if self.classes is None else len(self.classes)
        return [Voters(member.space, *rows, classes) for member in self.members]

    def polls(self, cells: Cells, threads: int) -> Iterator[Poll]:
        """Answer the queries a batch at a time, so that working memory is bounded."""
        widest = max(len(m.rules) * max(rule.k for rule in m.rules) for m in self.members)
        classes = 1 if self.classes is None else len(self.classes)
        width = 0 if self.columns.is_sparse else self.columns.count
        span = max(16, _NUMBERS_AT_ONCE // (widest + classes + width + 64))
        for start in range(0, max(cells.shape[0], 1), span):
            yield self._poll(cells[start : start + span], threads)

    def _poll(self, cells: Cells, threads: int) -> Poll:
        ballots: list[Ballot] = []
        scores = []
        for member, voters in zip(self.members, self.voters, strict=True):
            least = SPREAD_PLACES if self.classes is None and not ballots else 1
            found = voters.search(cells, max(least, *(rule.k for rule in member.rules)), threads)
            each = voters.weigh(member.rules, found)
            weights = (each * np.array(member.shares)[:, None, None]).sum(axis=0)
            ballots.append(Ballot(found, weights))
            scores.append(voters.tally(weights[None], found)[:, :, 0])
        return Poll(cells, sum(scores[1:], scores[0]), ballots)

    def probabilities(self, poll: Poll) -> Floats:
        """Return calibrated probabilities, in which a split vote leans to the nearer class."""
        assert isinstance(self.link, ClassLink)
        chances = self.link.probabilities(poll.scores)
        level = chances >= chances.max(axis=1, keepdims=True) * (1 - _SPLIT_VOTE)
        if len(split := np.flatnonzero(level.sum(axis=1) > 1)):
            main = poll.ballots[0]
            both = np.stack([np.abs(main.weights) * main.found.distances, np.abs(main.weights)])
            sums = self.voters[0].tally(both, main.found)[split]
            means = np.where(sums[..., 1] > 0, sums[..., 0] / sums[..., 1].clip(1e-300), 1e300)
            winners = np.where(level[split], means, np.inf).argmin(axis=1)
            chances[split, winners] = chances[split].max(axis=1) * (1 + 2**-50)
        return chances

    def reach(self, poll: Poll, level: float) -> Floats:
        """Return half the width of each query's interval."""
        assert isinstance(self.link, IntervalLink)
        nearest = poll.ballots[0].found.rows
        return self.link.reach(local_spread(self.voters[0].answers[nearest]), level)

    def is_far(self, poll: Poll) -> NDArray[np.bool_]:
        """Mark queries far from every stored row, or with a number far outside the stored range."""
        far = poll.ballots[0].found.distances[:, 0] > self.far_distance
        if self.columns.is_sparse:
            return far | (np.diff(poll.cells.indptr) == 0)
        low, high = self._usual_range
        return far | ((poll.cells < low) | (poll.cells > high)).any(axis=1)

    def has_seen(self, cells: Cells) -> NDArray[np.bool_]:
        """Mark queries that have exactly the values of a stored row."""
        prints = fingerprints(cells)
        return self._prints[np.searchsorted(self._prints[:-1], prints)] == prints

    @cached_property
    def _prints(self) -> NDArray[np.uint64]:
        return np.sort(fingerprints(self.cells))

    @cached_property
    def _usual_range(self) -> tuple[Floats, Floats]:
        """Scaling flattens out beyond the stored values, so distance alone would miss these."""
        low, high = np.fmin.reduce(self.cells), np.fmax.reduce(self.cells)
        margin = np.where(high > low, high - low, np.inf)
        if self.members[0].space.axes is None:
            margin[:] = np.inf
        margin[[each.column for each in self.columns.categories]] = np.inf
        return low - margin, high + margin


def local_spread(answers: Floats) -> Floats:
    """Return how much each query's nearest answers disagree."""
    return np.ascontiguousarray(answers[:, :SPREAD_PLACES]).std(axis=1)
