"""Weights and matrices under which near rows share their answers."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nearkin.features.axes import RANK_SPAN, Axes, Points
from nearkin.features.examples import Examples
from nearkin.kernels import descent, nca
from nearkin.kernels.lanes import padded

ASKERS, POOL = 64, 384
STEPS, MATRIX_STEPS = 60, 50
RATE, MATRIX_RATE = 0.15, 0.15
PENALTY, MATRIX_PENALTY, STIFFNESS = 1.0, 4.0, 3.0
PIECES = 1


class Lessons:
    """Batches of the examples, and what the kernels need to know about each row."""

    def __init__(self, examples: Examples, random: np.random.Generator) -> None:
        self.rows = len(examples)
        self.classify = bool(examples.classes)
        self.facts = np.zeros((2, self.rows), np.float32)
        answers = examples.answers if self.classify else examples.outputs(1)[:, 0]
        self.facts[nca.ANSWER] = answers
        self.facts[nca.GROUP] = examples.groups % 2**24  # float32 holds no larger whole number.
        self.pool = min(self.rows, POOL)
        self.askers = min(self.pool // 4 * 4, ASKERS)
        self.random = random

    def batches(self, steps: int) -> NDArray[np.intp]:
        """Return each step's pool: a window that slides over the rows in a random order."""
        starts = np.arange(steps)[:, None] * self.askers
        rounds = range(starts[-1, 0] // self.rows + 1)
        orders = np.stack([self.random.permutation(self.rows) for _ in rounds])
        return orders[starts // self.rows, (starts + np.arange(self.pool)) % self.rows]

    def room(self, inputs: int, outputs: int, parameters: NDArray) -> tuple[Points, ...]:
        """Return the working memory that both kernels need."""
        width, (height, length) = padded(self.pool), parameters.shape
        shapes = [(inputs, width), (outputs, width), (outputs, width), (nca.NOTES, width)]
        shapes += [(height, length), (2 * height, length)]
        room = tuple(np.zeros(shape, np.float32) for shape in shapes)
        room[3][nca.GROUP] = -1
        return room


def learn_weights(axes: Axes, points: Points, lessons: Lessons, manhattan: bool) -> Axes:
    """Return the axes, stretched where that tells answers apart and shrunk where it does not."""
    count, pieces = len(axes), PIECES if manhattan else 1
    edges = np.linspace(-RANK_SPAN / 2, RANK_SPAN / 2, pieces + 1)
    edges[[0, -1]] = axes.heights.min() - 1, axes.heights.max() + 1
    logs = np.zeros((1 + pieces, padded(count)), np.float32)
    logs[0] = np.log(6 * count**-0.75 if manhattan else 3 * count**-0.4)
    share = lessons.askers / lessons.rows
    descent.learn_slopes(
        points,
        lessons.facts,
        lessons.batches(STEPS),
        lessons.askers,
        manhattan,
        lessons.classify,
        RATE,
        PENALTY * share,
        STIFFNESS * share if pieces > 1 else 1e3,
        np.tile(edges.astype(np.float32), (count, 1)),
        logs,
        lessons.room(count, count, logs),
    )
    slopes = np.exp(logs[0, :count] + logs[1:, :count], dtype=np.float64).T

    def stretch(heights: NDArray) -> NDArray:
        parts = heights[:, :, None].clip(edges[:-1], edges[1:]) - np.clip(0, edges[:-1], edges[1:])
        return (parts * slopes[:, None]).sum(axis=2)

    missing = stretch(axes.missing[:, None])[:, 0]
    return replace(axes, heights=stretch(axes.heights), missing=missing)


def learn_matrix(points: Points, lessons: Lessons, start: Points) -> Points:
    """Return a matrix near `start` that makes points @ matrix suit Euclidean distance."""
    inputs, outputs = start.shape
    rows = np.zeros((len(points), padded(inputs)), np.float32)
    rows[:, :inputs] = points - points.mean(axis=0)
    anchor = np.zeros((outputs, padded(inputs)), np.float32)
    anchor[:, :inputs] = start.T
    matrix = anchor.copy()
    batch = np.zeros((padded(lessons.pool), padded(inputs)), np.float32)
    descent.learn_matrix(
        rows,
        lessons.facts,
        lessons.batches(MATRIX_STEPS),
        lessons.askers,
        False,
        lessons.classify,
        MATRIX_RATE / inputs**0.5,
        MATRIX_PENALTY * lessons.askers / lessons.rows,
        anchor,
        matrix,
        (*lessons.room(padded(inputs), outputs, matrix), batch),
    )
    return np.ascontiguousarray(matrix[:, :inputs].T)
