"""Mixing correlated columns, so that what they share counts once."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from nearkin.errors import InputError
from nearkin.features.selection.targets import Supervised, read_answers


class Whitening(ClassNamePrefixFeaturesOutMixin, Supervised):
    """Make Euclidean distance the Mahalanobis distance of the spread within classes.

    Each class counts equally; with amounts to predict, all rows are one class. `ridge` times the
    mean variance is added in every direction, so that near-constant ones are not blown up.
    """

    def __init__(self, ridge: float = 0.02, *, task: str | None = None) -> None:
        self.ridge = ridge
        self.task = task

    def fit(self, X: Any, y: Any) -> Self:
        """Find `components_`, the directions of spread, each divided by its size."""
        if not isinstance(self.ridge, int | float) or not self.ridge > 0:
            raise InputError(f"ridge is {self.ridge!r}. Pass a number above 0.")
        rows, y = validate_data(self, X, y, dtype=np.float64)
        answers = read_answers(y, self.task)
        classes = np.zeros(len(rows), np.intp) if answers.dtype.kind == "f" else answers
        sizes = np.bincount(classes)
        means = np.zeros((len(sizes), rows.shape[1]))
        np.add.at(means, classes, rows / sizes[classes, None])
        gaps = (rows - means[classes]) / np.sqrt(len(sizes) * sizes[classes, None])
        variances, directions = np.linalg.eigh(gaps.T @ gaps)
        floor = self.ridge * (rows.var(axis=0).mean() or 1)
        self.components_ = (directions / np.sqrt(variances.clip(0) + floor)).T
        self._n_features_out = rows.shape[1]
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Return the rows along the components."""
        check_is_fitted(self)
        return validate_data(self, X, reset=False) @ self.components_.T
