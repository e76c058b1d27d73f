import numpy as np
import pytest
from imblearn.under_sampling import EditedNearestNeighbours

from nearkin.prototypes import MultiEdit, Wilson


def test_wilson_keeps_the_rows_that_imbalanced_learn_keeps(overlapping):
    peer = EditedNearestNeighbours(sampling_strategy="all", kind_sel="mode")
    peer.fit_resample(*overlapping)
    assert Wilson().fit(*overlapping).sample_indices_.tolist() == sorted(peer.sample_indices_)


def test_wilson_does_not_depend_on_row_order(lattice):
    X, y = lattice
    backwards = len(y) - 1 - Wilson().fit(X[::-1], y[::-1]).sample_indices_
    assert Wilson().fit(X, y).sample_indices_.tolist() == sorted(backwards)


def test_the_last_row_of_a_class_stays_with_a_warning():
    with pytest.warns(UserWarning, match="no row of 1 class"):
        X, _ = Wilson().fit_resample([[0], [1], [2], [3], [4], [5], [6]], list("abaaaba"))
    assert X == [[0], [2], [3], [4], [5], [6]]


def test_multiedit_deletes_nearly_all_flipped_labels():
    random = np.random.default_rng(0)
    y = np.repeat([0, 1], 200)
    X = random.normal(size=(400, 2)) + 20 * y[:, None]
    flipped = random.choice(400, 20, replace=False)
    y[flipped] ^= 1
    kept = MultiEdit().fit(X, y).sample_indices_
    assert np.isin(flipped, kept).sum() <= 1
    assert len(kept) > 330
