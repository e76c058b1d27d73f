"""Adding and removing stored rows, with no refit."""

import os
import threading
from numbers import Integral, Real
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearkin.errors import InputError
from nearkin.estimators.rows.admission import EVICTIONS, distant, misclassified
from nearkin.estimators.rows.labels import checked_ids, checked_weights, checked_y
from nearkin.estimators.rows.library import Arrivals, Library
from nearkin.search.searcher import Rows
from nearkin.threads import thread_count

# Locks are kept apart from the estimators, which must pickle and copy.
_LOCKS: WeakKeyDictionary[Any, threading.Lock] = WeakKeyDictionary()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_LOCKS.clear)


class Upkeep:
    """`add` and `remove`. Each puts a whole new library in place, or else changes nothing."""

    n_jobs: int | None

    @property
    def _threads(self) -> int:
        return thread_count(self.n_jobs)

    def add(
        self,
        X: Any,
        y: Any = None,
        *,
        sample_weight: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        admit: str | float = "all",
        max_rows: int | None = None,
        evict: str = "oldest",
    ) -> Self:
        """Store more rows. Scaling, weights and k stay as they are, and new classes are welcome.

        Rows are considered in order, and each one admitted takes the next unused number. `admit`
        is "all", "misclassified" for those that the model then gets wrong, or a distance that a
        row must exceed from every stored row of its class. Then, while over `max_rows`, the
        "oldest" row is evicted, or the most "crowded", which is nearest to a classmate. A class's
        last row always stays. Other threads may predict meanwhile.
        """
        _check_policy(admit, max_rows, evict)
        with _LOCKS.setdefault(self, threading.Lock()):
            library = self._changeable()
            ids = self._ids_in(X) if ids is None else ids
            new = self._arrivals(library, X, y, sample_weight, ids)
            if admit == "misclassified":
                library = misclassified(library, new, self._guesses)
            elif admit != "all":
                library = distant(library, new, float(admit), self._threads)
            elif len(new):
                library = library.added(new)
            if max_rows is not None and len(library) > max_rows:
                library = library.removed(EVICTIONS[evict](library, max_rows, self._threads))
            self._keep(library)
        return self

    def remove(self, rows: ArrayLike = (), *, ids: ArrayLike = ()) -> Self:
        """Remove the stored rows with these numbers, and all with these IDs.

        Other rows keep their numbers. A class, a category or a word goes with the last row that
        has it. If any row is not there, none is removed.
        """
        with _LOCKS.setdefault(self, threading.Lock()):
            library = self._changeable()
            slots = np.union1d(_numbered(library, rows), _identified(library, ids))
            if len(slots) == len(library):
                raise InputError(
                    "That would remove every stored row. Keep one, or fit a new model."
                )
            if len(slots):
                self._keep(library.removed(slots))
                self._forget(library, slots)
        return self

    def _arrivals(self, library: Library, X: Any, y: Any, weights: Any, ids: Any) -> Arrivals:
        points, cells = self._read(X)
        count = points.shape[0]
        if library.answers is None:
            if y is not None or weights is not None:
                raise InputError("This model stores no answers. Pass the rows alone.")
            return Arrivals(points, cells, ids=checked_ids(ids, count))
        y = checked_y(y, count, bool(library.classes))
        y = y[:, None] if y.ndim == 1 else y
        if y.shape[1] != library.answers.shape[1]:
            raise InputError(
                f"y has {y.shape[1]} columns, but the model has {library.answers.shape[1]}."
            )
        return Arrivals(points, cells, y, checked_weights(weights, count), checked_ids(ids, count))

    def _ids_in(self, X: Any) -> Any:
        """Return the IDs that are among the rows' own columns, if any are."""
        return None

    def _changeable(self) -> Library:
        """Return the library as it stands."""
        raise NotImplementedError

    def _keep(self, library: Library) -> None:
        """Put the library in place, if the model can work with it."""
        raise NotImplementedError

    def _forget(self, before: Library, slots: NDArray[np.int64]) -> None:
        """Erase the categories and words that only the rows in these slots had."""

    def _read(self, X: Any) -> tuple[Rows, Rows | None]:
        """Return checked rows as points, and as they came if that is something else."""
        raise NotImplementedError

    def _guesses(self, library: Library, new: Arrivals) -> NDArray[Any]:
        """Return the classes that a model with this library would give the rows."""
        raise NotImplementedError


def _check_policy(admit: Any, max_rows: Any, evict: Any) -> None:
    if admit not in ("all", "misclassified") and not (
        isinstance(admit, Real) and float(admit) >= 0
    ):
        raise InputError(
            f"admit is {admit!r}. Pass all, misclassified, or a distance of 0 or more."
        )
    if max_rows is not None and not (isinstance(max_rows, Integral) and int(max_rows) > 0):
        raise InputError(f"max_rows is {max_rows!r}. Pass a whole number from 1 up.")
    if evict not in EVICTIONS:
        raise InputError(f"evict is {evict!r}. Choose from {', '.join(EVICTIONS)}.")


def _numbered(library: Library, rows: Any) -> NDArray[np.int64]:
    numbers = np.ravel(list(rows) if isinstance(rows, set | frozenset) else rows)
    if numbers.size and numbers.dtype.kind not in "iu":
        raise InputError(
            f"Row numbers are whole numbers, such as explain shows, but these are {numbers.dtype}. "
            "For IDs, pass ids=."
        )
    slots = library.slots_of(numbers.astype(np.int64))
    if (slots < 0).any():
        raise InputError(f"The model has no row {numbers[slots < 0][0]}. It may have been removed.")
    return slots


def _identified(library: Library, ids: Any) -> NDArray[np.int64]:
    wanted = set(ids if isinstance(ids, set | frozenset) else np.ravel(np.array(ids, object)))
    if not wanted:
        return np.empty(0, np.int64)
    if library.ids is None:
        raise InputError("The model holds no IDs. Name the rows by their numbers.")
    stored = library.in_use(library.ids).tolist()
    if absent := wanted.difference(stored):
        raise InputError(f"No stored row has the ID {min(absent, key=str)!r}.")
    return library.slots[[each in wanted for each in stored]]
