"""The score of a plain vote at each k, from one search for each fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.errors import InputError
from nearkin.studies.experiment import Experiment
from nearkin.studies.intervals import Codes, Floats, Score

MOST_PREDICTIONS = 100_000_000  # Test rows times values of k.
_MOST_CONFUSED = 30  # Classes.


@dataclass(frozen=True)
class Curve:
    """One split's `scores` at each of `ks`, and `fold_scores[k, fold]`.

    `best` is the score at `best_k`, the smallest k that no other beats. It flatters a little, as
    the same rows chose it. `confusion[actual, predicted]` is at that k too.
    """

    split: str
    tested: int
    labels: tuple[str, ...]
    constant: str
    ks: Codes
    scores: Floats
    balanced_accuracies: Floats | None
    fold_scores: Floats
    best_k: int
    best: Score
    confusion: Codes | None


def sweep(
    experiment: Experiment,
    model: Any,
    ks: Sequence[int],
    progress: Callable[[float], None] = lambda done: None,
) -> Curve:
    """Score one of nearkin's plain estimators at each k that the training rows allow."""
    fewest = len(experiment.answers) - max(map(len, experiment.tests))
    if not experiment.leave_one_out:
        fewest = min(len(fold.train) for fold in experiment.folds)
    usable = np.unique([k for k in ks if 1 <= k <= fewest]).astype(np.intp)
    if not len(usable):
        raise InputError(f"There are {fewest:,} rows to learn from, so k must be 1 to {fewest:,}.")
    if len(usable) * len(experiment.tested) > MOST_PREDICTIONS:
        raise InputError(
            f"{len(usable):,} values of k on {len(experiment.tested):,} test rows is over the "
            f"limit of {MOST_PREDICTIONS:,} predictions. Give fewer values, or test fewer rows."
        )
    predicted = _predictions(experiment, model, usable, progress)
    scores = np.array([1 - experiment.losses(at_k, experiment.truth).mean() for at_k in predicted])
    best = int(scores.argmax())
    return Curve(
        split=experiment.description,
        tested=len(experiment.tested),
        labels=experiment.labels,
        constant=experiment.constant,
        ks=usable,
        scores=scores,
        balanced_accuracies=experiment.balanced(predicted),
        fold_scores=experiment.fold_scores(predicted),
        best_k=int(usable[best]),
        best=experiment.score(predicted[best]),
        confusion=_confusion(experiment, predicted[best]),
    )


def _predictions(
    experiment: Experiment, model: Any, ks: Codes, progress: Callable[[float], None]
) -> np.ndarray:
    if experiment.leave_one_out and getattr(model, "leaves_out_fairly", True):
        return experiment.fitted(model, experiment.tested).predict_each_k(None, ks)
    experiment.check_refits()
    parts = []
    for place, fold in enumerate(experiment.folds):
        progress(place / len(experiment.folds))
        fitted = experiment.fitted(model, fold.train)
        parts.append(fitted.predict_each_k(experiment.rows(fold.test), ks))
    return np.concatenate(parts, axis=1)


def _confusion(experiment: Experiment, predicted: Codes) -> Codes | None:
    if not 0 < (count := len(experiment.labels)) <= _MOST_CONFUSED:
        return None
    return np.bincount(experiment.truth * count + predicted, minlength=count**2).reshape(-1, count)
