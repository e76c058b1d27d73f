"""`nearkin sweep`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from nearkin.cli import options, studies, terminal
from nearkin.cli.command import Group, command
from nearkin.jobs.requests import Protocol, Tuning
from nearkin.jobs.study_requests import StudyRequest

if TYPE_CHECKING:
    from nearkin.studies.sweep import Curve

_model = partial(options.option, "The plain model")


def _tuning(
    metric: Annotated[
        str | None, _model("--metric", "NAME", "The distance, such as manhattan or cosine.")
    ] = None,
    rule: Annotated[str | None, _model("--rule", "NAME", "The vote, such as inverse.")] = None,
    features: Annotated[
        str | None, _model("--features", "NAME", "A classic way to weight or select the columns.")
    ] = None,
) -> Tuning:
    return Tuning(metric=metric, rule=rule, features=features)


def _protocol(
    plain: options.Plain = False, scale: options.Scale = None, seed: options.Seed = 0
) -> Protocol:
    return Protocol(plain, scale, seed)


@command(
    "Studies",
    "nearkin sweep iris.csv",
    "nearkin sweep iris.csv --scale none --split every:3",
    "nearkin sweep wine.csv -k 1-50 --split 70:30x20,loo --report wine.html",
)
def sweep(
    data: options.Data,
    columns: options.Columns,
    tuning: Annotated[Tuning, Group(_tuning)],
    protocol: Annotated[Protocol, Group(_protocol)],
    reading: options.Reading,
    outputs: studies.Outputs,
    ks: Annotated[
        str, options.option(None, "-k", "RANGE", "Such as 1-15 (the default) or 1,5,25.")
    ] = "1-15",
    splits: Annotated[
        list[str] | None,
        options.option(
            None,
            "--split",
            "A,B",
            "One split or several, spelled as for fit. By default 60:40,70:30,80:20.",
        ),
    ] = None,
    classes: studies.Classes = None,
    as_json: options.Json = False,
) -> None:
    """Score plain kNN at each k and on each split, from one search a split."""
    request = StudyRequest(columns, reading, protocol, tuning, tuple(classes or ()), outputs)
    with terminal.progress() as progress:
        from nearkin.jobs.sweep import sweep as job

        result = job(data, ks, splits or (), request, progress)
    dataset = result.subject.dataset
    if as_json:
        terminal.print_json(
            {
                **studies.dataset_fields(dataset),
                "verdict": result.summary.headline,
                "splits": [_fields(name, curve) for name, curve in result.curves.items()],
                "report": outputs.report,
                "csv": outputs.folds,
                "notes": dataset.notes,
                "warnings": result.warnings,
            }
        )
    else:
        studies.print_summary(result.summary)
        studies.print_facts(result.facts, outputs)
        terminal.warn(result.warnings, dataset.notes)


def _fields(name: str, curve: "Curve") -> dict[str, Any]:
    from nearkin.cli.verdicts import score_fields

    return {
        "name": name,
        "split": curve.split,
        "tested": curve.tested,
        "k": curve.ks,
        "scores": curve.scores,
        "balanced_accuracies": curve.balanced_accuracies,
        "best_k": curve.best_k,
        **score_fields(curve.best),
        "confusion": curve.confusion,
    }
