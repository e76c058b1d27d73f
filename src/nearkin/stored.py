"""The classes that a model file may hold.

A file names a class by its entry here and never by its import path, so code can move without
breaking saved models, and a file cannot ask for any other class.
"""

from collections.abc import Callable
from typing import TypeVar

Class = TypeVar("Class", bound=type)

STORED_CLASSES: dict[str, type] = {}


def stored(name: str) -> Callable[[Class], Class]:
    """Let model files hold this dataclass. `name` and the field names are part of the format.

    Fields hold None, booleans, numbers, strings, NumPy arrays, CSR matrices, other stored
    dataclasses, and tuples, lists or dictionaries of those.
    """

    def register(cls: Class) -> Class:
        if STORED_CLASSES.setdefault(name, cls).__qualname__ != cls.__qualname__:
            raise TypeError(f"Two classes are stored under the name {name!r}.")
        return cls

    return register
