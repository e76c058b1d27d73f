"""Loops over documents' terms: weighting them, and fitting a linear model to them."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from nearkin.kernels.compiling import kernel, read_only
from nearkin.kernels.lanes import copies, fused, if_below, load, store

Table = NDArray[np.float32]


class Rows(NamedTuple):
    """A CSR matrix."""

    offsets: NDArray[np.int64]
    columns: NDArray[np.int32]
    values: NDArray[np.float32]


def as_rows(matrix: Any) -> Rows:
    """Return a CSR matrix in the types that the kernels take."""
    parts = (matrix.indptr, np.int64), (matrix.indices, np.int32), (matrix.data, np.float32)
    return Rows(*(read_only(np.ascontiguousarray(part, dtype)) for part, dtype in parts))


@kernel(_nrt=False)
def weigh_terms(
    rows: Rows, places: NDArray[np.int32], weights: Table, damp: bool, faintest: float, out: Rows
) -> None:
    """Move each column to its place, multiply it by that place's weight, and make unit rows.

    A place of -1 drops the column. With `damp`, a value v counts 1 + ln v. Entries below
    `faintest` in the unit row are dropped, but never one of a quarter of the largest.
    """
    size = 0
    for row in range(len(rows.offsets) - 1):
        start, squares, largest = size, 0.0, 0.0
        for at in range(uint64(rows.offsets[row]), uint64(rows.offsets[row + 1])):
            place = places[uint64(rows.columns[at])]
            if place >= 0:
                value = rows.values[at]
                if damp and value > 1:
                    value = np.float32(1 + math.log(value))
                value *= weights[uint64(place)]
                out.columns[uint64(size)], out.values[uint64(size)] = place, value
                size += value > 0
                squares += np.float64(value) * value
                largest = value if value > largest else largest
        if faintest:
            least, stop = min(faintest * math.sqrt(squares), largest / 4), size
            size, squares = start, 0.0
            for at in range(uint64(start), uint64(stop)):
                value = out.values[at]
                out.columns[uint64(size)], out.values[uint64(size)] = out.columns[at], value
                size += value >= least
                squares += np.float64(value) * value * (value >= least)
        scale = np.float32(1 / math.sqrt(squares))
        for at in range(uint64(start), uint64(size)):
            out.values[at] *= scale
        out.offsets[row + 1] = size


@kernel(_nrt=False)
def descend_duals(
    rows: Rows, visits: NDArray[np.intp], targets: Table, hinge: bool, duals: Table, slopes: Table
) -> None:
    """Fit sixteen linear models to unit rows by dual coordinate descent (Hsieh et al. 2008).

    The loss is the squared error, or with `hinge` a support vector machine's squared hinge on
    targets of 1 and -1; C is 1. The last row of `slopes` is the intercept.
    """
    last = len(slopes) - 1
    give = np.float32(0.5)  # 1 / 2C.
    constant = np.float32(0.25)  # The square of the intercept's column. Below 1, it settles sooner.
    for row in visits:
        span = range(uint64(rows.offsets[row]), uint64(rows.offsets[row + 1]))
        fitted = copies(0)
        for at in span:
            fitted = fused(load(slopes, uint64(rows.columns[at]), 0), rows.values[at], fitted)
        target, old, intercept = load(targets, row, 0), load(duals, row, 0), load(slopes, last, 0)
        new = old + (target - fitted - intercept - old * give) / (1 + constant + give)
        if hinge:
            new = if_below(new * target, 0, 0, new)
        store(duals, row, 0, new)
        change = new - old
        store(slopes, last, 0, fused(change, constant, intercept))
        for at in span:
            column = uint64(rows.columns[at])
            store(slopes, column, 0, fused(change, rows.values[at], load(slopes, column, 0)))
