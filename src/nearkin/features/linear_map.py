"""What a feature method does to the columns, as a matrix that a model file can hold."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from nearkin.errors import InputError

_CHECKED_ROWS = 100


def linear_map(method: Any, points: NDArray[np.float64], answers: NDArray[Any]) -> NDArray[Any]:
    """Fit a copy of the transformer, which may weight, select or mix, and return its matrix."""
    fitted, columns = clone(method, safe=False).fit(points, answers), points.shape[1]
    checked = points[:_CHECKED_ROWS]
    probes = np.vstack([np.zeros(columns), np.eye(columns), checked])
    images = np.asarray(fitted.transform(probes), np.float64)
    matrix, others = np.split(images[1:] - images[0], [columns])
    if not np.allclose(checked @ matrix, others, atol=1e-4 * np.abs(others).max(initial=0)):
        raise InputError(
            f"{type(method).__name__} does more than weight, select or mix columns, so it cannot "
            "be part of the model. Put it before the model in a Pipeline."
        )
    return matrix


def only_weighs(matrix: NDArray[Any]) -> bool:
    """Whether the matrix weights and selects columns, and mixes none."""
    return max(np.count_nonzero(matrix, axis=side).max(initial=0) for side in (0, 1)) <= 1
