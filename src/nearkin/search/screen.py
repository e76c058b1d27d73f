"""The screened scan."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.kernels.collector import Found
from nearkin.kernels.compiling import read_only
from nearkin.kernels.screen import screen_searcher, slots_for
from nearkin.kernels.tiles import PATH, TILE_ROWS
from nearkin.metrics import Metric
from nearkin.search.cells import choose_centers, coded, sort_by_center
from nearkin.search.searcher import Homes, Rows, Searcher, dense_queries

_PRODUCTS = 2 * PATH.lanes * 4 // PATH.code_bytes  # Of two codes, in one cycle.


class Screen(Searcher):
    """Scores all rows on 8-bit codes. With centres, it also skips whole cells of far rows."""

    def __init__(self, rows: NDArray[Any], metric: Metric, centers: int, threads: int) -> None:
        self._rows, self._metric = rows, metric
        self._centers = choose_centers(rows, metric, centers) if centers else None
        if self._centers:
            order, sizes = sort_by_center(rows, metric, self._centers, threads)
            points = self._centers.points
        else:
            order, sizes = np.arange(len(rows), dtype=np.uint32), np.array([len(rows)])
            points = metric.points(rows[:1]).astype(np.float64)
        self.has_regions = centers > 0
        self._grid = coded(rows, metric, order, sizes, points, threads)
        self.most_queries = min(max((1 << 19) // rows.shape[1], 64), 1024)

    @staticmethod
    def build_cost(rows: int, columns: int, centers: int) -> float:
        plain = 3e5 + rows * (80 + 2.5 * columns)
        return (
            plain if not centers else 2e6 + 2 * plain + rows * centers * (0.3 + columns / _PRODUCTS)
        )

    @staticmethod
    def full_query_cost(rows: int, columns: int) -> float:
        """The cost of a query when no cell is skipped and few rows survive."""
        return rows * (columns + 8) / _PRODUCTS + 80 * (60 + columns / 2)

    def locate(self, queries: Rows) -> Homes:
        if self._centers is None:
            return super().locate(queries)
        return self._centers.nearest(self._metric.points(dense_queries(queries, self._rows)))[0]

    def collect(self, queries: Rows, homes: Homes, found: Found) -> float:
        queries = dense_queries(queries, self._rows)
        points = read_only(self._metric.points(queries))
        opened, tiles, measured = screen_searcher(self._metric.kind)(
            self._rows, queries, points, homes, self._grid, found, slots_for(self._grid)
        )
        columns, bounded = points.shape[1], len(points) * len(self._grid.cells)
        scoring = tiles * TILE_ROWS * (columns + 8) / _PRODUCTS
        return scoring + bounded * (25 + columns / 4) + (opened + measured) * (70 + columns / 2)
