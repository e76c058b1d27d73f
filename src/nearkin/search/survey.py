"""What a few distances tell about the shape of the rows, before any index is built."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.kernels.collector import pile
from nearkin.metrics import Metric
from nearkin.search.scan import Scan

_ROWS, _QUERIES = 512, 12
_NEAREST = 12


class Survey:
    """The sorted distances from a few stored rows to a sample of the others."""

    def __init__(self, rows: NDArray[Any], metric: Metric) -> None:
        self._count, size = len(rows), min(len(rows) - 1, _ROWS)
        sample = metric.points(rows.take(np.arange(size + 1) * (len(rows) - 1) // size, axis=0))
        sample.flags.writeable = False
        found = pile(np.full(_QUERIES, np.inf), size + 1)
        bounded = metric if metric.name in ("manhattan", "chebyshev") else Metric()
        queries = sample[np.arange(_QUERIES) * size // _QUERIES]
        Scan(sample, bounded).collect(queries, None, found)
        self._table = np.sort(found.distances)[:, 1:].clip(1e-300, 1e300)
        logs = np.log(self._table[:, :_NEAREST])
        # Levina and Bickel's estimate: rows within a radius grow as its power of this.
        self.dimension = 1 / max((logs[:, -1:] - logs[:, :-1]).mean(), 1e-3)

    def _radii(self, rows: float) -> NDArray[np.float64]:
        """Return each query's radius that holds so many of all the rows."""
        place = rows / self._count * self._table.shape[1]
        known = min(max(math.ceil(place), 3), self._table.shape[1])
        return self._table[:, known - 1 : known] * min(1, place / known) ** (1 / self.dimension)

    def share_opened(self, k: int, cell_rows: float) -> float:
        """Guess the share of the cells, of so many rows each, that a query cannot skip."""
        return float((self._table <= self._radii(k) + 0.8 * self._radii(cell_rows)).mean())
