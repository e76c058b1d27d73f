"""The spaces that the self-tuning model tries, and how each is made from examples."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.errors import InputError
from nearkin.features.axes import Axes, fit_axes
from nearkin.features.chosen import apply_method
from nearkin.features.examples import Examples
from nearkin.features.learning import Lessons, learn_matrix, learn_weights
from nearkin.features.spaces import Space
from nearkin.metrics import Metric
from nearkin.threads import run_each

_WORDS = {"standard": "standardised columns", "ranked": "ranked columns", "raw": "the raw vectors"}
_FEWEST_TO_LEARN = 12
_VECTOR_COLUMNS = 32


@dataclass(frozen=True)
class Recipe:
    """A view of the columns ("standard", "ranked" or "raw"), a stage of learning, and a metric."""

    view: str
    stage: str
    metric: str


def recipes_for(examples: Examples, metric: str | None, features: Any) -> list[Recipe]:
    """Return the recipes that suit the examples and keep to what the user pinned."""
    columns = examples.columns
    if features is not None:
        if columns.is_sparse:
            raise InputError(
                "Feature methods need dense rows. Leave features out, or pass fewer columns."
            )
        return [
            Recipe("standard", "chosen", name)
            for name in ([metric] if metric else ["euclidean", "manhattan"])
        ]
    if columns.is_sparse:
        return [
            Recipe("raw", "plain", name)
            for name in ([metric] if metric else ["cosine", "euclidean"])
        ]
    views = {"standard": metric or "euclidean", "ranked": metric or "manhattan"}
    if len(examples) < _FEWEST_TO_LEARN:
        return [Recipe("standard", "plain", views["standard"])]
    recipes = [Recipe(view, stage, views[view]) for stage in ("plain", "weights") for view in views]
    if metric in (None, "euclidean"):
        recipes += [Recipe(view, "matrix", "euclidean") for view in views]
    is_vectors = columns.count >= _VECTOR_COLUMNS and not (columns.categories or columns.dates)
    if is_vectors and not np.isnan(examples.cells.sum()):
        recipes.append(Recipe("raw", "plain", metric or "cosine"))
    return recipes


def make_spaces(
    examples: Examples, recipes: Collection[Recipe], features: Any, seed: int, threads: int
) -> dict[Recipe, Space]:
    """Make each recipe's space from the examples."""
    if features is not None:
        chosen = apply_method(features, examples, fit_axes(examples)["standard"], seed)
        words = f"{_WORDS['standard']} after {type(features).__name__}"
        return {recipe: Space(words, Metric(recipe.metric), *chosen) for recipe in recipes}
    spaces = {r: Space(_WORDS["raw"], Metric(r.metric)) for r in recipes if r.view == "raw"}
    if len(spaces) < len(recipes):
        views = fit_axes(examples)

        def learn(view: str) -> dict[Recipe, Space]:
            wanted = [recipe for recipe in recipes if recipe.view == view]
            return _learn_view(examples, views[view], wanted, seed) if wanted else {}

        for learned in run_each(learn, list(views), threads):
            spaces |= learned
    return spaces


def _learn_view(
    examples: Examples, axes: Axes, recipes: list[Recipe], seed: int
) -> dict[Recipe, Space]:
    """Each stage builds on the one before."""
    view, stages = recipes[0].view, {recipe.stage for recipe in recipes}
    words = _WORDS[view]
    made: dict[str, tuple] = {"plain": (words, axes, None)}
    if stages != {"plain"}:
        lessons = Lessons(examples, np.random.default_rng(seed))
        plain = axes.points(examples.cells, examples.parts)
        weighted = learn_weights(axes, plain, lessons, view == "ranked")
        made["weights"] = (f"{words} with learned weights", weighted, None)
    if "matrix" in stages:
        if view == "ranked":
            weights = np.ptp(weighted.heights, axis=1) + np.abs(weighted.missing)
            weights = weights / (np.ptp(axes.heights, axis=1) + np.abs(axes.missing) + 1e-9) + 1e-9
            scale = (weights.sum() / np.linalg.norm(weights)) ** 0.75
            weighted = weighted.scaled(np.full(len(axes), scale))
        points = weighted.points(examples.cells, examples.parts)
        matrix = learn_matrix(points, lessons, np.eye(len(axes), dtype=np.float32))
        made["matrix"] = (f"{words} with a learned matrix", weighted, matrix)
    return {r: Space(made[r.stage][0], Metric(r.metric), *made[r.stage][1:]) for r in recipes}
