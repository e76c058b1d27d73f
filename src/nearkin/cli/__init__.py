"""The command line: arguments in, one job, text out.

Each module in `commands` holds one command of its own name. They are all imported to build the
help, so they import their jobs only when they run.
"""

import gc
import io
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from nearkin import __version__
from nearkin.cli import commands, failures
from nearkin.cli.command import PANELS, Command
from nearkin.cli.help import AppHelp
from nearkin.cli.stopping import stoppable

_FIRST = ("fit", "predict", "evaluate", "explain", "inspect")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. With no `arguments`, act as the process."""
    if arguments is None:
        return _as_process()
    return failures.status_of(
        lambda: build_app()([*arguments] or ["--help"], prog_name="nearkin", standalone_mode=False)
    )


def find_commands() -> list[Command]:
    """Return every command, in the order of the help."""
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    names.sort(key=lambda name: _FIRST.index(name) if name in _FIRST else len(_FIRST))
    found = [getattr(import_module(f"{commands.__name__}.{name}"), name) for name in names]
    return sorted(found, key=lambda command: PANELS.index(command.panel))


def build_app() -> typer.Typer:
    app = typer.Typer(
        description="Predict a column of a table from the most similar rows.",
        epilog="nearkin fit iris.csv\nnearkin predict iris.nearkin new.csv\nnearkin fit --help",
        cls=AppHelp,
        rich_markup_mode=None,
        callback=_before,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for command in find_commands():
        command.add_to(app)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"nearkin {__version__}")
        raise typer.Exit


def _before(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_show_version, is_eager=True, description="Show the version."
        ),
    ] = False,
) -> None:
    pass


def _as_process() -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # The locale may not know Chinese.
    status = stoppable(lambda: main(sys.argv[1:]))
    gc.freeze()  # A last collection would only hold up the prompt.
    return status
