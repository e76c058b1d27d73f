"""The self-tuning model beside a random forest and a grid-searched kNN, on one thread.

    python benchmarks/accuracy.py --data DIR [--rivals FILE.json] [TABLE ...]

DIR holds tables/*.csv.gz, whose last column is `class`, and regression/*.csv.gz.
"""

import argparse
import json
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import tables
from sklearn.metrics import r2_score
from threadpoolctl import threadpool_limits

from nearkin import AutoKNNClassifier, AutoKNNRegressor

NOISY, NOISE_COLUMNS = ("letter", "digits"), 50


def auto(classify: bool):
    return (AutoKNNClassifier if classify else AutoKNNRegressor)(n_jobs=1)


def measure(make, table: tables.Table) -> dict[str, float]:
    """Return means over the folds, but the sum of their processor seconds."""
    folds = []
    for train, test in table.folds():
        queries, truth = table.X.iloc[test], table.y[test]
        start = time.process_time()
        model = make(table.classify).fit(table.X.iloc[train], table.y[train])
        predicted = model.predict(queries)
        found = {"seconds": (time.process_time() - start) * tables.FOLDS}
        found["score"] = (
            np.mean(predicted == truth) if table.classify else r2_score(truth, predicted)
        )
        if hasattr(model, "score_"):
            found["estimate"] = model.score_
        if table.classify and hasattr(model, "predict_proba"):
            errors = model.predict_proba(queries) - (truth[:, None] == model.classes_)
            found["brier"] = np.square(errors).sum(axis=1).mean()
        if hasattr(model, "predict_interval"):
            low, high = model.predict_interval(queries)
            found["held"] = np.mean((low <= truth) & (truth <= high))
        folds.append(found)
    return pd.DataFrame(folds).mean().to_dict()


def compare(table: tables.Table, rivals: dict) -> dict:
    if table.name not in rivals:
        rivals[table.name] = {
            make.__name__: measure(make, table) for make in (tables.forest, tables.grid)
        }
    results = {"auto": measure(auto, table), **rivals[table.name]}
    row = {
        f"{who}_{what}": value for who, found in results.items() for what, value in found.items()
    }
    scores = " | ".join(f"{100 * found['score']:.1f}" for found in results.values())
    rows, columns = table.X.shape
    print(
        f"| {table.name} | {rows:,} x {columns:,} | {scores} | {100 * row['auto_estimate']:.1f} "
        f"| {row['auto_seconds']:.2f} | {row['grid_seconds']:.2f} |",
        flush=True,
    )
    return {"name": table.name, "classify": table.classify, **row}


def summarize(results: pd.DataFrame) -> None:
    for classify, part in results.groupby("classify"):
        means = part.mean(numeric_only=True).drop("classify").dropna()
        lead = 100 * (part.auto_score - part.grid_score)
        print(f"\nMeans over {len(part)} {'classification' if classify else 'regression'} tables")
        print(means.round(4).to_string())
        print(f"Above the forest on {(part.auto_score > part.forest_score).sum()}")
        print(f"Least lead over the grid: {lead.min():+.2f} on {lead.idxmin()}")
    ratios = results.auto_seconds / results.grid_seconds
    print(f"\nTime over the grid's: median {ratios.median():.2f}, most {ratios.max():.2f}")


def with_noise(table: tables.Table) -> tables.Table:
    noise = np.random.default_rng(0).standard_normal((len(table.y), NOISE_COLUMNS))
    extra = pd.DataFrame(noise, table.X.index).add_prefix("noise")
    return replace(table, X=pd.concat([table.X, extra], axis=1))


def estimate_on_noise(rows: int, columns: int, repeats: int = 20) -> float:
    """Return the mean `score_` for two equal classes that have nothing to do with the rows."""
    random, labels = np.random.default_rng(0), np.arange(rows) % 2
    fits = (auto(True).fit(random.normal(size=(rows, columns)), labels) for _ in range(repeats))
    return float(np.mean([model.score_ for model in fits]))


def main(data: Path, rivals: Path | None, names: list[str]) -> None:
    known = json.loads(rivals.read_text()) if rivals and rivals.exists() else {}
    paths, results = tables.paths(data), []
    print("| Table | Size | nearkin | Forest | Grid | `score_` | Seconds | Grid's seconds |")
    print("|---|---|---|---|---|---|---|---|")
    for name in names or paths:
        table = tables.read(name, paths[name])
        if len(table.y) * table.X.shape[1] < 100_000:  # Compile and load kernels off the clock.
            auto(table.classify).fit(table.X, table.y).predict(table.X)
        results.append(compare(table, known))
        if rivals:
            rivals.write_text(json.dumps(known))
    frame = pd.DataFrame(results).set_index("name")
    summarize(frame)
    for name in frame.index.intersection(NOISY):
        score = measure(auto, with_noise(tables.read(name, paths[name])))["score"]
        print(f"Noise columns change {name} by {100 * (score - frame.auto_score[name]):+.2f}")
    for shape in () if names else ((100, 500), (600, 10)):
        print(f"Mean score_ on random labels, {shape}: {estimate_on_noise(*shape):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rivals", type=Path, help="keeps the rivals' results between runs")
    parser.add_argument("names", nargs="*", metavar="TABLE")
    warnings.filterwarnings("ignore", ".* an earlier row exactly")
    with threadpool_limits(1):
        main(**vars(parser.parse_args()))
