"""Importing the libraries that come with an extra."""

from importlib import import_module
from types import ModuleType

from nearkin.errors import InputError


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say in one line how to install it. `purpose` starts that line."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f'{purpose} needs the {extra} extra: run pip install ".[{extra}]" in nearkin\'s folder.'
        ) from None
