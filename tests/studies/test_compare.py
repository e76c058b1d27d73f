import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_wine
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.svm import SVC

from nearkin import KNeighborsClassifier, TableKNNClassifier
from nearkin.studies.compare import compare
from nearkin.studies.experiment import Experiment
from nearkin.studies.rivals import NaiveBayes, Prepared
from nearkin.studies.sweep import sweep


def test_fold_scores_are_scikit_learns_and_only_a_true_gap_is_real():
    X, y = load_wine(return_X_y=True)
    experiment = Experiment.of(X, y, "folds:4x2")
    result = compare(experiment, {"a": GaussianNB(), "b": GaussianNB(), "c": DummyClassifier()})
    folds = [(fold.train, fold.test) for fold in experiment.folds]
    expected = cross_val_score(GaussianNB(), X, y, cv=folds)
    assert [fold.score for fold in result["a"].folds] == pytest.approx(expected)
    assert [pair.real for pair in result.differences.pairs] == [False, True, True]


def test_repeating_a_split_does_not_narrow_the_interval_as_new_rows_would():
    X, y = load_wine(return_X_y=True)
    once, often = (
        compare(Experiment.of(X, y, split), {"a": GaussianNB()})["a"].score
        for split in ("folds:4", "folds:4x10")
    )
    assert often.high - often.low > 0.7 * (once.high - once.low)


def test_editing_inside_each_fold_finds_no_skill_in_noise():
    random = np.random.default_rng(0)
    experiment = Experiment.of(random.random((600, 2)), random.integers(2, size=600))
    edited = compare(experiment, {"a": TableKNNClassifier(prototypes="multiedit")})["a"]
    assert edited.score.low < 0.5 < edited.score.high


def test_naive_bayes_counts_categories():
    random = np.random.default_rng(0)
    X = random.integers(3, size=(400, 4))
    y = (X[:, 0] == 1) | (random.random(400) < 0.1)
    frame = pl.DataFrame(X).cast(pl.String)
    assert (NaiveBayes().fit(frame, y).predict(frame) == CategoricalNB().fit(X, y).predict(X)).all()


def test_a_rival_sees_which_numbers_are_missing_and_may_take_a_sample():
    y = np.arange(200) % 2
    X = np.where(y, np.nan, np.random.default_rng(0).normal(size=200))[:, None]
    model = Prepared(SVC(), most_rows=50).fit(X, y)
    assert (model.predict(X) == y).all()
    assert model.n_trained_ == 50


@pytest.mark.parametrize("split", ["folds:3", "loo"])
def test_a_sweep_equals_a_fit_at_each_k_ties_included(split):
    random = np.random.default_rng(0)
    experiment = Experiment.of(random.integers(4, size=(40, 2)), random.integers(3, size=40), split)
    curve = sweep(experiment, KNeighborsClassifier(), [1, 2, 7, 1000])
    fits = compare(experiment, {str(k): KNeighborsClassifier(k) for k in (1, 2, 7)}).entries
    assert curve.ks.tolist() == [1, 2, 7]
    assert curve.fold_scores.tolist() == [[fold.score for fold in fit.folds] for fit in fits]
    assert curve.confusion.trace() / 40 == curve.best.value == max(f.score.value for f in fits)
