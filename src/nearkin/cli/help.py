"""Help as plain text: headed lists of options, then examples that can be copied."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup

_WIDEST_TERM = 24


class CommandHelp(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        shown = [each for each in self.get_params(ctx) if not getattr(each, "hidden", False)]
        arguments = [each for each in shown if isinstance(each, TyperArgument)]
        usage = [str(each.metavar or each.name) for each in arguments]
        formatter.write_usage(ctx.command_path, " ".join([*usage, "[OPTIONS]"]))
        _write_body(self, formatter, map(_entry, shown))


class AppHelp(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        formatter.write_usage(ctx.command_path, "COMMAND [ARGUMENTS] [OPTIONS]")
        commands: dict[str, Any] = dict(self.commands)
        entries = [
            (command.rich_help_panel, name, command.help.partition("\n\n")[0])
            for name, command in commands.items()
        ]
        _write_body(self, formatter, [*entries, *map(_entry, self.get_params(ctx))])


def _entry(parameter: Any) -> tuple[str, str, str]:
    """Return a parameter's heading, its spelling and what it does."""
    if isinstance(parameter, TyperArgument):
        return "Arguments", str(parameter.metavar or parameter.name), parameter.help or ""
    names = ", ".join(sorted(parameter.opts, key=len))
    value = "" if parameter.is_flag else f" {parameter.metavar or parameter.name.upper()}"
    return parameter.rich_help_panel or "Options", names + value, parameter.help or ""


def _write_body(command: Any, formatter: Any, entries: Iterable[tuple[str, str, str]]) -> None:
    formatter.write_paragraph()
    formatter.write_text(command.help)
    sections = defaultdict(list)
    for heading, term, description in entries:
        sections[heading].append((term, description))
    width = min(max(len(term) for rows in sections.values() for term, _ in rows), _WIDEST_TERM)
    for heading, rows in sections.items():
        with formatter.section(heading):
            formatter.write_dl([(term.ljust(width), text) for term, text in rows], _WIDEST_TERM)
    with formatter.section("Examples"):
        for example in command.epilog.splitlines():
            formatter.write(f"  {example}\n")
