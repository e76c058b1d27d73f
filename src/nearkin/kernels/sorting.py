"""Sorting piles of rows by (distance, row number)."""

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from nearkin.kernels.collector import Found
from nearkin.kernels.compiling import kernel, step

_CROWDED = 24  # A bucket with more rows is sorted as a heap.


@step(forceinline=True, _nrt=False)
def _before(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return distance < other_distance or (distance == other_distance and row < other_row)


@step(forceinline=True, _nrt=False)
def _bucket(place: float, count: int) -> int:
    """`place` is NaN or infinite for infinite distances, or when all are equal."""
    return uint64(place if place < count else count - 1)


@step(_nrt=False)
def _heap_sort(
    distances: NDArray[np.float64], rows: NDArray[np.int64], start: int, size: int
) -> None:
    for turn in range(size + size // 2 - 1, 0, -1):
        parent, end = max(turn - size, 0), min(turn, size)
        distance, row = distances[start + parent], rows[start + parent]
        if turn < size:  # The heap is built: move its top to the end.
            top = distance, row
            distance, row = distances[start + end], rows[start + end]
            distances[start + end], rows[start + end] = top
        while 2 * parent + 1 < end:
            at = start + 2 * parent + 1
            if at + 1 < start + end and _before(
                distances[at], rows[at], distances[at + 1], rows[at + 1]
            ):
                at += 1
            if not _before(distance, row, distances[at], rows[at]):
                break
            distances[start + parent], rows[start + parent] = distances[at], rows[at]
            parent = at - start
        distances[start + parent], rows[start + parent] = distance, row


@kernel(_nrt=False)
def sort_piles(
    found: Found, starts: NDArray[np.int64], distances: NDArray[np.float64],
    rows: NDArray[np.int64], edges: NDArray[np.int64],
) -> None:  # fmt: skip
    """Write each query's rows, sorted, from `starts[query]` on. Piles that overflowed are skipped.

    Rows are dealt into as many equal buckets as there are rows, which leaves little to move.
    """
    for query in range(len(starts)):
        count, start = found.counts[query], starts[query]
        if count > found.rows.shape[1]:
            continue
        low, high = np.inf, -np.inf
        for i in range(count):
            low, high = min(low, found.distances[query, i]), max(high, found.distances[query, i])
            edges[i] = 0
        scale = (count - 1) / (high - low)
        for i in range(count):
            edges[_bucket((found.distances[query, i] - low) * scale, count)] += 1
        end = start
        for i in range(count):
            end, edges[i] = end + edges[i], end
        for i in range(count):
            edge = _bucket((found.distances[query, i] - low) * scale, count)
            distances[edges[edge]], rows[edges[edge]] = (
                found.distances[query, i],
                found.rows[query, i],
            )
            edges[edge] += 1
        end = start
        for i in range(count):
            if edges[i] - end > _CROWDED:
                _heap_sort(distances, rows, end, edges[i] - end)
            end = edges[i]
        for at in range(start + 1, start + count):
            distance, row, to = distances[at], rows[at], at
            while to > start and _before(distance, row, distances[to - 1], rows[to - 1]):
                distances[to], rows[to] = distances[to - 1], rows[to - 1]
                to -= 1
            distances[to], rows[to] = distance, row
