"""A space made by the user's own choice of feature method."""

from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import clone

from nearkin.errors import InputError
from nearkin.features.axes import Axes, Points
from nearkin.features.examples import Examples

_MOST_ROWS = 3_000  # These methods search all pairs of rows many times over.


def check_method(features: Any) -> Any:
    """Return the transformer that `features` names or is."""
    if isinstance(features, str):
        methods = import_module("nearkin.features.selection").METHODS
        if features not in methods:
            raise InputError(
                f"There is no feature method {features!r}. Choose from {', '.join(methods)}."
            )
        return methods[features]()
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
    fitted = clone(method, safe=False).fit(points, examples.answers)
    probes = np.vstack([np.zeros(len(axes)), np.eye(len(axes)), points[:100]])
    images = np.asarray(fitted.transform(probes), np.float64)
    matrix, others = np.split(images[1:] - images[0], [len(axes)])
    if not np.allclose(points[:100] @ matrix, others, atol=1e-4 * np.abs(others).max(initial=0)):
        raise InputError(
            f"{type(method).__name__} does more than weight, select or mix columns, so it cannot "
            "be part of the model. Put it before the model in a Pipeline."
        )
    used = np.flatnonzero(matrix.any(axis=1))
    if not len(used):
        return axes, None
    if max(np.count_nonzero(matrix, axis=side).max() for side in (0, 1)) == 1:
        return axes.take(used).scaled(matrix[used].sum(axis=1)), None
    return axes.take(used), matrix[used].astype(np.float32)
