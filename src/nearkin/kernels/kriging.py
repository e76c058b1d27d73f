"""The weights of a kernel ridge fit on each query's neighbours, sixteen queries at a time.

A query keeps to its own lane, so its weights do not depend on the others in the call.
"""

import numpy as np
from numpy.typing import NDArray

from nearkin.kernels.compiling import kernel, step
from nearkin.kernels.lanes import WIDTH, copies, decay, fused, load, magnitude, most, root, store

Table = NDArray[np.float32]

AXES_AT_ONCE = 32


@step
def _measure_pairs(
    points: Table,
    near: NDArray[np.intp],
    first: int,
    manhattan: bool,
    gathered: Table,
    between: Table,
) -> None:
    """Fill the lower triangle of the distances between neighbours."""
    count, last = near.shape[1], near.shape[0] - 1
    for begin in range(0, points.shape[1], AXES_AT_ONCE):
        rest = points.shape[1] - begin
        axes = rest if rest < AXES_AT_ONCE else AXES_AT_ONCE
        for lane in range(WIDTH):
            query = first + lane if first + lane < last else last
            for i in range(count):
                row = near[query, i]
                for axis in range(axes):
                    gathered[i, axis * WIDTH + lane] = points[row, begin + axis]
        for i in range(0, count, 4):
            for j in range(i + 4):
                at = j * WIDTH
                a = b = c = d = copies(0)
                if begin:
                    a, b = load(between, i, at), load(between, i + 1, at)
                    c, d = load(between, i + 2, at), load(between, i + 3, at)
                for start in range(0, axes * WIDTH, WIDTH):
                    other = load(gathered, j, start)
                    to_a = load(gathered, i, start) - other
                    to_b = load(gathered, i + 1, start) - other
                    to_c = load(gathered, i + 2, start) - other
                    to_d = load(gathered, i + 3, start) - other
                    if manhattan:
                        a, b = a + magnitude(to_a), b + magnitude(to_b)
                        c, d = c + magnitude(to_c), d + magnitude(to_d)
                    else:
                        a, b = fused(to_a, to_a, a), fused(to_b, to_b, b)
                        c, d = fused(to_c, to_c, c), fused(to_d, to_d, d)
                if rest == axes and not manhattan:
                    a, b, c, d = root(a), root(b), root(c), root(d)
                store(between, i, at, a)
                store(between, i + 1, at, b)
                store(between, i + 2, at, c)
                store(between, i + 3, at, d)


@step
def _factor(matrix: Table, count: int, ridge: float) -> None:
    """Replace the matrix by its Cholesky factor, with the diagonal inverted.

    The two rows below it come out solved against the factor.
    """
    for j in range(count):
        at, pivot = j * WIDTH, copies(0)
        for i in range(j, count + 2, 4):
            a = b = c = d = copies(0)
            for start in range(0, at, WIDTH):
                above = load(matrix, j, start)
                a = fused(load(matrix, i, start), above, a)
                b = fused(load(matrix, i + 1, start), above, b)
                c = fused(load(matrix, i + 2, start), above, c)
                d = fused(load(matrix, i + 3, start), above, d)
            if i == j:
                pivot = 1 / root(most(1 + ridge - a, ridge))
            store(matrix, i, at, pivot if i == j else (load(matrix, i, at) - a) * pivot)
            store(matrix, i + 1, at, (load(matrix, i + 1, at) - b) * pivot)
            store(matrix, i + 2, at, (load(matrix, i + 2, at) - c) * pivot)
            store(matrix, i + 3, at, (load(matrix, i + 3, at) - d) * pivot)


@step
def _solve(matrix: Table, count: int) -> None:
    """Turn the query's row into weights that sum to 1, which fits a constant term as well."""
    explained = mass = copies(0)
    for at in range(0, count * WIDTH, WIDTH):
        ones = load(matrix, count + 1, at)
        explained, mass = fused(load(matrix, count, at), ones, explained), fused(ones, ones, mass)
    rest = (1 - explained) / mass
    for at in range(0, count * WIDTH, WIDTH):
        store(matrix, count, at, fused(rest, load(matrix, count + 1, at), load(matrix, count, at)))
    for i in range(count - 1, -1, -1):
        weight = load(matrix, count, i * WIDTH) * load(matrix, i, i * WIDTH)
        store(matrix, count, i * WIDTH, weight)
        for at in range(0, i * WIDTH, WIDTH):
            store(matrix, count, at, load(matrix, count, at) - weight * load(matrix, i, at))


@step
def fit_lanes(
    near: NDArray[np.intp],
    first: int,
    reach: Table,
    fits: Table,
    between: Table,
    matrix: Table,
    out: NDArray[np.float64],
) -> None:
    """Make each fit for the sixteen queries from `first`, given the distances `between` places."""
    queries, count = near.shape
    for j in range(count):
        store(between, count, j * WIDTH, load(reach, j, first))
    for fit in range(fits.shape[0]):
        scale = 1 / (load(reach, count - 1, first) * fits[fit, 1] + 1e-12)
        for i in range(count + 1):
            for at in range(0, i * WIDTH, WIDTH):
                ratio = load(between, i, at) * scale
                store(matrix, i, at, decay(ratio * ratio if fits[fit, 0] > 1 else ratio))
        for at in range(0, count * WIDTH, WIDTH):
            store(matrix, count + 1, at, copies(1))
        _factor(matrix, count, fits[fit, 2])
        _solve(matrix, count)
        for lane in range(WIDTH if first + WIDTH < queries else queries - first):
            for j in range(count):
                out[fit, first + lane, j] = matrix[count, j * WIDTH + lane]


@kernel
def ridge_weights(
    points: Table,
    near: NDArray[np.intp],
    reach: Table,
    manhattan: bool,
    fits: Table,
    room: tuple[Table, ...],
    out: NDArray[np.float64],
) -> None:
    """Set out[fit, query, place] for each row of `fits`: (power, width, ridge).

    Likeness is exp(-(distance / (width * the farthest neighbour's)) ** power), for power 1 or 2.
    `reach` holds the neighbours' distances, a query to a column, padded to whole lanes.
    """
    gathered, between, matrix = room
    for first in range(0, len(near), WIDTH):
        _measure_pairs(points, near, first, manhattan, gathered, between)
        fit_lanes(near, first, reach, fits, between, matrix, out)
