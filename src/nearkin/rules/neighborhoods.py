"""Neighbourhoods that start from the rows nearest the query."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from nearkin.errors import InputError
from nearkin.rules.answers import Targets
from nearkin.rules.ballots import Ballots
from nearkin.rules.tally import Neighborhoods, neighborhoods
from nearkin.rules.voters import Neighborhood, Question, Voters
from nearkin.rules.votes import majority
from nearkin.search.balls import Balls
from nearkin.stored import stored

_RADIUS_K = 5


def check_count(value: Any, name: str) -> None:
    """Refuse a parameter that is not a whole number from 1 up."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 1:
        raise InputError(f"The rule's {name} is {value!r}. Pass a whole number from 1 up.")


def check_number(value: Any, name: str, most: float) -> None:
    """Refuse a parameter that is not a number from 0 to `most`."""
    if not isinstance(value, Real) or not 0 <= float(value) <= most:
        limit = "up" if most == np.inf else f"to {most:g}"
        raise InputError(f"The rule's {name} is {value!r}. Pass a number from 0 {limit}.")


def search(voters: Voters, question: Question, k: int) -> Neighborhoods:
    """Find the k nearest voters, or all if there are fewer."""
    k = min(k, voters.count - (question.own is not None))
    return neighborhoods(voters.index, question.queries, k, question.threads, question.own)


@stored("rule.nearest")
@dataclass(frozen=True)
class Nearest(Neighborhood):
    """The k nearest rows. Rows that tie for the last place share it."""

    name: ClassVar[str] = "nearest"
    by_rank: ClassVar[bool] = True

    def ballots(self, voters: Voters, question: Question) -> Ballots:
        return search(voters, question, question.k).ballots(question.vote)


@stored("rule.per_class_k")
@dataclass(frozen=True)
class PerClassK(Neighborhood):
    """A small class is judged among fewer neighbours, after Li, Lu and Yu (2004).

    Class c scores its fraction of the vote of the ⌈k x its size / the largest size⌉ nearest rows.
    If no class scores, the k nearest vote as usual.
    """

    name: ClassVar[str] = "per_class_k"
    by_rank: ClassVar[bool] = True
    needs_classes: ClassVar[bool] = True

    def ballots(self, voters: Voters, question: Question) -> Ballots:
        near, count = search(voters, question, question.k), len(question)
        sizes = np.tile([len(rows) for rows in voters.members], (count, 1))
        if question.own is not None:
            sizes -= voters.is_member(question.own)
        ks = -(-near.k * sizes // sizes.max(axis=1, keepdims=True))
        parts, scored = [], np.zeros(count, bool)
        for k in np.unique(ks[ks > 0]).tolist():
            ballots = near.first(k).ballots(question.vote).listed()
            owners, weights = ballots.owners, voters.answers[0].weights_of(ballots.rows)
            ballots.votes[:] /= np.bincount(owners, ballots.votes * weights)[owners]
            counts = ks[owners, voters.classes.searchsorted(voters.codes[ballots.rows])] == k
            scored[owners[counts & (ballots.votes > 0)]] = True
            parts.append((np.arange(count), ballots.where(counts & (ballots.votes > 0))))
        if len(rest := np.flatnonzero(~scored)):
            parts.append((rest, near[rest].ballots(question.vote).listed()))
        return Ballots.joined(parts, count)


@stored("rule.radius")
@dataclass(frozen=True)
class Radius(Neighborhood):
    """All rows within `r`, by default the median distance from a stored row to its 5th nearest.

    Where the ball is empty the nearest row decides, and one warning counts such queries. Pass
    `answer` to give them that answer, or `strict=True` to make them an error.
    """

    r: float | None = None
    answer: Any = None
    strict: bool = False

    name: ClassVar[str] = "radius"
    uses_k: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.r is not None:
            check_number(self.r, "r", np.inf)

    def ballots(self, voters: Voters, question: Question) -> Ballots:
        r = self.r
        if r is None:
            r = voters.derived("radius", lambda: _usual_radius(voters, question.threads))
        balls = Balls(*voters.index.within(question.queries, r, question.threads))
        balls = balls.without(question.own)
        ballots, empty = Ballots.of_balls(balls, question.vote), np.flatnonzero(balls.sizes == 0)
        if len(empty) and self.answer is None and not self.strict:
            nearest = search(voters, question[empty], 1).ballots().listed()
            parts = [(np.arange(len(question)), ballots), (empty, nearest)]
            ballots = Ballots.joined(parts, len(question))
        return replace(ballots, empty_balls=len(empty))


def _usual_radius(voters: Voters, threads: int) -> float:
    if voters.count == 1:
        return 0.0
    rows = Question(voters.stored.rows[voters.numbers], voters.numbers, 0, majority, threads)
    near = search(voters, rows, _RADIUS_K)
    return float(np.median(near.distances[:, near.k - 1]))


@stored("rule.iterative")
@dataclass(frozen=True)
class Iterative(Neighborhood):
    """For few stored rows: draw the query towards its nearest rows, then let the k nearest vote.

    Each round puts it a fraction `pull` of the way from where it began to the mean of the `rows`
    rows now nearest. It stops when those repeat, or after `rounds`.
    """

    pull: float = 0.5
    rows: int = 3
    rounds: int = 5

    name: ClassVar[str] = "iterative"
    needs_points: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_number(self.pull, "pull", 1)
        check_count(self.rows, "rows")
        check_count(self.rounds, "rounds")

    def ballots(self, voters: Voters, question: Question) -> Ballots:
        start = question.queries.astype(np.float64)
        for _ in range(self.rounds):
            nearest = search(voters, question, self.rows).ballots().listed()
            means = weighted_means(nearest, voters.stored.rows)
            start = sparse.csr_array(start) if sparse.issparse(means) else dense(start)
            moved = (1 - self.pull) * start + self.pull * means
            if not (moved != question.queries).sum():
                break
            question = replace(question, queries=moved)
        return Nearest().ballots(voters, question)


def dense(rows: Any) -> NDArray[np.float64]:
    """Return rows as an array of float64."""
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows, np.float64)


def weighted_means(ballots: Ballots, rows: Any) -> Any:
    """Return the vote-weighted mean of each query's listed rows."""
    chosen, entries = rows[ballots.rows].astype(np.float64), np.arange(len(ballots.rows))
    if not sparse.issparse(chosen):
        # No digit of these depends on the order of the rows, so neither do the ties that follow.
        return Targets(chosen).means(replace(ballots, rows=entries))
    weights = ballots.votes / np.bincount(ballots.owners, ballots.votes)[ballots.owners]
    return sparse.csr_array((weights, entries, ballots.offsets)) @ chosen
