"""The plain regressor."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import neighbors

from nearkin.errors import InputError
from nearkin.estimators.plain.polls import Poll
from nearkin.estimators.plain.searching import KSearching
from nearkin.estimators.plain.sharding import sharding
from nearkin.estimators.plain.voting import Voting
from nearkin.rules.ballots import Ballots
from nearkin.rules.bootstrap import bootstrap_quantiles
from nearkin.shards.queries import chunkwise

Floats = NDArray[np.float64]

_MOST_RESIDUALS = 20_000


class Regressing(Voting):
    """Averages the targets of the rows that vote."""

    _classifies: ClassVar[bool] = False

    @chunkwise
    def predict_interval(self, X: Any, level: float = 0.95) -> tuple[Floats, Floats]:
        """Return (low, high), which hold a new row's own target with about the chance `level`.

        The width comes from the leave-one-out errors of the stored rows, or of 20,000 of them.
        """
        poll = self._poll(X)
        values, reach = self._predictions(poll), self._reach(poll, level)
        return values - reach, values + reach

    def mean_interval(
        self, X: Any, level: float = 0.95, *, draws: int = 1000, random_state: Any = 0
    ) -> tuple[Floats, Floats]:
        """Return (low, high) for the estimate of the mean at each query, by the bootstrap.

        It ignores the bias of smoothing, and says nothing of where a new row's own target will
        fall. `predict_interval` does that.
        """
        library = self._library
        poll = self._poll_points(library, self._read(X)[0]).forgiving()
        tail = (1 - _checked_level(level)) / 2
        low, high = bootstrap_quantiles(
            poll.voters,
            poll.rule.neighborhood,
            poll.question,
            [tail, 1 - tail],
            draws=draws,
            random=np.random.default_rng(random_state),
        )
        return (low[:, 0], high[:, 0]) if library.is_flat else (low, high)

    def _reach(self, poll: Poll, level: float) -> Floats:
        key = "errors", poll.rule, poll.question.k, self.weights
        errors = poll.voters.derived(key, lambda: self._sorted_errors(poll))
        rank = int(np.ceil(_checked_level(level) * (len(errors) + 1) - 1e-9))
        return errors[min(rank, len(errors)) - 1]

    def _sorted_errors(self, poll: Poll) -> Floats:
        library, count = poll.library, poll.voters.count
        places = np.random.default_rng(0).choice(count, min(count, _MOST_RESIDUALS), replace=False)
        own = poll.voters.numbers_at(np.sort(places))
        left_out = self._poll_points(library, library.index.rows[own], own)
        return np.sort(abs(self._predictions(left_out.forgiving()) - library.labels(own)), axis=0)

    def _decide(self, poll: Poll, ballots: Ballots) -> Floats:
        means, undecided = poll.voters.answers[0].average(ballots)
        if undecided:
            means[np.isnan(means)] = answer = float(poll.fallback())
            if np.isnan(answer):
                message = "One or more samples have no neighbors within specified radius; "
                warnings.warn(message + "predicting NaN.", stacklevel=4)
        return means[:, 0] if poll.library.is_flat else means


def _checked_level(level: float) -> float:
    if not 0 < level < 1:
        raise InputError(f"The level is {level}. Pass a fraction between 0 and 1, such as 0.95.")
    return level


class KNeighborsRegressor(Regressing, KSearching, neighbors.KNeighborsRegressor):
    """Predict the weighted mean of the k nearest rows, with scikit-learn's parameters and methods.

    Rows that tie for the k-th place share it, so answers do not depend on row order. `n_jobs=None`
    uses every core. `rule` and `recall` are as for the classifier.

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
        rule: Any = None,
        recall: float = 1.0,
    ) -> None:
        self.n_neighbors, self.weights, self.rule = n_neighbors, weights, rule
        self.metric, self.p, self.metric_params = metric, p, metric_params
        self.algorithm, self.leaf_size = algorithm, leaf_size
        self.n_jobs, self.recall = n_jobs, recall

    @sharding
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Store a copy of the rows. `y` is (rows,) or (rows, outputs).

        `sample_weight` multiplies a row's vote. A row of weight 0 takes no place among the k.
        """
        return self._hold(self._new_library(X), y, sample_weight)
