"""Time exact search beside its peers: building plus querying, warm, the best of several runs."""

import machine  # isort: split

import argparse
import math
import statistics
import sys
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from peers import Question, Setting, estimator, settings
from scipy.sparse import issparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import cosine_distances, haversine_distances
from workloads import GROUPS, Workload

from nearkin import NearestNeighbors

LIBRARIES = ("scikit-learn", "intelex", "faiss", "cKDTree", "pykdtree")
OURS = Setting("nearkin", "", partial(estimator, NearestNeighbors))
CHECKED = 25  # Queries whose answers are compared with a naive search.
HOPELESS = 2  # A setting projected to take this many times the fastest peer's is not run whole.


class Timing(NamedTuple):
    seconds: float
    whole: bool = True
    right: bool = True

    def __str__(self) -> str:
        milliseconds = f"{self.seconds * 1e3:,.{int(self.seconds < 0.1)}f}"
        return f"{'' if self.whole else '~'}{milliseconds}{'' if self.right else '*'}"


def true_distances(queries: Any, rows: Any, metric: str, parameters: dict[str, Any]) -> Any:
    if issparse(rows):
        return cosine_distances(queries, rows)
    if metric == "inner_product":
        return -queries.astype(np.float64) @ rows.T
    if metric == "haversine":
        return haversine_distances(queries, rows)
    return cdist(queries, rows, {"manhattan": "cityblock"}.get(metric, metric), **parameters)


class Job:
    """One workload's data, and the true distances for a few of its queries."""

    def __init__(self, workload: Workload, data: Path) -> None:
        self.rows, self.queries = workload.load(data)
        self.count, parameters = self.queries.shape[0], {}
        if workload.metric == "mahalanobis":
            parameters["VI"] = np.linalg.inv(np.cov(self.rows.T))
        elif workload.metric == "seuclidean":
            parameters["V"] = np.arange(1.0, 1 + self.rows.shape[1])
        self.checked = np.s_[:: self.count // CHECKED]
        some = self.queries[self.checked]
        self.table = true_distances(some, self.rows, workload.metric, parameters)
        self.truth = np.sort(self.table)
        # Just past a distance that occurs, so that rounding decides no row.
        radius = np.median(self.truth[:, workload.k]) * 1.000001 if workload.by_radius else None
        self.question = Question(workload.metric, workload.k, radius, parameters)

    def is_right(self, found: Any) -> bool:
        radius = self.question.radius
        for rows, table, truth in zip(found[self.checked], self.table, self.truth, strict=True):
            wanted = truth[: self.question.k] if radius is None else truth[truth <= radius]
            got = np.sort(table[np.atleast_1d(rows).astype(np.intp)])
            if got.shape != wanted.shape or not np.allclose(got, wanted, 1e-11, 1e-14):
                return False
        return True

    def time(self, setting: Setting, runs: int) -> Timing:
        times: list[float] = []
        time.sleep(0.2)  # The last library's idle threads stop spinning.
        while len(times) < runs or sum(times) < 0.1 * runs:
            start = time.perf_counter()
            found = setting.build(self.question, self.rows)(self.queries)
            times.append(time.perf_counter() - start)
        return Timing(min(times), right=self.is_right(found))

    def project(self, setting: Setting) -> Timing:
        """Warm a setting up, and scale its time from as many queries as take a moment."""
        setting.build(self.question, self.rows[:2000])(self.queries[:50])
        start = time.perf_counter()
        search, count = setting.build(self.question, self.rows), 32
        building = time.perf_counter() - start
        while True:
            start = time.perf_counter()
            search(self.queries[:count])
            spent = time.perf_counter() - start
            if count >= self.count or spent > (0.06 if count > 500 else 0.3):
                return Timing(building + spent * max(1, self.count / count), whole=False)
            count *= 4


def compare(workload: Workload, data: Path, runs: int) -> float:
    """Print the workload's row of the table, and return our speed over the fastest peer's."""
    job = Job(workload, data)
    peers = settings(job.question, job.rows)
    best: dict[str, Timing] = {}
    fastest = math.inf
    for timing, setting in sorted(((job.project(s), s) for s in peers), key=lambda pair: pair[0]):
        if timing.seconds < HOPELESS * fastest:
            timing = job.time(setting, runs)
            fastest = min(fastest, timing.seconds)
        best[setting.library] = min(timing, best.get(setting.library, timing))
    OURS.build(job.question, job.rows)(job.queries)
    ours = job.time(OURS, runs)
    if not ours.right:
        raise SystemExit(f"{workload.name}: nearkin's neighbours are not the true ones.")
    size = "{:,} x {:,}".format(*job.rows.shape), f"{job.count:,}"
    times = (str(best.get(library, "")) for library in LIBRARIES)
    print_row(workload.name, *size, str(ours), *times, f"**{fastest / ours.seconds:.1f}**")
    return fastest / ours.seconds


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"workloads, or groups: {', '.join(GROUPS)}")
    parser.add_argument("--data", type=Path, default=Path("data"), help="folder of real data")
    parser.add_argument("--runs", type=int, default=3, help="least number of timed runs")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "invalid value", module="sklearn")  # A peer's own rounding.
    names = set(options.names or GROUPS)
    if unknown := names - {*GROUPS, *(each.name for group in GROUPS.values() for each in group)}:
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    for title, group in GROUPS.items():
        chosen, ratios = [each for each in group if names & {title, each.name}], []
        if chosen:
            print_row(title.capitalize(), "Rows", "Queries", "nearkin", *LIBRARIES, "Ratio")
            print("|---" + "|--:" * (len(LIBRARIES) + 4) + "|")
        for workload in chosen:
            try:
                ratios.append(compare(workload, options.data, options.runs))
            except FileNotFoundError as error:
                print(f"{workload.name} is skipped: {error.filename} is missing.", file=sys.stderr)
        if ratios:
            print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.1f}\n")
    print("Times are in ms. ~ is scaled from some of the queries; * gave some wrong neighbours.")
    print(machine.describe())


if __name__ == "__main__":
    main()
