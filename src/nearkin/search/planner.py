"""Choosing how to search. Every choice gives the same answers, so only time is at stake.

The number of columns does not tell which searcher wins. The likelier is built and tried on a few
of the queries, and the other is built only if the work that is left would pay for it. Costs are
counts of work in rough CPU cycles.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse

from nearkin.kernels.collector import ranking
from nearkin.kernels.compiling import read_only
from nearkin.metrics import ForeignMetric, Metric
from nearkin.search.inverted import Inverted
from nearkin.search.pairwise import Pairwise
from nearkin.search.scan import Scan
from nearkin.search.screen import Screen
from nearkin.search.searcher import Rows, Searcher
from nearkin.search.tree import Tree

ALGORITHMS = ("auto", "brute", "kd_tree", "ball_tree", "scan", "screen", "cells")
_SCREENED = ("euclidean", "sqeuclidean", "manhattan", "cosine")
_PROBES = 16
_TREE_COLUMNS = 6  # Up to here the tree is the likelier.
_SMALL_JOB = 4e6  # No faster searcher would pay for loading its kernels.
_GROWTH = 8  # A plan is made again when this many times its queries have come.


class Plan(NamedTuple):
    """A searcher, what one query costs it, and the count of queries up to which it stands."""

    searcher: Searcher
    query_cost: float
    good_until: float


class _Option(NamedTuple):
    build: Callable[[], Searcher]
    build_cost: float


def plan(
    rows: Rows, metric: Metric | ForeignMetric, algorithm: str, queries: Rows, *, k: int,
    expected: int, threads: int, current: Plan | None,
) -> Plan:  # fmt: skip
    """Choose a searcher for `expected` queries like `queries`, keeping `current` if it is as good."""
    if isinstance(metric, ForeignMetric):
        return Plan(Pairwise(rows, metric), 100.0 * rows.shape[0], math.inf)
    if issparse(rows):
        return Plan(Inverted(rows, metric), 10.0 * rows.shape[0], math.inf)
    rows = read_only(rows)
    scan = Scan(rows, metric)
    best = current or Plan(scan, scan.query_cost, 0)
    options = _options(rows, metric, algorithm, expected, threads)
    pinned = algorithm not in ("auto", "brute")
    if pinned and options:
        searcher = options[0].build()
        return Plan(searcher, _probe(searcher, queries, k), math.inf)
    for option in options:
        left = best.query_cost * expected
        # Against a scan nearly any searcher wins. Against a good one, a trial has to be cheap.
        worth = 1.5 if isinstance(best.searcher, Scan) else 4
        if left > _SMALL_JOB and left > worth * option.build_cost:
            searcher = option.build()
            cost = _probe(searcher, queries, k)
            best = Plan(searcher, cost, 0) if cost < best.query_cost else best
    growth = 2 if isinstance(best.searcher, Scan) else _GROWTH
    return best._replace(
        good_until=growth * expected if expected < 4 * len(rows) + 1e4 else math.inf
    )


def _options(
    rows: Rows, metric: Metric, algorithm: str, expected: int, threads: int
) -> list[_Option]:
    """List the searchers that `algorithm` allows for this metric, the likelier first."""
    count, columns = rows.shape
    if metric.name == "nan_euclidean" or algorithm == "scan":
        return []
    tree = _Option(partial(Tree, rows, metric, threads), Tree.build_cost(count, columns))
    if metric.name not in _SCREENED or algorithm.endswith("_tree"):
        return [tree]  # Even where it skips nothing, the tree's leaves are a faster scan.
    centers = max(1, min(count // 320, int(0.6 * math.sqrt(count)), 2048))
    full_cost = Screen.full_query_cost(count, columns) * expected
    if algorithm != "cells" and (
        algorithm == "screen"
        or centers < 8
        or full_cost < 4 * Screen.build_cost(count, columns, centers)
    ):
        centers = 0
    screen = _Option(
        partial(Screen, rows, metric, centers, threads), Screen.build_cost(count, columns, centers)
    )
    if algorithm != "auto":
        return [screen]
    return [tree, screen] if columns <= _TREE_COLUMNS else [screen, tree]


def _probe(searcher: Searcher, queries: Rows, k: int) -> float:
    count = min(queries.shape[0], _PROBES)
    probes = queries[np.linspace(0, queries.shape[0] - 1, count).astype(np.intp)]
    return searcher.collect(probes, searcher.locate(probes), ranking(count, k)) / count + 60 * k
