"""The shape of a mask's largest component."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from nearkin.extras import require
from nearkin.features.images.masks import as_stack, bounds

SHAPE_FEATURES = (
    *("area", "perimeter", "circularity", "eccentricity", "axis_ratio", "solidity", "extent"),
    *(f"hu{moment}" for moment in range(1, 8)),
)


def shape(mask: ArrayLike, spacing: tuple[float, float] | None = None) -> dict[str, float]:
    """Return the `SHAPE_FEATURES` of the largest component; NaN if the mask is empty.

    `spacing` is the distance between rows and between columns; without it, lengths are in pixels.
    A volume, (rows, columns, slices), is measured in the slice where it is largest.
    """
    measure = require("skimage.measure", "images", "Measuring a shape")
    inside = as_stack(mask) > 0
    if not inside.any():
        return dict.fromkeys(SHAPE_FEATURES, np.nan)
    down, across = spacing or (1.0, 1.0)
    part = _largest_component(inside[bounds(inside)])
    area, step = part.sum() * down * across, min(down, across)
    [region] = measure.regionprops(_with_square_pixels(part, down / step, across / step))
    perimeter, major = _crofton(part, down, across), region.axis_major_length
    found = [
        area,
        perimeter,
        4 * np.pi * area / perimeter**2,
        region.eccentricity,
        region.axis_minor_length / major if major else 1,
        region.solidity,
        region.extent,
        *region.moments_hu,
    ]
    return dict(zip(SHAPE_FEATURES, map(float, found), strict=True))


def _largest_component(inside: NDArray[np.bool_]) -> NDArray[np.bool_]:
    touching = np.zeros((3, 3, 3))
    touching[:, :, 1] = 1  # By a side or a corner, within a slice.
    parts, _ = ndimage.label(inside, touching)
    largest = parts == np.bincount(parts[inside]).argmax()
    return largest[bounds(largest)][:, :, 0]


def _crofton(part: NDArray[np.bool_], down: float, across: float) -> float:
    """The perimeter, from how often lines in four directions cross the outline.

    scikit-image has it only for square pixels. Each direction stands for the angles nearest to it.
    """
    padded, slant = np.pad(part, 1), np.arctan2(down, across)
    angles = {(0, 1): slant, (1, 0): np.pi / 2 - slant, (1, 1): np.pi / 4, (1, -1): np.pi / 4}
    total = 0.0
    for (rows, columns), angle in angles.items():
        crossings = np.count_nonzero(padded != np.roll(padded, (rows, columns), (0, 1)))
        between_lines = down * across / np.hypot(rows * down, columns * across)
        total += angle * between_lines * crossings / 2
    return total


def _with_square_pixels(part: NDArray[np.bool_], *stretch: float) -> NDArray[np.uint8]:
    """Hu moments are defined on a square grid."""
    if np.allclose(stretch, 1, rtol=1e-3):
        return part.astype(np.uint8)
    smooth = ndimage.zoom(
        part.astype(float), stretch, order=1, mode="grid-constant", grid_mode=True
    )
    return (smooth >= 0.5).astype(np.uint8)
