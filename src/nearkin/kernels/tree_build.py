"""Building the KD tree.

A node holds up to eight children, the result of three levels of splits, so that one vector bounds
them all. Child c of a node owns `order[cuts[node, c]:cuts[node, c + 1]]`, and is a leaf when
`children[node, c]` is 0. A child's number is always above its parent's.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint32, uint64
from numpy.typing import NDArray

from nearkin.kernels.compiling import kernel, step
from nearkin.kernels.vectors import LANES

FANOUT = LANES


class Nodes(NamedTuple):
    """A finished tree. `boxes` is (node, column, low or high, child)."""

    cuts: NDArray[np.uint32]
    children: NDArray[np.uint32]
    boxes: NDArray[Any]
    order: NDArray[np.uint32]
    leaves: NDArray[Any]  # Each leaf's points, column after column.


@step(_nrt=False)
def _choose_split(
    points: NDArray[Any], order: NDArray[np.uint32], start: int, stop: int, stride: int
) -> tuple[int, float]:
    """Return the widest column among every `stride`-th row and a value inside it, or -1."""
    widest, chosen, pivot = -1.0, -1, 0.0
    share = 1 / ((stop - start + stride - 1) // stride)
    for column in range(points.shape[1]):
        low, high, mean = np.inf, -np.inf, 0.0
        at = start
        while at < stop:
            value = np.float64(points[order[uint64(at)], uint64(column)])
            low, high, mean = min(low, value), max(high, value), mean + value * share
            at += stride
        if high > low and high - low > widest:
            widest, chosen, pivot = high - low, column, mean if low <= mean < high else low
    return chosen, pivot


@step(_nrt=False)
def _split(
    points: NDArray[Any],
    order: NDArray[np.uint32],
    spare: NDArray[np.uint32],
    start: int,
    stop: int,
) -> int:
    """Partition a run of `order` in two, keeping each side's sequence, and return the cut."""
    stride = 1 + (stop - start) // (8 if stop - start < 512 else 64)
    while True:
        column, pivot = _choose_split(points, order, start, stop, stride)
        if column >= 0:
            break
        if stride == 1:  # The rows are all the same.
            return (start + stop) // 2
        stride = 1
    left = right = uint64(start)
    for at in range(uint64(start), uint64(stop)):
        row = order[at]
        beyond = uint64(points[row, uint64(column)] > pivot)
        order[left], spare[right] = row, row
        left, right = left + uint64(1) - beyond, right + beyond
    for at in range(right - uint64(start)):
        order[left + at] = spare[uint64(start) + at]
    return np.int64(left)


@kernel(_nrt=False)
def grow(
    points: NDArray[Any],
    order: NDArray[np.uint32],
    spare: NDArray[np.uint32],
    leaf_rows: int,
    cuts: NDArray[np.uint32],
    children: NDArray[np.uint32],
    waiting: NDArray[np.uint32],
) -> int:
    """Split node 0, whose first and last cuts are set, and so on down. Return the node count.

    It goes only as deep as there is room for nodes.
    """
    count, height = 1, 1
    waiting[0] = 0
    while height:
        height -= 1
        node = waiting[height]
        for child in range(1, FANOUT):
            cuts[node, child] = cuts[node, FANOUT]
        for _ in range(1, FANOUT):
            largest, size = 0, 0
            for child in range(FANOUT):
                if np.int64(cuts[node, child + 1] - cuts[node, child]) > size:
                    largest, size = child, np.int64(cuts[node, child + 1] - cuts[node, child])
            if size <= leaf_rows:
                break
            start = np.int64(cuts[node, largest])
            for child in range(FANOUT - 1, largest + 1, -1):
                cuts[node, child] = cuts[node, child - 1]
            cuts[node, largest + 1] = _split(points, order, spare, start, start + size)
        for child in range(FANOUT):
            children[node, child] = 0
            if cuts[node, child + 1] - cuts[node, child] > leaf_rows and count < len(cuts):
                cuts[count, 0], cuts[count, FANOUT] = cuts[node, child], cuts[node, child + 1]
                children[node, child] = waiting[height] = uint32(count)
                count, height = count + 1, height + 1
    return count


@kernel(_nrt=False)
def fill(points: NDArray[Any], nodes: Nodes, first: int, stop: int) -> None:
    """Copy points into the leaves of a run of nodes, and draw each child's tight box."""
    cuts, children, boxes, order, leaves = nodes
    columns = uint64(points.shape[1])
    for node in range(stop - 1, first - 1, -1):
        for child in range(FANOUT):
            inner, start = children[node, child], uint64(cuts[node, child])
            size = uint64(cuts[node, child + 1]) - start
            for column in range(columns):
                low, high = np.inf, -np.inf
                if inner:
                    for part in range(FANOUT):
                        low = min(low, boxes[inner, column, 0, part])
                        high = max(high, boxes[inner, column, 1, part])
                else:
                    for at in range(size):
                        value = points[order[start + at], column]
                        leaves[start * columns + column * size + at] = value
                        low, high = min(low, value), max(high, value)
                boxes[node, column, 0, child], boxes[node, column, 1, child] = low, high
