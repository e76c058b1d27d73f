"""How a command ends when something goes wrong: one message, and an exit status."""

import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import typer

from nearkin.cli import terminal
from nearkin.errors import InputError

FAILED, MISTAKE, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


def status_of(run: Callable[[], Any]) -> int:
    """Return the exit status of a run of the app. Only a fault of ours shows a traceback."""
    try:
        return run() or 0
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        hint = f" See `{context.command_path} --help`." if context else ""
        message = error.format_message().replace("Value error, ", "")
        return _fail(message + "." * (message[-1] not in ".?") + hint, MISTAKE)
    except InputError as error:
        return _fail(str(error), MISTAKE)
    except MemoryError:
        return _fail("There is not enough memory. Use fewer rows or columns.", FAILED)
    except OSError as error:
        _drop_output()
        where = f"{error.filename}: " if error.filename else ""
        return _fail(f"{where}{error.strerror or error}.", MISTAKE)
    except KeyboardInterrupt:
        return INTERRUPTED


@contextmanager
def running() -> Iterator[None]:
    """Surround a command's work."""
    # With a read-only home, Matplotlib makes do with a temporary folder and says so at length.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: terminal.warn([str(message)])
            yield
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        _drop_output()
        raise typer.Exit(PIPE_CLOSED) from None


def _fail(message: str, status: int) -> int:
    with suppress(OSError):
        terminal.tell("Error", message)
    return status


def _drop_output() -> None:
    """Keep Python from failing once more as it exits, on output that cannot be written."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
