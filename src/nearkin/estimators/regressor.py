"""The plain regressor."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from sklearn import neighbors
from sklearn.utils import check_array

from nearkin.estimators.voting import Voting
from nearkin.rules.tally import total_weight


class KNeighborsRegressor(Voting, neighbors.KNeighborsRegressor):
    """Predict the weighted mean of the k nearest rows, with scikit-learn's parameters and methods.

    Rows that tie for the k-th place share it, so answers do not depend on row order. `n_jobs=None`
    uses every core. `rule` names a vote in place of `weights`, as for the classifier.

    >>> KNeighborsRegressor(2).fit([[0], [1], [5]], [3, 6, 12]).predict([[0]])
    array([4.5])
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
    ) -> None:
        super().__init__(
            n_neighbors, weights=weights, algorithm=algorithm, leaf_size=leaf_size, p=p,
            metric=metric, metric_params=metric_params, n_jobs=n_jobs,
        )  # fmt: skip
        self.rule = rule

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Store a copy of the rows. `y` is (rows,) or (rows, outputs).

        `sample_weight` multiplies a row's vote. A row of weight 0 takes no place among the k.
        """
        self._validate_params()
        targets = self._store_labelled(X, y, sample_weight)
        self._y = check_array(targets, ensure_2d=False, dtype=np.float64, copy=True, input_name="y")
        weights = self._enrol(self._sample_weight)
        # The last slot adds up the weights themselves.
        terms = np.column_stack([self._y[self._voters], np.ones(len(weights))]) * weights[:, None]
        count, self._answer_width = terms.shape
        slots = np.tile(np.arange(self._answer_width), count)
        self._payload = csr_array((terms.ravel(), slots, np.arange(count + 1) * terms.shape[1]))
        return self

    def predict(self, X: ArrayLike | None) -> NDArray[np.float64]:
        """Return (queries,) or (queries, outputs), as `y` was. `X=None` is leave-one-out."""
        batches = (near.sums(weights, self._payload) for near, weights in self._ballots(X))
        means = np.concatenate([sums[:, :-1] / total_weight(sums[:, -1:]) for sums in batches])
        return means if self._y.ndim == 2 else means.ravel()

    def _targets(self) -> NDArray[np.float64]:
        return self._y
