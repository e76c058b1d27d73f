"""One call's queries, put to the vote a bounded batch at a time."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from nearkin.errors import InputError
from nearkin.estimators.rows.library import Library
from nearkin.rules.ballots import Ballots
from nearkin.rules.neighborhoods import Nearest, Radius, search
from nearkin.rules.rule import Rule
from nearkin.rules.tally import Neighborhoods
from nearkin.rules.voters import Question, Voters
from nearkin.search.balls import in_batches
from nearkin.threads import run_spans

Reading = TypeVar("Reading")

_SEARCHED_PLACES = 1 << 21
_COUNTED_PLACES = 1 << 16  # Few enough to stay in the cache.


@dataclass(slots=True)
class Poll:
    """Some queries, the rows that may vote on them, and the rule."""

    library: Library
    voters: Voters
    rule: Rule
    question: Question
    warns: bool = True

    def forgiving(self) -> "Poll":
        """Return the poll for our own use: an empty ball goes quietly to the nearest row."""
        place = self.rule.neighborhood
        if isinstance(place, Radius):
            place = replace(place, answer=None, strict=False)
        return replace(self, rule=replace(self.rule, neighborhood=place), warns=False)

    def count(self, read: Callable[[Ballots], Reading]) -> list[Reading]:
        """Return what `read` makes of the ballots of each batch of queries, in order."""
        question, place = self.question, self.rule.neighborhood
        if isinstance(place, Nearest) or not len(question):
            return self.nearest(lambda near: read(near.ballots(question.vote)))
        readings, empty = [], 0
        for _, ballots in in_batches(len(question), self._ballots):
            readings.append(read(ballots))
            empty += ballots.empty_balls
        if empty and self.warns and isinstance(place, Radius) and place.answer is None:
            rows = "1 query has" if empty == 1 else f"{empty:,} queries have"
            message = f"{rows} no stored row within the radius, so the nearest row decides."
            warnings.warn(message, stacklevel=4)
        return readings

    def _ballots(self, batch: slice) -> Ballots:
        return self.rule.neighborhood.ballots(self.voters, self.question[batch])

    def nearest(self, read: Callable[[Neighborhoods], Reading]) -> list[Reading]:
        """Return what `read` makes of the k nearest rows of each batch of queries, in order."""
        question, places = self.question, self.question.k + 8
        if question.queries.shape[0] * places <= _COUNTED_PLACES:
            return [read(search(self.voters, question, question.k))]

        def count(some: Question) -> list[Reading]:
            near, span = search(self.voters, some, some.k), max(1, _COUNTED_PLACES // places)
            # A user's own function may not be safe to call from several threads.
            threads = some.threads if some.vote is self.rule.weights else 1
            return run_spans(lambda i, j: read(near[i:j]), len(some), threads, span=span)

        size = max(1, _SEARCHED_PLACES // places)
        starts = range(0, len(question), size)
        return [each for start in starts for each in count(question[start : start + size])]

    def fallback(self) -> Any:
        """Return the answer for a query on which no row votes, or refuse it."""
        place = self.rule.neighborhood
        if not isinstance(place, Radius):
            raise ValueError(
                "All neighbors of some sample is getting zero weights. Change the weights function "
                "so that each query has a neighbour of weight above zero."
            )
        if place.answer is None:
            raise InputError(
                "No neighbors found within the radius for some queries. Use a larger radius, or "
                "name an answer for such outliers."
            )
        return place.answer
