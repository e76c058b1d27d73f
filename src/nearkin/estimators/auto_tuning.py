"""Fitting the self-tuning model: try everything on held-out rows, then keep what helps."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from numpy.typing import NDArray

from nearkin.estimators.auto_model import Assessment, HeldOut, Member, Model, local_spread
from nearkin.estimators.auto_options import Options
from nearkin.estimators.auto_trials import Trial, learning_sample, run_trials
from nearkin.features.columns import Cells, Columns
from nearkin.features.examples import PARTS, Examples
from nearkin.features.recipes import make_spaces, recipes_for
from nearkin.rules.local import Vote
from nearkin.scoring.blending import choose_shares, error_products
from nearkin.scoring.folds import Split, split_groups, split_rows, split_times
from nearkin.scoring.links import ClassLink, IntervalLink, calibrate, conform, tilted
from nearkin.scoring.scores import accuracy, r2
from nearkin.scoring.twins import Twins, find_twins

Floats = NDArray[np.float64]

MOST_TESTED = 9_000
_MOST_TESTED_SCORES = 400_000  # Rows times classes, for each of about a hundred candidates.
_SHOWN_KS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 40)
_FAR = 2.0  # Times the distance within which 99% of held-out rows found a neighbour.


@dataclass(frozen=True)
class Training:
    """All that `fit` was given, checked. `groups` and `times` are ranks."""

    columns: Columns
    cells: Cells
    answers: NDArray
    classes: NDArray | None
    groups: NDArray[np.intp] | None
    times: NDArray[np.intp] | None
    ids: NDArray | None


def tune(
    training: Training, options: Options, seed: int, threads: int, progress: Callable[[float], None]
) -> Model:
    """Return the fitted model."""
    random = np.random.default_rng(seed)
    twins = _twins(training)
    counted = twins.counted(training.answers)
    everything = _examples(training, random)
    examples = everything.take(counted) if twins.are_copies else everything
    _warn(twins, len(counted), options)
    split = _split(training, examples, counted, random)
    recipes = recipes_for(examples, options.metric, options.features)
    done, steps = count(1), len(recipes) * (len(split.folds) + 0.5)
    # Held-out scores are kept as float32, which must not lose a target's digits to its offset.
    centre, unit = (
        (0, 1) if examples.classes else (examples.answers.mean(), examples.answers.std() or 1)
    )
    scaled = (
        examples
        if examples.classes
        else replace(examples, answers=(examples.answers - centre) / unit)
    )
    trials = run_trials(
        scaled, split, recipes, options, seed, threads, lambda: progress(next(done) / steps)
    )
    judge = _Judge(examples, split, trials, options, centre, unit)
    shares, scores = judge.blend(options.simple)
    chosen = judge.members(shares)
    main = chosen[0][0]
    link, held_out = judge.link(scores, main)
    score = judge.score(held_out)
    cost = (
        judge.score(judge.link(judge.blend(False)[1], main)[1]) - score if options.simple else None
    )
    if training.classes is not None:
        held_out = replace(held_out, baseline=training.classes[held_out.baseline])
    held_out = replace(held_out, rows=counted[held_out.rows])
    assessment = Assessment(score, held_out, *judge.k_scores(main), cost)

    spaces = {trial.recipe: trial.spaces[0] for trial, _ in chosen}
    if len(split.folds) > 1 or not split.leave_one_out:
        sample = learning_sample(examples, np.arange(len(examples)), seed)
        spaces = make_spaces(sample, spaces, options.features, seed, threads)
    members = tuple(replace(member, space=spaces[trial.recipe]) for trial, member in chosen)
    progress(1.0)
    return Model(
        training.columns, training.cells, training.answers, training.classes, training.ids,
        everything.parts, twins, members, link, _far_distance(main), assessment,
    )  # fmt: skip


def _twins(training: Training) -> Twins:
    twins = find_twins(training.cells, training.answers)
    if twins.are_copies:  # Dropping copies must leave something to hold out.
        counted = twins.counted(training.answers)
        if any(c is not None and not np.ptp(c[counted]) for c in (training.groups, training.times)):
            return replace(twins, are_copies=False)
    return twins


def _examples(training: Training, random: np.random.Generator) -> Examples:
    groups = np.arange(len(training.answers)) if training.groups is None else training.groups
    parts = (random.permutation(groups.max() + 1) % PARTS).astype(np.uint8)[groups]
    classes = 0 if training.classes is None else len(training.classes)
    return Examples(training.columns, training.cells, training.answers, classes, groups, parts)


def _warn(twins: Twins, counted: int, options: Options) -> None:
    repeats = len(twins.sets) - counted
    if repeats * 100 >= len(twins.sets):
        warnings.warn(
            f"{repeats:,} of the {len(twins.sets):,} rows {'repeat' if repeats > 1 else 'repeats'} "
            "an earlier row exactly. Duplicates count once, so that they cannot inflate the score.",
            stacklevel=4,
        )
    if (options.k or 0) > counted:
        warnings.warn(
            f"k is {options.k}, but there are only {counted} rows, so all of them vote.",
            stacklevel=4,
        )


def _split(
    training: Training, examples: Examples, counted: NDArray[np.intp], random: np.random.Generator
) -> Split:
    most = min(MOST_TESTED, max(_MOST_TESTED_SCORES // max(examples.classes, 1), 300))
    groups = None if training.groups is None else examples.groups
    if training.times is not None:
        return split_times(training.times[counted], groups, most, random)
    if groups is not None:
        return split_groups(groups, most, random)
    return split_rows(examples.answers, most, random)


def _far_distance(main: Trial) -> float:
    nearest = np.concatenate([found.distances[:, 0] for found in main.found])
    # Where nearly every row has a twin, the next distinct row sets the scale.
    apart = np.concatenate(
        [np.where(f.distances > 0, f.distances, np.inf).min(axis=1) for f in main.found]
    )
    nearest = apart[np.isfinite(apart)] if np.isfinite(apart).any() else nearest
    return _FAR * float(np.quantile(nearest, 0.99))


class _Judge:
    """Chooses among the trials, and scores each choice on rows that had no say in it."""

    def __init__(
        self,
        examples: Examples,
        split: Split,
        trials: list[Trial],
        options: Options,
        centre: float,
        unit: float,
    ) -> None:
        self.examples, self.split, self.trials, self.scoring = (
            examples,
            split,
            trials,
            options.scoring,
        )
        self.centre, self.unit = centre, unit
        self.truth = examples.answers[split.tested]
        self.candidates = np.concatenate([trial.scores for trial in trials], axis=2)
        errors = self.candidates.copy()
        if examples.classes:
            self.counts = np.bincount(examples.answers, minlength=examples.classes)
            errors[np.arange(len(errors)), self.truth] -= 1
        else:
            errors -= ((self.truth - centre) / unit)[:, None, None]
        by_lot = error_products(errors, split.lots)
        advisers = np.vstack([split.advisers, np.ones(len(by_lot))])
        self.products = np.tensordot(advisers, by_lot, 1)
        self.scored = np.flatnonzero(split.advisers.sum(axis=1)[split.lots])

    def blend(self, simple: bool) -> tuple[Floats, Floats]:
        """Return the shares chosen on all lots, and each lot's scores as its advisers chose."""
        if simple:
            is_vote = np.array([isinstance(rule, Vote) for t in self.trials for rule in t.rules])
            shares = choose_shares(np.where(is_vote, self.products, np.inf), 1)
        else:
            shares = choose_shares(self.products)
        scores = np.einsum(
            "rcj,rj->rc", self.candidates, shares.astype(np.float32)[self.split.lots]
        )
        return shares[-1], self.centre + self.unit * scores.astype(np.float64)

    def members(self, shares: Floats) -> list[tuple[Trial, Member]]:
        """Return the spaces that have a share, the largest first."""
        chosen = []
        ends = np.cumsum([len(trial.rules) for trial in self.trials])
        for trial, own in zip(self.trials, np.split(shares, ends[:-1]), strict=True):
            if len(used := np.flatnonzero(own)):
                rules = tuple(trial.rules[place] for place in used)
                chosen.append((trial, Member(trial.spaces[0], rules, tuple(own[used].tolist()))))
        return sorted(chosen, key=lambda pair: -sum(pair[1].shares))

    def link(self, scores: Floats, main: Trial) -> tuple[ClassLink | IntervalLink, HeldOut]:
        """Return the link fitted to held-out scores, and the predictions to score."""
        order = self.scored[np.argsort(self.split.tested[self.scored])]
        rows, baseline = self.split.tested[order], self._baseline()[order]
        scores, truth, lots = scores[order], self.truth[order], self.split.lots[order]
        if not self.examples.classes:
            spreads = self.unit * np.concatenate([local_spread(a) for a in main.answers])[order]
            return conform(scores[:, 0] - truth, spreads), HeldOut(
                rows, baseline, values=scores[:, 0]
            )
        plain = calibrate(scores, truth, self.scoring)
        link = tilted(plain, scores, truth, self.counts, self.scoring)
        probabilities = link.probabilities(scores)
        if self.scoring.startswith("f1") and np.ptp(lots):  # That tilt is tuned too.
            for lot in np.unique(lots):
                own = lots == lot
                apart = tilted(plain, scores[~own], truth[~own], self.counts, self.scoring)
                probabilities[own] = apart.probabilities(scores[own])
        return link, HeldOut(rows, baseline, probabilities=probabilities)

    def score(self, held_out: HeldOut) -> float:
        """Return accuracy or R²."""
        truth = self.examples.answers[held_out.rows]
        if held_out.probabilities is not None:
            return accuracy(truth, held_out.probabilities)
        assert held_out.values is not None
        return r2(truth, held_out.values)

    def k_scores(self, main: Trial) -> tuple[NDArray[np.intp], Floats]:
        """Return how a majority vote in the main space scores at each of some values of k."""
        largest = max(rule.k for rule in main.rules)
        ks = [k for k in _SHOWN_KS if k < largest] + [largest]
        votes = main.plain_votes(ks, self.examples.classes).transpose(2, 0, 1)
        if self.examples.classes:
            scores = [accuracy(self.truth, vote) for vote in votes]
        else:
            scores = [r2(self.truth, self.centre + self.unit * vote[:, 0]) for vote in votes]
        return np.array(ks), np.array(scores)

    def _baseline(self) -> NDArray:
        answers, usual = self.examples.answers, []
        for fold in self.split.folds:
            known = answers[fold.train]
            usual.append(np.bincount(known).argmax() if self.examples.classes else known.mean())
        return np.repeat(usual, [len(fold.test) for fold in self.split.folds])
