"""The rows and queries that the speed benchmark searches."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Where Debian's package puts it.
QUERIES = 10_000
Pair = tuple[NDArray[np.floating], NDArray[np.floating]]


@dataclass(frozen=True)
class Workload:
    """`load(data)` returns rows and queries, or raises FileNotFoundError."""

    name: str
    load: Callable[[Path], Pair]
    k: int = 10
    metric: str = "euclidean"


def _split(points: NDArray[np.floating], queries: int, dtype: type = np.float32) -> Pair:
    points = np.random.default_rng(0).permutation(points).astype(dtype)
    return points[queries:], points[:queries]


def _fashion(data: Path) -> Pair:
    def images(name: str) -> NDArray[np.float32]:
        file = f"{name}-images-idx3-ubyte.gz"
        with gzip.open(data / file if (data / file).exists() else FASHION / file) as packed:
            pixels = np.frombuffer(packed.read(), np.uint8, offset=16)
        return pixels.reshape(-1, 784).astype(np.float32)

    return images("train"), images("t10k")[:5000]


def _geonames(data: Path) -> Pair:
    table = pd.read_csv(data / "vectors/geonames.csv.gz", usecols=["latitude", "longitude"])
    return _split(table.to_numpy(), 5 * QUERIES)


def _letter(data: Path) -> Pair:
    points = pd.read_csv(data / "tables/letter.csv.gz").iloc[:, :-1].to_numpy(float)
    return _split((points - points.mean(axis=0)) / points.std(axis=0), 4000)


def _clusters(
    rows: int, columns: int, _: Path, *, queries: int = QUERIES, dtype: type = np.float32
) -> Pair:
    """100 normal clusters of standard deviation 1, whose centres have standard deviation 3."""
    random = np.random.default_rng(0)
    centers = 3 * random.standard_normal((100, columns))
    points = centers[random.integers(100, size=rows + queries)]
    return _split(points + random.standard_normal(points.shape), queries, dtype)


def _drawn(law: str, rows: int, columns: int, _: Path, *, first_column: float = 1) -> Pair:
    points = getattr(np.random.default_rng(0), law)(size=(rows + QUERIES // 2, columns))
    points[:, 0] *= first_column
    return _split(points, QUERIES // 2)


HEADLINE = (
    Workload("Fashion-MNIST", _fashion),
    Workload("geonames", _geonames),
    Workload("letter", _letter),
    Workload("clusters-3", partial(_clusters, 1_000_000, 3, queries=100_000)),
    Workload("clusters-8", partial(_clusters, 200_000, 8)),
    Workload("clusters-32", partial(_clusters, 100_000, 32)),
    Workload("clusters-128", partial(_clusters, 100_000, 128)),
)
AWKWARD = (
    Workload("normal-8", partial(_drawn, "normal", 100_000, 8)),
    Workload("normal-64", partial(_drawn, "normal", 100_000, 64)),
    Workload("log-normal", partial(_drawn, "lognormal", 100_000, 32)),
    Workload("huge-column", partial(_drawn, "normal", 100_000, 32, first_column=1000)),
    Workload("k-1", partial(_drawn, "normal", 50_000, 48), k=1),
    Workload("k-100", partial(_drawn, "normal", 50_000, 48), k=100),
    Workload("k-1000", partial(_drawn, "normal", 50_000, 48), k=1000),
    Workload("cosine", partial(_drawn, "normal", 50_000, 384), metric="cosine"),
    Workload("manhattan", partial(_drawn, "normal", 20_000, 64), metric="manhattan"),
    Workload("chebyshev", partial(_drawn, "normal", 20_000, 64), metric="chebyshev"),
    Workload("float64", partial(_clusters, 100_000, 16, dtype=np.float64)),
    Workload("few-queries", partial(_clusters, 100_000, 128, queries=100)),
    Workload("small", partial(_clusters, 2000, 10, queries=500)),
)
