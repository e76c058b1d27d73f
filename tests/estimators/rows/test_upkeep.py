import copy
import pickle
import threading
import tracemalloc

import naive
import numpy as np
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.base import clone

from nearkin import (
    AutoKNNClassifier,
    AutoKNNRegressor,
    KNeighborsClassifier,
    KNeighborsRegressor,
    NearestNeighbors,
    TableKNNClassifier,
    load,
    save,
)
from nearkin.search import merged

MODELS = [
    KNeighborsClassifier(3),
    KNeighborsClassifier(4, weights="distance", class_weight="balanced", p=1),
    KNeighborsClassifier(3, rule="critical_radius"),
    KNeighborsClassifier(3, rule="centroid"),
    KNeighborsRegressor(3, rule="radius"),
    KNeighborsRegressor(2),
]


def column(*values):
    return np.array(values, float)[:, None]


@pytest.mark.filterwarnings("ignore::UserWarning")
@seed(0)
@settings(deadline=None, max_examples=40, database=None)
@given(
    template=st.sampled_from(MODELS),
    form=st.sampled_from([np.array, csr_array]),
    levels=st.sampled_from([2, 4, 50]),
    steps=st.lists(st.integers(-12, 12), min_size=1, max_size=6),
    state=st.integers(0, 2**31),
)
def test_any_sequence_gives_the_answers_of_a_fresh_fit(template, form, levels, steps, state):
    random = np.random.default_rng(state)
    rows, queries = np.split(random.integers(levels, size=(130, 2)).astype(float), [120])
    y, weights = random.integers(3 + np.arange(120) // 10), random.integers(1, 4, 120)
    alive, issued = np.arange(40), 40
    model = clone(template).fit(form(rows[:40]), y[:40], weights[:40])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(merged, "_SMALL_PART", 0)
        for step in steps:
            if step > 0:
                new, issued = np.arange(issued, issued + step), issued + step
                model.add(form(rows[new]), y[new], sample_weight=weights[new])
                alive = np.append(alive, new)
            else:
                model.remove(gone := random.permutation(alive)[5:][:-step])
                alive = np.setdiff1d(alive, gone)
    fresh = clone(template).fit(form(rows[alive]), y[alive], weights[alive])
    for each in (model, pickle.loads(pickle.dumps(model))):
        assert_array_equal(each.row_numbers_, alive)
        for asked in (form(queries), None):
            assert_array_equal(each.predict(asked), fresh.predict(asked))
            assert_array_equal(each.kneighbors(asked)[1], alive[fresh.kneighbors(asked)[1]])
            if hasattr(fresh, "classes_"):
                assert_array_equal(each.predict_proba(asked), fresh.predict_proba(asked))


def test_classes_come_and_go_and_numbers_are_never_reused():
    model = KNeighborsClassifier(1).fit(column(0, 10), ["b", "d"])
    model.add([[20]], ["a longer name"]).remove([0])
    assert model.classes_.tolist() == ["a longer name", "d"]
    model.remove(2).add([[0.5]], ["c"], ids=["new"])
    assert model.predict([[0], [20]]).tolist() == ["c", "d"]
    assert model.row_numbers_.tolist() == [1, 3]
    assert model.kneighbors_graph([[0]]).toarray().tolist() == [[0, 0, 0, 1]]
    assert [(each.row, each.id) for each in model.explain([[0]])[0].neighbors] == [(3, "new")]
    assert model.remove(ids="new").row_numbers_.tolist() == [1]


def test_added_rows_keep_their_digits_and_none_of_the_callers_memory():
    model, new = NearestNeighbors(n_neighbors=1).fit(np.uint8([[1], [2]])), column(300.25)
    model.add(new)
    new[:] = 0
    assert_array_equal(model.kneighbors([[300]]), ([[0.25]], [[2]]))


def test_two_copies_of_a_model_grow_apart():
    first = KNeighborsRegressor(1).fit([[0]], [0]).add([[1]], [1])
    second = copy.copy(first).add([[2]], [20])
    assert first.add([[2]], [2]).predict([[2]]) == [2]
    assert second.predict([[2]]) == [20]


def test_the_scale_of_a_table_stays_as_it_was():
    model = TableKNNClassifier(1, scale="minmax").fit([[0, 0], [1, 10]], list("ab"))
    assert model.add([[0, 100]], ["c"]).predict([[0.3, 10], [0, 90]]).tolist() == ["b", "c"]


@pytest.mark.parametrize("admit", ["misclassified", 0.3])
def test_rows_are_admitted_in_the_order_of_their_arrival(admit):
    random = np.random.default_rng(0)
    rows = random.normal(size=(150, 2))
    y, kept = (rows[:, 0] > 0) + 2 * (np.arange(150) % 40 == 39), list(range(5))
    for row in range(5, 150):
        distances = naive.distance_table(rows[kept], rows[[row]])[0]
        is_wrong = y[kept][distances.argmin()] != y[row]
        is_far = (distances[y[kept] == y[row]] > 0.3).all()
        kept += [row] * (is_wrong if admit == "misclassified" else is_far).item()
    model = KNeighborsClassifier(1).fit(rows[:5], y[:5]).add(rows[5:], y[5:], admit=admit)
    assert_array_equal(model.stored_rows()[0], rows[kept])


def test_the_oldest_rows_make_room_but_never_the_last_of_a_class():
    model = KNeighborsClassifier(1).fit(column(0, 1, 2, 3), list("abbb"))
    assert model.add(column(4, 5), list("bb"), max_rows=4).row_numbers_.tolist() == [0, 3, 4, 5]
    assert model.add(column(6), ["a"], max_rows=3).row_numbers_.tolist() == [4, 5, 6]


def test_the_most_crowded_rows_make_room_one_at_a_time():
    random = np.random.default_rng(0)
    rows, y, kept = random.normal(size=(120, 2)), np.arange(120) % 2, list(range(120))
    table = np.where(y[:, None] == y, naive.distance_table(rows, rows), np.inf)
    np.fill_diagonal(table, np.inf)
    while len(kept) > 12:
        del kept[table[np.ix_(kept, kept)].min(axis=1).argmin()]
    model = KNeighborsClassifier(1).fit(rows[:50], y[:50])
    assert model.add(rows[50:], y[50:], max_rows=12, evict="crowded").row_numbers_.tolist() == kept


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda model: model.remove([0, 7]), "no row 7"),
        (lambda model: model.remove([-1]), "no row -1"),
        (lambda model: model.remove([0, 1]), "every stored row"),
        (lambda model: model.remove([True, False]), "whole numbers"),
        (lambda model: model.remove(ids=["x"]), "no IDs"),
        (lambda model: model.add([[1]]), "requires y"),
        (lambda model: model.add([[1], [2]], ["a", np.nan]), "no value"),
        (lambda model: model.add([[1]], [3]), "labels are text"),
        (lambda model: model.add([[1]], ["a", "b"]), "inconsistent"),
        (lambda model: model.add([[np.nan]], ["a"]), "NaN"),
        (lambda model: model.add([[1, 2]], ["a"]), "2 features"),
        (lambda model: model.add([[1]], ["c"], max_rows=2), "3 classes keeps one"),
        (lambda model: model.add([[1]], ["c"], admit="some"), "admit is"),
    ],
)
def test_a_refused_change_changes_nothing(change, message):
    model = KNeighborsClassifier(1).fit(column(0, 10), list("ab"))
    with pytest.raises(ValueError, match=message):
        change(model)
    assert model.row_numbers_.tolist() == [0, 1]
    assert model.add([[5]], ["c"]).predict(column(0, 5, 10)).tolist() == list("acb")


