"""A space made by the user's own choice of feature method."""

from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import clone

from nearkin.errors import InputError
from nearkin.features.axes import Axes, Points
from nearkin.features.examples import Examples
from nearkin.features.linear_map import linear_map, only_weighs
from nearkin.rules.names import build

_MOST_ROWS = 3_000  # These methods search all pairs of rows many times over.


def check_method(features: Any) -> Any:
    """Return the transformer that `features` names or is."""
    if isinstance(features, str):
        return build(
            features, import_module("nearkin.features.selection").METHODS, "feature method"
        )
    if features is not None and not (hasattr(features, "fit") and hasattr(features, "transform")):
        raise InputError(f"features is {features!r}. Pass a method's name or a transformer.")
    return features


def apply_method(
    method: Any, examples: Examples, axes: Axes, seed: int
) -> tuple[Axes, Points | None]:
    """Fit the transformer on the axes, and return what it does as axes and perhaps a matrix.

    A model file holds no code, so the transformer must be linear: it may weight, select or mix.
    """
    if len(examples) > _MOST_ROWS:
        chosen = np.random.default_rng(seed).choice(len(examples), _MOST_ROWS, replace=False)
        examples = examples.take(np.sort(chosen))
    points = axes.points(examples.cells, examples.parts).astype(np.float64)
    if getattr(method, "task", "") is None:  # Whole-number targets would pass for classes.
        task = "classification" if examples.classes else "regression"
        method = clone(method).set_params(task=task)
    matrix = linear_map(method, points, examples.answers)
    used = np.flatnonzero(matrix.any(axis=1))
    if not len(used):
        return axes, None
    if only_weighs(matrix):
        return axes.take(used).scaled(matrix[used].sum(axis=1)), None
    return axes.take(used), matrix[used].astype(np.float32)
