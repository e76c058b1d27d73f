"""Rounding points to a cell's grid, and packing a cell's rows into tiles."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import float64, types, uint64
from numpy.typing import NDArray

from nearkin.kernels.compiling import kernel
from nearkin.kernels.distances import EUCLIDEAN, add_gap, measure
from nearkin.kernels.tiles import CODE, PATH, TILE_ROWS
from nearkin.kernels.vectors import Memory, Value, along, instruction

FAR = 1e100  # In grid steps. Anything farther counts as this far, so that its square is finite.
_LARGEST = float(np.finfo(np.float64).max)
NO_SCORE = -(2**31)
CELL = np.dtype(
    [
        ("start", np.int64),  # Its rows are order[start:stop].
        ("stop", np.int64),
        ("tile", np.int64),  # Its first tile.
        ("center", np.int64),
        ("inner", np.float64),  # Its rows' least and greatest distance from that centre.
        ("outer", np.float64),
        ("scale", np.float64),  # Grid steps in one unit.
        ("error", np.float64),  # The farthest that rounding moved a row, in steps.
    ]
)


class Cells(NamedTuple):
    """Rows in cells, each with a grid of its own: a cube from `corners[cell]`, `top` steps wide."""

    cells: NDArray[Any]
    corners: NDArray[np.float64]
    centers: NDArray[np.float64]
    order: NDArray[np.uint32]
    tiles: NDArray[np.int32]
    top: float


def query_shift(norm: int) -> int:
    return PATH.query_shift if norm == EUCLIDEAN else 0


@instruction(types.UniTuple(float64, 3), constants=2)
def encode(
    norm: int, is_query: int, points: Memory, i: Value, corners: Memory, cell: Value,
    scale: Value, top: Value, words: Memory, slot: Value,
) -> tuple[Value, Value, Value]:  # fmt: skip
    """Write the codes of `points[i]` to `words[slot]`, after moving it onto the cell's cube.

    Return their size (Σc², or Σc for Manhattan), the distance that rounding moved the point, and
    the total of its distance from the cube. A row's size allows for the queries' shift.
    """
    shift = query_shift(norm)
    codes = Memory(i.builder, i.builder.bitcast(words[slot].pointer, CODE.as_pointer()), [])

    def visit(column: Value, x: Value, corner: Value, *sums: Value) -> list[Value]:
        size, error, outside = sums
        exact = x.apply("fmuladd", 0.5, corner * -0.5) * (scale * 2.0)  # Halves cannot overflow.
        inside = exact.at_least(0.0).at_most(top)
        lifted = inside + 2.0**52  # Leaves the nearest whole number in the low bits.
        code = lifted - 2.0**52
        bits = lifted.cast("bitcast", i.element).cast("trunc", CODE)
        (codes + column).store(bits ^ -shift if is_query and shift else bits)
        if norm == EUCLIDEAN:
            size = code.apply("fmuladd", code if is_query else code - 2.0 * shift, size)
        else:
            size = size + code
        return [size, add_gap(norm, error, inside - code), add_gap(norm, outside, exact - inside)]

    size, error, outside = (
        s.across(Value.__add__) for s in along([points[i], corners[cell]], 3, visit)
    )
    error = error.apply("sqrt") if norm == EUCLIDEAN else error
    return size, error + 1e-6, outside.at_most(FAR)


@cache
def packer(norm: int) -> Any:
    """Return the kernel that draws the grids of a run of cells and fills their tiles."""

    def pack(
        points: NDArray[Any], members: NDArray[np.uint32], grid: Cells, first: int, stop: int,
        extremes: NDArray[Any], words: NDArray[np.int32],
    ) -> None:  # fmt: skip
        """`points[members]` are the rows of those cells, in order."""
        cells, corners, centers, _, tiles, top = grid
        low, high = extremes[0], extremes[1]
        for number in range(first, stop):
            cell = cells[number]
            start, size = cell.start - cells[first].start, cell.stop - cell.start
            cell.inner, cell.outer, cell.error = np.inf, 0.0, 0.0
            for column in range(len(low)):
                low[column] = high[column] = points[members[start], column]
            for at in range(start, start + size):
                row = members[at]
                for column in range(uint64(len(low))):
                    low[column] = min(low[column], points[row, column])
                    high[column] = max(high[column], points[row, column])
                distance = measure(norm, 0.0, points, row, centers, cell.center)
                cell.inner, cell.outer = min(cell.inner, distance), max(cell.outer, distance)
            half = reach = 1 / FAR
            for column in range(len(low)):
                half = max(half, high[column] * 0.5 - low[column] * 0.5)
            for column in range(len(low)):
                # A narrow column sits mid-cube, where fewer queries fall outside.
                corner = low[column] - (half - (high[column] * 0.5 - low[column] * 0.5))
                corners[number, column] = corner = max(corner, -_LARGEST)
                reach = max(reach, high[column] * 0.5 - corner * 0.5)
            cell.scale = top * 0.5 / reach * (1 - 1e-12)  # No row may round to outside the cube.
            for at in range(size):
                own, error, _ = encode(
                    norm, 0, points, members[start + at], corners, number, cell.scale, top, words, 0
                )
                cell.error = max(cell.error, error)
                tile, lane = uint64(cell.tile + at // TILE_ROWS), uint64(at % TILE_ROWS)
                tiles[tile, 0, lane] = -(np.int64(own) >> 1)
                for word in range(uint64(tiles.shape[1] - 1)):
                    tiles[tile, word + uint64(1), lane] = words[0, word]
            for at in range(size, size + -size % TILE_ROWS):
                tiles[cell.tile + at // TILE_ROWS, 0, at % TILE_ROWS] = NO_SCORE

    return kernel(pack, variant=str(norm), _nrt=False)
