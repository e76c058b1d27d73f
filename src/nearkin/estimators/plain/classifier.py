"""The plain classifier."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import neighbors

from nearkin.estimators.plain.polls import Poll
from nearkin.estimators.plain.searching import KSearching
from nearkin.estimators.plain.sharding import sharding
from nearkin.estimators.plain.voting import Voting
from nearkin.rules.ballots import Ballots
from nearkin.shards.queries import chunkwise


class Classifying(Voting):
    """Counts votes for classes."""

    _classifies: ClassVar[bool] = True

    @property
    def classes_(self) -> Any:
        """The labels of the stored rows, sorted. With several outputs, a list of those."""
        library = self._library
        return library.classes[0].labels if library.is_flat else [c.labels for c in library.classes]

    @property
    def outputs_2d_(self) -> bool:
        """Whether `y` had several columns."""
        return not self._library.is_flat

    @chunkwise
    def predict_proba(self, X: Any) -> Any:
        """Return (queries, classes), or a list of those. `X=None` is leave-one-out."""
        poll = self._poll(X)
        batches = poll.count(lambda ballots: self._chances(poll, ballots))
        outputs = batches[0]
        if len(batches) > 1:
            outputs = [np.concatenate(parts) for parts in zip(*batches, strict=True)]
        return outputs[0] if poll.library.is_flat else outputs

    def _chances(self, poll: Poll, ballots: Ballots) -> list[NDArray[np.float64]]:
        outputs = []
        for output, labels in enumerate(poll.voters.answers):
            winners, chances, undecided = labels.elect(ballots, with_chances=True)
            if undecided:
                label = _fallback(poll, output)
                chances[winners < 0] = known = poll.library.classes[output].labels == label
                if not known.any():
                    message = (
                        f"Outlier label {label} is not in training classes. All class "
                        "probabilities of outliers will be assigned with 0."
                    )
                    warnings.warn(message, stacklevel=4)
            outputs.append(chances)
        return outputs

    def _decide(self, poll: Poll, ballots: Ballots) -> NDArray[Any]:
        outputs = []
        for output, labels in enumerate(poll.voters.answers):
            winners, _, undecided = labels.elect(ballots, with_chances=False)
            names = poll.library.classes[output].labels
            if undecided:
                names = _with_label(names, _fallback(poll, output))
            outputs.append(names[winners])
        return outputs[0] if poll.library.is_flat else np.column_stack(outputs)


def _fallback(poll: Poll, output: int) -> Any:
    answer = poll.fallback()
    if isinstance(answer, tuple):
        return answer[output]
    # A rule's name cannot tell the label "1" from the label 1.
    labels = poll.library.classes[output].labels
    return next((label for label in labels if str(label) == str(answer)), answer)


def _with_label(labels: NDArray[Any], label: Any) -> NDArray[Any]:
    """Put one more label last, in a type that changes none of them."""
    if isinstance(labels[0], str):
        return np.append(labels, str(label))
    return np.append(labels.astype(object) if isinstance(label, str) else labels, label)


class KNeighborsClassifier(Classifying, KSearching, neighbors.KNeighborsClassifier):
    """Classify by the vote of the k nearest rows, with scikit-learn's parameters and methods.

    Rows that tie for the k-th place share it, and a split vote goes to the nearer class, so
    answers do not depend on row order. `n_jobs=None` uses every core.

    `rule` takes the place of `weights`: a name such as "triangular" or "radius:0.5+balanced", or
    an object from `nearkin.rules`. `class_weight` is "balanced" or a dictionary, and multiplies
    each row's vote. `recall` under 1 makes the search approximate.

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
        rule: Any = None,
        class_weight: Any = None,
        recall: float = 1.0,
    ) -> None:
        self.n_neighbors, self.weights, self.rule = n_neighbors, weights, rule
        self.metric, self.p, self.metric_params = metric, p, metric_params
        self.algorithm, self.leaf_size = algorithm, leaf_size
        self.n_jobs, self.recall, self.class_weight = n_jobs, recall, class_weight

    @sharding
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Store a copy of the rows. `y` is (rows,) or (rows, outputs).

        `sample_weight` multiplies a row's vote. A row of weight 0 takes no place among the k.
        """
        return self._hold(self._new_library(X), y, sample_weight)
