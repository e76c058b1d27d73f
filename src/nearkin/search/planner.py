"""Choosing how to search. Every exact choice gives the same answers, so only time is at stake.

The number of columns does not tell which searcher wins. A survey of the rows guesses what each
would cost; the likeliest is built and tried on a few of the queries; and another is built only if
the work that is left would pay for it. Costs are counts of work in rough CPU cycles.
"""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from nearkin.kernels.collector import ranking
from nearkin.kernels.compiling import read_only
from nearkin.kernels.grids import top_code
from nearkin.kernels.tiles import TILE_QUERIES
from nearkin.metrics import ForeignMetric, Metric
from nearkin.search.cells import MOST_CENTERS
from nearkin.search.copies import Copies, Repeats, repeats
from nearkin.search.grid import Grid
from nearkin.search.inverted import Inverted
from nearkin.search.pairwise import Pairwise
from nearkin.search.probing import Probing
from nearkin.search.scan import Scan
from nearkin.search.screen import SCREENED, Screen
from nearkin.search.searcher import Rows, Searcher
from nearkin.search.spans import Plan
from nearkin.search.survey import Survey
from nearkin.search.tree import Tree

ALGORITHMS = ("auto", "brute", "kd_tree", "ball_tree", "grid", "cells", "screen", "scan")
_PROBES = 2 * TILE_QUERIES
_SMALL_JOB = 4e6  # No faster searcher would pay for loading its kernels.
_LEAST_COPIES = 4  # Of the average row, for a search of the distinct rows to pay.
_APPROXIMATE_VALUES, _APPROXIMATE_COLUMNS = 1 << 20, 12  # With fewer, exact search is as fast.


class _Option(NamedTuple):
    name: str
    build: Callable[[], Searcher]
    build_cost: float
    query_cost: float  # A guess.


