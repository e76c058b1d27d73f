"""Every space and rule, tried on rows that the space was not learned from."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nearkin.estimators.auto_options import Options
from nearkin.estimators.auto_voters import Neighbors, Voters, tally
from nearkin.features.examples import Examples
from nearkin.features.recipes import Recipe, make_spaces
from nearkin.features.spaces import Space
from nearkin.rules.local import Rule, Vote, place_weights
from nearkin.scoring.folds import Fold, Split
from nearkin.threads import run_each

_LEARNED_ROWS, _LEARNED_CELLS = 30_000, 8_000_000


@dataclass(frozen=True)
class Trial:
    """One recipe's held-out results: scores[row, class, rule], and each fold's neighbours."""

    recipe: Recipe
    rules: list[Rule]
    scores: NDArray[np.float32]
    spaces: list[Space]
    found: list[Neighbors]
    answers: list[NDArray]

    def plain_votes(self, ks: list[int], classes: int) -> NDArray[np.float64]:
        """Return scores[row, class, k] of a majority vote."""
        votes = [Vote("majority", k) for k in ks]
        parts = []
        for space, found, answers in zip(self.spaces, self.found, self.answers, strict=True):
            weights = place_weights(votes, found.distances, found.rows, None, space.metric)
            parts.append(tally(weights, found, answers, classes))
        return np.concatenate(parts)


def learning_sample(examples: Examples, rows: NDArray[np.intp], seed: int) -> Examples:
    """Return the rows, or as many of them as learning has any use for."""
    most = min(_LEARNED_ROWS, max(_LEARNED_CELLS // examples.columns.count, 1000))
    if len(rows) > most and not examples.columns.is_sparse:
        rows = np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))
    return examples.take(rows)


def run_trials(
    examples: Examples,
    split: Split,
    recipes: list[Recipe],
    options: Options,
    seed: int,
    threads: int,
    advance: Callable[[], None],
) -> list[Trial]:
    """Try each recipe in each fold, calling `advance` after each."""
    is_sparse = examples.columns.is_sparse
    rules = {r: options.rules(len(examples) - 1, r.metric, is_sparse) for r in recipes}
    # Folds of a small table run side by side; a large one holds one space at a time.
    outer, inner = (
        (threads, 1) if len(examples) <= _LEARNED_ROWS and len(split.folds) > 1 else (1, threads)
    )

    def try_fold(fold: Fold) -> list[tuple]:
        sample = learning_sample(examples, fold.train, seed)
        spaces = make_spaces(sample, recipes, options.features, seed, inner)
        pool = examples if split.leave_one_out else examples.take(fold.train)
        own = fold.test if split.leave_one_out else None
        queries, results = examples.cells[fold.test], []
        for recipe in recipes:
            voters = Voters(spaces[recipe], pool.cells, pool.parts, pool.answers, pool.classes)
            found = voters.search(queries, max(rule.k for rule in rules[recipe]), inner, own)
            scores = voters.tally(voters.weigh(rules[recipe], found), found).astype(np.float32)
            results.append((scores, spaces[recipe], found, pool.answers[found.rows]))
            advance()
        return results

    by_recipe = zip(*run_each(try_fold, split.folds, outer), strict=True)
    trials = []
    for recipe, by_fold in zip(recipes, by_recipe, strict=True):
        scores, *rest = map(list, zip(*by_fold, strict=True))
        trials.append(Trial(recipe, rules[recipe], np.concatenate(scores), *rest))
    return trials
