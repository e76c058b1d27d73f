"""Approximate search: only the cells nearest a query are opened."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nearkin.kernels.collector import NO_ROW, Found, ranking
from nearkin.metrics import Metric
from nearkin.search.cells import MOST_CENTERS, asking_kind
from nearkin.search.screen import CellArrays, Screen
from nearkin.search.searcher import Homes, Rows, Searcher
from nearkin.stored import stored
from nearkin.threads import run_spans, thread_count

MOST_K = 256  # A search for more rows is exact.
_FIRST_K = 16  # Calibrating for a larger k waits until one is asked for.
_SAMPLE = 512
_STANDARD_ERRORS = 2.5  # By this many, the sample's recall has to exceed what was asked for.
_ROUNDS = 3


@stored("index.probes")
@dataclass(frozen=True)
class ProbeArrays:
    """Cells, and how many centres to open for k = 1, 2, ... to deliver `recall`."""

    cells: CellArrays
    recall: float
    counts: NDArray[np.int64]

    def searcher(self, rows: NDArray[Any], metric: Metric) -> "Probing":
        """Check arrays from a model file against its rows."""
        if not 1 <= self.counts.min() <= self.counts.max() <= len(self.cells.centers):
            raise ValueError("an index opens more centres than it has")
        return Probing(self.cells.searcher(rows, metric), self.recall, self.counts)


class Probing(Searcher):
    """Ranks the rows of a query's best few centres. Searches by radius stay exact."""

    has_regions = True
    is_exact = False

    def __init__(self, screen: Screen, recall: float, counts: NDArray[np.int64]) -> None:
        self._screen, self._recall, self._counts = screen, recall, counts
        self.most_queries = screen.most_queries
        self.structure = ProbeArrays(screen.structure, recall, counts)

    @classmethod
    def build(cls, rows: NDArray[Any], metric: Metric, threads: int, recall: float) -> Self:
        centers = min(int(math.sqrt(len(rows))), MOST_CENTERS)
        screen = Screen.build(rows, metric, threads, centers, _ROUNDS)
        return cls(screen, recall, _calibrate(screen, recall, _FIRST_K, threads))

    def locate(self, queries: Rows) -> Homes:
        return self._screen.locate(queries)

    def collect(self, queries: Rows, homes: Homes | None, found: Found) -> float:
        return self._search(queries, found, 1)

    def collect_on_threads(self, queries: Rows, found: Found, threads: int) -> None:
        self._search(queries, found, threads)

    def _search(self, queries: Rows, found: Found, threads: int) -> float:
        screen, counts = self._screen, self._counts
        if not 0 < found.k <= MOST_K:
            return screen.search(queries, None, found, threads=threads)
        if found.k > len(counts):
            more = _calibrate(screen, self._recall, 1 << (found.k - 1).bit_length(), thread_count())
            counts = self._counts = np.concatenate([counts, more[len(counts) :]])
        scores = _scores(screen, queries)
        last = scores.shape[1] - counts[found.k - 1]
        among = scores >= np.partition(scores, last, axis=1)[:, last, None]
        work = screen.search(queries, scores.argmax(axis=1), found, among=among, threads=threads)
        if len(short := np.flatnonzero(found.rows[:, found.k - 1] == NO_ROW)):
            again = ranking(len(short), found.k, found.rows.shape[1] - found.k)
            work += screen.search(queries[short], None, again)
            found.distances[short], found.rows[short] = again.distances, again.rows
        return work + 5 * scores.size


def _scores(screen: Screen, queries: Rows) -> NDArray[np.int32]:
    return screen.centers.scores(screen.points(queries), asking_kind(screen.metric))


def _calibrate(screen: Screen, recall: float, most_k: int, threads: int) -> NDArray[np.int64]:
    """Return the least count of centres that holds `recall` of stored rows' neighbours, by k.

    A row and its copies are not its neighbours: they always share its cell, as a new query's won't.
    """
    rows, arrays = screen.rows, screen.structure
    chosen = np.random.default_rng(0).choice(len(rows), _SAMPLE, replace=False)
    owners = np.empty(len(rows), np.int16)
    owners[arrays.order] = np.repeat(np.arange(len(arrays.sizes), dtype=np.int16), arrays.sizes)

    def needs_of(start: int, stop: int) -> list[NDArray[np.int64]]:
        """For each query, the count of centres that it must open to find each true neighbour."""
        queries, found = rows[chosen[start:stop]], ranking(stop - start, most_k + _FIRST_K)
        screen.search(queries, None, found)
        needs = []
        for query, near, scores in zip(queries, found.rows, _scores(screen, queries), strict=True):
            near = near[: found.k]
            is_copy = (rows.take(near, axis=0) == query).all(axis=1)
            near = near[np.argsort(is_copy, kind="stable")[:most_k]]
            needs.append(1 + (scores > scores[owners[near], None]).sum(axis=1))
        return needs

    span = min(screen.most_queries, -(-_SAMPLE // threads))
    needs = np.concatenate(run_spans(needs_of, _SAMPLE, threads, span=span))
    ks, low, high = np.arange(1, most_k + 1), np.zeros(most_k, int), np.full(most_k, needs.max())
    while (high - low > 1).any():
        middle = (low + high + 1) // 2
        shares = np.array(
            [(needs[:, :k] <= m).mean(axis=1) for k, m in zip(ks, middle, strict=True)]
        )
        margins = _STANDARD_ERRORS * shares.std(axis=1) / math.sqrt(_SAMPLE)
        enough = shares.mean(axis=1) - margins >= recall
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return high
