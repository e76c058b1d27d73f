"""Latent semantic analysis: terms that occur together fall on the same few axes."""

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from nearkin.features.text.weights import Csr

COMPONENTS = 100
_MOST_ROWS = 10_000  # More would hardly move the leading axes.


def latent_axes(points: Csr, components: int, seed: int) -> NDArray[np.float32]:
    """Return axes[term, component]: the leading right singular vectors, at most the rank."""
    most = max(_MOST_ROWS, 10 * components)
    if points.shape[0] > most:
        points = points[np.random.default_rng(seed).choice(points.shape[0], most, replace=False)]
    wanted = min(components, *points.shape)
    _, lengths, axes = randomized_svd(points, wanted, n_iter=2, random_state=seed)
    rank = max(np.count_nonzero(lengths > lengths[0] * 1e-5), 1)
    return np.ascontiguousarray(axes[:rank].T, np.float32)
