"""Learning a distance by minibatch descent on the loss of `nca`.

`batches[turn]` lists the rows of one step's pool, askers first, and `facts` holds each row's answer
and group. The parameters are updated in place. `room` is zeroed working memory.
"""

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
    most,
    root,
    spread,
    store,
    total,
)
from nearkin.kernels.nca import ANSWER, GROUP, gradient_by_points
from nearkin.kernels.projection import multiply

Table = NDArray[np.float32]
Batches = NDArray[np.intp]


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
def learn_slopes(
    rows: Table,
    facts: Table,
    batches: Batches,
    askers: int,
    manhattan: bool,
    classify: bool,
    rate: float,
    penalty: float,
    stiffness: float,
    joints: Table,
    logs: Table,
    room: tuple[Table, ...],
) -> None:
    """Learn how much each axis is stretched, piece by piece between its `joints`.

    The slope of a piece is exp(logs[0, axis] + logs[1 + piece, axis]). The first term is pulled
    down by `penalty` times its exponential, and the second towards 0 by `stiffness`.
    """
    pool, points, by_points, notes, gradient, moments = room
    pieces = joints.shape[1] - 1
    for turn in range(batches.shape[0]):
        _gather(rows, facts, batches, turn, pool, notes)
        for axis in range(pool.shape[0]):
            for piece in range(pieces):
                slope = decay(0 - spread(logs, 0, axis) - spread(logs, piece + 1, axis))
                low, high = spread(joints, axis, piece), spread(joints, axis, piece + 1)
                for start in range(0, pool.shape[1], WIDTH):
                    before = load(points, axis, start) if piece else copies(0)
                    part = most(least(load(pool, axis, start), high), low)
                    store(points, axis, start, fused(slope, part, before))
        gradient_by_points(points, askers, manhattan, classify, notes, by_points)
        for axis in range(pool.shape[0]):
            whole = penalty * decay(0 - spread(logs, 0, axis)) / WIDTH
            for piece in range(pieces):
                low, high = spread(joints, axis, piece), spread(joints, axis, piece + 1)
                summed = copies(0)
                for start in range(0, pool.shape[1], WIDTH):
                    part = most(least(load(pool, axis, start), high), low) - low
                    summed = fused(load(by_points, axis, start), part, summed)
                summed *= decay(0 - spread(logs, 0, axis) - spread(logs, piece + 1, axis))
                gradient[piece + 1, axis] = total(summed) + stiffness * logs[piece + 1, axis]
                whole += summed
            gradient[0, axis] = total(whole)
        _adam(logs, gradient, moments, turn, batches.shape[0], rate)


@kernel
def learn_matrix(
    rows: Table,
    facts: Table,
    batches: Batches,
    askers: int,
    manhattan: bool,
    classify: bool,
    rate: float,
    penalty: float,
    anchor: Table,
    matrix: Table,
    room: tuple[Table, ...],
) -> None:
    """Learn `matrix`, which maps a row to matrix @ row and is drawn to `anchor` by `penalty`."""
    pool, points, by_points, notes, gradient, moments, batch = room
    for turn in range(batches.shape[0]):
        _gather(rows, facts, batches, turn, pool, notes)
        for place in range(batches.shape[1]):
            for start in range(0, rows.shape[1], WIDTH):
                store(batch, place, start, load(rows, batches[turn, place], start))
        multiply(matrix, pool, points)
        gradient_by_points(points, askers, manhattan, classify, notes, by_points)
        multiply(by_points, batch, gradient)
        for axis in range(matrix.shape[0]):
            for start in range(0, matrix.shape[1], WIDTH):
                drift = load(matrix, axis, start) - load(anchor, axis, start)
                store(gradient, axis, start, fused(drift, penalty, load(gradient, axis, start)))
        _adam(matrix, gradient, moments, turn, batches.shape[0], rate)
