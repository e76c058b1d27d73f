"""The screened scan: rule rows out on their 8-bit codes, and measure only the survivors.

Distances between codes are exact integers, and differ from those between the points by at most the
two rounding errors. A query outside a cell's cube is first moved onto it. For every point x in the
cube, total(q, x) >= total(q, moved) + total(moved, x), so the bound still holds.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from nearkin.kernels.collector import Found, offer
from nearkin.kernels.compiling import kernel
from nearkin.kernels.distances import EUCLIDEAN, ROUNDING, measure, norm_of, reach_of
from nearkin.kernels.grids import NO_SCORE, Cells, encode
from nearkin.kernels.tiles import TILE_QUERIES, TILE_ROWS, best_lane, score_tile, survivors
from nearkin.kernels.vectors import I64, Memory, Value, instruction

_UNREACHABLE = 2**31 - 1


class Slots(NamedTuple):
    """Working room for the queries that are scored together."""

    words: NDArray[np.int32]
    queries: NDArray[np.int64]
    terms: NDArray[np.float64]  # What `encode` returned, with the cell's error added.
    floors: NDArray[np.int32]
    scores: NDArray[np.int32]


def slots_for(grid: Cells) -> Slots:
    return Slots(
        np.zeros((TILE_QUERIES, grid.tiles.shape[1] + 4), np.int32),
        np.zeros(TILE_QUERIES, np.int64),
        np.zeros((TILE_QUERIES, 3)),
        np.zeros(TILE_QUERIES, np.int32),
        np.zeros((TILE_QUERIES, TILE_ROWS), np.int32),
    )


@instruction(int64, constants=1)
def _floor(norm: int, reach: Value, terms: Memory, slot: Value) -> Value:
    """Return the least score of a row within `reach` grid steps of a slot's query."""
    size, error, outside = ((terms[slot] + i).scalar() for i in range(3))
    if norm == EUCLIDEAN:
        room = reach * reach - outside
        steps = room.at_least(0.0).apply("sqrt") + error
        total = steps * steps
    else:
        room = reach - outside
        total = room + error
    floor = ((size - total) * 0.5).at_least(NO_SCORE + 2.0).cast("fptosi", I64) - 1
    return floor.where(room >= 0.0, _UNREACHABLE)


@cache
def screen_searcher(kind: int) -> Any:
    """Return the screened scan for one metric. It counts cells, tiles and rows measured."""
    norm = norm_of(kind)

    def search(
        rows: NDArray[Any], queries: NDArray[Any], points: NDArray[Any], homes: NDArray[np.int64],
        grid: Cells, found: Found, slots: Slots,
    ) -> tuple[int, int, int]:  # fmt: skip
        cells, corners, centers, order, tiles, top = grid
        words, asking, terms, floors, scores = slots
        opened = scored = measured = 0
        # Each query's home cells come first, so that its limit is tight for all the others.
        for turn in range(2 * len(cells)):
            at_home, number = turn < len(cells), turn % len(cells)
            cell, query = cells[number], 0
            while query < len(queries):
                filled = 0
                while filled < TILE_QUERIES and query < len(queries):
                    q, query = uint64(query), query + 1
                    if (homes[q] == cell.center) != at_home:
                        continue
                    reach = reach_of(kind, found.limits[q])
                    apart = min(measure(norm, 0.0, points, q, centers, cell.center), 1e308)
                    slack = reach + ROUNDING * (apart + cell.outer)
                    if apart - cell.outer > slack or cell.inner - apart > slack:
                        continue
                    size, error, outside = encode(
                        norm, 1, points, q, corners, number, cell.scale, top, words, filled
                    )
                    terms[filled, 0], terms[filled, 2] = size, outside
                    terms[filled, 1] = error + cell.error
                    floors[filled], asking[filled] = (
                        _floor(norm, reach * cell.scale, terms, filled),
                        q,
                    )
                    filled, opened = filled + (floors[filled] < _UNREACHABLE), opened + 1
                if not filled:
                    break
                for slot in range(filled, TILE_QUERIES):
                    floors[slot] = _UNREACHABLE
                count = (cell.stop - cell.start + TILE_ROWS - 1) // TILE_ROWS
                scored += count * filled
                for tile in range(count):
                    hits = score_tile(norm, tiles, cell.tile + tile, words, floors, scores)
                    while hits:
                        slot = trailing_zeros(hits)
                        hits &= hits - 1
                        q, lanes = uint64(asking[uint64(slot)]), survivors(scores, floors, slot)
                        while lanes:
                            lane = trailing_zeros(lanes)
                            lanes &= lanes - 1
                            if scores[uint64(slot), uint64(lane)] < floors[uint64(slot)]:
                                continue
                            row = int64(order[uint64(cell.start + tile * TILE_ROWS + lane)])
                            offer(found, q, measure(kind, 0.0, queries, q, rows, row), row)
                            reach = reach_of(kind, found.limits[q]) * cell.scale
                            floors[uint64(slot)] = _floor(norm, reach, terms, slot)
                            measured += 1
        return opened, scored, measured

    return kernel(search, variant=str(kind), _nrt=False)


@kernel(_nrt=False)
def rough_nearest(
    points: NDArray[Any], grid: Cells, slots: Slots, nearest: NDArray[np.int64],
    squares: NDArray[np.float64],
) -> None:  # fmt: skip
    """Find each point's nearest row in a one-cell grid, and the squared steps to it, by codes."""
    cells, corners, _, _, tiles, top = grid
    words, _, terms, floors, scores = slots
    for slot in range(TILE_QUERIES):
        floors[slot] = NO_SCORE
    for first in range(0, len(points), TILE_QUERIES):
        filled = min(TILE_QUERIES, len(points) - first)
        for slot in range(filled):
            size, _, outside = encode(
                EUCLIDEAN, 1, points, first + slot, corners, 0, cells[0].scale, top, words, slot
            )
            terms[slot, 0], terms[slot, 1] = size + outside, -math.inf
        for tile in range(len(tiles)):
            score_tile(EUCLIDEAN, tiles, tile, words, floors, scores)
            for slot in range(uint64(filled)):
                lane = best_lane(scores, slot)
                score, at = scores[slot, uint64(lane)], uint64(first) + slot
                nearest[at] = tile * TILE_ROWS + lane if score > terms[slot, 1] else nearest[at]
                terms[slot, 1] = max(terms[slot, 1], score)
        for slot in range(filled):
            squares[first + slot] = max(0.0, terms[slot, 0] - 2 * terms[slot, 1])
