"""The stored rows of a plain estimator, with their answers.

A library never changes. Adding and removing rows give a new one, so a call that reads one library
sees one set of rows, whatever other threads do. A row's slot is its place in the arrays here. A
removed row leaves its slot unused until the library is packed; its number is never used again.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.estimators.rows.growing import appended
from nearkin.estimators.rows.labels import Classes, row_weights
from nearkin.rules.answers import Labels, Targets
from nearkin.rules.voters import Voters
from nearkin.search import Index
from nearkin.search.merged import Merged, index_like
from nearkin.search.searcher import Rows
from nearkin.stored import require, stored

Ints = NDArray[np.int64]

_PER_ROW = ("numbers", "answers", "weights", "ids", "cells")


@dataclass(slots=True)
class Arrivals:
    """Checked rows, on their way into a model. `y` is (rows, outputs)."""

    points: Rows
    cells: Rows | None = None
    y: NDArray[Any] | None = None
    weights: NDArray[np.float64] | None = None
    ids: NDArray[Any] | None = None

    def __len__(self) -> int:
        return self.points.shape[0]

    def take(self, which: Any) -> "Arrivals":
        """Return some of the rows."""
        parts = self.cells, self.y, self.weights, self.ids
        return Arrivals(self.points[which], *(p if p is None else p[which] for p in parts))


@dataclass(frozen=True)
class Library:
    """Rows as the index sees them, and for each slot whatever else is known of it.

    `answers` is (slots, outputs): targets, or codes into each output's `classes`. `cells` are the
    rows as they came, where the index holds something else. With no `numbers`, a row's number is
    its slot. `issued` is the number that the next row will get.
    """

    index: Any
    issued: int
    numbers: Ints | None = None
    answers: Any = None
    classes: tuple[Classes, ...] = ()
    is_flat: bool = True
    weights: NDArray[np.float64] | None = None
    ids: NDArray[Any] | None = None
    cells: Rows | None = None

    def __len__(self) -> int:
        return len(self.index)

    def __reduce__(self) -> tuple[Any, ...]:
        return Library, _values(self.packed())

    @property
    def size(self) -> int:
        """The number of slots, used or not."""
        return len(self.index) + len(Merged.of(self.index).gone)

    @cached_property
    def slots(self) -> Ints:
        """The slots in use, ascending."""
        return self.oldest(len(self))

    def oldest(self, count: int) -> Ints:
        """Return the first `count` slots in use."""
        gone, places = Merged.of(self.index).gone, np.arange(min(count, len(self)))
        return places + (gone - np.arange(len(gone))).searchsorted(places, "right")

    def numbers_of(self, slots: Ints) -> Ints:
        """Return the numbers of the rows in these slots."""
        return slots if self.numbers is None else self.numbers[slots]

    def slots_of(self, numbers: Ints) -> Ints:
        """Return the slots of the rows with these numbers, and -1 where there is no such row."""
        slots = numbers if self.numbers is None else self.numbers.searchsorted(numbers)
        slots = slots.clip(0, self.size - 1)
        found = (self.numbers_of(slots) == numbers) & ~Merged.of(self.index).is_gone(slots)
        return np.where(found, slots, -1)

    def in_use(self, values: Any) -> Any:
        """Return the entries of the slots in use."""
        return values if self.size == len(self) else values[self.slots]

    @property
    def rows(self) -> Rows:
        """Each slot's row as it came."""
        return self.index.rows if self.cells is None else self.cells

    def labels(self, slots: Any) -> NDArray[Any]:
        """Return these slots' answers in the form that `y` had."""
        answers = self.answers[slots]
        if self.classes:
            outputs = zip(self.classes, answers.T, strict=True)
            answers = np.column_stack([each.labels[codes] for each, codes in outputs])
        return answers[:, 0] if self.is_flat else answers

    def voters(self, class_weight: Any = None, balanced: bool = False) -> Voters:
        """Return the rows of weight above 0, with their answers."""
        key = class_weight and str(class_weight), balanced
        if (voters := self.remembered.get(key)) is None:
            voters = self.remembered[key] = self._enrol(class_weight, balanced)
        return voters

    @cached_property
    def remembered(self) -> dict[Any, Any]:
        """What has been worked out for these rows, under some choice of parameters."""
        return {}

    def _enrol(self, class_weight: Any, balanced: bool) -> Voters:
        weights = self.vote_weights(class_weight, balanced)
        if weights is not None:
            weights = weights / checked_top(self.in_use(weights).max())
        return self.voters_of(weights)

    def vote_weights(self, class_weight: Any, balanced: bool) -> NDArray[np.float64] | None:
        """Return what multiplies each slot's vote, if anything does."""
        weights = self.weights
        for each in (class_weight, "balanced" if balanced else None):
            if each is not None:
                factors = row_weights(each, self.classes, self.answers)
                weights = factors if weights is None else weights * factors
        return weights

    def voters_of(self, weights: NDArray[np.float64] | None) -> Voters:
        """Return the rows whose weight here is above 0, with their answers."""
        chosen = None
        if weights is not None and not (used := self.in_use(weights)).all():
            chosen = self.slots[used > 0]
        outputs = zip(self.answers.T, self.classes, strict=False)
        answers: list[Any] = [Labels(codes, len(each), weights) for codes, each in outputs]
        return Voters(self.index, answers or [Targets(self.answers, weights)], chosen)

    def added(self, new: Arrivals) -> "Library":
        """Return the library with these rows after its own."""
        count, old = len(new), {name: getattr(self, name) for name in _PER_ROW}
        more = {"weights": new.weights, "ids": new.ids, "cells": new.cells, "answers": new.y}
        more["numbers"] = None if self.numbers is None else self.issued + np.arange(count)
        classes = self.classes
        if classes and new.y is not None:
            joined = [each.joined(y) for each, y in zip(classes, new.y.T, strict=True)]
            classes = tuple(each for each, _ in joined)
            old["answers"] = self._recoded(classes)
            more["answers"] = np.column_stack([codes for _, codes in joined])
        for name, blank in (("weights", 1.0), ("ids", None)):
            sides = (old[name], self.size), (more[name], count)
            old[name], more[name] = both_or_neither(*sides, blank)
        grown = {name: appended(old[name], more[name]) for name in old if old[name] is not None}
        index = Merged.of(self.index).added(new.points)
        return replace(self, index=index, issued=self.issued + count, classes=classes, **grown)

    def removed(self, slots: Ints) -> "Library":
        """Return the library without the rows in these slots, which ascend."""
        classes = tuple(
            each.without(self.answers[slots, output]) for output, each in enumerate(self.classes)
        )
        index = Merged.of(self.index).removed(slots)
        rest = replace(self, index=index, classes=classes, answers=self._recoded(classes))
        return rest.packed() if 4 * len(index.gone) > len(index) else rest

    def _recoded(self, classes: tuple[Classes, ...]) -> Any:
        if list(map(len, classes)) == list(map(len, self.classes)):
            return self.answers
        outputs = zip(self.classes, classes, self.answers.T, strict=True)
        return np.column_stack([now.places(before.labels)[codes] for before, now, codes in outputs])

    def packed(self) -> "Library":
        """Return the same rows in one index, with no trace of those that were removed."""
        if not isinstance(self.index, Merged):
            return self
        old = {name: getattr(self, name) for name in _PER_ROW}
        kept = {name: self.in_use(values) for name, values in old.items() if values is not None}
        if self.size > len(self):
            kept["numbers"] = self.numbers_of(self.slots)
        return replace(self, index=index_like(self.index, self.in_use(self.index.rows)), **kept)

    def saved(self) -> "SavedLibrary":
        """Return the form that a model file holds."""
        return SavedLibrary(*_values(self.packed()))


