"""Dividing rows into cells of like rows, and coding each cell on its own grid."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nearkin.kernels.compiling import read_only
from nearkin.kernels.distances import EUCLIDEAN, norm_of
from nearkin.kernels.grids import CELL, Cells, packer
from nearkin.kernels.screen import rough_nearest, slots_for
from nearkin.kernels.tiles import PATH, TILE_ROWS
from nearkin.metrics import Metric
from nearkin.threads import run_spans

_CELL_BYTES = 1 << 19  # A cell's codes stay in the cache while a span of queries is scored.
_SPAN_VALUES = 1 << 19
_SAMPLE_PER_CENTER = 16
_SEED_ROUNDS = 4


def coded(
    rows: NDArray[Any], metric: Metric, order: NDArray[np.uint32], sizes: NDArray[np.int64],
    centers: NDArray[np.float64], threads: int,
) -> Cells:  # fmt: skip
    """Code `rows[order]`, of which the first `sizes[0]` belong to the first centre, and so on."""
    columns = centers.shape[1]
    words = -(-columns * PATH.code_bytes // 4)
    cells = _layout(sizes, TILE_ROWS * min(max(_CELL_BYTES // (4 * words * TILE_ROWS), 8), 48))
    tiles = _aligned_zeros((_tile_counts(cells).sum(), 1 + words, TILE_ROWS))
    top = float(min(255, max(1, int((2**30 / columns) ** 0.5))))  # Scores must fit in 32 bits.
    grid = Cells(cells, np.empty((len(cells), columns)), centers, order, tiles, top)

    def pack(first: int, stop: int) -> None:
        points, members = rows, order[cells["start"][first] : cells["stop"][stop - 1]]
        if metric.maps_rows:
            points = metric.points(rows.take(members, axis=0))
            members = np.arange(len(points), dtype=np.uint32)
        room = np.empty((2, columns), points.dtype), np.zeros((1, words + 4), np.int32)
        packer(norm_of(metric.kind))(read_only(points), members, grid, first, stop, *room)

    span = min(_SPAN_VALUES * len(cells) // (len(rows) * columns), len(cells) // threads)
    run_spans(pack, len(cells), threads if rows.size > 1 << 16 else 1, span=max(1, span))
    return grid


def _layout(sizes: NDArray[np.int64], most_rows: int) -> NDArray[Any]:
    """Give each centre one cell, or several of even size."""
    parts = -(-sizes // most_rows)
    cells = np.zeros(parts.sum(), CELL)
    cells["center"] = center = np.repeat(np.arange(len(sizes)), parts)
    part = np.arange(len(cells)) - (parts.cumsum() - parts)[center]
    each = -(-sizes[center] // (parts[center] * TILE_ROWS)) * TILE_ROWS
    ends = sizes.cumsum()[center]
    cells["start"] = ends - sizes[center] + part * each
    cells["stop"] = np.minimum(cells["start"] + each, ends)
    tiles = _tile_counts(cells)
    cells["tile"] = tiles.cumsum() - tiles
    return cells


def _tile_counts(cells: NDArray[Any]) -> NDArray[np.int64]:
    return -((cells["start"] - cells["stop"]) // TILE_ROWS)


def _aligned_zeros(shape: tuple[int, int, int]) -> NDArray[np.int32]:
    """No vector then straddles two cache lines."""
    size = shape[0] * shape[1] * shape[2]
    room = np.zeros(size + 16, np.int32)
    return room[-room.ctypes.data % 64 // 4 :][:size].reshape(shape)


class Centers:
    """Finds a point's nearest centre, roughly. Cells are only a guess at which rows go together."""

    def __init__(self, centers: NDArray[Any]) -> None:
        self.points = np.asarray(centers, np.float64)
        count, columns = centers.shape
        cells = np.array([(0, count, 0, 0, 0, 0, 0, 0)], CELL)
        words = -(-columns * PATH.code_bytes // 4)
        tiles = _aligned_zeros((-(-count // TILE_ROWS), 1 + words, TILE_ROWS))
        top = float(min(255, max(1, int((2**30 / columns) ** 0.5))))
        order = np.arange(count, dtype=np.uint32)
        self._grid = Cells(cells, np.empty((1, columns)), self.points, order, tiles, top)
        room = np.empty((2, columns), centers.dtype), np.zeros((1, words + 4), np.int32)
        packer(EUCLIDEAN)(read_only(centers), order, self._grid, 0, 1, *room)

    def nearest(self, points: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Return each point's centre, and its squared distance in steps of the centres' grid."""
        nearest, squares = np.empty(len(points), np.int64), np.empty(len(points))
        rough_nearest(read_only(points), self._grid, slots_for(self._grid), nearest, squares)
        return nearest, squares


def choose_centers(rows: NDArray[Any], metric: Metric, count: int) -> Centers:
    """Seed as k-means++ does, many at a time, on a sample; then move each seed to its rows' mean."""
    random = np.random.default_rng(0)
    sample = metric.points(
        rows.take(random.integers(len(rows), size=count * _SAMPLE_PER_CENTER), 0)
    )
    chosen, share = np.arange(0), -(-count // _SEED_ROUNDS)
    squares = np.ones(len(sample))
    for _ in range(_SEED_ROUNDS):
        # The largest of weight / exponential are a weighted draw without replacement.
        draws = squares**2 / random.standard_exponential(len(sample))
        chosen = np.union1d(chosen, np.argpartition(draws, -share)[-share:])
        nearest, squares = Centers(sample[chosen]).nearest(sample)
    sizes = np.bincount(nearest)
    members = csr_array((1 / sizes[nearest], (nearest, np.arange(len(sample)))))
    return Centers((members @ sample)[sizes > 0].astype(sample.dtype))


def sort_by_center(
    rows: NDArray[Any], metric: Metric, centers: Centers, threads: int
) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """Return the row numbers by centre, and from it outwards, with each centre's count of rows."""
    keys = np.empty(len(rows), np.int64)

    def file(start: int, stop: int) -> NDArray[np.int64]:
        nearest, squares = centers.nearest(metric.points(rows[start:stop]))
        leading_bits = squares.view(np.int64) >> 46  # These 17 sort as the floats do.
        keys[start:stop] = nearest << 49 | leading_bits << 32 | np.arange(start, stop)
        return np.bincount(nearest, minlength=len(centers.points))

    span = max(1024, min(_SPAN_VALUES // rows.shape[1], 1 << 14, len(rows) // threads + 1))
    sizes = np.sum(run_spans(file, len(rows), threads, span=span), axis=0)
    keys.sort()
    return keys.astype(np.uint32), sizes
