"""Declaring a command, and groups of options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import typer

from nearkin.cli import failures
from nearkin.cli.help import CommandHelp

PANELS = ("Fit and predict", "Studies", "Stored rows", "Applications")


@dataclass(frozen=True)
class Group:
    """Marks a parameter that stands for several options: those that `build` takes."""

    build: Callable[..., Any]


@dataclass(frozen=True)
class Command:
    function: Callable[..., None]
    panel: str
    examples: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.function.__name__

    def add_to(self, app: typer.Typer) -> None:
        declare = app.command(
            self.name,
            cls=CommandHelp,
            description=inspect.getdoc(self.function),
            epilog="\n".join(self.examples),
            rich_help_panel=self.panel,
        )
        declare(_flattened(self.function))


def command(panel: str, example: str, *more: str) -> Callable[[Callable[..., None]], Command]:
    """Declare a command, listed under one of `PANELS`, with at least one example for its help."""
    return lambda function: Command(function, panel, (example, *more))


def _flattened(function: Callable[..., None]) -> Callable[..., None]:
    """Return a function that takes each group's options, and calls this one with their values."""
    own = inspect.signature(function).parameters
    groups = {name: group for name in own if (group := _group(own[name]))}
    members = {name: inspect.signature(group.build).parameters for name, group in groups.items()}
    flat = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name in sorted(own, key=lambda name: name in groups)
        for parameter in (members[name].values() if name in groups else [own[name]])
    ]

    def run(**given: Any) -> None:
        with failures.running():
            built = {
                name: group.build(**{option: given.pop(option) for option in members[name]})
                for name, group in groups.items()
            }
            function(**given, **built)

    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run


def _group(parameter: inspect.Parameter) -> Group | None:
    marks = getattr(parameter.annotation, "__metadata__", ())
    return next((mark for mark in marks if isinstance(mark, Group)), None)
