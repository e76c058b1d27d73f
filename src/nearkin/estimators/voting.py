"""What the plain classifier and regressor share: weighted rows, and the votes of the nearest."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, check_consistent_length, gen_batches

from nearkin.estimators.searching import Searching
from nearkin.rules.tally import Neighborhoods, any_weights, neighborhoods
from nearkin.rules.votes import VOTES, Vote

_BATCH_VALUES = 1 << 21


class Voting(Searching):
    """Finds the rows that vote on each query, a bounded batch of queries at a time."""

    rule: str | None
    weights: Any

    def _store_labelled(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> NDArray[Any]:
        """Store the rows and their weights, and return `y` as an array."""
        if y is None:
            raise ValueError(
                f"This {type(self).__name__} estimator requires y to be passed, "
                "but the target y is None."
            )
        self._vote()
        y = check_array(y, ensure_2d=False, dtype=None, input_name="y")
        self._store(X)
        check_consistent_length(self._fit_X, y)
        self._sample_weight = None if sample_weight is None else _weights(sample_weight, len(y))
        return y

    def _enrol(self, weights: NDArray[np.float64] | None) -> NDArray[np.float64]:
        """Set aside rows of weight 0, which take no place in a vote. Return the others' weights."""
        self._voters, self._voter_index = np.s_[:], self._index
        if weights is None:
            return np.ones(self.n_samples_fit_)
        if not weights.any():
            raise ValueError("Every row's weight is zero. Give at least one a non-zero weight.")
        if not weights.all():
            self._voters = np.flatnonzero(weights)
            self._voter_index = self._index_of(self._index.rows[self._voters])
        return weights[self._voters] / weights.max()

    def _vote(self) -> Vote:
        if self.rule is None:
            if callable(self.weights):
                return any_weights(self.weights)
            return VOTES["inverse" if self.weights == "distance" else "majority"]
        if self.rule not in VOTES:
            raise ValueError(f"There is no rule {self.rule!r}. Choose from {', '.join(VOTES)}.")
        if self.weights not in ("uniform", None):
            raise ValueError(f"Pass rule={self.rule!r} or weights={self.weights!r}, not both.")
        return VOTES[self.rule]

    def _ballots(self, X: Any) -> Iterator[tuple[Neighborhoods, NDArray[np.float64]]]:
        """Yield the neighbourhoods of each batch of queries, with the weights of their places."""
        queries, own = self._queries(X)
        index, vote, k = self._voter_index, self._vote(), self._whole(self.n_neighbors)
        if index is not self._index and own is not None:
            own = np.full(len(own), -1)
            own[self._voters] = np.arange(len(index))
        if k > (available := len(index) - (own is not None)):
            if not available:
                raise ValueError("Leaving a row out needs at least 2 rows, but n_samples = 1.")
            message = f"n_neighbors is {k}, but only {available} rows can vote, so all of them do."
            warnings.warn(message, stacklevel=3)
            k = available
        count, size = queries.shape[0], max(1, _BATCH_VALUES // (k + 8 + self._answer_width))
        for batch in gen_batches(count, size) if count > size else [np.s_[:]]:
            some = queries[batch]
            if self.metric == "precomputed":
                some = some[:, self._voters]
            near = neighborhoods(index, some, k, self._threads, None if own is None else own[batch])
            yield near, near.weights(vote)

    _answer_width: int


def _weights(given: ArrayLike, rows: int) -> NDArray[np.float64]:
    given = np.full(rows, given) if np.isscalar(given) else given
    weights = check_array(
        given, ensure_2d=False, dtype=np.float64, copy=True, ensure_non_negative=True,
        input_name="sample_weight",
    )  # fmt: skip
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {rows} rows.")
    return weights
