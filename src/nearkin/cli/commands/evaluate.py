"""`nearkin evaluate`."""

from typing import Annotated

from nearkin.cli import options, terminal, ways
from nearkin.cli.command import command


@command("Fit and predict", "nearkin evaluate iris.nearkin test.csv")
def evaluate(
    model: options.Model,
    data: options.Data,
    decision: options.Decision,
    reading: options.Reading,
    target: Annotated[
        str | None,
        options.option(
            None, "--target", "NAME", "The answers' column, if it has another name here."
        ),
    ] = None,
    scoring: options.Scoring = None,
    cluster: options.Cluster = None,
    as_json: options.Json = False,
) -> None:
    """Score a model on labelled rows."""
    with terminal.progress() as progress, ways.cluster_at(cluster):
        from nearkin.cli.verdicts import print_verdict, verdict_fields
        from nearkin.jobs.evaluate import EvaluateRequest
        from nearkin.jobs.evaluate import evaluate as job

        result = job(EvaluateRequest(model, data, target, scoring, reading, decision), progress)
    if as_json:
        terminal.print_json(
            {
                "rows": result.verdict.rows,
                "target": result.target,
                **verdict_fields(result.verdict),
                "verdict": " ".join([result.headline, *result.remarks]),
                "interval_coverage": result.covered,
                "notes": result.notes,
                "warnings": result.warnings,
            }
        )
    else:
        print_verdict(result.verdict, result.headline, result.remarks)
        terminal.warn(result.warnings, result.notes)
