"""How good a model is, judged on rows that it did not learn from."""

from dataclasses import dataclass

import numpy as np

from nearkin.studies import intervals
from nearkin.studies.intervals import Codes, Score
from nearkin.studies.outcomes import ClassOutcomes, Outcomes, ValueOutcomes
from nearkin.studies.ranking import Ranking, rank

_FEWEST_TO_RANK = 5


@dataclass(frozen=True)
class ClassResult:
    """`precision` is None for a class that was never predicted."""

    label: str
    rows: int
    recall: float
    precision: float | None


@dataclass(frozen=True)
class Misses:
    """The size of a regression's errors, in the target's units."""

    mean_absolute: float
    root_mean_square: float
    baseline_mean_absolute: float
    baseline_root_mean_square: float


@dataclass(frozen=True)
class Subset:
    """The score on some of the rows."""

    rows: int
    score: Score


@dataclass(frozen=True)
class Verdict:
    """`score` is accuracy or R², and its baseline is that of always giving `constant`.

    The constant is the best one for these very rows, so no rule that ignores the columns beats it.
    """

    rows: int
    score: Score
    constant: str | float
    balanced: Score | None = None
    classes: tuple[ClassResult, ...] = ()
    ranking: Ranking | None = None
    misses: Misses | None = None
    tuned_for: Score | None = None
    without_twins: Subset | None = None

    @property
    def task(self) -> str:
        return "classification" if self.classes else "regression"


def judge(outcomes: Outcomes) -> Verdict:
    """Judge predictions for at least one row."""
    if isinstance(outcomes, ValueOutcomes):
        return _judge_values(outcomes)
    return _judge_classes(outcomes)


def _judge_values(outcomes: ValueOutcomes) -> Verdict:
    actual, errors = outcomes.actual, outcomes.actual - outcomes.predicted
    misses = Misses(
        float(np.abs(errors).mean()),
        float(np.sqrt((errors**2).mean())),
        float(np.abs(actual - actual.mean()).mean()),
        float(actual.std()),
    )
    score = intervals.r_squared(actual, outcomes.predicted, outcomes.units)
    return Verdict(len(actual), score, float(actual.mean()), misses=misses)


def _judge_classes(outcomes: ClassOutcomes) -> Verdict:
    actual, labels = outcomes.actual, outcomes.labels
    right = actual == outcomes.predicted
    sizes, hits, said = (
        np.bincount(codes, minlength=len(labels))
        for codes in (actual, actual[right], outcomes.predicted)
    )
    classes = tuple(
        ClassResult(label, int(size), float(hit / size), float(hit / calls) if calls else None)
        for label, size, hit, calls in zip(labels, sizes, hits, said, strict=True)
        if size
    )
    commonest = int(sizes.argmax())
    return Verdict(
        rows=len(actual),
        score=intervals.accuracy(right, actual == commonest, outcomes.units),
        constant=labels[commonest],
        balanced=intervals.balanced_accuracy(right, actual, outcomes.units),
        classes=classes,
        ranking=_rank_rarest(outcomes, sizes),
    )


def _rank_rarest(outcomes: ClassOutcomes, sizes: Codes) -> Ranking | None:
    """Rank the smaller of two classes or, among more, the smallest if it is rare."""
    present = np.count_nonzero(sizes)
    known = sizes[: outcomes.probabilities.shape[1]]  # Labels after these are new to the model.
    candidates = np.flatnonzero((known >= _FEWEST_TO_RANK) & (known < sizes.sum()))
    if not len(candidates):
        return None
    rarest = int(candidates[::-1][known[candidates][::-1].argmin()])
    share = sizes[rarest] / sizes.sum()
    rare = bool(share < 0.5 / present)
    if not rare and (present > 2 or share > 0.5):
        return None
    probability = outcomes.probabilities[:, rarest].astype(float)
    return rank(
        outcomes.labels[rarest], outcomes.actual == rarest, probability, outcomes.units, rare=rare
    )
