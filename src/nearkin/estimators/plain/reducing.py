"""Applying a prototype method to a plain classifier's library."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nearkin.errors import InputError
from nearkin.estimators.rows.labels import Classes
from nearkin.estimators.rows.library import Library
from nearkin.search.merged import index_like
from nearkin.search.searcher import Rows


def reduced(library: Library, method: Any, cells_of: Callable[[Rows], Rows] | None) -> Library:
    """Return a packed library with the rows that `method` keeps, or with those that it makes.

    Made rows take new numbers. `cells_of` turns their points into rows as a user would give them.
    """
    points, codes = method.fit_resample(library.index.rows, library.answers[:, 0])
    if (kept := getattr(method, "sample_indices_", None)) is not None:
        return library.removed(np.setdiff1d(library.slots, kept)).packed()
    has_levels = hasattr(getattr(library.index.metric, "metric", None), "nominal")
    if has_levels or (library.cells is not None and cells_of is None):
        raise InputError(
            f"{type(method).__name__} averages rows, which this metric does not allow. "
            "Choose a method that keeps rows, or another metric."
        )
    classes, codes = Classes.of(library.classes[0].labels[codes])
    return Library(
        index_like(library.index, points),
        library.issued + len(codes),
        numbers=library.issued + np.arange(len(codes)),
        answers=codes[:, None],
        classes=(classes,),
        cells=cells_of(points) if cells_of and library.cells is not None else None,
    )
