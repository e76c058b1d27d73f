"""The rules of the self-tuning model, which turn one search into a weight for each place."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from nearkin.kernels.compiling import read_only
from nearkin.kernels.kriging import AXES_AT_ONCE, ridge_weights
from nearkin.kernels.lanes import WIDTH, padded
from nearkin.kernels.sparse_kriging import sparse_ridge_weights
from nearkin.kernels.terms import as_rows
from nearkin.kernels.weighing import share_ties
from nearkin.metrics import Metric
from nearkin.rules.likeness import CentroidVote
from nearkin.rules.votes import VOTES
from nearkin.stored import stored

Floats = NDArray[np.float64]

MOST_LOCAL_K = 256


@stored("auto.vote")
@dataclass(frozen=True)
class Vote:
    """A vote from `VOTES` among the k nearest rows. Rows tied for the last place share it."""

    name: str
    k: int

    def __post_init__(self) -> None:
        if self.name not in VOTES or operator.index(self.k) < 1:
            raise ValueError(f"there is no {self.name!r} vote of {self.k} rows")


@stored("auto.local_fit")
@dataclass(frozen=True)
class LocalFit:
    """A kernel ridge fit with a constant term on the k nearest rows. Weights may be negative.

    Likeness is exp(-(distance / (width * the k-th distance)) ** power), for a power of 1 or 2.
    """

    k: int
    power: int
    width: float
    ridge: float

    def __post_init__(self) -> None:
        if not (0 < operator.index(self.k) <= MOST_LOCAL_K and self.width > 0 and self.ridge > 0):
            raise ValueError(f"{self} is out of range")


Rule = Vote | LocalFit | CentroidVote


def place_weights(
    rules: Sequence[Rule],
    distances: Floats,
    rows: Any,
    points: Any,
    metric: Metric,
    by_class: tuple[NDArray, Floats] | None = None,
) -> Floats:
    """Return weights[rule, query, place], which sum to 1 for each rule and query.

    Only local fits read `rows`, the numbers of the `points` at each place. Only a centroid
    vote reads `by_class`: the class at each place, and each query's cosines with the centroids.
    """
    weights = np.zeros((len(rules), *distances.shape))
    start = 0
    for k, run in groupby(rules, lambda rule: rule.k if isinstance(rule, LocalFit) else 0):
        alike = list(run)
        out, start = weights[start : start + len(alike)], start + len(alike)
        if k:
            _fit_locally(alike, distances[:, :k], rows[:, :k], points, metric, out)
        else:
            _vote(alike, distances, by_class, out)
    weights /= weights.sum(axis=2, keepdims=True)
    return weights


def _vote(votes: list, distances: Floats, by_class: Any, out: Floats) -> None:
    for vote, weights in zip(votes, out, strict=True):
        if isinstance(vote, CentroidVote):
            weights[:] = vote.weights(distances, *by_class)
        else:
            weights[:, : vote.k] = VOTES[vote.name](distances[:, : vote.k])
    share_ties(out, np.ascontiguousarray(distances))


def _fit_locally(
    fits: list,
    distances: Floats,
    rows: NDArray[np.intp],
    points: Any,
    metric: Metric,
    out: Floats,
) -> None:
    """Sparse `points` must have length 1, or none."""
    if metric.name == "cosine":  # Fit on the chords between unit rows.
        distances = np.sqrt(2 * distances)
    if not issparse(points) and (metric.maps_rows or points.dtype != np.float32):
        used, places = np.unique(rows, return_inverse=True)
        points = metric.points(points[used]).astype(np.float32, copy=False)
        rows = places.reshape(rows.shape)
    queries, k = rows.shape
    reach = np.zeros((k, padded(queries)), np.float32)
    reach[:, :queries] = distances.T
    manhattan = metric.name == "manhattan"
    settings = np.array([(fit.power, fit.width, fit.ridge) for fit in fits], np.float32)
    widths = (AXES_AT_ONCE + 1, k + 5, k + 5)
    room = tuple(np.zeros((k + 5, width * WIDTH), np.float32) for width in widths)
    near = rows.copy()
    if issparse(points):
        longest = (points.indptr[near + 1] - points.indptr[near]).max(initial=0)
        room = (np.zeros((WIDTH * longest + 2, WIDTH), np.float32), *room[1:])
        slots = np.zeros(points.shape[1], np.int32)
        sparse_ridge_weights(as_rows(points), near, reach, slots, settings, room, out)
    else:
        ridge_weights(read_only(points), near, reach, manhattan, settings, room, out)
