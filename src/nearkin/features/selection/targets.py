"""The answers that a feature method learns from: classes, or amounts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from nearkin.errors import InputError


class Supervised(TransformerMixin, BaseEstimator):
    """A transformer that needs `y`."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def read_answers(y: NDArray[Any], task: str | None) -> NDArray[Any]:
    """Return class numbers, or floats to regress.

    With no `task`, floats of more than two values are amounts, and so are integers that hardly
    repeat.
    """
    if task not in (None, "classification", "regression"):
        raise InputError(f"task is {task!r}. Pass 'classification', 'regression' or None.")
    values, codes = np.unique(y, return_inverse=True)
    varied = y.dtype.kind == "f" or (y.dtype.kind in "iu" and 2 * len(values) > len(y))
    if task == "regression" or (task is None and varied and len(values) > 2):
        return y.astype(np.float64)
    return codes
