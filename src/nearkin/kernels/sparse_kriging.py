"""The weights of a kernel ridge fit on each query's neighbours, which are sparse unit rows."""

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from nearkin.kernels.compiling import kernel, step
from nearkin.kernels.kriging import Table, fit_lanes
from nearkin.kernels.lanes import WIDTH, copies, fused, load, most, root, store
from nearkin.kernels.terms import Rows


@step(_nrt=False)
def _measure_pairs(
    points: Rows,
    near: NDArray[np.intp],
    lane: int,
    slots: NDArray[np.int32],
    dense: Table,
    between: Table,
) -> None:
    """Fill one query's lane of the lower triangle of the distances between its neighbours.

    Sixteen neighbours at a time are spread over `dense`, whose row `slots[column]` then holds
    their values in that column. Its row 0 stays zero, and its last takes the results.
    """
    result = len(dense) - 1
    for first in range(0, len(near), WIDTH):
        stop, used = min(first + WIDTH, len(near)), 0
        for j in range(first, stop):
            for at in range(uint64(points.offsets[near[j]]), uint64(points.offsets[near[j] + 1])):
                column = uint64(points.columns[at])
                used += 1
                store(dense, used, 0, copies(0))
                slots[column] = slots[column] if slots[column] else used
                dense[uint64(slots[column]), j - first] = points.values[at]
        for i in range(first, len(near)):
            products = copies(0)
            for at in range(uint64(points.offsets[near[i]]), uint64(points.offsets[near[i] + 1])):
                others = load(dense, slots[uint64(points.columns[at])], 0)
                products = fused(others, points.values[at], products)
            store(dense, result, 0, root(most(2 - 2 * products, 0)))
            for j in range(first, stop):
                between[i, j * WIDTH + lane] = dense[result, j - first]
        for j in range(first, stop):
            for at in range(uint64(points.offsets[near[j]]), uint64(points.offsets[near[j] + 1])):
                slots[uint64(points.columns[at])] = 0


@kernel
def sparse_ridge_weights(
    points: Rows,
    near: NDArray[np.intp],
    reach: Table,
    slots: NDArray[np.int32],
    fits: Table,
    room: tuple[Table, ...],
    out: NDArray[np.float64],
) -> None:
    """Do as `ridge_weights` does. `slots` has a zero for each column."""
    dense, between, matrix = room
    for first in range(0, len(near), WIDTH):
        for query in range(first, min(first + WIDTH, len(near))):
            _measure_pairs(points, near[query], query - first, slots, dense, between)
        fit_lanes(near, first, reach, fits, between, matrix, out)
