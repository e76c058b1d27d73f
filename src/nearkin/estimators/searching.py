"""What the three plain estimators share: storing rows and searching them."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn import neighbors
from sklearn.utils import assert_all_finite, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from nearkin.estimators.distance_options import distance_for, effective_metric
from nearkin.metrics import Metric
from nearkin.search import Index
from nearkin.search.index import stored_type
from nearkin.search.searcher import Rows
from nearkin.threads import run_spans, thread_count

_SPAN_VALUES = 1 << 18


class Searching:
    """Replaces the storing and searching of the scikit-learn class that follows it."""

    algorithm: str
    metric: Any
    metric_params: dict[str, Any] | None
    n_jobs: int | None
    n_features_in_: int
    n_neighbors: int
    p: float | None

    def _store(self, X: Any) -> None:
        """Keep a copy of the rows, so that the caller may go on to change them."""
        if isinstance(X, neighbors.KDTree | neighbors.BallTree):
            X = np.asarray(X.data)
        X = self._checked(getattr(X, "_fit_X", X), reset=True)
        self.effective_metric_, self.effective_metric_params_ = effective_metric(
            self.metric, self.p, self.metric_params
        )
        if self.metric == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f"Precomputed matrix must be square, but its shape is {X.shape}.")
        self._distance = distance_for(self.effective_metric_, self.effective_metric_params_, X)
        if issparse(X):
            self._fit_X = X.copy()
            self._check_finite(X)
        else:
            own = isinstance(self._distance.metric, Metric)
            self._fit_X = np.empty(X.shape, stored_type(X.dtype) if own else X.dtype)
            self._check_finite(X, copy_to=self._fit_X)
        self.n_samples_fit_ = X.shape[0]
        self._index = self._index_of(self._distance.apply(self._fit_X))

    def _index_of(self, rows: Rows) -> Index:
        return Index(rows, self._distance.metric, self.algorithm)

    def _checked(self, X: Any, *, reset: bool) -> Rows:
        """Return an array or a CSR matrix, copied only if it was neither."""
        if self.metric == "precomputed":
            if issparse(X) and X.format not in ("csr", "csc", "coo", "lil"):
                raise TypeError(
                    f"Sparse matrix in {X.format!r} format is not supported, as it does not keep "
                    "distances of zero. Pass CSR."
                )
            X = check_array(X, accept_sparse="csr", ensure_non_negative=True, input_name="X")
        return validate_data(self, X, accept_sparse="csr", ensure_all_finite=False, reset=reset)

    def _check_finite(self, X: Rows, copy_to: NDArray[Any] | None = None) -> None:
        """Check, and copy, a piece at a time: each is then read from memory once, on any core."""

        def is_finite(start: int, stop: int) -> bool:
            piece = X[start:stop]
            if copy_to is not None:
                copy_to[start:stop] = piece
            return piece.dtype.kind != "f" or bool(np.isfinite(piece).all())

        span = max(1, _SPAN_VALUES // X.shape[1])
        if issparse(X) or not all(run_spans(is_finite, len(X), self._threads, span=span)):
            assert_all_finite(X, allow_nan=self.metric == "nan_euclidean", input_name="X")

    @property
    def _threads(self) -> int:
        return thread_count(self.n_jobs)

    def _queries(self, X: Any) -> tuple[Rows, NDArray[np.int64] | None]:
        """Return the queries, and when they are the stored rows, each one's own number."""
        if not hasattr(self, "_index"):
            check_is_fitted(self, "_index")
        if X is None:
            return self._index.rows, np.arange(self.n_samples_fit_)
        # scikit-learn's checks take longer than a search for one row, and these need none of them.
        is_plain = (
            type(X) is np.ndarray
            and X.dtype.kind in "fiu"
            and X.shape[1:] == (self.n_features_in_,)
            and X.size
            and not hasattr(self, "feature_names_in_")
            and self.metric != "precomputed"
        )
        X = X if is_plain else self._checked(X, reset=False)
        self._check_finite(X)
        return self._distance.apply(X), None

    def kneighbors(
        self, X: ArrayLike | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Return distances and row numbers, each (queries, n_neighbors), nearest first.

        Equally distant rows come in order of row number. With no `X`, each stored row is a query,
        and is not its own neighbour.
        """
        k = self._whole(self.n_neighbors if n_neighbors is None else n_neighbors)
        queries, own = self._queries(X)
        if k > self.n_samples_fit_ - (X is None):
            raise ValueError(
                f"Expected n_neighbors {'<' if X is None else '<='} n_samples_fit, but "
                f"n_neighbors = {k}, n_samples_fit = {self.n_samples_fit_}, "
                f"n_samples = {queries.shape[0]}"
            )
        distances, rows = self._index.nearest(queries, k, self._threads, skipped=own)
        return (distances, rows) if return_distance else rows

    @staticmethod
    def _whole(k: Any) -> int:
        if not isinstance(k, Integral):
            raise TypeError(f"n_neighbors does not take {type(k)} value, enter integer value")
        if int(k) <= 0:
            raise ValueError(f"Expected n_neighbors > 0. Got {k}")
        return int(k)
