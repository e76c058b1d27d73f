"""`nearkin fit`."""

import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from nearkin.cli import options, terminal, ways
from nearkin.cli.command import Group, command
from nearkin.jobs.requests import FitRequest, Tuning

if TYPE_CHECKING:
    from nearkin.jobs.fit import Fit

_HEAVIEST = 5
_pin = partial(options.option, "The model (tuned unless given)")


def _tuning(
    k: Annotated[int | None, _pin("-k", "K", "The number of neighbours.", ge=1)] = None,
    metric: Annotated[
        str | None, _pin("--metric", "NAME", "The distance, such as manhattan or cosine.")
    ] = None,
    rule: Annotated[
        str | None, _pin("--rule", "NAME", "The vote, such as majority, inverse or radius:0.5.")
    ] = None,
    features: Annotated[
        str | None, _pin("--features", "NAME", "A classic way to weight or select the columns.")
    ] = None,
    simple: Annotated[bool, _pin("--simple", None, "Use one distance and one plain vote.")] = False,
    scoring: options.Scoring = None,
) -> Tuning:
    return Tuning(k, metric, rule, features, scoring, simple)


@command(
    "Fit and predict",
    "nearkin fit iris.csv",
    "nearkin fit churn.xlsx --target left --group customer --report churn.html",
    "nearkin fit iris.csv --plain --scale none -k 5 --split every:3",
)
def fit(
    data: options.Data,
    columns: options.Columns,
    tuning: Annotated[Tuning, Group(_tuning)],
    protocol: options.Protocol,
    extras: ways.Extras,
    reading: options.Reading,
    output: Annotated[
        Path | None, options.output_option("MODEL", "Where to save it; by default, DATA.nearkin.")
    ] = None,
    report: options.Report = None,
    as_json: options.Json = False,
) -> None:
    """Learn from labelled rows, say how good the model is, and save it."""
    request = FitRequest(data, output, report, columns, reading, tuning, protocol, extras)
    with terminal.progress() as progress, ways.cluster_at(extras.cluster):
        from nearkin.jobs.fit import fit as job

        result = job(request, progress)
    if as_json:
        terminal.print_json(_fields(result, report))
    else:
        _print(result, report)


def _print(result: "Fit", report: Path | None) -> None:
    from nearkin.cli.verdicts import print_verdict

    print_verdict(result.trial.verdict, result.headline, [*result.remarks, *_flag_advice(result)])
    heaviest = [*result.weights.items()][:_HEAVIEST]
    main, *others = result.trial.model.description_.split("; ")
    blend = f"; and {len(others)} more, which `nearkin inspect` lists" if others else ""
    facts = [
        *(dict(result.facts) | {"Model": main + blend}).items(),
        ("Goes by", ", ".join(f"{name} {share:.0%}" for name, share in heaviest if share >= 0.005)),
        ("Saved", str(result.output)),
        ("Report", str(report or "")),
    ]
    terminal.say()
    terminal.facts((name, fact) for name, fact in facts if fact)
    terminal.warn(result.warnings, result.notes)


def _flag_advice(result: "Fit") -> list[str]:
    from nearkin.studies.wording import worth_flagging

    if not (ranking := worth_flagging(result.trial.verdict)):
        return []
    label = shlex.quote(ranking.label)
    return [
        f"To flag those rows, predict with --positive {label} --threshold {ranking.threshold:g}"
    ]


def _fields(result: "Fit", report: Path | None) -> dict[str, Any]:
    from nearkin.cli.verdicts import score_fields, verdict_fields

    dataset, trial, doubt = result.dataset, result.trial, result.doubt
    without = doubt.score_without if doubt else None
    return {
        "rows": result.rows,
        "target": dataset.target,
        **verdict_fields(trial.verdict),
        "classes": dataset.labels,
        "verdict": " ".join([result.headline, *result.remarks]),
        "split": trial.description,
        "repeat_scores": trial.repeat_scores,
        "description": trial.model.description_,
        "weights": result.weights,
        "left_out": dataset.left_out,
        "leaks": doubt.columns if doubt else [],
        "without_leaks": without and score_fields(without),
        "simple_cost": getattr(trial.model, "simple_cost_", None),
        "output": result.output,
        "report": report,
        "notes": result.notes,
        "warnings": result.warnings,
    }
