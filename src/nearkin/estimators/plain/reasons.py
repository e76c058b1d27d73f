"""Why a plain estimator gave its answers, and how far to trust each."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.errors import InputError
from nearkin.estimators.explanation import Details, Explainer, Explanation, Say, TieGroup, sampled
from nearkin.estimators.plain.polls import Poll
from nearkin.estimators.rows.library import Library
from nearkin.kernels.ballots import DISTANCE, VOTE
from nearkin.rules.ballots import Ballots
from nearkin.rules.neighborhoods import Nearest, search
from nearkin.rules.tally import Neighborhoods
from nearkin.rules.voters import Question
from nearkin.rules.votes import majority

Floats = NDArray[np.float64]

_SAMPLED_ROWS = 1000
_FAR_TIMES = 3


def details(model: Any, poll: Poll, level: float) -> Details:
    """Return all that one search tells about each query."""
    _check_one_output(poll)

    def read(ballots: Ballots) -> tuple[NDArray[Any], ...]:
        chances = model._chances(poll, ballots) if poll.library.classes else []
        return model._decide(poll, ballots), *chances

    def read_nearest(near: Neighborhoods) -> tuple[NDArray[Any], ...]:
        return *read(near.ballots(poll.question.vote)), near.distances[:, 0].copy()

    if isinstance(poll.rule.neighborhood, Nearest):
        *parts, nearest = map(np.concatenate, zip(*poll.nearest(read_nearest), strict=True))
    else:
        parts = list(map(np.concatenate, zip(*poll.count(read), strict=True)))
        nearest = search(poll.voters, poll.question, 1).distances[:, 0]
    far, seen = _is_far(poll, nearest), nearest == 0
    if poll.library.classes:
        if not parts[1].any(axis=1).all():
            raise InputError(
                "The answer for an empty ball is not one of the classes, so it has no probability. "
                "Name a class, or leave the answer out."
            )
        return Details(parts[0], far, seen, probabilities=parts[1])
    reach = model._reach(poll, level)
    return Details(parts[0], far, seen, low=parts[0] - reach, high=parts[0] + reach)


def explanations(model: Any, poll: Poll, queries: Any) -> list[Explanation]:
    """Explain each query. `queries` are the rows as they came."""
    _check_one_output(poll)
    library, voters = poll.library, poll.voters

    def read(ballots: Ballots) -> list[tuple[Say, Any, Any]]:
        predictions = model._decide(poll, ballots).ravel().tolist()
        scores = model._chances(poll, ballots)[0] if library.classes else predictions
        return list(zip(_says(poll, ballots), predictions, scores, strict=True))

    classes = library.classes[0].labels if library.classes else None
    explainer = Explainer(
        model._columns,
        library.rows,
        library.answers[:, 0],
        classes,
        library.ids,
        library.numbers,
        model._by_column,
        sampled(model._columns, library.rows),
    )
    far = _is_far(poll, search(voters, poll.question, 1).distances[:, 0])
    found = [each for batch in poll.count(read) for each in batch]
    return [
        explainer.explain(queries[[query]], say, prediction, scores, scores, bool(far[query]))
        for query, (say, prediction, scores) in enumerate(found)
    ]


def _says(poll: Poll, ballots: Ballots) -> list[Say]:
    """Return each query's rows and tie groups, with weights that add up to 1."""
    votes = ballots.votes * poll.voters.answers[0].weights_of(ballots.rows)
    crowds, says = _crowds(poll, ballots), []
    for query, (start, stop) in enumerate(pairwise(ballots.offsets)):
        rows, weights, ties = ballots.rows[start:stop], votes[start:stop], crowds.get(query, [])
        if ballots.stand_ins:
            ties = _classes(poll.library, rows, ballots.distances[start:stop], weights)
            rows, weights = rows[:0], weights[:0]
        total = float(weights.sum() + sum(tie.weight for tie in ties)) or 1.0
        shares = tuple(replace(tie, weight=tie.weight / total) for tie in ties if tie.weight)
        says.append(Say(rows, weights / total, shares))
    return says


def _classes(
    library: Library, rows: NDArray[np.int64], distances: Floats, weights: Floats
) -> list[TieGroup]:
    """Return the classes that these rows stand in for, the weightiest first."""
    classes, codes = library.classes[0], library.answers[rows, 0]
    answers = 1.0 * (codes[:, None] == np.arange(len(classes)))
    facts = classes.sizes[codes].tolist(), distances.tolist(), weights.tolist()
    groups = map(TieGroup, *facts, answers, classes.labels[codes].tolist())
    return sorted(groups, key=lambda group: -group.weight)


def _crowds(poll: Poll, ballots: Ballots) -> dict[int, list[TieGroup]]:
    """Return each query's crowd, if it has one."""
    if (crowds := ballots.crowds) is None:
        return {}
    answers = poll.voters.answers[0]
    counts, totals = crowds.totals(answers.payload)
    if poll.library.classes:
        weights = totals[:, -answers.classes :].sum(axis=1)
        means = list(totals[:, -answers.classes :] / weights[:, None])
    else:
        weights = totals[:, -1]
        means = (totals[:, 0] / weights).tolist()
    votes = crowds.entries[VOTE] * weights / counts
    groups = map(
        TieGroup, counts.tolist(), crowds.entries[DISTANCE].tolist(), votes.tolist(), means
    )
    return {query: [group] for query, group in zip(crowds.which.tolist(), groups, strict=True)}


def _is_far(poll: Poll, nearest: Floats) -> NDArray[np.bool_]:
    """Mark queries 3 times as far from any stored row as all but 1% of those are from another."""
    voters = poll.voters

    def usual() -> float:
        own = voters.numbers_at(np.arange(0, voters.count, -(-voters.count // _SAMPLED_ROWS)))
        sample = Question(voters.stored.rows[own], own, 1, majority, poll.question.threads)
        distances = search(voters, sample, 1).distances[:, 0]
        apart = distances[(distances > 0) & (distances < np.inf)]
        return float(np.quantile(apart, 0.99)) if len(apart) else np.inf

    limit = voters.derived("far", usual) if voters.count > 1 else np.inf
    return nearest > _FAR_TIMES * limit


def _check_one_output(poll: Poll) -> None:
    if (outputs := poll.library.answers.shape[1]) > 1:
        raise InputError(f"This takes a model of one output, and this one has {outputs}.")
