"""The rows and queries that the speed benchmarks search."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfTransformer

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Where Debian's package puts it.
QUERIES = 10_000
Pair = tuple[Any, Any]
Load = Callable[[Path], Pair]


@dataclass(frozen=True)
class Workload:
    """`load(data)` returns rows and queries, or raises FileNotFoundError.

    With `by_radius`, all rows are found within the median distance to the k-th.
    """

    name: str
    load: Load
    k: int = 10
    metric: str = "euclidean"
    by_radius: bool = False


def _split(points: NDArray[Any], queries: int, dtype: type = np.float32) -> Pair:
    points = np.random.default_rng(0).permutation(points).astype(dtype)
    return points[queries:], points[:queries]


def fashion(data: Path, queries: int = 5000) -> Pair:
    def images(name: str) -> NDArray[np.float32]:
        file = f"{name}-images-idx3-ubyte.gz"
        with gzip.open(data / file if (data / file).exists() else FASHION / file) as packed:
            pixels = np.frombuffer(packed.read(), np.uint8, offset=16)
        return pixels.reshape(-1, 784).astype(np.float32)

    return images("train"), images("t10k")[:queries]


def _geonames(data: Path, radians: bool = False) -> Pair:
    table = pd.read_csv(data / "vectors/geonames.csv.gz", usecols=["latitude", "longitude"])
    if radians:
        return _split(np.radians(table.to_numpy()), QUERIES, np.float64)
    return _split(table.to_numpy(), 5 * QUERIES)


def _table(name: str, standardise: bool, dtype: type = np.float32) -> Load:
    """A real table, with a column for each category. A fifth of its rows are the queries."""

    def load(data: Path) -> Pair:
        table = pd.get_dummies(pd.read_csv(data / f"{name}.csv.gz").iloc[:, :-1]).astype(float)
        points = table.fillna(table.median()).to_numpy()
        if standardise:
            points = (points - points.mean(axis=0)) / points.std(axis=0).clip(1e-300)
        return _split(points, min(len(points) // 5, QUERIES), dtype)

    return load


def clusters(rows: int, columns: int, queries: int = QUERIES, spread: float = 3) -> Load:
    """100 normal clusters of standard deviation 1, whose centres have deviation `spread`."""

    def load(_: Path) -> Pair:
        random = np.random.default_rng(0)
        centers = (spread * random.standard_normal((100, columns))).astype(np.float32)
        points = random.standard_normal((rows + queries, columns), np.float32)
        points += centers[random.integers(100, size=len(points))]
        return points[queries:], points[:queries]

    return load


def embeddings(rows: int, columns: int, queries: int = QUERIES) -> Load:
    """Like learned vectors: 24 hidden causes with 1,000 overlapping topics, and a little noise."""

    def load(_: Path) -> Pair:
        random = np.random.default_rng(0)
        topics, mixing = random.standard_normal((1000, 24)), random.standard_normal((24, columns))
        points = np.empty((rows + queries, columns), np.float32)
        for part in np.array_split(points, 1 + len(points) // 50_000):
            causes = topics[random.integers(1000, size=len(part))]
            causes += random.standard_normal(causes.shape)
            part[:] = causes @ mixing + random.standard_normal(part.shape, np.float32)
        return points[queries:], points[:queries]

    return load


def _normal(
    rows: int, columns: int, change: Callable[[NDArray[Any]], NDArray[Any]] = np.asarray
) -> Load:
    """Independent normal columns, in which nothing can be skipped, after a `change`."""
    shape = rows + QUERIES // 2, columns
    return lambda _: _split(change(np.random.default_rng(0).standard_normal(shape)), QUERIES // 2)


def _changed(load: Load, change: Callable[[Any, Any], Pair]) -> Load:
    return lambda data: change(*load(data))


def _itself(rows: Any, _: Any) -> Pair:
    return rows, rows


def _documents(_: Path) -> Pair:
    """TF-IDF of 200 words from 100,000, by Zipf's law: half general, half from one of 50 topics."""
    random, count, words, length = np.random.default_rng(0), 52_000, 100_000, 200
    ranks = (words ** random.random((count, length))).astype(int) - 1
    ranks[:, length // 2 :] += random.integers(50, size=(count, 1)) * (words // 50)
    offsets = np.arange(count + 1) * length
    counts = csr_matrix((np.ones(ranks.size), ranks.ravel() % words, offsets), (count, words))
    counts.sum_duplicates()
    weights = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    return weights[2000:], weights[:2000]


_letter = _table("tables/letter", standardise=True)
_plain = _normal(50_000, 48)

# Each group is held to its ratio over the fastest peer.
GROUPS: dict[str, tuple[Workload, ...]] = {
    "headline": (
        Workload("Fashion-MNIST", fashion),
        Workload("geonames", _geonames),
        Workload("letter", _letter),
        Workload("clusters-3", clusters(1_000_000, 3, queries=100_000)),
        Workload("clusters-8", clusters(200_000, 8)),
        Workload("clusters-32", clusters(100_000, 32)),
        Workload("clusters-128", clusters(100_000, 128)),
    ),
    "dense": (
        Workload("letter-raw-64", _table("tables/letter", False, np.float64)),
        Workload("penbased-raw", _table("tables/penbased", False)),
        Workload("penbased-64", _table("tables/penbased", True, np.float64)),
        Workload("kr-vs-k", _table("tables/kr-vs-k", True)),
        Workload("fars-raw", _table("tables/fars", False)),
        Workload("fars-64", _table("tables/fars", True, np.float64)),
        Workload("protein-raw-64", _table("regression/protein", False, np.float64)),
        Workload("protein", _table("regression/protein", True)),
        Workload("normal-2", _normal(10_000, 2)),
        Workload("normal-5", _normal(100_000, 5)),
        Workload("normal-8", _normal(100_000, 8)),
        Workload("normal-64", _normal(100_000, 64)),
        Workload("normal-1000", _normal(10_000, 1000)),
        Workload("few-queries", clusters(100_000, 128, queries=100)),
    ),
    "metrics": (
        Workload("manhattan-letter", _letter, metric="manhattan"),
        Workload("manhattan-64", _normal(20_000, 64), metric="manhattan"),
        Workload("manhattan-Fashion", partial(fashion, queries=500), metric="manhattan"),
        Workload("cosine-letter", _letter, metric="cosine"),
        Workload("cosine-384", _normal(50_000, 384), metric="cosine"),
        Workload("cosine-Fashion", partial(fashion, queries=2000), metric="cosine"),
        Workload("inner-letter", _letter, metric="inner_product"),
        Workload("inner-96", embeddings(100_000, 96, 5000), metric="inner_product"),
        Workload("inner-Fashion", partial(fashion, queries=2000), metric="inner_product"),
        Workload("chebyshev-64", _normal(10_000, 64), metric="chebyshev"),
        Workload("haversine", partial(_geonames, radians=True), metric="haversine"),
        Workload("mahalanobis", _letter, metric="mahalanobis"),
        Workload("weighted", _letter, metric="seuclidean"),
        Workload("sparse-cosine", _documents, metric="cosine"),
    ),
    "questions": (
        Workload("k-1", _plain, k=1),
        Workload("k-100", _plain, k=100),
        Workload("k-1000", _plain, k=1000),
        Workload("k-1-geonames", _geonames, k=1),
        Workload("k-100-geonames", _geonames, k=100),
        Workload("k-100-letter", _letter, k=100),
        Workload("k-1000-letter", _letter, k=1000),
        Workload("itself-letter", _changed(_letter, _itself)),
        Workload("itself-geonames", _changed(_geonames, _itself)),
        Workload("radius-48", _plain, k=30, by_radius=True),
        Workload("radius-letter", _letter, k=30, by_radius=True),
        Workload("radius-geonames", _geonames, k=10, by_radius=True),
    ),
    "awkward": (
        Workload("huge-column", _normal(100_000, 32, lambda x: x * ([1e4] + [1] * 31))),
        Workload("heavy-tails", _normal(50_000, 32, lambda x: np.exp(2 * x))),
        Workload("far-clusters", clusters(100_000, 32, spread=1e4)),
        Workload("binary", _normal(50_000, 32, lambda x: x > 1)),
        Workload("duplicates", _normal(50_000, 16, lambda x: x[np.arange(len(x)) // 10])),
        Workload("one-row-repeated", _normal(50_000, 16, lambda x: x * (x[:, :1] > 1.28))),
        Workload("sorted", _changed(_normal(100_000, 16), lambda x, q: (np.sort(x, axis=0), q))),
        Workload("far-queries", _changed(_plain, lambda x, q: (x, q * 100))),
        Workload("far-queries-3", _changed(_normal(100_000, 3), lambda x, q: (x, q + 1000))),
        Workload("small", clusters(2000, 10, queries=500)),
    ),
}
