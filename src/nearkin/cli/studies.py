"""What the commands that run a study share: some options, and printing its results."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from nearkin.cli import options, terminal
from nearkin.cli.command import Group
from nearkin.jobs import study_requests

if TYPE_CHECKING:
    from nearkin.jobs.dataset import Dataset
    from nearkin.studies.compare import Entry
    from nearkin.studies.significance import Differences
    from nearkin.studies.summary import Summary, Table

Classes = Annotated[
    list[str] | None,
    options.option(None, "--classes", "A,B", "Use only the rows of these classes."),
]


def _outputs(
    report: options.Report = None,
    folds: Annotated[
        Path | None,
        options.option(None, "--csv", "FOLDS.csv", "Also write each fold's results."),
    ] = None,
) -> study_requests.Outputs:
    return study_requests.Outputs(report, folds)


Outputs = Annotated[study_requests.Outputs, Group(_outputs)]


def print_summary(summary: "Summary") -> None:
    """Print the sentence first, and then the tables."""
    terminal.say(summary.headline, bold=True)
    for remark in summary.remarks:
        terminal.say(remark)
    for table in summary.tables:
        print_table(table, titled=len(summary.tables) > 1)


def print_table(table: "Table", *, titled: bool = True) -> None:
    terminal.say()
    if titled:
        terminal.say(table.title)
    if len(table.header) == 1:  # Sentences, which must not be cut to a column's width.
        for (line,) in table.rows:
            terminal.say(f"  {line}")
    else:
        terminal.table(table.header, table.rows, set(range(len(table.header))) - table.text)
    if table.caption:
        terminal.say(table.caption)


def print_facts(facts: Iterable[tuple[str, object]], outputs: study_requests.Outputs) -> None:
    written = [("Report", outputs.report), ("Folds", outputs.folds)]
    terminal.say()
    terminal.facts([*facts, *((name, path) for name, path in written if path)])


def dataset_fields(dataset: "Dataset") -> dict[str, Any]:
    return {
        "rows": len(dataset),
        "target": dataset.target,
        "task": dataset.task,
        "classes": dataset.labels,
        "left_out": dataset.left_out,
    }


def entry_fields(entry: "Entry") -> dict[str, Any]:
    from nearkin.cli.verdicts import score_fields

    return vars(entry) | score_fields(entry.score) | {"rules": [*map(str, entry.rules)]}


def difference_fields(differences: "Differences") -> dict[str, Any]:
    from nearkin.studies.significance import CORRECTION

    return {"test": differences.test, "correction": CORRECTION, "differences": differences.pairs}
