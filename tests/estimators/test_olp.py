from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import check_estimator

import nearkin
from nearkin import OLPClassifier

ROWS = [(1, 2, 3, 4), (5, 2, 3, 6)]


@pytest.mark.parametrize(("overlap", "added"), [(2, [(1, 2, 3, 6), (5, 2, 3, 4)]), (3, [])])
def test_rows_that_overlap_swap_what_follows(overlap, added):
    model = OLPClassifier(overlap).fit(ROWS, ["a", "a"])
    grid = np.array(list(product(range(1, 7), repeat=4)))
    patterns = grid[model.class_distances(grid)[:, 0] == 0]
    assert set(map(tuple, patterns.tolist())) == {*ROWS, *added}
    assert model.n_patterns_ == 2 + len(added)


@pytest.mark.parametrize("overlap", [1, 2, 4])
def test_distances_are_those_to_a_list_of_every_pattern(overlap):
    random = np.random.default_rng(overlap)
    X, y, queries = random.integers(3, size=(16, 5)), np.arange(16) % 2, random.random((9, 5)) * 2
    grid = np.array(list(product(range(3), repeat=5)))
    distances = OLPClassifier(overlap).fit(X, y).class_distances(queries)
    for label in (0, 1):
        windows = [np.s_[:, start : start + overlap + 1] for start in range(5 - overlap)]
        occurs = [cdist(grid[each], X[y == label][each]).min(axis=1) == 0 for each in windows]
        patterns = grid[np.all(occurs, axis=0)]
        np.testing.assert_allclose(distances[:, label], cdist(queries, patterns).min(axis=1))


def test_a_column_of_many_values_is_binned():
    model = OLPClassifier().fit(np.arange(17)[:, None], np.zeros(17))
    assert model.class_distances([[0], [1], [16]]).ravel().tolist() == [1, 0, 1]


def test_a_saved_graph_answers_alike_and_a_damaged_one_is_refused(tmp_path):
    nearkin.save(OLPClassifier().fit(ROWS, ["a", "b"]), tmp_path / "m")
    model = nearkin.load(tmp_path / "m")
    assert model.predict(ROWS).tolist() == ["a", "b"]
    first, *rest = model._fitted.layers
    with pytest.raises(ValueError, match="no node"):
        replace(model._fitted, layers=(replace(first, sources=first.sources + 5), *rest))


def test_passes_scikit_learns_checks():
    check_estimator(OLPClassifier(bins=32))
