"""First-order and co-occurrence (Haralick et al. 1973) statistics of the pixels in a mask."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import entr

from nearkin.errors import InputError
from nearkin.features.images.masks import as_stack, bounds

LEVELS = 32
_FIRST_ORDER = ("mean", "sd", "skewness", "kurtosis", "energy", "entropy")
_PAIRED = (
    "contrast",
    "dissimilarity",
    "homogeneity",
    "second_moment",
    "correlation",
    "pair_entropy",
)
TEXTURE_FEATURES = (*_FIRST_ORDER, *_PAIRED)

_AHEAD, _BEHIND, _ALL = slice(1, None), slice(None, -1), slice(None)
# Each pixel and its neighbour at 0°, 45°, 90° and 135°.
_PAIRS = (
    ((_ALL, _BEHIND), (_ALL, _AHEAD)),
    ((_AHEAD, _BEHIND), (_BEHIND, _AHEAD)),
    ((_BEHIND, _ALL), (_AHEAD, _ALL)),
    ((_BEHIND, _BEHIND), (_AHEAD, _AHEAD)),
)


def texture(
    image: ArrayLike, mask: ArrayLike | None = None, window: tuple[float, float] | None = None
) -> dict[str, float]:
    """Return the `TEXTURE_FEATURES` of the pixels inside `mask`. Undefined ones are NaN.

    `image` is (rows, columns) or (rows, columns, slices); pairs lie within a slice. `window` is
    the range that is cut into 32 grey levels: by default, that of the pixels inside the mask.
    """
    pixels = as_stack(image)
    inside = np.ones(pixels.shape, bool) if mask is None else as_stack(mask) > 0
    if inside.shape != pixels.shape:
        raise InputError(f"The mask has shape {inside.shape}, but the image {pixels.shape}.")
    if window is not None and not -np.inf < window[0] < window[1] < np.inf:
        raise InputError(f"The window is {window}. Give its low end, then a higher one.")
    box = bounds(inside)
    pixels = pixels[box]
    inside = inside[box] & np.isfinite(pixels)
    values = pixels[inside].astype(np.float64)
    if not len(values):
        return dict.fromkeys(TEXTURE_FEATURES, np.nan)
    low, high = window or (values.min(), values.max())
    greys = np.clip((values - low) * LEVELS / (high - low or 1), 0, LEVELS - 1).astype(np.uint8)
    levels = np.full(pixels.shape, LEVELS, np.uint16)  # One more level stands for outside.
    levels[inside] = greys
    found = [*_first_order(values, greys), *_paired(levels)]
    return dict(zip(TEXTURE_FEATURES, map(float, found), strict=True))


def _first_order(values: NDArray[np.float64], greys: NDArray[np.uint8]) -> list[Any]:
    shares = np.bincount(greys) / len(greys)
    histogram = [(shares**2).sum(), entr(shares).sum()]
    if values.min() == values.max():
        return [values[0], 0, 0, 0, *histogram]
    mean, sd = values.mean(), values.std()
    scores = (values - mean) / sd
    squares = scores * scores
    return [mean, sd, (squares * scores).mean(), (squares * squares).mean() - 3, *histogram]


def _paired(levels: NDArray[np.uint16]) -> NDArray[np.float64]:
    """Average over the angles at which the mask holds a pair."""
    angles, side = [], LEVELS + 1
    for first, second in _PAIRS:
        codes = (levels[first] * side + levels[second]).ravel(order="K")
        counts = np.bincount(codes, minlength=side**2).reshape(side, side)[:LEVELS, :LEVELS]
        if counts.any():
            angles.append(_haralick((counts + counts.T) / (2 * counts.sum())))
    return np.mean(angles, axis=0) if angles else np.full(len(_PAIRED), np.nan)


def _haralick(shares: NDArray[np.float64]) -> list[Any]:
    grey, margin = np.arange(LEVELS), shares.sum(axis=1)
    gaps = np.abs(grey[:, None] - grey)
    centred = grey - grey @ margin
    flat = np.count_nonzero(margin) == 1
    return [
        (shares * gaps**2).sum(),
        (shares * gaps).sum(),
        (shares / (1 + gaps**2)).sum(),
        (shares**2).sum(),
        1 if flat else centred @ shares @ centred / (centred**2 @ margin),
        entr(shares).sum(),
    ]
