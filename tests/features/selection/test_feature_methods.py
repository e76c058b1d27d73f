import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import LeaveOneOut
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator

from nearkin import AutoKNNClassifier, InputError
from nearkin.features.selection import (
    METHODS,
    BackwardSelection,
    ForwardSelection,
    LeaveOneFeatureOut,
    RoughSetReduction,
    WeightSearch,
    Whitening,
)

X = np.random.default_rng(0).normal(size=(120, 5))
CLASSES = np.where(X[:, 2] > 0, "high", "low")
NOISY = X[:, 1] + X[:, 3] + np.random.default_rng(1).normal(size=120) > 0
AMOUNTS = 3 * X[:, 2] + 100


def naive_error(weights, y, power=2):
    distances = (weights * abs(X[:, None] - X) ** power).sum(axis=2) + np.diag([np.inf] * len(X))
    means = y[distances.argsort(axis=1)[:, :5]].mean(axis=1)
    return np.mean((means > 0.5) != y) if y.dtype == bool else np.mean((means - y) ** 2) / y.var()


@pytest.mark.parametrize("y", [NOISY, AMOUNTS], ids=["classes", "amounts"])
@pytest.mark.parametrize(("metric", "power"), [("euclidean", 2), ("manhattan", 1)])
def test_leave_one_feature_out_matches_its_definition(y, metric, power):
    rises = [naive_error(w, y, power) - naive_error(np.ones(5), y, power) for w in 1 - np.eye(5)]
    expected = np.maximum(rises, 0) + 1 / len(X)
    method = LeaveOneFeatureOut(metric=metric).fit(X, y)
    assert method.weights_ == pytest.approx(expected / expected.mean())
    moved = method.transform(X)
    weighted = cdist(X, X, "minkowski", p=power, w=method.weights_)
    assert cdist(moved, moved, "minkowski", p=power) == pytest.approx(weighted)


@pytest.mark.parametrize("y", [CLASSES, AMOUNTS], ids=["classes", "amounts"])
@pytest.mark.parametrize("method", [LeaveOneFeatureOut, WeightSearch])
def test_the_deciding_column_weighs_most(method, y):
    weights = method().fit(X, y).weights_
    assert weights[2] == weights.max() > weights.mean()


def test_weight_search_ends_where_no_small_step_lowers_the_error():
    method = WeightSearch().fit(X, NOISY)
    assert method.error_ == naive_error(method.weights_, NOISY) < naive_error(np.ones(5), NOISY)
    for step in [*np.eye(5) / 20, *np.eye(5) / -20]:
        assert naive_error((method.weights_ + step).clip(0, 1), NOISY) >= method.error_


@pytest.mark.parametrize(
    ("method", "direction"), [(ForwardSelection, "forward"), (BackwardSelection, "backward")]
)
def test_a_fixed_count_matches_scikit_learn(method, direction):
    rows, y = X[:24, :4], NOISY[:24]
    theirs = SequentialFeatureSelector(
        KNeighborsClassifier(), n_features_to_select=2, direction=direction, cv=LeaveOneOut()
    )
    assert method(2).fit(rows, y).support_.tolist() == theirs.fit(rows, y).support_.tolist()


@pytest.mark.parametrize("method", [ForwardSelection, BackwardSelection, RoughSetReduction])
def test_selection_stops_at_the_deciding_column_and_keeps_its_name(method):
    frame = pd.DataFrame(X, columns=list("abcde")).assign(c=np.sign(X[:, 2]) * 3)
    assert method().fit(frame, CLASSES).get_feature_names_out().tolist() == ["c"]


def test_threads_change_nothing_and_long_tables_are_sampled():
    one, two = (LeaveOneFeatureOut(max_rows=60, n_jobs=n).fit(X, NOISY) for n in (1, 2))
    assert one.weights_.tolist() == two.weights_.tolist()
    assert (one.error_ * 60).is_integer()


def test_rough_set_finds_xor_and_drops_the_twin():
    a, b = np.array([0, 0, 1, 1] * 3), np.array([0, 1, 0, 1] * 3)
    method = RoughSetReduction().fit(np.column_stack([a, b, a]), a ^ b)
    assert (method.support_.tolist(), method.dependency_) == ([True, True, False], 1)


def test_rough_set_takes_words_and_counts_missing_as_a_value():
    frame = pd.DataFrame(
        {"sky": ["sun", "rain"] * 10, "wind": [*range(10), *[np.nan] * 10], "same": ["x"] * 20}
    )
    assert RoughSetReduction().fit(frame, frame.wind.isna()).support_.tolist() == [0, 1, 0]
    assert RoughSetReduction().fit(frame, frame.sky).support_.tolist() == [1, 0, 0]


def test_a_reduct_settles_as_many_rows_as_all_columns_and_has_none_to_spare():
    rows = np.random.default_rng(2).integers(3, size=(200, 7))
    y = (rows[:, 0] + rows[:, 4] * rows[:, 5]) % 3
    rows, y = np.vstack([rows, rows[:1]]), np.append(y, (y[0] + 1) % 3)

    def settled(columns):
        same = (rows[:, None, columns] == rows[:, columns]).all(axis=2)
        return np.mean([len(set(y[group])) == 1 for group in same])

    method = RoughSetReduction().fit(rows, y)
    kept = method.get_support(indices=True)
    assert settled(kept) == settled(range(7)) == pytest.approx(method.dependency_)
    assert all(settled(kept[kept != column]) < settled(kept) for column in kept)


def test_whitening_gives_the_mahalanobis_distance_within_classes():
    rows = X @ np.random.default_rng(3).normal(size=(5, 5))
    spread = np.mean([np.cov(rows[side == NOISY].T, bias=True) for side in (0, 1)], axis=0)
    moved = Whitening(ridge=1e-12).fit_transform(rows, NOISY)
    expected = cdist(rows, rows, "mahalanobis", VI=np.linalg.inv(spread))
    assert cdist(moved, moved) == pytest.approx(expected)


@pytest.mark.parametrize("name", METHODS)
def test_the_self_tuning_model_takes_each_method_by_name(name):
    model = AutoKNNClassifier(features=name).fit(X[:80, 1:4], CLASSES[:80])
    assert model.score(X[80:, 1:4], CLASSES[80:]) > 0.8


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "method", [LeaveOneFeatureOut, ForwardSelection, RoughSetReduction, Whitening]
)
def test_scikit_learn_accepts_the_transformers(method):
    check_estimator(method())


@pytest.mark.parametrize(
    "method",
    [WeightSearch(0), ForwardSelection(1.5), RoughSetReduction(1), Whitening(task="ranking")],
)
def test_a_bad_parameter_is_named(method):
    with pytest.raises(InputError, match="Pass"):
        method.fit(X, CLASSES)
