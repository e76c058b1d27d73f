"""Which axes are worth keeping. Even a small weight on each of many noisy axes blurs a distance."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from nearkin.features.axes import Points
from nearkin.features.examples import Examples

_SMALL_WEIGHT = 0.1  # As a share of the typical weight.
_CLASSES = 32
_RELATED = 0.5
_RELATED_ROWS, _RELATED_AXES = 1_000, 128


def useful_axes(points: Points, weights: NDArray, examples: Examples) -> NDArray[np.intp]:
    """Return the axes that earned a fair weight, follow the answer, or follow one that does.

    The last kind says nothing alone, but a matrix can use it to cancel noise in the others.
    """
    units = points - points.mean(axis=0)
    units /= np.linalg.norm(units, axis=0) + np.float32(1e-20)
    typical = (weights**2).sum() / weights.sum()
    useful = (weights > _SMALL_WEIGHT * typical) | _follow_answers(units, examples)
    if not useful.all():
        sample = units[:: -(-len(units) // _RELATED_ROWS)]
        sample = sample / (np.linalg.norm(sample, axis=0) + np.float32(1e-20))
        leaders = np.argsort(-weights * useful, kind="stable")[: min(useful.sum(), _RELATED_AXES)]
        useful |= np.abs(sample[:, leaders].T @ sample).max(axis=0) > _RELATED
    return np.flatnonzero(useful)


def _follow_answers(units: Points, examples: Examples) -> NDArray[np.bool_]:
    """Test the share of each axis's variance that the answers explain."""
    shares = ((examples.directions(_CLASSES).astype(np.float32).T @ units) ** 2).sum(axis=0)
    freedom = min(max(examples.classes - 1, 1), _CLASSES)
    return len(units) * shares > chdtri(freedom, min(0.05, 0.5 / units.shape[1]))
