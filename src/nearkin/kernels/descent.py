"""Learning a distance by minibatch descent on the loss of `nca`.

The parameters are updated in place. `room` is zeroed working memory.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.kernels.compiling import kernel, step
from nearkin.kernels.lanes import (
    WIDTH,
    copies,
    decay,
    fused,
    least,
    load,
    root,
    spread,
    store,
    total,
)
from nearkin.kernels.nca import ANSWER, GROUP, gradient_by_points
from nearkin.kernels.projection import multiply

Table = NDArray[np.float32]
Batches = NDArray[np.intp]


class Course(NamedTuple):
    """`batches[turn]` lists one step's pool, askers first. `facts` are rows' answers and groups."""

    facts: Table
    batches: Batches
    askers: int
    classify: bool
    manhattan: bool
    rate: float
    penalty: float


@step
def _gather(
    rows: Table, facts: Table, batches: Batches, turn: int, pool: Table, notes: Table
) -> None:
    for place in range(batches.shape[1]):
        row = batches[turn, place]
        notes[ANSWER, place], notes[GROUP, place] = facts[ANSWER, row], facts[GROUP, row]
        for axis in range(pool.shape[0]):
            pool[axis, place] = rows[row, axis]


@step
def _adam(
    values: Table, gradient: Table, moments: Table, turn: int, turns: int, rate: float
) -> None:
    """Take a step of Adam (Kingma & Ba 2015), at a rate that falls to 0 over the second half."""
    count = values.shape[0]
    pace = copies(rate) * least(2 - 2 * (turn + 1) / (turns + 1), 1)
    pace /= 1 - decay(0.22314 * (turn + 1))
    warmth = 1 / (1 - decay(0.051293 * (turn + 1)))
    for row in range(count):
        for start in range(0, values.shape[1], WIDTH):
            slope = load(gradient, row, start)
            mean = 0.8 * load(moments, row, start) + 0.2 * slope
            square = 0.95 * load(moments, count + row, start) + 0.05 * slope * slope + 1e-20
            store(moments, row, start, mean)
            store(moments, count + row, start, square)
            move = pace * mean / (root(square * warmth) + 1e-3)
            store(values, row, start, load(values, row, start) - move)


@kernel
def learn_weights(rows: Table, course: Course, logs: Table, room: tuple[Table, ...]) -> None:
    """Learn each axis's weight, exp(logs[0, axis]), at a cost of penalty times weight."""
    pool, points, by_points, notes, gradient, moments = room
    for turn in range(course.batches.shape[0]):
        _gather(rows, course.facts, course.batches, turn, pool, notes)
        for axis in range(pool.shape[0]):
            weight = decay(0 - spread(logs, 0, axis))
            for start in range(0, pool.shape[1], WIDTH):
                store(points, axis, start, weight * load(pool, axis, start))
        gradient_by_points(
            points, course.askers, course.manhattan, course.classify, notes, by_points
        )
        for axis in range(pool.shape[0]):
            summed = course.penalty / WIDTH * decay(0 - spread(logs, 0, axis))
            for start in range(0, pool.shape[1], WIDTH):
                summed = fused(load(by_points, axis, start), load(points, axis, start), summed)
            gradient[0, axis] = total(summed)
        _adam(logs, gradient, moments, turn, course.batches.shape[0], course.rate)


@kernel
def learn_matrix(
    rows: Table, course: Course, anchor: Table, matrix: Table, room: tuple[Table, ...]
) -> None:
    """Learn `matrix`, which maps a row to matrix @ row. The penalty draws it to `anchor`."""
    pool, points, by_points, notes, gradient, moments, batch = room
    batches = course.batches
    for turn in range(batches.shape[0]):
        _gather(rows, course.facts, batches, turn, pool, notes)
        for place in range(batches.shape[1]):
            for start in range(0, rows.shape[1], WIDTH):
                store(batch, place, start, load(rows, batches[turn, place], start))
        multiply(matrix, pool, points)
        gradient_by_points(
            points, course.askers, course.manhattan, course.classify, notes, by_points
        )
        multiply(by_points, batch, gradient)
        for axis in range(matrix.shape[0]):
            for start in range(0, matrix.shape[1], WIDTH):
                drift = load(matrix, axis, start) - load(anchor, axis, start)
                slope = fused(drift, course.penalty, load(gradient, axis, start))
                store(gradient, axis, start, slope)
        _adam(matrix, gradient, moments, turn, batches.shape[0], course.rate)
