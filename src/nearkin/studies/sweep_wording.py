"""Sweeps in words and tables."""

from collections.abc import Mapping
from dataclasses import replace

from nearkin.studies import wording
from nearkin.studies.summary import Summary, Table, score_cells
from nearkin.studies.sweep import Curve

_MOST_CONFUSED = 8  # Classes whose confusion matrix fits a terminal.


def of_sweep(curves: Mapping[str, Curve]) -> Summary:
    """Describe each split's curve. The keys are the splits' short names."""
    first = next(iter(curves.values()))
    measure = first.best.measure
    name = wording.measure_name(measure)
    scores = _span([curve.best.value for curve in curves.values()], measure)
    floors = _span([curve.best.baseline for curve in curves.values()], measure)
    if any(curve.best.beats_baseline for curve in curves.values()):
        ks = sorted({curve.best_k for curve in curves.values()})
        best = f"{ks[0]}" if len(ks) == 1 else f"{ks[0]} to {ks[-1]}, depending on the split"
        headline = (
            f"The best k is {best}: {name} is {scores}, "
            f"against {floors} for always answering {first.constant}."
        )
    else:
        few = all(wording.too_few(curve.best, curve.tested) for curve in curves.values())
        headline = (
            f"{'Too few rows are tested to show that any' if few else 'No'} k is better than "
            f"always answering {first.constant}: "
            f"the best {name} is {scores}, against {floors}."
        )
    tables = [_by_k(curves), _at_best(curves)]
    matrices = [
        _matrix(split, curve) for split, curve in curves.items() if curve.confusion is not None
    ]
    if len(first.labels) <= _MOST_CONFUSED:
        return Summary(headline, (), (*tables, *matrices))
    return Summary(headline, (), tuple(tables), tuple(matrices))


def _span(values: list[float], measure: str) -> str:
    low, high = (wording.figure(measure, value) for value in (min(values), max(values)))
    return low if low == high else f"{low} to {high}"


def _by_k(curves: Mapping[str, Curve]) -> Table:
    ks = max((curve.ks for curve in curves.values()), key=len)
    lines = [{"k": str(k)} for k in ks]
    for split, curve in curves.items():
        measure, balanced = curve.best.measure, curve.balanced_accuracies
        for place, line in enumerate(lines):
            tried = place < len(curve.ks)
            line[split] = wording.figure(measure, curve.scores[place]) if tried else ""
            if len(curves) == 1 and balanced is not None:
                line["Right"] = f"{round(curve.scores[place] * curve.tested):,}"
                line["Balanced"] = wording.percent(balanced[place])
    title = f"{wording.score_line(curve.best).measure} at each k"
    return replace(Table.of(title, lines), text=frozenset())


def _at_best(curves: Mapping[str, Curve]) -> Table:
    lines = []
    for split, curve in curves.items():
        balanced = curve.balanced_accuracies
        at_best = None if balanced is None else float(balanced[curve.scores.argmax()])
        lines.append(
            {
                "Split": split,
                "Tested": f"{curve.tested:,}",
                "Best k": str(curve.best_k),
                **score_cells(curve.best, at_best),
                "Baseline": wording.figure(curve.best.measure, curve.best.baseline),
                "Beats it": "yes" if curve.best.beats_baseline else "no",
            }
        )
    caption = "The best of many tries flatters a little, so it is no test score."
    return Table.of("At the best k", lines, caption)


def _matrix(split: str, curve: Curve) -> Table:
    assert curve.confusion is not None
    rows = tuple(
        (label, *(f"{count:,}" for count in counts))
        for label, counts in zip(curve.labels, curve.confusion, strict=True)
    )
    title = f"Confusion matrix of {split} at k = {curve.best_k}"
    return Table(title, ("Actual \\ predicted", *curve.labels), rows)
