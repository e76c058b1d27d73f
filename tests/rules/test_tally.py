import naive
import numpy as np
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from nearkin import KNeighborsClassifier, KNeighborsRegressor
from nearkin.rules.votes import VOTES

tables = given(
    count=st.sampled_from([12, 60, 1200]),
    levels=st.sampled_from([2, 4, 30]),
    k=st.integers(1, 7),
    state=st.integers(0, 2**31),
)
quick = settings(deadline=None, max_examples=20, database=None)


def table(count, levels, state):
    """Small integers, so that ties are short, long or most of the table."""
    random = np.random.default_rng(state)
    rows, queries = np.split(random.integers(levels, size=(count + 20, 2)), [count])
    weights = random.random(count) * (np.arange(count) % 4 > 0)
    return rows, queries, random.integers(3, size=count), random.standard_normal(count), weights


@seed(0)
@quick
@tables
@pytest.mark.parametrize("leave_one_out", [False, True])
def test_votes_match_naive_shares(leave_one_out, count, levels, k, state):
    rows, queries, labels, targets, weights = table(count, levels, state)
    distances = naive.distance_table(rows, rows if leave_one_out else queries)
    distances[:, weights == 0] = np.inf
    if leave_one_out:
        queries = None
        np.fill_diagonal(distances, np.inf)
    votes = np.array([naive.shares(each, k) for each in distances]) * weights
    votes /= votes.sum(axis=1, keepdims=True)
    classifier = KNeighborsClassifier(k).fit(rows, labels, weights)
    expected = votes @ (labels[:, None] == classifier.classes_)
    assert_allclose(classifier.predict_proba(queries), expected, atol=1e-12)
    regressor = KNeighborsRegressor(k).fit(rows, targets, weights)
    assert_allclose(regressor.predict(queries), votes @ targets, atol=1e-12)


@seed(0)
@quick
@tables
def test_split_votes_match_the_naive_rule(count, levels, k, state):
    rows, queries, labels, *_ = table(count, levels, state)
    predicted = KNeighborsClassifier(k).fit(rows, labels).predict(queries)
    for distances, answer in zip(naive.distance_table(rows, queries), predicted, strict=True):
        shares = naive.shares(distances, k)
        own = {label: shares * (labels == label) for label in set(labels[shares > 0])}
        ranks = {
            c: (-s.sum().round(9), (s @ distances / s.sum()).round(9), c) for c, s in own.items()
        }
        assert answer == min(ranks, key=ranks.get)


@seed(0)
@quick
@tables
@pytest.mark.parametrize(
    "vote",
    [{}, {"weights": "distance"}, {"weights": lambda d: d * 0 + np.arange(d.shape[1], 0, -1)}],
    ids=["uniform", "distance", "rank"],
)
def test_no_digit_depends_on_order_algorithm_threads_or_batch(vote, count, levels, k, state):
    rows, queries, labels, targets, weights = table(count, levels, state)
    order = np.random.default_rng(state).permutation(count)
    for kind, y, method in (
        (KNeighborsClassifier, labels, "predict_proba"),
        (KNeighborsRegressor, targets, "predict"),
    ):
        first = kind(k, algorithm="brute", n_jobs=1, **vote).fit(rows, y, weights)
        second = kind(k, algorithm="kd_tree", n_jobs=3, **vote)
        predict = getattr(second.fit(rows[order], y[order], weights[order]), method)
        batches = [predict(batch) for batch in np.split(queries, [1, 4])]
        assert_array_equal(np.concatenate(batches), getattr(first, method)(queries))


@pytest.mark.parametrize(
    ("rule", "weights"),
    [
        ("majority", [1, 1, 1]),
        ("inverse", [1, 0.5, 0.25]),
        ("inverse_square", [1, 0.25, 0.0625]),
        ("triangular", [1, 2 / 3, 0]),
        ("gaussian", [0.882, 0.607, 0.135]),
    ],
)
def test_each_rules_weights(rule, weights):
    model = KNeighborsClassifier(3, rule=rule).fit([[1], [2], [4], [9]], [0, 1, 2, 2])
    assert_allclose(model.predict_proba([[0]])[0], np.divide(weights, sum(weights)), atol=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rule", VOTES)
def test_rules_survive_zero_and_infinite_distances(rule):
    rows = [[1, np.nan], [1, np.nan]]
    model = KNeighborsRegressor(2, rule=rule, metric="nan_euclidean").fit(rows, [2, 4])
    assert model.predict([[1, 0], [np.nan, 0]]).tolist() == [3, 3]


def test_a_row_of_weight_zero_is_found_but_does_not_vote():
    model = KNeighborsClassifier(1).fit([[0], [5]], ["a", "b"], sample_weight=[0, 1])
    assert model.kneighbors([[0]], return_distance=False) == [[0]]
    assert model.predict([[0]]) == ["b"]


@pytest.mark.parametrize(
    ("options", "weights", "message"),
    [
        ({"rule": "loudest"}, None, "Choose from majority"),
        ({"rule": "gaussian", "weights": "distance"}, None, "not both"),
        ({"weights": np.zeros_like}, None, "zero weights"),
        ({"weights": np.sum}, None, "one weight for each"),
        ({"class_weight": {0: -1}}, None, "0 or more"),
        ({}, [1, -1], "Negative"),
        ({}, [1], "2 rows"),
    ],
)
def test_bad_weights_are_named(options, weights, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(1, **options).fit([[0], [1]], [0, 1], weights).predict([[0]])
