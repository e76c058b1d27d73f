"""What every estimator with a library of rows shares."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError

from nearkin.errors import InputError
from nearkin.estimators.rows.library import Library
from nearkin.estimators.rows.upkeep import Upkeep
from nearkin.search.searcher import Rows


class Holding(Upkeep):
    """Holds a library, and turns queries into points that it can search."""

    _held: Library

    @property
    def _library(self) -> Library:
        """A call reads this once, as another thread may replace it."""
        try:
            return self._held
        except AttributeError:
            name = type(self).__name__
            raise NotFittedError(f"This {name} instance is not fitted yet. Call fit.") from None

    def __sklearn_is_fitted__(self) -> bool:
        return "_held" in vars(self)

    @property
    def n_samples_fit_(self) -> int:
        """The number of stored rows."""
        return len(self._library)

    @property
    def row_numbers_(self) -> NDArray[np.int64]:
        """The stored rows' numbers, ascending. A row keeps its number for life."""
        library = self._library
        return library.numbers_of(library.slots).copy()

    @property
    def row_ids_(self) -> NDArray[Any] | None:
        """The stored rows' IDs, in the order of `row_numbers_`, if any were given."""
        library = self._library
        return None if library.ids is None else library.ids[library.slots]

    def prepare(self) -> Self:
        """Build the index and compile the search now, so that the first request does not wait."""
        library = self._library
        library.index.prepare(threads=self._threads, k=min(self._usual_k(), len(library)))
        return self

    def _check_fitted_choices(self) -> None:
        """Refuse parameters that do not suit the library, before a save and after a load."""

    def _usual_k(self) -> int:
        return whole(getattr(self, "n_neighbors", None) or 1)

    def _changeable(self) -> Library:
        if getattr(self, "metric", None) == "precomputed":
            raise InputError(
                "Precomputed distances are to a fixed set of rows. Fit on the new set."
            )
        return self._library

    def _keep(self, library: Library) -> None:
        self._held = library

    def _queries(self, library: Library, X: Any) -> tuple[Rows, NDArray[np.int64] | None]:
        """Return the queries, and when they are the stored rows, each one's own slot."""
        if X is None:
            return library.in_use(library.index.rows), library.slots
        return self._read(X)[0], None


def whole(k: Any) -> int:
    """Return a number of neighbours, or raise scikit-learn's error."""
    if type(k) is not int and not isinstance(k, Integral):
        raise TypeError(f"n_neighbors does not take {type(k)} value, enter integer value")
    if int(k) <= 0:
        raise ValueError(f"Expected n_neighbors > 0. Got {k}")
    return int(k)
