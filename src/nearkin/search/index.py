"""The index: exact answers about stored rows, whichever searcher finds them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from nearkin.kernels.collector import NO_ROW, Found, pile, ranking
from nearkin.kernels.sorting import sort_piles
from nearkin.kernels.sums import as_payload, sum_at_limit
from nearkin.metrics import ForeignMetric, Metric
from nearkin.search.inverted import SPARSE_METRICS
from nearkin.search.planner import ALGORITHMS, Plan, plan
from nearkin.search.searcher import Rows
from nearkin.search.spans import Span, distinct, each_span

MOST_ROWS = 2**31 - 1
_RANKED_K = 96  # For a larger k, sorting once beats keeping the rows in order.
_SAMPLED_K = 64
_FIRST_PILE = 256
_TYPICAL_K = 10
Neighbors = tuple[NDArray[np.float64], NDArray[np.int64]]


def stored_type(dtype: np.dtype[Any]) -> type:
    """Return the narrowest of the kernels' three types that holds `dtype`."""
    return next((each for each in (np.uint8, np.float32) if np.can_cast(dtype, each)), np.float64)


class Index:
    """Finds stored rows by (distance, row number), exactly as a scan of all rows would.

    It keeps `rows`, which must not change, and builds what the queries turn out to need. Calls
    from several threads are safe with no lock: at worst two of them build the same searcher.
    """

    def __init__(self, rows: Rows, metric: Metric | ForeignMetric, algorithm: str = "auto") -> None:
        if algorithm not in ALGORITHMS:
            raise ValueError(f"There is no algorithm {algorithm!r}. Use one of {ALGORITHMS}.")
        if max(rows.shape) > MOST_ROWS:
            raise ValueError(
                f"The shape is {rows.shape}, but an index holds at most {MOST_ROWS:,}."
            )
        if isinstance(metric, Metric) and not issparse(rows):
            rows = np.require(rows, stored_type(rows.dtype), "CA")
        elif isinstance(metric, Metric) and metric.name not in SPARSE_METRICS:
            raise ValueError(
                f"Metric {metric.name!r} not valid for sparse input. "
                f"Use one of {', '.join(SPARSE_METRICS)}, or a dense array."
            )
        self.rows, self.metric, self.algorithm = rows, metric, algorithm
        self._plan: Plan | None = None
        self._samples: dict[int, Index] = {}
        self._asked = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Index, (self.rows, self.metric, self.algorithm)

    def __len__(self) -> int:
        return self.rows.shape[0]

    def nearest(
        self, queries: Rows, k: int, threads: int = 1, *, spare: int = 0,
        skipped: NDArray[np.int64] | None = None,
    ) -> Neighbors:  # fmt: skip
        """Return the distances and numbers of each query's k nearest rows, each (queries, k).

        `spare` further places go on with the rows that tie with the k-th. Where the tie ends, they
        hold no meaningful row. Row `skipped[i]` is left out for query i.
        """
        if not 0 < k <= len(self) - (skipped is not None):
            raise ValueError(f"k is {k}, but it must be from 1 to the {len(self)} stored rows.")
        wanted = k + (skipped is not None)
        if copies := self._repeats(queries):
            distances, rows = self._nearest(queries[copies.firsts], wanted, spare, threads)
            distances, rows = distances[copies.inverse], rows[copies.inverse]
        else:
            distances, rows = self._nearest(queries, wanted, spare, threads)
        if skipped is not None:
            kept = rows != skipped[:, None]
            kept[:, -1] &= ~kept.all(axis=1)
            distances, rows = (part[kept].reshape(-1, k + spare) for part in (distances, rows))
        if isinstance(self.metric, ForeignMetric) and (rows[:, k - 1] == NO_ROW).any():
            raise ValueError(
                f"{k} neighbors per samples are required, but some samples have only "
                f"{(rows != NO_ROW).sum(axis=1).min()} neighbors in the precomputed graph. "
                "Ask for fewer, or compute the graph with more."
            )
        return distances, rows

    def _nearest(self, queries: Rows, k: int, spare: int, threads: int) -> Neighbors:
        places = k + spare
        distances = np.empty((queries.shape[0], places))
        rows = np.empty((queries.shape[0], places), np.int64)
        sorts = k > _RANKED_K and isinstance(self.metric, Metric) and not issparse(self.rows)
        radii = self._likely_radii(queries, places, threads) if sorts else None

        def search(span: Span) -> None:
            if radii is not None:
                span = _sort_within(span, radii, min(2 * places, len(self)), distances, rows)
            found = span.collect(ranking(len(span), k, spare))
            distances[span.places] = found.distances[:, :places]
            rows[span.places] = found.rows[:, :places]

        self._each_span(search, queries, min(k, _RANKED_K), places, threads)
        return distances, rows

    def within(
        self, queries: Rows, radii: float | NDArray[np.float64], threads: int = 1
    ) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.int64]]:
        """Return offsets, distances and rows: query i has those from offsets[i] to offsets[i + 1]."""
        limits = np.broadcast_to(radii, queries.shape[0])
        counts, parts = np.zeros(len(limits), np.int64), []

        def search(span: Span) -> None:
            for places, found in span.piles(limits, _FIRST_PILE):
                counts[places] = sizes = found.counts * (found.counts <= found.rows.shape[1])
                starts = sizes.cumsum() - sizes
                parts.append((places, sizes, starts, *_sorted(found, starts, sizes.sum())))

        self._each_span(search, queries, min(_TYPICAL_K, len(self)), _FIRST_PILE, threads)
        offsets = np.concatenate([[0], counts.cumsum()])
        distances, rows = np.empty(offsets[-1]), np.empty(offsets[-1], np.int64)
        while parts:
            places, sizes, starts, part_distances, part_rows = parts.pop()
            targets = np.repeat(offsets[places] - starts, sizes) + np.arange(len(part_rows))
            distances[targets], rows[targets] = part_distances, part_rows
        return offsets, distances, rows

    def tied(
        self, queries: Rows, distances: NDArray[np.float64], payload: Any, threads: int = 1, *,
        skipped: NDArray[np.int64] | None = None,
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]:  # fmt: skip
        """Count the rows at exactly `distances[i]` from query i, and add up their `payload`.

        `payload` is a CSR matrix with a row for each stored row. Row `skipped[i]` is left out.
        The sums do not depend on row order, and memory does not grow with the size of a tie.
        """
        copies = self._repeats(queries) if skipped is None else None
        if copies and np.array_equal(distances[copies.firsts][copies.inverse], distances):
            counts, sums = self.tied(
                queries[copies.firsts], distances[copies.firsts], payload, threads
            )
            return counts[copies.inverse], sums[copies.inverse]
        counts, sums = (
            np.empty(len(distances), np.int64),
            np.empty((len(distances), payload.shape[1])),
        )
        left_out = np.full(len(distances), -1) if skipped is None else skipped
        lists = as_payload(payload)

        def search(span: Span) -> None:
            for places, found in span.piles(distances, _FIRST_PILE):
                count, parts = (
                    np.zeros(len(places), np.int64),
                    np.zeros((2, len(places), sums.shape[1])),
                )
                sum_at_limit(found, left_out[places], lists, count, parts)
                counts[places], sums[places] = count, parts.sum(axis=0)

        self._each_span(search, queries, min(_TYPICAL_K, len(self)), _FIRST_PILE, threads)
        return counts, sums

    def _repeats(self, queries: Rows) -> Any:
        return distinct(queries) if len(self) > 1000 and isinstance(self.metric, Metric) else None

    def _each_span(
        self, work: Callable[[Span], None], queries: Rows, k: int, places: int, threads: int
    ) -> None:
        if not queries.shape[0]:
            return
        if isinstance(self.metric, Metric) and queries.shape[1:] != self.rows.shape[1:]:
            raise ValueError(
                f"The queries have shape {queries.shape} but the rows have {self.rows.shape[1]} "
                "columns. Pass the same columns, in the same order."
            )
        self._asked += queries.shape[0]
        current = self._plan
        if current is None or self._asked > current.good_until:
            self._plan = current = plan(
                self.rows, self.metric, self.algorithm, queries,
                k=k, expected=self._asked, threads=threads, current=current,
            )  # fmt: skip
        each_span(work, current, queries, places, threads)

    def _likely_radii(self, queries: Rows, count: int, threads: int) -> NDArray[np.float64]:
        """Guess from a sample of the rows a radius that holds a little over `count` of them."""
        if 2 * count >= len(self):
            return np.full(queries.shape[0], np.inf)
        size = len(self) * _SAMPLED_K // count
        if (sample := self._samples.get(size)) is None:
            chosen = np.random.default_rng(0).choice(len(self), size, replace=False, shuffle=False)
            sample = Index(self.rows.take(chosen, axis=0), self.metric, self.algorithm)
            self._samples = {size: sample}
        k = _SAMPLED_K + round(2.5 * math.sqrt(_SAMPLED_K))
        return sample.nearest(queries, k, threads)[0][:, -1].copy()


def _sorted(
    found: Found, starts: NDArray[np.int64], size: int
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    distances, rows = np.full(size, np.inf), np.full(size, NO_ROW)
    sort_piles(found, starts, distances, rows, np.empty(found.rows.shape[1], np.int64))
    return distances, rows


def _sort_within(
    span: Span, radii: NDArray[np.float64], room: int, distances: NDArray[np.float64],
    rows: NDArray[np.int64],
) -> Span:  # fmt: skip
    """Answer the queries whose radius holds enough rows but not too many, and return the rest."""
    places = distances.shape[1]
    found = span.collect(pile(radii[span.places], room))
    width = max(room, places)
    ordered = _sorted(found, np.arange(len(span)) * width, len(span) * width)
    distances[span.places], rows[span.places] = (
        part.reshape(-1, width)[:, :places] for part in ordered
    )
    return span[(found.counts < min(places, room)) | (found.counts > room)]
