"""Search with no labels."""

from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import neighbors

from nearkin.estimators.searching import Searching


class NearestNeighbors(Searching, neighbors.NearestNeighbors):
    """Exact nearest-neighbour and radius search, with scikit-learn's parameters and methods.

    `n_jobs=None` uses every core, and `leaf_size` has no effect.

    >>> NearestNeighbors(n_neighbors=2).fit([[0, 0], [3, 4], [6, 8]]).kneighbors([[6, 8]])
    (array([[0., 5.]]), array([[2, 1]]))
    """

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Store a copy of `X`, of shape (rows, columns)."""
        self._validate_params()
        self._store(X)
        return self

    def radius_neighbors(
        self,
        X: ArrayLike | None = None,
        radius: ArrayLike | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Return, for each query, arrays of the distances and numbers of the rows within `radius`.

        The boundary is included, and rows always come by (distance, row number).
        """
        if sort_results and not return_distance:
            raise ValueError("return_distance must be True if sort_results is True.")
        queries, own = self._queries(X)
        radii = np.asarray(self.radius if radius is None else radius, np.float64)
        if not (radii >= 0).all():
            raise ValueError(f"The radius is {radii.min()}, but it must be 0 or more.")
        offsets, distances, rows = self._index.within(queries, radii, self._threads)
        if own is not None:
            others = rows != np.repeat(own, np.diff(offsets))
            offsets = np.concatenate([[0], others.cumsum()])[offsets]
            distances, rows = distances[others], rows[others]
        if return_distance:
            return _ragged(distances, offsets), _ragged(rows, offsets)
        return _ragged(rows, offsets)


def _ragged(values: NDArray[Any], offsets: NDArray[np.int64]) -> NDArray[np.object_]:
    pieces = (values[start:stop] for start, stop in pairwise(offsets.tolist()))
    return np.fromiter(pieces, object, len(offsets) - 1)
