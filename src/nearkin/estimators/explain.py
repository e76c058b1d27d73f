"""The stored rows and weights behind each answer."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from nearkin.estimators.auto_model import Ballot, Model, Poll
from nearkin.features.spaces import Space
from nearkin.features.text.columns import TextColumns
from nearkin.kernels.ballots import DISTANCE, VOTE

Floats = NDArray[np.float64]

SHOWN_ROWS, SHOWN_COLUMNS, SHOWN_TERMS = 5, 3, 6


@dataclass(frozen=True)
class Neighbor:
    """A stored row as the user gave it. `near_on` names the columns that make it near.

    Text is not kept, but `terms` are those that it shares with the query, the weightiest first.
    """

    row: int
    id: Any
    weight: float
    answer: Any
    values: dict[str, Any]
    near_on: tuple[str, ...]
    terms: tuple[str, ...] = ()


@dataclass(frozen=True)
class TieGroup:
    """`count` rows at one distance, too many to list, that share `weight` equally.

    `answer` is their share of each class, or their mean target.
    """

    count: int
    distance: float
    weight: float
    answer: Any


@dataclass(frozen=True)
class Explanation:
    """Why one query got its answer.

    `rows`, `weights` and `answers` list every stored row with a say, the weightiest first. With
    the `ties`, they add up to `scores`: each class's raw score, or the predicted number.
    `neighbors` describes the first five in full.
    """

    prediction: Any
    confidence: float | None
    scores: Any
    rows: NDArray[np.intp]
    weights: Floats
    answers: NDArray
    ties: tuple[TieGroup, ...]
    neighbors: tuple[Neighbor, ...]
    far: bool
    sentence: str

    @property
    def weight_left(self) -> float:
        """The weight of the rows that are neither among `neighbors` nor in a tie group."""
        return float(self.weights[len(self.neighbors) :].sum())

    def __str__(self) -> str:
        lines = [self.sentence]
        for each in self.neighbors:
            name = f"row {each.row}" + ("" if each.id is None else f" ({each.id})")
            near = ", ".join(f"{c} = {_shown(each.values.get(c, 0))}" for c in each.near_on)
            line = f"{each.weight:7.1%}  {name}: {_shown(each.answer)}"
            line += f"; near on {near}" if near else ""
            lines.append(f"{line}; shares {', '.join(each.terms)}" if each.terms else line)
        lines += [
            f"{tie.weight:7.1%}  {tie.count:,} rows that are equally near" for tie in self.ties
        ]
        if others := len(self.rows) - len(self.neighbors):
            lines.append(f"{self.weight_left:7.1%}  {others} other row{'s' * (others > 1)}")
        # The user's text must not steer a terminal.
        return "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", "\ufffd", line) for line in lines)


def _shown(value: Any) -> str:
    return (
        "missing" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    )


def explanations(model: Model, poll: Poll) -> Iterator[Explanation]:
    """Explain each query of a poll."""
    chances = None if model.classes is None else model.probabilities(poll)
    far, usual = model.is_far(poll), _usual_gaps(model)
    for query, scores in enumerate(poll.scores):
        rows, weights, ties = _weights(model, poll.ballots, query)
        answers = (
            model.answers[rows] if model.classes is None else model.classes[model.answers[rows]]
        )
        shown = rows[:SHOWN_ROWS]
        neighbors = tuple(
            Neighbor(
                int(row),
                None if model.ids is None else model.ids[[row]].tolist()[0],
                float(weight),
                answer,
                model.columns.values(model.cells, row),
                near_on,
                terms,
            )
            for row, weight, answer, near_on, terms in zip(
                shown,
                weights,
                answers.tolist(),
                _near_on(model, poll.cells[[query]], shown, usual),
                _shared_terms(model, poll.cells[[query]], shown),
                strict=False,
            )
        )
        voters = len(rows) + max((tie.count for tie in ties), default=0)
        among = f"{voters:,} similar stored row{'s' * (voters > 1)}"
        if chances is None or model.classes is None:
            prediction, confidence, scores = float(scores[0]), None, float(scores[0])
            sentence = f"Predicted {_shown(prediction)}, the weighted mean of {among}."
        else:
            best = int(chances[query].argmax())
            prediction, confidence = model.classes[[best]].tolist()[0], float(chances[query, best])
            sentence = (
                f"Predicted {prediction} with probability {confidence:.0%}: "
                f"it has {scores[best]:.0%} of the weight of {among}."
            )
        if far[query]:
            sentence = f"{sentence[:-1]}, but this row lies far from all of them."
        yield Explanation(
            prediction,
            confidence,
            scores,
            rows,
            weights,
            answers,
            ties,
            neighbors,
            bool(far[query]),
            sentence,
        )


def _weights(
    model: Model, ballots: list[Ballot], query: int
) -> tuple[NDArray[np.intp], Floats, tuple[TieGroup, ...]]:
    rows, weights, ties = [], [], []
    for ballot, voters in zip(ballots, model.voters, strict=True):
        one = np.array([query])
        shared = ballot.near[one].shared(ballot.weights[one])
        rows.append(shared.rows)
        weights.append(shared.votes)
        if shared.crowds is not None and (weight := float(shared.crowds.entries[VOTE, 0])):
            (count,), (total,) = shared.crowds.totals(voters.payload)
            answer = float(total[0] / count) if model.classes is None else total / count
            distance = float(shared.crowds.entries[DISTANCE, 0])
            ties.append(TieGroup(int(count), distance, weight, answer))
    distinct, places = np.unique(np.concatenate(rows), return_inverse=True)
    sums = np.bincount(places, np.concatenate(weights))
    order = np.argsort(-np.abs(sums), kind="stable")[: np.count_nonzero(sums)]
    return model.counted[distinct[order]], sums[order].astype(float), tuple(ties)


def _usual_gaps(model: Model) -> tuple[Floats, Floats] | None:
    """Return the mean and variance of each axis of the main space."""
    points = model.members[0].space.by_column(model.sampled_cells())[1]
    return None if issparse(points) else (points.mean(axis=0), points.var(axis=0))


def _near_on(
    model: Model, query: Any, rows: NDArray[np.intp], usual: tuple[Floats, Floats] | None
) -> list[tuple[str, ...]]:
    """Name the columns in which each row is nearer the query, by most, than stored rows are."""
    texts = model.columns.texts if isinstance(model.columns, TextColumns) else ()
    if usual is None and texts:
        return [()] * len(rows)
    if usual is None:
        savings = model.cells[rows].multiply(query).toarray()
    else:
        space, (mean, variance) = model.members[0].space, usual
        (columns, points), (_, at) = space.by_column(model.cells[rows]), space.by_column(query)
        by_axis = (at - mean) ** 2 + variance - (at - points) ** 2
        savings = [np.bincount(columns, each, model.columns.count) for each in by_axis]
        for saved in savings:
            saved[[*texts]] = 0  # `terms` speaks for those.
    best = [np.argsort(-saved, kind="stable")[:SHOWN_COLUMNS] for saved in savings]
    return [
        tuple(model.columns.name(column) for column in columns if saved[column] > 0)
        for columns, saved in zip(best, savings, strict=True)
    ]


def _shared_terms(model: Model, query: Any, rows: NDArray[np.intp]) -> list[tuple[str, ...]]:
    """Name the terms that add most to each row's cosine with the query."""
    space = model.members[0].space
    if isinstance(space, Space) or not isinstance(model.columns, TextColumns):
        return [()] * len(rows)
    weights = replace(space.terms, faintest=0.0)
    shared = weights.points(model.cells[rows]).multiply(weights.points(query)).tocsr()
    best = [each.indices[np.argsort(-each.data, kind="stable")[:SHOWN_TERMS]] for each in shared]
    return [tuple(dict.fromkeys(model.columns.terms[weights.columns[each]])) for each in best]
