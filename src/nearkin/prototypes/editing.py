"""Editing: delete the rows that their neighbours contradict."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state, gen_batches

from nearkin.metrics import Metric
from nearkin.prototypes.reducer import Flags, Library, Numbers, Reducer
from nearkin.rules.answers import Labels
from nearkin.rules.tally import neighborhoods

_BATCH_VALUES = 1 << 22
_FEWEST_ROWS = 15


class Wilson(Reducer):
    """Editing (Wilson 1972): delete, together, every row that its k nearest others get wrong.

    >>> Wilson().fit_resample([[0], [1], [2], [3], [7], [8], [9]], list("aababbb"))[1]
    ['a', 'a', 'a', 'b', 'b', 'b']
    """

    def __init__(
        self, n_neighbors: int = 3, *, metric: str | Metric = "euclidean", n_jobs: int | None = None
    ) -> None:
        self.n_neighbors, self.metric, self.n_jobs = n_neighbors, metric, n_jobs

    def select(self, library: Library) -> Numbers:
        k = min(self._whole("n_neighbors"), len(library) - 1)
        return np.flatnonzero(_is_right(library, library, k)) if k else np.arange(1)


class MultiEdit(Reducer):
    """MultiEdit (Devijver and Kittler 1982): edit by 1-NN over random parts, again and again.

    It stops after `patience` passes in a row delete nothing, or below 15 rows.
    """

    def __init__(
        self,
        parts: int = 3,
        *,
        patience: int = 5,
        metric: str | Metric = "euclidean",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.parts, self.patience = parts, patience
        self.metric, self.n_jobs, self.random_state = metric, n_jobs, random_state

    def select(self, library: Library) -> Numbers:
        count, patience = self._whole("parts", 2), self._whole("patience")
        random = check_random_state(self.random_state)
        kept, idle = np.arange(len(library)), 0
        while idle < patience and len(kept) >= max(_FEWEST_ROWS, count):
            dealt = np.array_split(random.permutation(kept), count)
            parts = [library[rows] for rows in dealt]
            right = [_is_right(parts[(i + 1) % count], parts[i], 1) for i in range(count)]
            survivors = np.sort(np.concatenate(dealt)[np.concatenate(right)])
            idle = idle + 1 if len(survivors) == len(kept) else 0
            kept = survivors
        return kept


def _is_right(stored: Library, queries: Library, k: int) -> Flags:
    """Mark the queries that a majority vote gets right. A library on itself leaves one out."""
    labels = Labels(stored.codes, int(stored.codes.max()) + 1)
    own, said = np.arange(len(queries)), []
    for batch in gen_batches(len(queries), max(1, _BATCH_VALUES // (k + 8))):
        skipped = own[batch] if queries is stored else None
        near = neighborhoods(stored.index, queries.points[batch], k, stored.threads, skipped)
        said.append(labels.winners(near.ballots()))
    return np.concatenate(said) == queries.codes
