"""Each library's ways of building an index and searching it, with the same threads."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from nearkin.threads import thread_count

Search = Callable[[Any], Any]  # Queries in; each one's row numbers out.
_POWERS = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}
_FAISS_METRICS = {
    "euclidean": "L2",
    "manhattan": "L1",
    "chebyshev": "Linf",
    "cosine": "INNER_PRODUCT",
    "inner_product": "INNER_PRODUCT",
}
_TREE_COLUMNS = 127  # Past this a peer's tree is far behind its own scan, or refuses.


@dataclass(frozen=True)
class Question:
    """The k nearest rows, or all within a radius if there is one."""

    metric: str
    k: int
    radius: float | None = None
    parameters: dict[str, Any] = field(default_factory=dict)


class Setting(NamedTuple):
    """`build(question, rows)` returns the function that searches."""

    library: str
    name: str
    build: Callable[[Question, Any], Search]


def estimator(kind: Any, question: Question, rows: Any, **options: Any) -> Search:
    model = kind(metric=question.metric, metric_params=question.parameters or None, **options)
    model.fit(rows)
    if question.radius is None:
        return lambda queries: model.kneighbors(queries, question.k)[1]
    return lambda queries: model.radius_neighbors(queries, question.radius)[1]


def _faiss(question: Question, rows: Any) -> Search:
    import faiss

    def prepared(points: Any) -> Any:
        if question.metric == "cosine":
            faiss.normalize_L2(points := points.astype(np.float32))
        return points

    def within(queries: Any) -> Any:
        offsets, _, found = index.range_search(queries, question.radius**2)
        return np.split(found, offsets[1:-1].astype(np.intp))

    metric = getattr(faiss, f"METRIC_{_FAISS_METRICS[question.metric]}")
    index = faiss.IndexFlat(rows.shape[1], metric)
    index.add(prepared(rows))
    if question.radius is None:
        return lambda queries: index.search(prepared(queries), question.k)[1]
    return within


def _scipy(leaf: int, question: Question, rows: Any) -> Search:
    from scipy.spatial import cKDTree

    tree = cKDTree(rows, leafsize=leaf, balanced_tree=False)
    options = {"p": _POWERS[question.metric], "workers": thread_count()}
    if question.radius is None:
        return lambda queries: tree.query(queries, question.k, **options)[1]
    return lambda queries: tree.query_ball_point(queries, question.radius, **options)


def _pykdtree(leaf: int, question: Question, rows: Any) -> Search:
    from pykdtree.kdtree import KDTree

    tree = KDTree(rows, leafsize=leaf)
    return lambda queries: tree.query(queries, question.k)[1]


def settings(question: Question, rows: Any) -> Iterator[Setting]:
    """Yield every installed peer's settings that can answer the question."""
    from sklearn.neighbors import VALID_METRICS, NearestNeighbors

    metric, dense = question.metric, not issparse(rows)
    narrow = dense and rows.shape[1] <= _TREE_COLUMNS
    kinds = {"scikit-learn": NearestNeighbors}
    if dense and question.radius is None and find_spec("sklearnex"):
        from sklearnex.neighbors import NearestNeighbors as IntelNeighbors

        logging.getLogger("sklearnex").setLevel(logging.ERROR)
        kinds["intelex"] = IntelNeighbors
    if narrow and metric == "euclidean" and question.radius is None and find_spec("pykdtree"):
        yield from (Setting("pykdtree", f"leaf {n}", partial(_pykdtree, n)) for n in (16, 64))
    if dense and metric in _FAISS_METRICS and find_spec("faiss"):
        yield Setting("faiss", "flat", _faiss)
    tree = "kd_tree" if metric in _POWERS else "ball_tree"
    for library, kind in kinds.items():
        for algorithm in ("brute", tree)[: 1 + narrow]:
            if metric in VALID_METRICS[algorithm]:
                build = partial(estimator, kind, algorithm=algorithm, n_jobs=thread_count())
                yield Setting(library, algorithm, build)
    if narrow and metric in _POWERS:
        yield from (Setting("cKDTree", f"leaf {n}", partial(_scipy, n)) for n in (16, 64))
