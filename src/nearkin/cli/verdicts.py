"""A verdict in the terminal and as JSON, the same for every command that gives one."""

from collections.abc import Sequence
from typing import Any

from nearkin.cli import terminal
from nearkin.studies import wording
from nearkin.studies.intervals import Score
from nearkin.studies.verdict import Verdict

_MOST_CLASSES = 12


def print_verdict(verdict: Verdict, headline: str, remarks: Sequence[str]) -> None:
    """Print the sentence first, and then the figures."""
    terminal.say(headline, bold=True)
    for remark in remarks:
        terminal.say(remark)
    terminal.say()
    header = ["Measure", "Score", "95% interval", "Baseline"]
    terminal.table(header, wording.score_lines(verdict), right={1, 2, 3})
    if verdict.classes:
        terminal.say()
        _print_classes(verdict)
    if verdict.stages:
        terminal.say()
        header = ["Stage", "Class", "Rows", "Sensitivity", "Specificity"]
        terminal.table(header, wording.stage_lines(verdict), right={2, 3, 4})


def verdict_fields(verdict: Verdict) -> dict[str, Any]:
    """Return the keys that describe a verdict. `score` is always accuracy or R²."""
    ranking, twins = verdict.ranking, verdict.without_twins
    return {
        "task": verdict.task,
        **score_fields(verdict.score),
        "baseline_answer": verdict.constant,
        "tested": verdict.rows,
        "balanced_accuracy": verdict.balanced and verdict.balanced.value,
        "classes": [result.label for result in verdict.classes],
        "per_class": verdict.classes,
        "ranking": ranking and {**vars(ranking), "auc": ranking.auc.value},
        "errors": verdict.misses,
        "scoring": verdict.tuned_for and score_fields(verdict.tuned_for),
        "stages": [{**vars(s), "balanced": score_fields(s.balanced)} for s in verdict.stages],
        "without_twins": twins and {"rows": twins.rows, **score_fields(twins.score)},
    }


def score_fields(score: Score) -> dict[str, Any]:
    return {
        "measure": score.measure,
        "score": score.value,
        "interval": [score.low, score.high],
        "baseline": score.baseline,
        "beats_baseline": score.beats_baseline,
    }


def _print_classes(verdict: Verdict) -> None:
    classes = list(verdict.classes)
    if len(classes) > _MOST_CLASSES:
        classes = sorted(classes, key=lambda result: result.recall)[: _MOST_CLASSES - 2]
    rows = [
        (
            result.label,
            f"{result.rows:,}",
            wording.percent(result.recall),
            "-" if result.precision is None else wording.percent(result.precision),
        )
        for result in classes
    ]
    terminal.table(["Class", "Rows", "Recall", "Precision"], rows, right={1, 2, 3})
    if len(classes) < len(verdict.classes):
        terminal.say(f"These are the hardest of {len(verdict.classes):,} classes; --json has all.")
