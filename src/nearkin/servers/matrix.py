"""Matrices of round-trip times: checking one, and reading one from a file."""

import os
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from nearkin.errors import InputError
from nearkin.files import limits
from nearkin.files.formats import open_source
from nearkin.files.kinds import Parser
from nearkin.files.layout import Hints
from nearkin.files.numbers import unread
from nearkin.files.options import ReadOptions
from nearkin.files.rows import data_rows
from nearkin.files.source import Source
from nearkin.files.wording import counted, listed, quoted
from nearkin.servers.rings import Times

UNITS = {"s": (1e3, "seconds"), "ms": (1.0, "milliseconds"), "us": (1e-3, "microseconds")}
_USUAL_MEDIANS = (1.0, 5000.0)  # In milliseconds.


@dataclass(frozen=True)
class Matrix:
    """Round-trip times from row to column in milliseconds, with NaN for a missing pair."""

    times: Times
    names: tuple[str, ...] | None
    notes: tuple[str, ...]


def as_times(matrix: ArrayLike) -> Times:
    """Return a square matrix in which all that is not a time above 0 is NaN."""
    times = np.array(matrix, np.float32, order="C")
    if times.ndim != 2 or not 2 <= len(times) == times.shape[1]:
        raise InputError(
            f"The round-trip times have shape {times.shape}. Give a row and a column for each "
            "of 2 or more nodes."
        )
    times[~((times > 0) & (times < np.inf))] = np.nan
    np.fill_diagonal(times, np.nan)
    return times


def read_matrix(
    path: str | os.PathLike[str], options: ReadOptions | None = None, unit: str | None = None
) -> Matrix:
    """Read a square table of times, whose rows and columns may be named or numbered.

    With no `unit`, the median time decides between "s", "ms" and "us".
    """
    if unit is not None and unit not in UNITS:
        raise InputError(f"--unit is {quoted(unit)}. Give s, ms or us.")
    options = options or ReadOptions()
    source = open_source(path, options, Hints())
    if len(source.names) > limits.NODES + 1:
        raise InputError(
            f"{source.path.name} has {len(source.names):,} columns, and the limit is "
            f"{limits.NODES:,} nodes. Give the times between fewer."
        )
    values, names, notes = _square(source, options)
    times = as_times(values)
    if not np.isfinite(times).any():
        raise InputError(f"{source.path.name} has no time above 0. Give round-trip times.")
    if any(np.isnan(side[np.tri(len(side), dtype=bool)]).all() for side in (times, times.T)):
        times = np.fmin(times, times.T)
        notes.append("Only one triangle is filled in, so each time stands for both directions.")
    if missing := np.count_nonzero(np.isnan(times)) - len(times):
        notes.append(f"Took {counted(missing, 'time')} of 0 or less, or left blank, as missing.")
    if unit is None:
        median = float(np.nanmedian(times))
        unit = "s" if median < _USUAL_MEDIANS[0] else "us" if median > _USUAL_MEDIANS[1] else "ms"
        if unit != "ms":
            notes.append(
                f"The median time is {median:g}, so times are read as {UNITS[unit][1]}. "
                "If they are not, give --unit."
            )
    return Matrix(times * UNITS[unit][0], names, tuple(notes))


def _square(
    source: Source, options: ReadOptions
) -> tuple[NDArray[np.float64], tuple[str, ...] | None, list[str]]:
    """Return the numbers without their labels, the nodes' names if any, and notes."""
    # A node that measured nothing has a blank row, which must keep its place.
    cells = source.whole(lambda *_: options.decimal == ",")
    if cells.height != cells.width:
        cells = pl.concat(data_rows(source, [cells]))
    parser = Parser(cells, source, options)
    labels = None
    if cells.width == cells.height + 1:
        labels = cells.to_series().cast(pl.String).fill_null("").str.strip_chars().to_list()
    columns = cells.columns[labels is not None :]
    values = pl.DataFrame([parser.number(name)[1] for name in columns]).to_numpy()
    if len(values) > 2 and _counts_up(values[0, 1:]):  # A header of numbers, taken for times.
        if len(values) == values.shape[1] + 1:
            values = values[1:]
        elif _counts_up(values[1:, 0]) and not values[0, 0] >= 0:
            values = values[1:, 1:]
    if len(values) != values.shape[1]:
        raise InputError(
            f"{source.path.name} has {counted(cells.height, 'row')} and "
            f"{counted(cells.width, 'column')}. Give a square matrix of round-trip times, with a "
            "row and a column for each node."
        )
    if words := [name for name in columns if parser.numbers(name) is None and _has_words(cells[name])]:
        raise InputError(
            f"{source.path.name} has words in place of times in {listed(words)}. Give a square "
            "matrix of round-trip times."
        )
    skipped = [note for note in source.notes if note.startswith("Skipped")]
    header = columns if source.named else None
    if header and labels and header != labels and sorted(header) == sorted(labels):
        values = values[:, [header.index(label) for label in labels]]
    names = labels or header
    if names and all(name.isdecimal() for name in names):
        names = None
    return values, tuple(names) if names else None, [*skipped, *parser.warnings]


def _counts_up(values: NDArray[np.float64]) -> bool:
    return bool(values[0] <= 2 and (np.diff(values) == 1).all())


def _has_words(cells: pl.Series) -> bool:
    return not unread(cells.cast(pl.String), pl.repeat(None, len(cells), eager=True)).is_empty()
