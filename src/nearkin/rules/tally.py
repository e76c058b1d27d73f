"""Counting votes, with rows that tie for the last place sharing it equally."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nearkin.kernels.sums import as_payload, sum_weighted
from nearkin.rules.votes import Vote
from nearkin.search import Index
from nearkin.search.searcher import Rows

SPARE = 4  # Places after the k-th, at least. Only a longer tie needs a second search.
_SPLIT = 1e-12  # Scores this close, relatively, are a split vote.


@dataclass(frozen=True)
class Neighborhoods:
    """Each query's k nearest rows, followed by some places for rows that tie with the last.

    `own` is, for leave-one-out, the stored row that each query may not use.
    """

    index: Index
    queries: Rows
    own: NDArray[np.int64] | None
    k: int
    distances: NDArray[np.float64]
    rows: NDArray[np.int64]
    threads: int

    def __getitem__(self, which: NDArray[np.intp]) -> "Neighborhoods":
        own = None if self.own is None else self.own[which]
        parts = {name: getattr(self, name)[which] for name in ("queries", "distances", "rows")}
        return replace(self, own=own, **parts)

    def sums(self, weights: NDArray[np.float64], payload: csr_array) -> NDArray[np.float64]:
        """Return Σ share x weight x payload for each query, given the weights of its k places."""
        k, lists = self.k, as_payload(payload)
        sums = np.zeros((2, len(weights), payload.shape[1]))
        edge = np.flatnonzero(self.distances[:, k] == self.distances[:, k - 1])
        weights, tied_weights = weights.copy(), weights[edge]
        weights[edge] = 0
        sum_weighted(self.rows, weights, lists, sums)
        total = np.add(*sums, out=sums[0])
        if len(edge):
            total[edge] = self[edge]._shared_sums(tied_weights, payload)
        return total

    def _shared_sums(self, weights: NDArray[np.float64], payload: csr_array) -> NDArray[np.float64]:
        """Do the same for queries whose last place is shared."""
        last = self.distances[:, self.k - 1]
        tied = (self.distances == last[:, None]) & (self.rows < len(self.index))
        pooled = (weights * tied[:, : self.k]).sum(axis=1)
        longer = tied[:, -1]  # The tie may go on past the spare places.
        spread = tied * (pooled / tied.sum(axis=1) * ~longer)[:, None]
        spread[:, : self.k] += weights * ~tied[:, : self.k]
        sums = np.zeros((2, len(last), payload.shape[1]))
        sum_weighted(self.rows, spread, as_payload(payload), sums)
        total = sums.sum(axis=0)
        if len(which := np.flatnonzero(longer)):
            rest = self[which]
            counts, groups = self.index.tied(
                rest.queries, last[which], payload, self.threads, skipped=rest.own
            )
            total[which] += (pooled[which] / counts)[:, None] * groups
        return total

    def weights(self, vote: Vote) -> NDArray[np.float64]:
        """Return the weights of the k places."""
        return vote(np.minimum(self.distances[:, : self.k], np.finfo(np.float64).max))


def neighborhoods(
    index: Index, queries: Rows, k: int, threads: int, own: NDArray[np.int64] | None = None
) -> Neighborhoods:
    distances, rows = index.nearest(queries, k, threads, spare=SPARE, skipped=own)
    return Neighborhoods(index, queries, own, k, distances, rows, threads)


def any_weights(function: Any) -> Vote:
    """Make a vote of a user's function. Equally distant rows share their places' weights."""

    def vote(distances: NDArray[np.float64]) -> NDArray[np.float64]:
        weights = np.asarray(function(distances.copy()), np.float64)
        if weights.shape != distances.shape:
            raise ValueError(
                f"The weights function returned shape {weights.shape} for distances of shape "
                f"{distances.shape}. Return one weight for each distance."
            )
        infinite = np.isposinf(weights)  # Such as 1/0: those rows take the whole vote.
        weights = np.where(infinite.any(axis=1, keepdims=True), infinite, weights)
        starts = np.flatnonzero(np.diff(distances, axis=1, prepend=-np.inf))
        sizes = np.diff(starts, append=distances.size)
        means = np.add.reduceat(weights.ravel(), starts) / sizes
        return np.repeat(means, sizes).reshape(distances.shape)

    return vote


def class_payload(codes: NDArray[np.intp], classes: int, weights: NDArray[np.float64]) -> csr_array:
    """Let each stored row add its weight to its own class."""
    return csr_array((weights, codes, np.arange(len(codes) + 1)), (len(codes), classes))


def total_weight(totals: NDArray[np.float64]) -> NDArray[np.float64]:
    if not totals.all():
        raise ValueError(
            "All neighbors of some sample is getting zero weights. Change the weights function "
            "so that each query has a neighbour of weight above zero."
        )
    return totals


def probabilities(
    near: Neighborhoods, weights: NDArray[np.float64], payload: csr_array
) -> NDArray[np.float64]:
    """Return class scores over their sum. The winner of a split vote is ahead by the last digit."""
    scores = near.sums(weights, payload)
    scores /= total_weight(scores.sum(axis=1, keepdims=True))
    best = scores.max(axis=1, keepdims=True)
    level = scores >= best * (1 - _SPLIT)
    split = np.flatnonzero(np.count_nonzero(level, axis=1) > 1)
    if len(split):
        winners = _nearer_class(near[split], payload, level[split])
        behind = scores[split].argmax(axis=1) != winners
        scores[split[behind], winners[behind]] = np.nextafter(best[split[behind], 0], np.inf)
    return scores


def _nearer_class(
    near: Neighborhoods, payload: csr_array, level: NDArray[np.bool_]
) -> NDArray[np.intp]:
    """Among the `level` classes, return the one at the least mean distance, or the first such."""
    members = csr_array((np.ones(payload.nnz), payload.indices, payload.indptr), payload.shape)
    distances = near.weights(lambda distances: distances / near.k / 2)  # So that sums are finite.
    shares = near.sums(np.ones_like(distances), members)
    means = np.full_like(shares, np.inf)
    np.divide(near.sums(distances, members), shares, out=means, where=level)
    least = means.min(axis=1, keepdims=True)
    return (means <= least + abs(least) * _SPLIT).argmax(axis=1)
