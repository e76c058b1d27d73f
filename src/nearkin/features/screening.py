"""Which axes are worth keeping. Even a small weight on each of many noisy axes blurs a distance."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from nearkin.features.axes import Points
from nearkin.features.examples import Examples

_SMALL_WEIGHT = 0.1  # As a share of the typical weight.
_CLASSES = 32
_RELATED = 0.5
_RELATED_ROWS, _LEADERS = 1_000, 128


def useful_axes(points: Points, weights: NDArray, examples: Examples) -> NDArray[np.intp]:
    """Return the axes that earned a fair weight, follow the answer, or follow one that does.

    The last kind says nothing alone, but a matrix can use it to cancel noise in the others.
    """
    units = _unit_columns(points - points.mean(axis=0))
    answers = examples.directions(_CLASSES).astype(np.float32)
    freedom = min(max(examples.classes - 1, 1), _CLASSES)
    luck = chdtri(freedom, min(0.05, 0.5 / units.shape[1])) / len(units)

    def follow(targets: Points) -> NDArray[np.bool_]:
        return ((targets.T @ units) ** 2).sum(axis=0) > luck

    typical = (weights**2).sum() / weights.sum()
    useful = (weights > _SMALL_WEIGHT * typical) | follow(answers)
    if useful.all():
        return np.flatnonzero(useful)
    best = np.argsort(-weights * useful, kind="stable")[: min(useful.sum(), _LEADERS)]
    leaders = units[:, best]
    if 4 * len(best) < len(units):  # A weak axis may show only in what the others leave.
        products = leaders.T @ leaders + np.float32(1e-3) * np.eye(len(best), dtype=np.float32)
        rest = answers - leaders @ np.linalg.solve(products, leaders.T @ answers)
        useful |= follow(_unit_columns(rest))
    sample = _unit_columns(units[:: -(-len(units) // _RELATED_ROWS)])
    useful |= np.abs(sample[:, best].T @ sample).max(axis=0) > _RELATED
    return np.flatnonzero(useful)


def _unit_columns(table: Points) -> Points:
    return table / (np.linalg.norm(table, axis=0) + np.float32(1e-20))
