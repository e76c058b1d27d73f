"""The gradient of neighbourhood components analysis (Goldberger et al. 2004) on one batch.

A batch is a pool of points, stored an axis to a row and padded to whole lanes. Its first few points
ask: each picks another point with probability proportional to exp(-distance), and is judged by the
answer that it expects to get. Four askers share each pass over the pool.
"""

import numpy as np
from numpy.typing import NDArray

from nearkin.kernels.compiling import step
from nearkin.kernels.lanes import (
    WIDTH,
    copies,
    decay,
    fused,
    if_below,
    least,
    load,
    magnitude,
    most,
    root,
    smallest,
    spread,
    store,
    total,
)

Table = NDArray[np.float32]

# The rows of a batch's `notes`: what the caller says of each point, then room to work in.
ANSWER, GROUP, CHANCE, DISTANCES, PULLS, NOTES = 0, 1, 2, 3, 7, 11
FORGIVENESS = 0.1  # The loss is -log(P(own class) + this), so a hopeless row pulls little.
_NEVER = 1e9


@step
def _measure(points: Table, first: int, manhattan: bool, notes: Table) -> None:
    for start in range(0, points.shape[1], WIDTH):
        a = b = c = d = copies(0)
        for axis in range(points.shape[0]):
            pool = load(points, axis, start)
            to_a, to_b = pool - spread(points, axis, first), pool - spread(points, axis, first + 1)
            to_c = pool - spread(points, axis, first + 2)
            to_d = pool - spread(points, axis, first + 3)
            if manhattan:
                a, b = a + magnitude(to_a), b + magnitude(to_b)
                c, d = c + magnitude(to_c), d + magnitude(to_d)
            else:
                a, b = fused(to_a, to_a, a), fused(to_b, to_b, b)
                c, d = fused(to_c, to_c, c), fused(to_d, to_d, d)
        if not manhattan:
            a, b, c, d = root(a), root(b), root(c), root(d)
        store(notes, DISTANCES, start, a)
        store(notes, DISTANCES + 1, start, b)
        store(notes, DISTANCES + 2, start, c)
        store(notes, DISTANCES + 3, start, d)


@step
def _pull(asker: int, slot: int, manhattan: bool, classify: bool, notes: Table) -> None:
    """Find the loss's gradient by each of one asker's distances (Euclidean: over the distance)."""
    own, group = spread(notes, ANSWER, asker), spread(notes, GROUP, asker)
    nearest = copies(_NEVER)
    for start in range(0, notes.shape[1], WIDTH):
        others = load(notes, GROUP, start)
        distance = if_below(others, 0, _NEVER, load(notes, DISTANCES + slot, start))
        distance = if_below(magnitude(others - group), 0.5, _NEVER, distance)
        store(notes, DISTANCES + slot, start, distance)
        nearest = least(nearest, distance)
    closest = smallest(nearest)
    mass = expected = copies(0)
    for start in range(0, notes.shape[1], WIDTH):
        chance = decay(load(notes, DISTANCES + slot, start) - closest)
        gain = load(notes, ANSWER, start) - own
        if classify:
            gain = if_below(magnitude(gain), 0.5, 1, 0)
        store(notes, CHANCE, start, chance)
        store(notes, PULLS + slot, start, gain)
        mass, expected = mass + chance, fused(chance, gain, expected)
    mean = copies(total(expected) / total(mass))
    slope = 1 / (mean + FORGIVENESS) if classify else most(least(mean, 1), -1) * -2
    slope *= (closest < _NEVER and notes[GROUP, asker] >= 0) / total(mass)
    for start in range(0, notes.shape[1], WIDTH):
        pull = slope * load(notes, CHANCE, start) * (load(notes, PULLS + slot, start) - mean)
        if not manhattan:
            pull /= load(notes, DISTANCES + slot, start) + 1e-3
        store(notes, PULLS + slot, start, pull)


@step
def _push(points: Table, first: int, manhattan: bool, notes: Table, gradient: Table) -> None:
    """Carry four askers' pulls back to the points at both ends."""
    for axis in range(points.shape[0]):
        at_a, at_b = spread(points, axis, first), spread(points, axis, first + 1)
        at_c, at_d = spread(points, axis, first + 2), spread(points, axis, first + 3)
        sum_a = sum_b = sum_c = sum_d = copies(0)
        for start in range(0, points.shape[1], WIDTH):
            pool = load(points, axis, start)
            a, b, c, d = pool - at_a, pool - at_b, pool - at_c, pool - at_d
            if manhattan:  # The sign of each gap, with 0 for no gap.
                a, b = most(least(a * 1e9, 1), -1), most(least(b * 1e9, 1), -1)
                c, d = most(least(c * 1e9, 1), -1), most(least(d * 1e9, 1), -1)
            a, b = a * load(notes, PULLS, start), b * load(notes, PULLS + 1, start)
            c, d = c * load(notes, PULLS + 2, start), d * load(notes, PULLS + 3, start)
            sum_a, sum_b, sum_c, sum_d = sum_a + a, sum_b + b, sum_c + c, sum_d + d
            store(gradient, axis, start, load(gradient, axis, start) + ((a + b) + (c + d)))
        gradient[axis, first] -= total(sum_a)
        gradient[axis, first + 1] -= total(sum_b)
        gradient[axis, first + 2] -= total(sum_c)
        gradient[axis, first + 3] -= total(sum_d)


@step
def gradient_by_points(
    points: Table, askers: int, manhattan: bool, classify: bool, notes: Table, gradient: Table
) -> None:
    """Set `gradient` to that of the askers' summed loss.

    No point answers another of its own group, and a negative group marks padding. For numeric
    answers the loss is the squared error of the expected answer, made linear beyond 1.
    """
    for axis in range(points.shape[0]):
        for start in range(0, points.shape[1], WIDTH):
            store(gradient, axis, start, copies(0))
    for first in range(0, askers, 4):
        _measure(points, first, manhattan, notes)
        for slot in range(4):
            _pull(first + slot, slot, manhattan, classify, notes)
        _push(points, first, manhattan, notes, gradient)
