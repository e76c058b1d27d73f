"""The stored rows as one space sees them: one search, and every rule's answer from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from nearkin.features.columns import Cells
from nearkin.features.spaces import Space
from nearkin.kernels.weighing import add_answers
from nearkin.rules.local import Rule, place_weights
from nearkin.search import Index

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Neighbors:
    """Each query's nearest rows, one to a place.

    In the queries listed in `crowded`, more rows may lie at the last distance than have places.
    Those places then stand for the whole tie group, with its count and its mean answer.
    """

    distances: Floats
    rows: Rows
    crowded: Rows
    tie_counts: NDArray[np.int64]
    tie_answers: Floats

    def tied_places(self) -> NDArray[np.bool_]:
        """Mark, for each crowded query, the places that stand for its tie group."""
        distances = self.distances[self.crowded]
        return distances == distances[:, -1:]


class Voters:
    """Rows in a space, with their answers: class numbers, or targets when `classes` is 0."""

    def __init__(
        self, space: Space, cells: Cells, parts: NDArray[np.uint8], answers: NDArray, classes: int
    ) -> None:
        self.space, self.answers, self.classes = space, answers, classes
        self.points = space.points(cells, parts)
        self.index = Index(self.points, space.metric)

    def search(self, queries: Cells, k: int, threads: int, own: Rows | None = None) -> Neighbors:
        """Find k places and one more, which shows a tie. Query i may not find row `own[i]`."""
        points = self.space.points(queries)
        others = len(self.answers) - (own is not None)
        places = min(k + 1, others)
        distances, rows = self.index.nearest(points, places + (own is not None), threads)
        if own is not None:
            dropped = rows == own[:, None]
            dropped[:, -1] = ~dropped[:, :-1].any(axis=1)
            distances, rows = (each[~dropped].reshape(-1, places) for each in (distances, rows))
        crowded = np.zeros(0, np.intp)
        if places < others:
            crowded = np.flatnonzero(distances[:, -1] == distances[:, -2])
        counts, sums = np.ones(0, np.int64), np.ones((0, max(self.classes, 1)))
        if len(crowded):
            skipped = None if own is None else own[crowded]
            counts, sums = self.index.tied(
                points[crowded], distances[crowded, -1], self._payload, threads, skipped=skipped
            )
        means = sums / counts[:, None]
        return Neighbors(distances, rows, crowded, counts, means)

    def weigh(self, rules: Sequence[Rule], found: Neighbors) -> Floats:
        """Return weights[rule, query, place]."""
        return place_weights(rules, found.distances, found.rows, self.points, self.space.metric)

    def tally(self, weights: Floats, found: Neighbors) -> Floats:
        """Return scores[query, class, rule]. A numeric target counts as the one class."""
        return tally(weights, found, self.answers[found.rows], self.classes)

    @cached_property
    def _payload(self) -> Any:
        count = len(self.answers)
        slots, amounts = _slots(self.answers, self.classes)
        shape = (count, max(self.classes, 1))
        return sparse.csr_matrix((amounts, slots, np.arange(count + 1)), shape=shape)


def tally(weights: Floats, found: Neighbors, answers: NDArray, classes: int) -> Floats:
    """Add up the `answers` at each place by their weights: scores[query, class, rule]."""
    slots, amounts = _slots(answers, classes)
    scores = np.zeros((len(answers), max(classes, 1), len(weights)))
    if len(found.crowded):
        tied = found.tied_places()
        amounts[found.crowded] *= ~tied
        shares = (weights[:, found.crowded] * tied).sum(axis=2)
        scores[found.crowded] = found.tie_answers[:, :, None] * shares.T[:, None]
    add_answers(weights, slots, amounts, scores)
    return scores


def _slots(answers: NDArray, classes: int) -> tuple[Rows, Floats]:
    if not classes:
        return np.zeros(answers.shape, np.intp), answers.astype(np.float64)
    if answers.size and not 0 <= answers.min() <= answers.max() < classes:
        raise ValueError("The model's answers do not fit its classes. Fit it again.")
    return answers.astype(np.intp), np.ones(answers.shape)
