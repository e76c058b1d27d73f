"""Time exact search beside its peers: building plus querying, warm, the best of several runs."""

import argparse
import math
import platform
import re
import statistics
import sys
import time
from functools import partial
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from peers import Setting, estimator, settings
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_info
from workloads import AWKWARD, HEADLINE, Workload

from nearkin import NearestNeighbors
from nearkin.kernels.tiles import PATH
from nearkin.threads import thread_count

LIBRARIES = ("scikit-learn", "intelex", "faiss", "cKDTree", "pykdtree")
PACKAGES = ("numba", "scikit-learn", "scikit-learn-intelex", "faiss-cpu", "scipy", "pykdtree")
CHECKED = 40  # Queries whose answers are compared with a naive search.
HOPELESS = 3  # A setting projected to take this many times the fastest peer's time is not run whole.


class Timing(NamedTuple):
    seconds: float
    whole: bool = True
    right: float = 1.0  # The share of checked neighbours that are at the true distance.

    def __str__(self) -> str:
        return f"{'' if self.whole else '~'}{self.seconds * 1e3:,.{int(self.seconds < 0.1)}f}"


class Job:
    """One workload's data, and its true distances for a few queries."""

    def __init__(self, workload: Workload, data: Path) -> None:
        self.rows, self.queries = workload.load(data)
        self.k, self.checked = workload.k, np.s_[:: len(self.queries) // CHECKED]
        metric = {"manhattan": "cityblock"}.get(workload.metric, workload.metric)
        self.table = cdist(self.queries[self.checked], self.rows, metric)
        self.truth = np.sort(np.partition(self.table, self.k)[:, : self.k])

    def share_right(self, found: NDArray[Any]) -> float:
        found = found.reshape(len(self.queries), self.k)[self.checked].astype(np.intp)
        return np.isclose(np.take_along_axis(self.table, found, 1), self.truth, 1e-12, 0).mean()

    def time(self, setting: Setting, runs: int) -> Timing:
        times: list[float] = []
        while len(times) < runs or sum(times) < 0.1 * runs:
            time.sleep(0.02 if times else 0.2)  # The last library's idle threads stop spinning.
            start = time.perf_counter()
            found = setting.build(self.rows)(self.queries, self.k)
            times.append(time.perf_counter() - start)
        return Timing(min(times), right=self.share_right(found))

    def project(self, setting: Setting) -> Timing:
        """Warm a setting up, and scale its time from as many queries as take a moment."""
        setting.build(self.rows[:2000])(self.queries[:50], self.k)
        start = time.perf_counter()
        search, count = setting.build(self.rows), 25
        building = time.perf_counter() - start
        while True:
            start = time.perf_counter()
            search(self.queries[:count], self.k)
            spent = time.perf_counter() - start
            if count >= len(self.queries) or spent > (0.15 if count >= 400 else 0.6):
                return Timing(building + spent * max(1, len(self.queries) / count), whole=False)
            count *= 4


def compare(workload: Workload, data: Path, runs: int) -> tuple[str, float]:
    """Return the workload's row of the table, and our speed over the fastest peer's."""
    job, threads = Job(workload, data), thread_count()
    peers = settings(workload.metric, job.rows.shape[1], threads)
    best: dict[str, Timing] = {}
    fastest = math.inf
    for timing, setting in sorted(((job.project(s), s) for s in peers), key=lambda pair: pair[0]):
        if timing.seconds < HOPELESS * fastest:
            timing = job.time(setting, runs)
            fastest = min(fastest, timing.seconds)
        best[setting.library] = min(timing, best.get(setting.library, timing))
        print(f"{workload.name}: {setting.library} {setting.name} {timing} ms", file=sys.stderr)
    own = Setting("nearkin", "", partial(estimator, NearestNeighbors, metric=workload.metric))
    own.build(job.rows)(job.queries, job.k)
    ours = job.time(own, runs)
    if ours.right < 1:
        raise SystemExit(f"{workload.name}: nearkin's neighbours are not the true ones.")
    times = [f"{best[n]}{'*' * (best[n].right < 1)}" if n in best else "" for n in LIBRARIES]
    size = "{:,} x {}".format(*job.rows.shape), f"{len(job.queries):,}"
    cells = workload.name, *size, str(ours), *times, f"**{fastest / ours.seconds:.1f}**"
    return f"| {' | '.join(cells)} |", fastest / ours.seconds


def describe_machine() -> str:
    info = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    names = re.findall(r"(?m)^(?:model name|cpu family|model)\s*: (.*)", info)[:3]
    cpu = "{2}, family {0}, model {1}".format(*names) if len(names) == 3 else platform.processor()
    versions = {each.name.replace("_", "-"): each.version for each in distributions()}
    packages = ", ".join(f"{name} {versions.get(name, 'absent')}" for name in PACKAGES)
    kernels = sorted({pool["architecture"] for pool in threadpool_info() if "architecture" in pool})
    return f"{cpu} ({PATH.name}), {thread_count()} threads; {packages}; OpenBLAS kernels {kernels}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads to run (default: all)")
    parser.add_argument("--data", type=Path, default=Path("data"), help="folder of real data")
    parser.add_argument("--runs", type=int, default=3, help="least number of timed runs")
    options = parser.parse_args()
    if unknown := set(options.names) - {each.name for each in HEADLINE + AWKWARD}:
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    heads = "Workload", "Rows", "Queries", "nearkin", *LIBRARIES, "Ratio"
    for group in HEADLINE, AWKWARD:
        lines, ratios = [f"| {' | '.join(heads)} |", "|---" + "|--:" * (len(heads) - 1) + "|"], []
        for workload in (each for each in group if each.name in (options.names or [each.name])):
            try:
                line, ratio = compare(workload, options.data, options.runs)
            except FileNotFoundError as error:
                print(f"{workload.name} is skipped: {error.filename} is missing.", file=sys.stderr)
            else:
                lines.append(line)
                ratios.append(ratio)
        if ratios:
            print(*lines, f"\nGeometric mean: {statistics.geometric_mean(ratios):.1f}\n", sep="\n")
    print("Times are in ms. ~ is scaled from some of the queries; * gave some wrong neighbours.")
    print(describe_machine())


if __name__ == "__main__":
    main()
