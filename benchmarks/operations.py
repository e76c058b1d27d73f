"""Time each feature through the library and through the command line.

    python benchmarks/operations.py [--rows 100 10000] [--columns 8] [--only fit] [--limit 60]

Figures are seconds of CPU on one thread, so other work on the machine hardly moves them. Each comes
from a process of its own, with kernels already compiled. A library figure is the call alone; a
command's includes starting Python, reading and writing. Memory is the command's peak.
"""

import argparse
import math
import multiprocessing
import os
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

NEW_ROWS = 2_000
HIDDEN_AXES = 8


def write_tables(rows: int, columns: int) -> None:
    """Write data.csv and new.csv: noisy views of hidden axes, a category, an ID and 4 classes."""
    import numpy as np
    import polars as pl

    random = np.random.default_rng(0)
    mixing = random.normal(size=(HIDDEN_AXES, columns - 1))
    for name, count in [("data", rows), ("new", min(rows, NEW_ROWS))]:
        hidden = random.normal(size=(count, HIDDEN_AXES))
        signs = (hidden[:, :2] + 0.3 * np.sin(2 * hidden[:, 2:4])) > 0
        numbers = hidden @ mixing + random.normal(0, 0.2, (count, columns - 1))
        pl.DataFrame(numbers).with_columns(
            region=np.array(["north", "south", "west"])[np.digitize(hidden[:, 0], [-1, 1])],
            id=pl.format(f"{name}-{{}}", pl.int_range(count)),
            label=np.array(list("abcd"))[signs @ [1, 2]],
        ).write_csv(f"{name}.csv", float_precision=3)


class Calls:
    """Each method gets ready for one library call, and returns it."""

    def __init__(self) -> None:
        import nearkin

        self.nearkin = nearkin

    def inspect(self) -> Callable[[], Any]:
        from nearkin.files.table import read_table

        return partial(read_table, "data.csv")

    def fit(self) -> Callable[[], Any]:
        return partial(self.nearkin.AutoKNNClassifier().fit, *self._table("data.csv"))

    def plain(self) -> Callable[[], Any]:
        model, data, (new, _) = self.nearkin.TableKNNClassifier(), *self._tables()
        return lambda: model.fit(*data).predict(new)

    def load(self) -> Callable[[], Any]:
        self._model()
        return self._model

    def predict(self) -> Callable[[], Any]:
        return partial(self._model().predict_details, self._table("new.csv")[0])

    def evaluate(self) -> Callable[[], Any]:
        return partial(self._model().score, *self._table("new.csv"))

    def explain(self) -> Callable[[], Any]:
        return partial(self._model().explain, self._table("new.csv")[0][:1])

    def add(self) -> Callable[[], Any]:
        return partial(self._model().add, *self._table("new.csv"))

    def remove(self) -> Callable[[], Any]:
        return partial(self._model().remove, [4])

    def _model(self) -> Any:
        return self.nearkin.load("model.nearkin")

    def _tables(self) -> tuple[Any, Any]:
        return self._table("data.csv"), self._table("new.csv")

    def _table(self, name: str) -> tuple[Any, Any]:
        import polars as pl

        table = pl.read_csv(name)
        return table.drop("id", "label"), table["label"]


# Each works on a fresh copy.nearkin. Those with a method in `Calls` are also timed in the library.
COMMANDS = {
    "inspect": "inspect data.csv",
    "fit": "fit data.csv -o model.nearkin",
    "report": "fit data.csv -o copy.nearkin --report page.html",
    "plain": "fit data.csv -o copy.nearkin --plain --split new.csv",
    "load": "inspect copy.nearkin",
    "predict": "predict copy.nearkin new.csv -o out.csv",
    "evaluate": "evaluate copy.nearkin new.csv",
    "explain": "explain copy.nearkin new.csv --row 1",
    "add": "add copy.nearkin new.csv",
    "remove": "remove copy.nearkin --rows 5",
    "reduce": "reduce copy.nearkin --method clusters -o small.nearkin",
    "sweep": "sweep data.csv",
    "compare": "compare data.csv",
}


@dataclass(frozen=True)
class Timing:
    seconds: float
    compiled: bool
    megabytes: float = 0.0


def in_own_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """This process stays small, as a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def time_call(name: str) -> Timing:
    from nearkin.kernels.compiling import when_compiling

    call, compiled = getattr(Calls(), name)(), []
    with when_compiling(partial(compiled.append, True)):
        start = time.process_time()
        call()
        return Timing(time.process_time() - start, bool(compiled))


def time_command(name: str, limit: int) -> Timing:
    """A command that is stopped at the limit takes infinite seconds."""
    if Path("model.nearkin").exists():
        shutil.copyfile("model.nearkin", "copy.nearkin")
    with subprocess.Popen(
        [sys.executable, "-m", "nearkin", *shlex.split(COMMANDS[name])],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=partial(resource.setrlimit, resource.RLIMIT_CPU, (limit, 2 * limit)),
    ) as process:
        said = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = usage.ru_utime + usage.ru_stime
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    if os.waitstatus_to_exitcode(status) == -signal.SIGXCPU:
        return Timing(math.inf, False, megabytes)
    if status:
        raise SystemExit(f"nearkin {COMMANDS[name]} failed ({status=}):\n{said}")
    return Timing(seconds, "Compiling" in said, megabytes)


def warm(measure: Callable[[], Timing]) -> Timing:
    first = measure()
    return measure() if first.compiled else first


def run(rows: int, columns: int, names: list[str], limit: int) -> None:
    in_own_process(write_tables, rows, columns)
    for name in names:
        if COMMANDS[name].split()[1] == "copy.nearkin" and not Path("model.nearkin").exists():
            time_command("fit", 100 * limit)
        command = warm(partial(time_command, name, limit))
        library, seconds = "", f"over {limit}"
        if command.seconds < math.inf:
            seconds = f"{command.seconds:.1f}"
            if hasattr(Calls, name):
                library = f"{warm(partial(in_own_process, time_call, name)).seconds:.2f}"
        cells = [name, f"{rows:,}", str(columns), library, seconds, f"{command.megabytes:,.0f}"]
        print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 10_000, 1_000_000])
    parser.add_argument("--columns", type=int, nargs="+", default=[8, 100])
    parser.add_argument("--only", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--limit", type=int, default=600, help="seconds for one command")
    options = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", POLARS_MAX_THREADS="1")
    print("| Feature | Rows | Columns | Library, s | Command, s | Peak, MB |")
    print("|---|--:|--:|--:|--:|--:|")
    for rows in options.rows:
        for columns in options.columns:
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                run(rows, columns, options.only, options.limit)


if __name__ == "__main__":
    main()
