"""Searching sparse rows through the lists of rows that each column holds."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from nearkin.kernels.collector import Found, offer
from nearkin.kernels.compiling import kernel, step
from nearkin.kernels.distances import (
    COSINE,
    EUCLIDEAN,
    INNER_PRODUCT,
    MANHATTAN,
    ROUNDING,
    TINY,
    measure_pair,
)
from nearkin.kernels.vectors import LANES


class Lists(NamedTuple):
    """A CSR or CSC matrix with sorted, distinct indices."""

    offsets: NDArray[np.int64]
    indices: NDArray[np.int32]
    values: NDArray[np.float64]


@step(_nrt=False)
def _gather(
    queries: Lists, query: int, rows: Lists, row: int, pair: NDArray[np.float64],
    ends: NDArray[np.int64],
) -> int:  # fmt: skip
    """Write two sparse rows as short dense ones, each column in its own lane. Return the length.

    Zeros change no partial sum, so measuring these gives the digits of the full dense rows.
    """
    for lane in range(LANES):
        ends[lane] = lane
    i, j = queries.offsets[query], rows.offsets[row]
    i_stop, j_stop = queries.offsets[query + 1], rows.offsets[row + 1]
    while i < i_stop or j < j_stop:
        left = queries.indices[i] if i < i_stop else 2**31
        right = rows.indices[j] if j < j_stop else 2**31
        lane = min(left, right) % LANES
        pair[0, ends[lane]] = queries.values[i] if left <= right else 0.0
        pair[1, ends[lane]] = rows.values[j] if right <= left else 0.0
        ends[lane] += LANES
        i, j = i + (left <= right), j + (right <= left)
    length = 0
    for lane in range(LANES):
        length = max(length, ends[lane] - lane)
    for lane in range(LANES):
        for at in range(ends[lane], length, LANES):
            pair[0, at] = pair[1, at] = 0.0
    return length


@cache
def inverted_searcher(kind: int) -> Any:
    """Return the search for one metric.

    Each row and query has a point, a size and so a total: size + size - 2 * overlap. That is their
    Manhattan or squared Euclidean distance but for rounding, or twice the cosine distance. For the
    inner product, sizes only bound the rounding.
    """
    by_least, is_cosine, rooted = kind == MANHATTAN, kind == COSINE, kind == EUCLIDEAN
    doubled, sized = kind in (COSINE, INNER_PRODUCT), kind != INNER_PRODUCT

    def search(
        rows: Lists, columns: Lists, sizes: NDArray[np.float64], queries: Lists,
        points: NDArray[np.float64], query_sizes: NDArray[np.float64], found: Found, rough: Found,
        overlaps: NDArray[np.float64], pair: NDArray[np.float64], ends: NDArray[np.int64],
    ) -> None:  # fmt: skip
        for query in range(len(query_sizes)):
            for row in range(len(overlaps)):
                overlaps[row] = -0.0  # Adding anything but -0.0 to it clears the sign.
            for entry in range(queries.offsets[query], queries.offsets[query + 1]):
                column, q = queries.indices[entry], points[entry]
                for at in range(
                    uint64(columns.offsets[column]), uint64(columns.offsets[column + 1])
                ):
                    x = columns.values[at]
                    shared = (abs(x) + abs(q) - abs(x - q)) * 0.5 if by_least else x * q
                    overlaps[uint64(columns.indices[at])] += shared
            own, limit = query_sizes[query], found.limits[query]
            ceiling = 2 * limit if doubled else limit * limit if rooted else limit
            if found.k:  # The k-th least upper bound spares most rows from being measured.
                for row in range(uint64(len(overlaps))):
                    most = (own + sizes[row]) * (sized + ROUNDING) - 2 * overlaps[row]
                    if most < ceiling:
                        offer(rough, query, most, np.int64(row))
                        ceiling = rough.limits[query]
            ceiling += abs(ceiling) * ROUNDING + TINY
            for row in range(len(overlaps)):
                least = (own + sizes[row]) * (sized - ROUNDING) - 2 * overlaps[row]
                if ceiling < least < math.inf:
                    continue
                if is_cosine and overlaps[row] == 0 and math.copysign(1.0, overlaps[row]) < 0:
                    distance = 1.0
                else:
                    length = _gather(queries, query, rows, row, pair, ends)
                    distance = measure_pair(kind, 0.0, pair, length)
                offer(found, query, distance, row)

    return kernel(search, variant=str(kind), _nrt=False)
