"""Cells to points. Sums keep one order, so a row gets the same digits in any batch."""

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from nearkin.kernels.compiling import kernel
from nearkin.kernels.lanes import WIDTH, copies, fused, load, spread, store

Table = NDArray[np.float32]

KNOTS = 33
_STRIDES = (16, 8, 4, 2, 1)  # Of a binary search among that many knots.
_ROWS_AT_ONCE = 32


@kernel
def follow_curves(
    cells: NDArray[np.float64],
    sources: NDArray[np.intp],
    knots: NDArray[np.float64],
    heights: NDArray[np.float64],
    missing: NDArray[np.float64],
    out: Table,
) -> None:
    """Read each axis off its piecewise-linear curve, which is flat beyond its `KNOTS` knots."""
    for first in range(0, cells.shape[0], _ROWS_AT_ONCE):  # One curve at a time stays in the cache.
        for axis in range(uint64(sources.shape[0])):
            source = uint64(sources[axis])
            for row in range(uint64(first), uint64(min(first + _ROWS_AT_ONCE, cells.shape[0]))):
                cell, piece = cells[row, source], uint64(0)
                for stride in _STRIDES:
                    piece += uint64(stride * (cell >= knots[axis, piece + uint64(stride)]))
                after = piece + uint64(1)
                low, high = knots[axis, piece], knots[axis, after]
                along = (cell - low) / (high - low)
                along = along if cell > low else 0.0
                along = along if cell < high else 1.0
                height = (1 - along) * heights[axis, piece] + along * heights[axis, after]
                out[row, axis] = height if cell == cell else missing[axis]


@kernel
def multiply(left: Table, right: Table, out: Table) -> None:
    """Set out = left @ right, where `right` and `out` are padded to whole lanes."""
    last = left.shape[0] - 1
    for a in range(0, last + 1, 4):
        b, c, d = a + (a < last), a + 2 * (a + 1 < last), a + 3 * (a + 2 < last)
        for start in range(0, right.shape[1], WIDTH):
            sum_a = sum_b = sum_c = sum_d = copies(0)
            for inner in range(left.shape[1]):
                lanes = load(right, inner, start)
                sum_a = fused(spread(left, a, inner), lanes, sum_a)
                sum_b = fused(spread(left, b, inner), lanes, sum_b)
                sum_c = fused(spread(left, c, inner), lanes, sum_c)
                sum_d = fused(spread(left, d, inner), lanes, sum_d)
            store(out, a, start, sum_a)
            store(out, b, start, sum_b)
            store(out, c, start, sum_c)
            store(out, d, start, sum_d)
