"""The inverted index, for sparse rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nearkin.kernels.collector import Found, ranking
from nearkin.kernels.compiling import read_only
from nearkin.kernels.inverted import Lists, inverted_searcher
from nearkin.kernels.vectors import LANES
from nearkin.metrics import Metric
from nearkin.search.searcher import Homes, Rows, Searcher

SPARSE_METRICS = ("euclidean", "sqeuclidean", "manhattan", "cosine", "inner_product")


class Inverted(Searcher):
    """Adds up a query's overlap with the rows that share its columns, then measures the best."""

    most_queries = 128
    densifies = False

    def __init__(self, rows: Rows, metric: Metric) -> None:
        self._metric, rows = metric, _tidy(rows)
        points, self._sizes = self._points(rows)
        self._rows = _lists(rows)
        self._columns = _lists(csr_array((points, rows.indices, rows.indptr), rows.shape).tocsc())
        self._longest = int(np.diff(rows.indptr).max())

    def _points(self, rows: csr_array) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the values of the rows' points, and each row's size."""
        count = rows.shape[0]
        owners = np.repeat(np.arange(count), np.diff(rows.indptr))
        values = rows.data.astype(np.float64)
        if self._metric.name == "cosine":
            values /= abs(rows).max(axis=1).toarray()[owners]  # So that no square overflows.
            values /= np.sqrt(np.bincount(owners, values**2, count))[owners]
            return values, np.ones(count)
        with np.errstate(over="ignore"):  # A row of infinite size is always measured.
            terms = np.abs(values) if self._metric.name == "manhattan" else values**2
        return values, np.bincount(owners, terms, count).astype(np.float64)

    def collect(self, queries: Rows, homes: Homes | None, found: Found) -> float:
        queries = _tidy(queries)
        longest = self._longest + int(np.diff(queries.indptr).max())
        inverted_searcher(self._metric.kind)(
            self._rows, self._columns, self._sizes, _lists(queries), *self._points(queries),
            found, ranking(queries.shape[0], found.k), np.empty(len(self._sizes)),
            np.empty((2, LANES * (longest + 1))), np.empty(LANES, np.int64),
        )  # fmt: skip
        return 10.0 * len(self._sizes) * queries.shape[0]


def _tidy(rows: Rows) -> csr_array:
    """Return sorted, distinct, non-zero entries, and leave the caller's matrix as it is."""
    rows = csr_array(rows, dtype=np.float64)
    if not (rows.has_canonical_format and rows.data.all()):
        rows = rows.copy()
        rows.sum_duplicates()
        rows.eliminate_zeros()
    return rows


def _lists(matrix: Any) -> Lists:
    parts = (matrix.indptr, np.int64), (matrix.indices, np.int32), (matrix.data, np.float64)
    return Lists(*(read_only(np.ascontiguousarray(part, dtype)) for part, dtype in parts))