class Planner:
    """Keeps the best searcher so far, and looks for a better one as queries add up."""

    def __init__(
        self, rows: Rows, metric: Metric | ForeignMetric, algorithm: str, recall: float, saved: Any
    ) -> None:
        self._metric: Any = metric
        self._algorithm, self._recall = algorithm, recall
        self._rows = read_only(rows) if isinstance(rows, np.ndarray) else rows
        self._saved = None if saved is None else saved.searcher(self._rows, metric)
        self._plan: Plan | None = None
        self._tried: frozenset[str] = frozenset()
        self._asked, self._good_until = 0, 0.0

    def plan(self, queries: Rows, k: int, threads: int, expected: int = 0) -> Plan:
        """Return the plan for these queries. `expected` counts those that are yet to come."""
        self._asked = max(self._asked + queries.shape[0], expected)
        plan = self._plan
        if plan is None or self._asked > self._good_until:
            plan, good_until = self._improve(plan, queries, k, threads)
            self._plan, self._good_until = plan, good_until
        return plan

    def _improve(
        self, best: Plan | None, queries: Rows, k: int, threads: int
    ) -> tuple[Plan, float]:
        rows, asked = self._rows, self._asked
        if isinstance(self._metric, ForeignMetric):
            return Plan(Pairwise(rows, self._metric), 100.0 * rows.shape[0]), math.inf
        if issparse(rows):
            return Plan(inverted := Inverted(rows, self._metric), inverted.query_cost), math.inf
        if searcher := self._saved or self._pinned(threads):
            return _tried(searcher, queries, k), math.inf
        scan = Scan(rows, self._metric)
        best = best or Plan(scan, scan.query_cost)
        if scan.query_cost * asked > _SMALL_JOB and self._algorithm != "scan":
            if self._distinct:
                inner = self._distinct[0].plan(
                    queries, min(k, len(self._distinct[1].firsts)), threads, asked
                )
                best = Plan(Copies(inner.searcher, self._distinct[1]), inner.query_cost + 50 * k)
            else:
                best = self._compete(best, queries, k, threads)
        growth = 2 if isinstance(best.searcher, Scan) else 8
        return best, growth * asked if asked < plenty(len(rows)) else math.inf

    def _compete(self, best: Plan, queries: Rows, k: int, threads: int) -> Plan:
        def total(option: _Option) -> float:
            return option.build_cost + option.query_cost * self._asked

        for option in sorted(self._options(k, threads), key=total):
            left = best.query_cost * self._asked
            # A guess can be far out, so a trial that is cheap beside the work left is made anyway.
            promising = 1.4 * total(option) < left or 30 * option.build_cost < left
            if option.name not in self._tried and promising:
                self._tried |= {option.name}
                best = min(best, _tried(option.build(), queries, k), key=lambda p: p.query_cost)
        return best

    @cached_property
    def _distinct(self) -> tuple["Planner", Repeats] | None:
        copies = repeats(self._rows, least_copies=_LEAST_COPIES)
        if copies is None or len(copies.firsts) > 0.9 * len(self._rows):
            return None
        rows = self._rows.take(copies.firsts, axis=0)
        return Planner(rows, self._metric, self._algorithm, 1.0, None), copies

    @property
    def _has_screen(self) -> bool:
        return self._metric.name in SCREENED and top_code(self._rows.shape[1]) > 0

    @property
    def _has_tree(self) -> bool:
        return self._metric.name not in ("nan_euclidean", "inner_product")

    def _pinned(self, threads: int) -> Searcher | None:
        """Build what the caller asked for by name, where the metric allows it."""
        rows, metric, algorithm = self._rows, self._metric, self._algorithm
        large = rows.size >= _APPROXIMATE_VALUES and rows.shape[1] >= _APPROXIMATE_COLUMNS
        approximate = self._recall < 1 and algorithm in ("auto", "cells") and len(rows) > 4096
        if self._has_screen and approximate and large:
            return Probing.build(rows, metric, threads, self._recall)
        if self._has_screen and algorithm in ("screen", "cells"):
            return Screen.build(rows, metric, threads, _centers(rows) * (algorithm == "cells"))
        if self._has_tree and algorithm.endswith("_tree"):
            # Below p = 1 there is no triangle inequality, so balls give no bound.
            return Tree.build(rows, metric, threads, algorithm == "ball_tree" and metric.p >= 1)
        return Grid(rows, metric) if self._has_tree and algorithm == "grid" else None

    def _options(self, k: int, threads: int) -> list[_Option]:
        rows, metric = self._rows, self._metric
        (count, columns), options = rows.shape, []
        if len(rows) < 64:
            return []
        survey, measuring = self._survey, 100 + columns
        if self._has_tree and (self._algorithm == "auto" or not self._has_screen):
            blocks = min(count / 24, (1 + k / 24) * 1.9 ** min(survey.dimension, columns, 64))
            build = partial(Tree.build, rows, metric, threads)
            cost = blocks * (170 + 6 * columns) + 100 * k
            options.append(_Option("tree", build, Tree.build_cost(count, columns), cost))
        for centers in (0, _centers(rows)) if self._has_screen else ():
            share = survey.share_opened(k, count / centers) if centers else 1.0
            measured = 3 * k if centers else 5 * k + survey.survivors(k)
            cost = Screen.scoring_cost(count * share, columns) + measured * measuring
            cost += (centers * share or count / 2304) * (250 + columns) + centers * columns / 8
            if centers != 1 and not (centers and metric.name == "inner_product"):
                build_cost = Screen.build_cost(count, columns, centers)
                build = partial(Screen.build, rows, metric, threads, centers)
                options.append(_Option(f"screen {centers}", build, build_cost, cost))
        return options

    @cached_property
    def _survey(self) -> Survey:
        return Survey(self._rows, self._metric)


def plenty(rows: int) -> int:
    """Return a count of queries beside which any building is cheap."""
    return 4 * rows + 10_000


def _centers(rows: Rows) -> int:
    count, columns = rows.shape
    return max(1, min(count // (320 + columns // 2), int(0.6 * math.sqrt(count)), MOST_CENTERS))


def _tried(searcher: Searcher, queries: Rows, k: int) -> Plan:
    count = min(queries.shape[0], _PROBES)
    probes = queries[np.arange(count) * queries.shape[0] // count]
    return Plan(searcher, searcher.collect(probes, None, ranking(count, k)) / count + 60 * k)
