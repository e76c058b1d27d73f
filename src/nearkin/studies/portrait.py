"""Everything that a report shows of a fitted model."""

from dataclasses import dataclass

from nearkin.studies.diagnostics import Map
from nearkin.studies.intervals import Codes, Floats
from nearkin.studies.outcomes import Outcomes
from nearkin.studies.verdict import Verdict


@dataclass(frozen=True)
class Suspect:
    """A row whose answer may be wrong: its place in the outcomes, its row in the file, its ID."""

    place: int
    row: int
    id: str | None


@dataclass(frozen=True)
class Portrait:
    """`map_answers` holds the class number or target value of each point on the map."""

    source: str
    target: str
    rows: int
    columns: int
    headline: str
    verdict: Verdict
    outcomes: Outcomes
    remarks: tuple[str, ...]
    warnings: tuple[str, ...]
    doubted: bool  # A column in use may give the answer away.
    facts: tuple[tuple[str, str], ...]
    weights: tuple[tuple[str, float], ...]
    k_scores: tuple[Codes, Floats] | None
    map: Map | None
    map_answers: Codes | Floats
    suspects: tuple[Suspect, ...]
    id_name: str | None
    test_file: str | None = None  # Where the suspects are, if not in `source`.
