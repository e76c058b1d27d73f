"""The plain classifier."""

import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import neighbors
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets

from nearkin.estimators.voting import Voting
from nearkin.rules.tally import class_payload, probabilities


class KNeighborsClassifier(Voting, neighbors.KNeighborsClassifier):
    """Classify by the vote of the k nearest rows, with scikit-learn's parameters and methods.

    Rows that tie for the k-th place share it, and a split vote goes to the nearer class, so
    answers do not depend on row order. `n_jobs=None` uses every core.

    `rule` names a vote in place of `weights`: majority, inverse, inverse_square, triangular or
    gaussian. `class_weight` is "balanced" or a dictionary, and multiplies each row's vote.

    >>> model = KNeighborsClassifier(2).fit([[1], [-2], [2], [2]], ["a", "a", "b", "b"])
    >>> model.predict_proba([[0]]).round(3)
    array([[0.667, 0.333]])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        rule: str | None = None,
        class_weight: Any = None,
    ) -> None:
        super().__init__(
            n_neighbors, weights=weights, algorithm=algorithm, leaf_size=leaf_size, p=p,
            metric=metric, metric_params=metric_params, n_jobs=n_jobs,
        )  # fmt: skip
        self.rule, self.class_weight = rule, class_weight

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Store a copy of the rows. `y` is (rows,) or (rows, outputs).

        `sample_weight` multiplies a row's vote. A row of weight 0 takes no place among the k.
        """
        self._validate_params()
        labels = self._store_labelled(X, y, sample_weight)
        if labels.shape[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=2)
            labels = labels.ravel()
        check_classification_targets(labels)
        self.outputs_2d_ = labels.ndim == 2
        outputs = [np.unique(each, return_inverse=True) for each in np.atleast_2d(labels.T)]
        self._classes = [classes for classes, _ in outputs]
        self.classes_ = self._classes if self.outputs_2d_ else self._classes[0]
        self._y = np.column_stack([codes for _, codes in outputs]).reshape(labels.shape)
        weights = self._enrol(self._row_weights(labels))
        self._payloads = [
            class_payload(codes[self._voters], len(classes), weights) for classes, codes in outputs
        ]
        self._answer_width = sum(map(len, self._classes))
        return self

    def _row_weights(self, labels: NDArray[Any]) -> NDArray[np.float64] | None:
        if self.class_weight is None:
            return self._sample_weight
        weights = compute_sample_weight(self.class_weight, labels)
        if not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError(f"class_weight is {self.class_weight}, but each must be 0 or more.")
        return weights if self._sample_weight is None else weights * self._sample_weight

    def _probabilities(self, X: Any) -> Iterator[list[NDArray[np.float64]]]:
        for near, weights in self._ballots(X):
            yield [probabilities(near, weights, payload) for payload in self._payloads]

    def predict_proba(self, X: ArrayLike | None) -> Any:
        """Return (queries, classes), or a list of those. `X=None` is leave-one-out."""
        outputs = [np.concatenate(parts) for parts in zip(*self._probabilities(X), strict=True)]
        return outputs if self.outputs_2d_ else outputs[0]

    def predict(self, X: ArrayLike | None) -> NDArray[Any]:
        """Return each query's most probable class. `X=None` is leave-one-out."""
        winners = [[each.argmax(axis=1) for each in batch] for batch in self._probabilities(X)]
        return self._labels(np.concatenate(winners, axis=1))

    def _targets(self) -> NDArray[Any]:
        return self._labels(np.atleast_2d(self._y.T))

    def _labels(self, codes: NDArray[np.intp]) -> NDArray[Any]:
        outputs = [classes[own] for classes, own in zip(self._classes, codes, strict=True)]
        return np.column_stack(outputs) if self.outputs_2d_ else outputs[0]
