import numpy as np
import pytest
from scipy.spatial.distance import cdist

from nearkin.prototypes import Density, density


def classmate_distances(X, y):
    return np.where((y[:, None] == y) & ~np.eye(len(y), dtype=bool), cdist(X, X), np.inf)


def test_deletes_the_densest_row_again_and_again(lattice):
    distances = classmate_distances(*lattice)
    radius = np.median(np.sort(distances)[:, 4])
    near, kept = distances <= radius, np.ones(len(distances), bool)
    densities = near.sum(axis=1)
    while (densities * kept).max() > 5:
        row = (densities * kept).argmax()
        kept[row] = False
        densities -= near[row]
    method = Density().fit(*lattice)
    assert method.radius_ == radius
    assert method.sample_indices_.tolist() == np.flatnonzero(kept).tolist()


@pytest.mark.parametrize("most_pairs", [0, 10**9])
def test_sparse_rows_stay_and_a_rerun_deletes_nothing(overlapping, most_pairs, monkeypatch):
    monkeypatch.setattr(density, "_MOST_PAIRS", most_pairs)
    X, y = overlapping
    X[:600], y[:600] = X[:600] / 1000, 0
    method = Density()
    kept = method.fit_resample(X, y)
    sparse = np.flatnonzero((classmate_distances(X, y) <= method.radius_).sum(axis=1) <= 5)
    assert np.isin(sparse, method.sample_indices_).all()
    assert len(Density(radius=method.radius_).fit_resample(*kept)[1]) == len(kept[1]) < 750
