import numpy as np
import pytest


@pytest.fixture
def overlapping():
    """Two classes that overlap, with no tied distances."""
    random = np.random.default_rng(0)
    y = random.integers(2, size=1300)
    return random.normal(size=(1300, 3)) + 1.5 * y[:, None], y


@pytest.fixture
def lattice():
    """Three classes on distinct whole-number points, so that distances often tie."""
    random = np.random.default_rng(1)
    X = random.permutation(np.unique(random.integers(12, size=(1800, 3)), axis=0)).astype(float)
    return X, (X.sum(axis=1) + random.normal(size=len(X))).astype(int) // 6 % 3
