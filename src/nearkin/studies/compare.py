"""Several methods on the same splits."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import fmean, median
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.errors import InputError
from nearkin.estimators.fuzzy_id3 import FuzzyID3Classifier, FuzzyRule
from nearkin.studies import significance
from nearkin.studies.experiment import Experiment
from nearkin.studies.intervals import Codes, Score
from nearkin.studies.significance import Differences

_WARMING_ROWS = 300
_TRAINING_SAMPLE = 2000


@dataclass(frozen=True)
class Run:
    """One fit, and its answers for one fold's test rows. `stored` counts rows or rules."""

    predicted: NDArray[Any]
    trained: int
    stored: int | None
    fit_seconds: float
    predict_seconds: float


@dataclass(frozen=True)
class FoldResult:
    """`fold` counts from 1 through all repeats."""

    fold: int
    trained: int
    tested: int
    score: float
    stored: int | None
    fit_seconds: float
    predict_seconds: float


@dataclass(frozen=True)
class Entry:
    """One method's results. `sd` is over repeats, and the times are those of the median fold.

    `training_score` and the fuzzy `rules` are of the first fold's model.
    """

    name: str
    score: Score
    balanced_accuracy: float | None
    recalls: dict[str, float]
    sd: float | None
    stored: float | None
    fit_seconds: float
    predict_seconds: float
    folds: tuple[FoldResult, ...]
    training_score: float | None = None
    rules: tuple[FuzzyRule, ...] = ()


@dataclass(frozen=True)
class Comparison:
    """`entries` are in the order given. Their baseline is that of always answering `constant`."""

    split: str
    tested: int
    constant: str
    entries: tuple[Entry, ...]
    differences: Differences

    def __getitem__(self, name: str) -> Entry:
        return {entry.name: entry for entry in self.entries}[name]

    @property
    def ranked(self) -> list[Entry]:
        """The entries, best first."""
        return sorted(self.entries, key=lambda entry: -entry.score.value)


@dataclass(frozen=True)
class Standings:
    """Methods over several files. Rank 1 is the best on a file."""

    mean_scores: dict[str, float]
    mean_ranks: dict[str, float]
    differences: Differences


def compare(
    experiment: Experiment,
    models: Mapping[str, Any],
    progress: Callable[[str, float], None] = lambda name, done: None,
) -> Comparison:
    """Fit a copy of each scikit-learn estimator on every fold, and test their differences."""
    experiment.check_refits()
    runs: dict[str, list[Run]] = {name: [] for name in models}
    extras = {}
    for name, model in models.items():
        try:
            if len(experiment.folds) < 3:
                _warm(experiment, model)
            for place, fold in enumerate(experiment.folds):
                progress(name, place / len(experiment.folds))
                started = perf_counter()
                fitted = experiment.fitted(model, fold.train)
                seconds = perf_counter() - started
                runs[name].append(run(fitted, experiment.rows(fold.test), len(fold.train), seconds))
                if not place:
                    extras[name] = _portray(fitted, experiment, fold.train)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    judged = judge_runs(experiment, runs)
    return replace(judged, entries=tuple(replace(e, **extras[e.name]) for e in judged.entries))


def run(model: Any, queries: Any, trained: int, fit_seconds: float) -> Run:
    """Time a fitted model on some test rows."""
    started = perf_counter()
    predicted = model.predict(queries)
    seconds = perf_counter() - started
    is_tree = isinstance(model, FuzzyID3Classifier)
    stored = model.n_rules_ if is_tree else getattr(model, "n_samples_fit_", None)
    return Run(predicted, getattr(model, "n_trained_", trained), stored, fit_seconds, seconds)


def judge_runs(experiment: Experiment, runs: Mapping[str, Sequence[Run]]) -> Comparison:
    """Score each method's runs, of which there is one for each fold."""
    predicted = {name: np.concatenate([run.predicted for run in runs[name]]) for name in runs}
    entries = tuple(_entry(name, experiment, runs[name], predicted[name]) for name in runs)
    differences = significance.on_same_splits(experiment, predicted)
    tested = len(experiment.tested)
    return Comparison(experiment.description, tested, experiment.constant, entries, differences)


def standings(comparisons: Sequence[Comparison]) -> Standings:
    """Rank the same methods over several files."""
    from scipy.stats import rankdata

    names = [entry.name for entry in comparisons[0].entries]
    scores = np.array([[each[name].score.value for each in comparisons] for name in names])
    ranks = rankdata(-scores.round(12), axis=0)
    return Standings(
        dict(zip(names, scores.mean(axis=1).tolist(), strict=True)),
        dict(zip(names, ranks.mean(axis=1).tolist(), strict=True)),
        significance.across_files(dict(zip(names, scores, strict=True))),
    )


def _entry(name: str, experiment: Experiment, runs: Sequence[Run], said: NDArray[Any]) -> Entry:
    scores, balanced = experiment.fold_scores(said), experiment.balanced(said)
    repeats = scores.reshape(experiment.repeats, -1).mean(axis=1)
    folds = tuple(
        FoldResult(
            fold=place + 1,
            trained=run.trained,
            tested=len(run.predicted),
            score=float(scores[place]),
            stored=run.stored,
            fit_seconds=run.fit_seconds,
            predict_seconds=run.predict_seconds,
        )
        for place, run in enumerate(runs)
    )
    stored = [run.stored for run in runs if run.stored is not None]
    return Entry(
        name=name,
        score=experiment.score(said),
        balanced_accuracy=None if balanced is None else float(balanced),
        recalls=experiment.recalls(said),
        sd=float(repeats.std(ddof=1)) if len(repeats) > 1 else None,
        stored=fmean(stored) if stored else None,
        fit_seconds=median(run.fit_seconds for run in runs),
        predict_seconds=median(run.predict_seconds for run in runs),
        folds=folds,
    )


def _warm(experiment: Experiment, model: Any) -> None:
    """Load the model's code on a few rows, as no median will hide that time."""
    rows = _sample(experiment.folds[0].train, _WARMING_ROWS)
    with warnings.catch_warnings(action="ignore"), suppress(InputError):
        experiment.fitted(model, rows).predict(experiment.rows(rows))


def _portray(model: Any, experiment: Experiment, trained: Codes) -> dict[str, Any]:
    rows = _sample(trained, _TRAINING_SAMPLE)
    losses = experiment.losses(model.predict(experiment.rows(rows)), experiment.answers[rows])
    rules = model.rules_ if isinstance(model, FuzzyID3Classifier) else []
    named = [replace(rule, label=experiment.labels[rule.label]) for rule in rules]
    return {
        "training_score": 1 - float(losses.mean()),
        "rules": tuple(sorted(named, key=lambda rule: -rule.rows)),
    }


def _sample(rows: Codes, most: int) -> Codes:
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])
