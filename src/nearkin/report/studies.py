"""The page of a comparison, a sweep or a reduction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, PercentFormatter

from nearkin.report import charts
from nearkin.report.page import render_template
from nearkin.report.panels import Chart, Key
from nearkin.report.svg import ACCENT, MUTED, chart
from nearkin.studies import wording
from nearkin.studies.compare import Comparison
from nearkin.studies.summary import Summary
from nearkin.studies.sweep import Curve

_LONGEST_NAME = 24
_DASHES: dict[str, Any] = {"linewidth": 1, "linestyle": (0, (4, 3))}


@dataclass(frozen=True)
class Section:
    """`good` says whether anything in it beats the baseline."""

    summary: Summary
    good: bool
    charts: Sequence[Chart] = ()
    title: str = ""


def render_study(
    title: str,
    sections: Sequence[Section],
    facts: Sequence[tuple[str, str]],
    warnings: Sequence[str],
) -> str:
    """Return the page. It runs no script and fetches nothing."""
    return render_template(
        "study.html", title=title, sections=sections, facts=facts, warnings=warnings
    )


def comparison_section(comparison: Comparison, summary: Summary, title: str = "") -> Section:
    good = any(entry.score.beats_baseline for entry in comparison.entries)
    sized = chart(height=0.9 + 0.32 * len(comparison.entries))
    shown = [
        Chart("Scores", sized(_intervals)(comparison), "Bars are 95% intervals."),
        Chart("Time", sized(_times)(comparison), "Dots are fitting, and rings predicting."),
    ]
    return Section(summary, good, shown, title)


def sweep_section(curves: Mapping[str, Curve], summary: Summary) -> Section:
    shown = list(curves.values())[: len(charts.COLORS)]
    legend = tuple(Key("●", *pair) for pair in zip(charts.COLORS, curves, strict=False))
    caption = "A dashed line is that split's baseline, if it is near enough to show."
    drawn = [Chart("Score against k", _curves(shown, balanced=False), caption, legend)]
    if shown[0].balanced_accuracies is not None:
        caption = "The mean recall of the classes, which a large class cannot prop up."
        drawn.append(Chart("Balanced accuracy", _curves(shown, balanced=True), caption, legend))
    return Section(summary, any(curve.best.beats_baseline for curve in shown), drawn)


def _intervals(axes: Axes, comparison: Comparison) -> None:
    scores = [entry.score for entry in comparison.ranked]
    places = _name_rows(axes, comparison)
    lows, highs = [score.low for score in scores], [score.high for score in scores]
    axes.hlines(places, lows, highs, color=ACCENT, alpha=0.35, linewidth=3)
    axes.plot([score.value for score in scores], places, "o", color=ACCENT, markersize=5)
    if scores[0].baseline > min(lows) - 0.1:
        axes.axvline(scores[0].baseline, color=MUTED, label="Baseline", **_DASHES)
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), borderaxespad=0)
    _mark(axes.xaxis, wording.score_line(scores[0]).measure)


def _times(axes: Axes, comparison: Comparison) -> None:
    places, entries = _name_rows(axes, comparison), comparison.ranked
    axes.plot([entry.fit_seconds for entry in entries], places, "o", color=ACCENT, markersize=5)
    predicting = [entry.predict_seconds for entry in entries]
    axes.plot(predicting, places, "o", color=MUTED, markersize=6, fillstyle="none")
    axes.set_xscale("log")
    low, high = np.log10(axes.get_xlim())
    ticks = 10.0 ** np.arange(np.floor(low), np.ceil(high) + 1)
    axes.set_xticks(ticks, [np.format_float_positional(tick, 9, trim="-") for tick in ticks])
    axes.minorticks_off()
    axes.set_xlabel("Seconds for one split")


def _name_rows(axes: Axes, comparison: Comparison) -> range:
    names = [entry.name for entry in comparison.ranked]
    short = [
        name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…" for name in names
    ]
    axes.set_yticks(range(len(names)), short)
    axes.set_ylim(len(names) - 0.5, -0.5)
    return range(len(names))


@chart()
def _curves(axes: Axes, curves: Sequence[Curve], *, balanced: bool) -> None:
    lines: list[Any] = [curve.balanced_accuracies if balanced else curve.scores for curve in curves]
    values = np.concatenate(lines)
    low, high = values.min(), values.max()
    for curve, line, color in zip(curves, lines, charts.COLORS, strict=False):
        axes.plot(curve.ks, line, color=color, marker="o", markersize=3 * (len(line) <= 50))
        if not balanced and curve.best.baseline > low - 0.1:
            axes.axhline(curve.best.baseline, color=color, **_DASHES)
            low, high = min(low, curve.best.baseline), max(high, curve.best.baseline)
    # A narrow axis would make chance wiggles look like a trend.
    axes.set_ylim(low - max(0.02, 0.1 * (high - low)), min(high + 0.02, 1.004))
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.set_xlabel("Neighbours that vote (k)")
    _mark(
        axes.yaxis, "Balanced accuracy" if balanced else wording.score_line(curves[0].best).measure
    )


def _mark(axis: Axis, measure: str) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if measure.lower().endswith("accuracy"):
        axis.set_major_formatter(PercentFormatter(1))
    axis.set_label_text(measure)
