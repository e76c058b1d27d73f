"""What the index asks of each way of searching."""

from abc import ABC, abstractmethod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nearkin.kernels.collector import Found
from nearkin.kernels.compiling import read_only

Rows: TypeAlias = Any  # A 2-D NumPy array or a SciPy CSR matrix.
Homes: TypeAlias = NDArray[np.int64]


class Searcher(ABC):
    """Finds rows for one span of queries, on the calling thread. It never changes once built."""

    most_queries = 2048  # In one span.
    densifies = True  # Whether it makes a dense copy of a span.
    has_regions = False  # Whether queries from one region are best searched together.

    def locate(self, queries: Rows) -> Homes:
        """Return the number of each query's region."""
        return np.zeros(queries.shape[0], np.int64)

    @abstractmethod
    def collect(self, queries: Rows, homes: Homes, found: Found) -> float:
        """Offer `found` every row within its limits. Return the work done, in rough CPU cycles."""


def dense_queries(queries: Rows, rows: NDArray[Any]) -> NDArray[Any]:
    """Give queries the rows' type if that loses nothing, and float64 otherwise."""
    dense = queries if isinstance(queries, np.ndarray) else queries.toarray()
    dtype = rows.dtype if np.can_cast(dense.dtype, rows.dtype) else np.float64
    return read_only(np.require(dense, dtype, "CA"))
