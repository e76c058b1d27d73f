"""Searching the KD tree, nearest box first.

Bounds are totals: a Euclidean one is squared, and the others are distances.
"""

import math
from collections.abc import Callable
from functools import cache, reduce
from typing import Any

import numpy as np
from numba import float64, int64, types, uint64, void
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from nearkin.kernels.collector import Found, offer
from nearkin.kernels.compiling import kernel
from nearkin.kernels.distances import (
    CHEBYSHEV,
    EUCLIDEAN,
    MINKOWSKI,
    TINY,
    add_gap,
    measure,
    norm_of,
    reach_of,
)
from nearkin.kernels.powers import POWER_ERROR, rough_power
from nearkin.kernels.tree_build import Nodes
from nearkin.kernels.vectors import (
    F64,
    I64,
    LANES,
    Memory,
    Value,
    instruction,
    loop,
    widened,
    zeros,
)

BLOCK = 4 * LANES  # Rows of a leaf that are bounded at once. `leaves` is padded by as many.
_VISITED = np.iinfo(np.int64).max  # As a float it is NaN, and so within no limit.


def _totals(
    norm: int, p: Value, columns: Value, vectors: int, gaps: Callable[[Value], list[Value]]
) -> list[Value]:
    """Total `gaps(column)` over the columns. Minkowski's result is a slight underestimate."""

    def total(add: Callable[[int, Value, Value], Value]) -> list[Value]:
        def body(column: Value, *sums: Value) -> list[Value]:
            return [add(i, sums[i], gap) for i, gap in enumerate(gaps(column))]

        return loop(columns, [zeros(p)] * vectors, body)

    if norm != MINKOWSKI:
        return total(lambda _, so_far, gap: add_gap(norm, so_far, gap))
    largest = _totals(CHEBYSHEV, p, columns, vectors, gaps)
    scales = [each.like(1.0) / each.at_least(1e-300) for each in largest]
    sums = total(
        lambda i, so_far, gap: so_far + rough_power((abs(gap) * scales[i]).at_most(1.0), p)
    )
    root = p.like(1.0) / p
    safety = p.like(1.0) - (root + 1.0) * (2 * POWER_ERROR)
    return [
        (unit * rough_power(each, root) * safety).at_most(1e300).at_least(unit)
        for unit, each in zip(largest, sums, strict=True)
    ]


@instruction(void, constants=1)
def _bound_children(
    norm: int, p: Value, points: Memory, query: Value, boxes: Memory, node: Value,
    bounds: Memory, level: Value,
) -> None:  # fmt: skip
    """Store the bound of each child's box, with the child's number in its last three bits."""

    def gaps(column: Value) -> list[Value]:
        low, high = (widened(boxes[node][column][side].load(LANES)) for side in (0, 1))
        at = widened((points[query] + column).scalar()).splat(LANES)
        return [(low - at).at_least(at - high).at_least(0.0)]

    (totals,) = _totals(norm, p, points.shape[1], 1, gaps)
    bounds[level].store((totals.cast("bitcast", I64) & -LANES) | list(range(LANES)))


@instruction(types.Tuple([float64, int64]))
def _take_nearest(bounds: Memory, level: Value) -> tuple[Value, Value]:
    """Return the least bound at a level and its child, and strike that child out."""
    left = bounds[level].load(LANES)
    least = left.across(Value.at_most)
    bounds[level].store(left.like(_VISITED).where(left.equals(least), left))
    bound = (least & -LANES).cast("bitcast", F64)
    return bound, least & (LANES - 1)


@instruction(int64, constants=1)
def _bound_rows(
    norm: int, p: Value, points: Memory, query: Value, leaves: Memory, start: Value,
    size: Value, cutoff: Value, totals: Memory,
) -> Value:  # fmt: skip
    """Store the totals of BLOCK rows of a leaf, and return a bit for each within the cutoff."""
    offsets = range(0, BLOCK, LANES)

    def gaps(column: Value) -> list[Value]:
        at = widened((points[query] + column).scalar())
        return [widened((leaves + (start + column * size + i)).load(LANES)) - at for i in offsets]

    sums = dict(zip(offsets, _totals(norm, p, points.shape[1], len(offsets), gaps), strict=True))
    for offset, each in sums.items():
        (totals + offset).store(each)
    return reduce(Value.__or__, ((each <= cutoff).bits() << i for i, each in sums.items()))


@instruction(float64, constants=1)
def _as_total(norm: int, reach: Value) -> Value:
    return reach * reach + TINY if norm == EUCLIDEAN else reach


@cache
def tree_searcher(kind: int) -> Any:
    """Return the tree search for one metric. It counts the vectors that it bounds."""
    norm = norm_of(kind)
    # Over at most LANES columns, a leaf's total has the final distance's order of summation.
    final_columns = LANES if kind < MINKOWSKI else 0
    squared = kind == EUCLIDEAN

    def search(
        rows: NDArray[Any], queries: NDArray[Any], points: NDArray[Any], p: float, nodes: Nodes,
        found: Found, path: NDArray[np.uint32], bounds: NDArray[np.int64],
        totals: NDArray[np.float64],
    ) -> tuple[int, int]:  # fmt: skip
        cuts, children, boxes, order, leaves = nodes
        columns, opened, blocks = points.shape[1], 0, 0
        for query in range(len(queries)):
            cutoff = _as_total(norm, reach_of(kind, found.limits[query]))
            level = path[0] = 0
            _bound_children(norm, p, points, query, boxes, 0, bounds, 0)
            while level >= 0:
                bound, child = _take_nearest(bounds, level)
                if not bound <= cutoff:
                    level -= 1
                    continue
                node = path[uint64(level)]
                inner = children[node, uint64(child)]
                if inner:
                    level, opened = level + 1, opened + 1
                    path[uint64(level)] = inner
                    _bound_children(norm, p, points, query, boxes, inner, bounds, level)
                    continue
                start = int64(cuts[node, uint64(child)])
                size = int64(cuts[node, uint64(child + 1)]) - start
                for first in range(0, size, BLOCK):
                    at, blocks = start * columns + first, blocks + 1
                    near = _bound_rows(norm, p, points, query, leaves, at, size, cutoff, totals)
                    near &= (1 << min(size - first, BLOCK)) - 1
                    while near:
                        lane = trailing_zeros(near)
                        near &= near - 1
                        row, total = (
                            int64(order[uint64(start + first + lane)]),
                            totals[uint64(lane)],
                        )
                        if columns <= final_columns and TINY < total < math.inf:
                            distance = math.sqrt(total) if squared else total
                        elif total <= _as_total(norm, reach_of(kind, found.limits[query])):
                            distance = measure(kind, p, queries, query, rows, row)
                        else:
                            continue
                        offer(found, query, distance, row)
                    cutoff = _as_total(norm, reach_of(kind, found.limits[query]))
        return opened, blocks

    return kernel(search, variant=str(kind), _nrt=False)


@kernel(_nrt=False)
def descend(
    points: NDArray[Any], nodes: Nodes, smallest: int, bounds: NDArray[np.int64],
    homes: NDArray[np.int64],
) -> None:  # fmt: skip
    """Follow the nearest boxes down to `smallest` rows, and note where those start in `order`."""
    cuts, children, boxes, _, _ = nodes
    for query in range(len(points)):
        node = 0
        while True:
            _bound_children(EUCLIDEAN, 2.0, points, query, boxes, node, bounds, 0)
            child = _take_nearest(bounds, 0)[1]
            homes[query] = cuts[node, child]
            if not children[node, child] or cuts[node, child + 1] - cuts[node, child] <= smallest:
                break
            node = int64(children[node, child])
