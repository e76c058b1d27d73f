"""One column of Python or NumPy values: what kind they are, and their plain form."""

import datetime as dt
import numbers
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray


def is_missing(value: Any) -> bool:
    """Whether a value is None, NaN or a frame library's own empty cell."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA refuses to be true or false.
        return True


def kind_of(values: NDArray[Any], text_may_count: bool) -> str:
    """Return "number", "category" or "date". If `text_may_count`, "1.5" is a number."""
    if values.dtype.kind in "Mm":
        return "date" if values.dtype.kind == "M" else "number"
    if text_may_count and values.dtype.kind in "US":
        try:
            values.astype(float)
        except ValueError:
            return "category"
        return "number"
    kinds = set(map(type, values))
    if str not in kinds:
        kinds = {type(value) for value in values if not is_missing(value)}
    if kinds and all(issubclass(kind, dt.date | np.datetime64) for kind in kinds):
        return "date"
    counts = all(issubclass(kind, numbers.Real | Decimal) and kind is not bool for kind in kinds)
    return "number" if counts else "category"


def _text(value: Any) -> str | None:
    if is_missing(value):
        return None
    # pandas turns whole numbers into floats as soon as one is missing.
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if is_whole else value)


def as_texts(values: NDArray[Any]) -> list[str | None]:
    """Return each value as a level's name, or None where it is missing."""
    return [value if type(value) is str else _text(value) for value in values]


def as_seconds(values: NDArray[Any]) -> NDArray[np.float64]:
    """Return dates as seconds since 1970, and durations as seconds."""
    if values.dtype.kind not in "Mm":
        present = [None if is_missing(value) else value for value in values]
        if any(isinstance(value, numbers.Real) for value in present):
            raise ValueError("it holds plain numbers")
        values = np.array(present, dtype="datetime64[us]")
    if values.dtype.kind == "M":
        values = values.astype("datetime64[us]") - np.datetime64(0, "us")
    return values / np.timedelta64(1, "s")


def as_numbers(values: NDArray[Any]) -> Any:
    """Return each value as a float, which is NaN where it is missing."""
    if values.dtype.kind == "m":
        return as_seconds(values)
    return [np.nan if is_missing(value) else float(value) for value in values]
