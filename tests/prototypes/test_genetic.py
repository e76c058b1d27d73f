import numpy as np
import pytest
from scipy.spatial.distance import cdist

from nearkin.prototypes import Genetic, lists


@pytest.mark.parametrize("listed", [1, 200])
def test_the_best_fitness_never_falls_and_is_that_of_the_kept_rows(
    overlapping, listed, monkeypatch
):
    monkeypatch.setattr(lists, "_LISTED", listed)
    monkeypatch.setattr(lists, "_LISTED_IN_ALL", 0)
    X, y = (part[:150] for part in overlapping)
    method = Genetic(15).fit(X, y)
    kept, distances = method.sample_indices_, cdist(X, X) + np.diag(np.full(150, np.inf))
    accuracy = np.mean(y[kept][distances[:, kept].argmin(axis=1)] == y)
    assert method.fitness_[-1] == pytest.approx(accuracy - 0.1 * len(kept) / 150)
    assert (np.diff(method.fitness_) >= 0).all()
    assert method.fitness_[-1] > method.fitness_[0]
