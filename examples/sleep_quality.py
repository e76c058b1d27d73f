"""Best against worst sleep quality, from personality scores: 93% accuracy that shows no skill.

Pass Annex I of APMCM 2017 Problem A, saved as CSV.

nearkin sweep sleep.csv --target "Sleep quality" --classes 0,3 --scale minmax \
    --ignore Source --ignore Age --ignore Sex --split first:6:4,first:7:3,first:8:2
"""

import sys

import polars as pl

from nearkin import TableKNNClassifier
from nearkin.studies.experiment import Experiment
from nearkin.studies.sweep import sweep

TRAITS = ["Reliability", "Psychoticism", "Nervousness", "Character"]

if len(sys.argv) != 2:
    sys.exit(__doc__)
table = pl.read_csv(sys.argv[1]).filter(pl.col("Sleep quality").is_in([0, 3]))
table = table.with_columns(pl.col("Sex").rank("dense") - 1)

for title, columns in [("Traits", TRAITS), ("With age and sex", [*TRAITS, "Age", "Sex"])]:
    print(title)
    for ratio in ("6:4", "7:3", "8:2"):
        experiment = Experiment.of(table[columns], table["Sleep quality"], f"first:{ratio}")
        curve = sweep(experiment, TableKNNClassifier(scale="minmax"), range(1, 16))
        best, balanced = curve.best, curve.balanced_accuracies[curve.best_k - 1]
        print(f"  {ratio}, k = 1 to 15:", *(f"{100 * score:.1f}" for score in curve.scores))
        print(
            f"    k = {curve.best_k}: {best.value:.1%} against a baseline of {best.baseline:.1%} "
            f"({'skill' if best.beats_baseline else 'no skill'}), balanced {balanced:.1%}, "
            f"confusion {curve.confusion.tolist()}"
        )
