import numpy as np
import pytest
from scipy.spatial.distance import cdist

from nearkin import KNeighborsClassifier
from nearkin.prototypes import Hart


def one_row_at_a_time(X, y):
    distances, kept = cdist(X, X), np.zeros(len(y), bool)
    kept[np.unique(y, return_index=True)[1]] = True
    while True:
        before = kept.sum()
        for row in np.flatnonzero(~kept):
            gaps = distances[row, kept]
            kept[row] = (y[kept][gaps == gaps.min()] != y[row]).any()
        if kept.sum() == before:
            return np.flatnonzero(kept)


@pytest.mark.parametrize("data", ["overlapping", "lattice"])
@pytest.mark.parametrize("by_class", [False, True])
def test_keeps_the_rows_of_a_plain_sweep_and_they_classify_all_rightly(data, by_class, request):
    X, y = request.getfixturevalue(data)
    if by_class:
        X, y = X[np.argsort(y)], np.sort(y)
    hart = Hart()
    kept = hart.fit_resample(X, y)
    assert hart.sample_indices_.tolist() == one_row_at_a_time(X, y).tolist()
    assert KNeighborsClassifier(1).fit(*kept).score(X, y) == 1


def test_identical_rows_that_differ_in_label_keep_their_majority():
    X, y = Hart().fit_resample([[0], [0], [0], [0], [9], [9]], list("abbbaa"))
    assert KNeighborsClassifier(1).fit(X, y).predict([[0], [9]]).tolist() == ["b", "a"]
