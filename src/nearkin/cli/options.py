"""Arguments and options that mean the same in every command."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from nearkin.cli.command import Group
from nearkin.errors import InputError
from nearkin.files.options import ReadOptions
from nearkin.jobs import requests


def option(panel: str | None, name: str, metavar: str | None, description: str, **more: Any) -> Any:
    """Declare an option under a heading of the help. `name` may hold several, split by spaces."""
    return typer.Option(
        *name.split(),
        metavar=metavar,
        description=description,
        rich_help_panel=panel,
        show_default=False,
        **more,
    )


def path_argument(metavar: str, description: str) -> Any:
    """Declare a path. Its reader, not Typer, says what is wrong with it."""
    return typer.Argument(metavar=metavar, description=description, readable=False)


def output_option(metavar: str, description: str) -> Any:
    return option(None, "-o --output", metavar, description, readable=False)


_column = partial(option, "Columns (by name, or by position from 1)")
_reading = partial(option, "Reading the file (worked out unless given)")
_protocol = partial(option, "Textbook protocol")
_deciding = partial(option, "Flagging a rare class")

Data = Annotated[
    Path,
    path_argument(
        "DATA", "A table (CSV, Excel, ARFF, Parquet, .npy), or a folder or zip of documents."
    ),
]
Model = Annotated[Path, path_argument("MODEL", "A model file, as `nearkin fit` writes.")]
Json = Annotated[bool, option(None, "--json", None, "Print one JSON object and nothing else.")]
Report = Annotated[
    Path | None, option(None, "--report", "PAGE.html", "Also write a page with charts.")
]
Cluster = Annotated[
    str | None,
    option(
        None,
        "--cluster",
        "ADDRESS",
        "Keep a folder of Parquet files on this Dask scheduler's workers; local starts some here.",
    ),
]

Target = Annotated[str | None, _column("--target", "COL", "The column to predict.")]
Task = Annotated[
    Literal["classification", "regression"] | None,
    _column("--task", "TASK", "classification or regression, if the target could be either."),
]
Ignore = Annotated[list[str] | None, _column("--ignore", "COL", "Leave a column out. Repeatable.")]
Keep = Annotated[
    list[str] | None, _column("--keep", "COL", "Use a column that would be left out. Repeatable.")
]
GroupColumn = Annotated[
    str | None, _column("--group", "COL", "Keep rows that share this on one side of each split.")
]
TimeColumn = Annotated[
    str | None, _column("--time", "COL", "Test on later rows than those learned from.")
]

Scoring = Annotated[
    str | None,
    option(
        None,
        "--scoring",
        "NAME",
        "The measure that counts: accuracy, balanced_accuracy, f1, f1_macro, log_loss or brier; "
        "for numbers, r2 or rmse.",
    ),
]
Plain = Annotated[bool, _protocol("--plain", None, "Plain kNN: learn and tune nothing.")]
Scale = Annotated[
    Literal["none", "minmax", "zscore"] | None,
    _protocol("--scale", "NAME", "Plain kNN on columns scaled so: none, minmax or zscore."),
]
Seed = Annotated[int, _protocol("--seed", "N", "Seed all that is random (0).", ge=0, lt=2**32)]
Split = Annotated[
    str | None,
    _protocol(
        "--split",
        "SPLIT",
        "The rows to test: 75:25 (training to test), 75:25x20 (repeated), folds:5, loo, "
        "first:7:3, last:100, every:3, or a test file.",
    ),
]


def _columns(
    target: Target = None,
    task: Task = None,
    ignore: Ignore = None,
    keep: Keep = None,
    group: GroupColumn = None,
    time: TimeColumn = None,
) -> requests.Columns:
    if "" in (target, group, time):  # As an unset shell variable gives.
        raise InputError("A column's name is empty. Give a name, or a position from 1.")
    return requests.Columns(target, task, tuple(ignore or ()), tuple(keep or ()), group, time)


def _read_options(
    sheet: Annotated[str | None, _reading("--sheet", "SHEET", "A name or a position.")] = None,
    encoding: Annotated[str | None, _reading("--encoding", "NAME", "Such as utf-8 or gbk.")] = None,
    separator: Annotated[
        str | None, _reading("--separator", "CHAR", "One character, tab or space.")
    ] = None,
    header: Annotated[
        int | None, _reading("--header", "LINE", "The line of the column names; 0 for none.")
    ] = None,
    decimal: Annotated[str | None, _reading("--decimal", "CHAR", "A point or a comma.")] = None,
    date_order: Annotated[str | None, _reading("--date-order", "ORDER", "dmy, mdy or ymd.")] = None,
    missing: Annotated[
        list[str] | None,
        _reading("--missing", "VALUE", "A code for a missing cell, such as -200. Repeatable."),
    ] = None,
    labels: Annotated[
        Path | None, _reading("--labels", "FILE", "The answers, one for each row, kept apart.")
    ] = None,
) -> ReadOptions:
    codes = tuple(missing or ())
    return ReadOptions(sheet, encoding, separator, header, decimal, date_order, codes, labels)


def _protocol_options(
    plain: Plain = False, scale: Scale = None, split: Split = None, seed: Seed = 0
) -> requests.Protocol:
    return requests.Protocol(plain, scale, seed, split)


def _decision(
    positive: Annotated[str | None, _deciding("--positive", "LABEL", "The class to flag.")] = None,
    threshold: Annotated[
        float | None, _deciding("--threshold", "P", "Flag it from this probability up.")
    ] = None,
) -> requests.Decision:
    return requests.Decision(positive, threshold)


Columns = Annotated[requests.Columns, Group(_columns)]
Reading = Annotated[ReadOptions, Group(_read_options)]
Protocol = Annotated[requests.Protocol, Group(_protocol_options)]
Decision = Annotated[requests.Decision, Group(_decision)]
