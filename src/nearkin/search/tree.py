"""The KD tree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.kernels.collector import Found
from nearkin.kernels.compiling import read_only
from nearkin.kernels.tree_build import FANOUT, Nodes, fill, grow
from nearkin.kernels.tree_search import BLOCK, descend, tree_searcher
from nearkin.metrics import Metric
from nearkin.search.searcher import Homes, Rows, Searcher, dense_queries
from nearkin.threads import run_each

_CACHED_BYTES = 1 << 19  # Queries are sorted into regions of about this size.
_SPLIT_ROWS = 1 << 14  # A smaller tree is not worth building on threads.
Shape = tuple[NDArray[np.uint32], NDArray[np.uint32]]


class Tree(Searcher):
    """Opens boxes of rows, nearest first, until no box is within reach."""

    def __init__(self, rows: NDArray[Any], metric: Metric, threads: int) -> None:
        self._rows, self._metric = rows, metric
        points = read_only(metric.points(rows))
        self._nodes = _build(points, threads)
        self._depth = _depth(self._nodes.children)
        self.has_regions = points.nbytes > _CACHED_BYTES
        self._region_rows = _CACHED_BYTES // (16 * points[0].nbytes)
        if points.shape[1] > 16:
            self.most_queries = 256

    @staticmethod
    def build_cost(rows: int, columns: int) -> float:
        return 3e5 + rows * (70 + 12 * columns)

    def locate(self, queries: Rows) -> Homes:
        points = read_only(self._metric.points(dense_queries(queries, self._rows)))
        homes = np.empty(len(points), np.int64)
        descend(points, self._nodes, self._region_rows, np.empty((1, FANOUT), np.int64), homes)
        return homes

    def collect(self, queries: Rows, homes: Homes, found: Found) -> float:
        queries = dense_queries(queries, self._rows)
        points = read_only(self._metric.points(queries))
        depth = self._depth
        room = np.empty(depth, np.uint32), np.empty((depth, FANOUT), np.int64), np.empty(BLOCK)
        search = tree_searcher(self._metric.kind)
        opened, blocks = search(
            self._rows, queries, points, self._metric.p, self._nodes, found, *room
        )
        per_vector = points.shape[1] * (10 if self._metric.name == "minkowski" else 1)
        return opened * (80 + 2 * per_vector) + blocks * (60 + 4 * per_vector)


def _build(points: NDArray[Any], threads: int) -> Nodes:
    count, columns = points.shape
    leaf_rows = BLOCK * (1 if columns <= 4 else 2)
    order, spare = np.arange(count, dtype=np.uint32), np.empty(count, np.uint32)

    def shape_of(start: int, stop: int, most_nodes: int) -> Shape:
        cuts = np.empty((most_nodes, FANOUT + 1), np.uint32)
        children, waiting = (
            np.empty((most_nodes, FANOUT), np.uint32),
            np.empty(most_nodes, np.uint32),
        )
        cuts[0, 0], cuts[0, FANOUT] = start, stop
        used = grow(points, order, spare, leaf_rows, cuts, children, waiting)
        return cuts[:used], children[:used]

    def branch(child: int) -> Shape:
        start, stop = root_cuts[0, child : child + 2].tolist()
        # A node with a node below it has all its children, and any other has over `leaf_rows` rows.
        return shape_of(start, stop, 1 + (stop - start) // (FANOUT - 2))

    root_cuts, root_children = shape_of(0, count, 1)
    large = np.flatnonzero(np.diff(root_cuts[0]) > leaf_rows).tolist()
    threads = threads if count > _SPLIT_ROWS else 1
    branches = run_each(branch, large, threads)
    firsts = np.cumsum([1, *(len(cuts) for cuts, _ in branches)]).tolist()
    root_children[0, large] = firsts[:-1]
    for first, (_, children) in zip(firsts, branches, strict=False):
        children += (children > 0) * np.uint32(first)
    cuts, children = map(np.concatenate, zip((root_cuts, root_children), *branches, strict=True))
    boxes = np.empty((len(cuts), columns, 2, FANOUT), np.promote_types(points.dtype, np.float32))
    nodes = Nodes(cuts, children, boxes, order, np.zeros(points.size + BLOCK, points.dtype))
    run_each(lambda i: fill(points, nodes, *firsts[i : i + 2]), range(len(branches)), threads)
    fill(points, nodes, 0, 1)
    return nodes


def _depth(children: NDArray[np.uint32]) -> int:
    depth, level = 0, np.zeros(1, np.uint32)
    while len(level):
        below = children.take(level, axis=0)
        depth, level = depth + 1, below[below > 0]
    return depth
