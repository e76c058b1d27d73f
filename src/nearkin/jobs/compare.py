"""Comparing methods on one file or several."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import polars as pl

from nearkin.errors import InputError
from nearkin.estimators.fuzzy_id3 import FuzzyID3Classifier
from nearkin.estimators.olp import OLPClassifier
from nearkin.jobs.outputs import write_text
from nearkin.jobs.progress import Progress, collected_warnings, silent
from nearkin.jobs.study import Facts, Subject, check_study_outputs, read_subject, write_folds
from nearkin.jobs.study_requests import StudyRequest
from nearkin.rules.names import build, name_of, terms
from nearkin.studies import compare_wording, variants
from nearkin.studies.compare import Comparison, Standings, standings
from nearkin.studies.compare import compare as run_comparison
from nearkin.studies.rivals import Prepared, rivals

_OWN = {"fuzzy_id3": FuzzyID3Classifier, "olp": OLPClassifier}
_ALONE = ("nearkin", "naive_bayes", "linear", "svm", "forest", *_OWN)


@dataclass(frozen=True)
class Compared:
    """One file's comparison."""

    subject: Subject
    comparison: Comparison
    warnings: tuple[str, ...]

    @property
    def facts(self) -> Facts:
        tested = f"{self.comparison.split} ({self.comparison.tested:,} predictions)"
        return [*self.subject.facts, ("Tested on", tested)]


@dataclass(frozen=True)
class Comparisons:
    """`files` are by name. Several have `standings`."""

    files: dict[str, Compared]
    standings: Standings | None

    @property
    def by_file(self) -> dict[str, Comparison]:
        return {name: each.comparison for name, each in self.files.items()}

    def sentences(self, kind: str) -> list[str]:
        """Return the "notes" or the "warnings". Among several files, each names its own."""
        return [
            f"{name}: {sentence}" if self.standings else sentence
            for name, each in self.files.items()
            for sentence in (each.subject.dataset.notes if kind == "notes" else each.warnings)
        ]


def compare(
    data: Sequence[Path], methods: Sequence[str], request: StudyRequest, progress: Progress = silent
) -> Comparisons:
    """Compare `methods`, or else nearkin and its usual rivals, and write what was asked for."""
    check_study_outputs(request, data, [request.protocol.split])
    names = variants.split_methods(methods, _ALONE)
    if len(names) == 1 and names != ["knn"]:
        names.insert(0, "knn")
    subjects = {name: read_subject(path, request, progress) for name, path in _named(data).items()}
    if len({subject.dataset.task for subject in subjects.values()}) > 1:
        raise InputError("Some of these files have classes and some amounts. Compare them apart.")
    names = names or _usual(list(subjects.values()), request.protocol.plain)
    models = {file: {n: _model(n, each) for n in names} for file, each in subjects.items()}
    files = {file: _compared(each, models[file], progress) for file, each in subjects.items()}
    overall = standings([each.comparison for each in files.values()]) if len(files) > 1 else None
    result = Comparisons(files, overall)
    write_folds(request.outputs, fold_lines(result.by_file))
    if request.outputs.report:
        progress("Drawing the report", None)
        _write_report(result, request.outputs.report)
    return result


def fold_lines(comparisons: Mapping[str, Comparison]) -> pl.DataFrame:
    """Return a line for each file, method and fold."""
    lines = [
        {"file": file, "method": entry.name, **asdict(fold)}
        for file, comparison in comparisons.items()
        for entry in comparison.entries
        for fold in entry.folds
    ]
    return pl.DataFrame(lines, schema_overrides={"stored": pl.Int64})


def _named(paths: Sequence[Path]) -> dict[str, Path]:
    short = {path.name: path for path in paths}
    return short if len(short) == len(set(paths)) else {str(path): path for path in paths}


def _usual(subjects: Sequence[Subject], plain: bool) -> list[str]:
    classify = bool(subjects[0].dataset.labels)
    has_tree = classify and not any(subject.texts for subject in subjects)
    return [*["nearkin"] * (not plain), "knn", *rivals(classify), *["fuzzy_id3"] * has_tree]


def _model(method: str, subject: Subject) -> Any:
    word, request, classify = name_of(method), subject.request, bool(subject.dataset.labels)
    if len(terms(method)) > 1 or word not in _ALONE:
        return subject.plain(**variants.settings_of(method, request.tuning.k is not None, _ALONE))
    if word in _OWN and classify and not subject.texts:
        model = build(method, _OWN, "method")
        return Prepared(model, subject.scale) if word == "olp" else model
    others = rivals(classify, subject.scale, subject.texts, request.protocol.seed)
    others["nearkin"] = subject.self_tuning()
    if word not in others:
        kind = "text" if word in _OWN and classify else subject.dataset.task
        raise InputError(f"{word} is not for {kind}. Leave it out of --methods.")
    if ":" in method:
        raise InputError(f"{word} runs with its default settings. Give its name alone.")
    return others[word]


def _compared(subject: Subject, models: Mapping[str, Any], progress: Progress) -> Compared:
    experiment, warnings = subject.experiment(subject.request.protocol.split)
    file = subject.dataset.source.name
    with collected_warnings() as warned:
        comparison = run_comparison(experiment, models, lambda n, d: progress(f"{file}: {n}", d))
    trained = len(experiment.folds[0].train)
    sampled = [
        f"{entry.name} learned from {entry.folds[0].trained:,} of the {trained:,} training rows, "
        "as it would take too long on all."
        for entry in comparison.entries
        if entry.folds[0].trained < trained
    ]
    return Compared(subject, comparison, (*subject.warnings, *warnings, *sampled, *warned))


def _write_report(result: Comparisons, path: Path) -> None:
    from nearkin.report import studies  # Only a report pays for Matplotlib.

    sections, facts = [], []
    for name, each in result.files.items():
        summary = compare_wording.of_comparison(each.comparison)
        title = name if result.standings else ""
        sections.append(studies.comparison_section(each.comparison, summary, title))
        facts += each.facts
    subject = next(iter(result.files))
    if result.standings:
        summary = compare_wording.of_standings(result.standings, result.by_file)
        sections.insert(0, studies.Section(summary, any(each.good for each in sections)))
        subject = f"{len(result.files)} files"
    title, warnings = f"Methods compared on {subject}", result.sentences("warnings")
    write_text(path, studies.render_study(title, sections, facts, warnings))
