import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.pipeline import make_pipeline
from scipy.sparse import csr_matrix
from sklearn.datasets import load_iris

from nearkin import InputError, KNeighborsClassifier
from nearkin.prototypes import METHODS, Clusters, Hart, Wilson

every_method = pytest.mark.parametrize("method", METHODS.values())


@every_method
def test_works_in_an_imbalanced_learn_pipeline(method):
    X, y = load_iris(return_X_y=True)
    model = KNeighborsClassifier(1, metric="cosine" if method is METHODS["gis"] else "euclidean")
    assert make_pipeline(method(), model).fit(X, y).score(X, y) > 0.9
    assert model.n_samples_fit_ < 150


@every_method
def test_sparse_rows_give_what_dense_rows_give(method, overlapping):
    X, y = (part[:120] for part in overlapping)
    dense, sparse = (method().fit_resample(rows, y) for rows in (X, csr_matrix(X)))
    np.testing.assert_allclose(sparse[0].toarray(), dense[0], atol=1e-9)
    assert sparse[1].tolist() == dense[1].tolist()


@every_method
@pytest.mark.filterwarnings("ignore:The method would leave")
@pytest.mark.parametrize("labels", ["a", "ab", "aaaaaaaa", "abababababababababab"])
def test_no_class_is_lost_among_identical_rows(method, labels):
    _, kept = method().fit_resample(np.zeros((len(labels), 2)), list(labels))
    assert set(kept) == set(labels)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("method", [Hart, Clusters])
def test_a_frame_gives_a_frame(frame, method):
    X, y = method().fit_resample(frame({"w": [0.0, 0, 8], "h": [1.0, 1, 9]}), ["a", "a", "b"])
    assert (type(X), list(X.columns), list(y)) == (frame, ["w", "h"], ["a", "b"])
    assert X.to_numpy().tolist() == [[0, 1], [8, 9]]


def test_bad_parameters_and_numeric_targets_are_refused():
    with pytest.raises(InputError, match="n_neighbors is 0"):
        Wilson(0).fit([[0], [1]], [0, 1])
    with pytest.raises(InputError, match="fraction is 2"):
        Clusters(2).fit([[0], [1]], [0, 1])
    with pytest.raises(InputError, match="hold NaN"):
        METHODS["gis"]().fit([[0], [np.nan]], [0, 1])
    with pytest.raises(ValueError, match="continuous"):
        Hart().fit([[0], [1]], [0.5, 1.5])
