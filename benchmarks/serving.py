"""Measure what a service cares for: one row at a time, starting up, and memory."""

import machine  # isort: split

import argparse
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from approximate import RECALL, K, ivf, least_effort, recall_of, timed
from workloads import clusters, embeddings

import nearkin

_FIRST_ANSWER = """
import sys, numpy, nearkin
model = nearkin.load(sys.argv[1], mmap=True)
model.kneighbors(numpy.ones((1, model.n_features_in_), numpy.float32))
"""


def latencies(ask: Callable[[Any], Any], queries: Any) -> tuple[Any, Any]:
    """Return the answers to one query at a time, and the median and 99th percentile in seconds."""
    ask(queries[:1])
    answers, times = zip(*(timed(ask, query[None]) for query in queries), strict=True)
    return np.concatenate(answers), np.percentile(times, [50, 99])


def large() -> None:
    rows, queries = embeddings(2_000_000, 384, 500)(Path())
    exact = nearkin.NearestNeighbors(n_neighbors=K, metric="cosine")
    truth = exact.fit(rows).kneighbors(queries)[1]

    def report(name: str, build: float, ask: Callable[[Any], Any]) -> None:
        found, (median, slow) = latencies(ask, queries)
        print(
            f"{name}: built in {build:.1f} s; p50 {median * 1e3:.2f} ms, p99 {slow * 1e3:.2f} ms; "
            f"recall {recall_of(found, truth):.3f}",
            flush=True,
        )

    model, build = timed(lambda: exact.set_params(recall=RECALL).fit(rows).prepare())
    report("nearkin", build, lambda query: model.kneighbors(query)[1])
    with tempfile.TemporaryDirectory() as folder:
        nearkin.save(model, path := Path(folder, "model.nearkin"))
        _, seconds = timed(subprocess.check_call, [sys.executable, "-c", _FIRST_ANSWER, path])
        print(f"A new process maps the model and answers in {seconds:.1f} s")
    model.fit(rows[:K])
    faiss.normalize_L2(rows)
    faiss.normalize_L2(queries)
    search, build = timed(ivf, 2048, rows, faiss.METRIC_INNER_PRODUCT)
    effort = least_effort(search, queries, truth)
    report(f"faiss IVF, 2048 lists, {effort} probed", build, lambda query: search(query, effort))


def memory() -> None:
    for count, columns in (30_000_000, 3), (10_000_000, 8), (3_000_000, 32), (500_000, 384):
        rows, queries = clusters(count, columns, 20_000)(Path())
        tracemalloc.start()
        answer = nearkin.NearestNeighbors(n_neighbors=K).fit(rows).prepare().kneighbors(queries)
        peak = tracemalloc.get_traced_memory()[1] - sum(part.nbytes for part in answer)
        tracemalloc.stop()
        print(
            f"{count:,} x {columns}: rows {rows.nbytes / 1e6:.0f} MB, peak {peak / 1e6:.0f} MB, "
            f"1.6 x rows + 200 MB is {1.6 * rows.nbytes / 1e6 + 200:.0f} MB"
        )


def main() -> None:
    parts = {part.__name__: part for part in (large, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"among {', '.join(parts)} (large takes 10 GB)")
    for name in parser.parse_args().names or parts:
        parts[name]()
    print(machine.describe())


if __name__ == "__main__":
    main()
