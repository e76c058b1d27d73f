"""What classifiers and regressors share: putting queries to the vote under a rule."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from nearkin.errors import InputError
from nearkin.estimators.explanation import Details, Explanation
from nearkin.estimators.plain.holding import Holding, whole
from nearkin.estimators.plain.polls import Poll
from nearkin.estimators.plain.reasons import details, explanations
from nearkin.estimators.rows.labels import (
    Classes,
    check_class_weight,
    checked_weights,
    checked_y,
    row_weights,
)
from nearkin.estimators.rows.library import Arrivals, Library
from nearkin.rules.ballots import Ballots
from nearkin.rules.neighborhoods import Nearest
from nearkin.rules.rule import Rule, as_rule
from nearkin.rules.tally import Neighborhoods, neighborhoods
from nearkin.rules.voters import Question, Voters
from nearkin.rules.votes import Vote, any_weights
from nearkin.shards.queries import chunkwise


class Voting(Holding):
    """Finds the rows that vote on each query. Subclasses count the votes."""

    _classifies: ClassVar[bool]
    class_weight: Any = None
    n_neighbors: Any
    rule: Any
    weights: Any = None

    def _hold(self, library: Library, y: Any, sample_weight: Any = None) -> Self:
        """Keep the rows with their answers, if the parameters suit them."""
        y = checked_y(y, len(library), self._classifies)
        answers, classes = y.reshape(len(y), -1), ()
        if self._classifies:
            classes, codes = zip(*map(Classes.of, answers.T), strict=True)
            answers = np.column_stack(codes)
        if self.class_weight is not None:
            check_class_weight(self.class_weight, classes)
        weights = checked_weights(sample_weight, len(y))
        library = replace(
            library, answers=answers, classes=classes, is_flat=y.ndim == 1, weights=weights
        )
        self._voters(library, self._rule())
        self._held = library
        return self

    def _check_fitted_choices(self) -> None:
        library = self._library
        if library.answers is None or bool(library.classes) != self._classifies:
            raise ValueError("The stored answers are not for this kind of model.")
        if self.class_weight is not None:
            row_weights(
                self.class_weight, library.classes, np.zeros((1, len(library.classes)), int)
            )
        self._rule()
        self._usual_k()
        super()._check_fitted_choices()

    def stored_rows(self) -> tuple[Any, NDArray[Any]]:
        """Return a copy of the stored rows and their answers, in the order of `row_numbers_`."""
        library = self._library
        return library.rows[library.slots], library.labels(library.slots)

    def prepare(self) -> Self:
        """Build the index and compile the search now, so that the first request does not wait."""
        library, rule = self._library, self._rule()
        voters = self._voters(library, rule)
        k = min(self._usual_k(), voters.count)
        voters.index.prepare(threads=self._threads, k=k)
        row = voters.stored.rows[voters.numbers_at(np.arange(1))]
        self._predictions(self._poll_points(library, row, None, k).forgiving())
        voters.index.tied(row, np.zeros(1), voters.answers[0].payload)  # A long tie needs this.
        return self

    @chunkwise
    def predict(self, X: Any) -> NDArray[Any]:
        """Return each query's answer, in the form that `y` had. `X=None` is leave-one-out."""
        is_one = type(X) is np.ndarray and X.shape[:1] == (1,)
        if is_one and self.class_weight is None and hasattr(self, "n_neighbors"):
            return self._predict_one(X)
        return self._predictions(self._poll(X))

    def _predict_one(self, X: NDArray[Any]) -> NDArray[Any]:
        """Set a poll up once for all single requests, since that takes as long as their count."""
        library, choices = self._library, (self.n_neighbors, self.rule, self.weights)
        points, known = self._read(X)[0], library.remembered.get(choices)
        if known is None:
            poll = self._poll_points(library, points)
            if type(poll.rule.neighborhood) is Nearest and poll.question.k < poll.voters.count:
                blank = replace(poll.question, queries=None)
                library.remembered[choices] = poll.voters, poll.rule, blank
            return self._predictions(poll)
        voters, rule, question = known
        ballots = neighborhoods(voters.index, points, question.k, self._threads).ballots(
            question.vote
        )
        return self._decide(Poll(library, voters, rule, question), ballots)

    def predict_each_k(self, X: Any, ks: Sequence[int]) -> NDArray[Any]:
        """Return what `predict` would at each of `ks`, as (len(ks), queries), from one search.

        Only a rule that is a plain vote of the k nearest can share its search.
        """
        ks = [whole(k) for k in ks]
        return self._each_k(self._poll(X, max(ks)), ks)

    def _each_k(self, poll: Poll, ks: Sequence[int]) -> NDArray[Any]:
        if not isinstance(poll.rule.neighborhood, Nearest):
            polls = (replace(poll, question=replace(poll.question, k=k)) for k in ks)
            return np.array([self._predictions(each) for each in polls])

        def decide(near: Neighborhoods) -> list[NDArray[Any]]:
            return [self._decide(poll, near.first(k).ballots(poll.question.vote)) for k in ks]

        return np.concatenate(poll.nearest(decide), axis=1)

    def predict_details(self, X: Any, level: float = 0.9) -> Details:
        """Return predictions with their probabilities or intervals, and flags, from one search."""
        return details(self, self._poll(X), level)

    def explain(self, X: Any) -> list[Explanation]:
        """Return the stored rows and weights behind each query's answer."""
        library = self._library
        points, cells = self._read(X)
        return explanations(
            self, self._poll_points(library, points), points if cells is None else cells
        )

    def _predictions(self, poll: Poll) -> NDArray[Any]:
        parts = poll.count(lambda ballots: self._decide(poll, ballots))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _decide(self, poll: Poll, ballots: Ballots) -> NDArray[Any]:
        """Return the prediction for each query of the ballots."""
        raise NotImplementedError

    def _guesses(self, library: Library, new: Arrivals) -> NDArray[Any]:
        k = min(self._usual_k(), self._voters(library, self._rule()).count)
        return self._predictions(self._poll_points(library, new.points, None, k).forgiving())

    def _rule(self) -> Rule:
        if self.rule is None:
            return as_rule("inverse" if self.weights == "distance" else "majority")
        if self.weights not in ("uniform", None):
            raise InputError(f"Pass rule={self.rule!r} or weights={self.weights!r}, not both.")
        return as_rule(self.rule)

    def _vote(self, rule: Rule) -> Vote:
        return any_weights(self.weights) if callable(self.weights) else rule.weights

    def _voters(self, library: Library, rule: Rule) -> Voters:
        if self.rule is not None or self.weights == "distance":
            rule.check(library.index.metric, self._classifies, library.answers.shape[1])
        return library.voters(self.class_weight, rule.balanced)

    def _poll(self, X: Any, k: int | None = None) -> Poll:
        library = self._library
        return self._poll_points(library, *self._queries(library, X), k)

    def _poll_points(
        self, library: Library, points: Any, own: Any = None, k: int | None = None
    ) -> Poll:
        rule, k = self._rule(), k or self._usual_k()
        voters = self._voters(library, rule)
        if k > (available := voters.count - (own is not None)):
            if not available:
                raise ValueError("Leaving a row out needs at least 2 rows, but n_samples = 1.")
            if rule.neighborhood.uses_k:
                message = f"n_neighbors is {k}, but only {available} rows can vote, so all do."
                warnings.warn(message, stacklevel=4)
            k = available
        return Poll(
            library, voters, rule, Question(points, own, k, self._vote(rule), self._threads)
        )
