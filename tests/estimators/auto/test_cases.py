"""Faults that people have met in nearest-neighbour software, and awkward input."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from nearkin import AutoKNNClassifier, AutoKNNRegressor
from nearkin.errors import InputError


def column(*values):
    return np.array(values, float)[:, None]


def test_rows_tied_for_the_last_place_share_it_in_any_order():
    rows, targets = column(1, -4, 2, 2), np.array([10, 99, 20, 40])
    model = AutoKNNRegressor(n_neighbors=2, rule="majority")
    for order in map(list, itertools.permutations(range(4))):
        assert model.fit(rows[order], targets[order]).predict([[0]]) == pytest.approx(20)


@pytest.mark.parametrize("labels", [["pear", "apple", "apple"], ["apple", "pear", "pear"]])
def test_a_split_vote_goes_to_the_nearer_class(labels):
    model = AutoKNNClassifier(n_neighbors=2, rule="majority").fit(column(1, -3, 9), labels)
    assert model.predict([[0]]).tolist() == labels[:1]
    assert model.classes_[model.predict_proba([[0]]).argmax()] == labels[0]


def test_k_above_the_number_of_rows_warns_and_lets_all_vote():
    with pytest.warns(UserWarning, match="k is 5"):
        model = AutoKNNRegressor(n_neighbors=5, rule="majority").fit(column(0, 1, 2), [3, 6, 12])
    assert model.predict([[0]]) == pytest.approx(7)


def test_the_callers_array_may_change_afterwards():
    rows = column(0, 10, 20)
    model = AutoKNNClassifier(n_neighbors=1).fit(rows, list("abc"))
    rows[:] = rows[::-1].copy()
    assert model.predict([[1]]).tolist() == ["a"]


def test_missing_cells_and_constant_columns_are_accepted():
    rows = [[0, 7, 0], [4, 7, np.nan], [10, 7, 6]]
    model = AutoKNNClassifier(n_neighbors=1).fit(rows, list("abc"))
    assert model.predict([[3, 7, np.nan], [3, 9, np.nan]]).tolist() == ["b", "b"]


@pytest.mark.parametrize("rows", [2, 40, 500])
def test_a_table_in_which_nothing_varies_gives_the_mean(rows):
    model = AutoKNNRegressor().fit(np.ones((rows, 2)), np.arange(rows))
    assert model.predict([[1, 1]]) == pytest.approx((rows - 1) / 2, rel=1e-4)


def test_an_unseen_category_is_equally_far_from_the_others():
    rows = pd.DataFrame({"size": [1, 2, 8, 9], "colour": ["red", "blue", "red", "blue"]})
    model = AutoKNNClassifier(n_neighbors=1).fit(rows, list("aabb"))
    for colour in ("green", "red"):
        assert model.predict(pd.DataFrame({"size": [8.5], "colour": [colour]})).tolist() == ["b"]
    (why,) = model.explain(pd.DataFrame({"size": [8.5], "colour": ["green"]}))
    assert set(why.rows) <= {2, 3}


def test_columns_match_by_name():
    rows = pd.DataFrame({"w": [1, 9], "h": [9, 1]})
    model = AutoKNNClassifier(n_neighbors=1).fit(rows, ["tall", "wide"])
    assert model.predict(pd.DataFrame({"h": [8], "w": [2]})).tolist() == ["tall"]


def test_huge_offsets_cost_no_digits():
    x = np.random.default_rng(0).uniform(0, 10, (150, 1))
    model = AutoKNNRegressor().fit(1.8e9 + x, 1e9 + np.sin(x[:, 0]))
    assert model.predict([[1.8e9 + 2]]) - 1e9 == pytest.approx(np.sin(2), abs=0.03)


def test_copies_do_not_inflate_the_score():
    random = np.random.default_rng(0)
    rows, labels = random.normal(size=(200, 4)), random.integers(2, size=200)
    with pytest.warns(UserWarning, match="400 of the 600 rows repeat"):
        model = AutoKNNClassifier().fit(np.tile(rows, (3, 1)), np.tile(labels, 3))
    assert model.score_ < 0.6
    assert model.twins_.are_copies and model.n_samples_fit_ == 600


def test_a_table_sorted_by_class_does_not_bias_its_long_ties():
    rows, labels = np.tile([["a"], ["b"]], (200, 1)), np.repeat(["no", "yes"], [120, 280])
    model = AutoKNNClassifier().fit(rows, labels)
    (why,) = model.explain([["a"]])
    assert why.scores == pytest.approx([0.3, 0.7]) and model.score_ == pytest.approx(0.7)
    assert {tie.count for tie in why.ties} == {200}


def test_a_class_with_one_row_is_kept():
    rows = np.random.default_rng(0).normal(size=(41, 3))
    model = AutoKNNClassifier().fit(rows, [0, 1] * 20 + [2])
    assert model.predict_proba(rows).shape == (41, 3)


def test_one_rare_row_does_not_win_everywhere_under_balanced_accuracy():
    rows = np.random.default_rng(0).normal(size=(300, 3))
    model = AutoKNNClassifier(scoring="balanced_accuracy").fit(rows, np.arange(300) == 3)
    assert model.predict(rows).mean() < 0.5


def test_one_mistyped_number_does_not_flatten_its_column():
    rows = np.random.default_rng(0).normal(size=(200, 3))
    targets = rows @ [1, 1, 1]
    rows[0, 0] = 1e12
    model = AutoKNNRegressor(metric="euclidean").fit(rows, targets)
    assert model.embed(rows[1:]).std(axis=0).min() > 0.01
    assert "standardised" in model.description_.split(";")[0] and model.score_ > 0.95


def test_a_large_table_of_twins_is_scored_honestly():
    random = np.random.default_rng(0)
    rows = random.integers(3, size=(22_000, 2))
    model = AutoKNNClassifier(simple=True).fit(
        rows, (rows[:, 0] > 0) ^ (random.random(22_000) < 0.2)
    )
    assert model.score_ == pytest.approx(0.8, abs=0.02)


def test_wide_sparse_rows_stay_sparse():
    random, labels = np.random.default_rng(0), np.arange(120) % 2
    noise = sparse.random(120, 5000, density=0.002, rng=random)
    rows = sparse.hstack([np.eye(2)[labels], noise], format="csr")
    model = AutoKNNClassifier().fit(rows[:90], labels[:90])
    assert model.score(rows[90:], labels[90:]) == 1 and sparse.issparse(model.embed(rows))


@pytest.mark.parametrize(
    ("options", "extra", "message"),
    [
        ({"scoring": "r2"}, {}, "Choose from accuracy"),
        ({"n_neighbors": 0}, {}, "whole number"),
        ({"features": "magic"}, {}, "no feature method 'magic'"),
        ({"rule": "local", "simple": True}, {}, "not a simple vote"),
        ({}, {"y": [1, 1, 1]}, "only one class"),
        ({}, {"y": ["a", None, "b"]}, "no value in 1"),
        ({}, {"groups": [1, 2]}, "groups has shape"),
    ],
)
def test_mistakes_are_named(options, extra, message):
    with pytest.raises(InputError, match=message):
        AutoKNNClassifier(**options).fit(column(1, 2, 3), **{"y": [0, 1, 0], **extra})


def test_a_row_with_no_values_is_far():
    X = np.random.default_rng(0).normal(size=(40, 2))
    model = AutoKNNClassifier().fit(X, X[:, 0] > 0)
    assert model.predict_details([[np.nan, np.nan], [0, np.nan]]).far.tolist() == [True, False]


def test_the_score_by_k_gives_a_split_vote_to_the_nearer_row():
    random = np.random.default_rng(0)
    model = AutoKNNClassifier().fit(random.normal(size=(90, 2)), np.arange(90) % 5 > 0)
    ks, scores = model.k_scores_
    assert (ks[:2].tolist(), scores[0]) == ([1, 2], scores[1])
