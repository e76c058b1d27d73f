"""Text for the terminal. All of it passes through `safe`, so users' text cannot steer one."""

import dataclasses
import gc
import json
import math
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TextIO

import typer
from rich.cells import cell_len, set_cell_size

from nearkin.jobs.progress import Progress, silent

# Control characters, and those that reorder or break a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_COLORS = {"Error": "red", "Warning": "yellow"}
_WIDEST_CELL = 48
_COMPILING = "Compiling for this CPU. It takes some seconds, and is kept for later runs."


def safe(text: object) -> str:
    """Spell out the characters that a terminal would act on."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(text: object = "", *, bold: bool = False) -> None:
    """Print one line of a result."""
    print(_styled(safe(text), sys.stdout, bold=True) if bold else safe(text))


def table(
    header: Sequence[str], rows: Iterable[Sequence[object]], right: Collection[int] = ()
) -> None:
    """Print aligned columns. Those whose places are in `right` hold figures."""
    lines = [[_clipped(safe(cell)) for cell in row] for row in [header, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [gaps[n] + cell if n in right else cell + gaps[n] for n, cell in enumerate(line)]
        say("  ".join(cells).rstrip(), bold=number == 0)


def facts(pairs: Iterable[tuple[str, object]]) -> None:
    """Print named facts, one to a line. A list takes a line for each item."""
    pairs = list(pairs)
    width = max((len(name) for name, _ in pairs), default=0)
    for name, fact in pairs:
        for place, line in enumerate(fact if isinstance(fact, list) else [fact]):
            say(f"{'' if place else name:<{width}}  {line}")


def warn(warnings: Iterable[str], notes: Iterable[str] = ()) -> None:
    """Print, on standard error, what was skipped or merged and what the user should look at."""
    sys.stdout.flush()
    for note in notes:
        tell("Note", note)
    for warning in warnings:
        tell("Warning", warning)


def tell(kind: str, sentence: str) -> None:
    """Print one sentence on standard error."""
    label = _styled(f"{kind}:", sys.stderr, fg=_COLORS.get(kind), bold=True)
    print(label, safe(sentence), file=sys.stderr)


def print_json(value: object) -> None:
    """Print one object. Dataclasses and arrays are spelled out, and NaN is null."""
    print(json.dumps(_plain(value), indent=2, allow_nan=False))


@contextmanager
def progress(*, shown: bool = True) -> Iterator[Progress]:
    """Surround a job and its import. Yield what draws its progress, which only a terminal gets."""
    with ExitStack() as whole, ExitStack() as starting:
        starting.enter_context(_collector_paused())
        draw: Progress = silent
        if shown and sys.stderr.isatty():
            from nearkin.cli.progress_bar import progress_bar

            draw = whole.enter_context(progress_bar())
        draw("Starting", None)
        from nearkin.kernels.compiling import when_compiling

        whole.enter_context(when_compiling(lambda: tell("Note", _COMPILING)))

        def report(stage: str, done: float | None) -> None:
            starting.close()
            draw(safe(stage), done)

        yield report


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Imports make a great many long-lived objects, which it would walk again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _styled(text: str, stream: TextIO, **style: Any) -> str:
    plain = not stream.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return text if plain else typer.style(text, **style)


def _clipped(cell: str) -> str:
    return cell if cell_len(cell) <= _WIDEST_CELL else set_cell_size(cell, _WIDEST_CELL - 1) + "…"


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else str(value)
