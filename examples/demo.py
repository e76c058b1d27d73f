"""Fit a model on a real table, say how good it is, and predict rows that it has not seen.

The table is scikit-learn's copy of the Wisconsin breast cancer data (Wolberg, Street and
Mangasarian): 30 measurements of each of 569 biopsies.

    python examples/demo.py [FOLDER]

The files are left in FOLDER, by default build/demo.
"""

import shlex
import sys
from contextlib import chdir
from pathlib import Path

import polars as pl
from sklearn.datasets import load_breast_cancer

from nearkin.cli import main as nearkin

NEW_ROWS = 6


def write_tables() -> pl.Series:
    """Write the labelled and the new rows, and return the diagnoses that the new ones lack."""
    data = load_breast_cancer()
    table = pl.DataFrame(data.data, list(data.feature_names)).select(
        pl.format("B{}", pl.int_range(1, pl.len() + 1)).alias("biopsy_id"),
        pl.all(),
        diagnosis=pl.Series(data.target_names[data.target]),
    )
    table = table.sample(fraction=1, shuffle=True, seed=1)
    table[NEW_ROWS:].write_csv("biopsies.csv")
    table[:NEW_ROWS].drop("diagnosis").write_csv("new.csv")
    return table["diagnosis"][:NEW_ROWS]


def run(arguments: str) -> None:
    print(f"\n$ nearkin {arguments}", flush=True)
    if status := nearkin(shlex.split(arguments)):
        sys.exit(status)


def demo(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with chdir(folder):
        truth = write_tables()
        run("fit biopsies.csv --target diagnosis -o biopsies.nearkin --report biopsies.html")
        run("predict biopsies.nearkin new.csv -o predictions.csv")
        answers = pl.read_csv("predictions.csv")["biopsy_id", "prediction", "confidence"]
        for (biopsy, prediction, confidence), known in zip(answers.rows(), truth, strict=True):
            print(f"  {biopsy:<5} {prediction:<10} {confidence:6.1%}   (it was {known})")
        run("explain biopsies.nearkin new.csv --row 1")
    print(f"\nOpen {folder / 'biopsies.html'} in a browser to read the report.")


if __name__ == "__main__":
    demo(Path(sys.argv[1] if len(sys.argv) > 1 else "build/demo"))
