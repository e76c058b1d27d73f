"""`nearkin compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from nearkin.cli import options, studies, terminal
from nearkin.cli.command import command
from nearkin.jobs.requests import Tuning
from nearkin.jobs.study_requests import Outputs, StudyRequest

if TYPE_CHECKING:
    from nearkin.jobs.compare import Compared, Comparisons


@command(
    "Studies",
    "nearkin compare wine.csv",
    "nearkin compare wine.csv --plain --scale none --split 75:25x20",
    "nearkin compare iris.csv wine.csv --methods knn,hart,wilson+duch+dudani",
)
def compare(
    data: Annotated[list[Path], options.path_argument("DATA...", "One table, or several.")],
    columns: options.Columns,
    protocol: options.Protocol,
    reading: options.Reading,
    outputs: studies.Outputs,
    methods: Annotated[
        list[str] | None,
        options.option(
            None,
            "--methods",
            "A,B+C",
            "Compare these instead. Join kNN variants with +, and give parameters after a colon, "
            "as in clusters:0.3+inverse+k=3.",
        ),
    ] = None,
    k: Annotated[
        int | None, options.option(None, "-k", "K", "Plain kNN's number of neighbours (5).", ge=1)
    ] = None,
    classes: studies.Classes = None,
    rules: Annotated[
        bool, options.option(None, "--rules", None, "Also print fuzzy ID3's rules.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Score nearkin, its variants and other learners on the same splits."""
    request = StudyRequest(columns, reading, protocol, Tuning(k), tuple(classes or ()), outputs)
    with terminal.progress() as progress:
        from nearkin.jobs.compare import compare as job

        result = job(data, methods or (), request, progress)
    if as_json:
        terminal.print_json(_fields(result, outputs))
    else:
        _print(result, outputs, rules)


def _print(result: "Comparisons", outputs: Outputs, rules: bool) -> None:
    from nearkin.studies import compare_wording

    for name, each in result.files.items():
        if result.standings:
            terminal.say(name, bold=True)
        studies.print_summary(compare_wording.of_comparison(each.comparison))
        for entry in each.comparison.entries if rules else ():
            if table := compare_wording.rules_table(entry, most=None):
                studies.print_table(table)
        studies.print_facts(each.facts, Outputs() if result.standings else outputs)
        if result.standings:
            terminal.say()
    if result.standings:
        studies.print_summary(compare_wording.of_standings(result.standings, result.by_file))
        studies.print_facts([], outputs)
    terminal.warn(result.sentences("warnings"), result.sentences("notes"))


def _fields(result: "Comparisons", outputs: Outputs) -> dict[str, Any]:
    files = [_file_fields(name, each) for name, each in result.files.items()]
    fields = files[0]
    if standings := result.standings:
        fields = {
            "files": files,
            "mean_scores": standings.mean_scores,
            "mean_ranks": standings.mean_ranks,
            **studies.difference_fields(standings.differences),
        }
    sentences = {kind: result.sentences(kind) for kind in ("notes", "warnings")}
    return fields | {"report": outputs.report, "csv": outputs.folds} | sentences


def _file_fields(name: str, compared: "Compared") -> dict[str, Any]:
    from nearkin.studies.compare_wording import of_comparison

    comparison = compared.comparison
    return {
        "file": name,
        **studies.dataset_fields(compared.subject.dataset),
        "split": comparison.split,
        "tested": comparison.tested,
        "baseline": comparison.entries[0].score.baseline,
        "verdict": of_comparison(comparison).headline,
        "best": comparison.ranked[0].name,
        "methods": [studies.entry_fields(entry) for entry in comparison.entries],
        **studies.difference_fields(comparison.differences),
    }
