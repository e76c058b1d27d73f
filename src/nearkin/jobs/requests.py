"""What the user asked for. Nothing heavy is imported here, so `--help` stays quick."""

from dataclasses import dataclass, field
from pathlib import Path

from nearkin.errors import InputError
from nearkin.files.options import ReadOptions


@dataclass(frozen=True)
class Columns:
    """The parts that columns play. Each is given by name, or by position from 1."""

    target: str | None = None
    task: str | None = None
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None


@dataclass(frozen=True)
class Protocol:
    """A textbook experiment: a plain model, its scaling, and which rows test it."""

    plain: bool = False
    scale: str | None = None
    seed: int = 0
    split: str | None = None


@dataclass(frozen=True)
class Tuning:
    """What is pinned. The model chooses whatever is None."""

    k: int | None = None
    metric: str | None = None
    rule: str | None = None
    features: str | None = None
    scoring: str | None = None
    simple: bool = False


@dataclass(frozen=True)
class Decision:
    """Answer `positive` wherever its probability reaches `threshold`."""

    positive: str | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        if (self.positive is None) != (self.threshold is None):
            raise InputError(
                "--positive and --threshold go together: give the class to flag, and the "
                "probability from which to flag it."
            )
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise InputError(f"--threshold is {self.threshold:g}. Give a probability from 0 to 1.")


@dataclass(frozen=True)
class Extras:
    """Options that lead to another way of fitting. See `jobs.ways`."""

    normal: str | None = None
    cluster: str | None = None


@dataclass(frozen=True)
class FitRequest:
    data: Path
    output: Path | None = None
    report: Path | None = None
    columns: Columns = field(default_factory=Columns)
    reading: ReadOptions = field(default_factory=ReadOptions)
    tuning: Tuning = field(default_factory=Tuning)
    protocol: Protocol = field(default_factory=Protocol)
    extras: Extras = field(default_factory=Extras)
