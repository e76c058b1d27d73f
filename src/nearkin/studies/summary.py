"""A study in words and tables, the same in the terminal and on the page."""

from dataclasses import dataclass

from nearkin.studies import wording
from nearkin.studies.intervals import Score

Row = tuple[str, ...]


@dataclass(frozen=True)
class Table:
    """The columns whose places are in `text` hold words, and the others figures."""

    title: str
    header: Row
    rows: tuple[Row, ...]
    text: frozenset[int] = frozenset({0})
    caption: str = ""

    @classmethod
    def of(cls, title: str, lines: list[dict[str, str]], caption: str = "") -> "Table":
        """Make a table from one dictionary a row, leaving out the columns that are all empty."""
        header = tuple(name for name in lines[0] if any(line[name] for line in lines))
        rows = tuple(tuple(line[name] or "-" for name in header) for line in lines)
        return cls(title, header, rows, caption=caption)


@dataclass(frozen=True)
class Summary:
    """`details` are the tables that only the page has room for."""

    headline: str
    remarks: tuple[str, ...]
    tables: tuple[Table, ...]
    details: tuple[Table, ...] = ()


def score_cells(score: Score, balanced: float | None) -> dict[str, str]:
    """Return the cells that describe a score, by their headings."""
    line = wording.score_line(score)
    return {
        line.measure: line.value,
        "95% interval": line.interval,
        "Balanced": "" if balanced is None else wording.percent(balanced),
    }


def gap(measure: str, size: float) -> str:
    """A difference between two scores."""
    return f"{100 * size:z.1f} points" if measure == "accuracy" else f"{size:z.3f}"


def seconds(time: float) -> str:
    """Two digits, and no exponent."""
    if time < 0.995:
        return f"{float(f'{1000 * time:.2g}'):g} ms"
    return f"{time:,.{int(time < 10)}f} s"


def joined(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
