"""Votes: the weight of each of a query's k places, from their ascending distances."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Vote = Callable[[NDArray[np.float64]], NDArray[np.float64]]


def majority(distances: NDArray[np.float64]) -> NDArray[np.float64]:
    """Every neighbour counts the same."""
    return np.ones_like(distances)


def inverse(distances: NDArray[np.float64]) -> NDArray[np.float64]:
    """1/d, in units of the nearest. Rows at distance zero take the whole vote, equally."""
    nearest = distances[:, :1]
    return np.divide(nearest, distances, out=np.ones_like(distances), where=distances > nearest)


def inverse_square(distances: NDArray[np.float64]) -> NDArray[np.float64]:
    """1/d², with the same rule at distance zero."""
    return inverse(distances) ** 2


def triangular(distances: NDArray[np.float64]) -> NDArray[np.float64]:
    """Dudani's weights, which fall from 1 at the nearest row to 0 at the k-th."""
    last = distances[:, -1:]
    reach = last - distances[:, :1]
    return np.divide(last - distances, reach, out=np.ones_like(distances), where=reach > 0)


def gaussian(distances: NDArray[np.float64]) -> NDArray[np.float64]:
    """A bell whose standard deviation is half the k-th distance."""
    last = distances[:, -1:]
    ratios = np.divide(distances, last, out=np.zeros_like(distances), where=last > 0)
    return np.exp(-2 * ratios**2)


def any_weights(function: Any) -> Vote:
    """Make a vote of a user's function. Equally distant rows share their places' weights."""

    def vote(distances: NDArray[np.float64]) -> NDArray[np.float64]:
        weights = np.asarray(function(distances.copy()), np.float64)
        if weights.shape != distances.shape:
            raise ValueError(
                f"The weights function returned shape {weights.shape} for distances of shape "
                f"{distances.shape}. Return one weight for each distance."
            )
        if np.isnan(weights).any():
            raise ValueError(
                "The weights function returned NaN. Return a number for each distance."
            )
        infinite = np.isposinf(weights)  # Such as 1/0: those rows take the whole vote.
        weights = np.where(infinite.any(axis=1, keepdims=True), infinite, weights)
        starts = np.flatnonzero(np.diff(distances, axis=1, prepend=-np.inf))
        sizes = np.diff(starts, append=distances.size)
        means = np.add.reduceat(weights.ravel(), starts) / sizes
        return np.repeat(means, sizes).reshape(distances.shape)

    return vote


VOTES: dict[str, Vote] = {
    vote.__name__: vote for vote in (majority, inverse, inverse_square, triangular, gaussian)
}
