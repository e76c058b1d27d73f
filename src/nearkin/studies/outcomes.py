"""Predictions beside the true answers: what every judgement is made from."""

from dataclasses import dataclass

from nearkin.studies.intervals import Codes, Flags, Floats


@dataclass(frozen=True)
class ClassOutcomes:
    """`actual` and `predicted` are places in `labels`, as are the columns of `probabilities`."""

    labels: tuple[str, ...]
    actual: Codes
    predicted: Codes
    probabilities: Floats
    units: Codes

    def only(self, rows: Flags) -> "ClassOutcomes":
        parts = (self.actual, self.predicted, self.probabilities, self.units)
        return ClassOutcomes(self.labels, *(part[rows] for part in parts))  # type: ignore[arg-type]


@dataclass(frozen=True)
class ValueOutcomes:
    """A numeric target's true and predicted values."""

    actual: Floats
    predicted: Floats
    units: Codes

    def only(self, rows: Flags) -> "ValueOutcomes":
        return ValueOutcomes(self.actual[rows], self.predicted[rows], self.units[rows])


Outcomes = ClassOutcomes | ValueOutcomes
