"""What the user asked of a study. Nothing heavy is imported here, so `--help` stays quick."""

from dataclasses import dataclass, field
from pathlib import Path

from nearkin.files.options import ReadOptions
from nearkin.jobs.requests import Columns, Protocol, Tuning


@dataclass(frozen=True)
class Outputs:
    """Where to write the page, and the table of each fold's results."""

    report: Path | None = None
    folds: Path | None = None


@dataclass(frozen=True)
class StudyRequest:
    """`classes` are the only ones whose rows take part, if any are given."""

    columns: Columns = field(default_factory=Columns)
    reading: ReadOptions = field(default_factory=ReadOptions)
    protocol: Protocol = field(default_factory=Protocol)
    tuning: Tuning = field(default_factory=Tuning)
    classes: tuple[str, ...] = ()
    outputs: Outputs = field(default_factory=Outputs)


@dataclass(frozen=True)
class ReduceRequest:
    """`k` pins what would be chosen afresh. `test` is a file to score on."""

    model: Path
    method: str
    output: Path
    k: int | None = None
    test: Path | None = None
    seed: int = 0
    reading: ReadOptions = field(default_factory=ReadOptions)
    outputs: Outputs = field(default_factory=Outputs)
