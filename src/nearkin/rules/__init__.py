"""Neighbours in, a weight for each stored row out."""

from importlib import import_module
from typing import Any

# Names load on first use, so that the parser in `names` needs no Numba.
__all__ = [
    "Centroid",
    "CentroidVector",
    "CriticalRadius",
    "Iterative",
    "LocalLinear",
    "MeanDistance",
    "Nearest",
    "PerClassK",
    "Radius",
    "Rule",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'nearkin.rules' has no attribute {name!r}")
    return getattr(import_module("nearkin.rules.rule"), name)