def test_threads_that_predict_see_whole_models_and_threads_that_add_lose_no_row():
    model = KNeighborsClassifier(1).fit(column(0, 1000), [500, 501])
    answers = []

    def add(first):
        for label in range(first, first + 60):
            model.add([[100 + label]], [label], ids=[label])
            if label % 3 == 0:
                model.remove(ids=[label])

    def predict():
        answers.extend(model.predict(column(0, 1000)).tolist() for _ in range(200))

    threads = [threading.Thread(target=add, args=(first,)) for first in (0, 60, 120)]
    threads += [threading.Thread(target=predict) for _ in range(3)]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    assert answers == [[500, 501]] * 600
    labels = [label for label in range(180) if label % 3]
    assert_allclose(model.predict(100 + column(*labels)), labels)
    assert model.n_samples_fit_ == 122


@pytest.fixture(params=[1, 2], ids=["distinct", "copies"])
def table(request):
    rows = np.random.default_rng(0).normal(size=(100, 2))
    return np.tile(rows, (request.param, 1)), np.tile(
        np.where(rows[:, 0] > 0, "b", "d"), request.param
    )


@pytest.mark.filterwarnings("ignore:.*Duplicates count once")
def test_a_tuned_model_takes_a_new_class_and_forgets_it_again(table, tmp_path):
    rows, labels = table
    model, count = AutoKNNClassifier().fit(rows, labels), len(rows)
    before, corner = model.predict_proba(rows), rows[:30] / 10 + [0, 3]
    model.add(corner, ["c"] * 30).add(rows[:2], labels[:2])
    assert model.predict([[0, 3], [2, 0], [-2, 0]]).tolist() == list("cbd")
    assert model.explain(corner[:1])[0].neighbors[0].row == count
    save(model, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict_proba(rows), model.predict_proba(rows))
    assert_array_equal(model.remove(count + np.arange(32)).predict_proba(rows), before)
    model.remove([0, 1]).add([[0.1, 0.2]], ["b"], ids=["new"])
    nearest = model.explain([[0.1, 0.2]])[0].neighbors[0]
    assert (nearest.row, nearest.id) == (count + 32, "new")
    assert not {0, 1} & {*model.held_out_.rows, *model.explain(rows[:1])[0].rows}


@pytest.mark.filterwarnings("ignore:.*Duplicates count once")
def test_a_tuned_regressor_admits_and_evicts(table):
    rows, _ = table
    model = AutoKNNRegressor(n_neighbors=1).fit(rows, rows[:, 0] + rows[:, 1])
    model.add([rows[0], [0, 4]], [0, 50], admit=0.01, max_rows=60, evict="crowded")
    assert model.row_numbers_[-1] == len(rows)
    assert model.n_samples_fit_ == 60
    assert model.predict([[0, 4]]) == pytest.approx(50)


def test_a_model_of_documents_takes_more():
    documents = [f"{word} number {n}" for n in range(12) for word in ("cat purrs", "dog barks")]
    model = AutoKNNClassifier().fit(documents, ["cat", "dog"] * 12)
    model.add(["cat barks"] * 3 + ["dog purrs"], ["odd"] * 4, admit="misclassified").remove([0])
    assert model.classes_.tolist() == ["cat", "dog", "odd"]
    assert 24 in model.explain(["cat barks"])[0].rows


def test_adding_a_row_copies_none_of_the_others():
    model = KNeighborsRegressor().fit(np.zeros((200_000, 2)), np.zeros(200_000), sample_weight=1)
    model.add([[0, 0]], [0])
    tracemalloc.start()
    model.add([[1, 1]], [1], max_rows=200_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000
