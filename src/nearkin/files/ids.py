"""Columns that name a row and say nothing about it."""

from itertools import pairwise

import polars as pl

from nearkin.files.id_names import named_as_id, named_as_measure, named_as_person, named_as_serial
from nearkin.files.numbers import spread_sample

_FEWEST_ROWS = 8  # In fewer, cells are distinct or in sequence by chance.


def may_be_id(name: str, place: int, first: list[str]) -> bool:
    """Whether a column of numbers could prove to be an ID, going by its name and first cells."""
    if named_as_id(name) or named_as_person(name):
        return True
    if not all(map(str.isdecimal, first)) or len(set(first)) < len(first):
        return False
    counting = all(int(right) - int(left) == 1 for left, right in pairwise(first))
    return named_as_serial(name) or (place == 0 and counting)


def distinct_count(cells: pl.Series) -> int:
    """How many different cells there are: exactly, or in a long column to about 1%."""
    if len(cells) > 50_000:
        return min(int(cells.approx_n_unique()), cells.count())  # type: ignore[arg-type]
    return cells.drop_nulls().n_unique()


def is_serial(cells: pl.Series, values: pl.Series, *, first: bool, unnamed: bool) -> bool:
    """Whether whole numbers count or code the rows. `values` are the `cells`, parsed.

    `first` says that the column leads a table with others to predict from.
    """
    named, rows = not unnamed and named_as_serial(cells.name), values.count()
    if rows < _FEWEST_ROWS or not (named or first or cells.dtype == pl.String):
        return False
    sample = spread_sample(values, 200).drop_nulls()
    if (sample != sample.floor()).any() or sample.n_unique() < 0.9 * len(sample) > 0:
        return (sample.abs() > 2**53).all() and is_code(cells)
    if is_code(cells):
        return True
    if not named and (not first or named_as_measure(cells.name)):
        return False
    low, high = float(values.min()), float(values.max())  # type: ignore[arg-type]
    if not named and (high - low + 1 > rows * 1.1 or 1500 < low < high < 2200):
        return False
    if values.is_sorted():
        return bool((values.diff() == 0).sum() <= 0.02 * rows)
    return distinct_count(values) >= 0.97 * rows


def is_code(cells: pl.Series) -> bool:
    """Whether digits are spelled as no measurement is: with leading zeros, or too many to hold."""
    if cells.dtype != pl.String and not cells.dtype.is_integer():
        return False
    sample = spread_sample(cells, 200).cast(pl.String).str.strip_chars()
    digits = sample.filter(sample.str.contains(r"^\d+$"))
    if len(digits) * 2 <= sample.count():
        return False
    shortest = 3 if digits.n_unique() == len(digits) and digits.is_sorted() else 5
    return digits.str.contains(rf"^(0\d{{{shortest - 1},}}|\d{{16,}})$").any()