@stored("plain.library")
@dataclass(frozen=True)
class SavedLibrary(Library):
    """A packed library that is checked whole, as kernels check no bounds."""

    def __post_init__(self) -> None:
        count, numbers = len(self.index), self.numbers
        arrays = [getattr(self, name) for name in _PER_ROW]
        sound: Any = count and all(each is None or each.shape[:1] == (count,) for each in arrays)
        if numbers is None:
            sound = sound and self.issued == count
        else:
            sound = sound and are_numbers(numbers, self.issued)
        if self.weights is not None:
            sound = sound and self.weights.ndim == 1 and (self.weights >= 0).all()
        if self.answers is not None:
            sound = sound and self.answers.ndim == 2 and self.answers.shape[1] > 0
        if sound and self.classes:
            outputs = zip(self.classes, self.answers.T, strict=True)
            sound = all(each.fits(codes) for each, codes in outputs)
        if not sound:
            raise ValueError("the stored rows do not agree with their answers")

    def check_loaded(self) -> None:
        require(isinstance(self.index, Index), "the rows have no index")
        require(self.rows.ndim == 2 and self.rows.shape[1], "the rows are not a table")
        require(self.rows.dtype.kind in "biuf", "the rows are not numbers")
        require(self.ids is None or self.ids.ndim == 1, "the IDs are not a list")
        if self.weights is not None:
            checked_top(self.weights.max())
        if self.answers is not None:
            are_targets = self.answers.dtype == np.float64 and np.isfinite(self.answers).all()
            require(self.classes or are_targets, "the targets are not numbers")
            require(not self.is_flat or self.answers.shape[1] == 1, "the outputs are not one")

    def opened(self) -> Library:
        """Return the library, which need not be checked again as it changes."""
        return Library(*_values(self))


def checked_top(weight: float) -> float:
    """Return the largest of the rows' weights, by which all are divided, unless it is 0."""
    if not weight:
        raise ValueError("Every row's weight is zero. Give at least one a non-zero weight.")
    return weight


def are_numbers(numbers: NDArray[Any], issued: int) -> bool:
    """Whether these can be rows' numbers: whole, ascending, and from 0 to under `issued`."""
    is_list = numbers.ndim == 1 and numbers.dtype.kind == "i"
    return bool(
        is_list and numbers[0] >= 0 and numbers[-1] < issued and (numbers[1:] > numbers[:-1]).all()
    )


def both_or_neither(old: tuple[Any, int], new: tuple[Any, int], blank: Any) -> list[Any]:
    """Given each side's values and its count of rows, fill in blanks if only one has any."""
    if old[0] is None and new[0] is None:
        return [None, None]
    return [np.full(count, blank) if values is None else values for values, count in (old, new)]


def _values(library: Library) -> tuple[Any, ...]:
    return tuple(getattr(library, each.name) for each in fields(library))
