"""Masks as stacks of slices, and the box round what they mark."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearkin.errors import InputError


def as_stack(image: ArrayLike) -> NDArray[Any]:
    """Return the image as (rows, columns, slices)."""
    if np.ndim(image) not in (2, 3):
        raise InputError(f"The shape is {np.shape(image)}. Pass a grey picture or a volume.")
    return np.atleast_3d(image)


def bounds(mask: NDArray[np.bool_]) -> tuple[slice, ...]:
    """Return the smallest box that holds the mask."""
    axes = range(mask.ndim)
    spans = (np.flatnonzero(mask.any(axis=tuple(set(axes) - {axis}))) for axis in axes)
    return tuple(slice(span[0], span[-1] + 1) if len(span) else slice(0) for span in spans)
