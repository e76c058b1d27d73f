"""The classes that a model file may hold.

A file names a class by its entry here and never by its import path, so code can move without
breaking saved models, and a file cannot ask for any other class.
"""

from collections.abc import Callable
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)

STORED_CLASSES: dict[str, type] = {}


def stored(name: str) -> Callable[[Class], Class]:
    """Let model files hold this dataclass. `name` and the field names are part of the format.

    Fields hold None, booleans, numbers, strings, NumPy arrays, CSR matrices, other stored
    dataclasses, and tuples, lists or dictionaries of those. A field from a file is held to its
    annotation. Shapes and ranges are the class's to check: in `__post_init__`, or, for what only a
    file can get wrong, in a `check_loaded` method, which fitting and upkeep do not pay for.
    """

    def register(cls: Class) -> Class:
        if STORED_CLASSES.setdefault(name, cls).__qualname__ != cls.__qualname__:
            raise TypeError(f"Two classes are stored under the name {name!r}.")
        return cls

    return register


def require(sound: object, fault: str) -> None:
    """Refuse a record that is not `sound`."""
    if not sound:
        raise ValueError(fault)


def are_distinct(values: Any) -> bool:
    """Whether an array is a list, in which no name or label repeats."""
    return values.ndim == 1 and 0 < len(values) == len(set(values.tolist()))


def are_texts(values: Any) -> bool:
    """Whether an array is a list of strings."""
    return values.ndim == 1 and all(isinstance(value, str) for value in values.tolist())


def are_labels(values: Any) -> bool:
    """Whether an array can be a model's classes: distinct, and either all text or all numbers."""
    kinds = {isinstance(value, str) for value in values.tolist()}
    return (
        are_distinct(values)
        and values.dtype.kind in "biufOUSMm"
        and len(kinds) == 1
        and None not in values.tolist()
    )


def are_places(values: Any, count: int) -> bool:
    """Whether an array is a list of places among `count` things."""
    is_list = values.ndim == 1 and values.dtype.kind == "i"
    return is_list and bool(((values >= 0) & (values < count)).all())
