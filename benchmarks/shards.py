"""Sharded search: its speed on one and two workers, and the client's memory (on Linux).

    python benchmarks/shards.py speed
    python benchmarks/shards.py memory --rows 2000000 20000000

The rows are 32 columns of float32 with a class each, in .npy files of 1,000,000 in a temporary
folder: 128 MB of disk and about 250 MB of memory for each file.
"""

import argparse
import multiprocessing
import re
import tempfile
import time
import timeit
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
import psutil
from distributed import Client

from nearkin import KNeighborsClassifier
from nearkin.shards.cluster import local_cluster

COLUMNS, K, SHARD = 32, 10, 1_000_000


def draw(rows: int, seed: int, clustered: bool) -> tuple[np.ndarray, np.ndarray]:
    """Without clusters no index can skip a row, so every pair is screened: the worst case."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, COLUMNS), np.float32)
    if clustered:
        centres = 3 * np.random.default_rng(0).standard_normal((100, COLUMNS), np.float32)
        X += centres[random.integers(len(centres), size=rows)]
    return X, (X[:, :3] > 0) @ np.array([1, 2, 4])


@contextmanager
def files(rows: int, clustered: bool) -> Iterator[list[Path]]:
    with tempfile.TemporaryDirectory() as folder:
        stems = [Path(folder, str(number)) for number in range(rows // SHARD)]
        for seed, stem in enumerate(stems, 2):
            for name, values in zip("Xy", draw(SHARD, seed, clustered), strict=True):
                np.save(f"{stem}.{name}.npy", values)
        yield stems


def collections(stems: list[Path]) -> list[Any]:
    def column(name: str, shape: tuple[int, ...], dtype: type) -> Any:
        reads = [dask.delayed(np.load)(f"{stem}.{name}.npy") for stem in stems]
        return da.concatenate([da.from_delayed(read, shape, dtype) for read in reads])

    return [column("X", (SHARD, COLUMNS), np.float32), column("y", (SHARD,), np.int64)]


def job(read: Any, queries: np.ndarray, threads: int | None = None) -> tuple[Any, ...]:
    """Return the model, its answers, and the seconds to read and fit, and to predict."""
    start = time.perf_counter()
    model = KNeighborsClassifier(K, n_jobs=threads).fit(*read())
    fitted = time.perf_counter()
    chances = model.predict_proba(queries)
    return model, chances, fitted - start, time.perf_counter() - fitted


def warm_up(clustered: bool, sharded: bool) -> None:
    """Have every process import and load its kernels before the clock starts."""
    X, y = draw(200_000, 0, clustered)
    rows = da.from_array(X, (50_000, COLUMNS)) if sharded else X
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        job(lambda: (rows, y), X[:5000])


def speed(rows: int, count: int, clustered: bool) -> None:
    queries, seconds = draw(count, 1, clustered)[0], {}
    with files(rows, clustered) as stems:

        def whole() -> list[np.ndarray]:
            return [np.concatenate([np.load(f"{s}.{name}.npy") for s in stems]) for name in "Xy"]

        warm_up(clustered, sharded=False)
        expected, fit, predict = job(whole, queries, threads=2)[1:]
        print(f"two threads: fit {fit:.1f} s, predict {predict:.1f} s", flush=True)
        seconds[0] = fit + predict
        for workers in (1, 2):
            with local_cluster(workers) as cluster, Client(cluster):
                warm_up(clustered, sharded=True)
                model, chances, fit, predict = job(lambda: collections(stems), queries)
                one = min(timeit.repeat(partial(model.predict, queries[:1]), number=1, repeat=9))
            assert np.array_equal(chances, expected)
            seconds[workers] = fit + predict
            print(
                f"{workers} worker(s): fit {fit:.1f} s, predict {predict:.1f} s, "
                f"{rows * count / predict / workers:.2g} pairs a second each, "
                f"one query {1000 * one:.0f} ms",
                flush=True,
            )
    print(f"two workers: {seconds[1] / seconds[2]:.2f} x one worker's speed, ", end="")
    print(f"{seconds[2] / seconds[0]:.2f} x two threads' time")


def client_peak(address: str, stems: list[Path], count: int, clustered: bool) -> tuple[int, int]:
    """Be the client, in a fresh process. Return its peak bytes, and what the workers then hold."""
    with Client(address) as client:
        model = job(lambda: collections(stems), draw(count, 1, clustered)[0])[0]
        assert model.n_samples_fit_ == SHARD * len(stems)
        held = client.run(lambda: psutil.Process().memory_info().rss)
    # getrusage would report the parent's peak, which a child inherits.
    (peak,) = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return 1024 * int(peak), sum(held.values())


def memory(sizes: list[int], count: int, clustered: bool) -> None:
    spawn = multiprocessing.get_context("spawn")
    with files(max(sizes), clustered) as stems:
        for rows in sizes:
            with local_cluster(2) as cluster, ProcessPoolExecutor(1, spawn) as fresh:
                given = cluster.scheduler_address, stems[: rows // SHARD], count, clustered
                peak, held = fresh.submit(client_peak, *given).result()
            print(f"{rows:,} rows: client {peak / 1e6:,.0f} MB, workers {held / 1e6:,.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measure", choices=["speed", "memory"])
    parser.add_argument("--rows", type=int, nargs="+", default=[4_000_000])
    parser.add_argument("--queries", type=int, help="by default 110,000, or 2,000 for memory")
    parser.add_argument("--clustered", action="store_true")
    given = parser.parse_args()
    if given.measure == "speed":
        speed(given.rows[0], given.queries or 110_000, given.clustered)
    else:
        memory(given.rows, given.queries or 2000, given.clustered)


if __name__ == "__main__":
    main()
