"""Whether a value from a file is of the type that its field declares.

With that settled here, a record's own `__post_init__` has only shapes and ranges left to check.
"""

from collections.abc import Mapping
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

# Either width serves: a kernel is compiled for the one that it is given, and `intp` varies by CPU.
_ALIKE = ({"float32", "float64"}, {"int32", "int64"})

_hints = cache(get_type_hints)


def check_fields(record: type, fields: dict[str, Any]) -> None:
    """Refuse values that the record's annotations do not allow."""
    for name, value in fields.items():
        if not _fits(value, _hints(record)[name]):
            raise TypeError(f"{record.__name__}.{name} holds a value of the wrong type")


def _fits(value: Any, hint: Any) -> bool:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind is Any:
        return True
    if kind in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if kind is Literal:
        return isinstance(value, str) and value in parts
    if kind is np.ndarray or kind is NDArray:
        return isinstance(value, np.ndarray) and _holds(value, parts)
    if kind is tuple and isinstance(value, tuple):
        items = parts[:1] * len(value) if parts[-1] is ... else parts
        return len(items) == len(value) and all(map(_fits, value, items))
    if kind in (dict, Mapping) and isinstance(value, dict):
        return all(_fits(pair, tuple[parts]) for pair in value.items())  # type: ignore[valid-type]
    if kind in (bool, int, float):
        is_whole = isinstance(value, int) and abs(value) < 2**62
        return is_whole or (kind is float and isinstance(value, float))
    if kind.__module__.startswith("scipy.sparse"):
        return issparse(value)
    return isinstance(value, kind)


def _holds(array: NDArray[Any], parts: tuple[Any, ...]) -> bool:
    """`parts` ends in the declared type of the items, which some NumPy releases wrap in `dtype`."""
    item = (get_args(parts[-1]) or parts[-1:])[0] if parts else Any
    if item is Any or not isinstance(item, type):
        return True
    return np.issubdtype(array.dtype, item) or any(
        {array.dtype.name, item.__name__} <= alike for alike in _ALIKE
    )
