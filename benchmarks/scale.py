"""The self-tuning model on large tables and on embeddings, on all cores.

python benchmarks/scale.py [ROWS ...] [--embeddings] [--trees N]

"""

import argparse
import time
import tracemalloc

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from nearkin import AutoKNNClassifier, KNeighborsClassifier

QUERIES, DEFAULT_TREES = 10_000, 100


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def run_auto(X, y) -> str:
    """Memory is the most that fitting and predicting hold at once, beside the caller's rows."""
    tracemalloc.start()
    model, fit = timed(AutoKNNClassifier().fit, X[QUERIES:], y[QUERIES:])
    score, predict = timed(model.score, X[:QUERIES], y[:QUERIES])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (
        f"nearkin {score:.2%} (score_ {model.score_:.2%}), fit {fit:.1f} s, "
        f"predict {predict:.1f} s, peak {peak / 1e6:,.0f} MB "
        f"for {X[QUERIES:].nbytes / 1e6:,.0f} MB of rows"
    )


def table(rows: int):
    shape = {"n_features": 20, "n_informative": 10, "n_clusters_per_class": 4}
    return make_classification(rows + QUERIES, **shape, random_state=0)


def embeddings(rows: int, columns: int = 384, classes: int = 50):
    """Directions carry the class, through a few dozen factors. Lengths carry nothing."""
    random = np.random.default_rng(0)
    topics = random.integers(8 * classes, size=rows + QUERIES)
    factors = random.normal(size=(8 * classes, 48))[topics] + 1.6 * random.normal(
        size=(len(topics), 48)
    )
    X = factors.astype(np.float32) @ random.standard_normal((48, columns), np.float32)
    X += 6 * random.standard_normal(X.shape, np.float32)
    X *= random.lognormal(0, 0.5, (len(X), 1)).astype(np.float32)
    return X, topics % classes


def against_forest(rows: int, trees: int) -> None:
    X, y = table(rows)
    print(f"{rows:,} x 20: {run_auto(X, y)}", flush=True)
    if trees:
        forest = RandomForestClassifier(trees, n_jobs=-1, random_state=0)
        _, fit = timed(forest.fit, X[QUERIES:], y[QUERIES:])
        score, whole = forest.score(X[:QUERIES], y[:QUERIES]), fit * DEFAULT_TREES / trees
        print(f"  {trees} trees {score:.2%}, fit {fit:.1f} s ({whole:.0f} s for {DEFAULT_TREES})")


def against_cosine(rows: int) -> None:
    X, y = embeddings(rows)
    print(f"{rows:,} x {X.shape[1]}: {run_auto(X, y)}", flush=True)
    ks = [1, 3, 5, 10, 20, 40, 80]
    knn = KNeighborsClassifier(metric="cosine", weights="distance").fit(X[QUERIES:], y[QUERIES:])
    best = (knn.predict_each_k(X[:QUERIES], ks) == y[:QUERIES]).mean(axis=1).max()
    print(f"  cosine kNN, with the k that is best on the test rows, {best:.2%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--embeddings", action="store_true")
    parser.add_argument("--trees", type=int, default=DEFAULT_TREES, help="fewer save time")
    arguments = parser.parse_args()
    warm = (embeddings if arguments.embeddings else table)(30_000)
    AutoKNNClassifier().fit(*warm).predict(warm[0][:QUERIES])  # Compile off the clock.
    for count in arguments.rows:
        against_cosine(count) if arguments.embeddings else against_forest(count, arguments.trees)
