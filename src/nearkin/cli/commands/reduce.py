"""`nearkin reduce`."""

from pathlib import Path
from typing import Annotated

from nearkin.cli import options, studies, terminal
from nearkin.cli.command import command
from nearkin.jobs.study_requests import ReduceRequest


@command(
    "Stored rows",
    "nearkin reduce iris.nearkin --method hart -o small.nearkin",
    "nearkin reduce big.nearkin --method wilson+clusters:0.3 --test test.csv -o small.nearkin",
)
def reduce(
    model: options.Model,
    output: Annotated[Path, options.output_option("OUT", "Where to save the new model.")],
    reading: options.Reading,
    outputs: studies.Outputs,
    method: Annotated[
        str,
        options.option(
            None,
            "--method",
            "NAME",
            "hart (the default), wilson, multiedit, genetic, clusters, density or gis. "
            "Join several with +, and give parameters after a colon.",
        ),
    ] = "hart",
    k: Annotated[
        int | None,
        options.option(None, "-k", "K", "The new number of neighbours; chosen if not given.", ge=1),
    ] = None,
    test: Annotated[
        Path | None,
        options.option(None, "--test", "DATA", "Score on this file, not on held-out stored rows."),
    ] = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Write a model with fewer stored rows, and say what that costs and saves."""
    request = ReduceRequest(model, method, output, k, test, seed, reading, outputs)
    with terminal.progress() as progress:
        from nearkin.jobs.reduce import reduce as job
        from nearkin.studies.reduction import summarize

        result = job(request, progress)
    reduction, summary = result.reduction, summarize(result.reduction)
    if not as_json:
        studies.print_summary(summary)
        studies.print_facts(result.facts, outputs)
        terminal.warn(result.warnings, result.notes)
        return
    rows = reduction.rows_before, reduction.rows_after
    sides = {
        entry.name: {"rows": count, "bytes": size, **studies.entry_fields(entry)}
        for entry, count, size in zip(reduction.comparison.entries, rows, result.sizes, strict=True)
    }
    terminal.print_json(
        {
            "method": method,
            "rows": reduction.rows_after,
            "score": sides["after"]["score"],
            "verdict": summary.headline,
            "split": reduction.comparison.split,
            **sides,
            **studies.difference_fields(reduction.comparison.differences),
            "output": output,
            "report": outputs.report,
            "csv": outputs.folds,
            "notes": result.notes,
            "warnings": result.warnings,
        }
    )
