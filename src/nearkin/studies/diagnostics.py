"""Closer looks at held-out predictions: calibration, mix-ups, suspect rows and a map."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nearkin.studies.intervals import Codes, Flags, Floats
from nearkin.studies.outcomes import ClassOutcomes, Outcomes, ValueOutcomes

_FLAT_ENOUGH = 0.75  # The share of the variance that two axes must hold to stand for the space.


@dataclass(frozen=True)
class Bins:
    """Rows binned by what was predicted, with the mean of what happened and its 95% margin."""

    predicted: Floats
    observed: Floats
    margin: Floats


@dataclass(frozen=True)
class MixUp:
    actual: int
    predicted: int
    rows: int


@dataclass(frozen=True)
class Map:
    """Points on a plane, and how they were put there."""

    points: Floats
    method: str


def calibrate(predicted: Floats, happened: Flags | Floats) -> Bins:
    """Bin the rows into at most ten runs of about equal size. Equal predictions share a bin."""
    count = int(np.clip(len(predicted) // 25, 2, 10))
    edges = np.unique(np.quantile(predicted, np.arange(1, count) / count))
    bins = np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]
    sizes = np.bincount(bins)
    observed = np.bincount(bins, happened) / sizes
    squares = np.bincount(bins, (happened - observed[bins]) ** 2)
    if happened.dtype == bool:
        squares = np.maximum(squares, 1)  # A bin with no miss in it is not thereby certain.
    spread = np.sqrt(squares / sizes)
    return Bins(np.bincount(bins, predicted) / sizes, observed, 1.96 * spread / np.sqrt(sizes))


def confusion(outcomes: ClassOutcomes, classes: Codes) -> NDArray[np.intp]:
    """Count rows by (actual, predicted) among `classes`, with all others in one last place."""
    size = len(classes) + (len(classes) < len(outcomes.labels))
    places = np.full(len(outcomes.labels), len(classes))
    places[classes] = np.arange(len(classes))
    cells = places[outcomes.actual] * size + places[outcomes.predicted]
    return np.bincount(cells, minlength=size * size).reshape(size, size)


def mix_ups(outcomes: ClassOutcomes, most: int) -> list[MixUp]:
    """The commonest mistakes, first to last."""
    wrong = outcomes.actual != outcomes.predicted
    pairs = np.stack([outcomes.actual[wrong], outcomes.predicted[wrong]], axis=1)
    pairs, counts = np.unique(pairs, axis=0, return_counts=True)
    first = np.argsort(-counts, kind="stable")[:most]
    return [MixUp(int(pairs[i, 0]), int(pairs[i, 1]), int(counts[i])) for i in first]


def suspects(outcomes: Outcomes, most: int) -> Codes:
    """The places of the rows whose recorded answer the other rows contradict most."""
    if isinstance(outcomes, ValueOutcomes):
        doubt = np.abs(outcomes.actual - outcomes.predicted)
        worth_a_look = doubt > 2.5 * np.sqrt((doubt**2).mean())
    else:
        own = outcomes.probabilities[np.arange(len(outcomes.actual)), outcomes.actual]
        doubt = outcomes.probabilities.max(axis=1) - own
        worth_a_look = (doubt >= 0.25) & (outcomes.actual != outcomes.predicted)
    places = np.flatnonzero(worth_a_look)
    return places[np.argsort(-doubt[places], kind="stable")[:most]]


def flatten(points: NDArray) -> Map:
    """Map points to a plane: by principal axes where those are faithful, else by t-SNE."""
    centered = np.asarray(points, dtype=float) - points.mean(axis=0)
    left, lengths, _ = np.linalg.svd(centered, full_matrices=False)
    axes = np.pad(left * lengths, [(0, 0), (0, 1)])
    if (lengths[:2] ** 2).sum() >= _FLAT_ENOUGH * (lengths**2).sum() or len(points) < 50:
        return Map(axes[:, :2], "principal axes")
    from sklearn.manifold import TSNE  # It takes a while to import, and often is not needed.

    tsne = TSNE(perplexity=min(25, len(points) / 5), max_iter=400, angle=0.8, random_state=0)
    return Map(tsne.fit_transform(axes[:, :30]).astype(float), "t-SNE")
