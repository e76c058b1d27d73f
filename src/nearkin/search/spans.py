"""Cutting a call's queries into spans of bounded size, and sharing those between threads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.kernels.collector import Found, pile
from nearkin.search.planner import Plan
from nearkin.search.searcher import Homes, Rows, Searcher
from nearkin.threads import run_spans

_SORTED_QUERIES = 1 << 18  # Queries are put in order of region this many at a time.
_SPAN_PLACES = 1 << 18
_SPAN_VALUES = 1 << 20
_THREAD_WORTH = 3e5  # Cycles. Less work is done sooner than another thread wakes.
_REPEAT_SAMPLE = 512


@dataclass(frozen=True)
class Span:
    """Some of a call's queries. `places` are their positions in the call."""

    searcher: Searcher
    queries: Rows
    homes: Homes
    places: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, which: NDArray[np.int64] | NDArray[np.bool_]) -> "Span":
        return Span(self.searcher, self.queries[which], self.homes[which], self.places[which])

    def collect(self, found: Found) -> Found:
        if len(self):
            self.searcher.collect(self.queries, self.homes, found)
        return found

    def piles(
        self, radii: NDArray[np.float64], room: int
    ) -> Iterator[tuple[NDArray[np.int64], Found]]:
        """Yield places and their rows within `radii`. One that overflows comes again, whole."""
        found = self.collect(pile(radii[self.places], room))
        yield self.places, found
        crowded = np.argsort(-found.counts)[: np.count_nonzero(found.counts > room)]
        while len(crowded):
            needed = found.counts[crowded[0]]
            batch, crowded = np.split(crowded, [max(1, 4 * _SPAN_PLACES // needed)])
            again = self[np.sort(batch)]
            yield again.places, again.collect(pile(radii[again.places], needed))


def each_span(
    work: Callable[[Span], None], plan: Plan, queries: Rows, places: int, threads: int
) -> None:
    """Call `work` on spans that cover the queries, each with room for `places` rows a query."""
    searcher, count = plan.searcher, queries.shape[0]
    threads = max(1, min(threads, int(count * plan.query_cost / _THREAD_WORTH)))
    most = min(searcher.most_queries, _SPAN_PLACES // places)
    if searcher.densifies:
        most = min(most, _SPAN_VALUES // queries.shape[1])
    size = max(1, min(most, -(-count // (4 * threads if threads > 1 else 1))))
    for first in range(0, count, _SORTED_QUERIES):
        block = queries[first : first + _SORTED_QUERIES] if count > _SORTED_QUERIES else queries
        _share(work, searcher, block, first, size, threads)


def _share(
    work: Callable[[Span], None], searcher: Searcher, queries: Rows, first: int, size: int,
    threads: int,
) -> None:  # fmt: skip
    count = queries.shape[0]
    homes, order = np.zeros(count, np.int64), np.arange(count)
    if searcher.has_regions:
        parts = run_spans(lambda i, j: searcher.locate(queries[i:j]), count, threads, span=size)
        homes = np.concatenate(parts)
        keys = homes << 32 | order
        keys.sort()
        order = keys & 0xFFFFFFFF

    def visit(start: int, stop: int) -> None:
        which = order[start:stop]
        work(Span(searcher, _take(queries, which), homes[which], first + which))

    run_spans(visit, count, threads, span=size)


def _take(queries: Rows, which: NDArray[np.int64]) -> Rows:
    """`take` is several times faster than indexing, but first copies an array in another layout."""
    packed = isinstance(queries, np.ndarray) and queries.flags.c_contiguous
    return queries.take(which, axis=0) if packed else queries[which]


class Repeats(NamedTuple):
    """`queries[firsts][inverse]` is all the queries."""

    firsts: NDArray[np.intp]
    inverse: NDArray[np.intp]


def distinct(queries: Rows) -> Repeats | None:
    """Find the distinct queries if a sample shows few. Each query on a lattice meets a huge tie."""
    count = queries.shape[0]
    if count < 2 * _REPEAT_SAMPLE or not isinstance(queries, np.ndarray) or queries.shape[1] > 64:
        return None
    sample = _as_bytes(queries[:: count // _REPEAT_SAMPLE])
    if len(set(sample.tolist())) > 0.7 * len(sample):
        return None
    _, firsts, inverse = np.unique(_as_bytes(queries), return_index=True, return_inverse=True)
    return Repeats(firsts, inverse)


def _as_bytes(queries: NDArray[np.generic]) -> NDArray[np.void]:
    return np.ascontiguousarray(queries).view(f"V{queries[0].nbytes}").ravel()
