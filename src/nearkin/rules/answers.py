"""The stored rows' answers, and what ballots make of them."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from nearkin.kernels.ballots import DISTANCE, SHARE, VOTE, average, elect
from nearkin.kernels.compiling import read_only
from nearkin.rules.ballots import Ballots, Crowds
from nearkin.rules.tally import class_payload

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

_NO_CROWDS: Ints = np.empty(0, np.int64)
_NO_ENTRIES: Floats = np.empty((3, 0, 0))


class Answers:
    """A value for each stored row, and perhaps a weight that multiplies the row's vote."""

    def __init__(self, values: NDArray[Any], weights: Floats | None) -> None:
        self.values = read_only(values)
        self.weights = read_only(np.ascontiguousarray(() if weights is None else weights, float))

    def gather(self, rows: Ints) -> tuple[Ints, NDArray[Any], Floats]:
        """Return where `rows` are in an array of values and one of weights, and those arrays."""
        return rows, self.values, self.weights

    def weights_of(self, rows: Ints) -> Floats:
        """Return these rows' weights."""
        places, _, weights = self.gather(rows)
        return weights[places] if len(weights) else np.ones(rows.shape)


class Labels(Answers):
    """Each stored row's class, as a code from 0 to `classes - 1`."""

    def __init__(self, codes: NDArray[Any], classes: int, weights: Floats | None = None) -> None:
        super().__init__(np.ascontiguousarray(codes, np.int64), weights)
        self.classes = classes

    @cached_property
    def payload(self) -> Any:
        """Each row adds 1 to its class, and then its weight, if any, to a second set of classes."""
        members = class_payload(self.values, self.classes, np.ones(len(self.values)))
        if not len(self.weights):
            return members
        votes = class_payload(self.values, self.classes, self.weights)
        return sparse.hstack([members, votes], format="csr")

    def winners(self, ballots: Ballots) -> Ints:
        """Return each query's class, or -1 if nothing votes. A split goes to the nearer class."""
        return self.elect(ballots, with_chances=False)[0]

    def probabilities(self, ballots: Ballots) -> Floats:
        """Return class scores over their sum. The winner of a split is ahead by the last digit."""
        return self.elect(ballots, with_chances=True)[1]

    def elect(self, ballots: Ballots, with_chances: bool) -> tuple[Ints, Floats, int]:
        """Return the winners, their probabilities if wanted, and how many queries have no vote."""
        count = len(ballots.offsets) - 1
        winners, chances = np.empty(count, np.int64), np.zeros((count * with_chances, self.classes))
        rows, codes, weights = self.gather(ballots.rows)
        crowds = _NO_CROWDS, _NO_ENTRIES
        if ballots.crowds is not None:
            crowds = _crowd_numbers(ballots), self._crowd_entries(ballots.crowds)
        lists = ballots.offsets, rows, ballots.entries
        return winners, chances, elect(*lists, codes, weights, *crowds, winners, chances)

    def _crowd_entries(self, crowds: Crowds) -> Floats:
        counts, totals = crowds.totals(self.payload)
        each = crowds.entries[:, :, None]
        entries = np.empty((3, len(counts), self.classes))
        entries[DISTANCE] = each[DISTANCE]
        entries[SHARE] = each[SHARE] / counts[:, None] * totals[:, : self.classes]
        entries[VOTE] = each[VOTE] / counts[:, None] * totals[:, -self.classes :]
        return entries


class Targets(Answers):
    """Each stored row's numbers, of shape (rows, outputs)."""

    def __init__(self, targets: NDArray[Any], weights: Floats | None = None) -> None:
        super().__init__(np.ascontiguousarray(targets, np.float64), weights)
        self.outputs = targets.shape[1]

    @cached_property
    def payload(self) -> Any:
        """Each row adds its weighted targets, and last its weight."""
        terms = np.column_stack([self.values, np.ones(len(self.values))])
        return sparse.csr_array(terms * self.weights[:, None] if len(self.weights) else terms)

    def means(self, ballots: Ballots) -> Floats:
        """Return each query's weighted mean, or NaN if nothing votes."""
        return self.average(ballots)[0]

    def average(self, ballots: Ballots) -> tuple[Floats, int]:
        """Return the means, and how many queries have no vote."""
        means, sums = np.empty((len(ballots), self.outputs)), np.empty((0, 0))
        if ballots.crowds is not None:
            counts, totals = ballots.crowds.totals(self.payload)
            sums = (ballots.crowds.entries[VOTE] / counts)[:, None] * totals
        rows, targets, weights = self.gather(ballots.rows)
        lists = ballots.offsets, rows, ballots.entries
        return means, average(*lists, targets, weights, _crowd_numbers(ballots), sums, means)


def _crowd_numbers(ballots: Ballots) -> Ints:
    if ballots.crowds is None:
        return _NO_CROWDS
    numbers = np.full(len(ballots), -1)
    numbers[ballots.crowds.which] = np.arange(len(ballots.crowds.which))
    return numbers
