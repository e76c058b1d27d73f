"""Time what the plain estimators add to a search, and their upkeep.

python benchmarks/estimators.py
"""

import itertools
import time
from functools import partial

import numpy as np
from sklearn import datasets, neighbors

import nearkin

RANDOM = np.random.default_rng(0)


def seconds(work, repeats):
    """Return the median time, after a call that compiles and builds."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return np.median(times)


def show(job, ours, other, theirs):
    print(f"{job:<44}{ours * 1e3:9.3f} ms  {other:<14}{theirs * 1e3:9.3f} ms{theirs / ours:8.2f}x")


def one_row():
    rows, labels = datasets.make_classification(11_000, 20, random_state=0)
    times = []
    for source in (nearkin, neighbors):
        model = source.KNeighborsClassifier().fit(rows[:10_000], labels[:10_000])
        queries = itertools.cycle(rows[10_000:, None])
        times.append(seconds(lambda m=model, q=queries: m.predict(next(q)), 5000))
    show("predict one row, 10,000 x 20", times[0], "scikit-learn", times[1])


def small_table():
    def run(source):
        source.KNeighborsClassifier().fit(rows, labels).predict(rows)

    rows, labels = datasets.load_iris(return_X_y=True)
    ours, theirs = (seconds(partial(run, source), 200) for source in (nearkin, neighbors))
    show("fit and predict, 150 rows", ours, "scikit-learn", theirs)


def batches():
    for columns, count in ((3, 200_000), (32, 20_000)):
        rows, queries = RANDOM.normal(size=(2, count, columns))
        for classes in (2, 5000):
            model = nearkin.KNeighborsClassifier().fit(rows, RANDOM.integers(classes, size=count))
            ours, search = (
                seconds(partial(f, queries), 3) for f in (model.predict, model.kneighbors)
            )
            show(f"predict {count:,} x {columns}, {classes:,} classes", ours, "kneighbors", search)


def upkeep():
    rows, labels = datasets.make_blobs(1_010_000, 20, centers=200, random_state=0)
    model = nearkin.KNeighborsClassifier()
    refit = seconds(lambda: model.fit(rows[:1_000_000], labels[:1_000_000]), 3)
    for job, options in (
        ("add one row to 1,000,000 x 20", {}),
        ("the same, evicting one", {"max_rows": 10**6}),
    ):
        model.fit(rows[:1_000_000], labels[:1_000_000])
        start = time.perf_counter()
        for row in range(1_000_000, 1_010_000):
            model.add(rows[row : row + 1], labels[row : row + 1], **options)
        show(job, (time.perf_counter() - start) / 10_000, "a bare fit", refit)


if __name__ == "__main__":
    for benchmark in (one_row, small_table, batches, upkeep):
        benchmark()
