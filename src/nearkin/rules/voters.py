"""What a neighbourhood works with: the rows that may vote, and the question put to them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from nearkin.rules.ballots import Ballots
from nearkin.rules.votes import Vote
from nearkin.search.merged import Merged
from nearkin.search.searcher import Rows

Ints = NDArray[np.int64]
Derived = TypeVar("Derived")


@dataclass(slots=True)
class Question:
    """Some queries. For leave-one-out, `own` is the stored row that each may not use."""

    queries: Rows
    own: Ints | None
    k: int
    vote: Vote
    threads: int

    def __len__(self) -> int:
        return self.queries.shape[0]

    def __getitem__(self, which: Any) -> "Question":
        own = None if self.own is None else self.own[which]
        return replace(self, queries=self.queries[which], own=own)


class Voters:
    """The rows of `stored` that may vote: all of them, or those numbered in `chosen`.

    `answers` has `Labels` for each output of a classifier, or one `Targets`.
    """

    def __init__(self, stored: Any, answers: Sequence[Any], chosen: Ints | None = None) -> None:
        self.stored, self.answers, self._chosen = stored, answers, chosen
        self.index = stored if chosen is None else Merged.subset(stored, chosen)
        self.count = len(self.index)
        self._derived: dict[Hashable, Any] = {}

    @cached_property
    def numbers(self) -> Ints:
        """The voting rows, ascending."""
        if self._chosen is not None:
            return self._chosen
        gone = Merged.of(self.stored).gone
        return np.delete(np.arange(self.count + len(gone)), gone)

    def numbers_at(self, places: Ints) -> Ints:
        """Return a few of `numbers`. Shards can, without listing them all."""
        return self.numbers[places]

    @property
    def codes(self) -> Ints:
        """Every stored row's class."""
        return self.answers[0].values

    @cached_property
    def members(self) -> list[Ints]:
        """The voting rows of each class that has any, in class order."""
        codes = self.codes[self.numbers]
        ordered = self.numbers[codes.argsort(kind="stable")]
        return [rows for rows in np.split(ordered, np.bincount(codes).cumsum()) if len(rows)]

    @cached_property
    def firsts(self) -> Ints:
        """The first row of each of `members`."""
        return np.array([rows[0] for rows in self.members])

    @cached_property
    def classes(self) -> Ints:
        """The class of each of `members`."""
        return self.codes[self.firsts]

    @cached_property
    def class_indexes(self) -> list[Merged]:
        """An index for each of `members`."""
        return [Merged.subset(self.stored, rows) for rows in self.members]

    def is_member(self, own: Ints) -> NDArray[np.bool_]:
        """Mark, in (queries, members), the class that each query's own row would vote for."""
        votes = self.answers[0].weights_of(own) > 0
        return (self.codes[own, None] == self.classes) & votes[:, None]

    def derived(self, key: Hashable, work_out: Callable[[], Derived]) -> Derived:
        """Return something that depends on these voters alone, which is worked out once."""
        if key not in self._derived:
            self._derived[key] = work_out()
        return self._derived[key]


class Neighborhood(ABC):
    """Says which stored rows vote on a query. Subclasses are small frozen dataclasses."""

    name: ClassVar[str]
    uses_k: ClassVar[bool] = True
    takes_vote: ClassVar[bool] = True
    needs_classes: ClassVar[bool] = False
    needs_points: ClassVar[bool] = False  # Whether it does arithmetic on the rows.
    by_rank: ClassVar[bool] = False  # Whether it needs only the order of the distances.

    @abstractmethod
    def ballots(self, voters: Voters, question: Question) -> Ballots:
        """Return the votes on each query."""
