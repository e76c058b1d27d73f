"""Each library's ways of building an index and searching it, with the same threads."""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Query = Callable[[NDArray[Any], int], NDArray[np.integer]]  # Queries and k in, row numbers out.
_POWERS = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}
_TREE_COLUMNS = 128  # Past this a peer's tree is far behind its own scan, or refuses.


class Setting(NamedTuple):
    """`build(rows)` returns the function that searches."""

    library: str
    name: str
    build: Callable[[NDArray[Any]], Query]


def estimator(kind: Any, rows: NDArray[Any], **options: Any) -> Query:
    model = kind(**options).fit(rows)
    return lambda queries, k: model.kneighbors(queries, k)[1]


def _faiss(metric: str, rows: NDArray[Any]) -> Query:
    import faiss

    def prepared(points: NDArray[Any]) -> NDArray[Any]:
        if metric == "cosine":
            faiss.normalize_L2(points := points.astype(np.float32))
        return points

    names = {"euclidean": "L2", "manhattan": "L1", "chebyshev": "Linf", "cosine": "INNER_PRODUCT"}
    index = faiss.IndexFlat(rows.shape[1], getattr(faiss, f"METRIC_{names[metric]}"))
    index.add(prepared(rows))
    return lambda queries, k: index.search(prepared(queries), k)[1]


def _scipy(metric: str, threads: int, leaf: int, rows: NDArray[Any]) -> Query:
    from scipy.spatial import cKDTree

    tree = cKDTree(rows, leafsize=leaf, balanced_tree=False)
    return lambda queries, k: tree.query(queries, k, p=_POWERS[metric], workers=threads)[1]


def _pykdtree(leaf: int, rows: NDArray[Any]) -> Query:
    from pykdtree.kdtree import KDTree

    tree = KDTree(rows, leafsize=leaf)
    return lambda queries, k: tree.query(queries, k)[1]


def settings(metric: str, columns: int, threads: int) -> Iterator[Setting]:
    """Yield every installed peer's settings that can do this search."""
    from sklearn.neighbors import NearestNeighbors

    trees = metric in _POWERS and columns <= _TREE_COLUMNS
    kinds = {"scikit-learn": NearestNeighbors}
    if find_spec("sklearnex"):
        from sklearnex.neighbors import NearestNeighbors as IntelNeighbors

        logging.getLogger("sklearnex").setLevel(logging.ERROR)
        kinds = {"intelex": IntelNeighbors} | kinds
    if trees and metric == "euclidean" and find_spec("pykdtree"):
        yield from (Setting("pykdtree", f"leaf {n}", partial(_pykdtree, n)) for n in (16, 64))
    if find_spec("faiss"):
        yield Setting("faiss", "flat", partial(_faiss, metric))
    for library, kind in kinds.items():
        for algorithm in ("brute", "kd_tree")[: 1 + trees]:
            options = {"metric": metric, "algorithm": algorithm, "n_jobs": threads}
            yield Setting(library, algorithm, partial(estimator, kind, **options))
    if trees:
        for leaf in (16, 64):
            yield Setting("cKDTree", f"leaf {leaf}", partial(_scipy, metric, threads, leaf))
