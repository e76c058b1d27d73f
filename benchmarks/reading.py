"""Time reading a clean CSV file against a bare `polars.read_csv`.

    python benchmarks/reading.py [--rows 1000000]

The tables are made up. Each time is the best of `--repeats`, with the two readers taking turns.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from nearkin.files.table import read_table


def tables(rows: int) -> dict[str, pl.DataFrame]:
    """Tables of the kinds that people bring, each with its labels last."""
    random = np.random.default_rng(0)

    def words(*choices: str) -> pl.Series:
        return pl.Series(choices).gather(random.integers(len(choices), size=rows))

    def numbers(columns: int) -> dict[str, np.ndarray]:
        return {f"x{place}": random.normal(size=rows).round(5) for place in range(columns)}

    labels = words("setosa", "versicolor", "virginica")
    mixed = {
        "customer_id": np.arange(1, rows + 1),
        "joined": pl.Series(random.integers(15_000, 20_000, rows)).cast(pl.Date),
        "age": random.integers(18, 90, rows),
        "visits": random.poisson(3, rows),
        **numbers(4),
        "income": pl.Series(random.lognormal(10, 1, rows).round(2)).scatter(
            np.flatnonzero(random.random(rows) < 0.05), None
        ),
        "region": words("north", "south", "east", "west"),
        "plan": words("basic", "plus", "family"),
    }
    counts = {f"x{place}": random.integers(16, size=rows) for place in range(16)}
    return {
        "20 decimals": pl.DataFrame({**numbers(20), "class": labels}),
        "4 decimals": pl.DataFrame({**numbers(4), "class": labels}),
        "16 small integers": pl.DataFrame({**counts, "class": random.integers(10, size=rows)}),
        "ID, date, 7 numbers, 2 categories": pl.DataFrame({**mixed, "class": labels}),
    }


def seconds(read: Callable[[Path], object], path: Path) -> float:
    start = time.perf_counter()
    read(path)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    print("| Columns beside the label | Polars, s | nearkin, s | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, table in tables(arguments.rows).items():
            table.write_csv(path)
            turns = [
                (seconds(pl.read_csv, path), seconds(read_table, path))
                for _ in range(arguments.repeats)
            ]
            bare, ours = np.min(turns, axis=0)
            print(f"| {name} | {bare:.3f} | {ours:.3f} | {ours / bare:.2f} |")


if __name__ == "__main__":
    main()
