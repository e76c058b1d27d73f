"""Predict employment from grades: plain 5-NN, with feature weights, and by mean distance.

With no argument the grades are SYNTHETIC, and say nothing about real students. For real ones,
pass Placement_Data_Full_Class.csv (Ben Roshan's "Campus Recruitment", on Kaggle).

nearkin compare employment-synthetic.csv --scale minmax --split every:3 \
    --methods knn,leave_one_out,mean_distance
"""

import sys

import numpy as np
import polars as pl

from nearkin import TableKNNClassifier
from nearkin.features.selection import LeaveOneFeatureOut
from nearkin.studies.compare import compare
from nearkin.studies.experiment import Experiment

MEANS = {"state-owned": (82, 72, 70, 75), "foreign": (76, 74, 84, 75), "private": (70, 82, 68, 75)}
REAL_GRADES = ["ssc_p", "hsc_p", "degree_p", "etest_p", "mba_p"]


def synthetic_grades() -> pl.DataFrame:
    """Return 100 made-up students for each kind of employer. The final project is pure noise."""
    noise = np.random.RandomState(0).normal(0, 6, (300, 4))
    grades = np.repeat(list(MEANS.values()), 100, axis=0) + noise
    table = pl.DataFrame(grades, ["course average", "practice", "English", "final project"])
    return table.with_columns(pl.Series("class", np.repeat(list(MEANS), 100)))


def main(path: str | None = None) -> None:
    table = pl.read_csv(path).select(*REAL_GRADES, "status") if path else synthetic_grades()
    X, y = table[:, :-1], table[:, -1].to_numpy()
    experiment = Experiment.of(X, y, split="every:3")
    models = {
        "plain 5-NN": TableKNNClassifier(scale="minmax"),
        "feature weights": TableKNNClassifier(scale="minmax", features="leave_one_out"),
        "mean distance": TableKNNClassifier(scale="minmax", rule="mean_distance"),
    }
    result = compare(experiment, models)
    print(f"Grades from {path}" if path else "Synthetic grades")
    for entry in result.entries:
        print(f"{entry.name}: {entry.score.value * result.tested:.0f} of {result.tested}")
    real = [f"{pair.better} over {pair.worse}" for pair in result.differences.pairs if pair.real]
    print("Real differences:", ", ".join(real) or "none")

    train = experiment.folds[0].train
    points = models["plain 5-NN"].fit(X[train], y[train]).embed(X[train])
    weights = LeaveOneFeatureOut().fit(points, y[train]).weights_
    print("Weights:", ", ".join(f"{X.columns[j]} {weights[j]:.2f}" for j in np.argsort(-weights)))


if __name__ == "__main__":
    main(*sys.argv[1:])
