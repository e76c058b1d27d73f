"""The estimators in which every row within a radius votes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import neighbors

from nearkin.estimators.plain.classifier import Classifying
from nearkin.estimators.plain.regressor import Regressing
from nearkin.estimators.plain.searching import RadiusSearching
from nearkin.estimators.plain.sharding import sharding
from nearkin.rules.ballots import Ballots
from nearkin.rules.neighborhoods import Radius
from nearkin.rules.rule import Rule
from nearkin.rules.voters import Question, Voters
from nearkin.rules.votes import Vote
from nearkin.search.balls import Balls


@dataclass(frozen=True)
class _WeighedRadius(Radius):
    """Weighs the rows by a user's function of an array of distances for each query."""

    function: Callable[[Any], Any] = np.ones_like

    def ballots(self, voters: Voters, question: Question) -> Ballots:
        ballots = super().ballots(voters, question)
        balls = Balls(ballots.offsets, ballots.distances, ballots.rows)
        weights = np.concatenate(list(self.function(balls.pieces(balls.distances.copy()))))
        infinite = np.isposinf(weights)  # Such as 1/0: those rows take the whole vote.
        outvoted = np.bincount(ballots.owners, infinite)[ballots.owners] > 0
        ballots.votes[:] = np.where(outvoted, infinite, weights)
        return ballots


class _InRadius(RadiusSearching):
    rule = None
    weights: Any

    def _radius_rule(self, answer: Any) -> Rule:
        if callable(self.weights):
            return Rule(_WeighedRadius(self.radius, answer, answer is None, self.weights))
        vote = "inverse" if self.weights == "distance" else None
        return Rule(Radius(self.radius, answer, strict=answer is None), vote)

    def _vote(self, rule: Rule) -> Vote:
        return rule.weights


class RadiusNeighborsClassifier(_InRadius, Classifying, neighbors.RadiusNeighborsClassifier):
    """Classify by the vote of all rows within `radius`, with scikit-learn's parameters and methods.

    A split vote goes to the nearer class. `n_jobs=None` uses every core.

    >>> model = RadiusNeighborsClassifier(2, outlier_label="?").fit([[0], [1], [5]], list("aab"))
    >>> model.predict([[2], [9]])
    array(['a', '?'], dtype='<U1')
    """

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        outlier_label: Any = None,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.radius, self.weights, self.outlier_label = radius, weights, outlier_label
        self.metric, self.p, self.metric_params = metric, p, metric_params
        self.algorithm, self.leaf_size = algorithm, leaf_size
        self.n_jobs = n_jobs

    @sharding
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Store a copy of the rows. `y` is (rows,) or (rows, outputs)."""
        self._hold(self._new_library(X), y)
        for label, classes in zip(self.outlier_label_ or (), self._held.classes, strict=False):
            if np.ndim(label):
                raise TypeError(f"An outlier_label is supposed to be a scalar, got {label}.")
            if isinstance(label, str) != isinstance(classes.labels[0], str):
                raise TypeError(
                    f"The dtype of outlier_label {label} is inconsistent with classes "
                    f"{classes.labels} in y."
                )
        return self

    @property
    def outlier_label_(self) -> list[Any] | None:
        """Each output's label for a query with no row within the radius."""
        given, classes = self.outlier_label, self._library.classes
        if isinstance(given, str) and given == "most_frequent":
            return [each.labels[each.sizes.argmax()] for each in classes]
        if given is None or np.isscalar(given):
            return None if given is None else [given] * len(classes)
        if len(given) != len(classes):
            raise ValueError(
                f"The length of outlier_label: {given} is inconsistent with the output length: "
                f"{len(classes)}"
            )
        return list(given)

    def _rule(self) -> Rule:
        labels = self.outlier_label_ if self.__sklearn_is_fitted__() else None
        return self._radius_rule(None if labels is None else tuple(labels))


class RadiusNeighborsRegressor(_InRadius, Regressing, neighbors.RadiusNeighborsRegressor):
    """Predict the weighted mean of all rows within `radius`, as scikit-learn's does.

    A query with no such row gets NaN, with a warning. `KNeighborsRegressor(rule="radius:2")` gives
    it the nearest row's target instead.

    >>> RadiusNeighborsRegressor(2).fit([[10], [11], [14]], [3, 6, 8]).predict([[10.5]])
    array([4.5])
    """

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.radius, self.weights = radius, weights
        self.metric, self.p, self.metric_params = metric, p, metric_params
        self.algorithm, self.leaf_size, self.n_jobs = algorithm, leaf_size, n_jobs

    @sharding
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Store a copy of the rows. `y` is (rows,) or (rows, outputs)."""
        return self._hold(self._new_library(X), y)

    def _rule(self) -> Rule:
        return self._radius_rule(np.nan)
