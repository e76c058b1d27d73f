"""Methods by name, with parameters: "radius:r=0.5", or "radius:0.5", joined by "+"."""

import inspect
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from nearkin.errors import InputError

_WORDS = {"true": True, "false": False, "none": None}


def terms(text: str) -> list[str]:
    """Split "wilson+radius:1e+3" into its methods."""
    return [term.strip() for term in re.split(r"\+(?!\d)", text)]


def name_of(term: str) -> str:
    """Return the name that a term starts with. Case does not matter, and "-" is "_"."""
    return term.partition(":")[0].strip().lower().replace("-", "_")


def build(term: str, makers: Mapping[str, Callable[..., Any]], kind: str) -> Any:
    """Call the maker that `term` names with its parameters. Errors call it a `kind`.

    >>> build("point:3,y=4.5", {"point": lambda x, y=0: (x, y)}, "shape")
    (3, 4.5)
    """
    name = name_of(term)
    if name not in makers:
        raise InputError(f"There is no {kind} {name!r}. Choose from {', '.join(makers)}.")
    known = inspect.signature(makers[name]).parameters
    settings = [each for each in re.split("[,:]", term.partition(":")[2]) if each.strip()]
    given = {}
    for place, setting in enumerate(settings):
        key, named, value = setting.partition("=")
        if not named:
            key, value = (list(known)[place] if place < len(known) else setting), setting
        key = name_of(key)
        if key not in known:
            takes = ", ".join(known) or "no parameters"
            raise InputError(f"The {kind} {name} takes {takes}, so it cannot use {setting!r}.")
        if key in given:
            raise InputError(f"{term!r} sets {key} twice. Keep one.")
        given[key] = _value(value.strip())
    return makers[name](**given)


def _value(text: str) -> Any:
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return _WORDS.get(text.lower(), text)
