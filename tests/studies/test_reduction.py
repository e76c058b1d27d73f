import numpy as np
import pytest
from sklearn.datasets import load_iris

import nearkin
from nearkin import AutoKNNClassifier, KNeighborsClassifier, TableKNNClassifier
from nearkin.prototypes import METHODS, Hart
from nearkin.studies.reduction import reduce

X, y = load_iris(return_X_y=True)


@pytest.mark.parametrize("method", [name for name in METHODS if name != "genetic"])
def test_the_copy_is_smaller_and_the_model_is_untouched(method, tmp_path):
    model = TableKNNClassifier().fit(X, y)
    result = reduce(model, method, test=(X, y))
    assert (model.n_samples_fit_, model.n_neighbors) == (150, 5)
    nearkin.save(result.model, tmp_path / "m")
    small = nearkin.load(tmp_path / "m")
    assert small.n_samples_fit_ == result.rows_after < 150
    assert small.score(X, y) == result.comparison["after"].score.value > 0.8


def test_kept_rows_keep_their_numbers_and_are_chosen_in_the_models_metric():
    model = KNeighborsClassifier(1, metric="manhattan").fit(X, y).remove([0, 1])
    kept = 2 + Hart(metric="manhattan").fit(X[2:], y[2:]).sample_indices_
    assert reduce(model, "hart", test=(X, y)).model.row_numbers_.tolist() == kept.tolist()


def test_k_falls_to_suit_the_rows_unless_it_is_given():
    model = KNeighborsClassifier(15).fit(X, y)
    chosen, given = (reduce(model, "clusters:0.02", n_neighbors=k) for k in (None, 3))
    assert chosen.comparison["after"].score.value > 0.85
    assert given.model.n_neighbors == 3


@pytest.mark.filterwarnings("ignore:.*repeat")
@pytest.mark.parametrize("estimator", [KNeighborsClassifier(1), AutoKNNClassifier(simple=True)])
def test_scores_on_copied_noise_are_those_of_guessing(estimator):
    random = np.random.default_rng(0)
    rows, labels = np.tile(random.normal(size=(200, 4)), (3, 1)), np.tile(np.arange(200) % 2, 3)
    entries = reduce(estimator.fit(rows, labels), "wilson").comparison.entries
    assert [entry.score.value for entry in entries] == pytest.approx([0.5, 0.5], abs=0.12)


def test_the_self_tuning_model_keeps_real_rows_with_their_ids():
    model = AutoKNNClassifier().fit(X[::2], y[::2], ids=np.arange(0, 150, 2))
    result = reduce(model, "clusters:0.3", test=(X[1::2], y[1::2]))
    assert model.n_samples_fit_ == 75
    assert result.rows_after <= 24
    assert result.comparison["after"].score.value > 0.9
    for neighbor in result.model.explain(X[1:2])[0].neighbors:
        assert list(neighbor.values.values()) == X[2 * neighbor.row].tolist()
        assert neighbor.id == 2 * neighbor.row


def test_editing_away_a_rare_class_is_warned_of(recwarn):
    rows, labels = np.random.default_rng(0).normal(size=(300, 2)), ["rare"] * 15 + ["usual"] * 285
    reduce(KNeighborsClassifier(1).fit(X, y), "hart")
    assert not recwarn.list
    reduce(KNeighborsClassifier().fit(rows, labels), "wilson")
    assert "of the 15 rows of 'rare' are left" in str(recwarn.list[-1].message)
