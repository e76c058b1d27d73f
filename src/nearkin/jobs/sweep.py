"""Scoring a plain vote across k and across splits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from nearkin.errors import InputError
from nearkin.jobs.outputs import write_text
from nearkin.jobs.progress import Progress, collected_warnings, silent
from nearkin.jobs.study import Facts, Subject, check_study_outputs, read_subject, write_folds
from nearkin.jobs.study_requests import StudyRequest
from nearkin.studies.summary import Summary
from nearkin.studies.sweep import Curve
from nearkin.studies.sweep import sweep as run_sweep
from nearkin.studies.sweep_wording import of_sweep

_RATIOS = ("60:40", "70:30", "80:20")
_MOST_KS = 10_000


@dataclass(frozen=True)
class Swept:
    """`curves` are by the splits' spellings."""

    subject: Subject
    curves: dict[str, Curve]
    warnings: tuple[str, ...]

    @property
    def summary(self) -> Summary:
        return of_sweep(self.curves)

    @property
    def facts(self) -> Facts:
        subject, tuning = self.subject, self.subject.request.tuning
        metric = tuning.metric or ("cosine" if subject.texts else "euclidean")
        model = (
            f"plain kNN: scale {subject.scale}, metric {metric}, rule {tuning.rule or 'majority'}"
        )
        model += f", features {tuning.features}" if tuning.features else ""
        splits = "; ".join(curve.split for curve in self.curves.values())
        return [*self.subject.facts, ("Model", model), ("Tested on", splits)]


def sweep(
    data: Path, ks: str, splits: Sequence[str], request: StudyRequest, progress: Progress = silent
) -> Swept:
    """Score each k on each split, and write what was asked for."""
    wanted = parse_ks(ks)
    spelled = [each for text in splits for each in _listed(text)]
    tried: Sequence[str | None] = spelled or ([None] if request.columns.time else _RATIOS)
    check_study_outputs(request, [data], tried)
    subject = read_subject(data, request, progress)
    curves, warnings = {}, subject.warnings
    with collected_warnings() as warned:
        for split in dict.fromkeys(tried):
            experiment, more = subject.experiment(split)
            name = split or "by time"
            curve = run_sweep(experiment, subject.plain(), wanted, partial(progress, name))
            curves[name], warnings = curve, [*warnings, *more]
            if beyond := wanted[len(curve.ks) :]:
                warnings.append(f"{name} has too few training rows for a k of {beyond[0]} or more.")
    result = Swept(subject, curves, tuple(dict.fromkeys([*warnings, *warned])))
    if request.outputs.folds:
        write_folds(request.outputs, pl.concat([_lines(*pair) for pair in curves.items()]))
    if request.outputs.report:
        from nearkin.report import studies  # Only a report pays for Matplotlib.

        title, section = (
            f"Score against k on {data.name}",
            studies.sweep_section(curves, result.summary),
        )
        page = studies.render_study(title, [section], result.facts, result.warnings)
        write_text(request.outputs.report, page)
    return result


def parse_ks(text: str) -> list[int]:
    """Read "1-15", "1,3,5" or both. A lone number stands for 1 to it."""
    ks: set[int] = set()
    for piece in text.split(","):
        match = re.fullmatch(r"(\d{1,9})(?:(?:-|\.\.|:)(\d{1,9}))?", piece.strip())
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= first <= last:
            raise InputError(f"-k is {text!r}. Give a range such as 1-15, or a list such as 1,3,5.")
        first = 1 if text.strip().isdecimal() else first
        if len(ks) + last - first >= _MOST_KS:
            raise InputError(f"-k has over {_MOST_KS:,} values. List fewer, such as 1,10,100.")
        ks.update(range(first, last + 1))
    return sorted(ks)


def _listed(text: str) -> list[str]:
    return [text] if "," not in text or Path(text).exists() else [*map(str.strip, text.split(","))]


def _lines(split: str, curve: Curve) -> pl.DataFrame:
    ks, folds = curve.fold_scores.shape
    return pl.DataFrame(
        {
            "split": split,
            "k": np.repeat(curve.ks, folds),
            "fold": np.tile(np.arange(1, folds + 1), ks),
            "score": curve.fold_scores.ravel(),
        }
    )
