"""Turns a plain function into a Typer command.

A parameter typed as a dataclass of options is spread into those options, so shared ones are
declared once. The first parameter is the `Invocation`, or a `CommandContext` if it connects.

This is the only module that uses Typer's private API. pyproject.toml caps Typer for that reason,
and tests/cli/test_entry.py fails when the API moves.
"""

import dataclasses
import inspect
import os
import textwrap
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from mcpprobe import files
from mcpprobe.cli import suggested_commands
from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.context import CommandContext, Invocation
from mcpprobe.cli.options import (
    CONFIG_OPTIONS,
    HTTP_OPTIONS,
    SERVER_VARIABLE,
    STDIO_OPTIONS,
    ServerOptions,
)
from mcpprobe.model.problem import ExitStatus, UsageError

Command = Callable[..., Any]

_KEYWORD = inspect.Parameter.KEYWORD_ONLY
_SHARED_SECTIONS = {
    "Server": ("server", *CONFIG_OPTIONS),
    "Local server": STDIO_OPTIONS,
    "HTTP server": HTTP_OPTIONS,
    "Connection": ("protocol", "as_", "timeout", "max_message_size"),
    "Answers": tuple(each.name for each in dataclasses.fields(AnswerOptions)),
    "Output": ("json", "verbose", "quiet", "trace", "trace_file", "strict"),
}


class ParseOnly(Invocation):
    """Makes a connecting command return its `ParsedCommand` instead of running."""


@dataclasses.dataclass
class ParsedCommand:
    function: Command
    options: ServerOptions
    given: dict[str, Any]


class _PlainValues:
    """Converts values itself. Typer would import pydantic, which doubles a quick command's time."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for parameter in ctx.command.get_params(ctx):
            parameter.get_runtime_param = lambda: self
            if parameter.param_type_name == "argument":  # or the help has `ARG <list[str]>`
                parameter.display_type_rich = lambda ctx: None
        return super().parse_args(ctx, args)  # type: ignore[misc,no-any-return]

    def coerce(self, value: Any, param: Any, ctx: Any) -> Any:
        kind = param.type_descriptor.annotation
        if _takes_one_value(param) and isinstance(value, list):
            if len(set(value)) > 1 and not ctx.resilient_parsing:
                names = "/".join(sorted(param.opts, key=len))
                raise UsageError(f"{names} is given more than once.", "It takes one value.")
            value = value[-1]
        if value is None or kind not in (int, float):
            return list(value) if isinstance(value, tuple) else value
        with suppress(ValueError):
            if (number := kind(value)) >= 0:
                return number
        wanted = "a whole number" if kind is int else "a number"
        raise typer.BadParameter(f"{value} is not {wanted} of 0 or more.", ctx, param)


def _takes_one_value(parameter: Any) -> bool:
    is_option = parameter.param_type_name == "option"
    return is_option and not (parameter.is_flag or parameter.multiple)


class Group(_PlainValues, TyperGroup):
    pass


class _Command(_PlainValues, TyperCommand):
    def make_parser(self, ctx: Any) -> Any:
        """Have the parser keep each value of a repeated option, where it would keep the last."""
        options = [each for each in self.params if _takes_one_value(each)]
        for option in options:
            option.multiple = True
        parser = super().make_parser(ctx)
        for option in options:
            option.multiple = False
        return parser

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        invocation: Invocation | None = ctx.obj
        if invocation is None:  # as for completion
            return super().parse_args(ctx, args)
        try:
            super().parse_args(ctx, args.copy())
        except (typer.TyperException, UsageError):
            # Even this error must be JSON if that was asked for, and must not leave a green report.
            values, spare_words = self._parse_leniently(args)
            invocation.reporter.json |= values.get("json", False)
            invocation.unparsed_junit_files = values.get("junit", [])
            self._refuse_misplaced_server(invocation, values, spare_words)
            raise
        invocation.reporter.json |= ctx.params.get("json", False)
        if SERVER_VARIABLE not in os.environ:
            self._refuse_misplaced_server(invocation, ctx.params, [])
        return []

    def _parse_leniently(self, args: list[str]) -> tuple[dict[str, Any], list[str]]:
        """Return the values and the spare words of a line that has a mistake."""
        ctx = typer.Context(self, resilient_parsing=True, ignore_unknown_options=True)
        values, spare_words, _ = self.make_parser(ctx).parse_args(args.copy())
        return values, spare_words

    def _refuse_misplaced_server(
        self, invocation: Invocation, values: dict[str, Any], spare_words: list[str]
    ) -> None:
        """Raise a usage error if no server is named, and a spare word looks like one that lacks
        `--`.
        """
        is_named = invocation.server_command is not None or values.get("server") is not None
        takes_server = any(each.name == "server" for each in self.params)
        if is_named or not takes_server or isinstance(invocation, ParseOnly):
            return
        arguments = [each for each in self.params if each.param_type_name == "argument"]
        given = (values.get(each.name or "") or () for each in arguments)
        words = [word for each in given for word in ([each] if isinstance(each, str) else each)]
        for word in [*words, *spare_words][sum(each.required for each in arguments) :]:
            if error := suggested_commands.misplaced_server(invocation.arguments, word):
                raise error from None

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        formatter.write(f"\nExamples:\n{self.epilog}\n")


class _ConnectingCommand(_Command):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        own = [each for each in self.get_params(ctx) if not _is_shared(each)]
        for title, kind in (("Arguments", "argument"), ("Options", "option")):
            _write_section(title, [p for p in own if p.param_type_name == kind], ctx, formatter)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        """The shared options follow the examples, by name alone unless `-v` asks for more."""
        super().format_epilog(ctx, formatter)
        shared = {
            each.name: each
            for each in self.params
            if _is_shared(each) and each.get_help_record(ctx)
        }
        sections = {
            title: [shared[name] for name in names if name in shared]
            for title, names in _SHARED_SECTIONS.items()
        }
        # `--help` ends the parsing, so a `-v` after it has not been seen.
        if "verbose" not in shared or self._parse_leniently(ctx.obj.arguments)[0].get("verbose"):
            for title, options in sections.items():
                _write_section(title, options, ctx, formatter)
            return
        rows = [
            (title, ", ".join("/".join(sorted(each.opts, key=len)) for each in options))
            for title, options in sections.items()
            if options
        ]
        with formatter.section("Shared options, which --help -v explains"):
            width = max(len(title) for title, _ in rows) + 2
            for title, names in rows:
                room = formatter.width - formatter.current_indent - width
                for index, line in enumerate(textwrap.wrap(names, room, break_on_hyphens=False)):
                    label = "" if index else title
                    formatter.write(f"{'':{formatter.current_indent}}{label:{width}}{line}\n")


def _is_shared(parameter: Any) -> bool:
    is_option = parameter.param_type_name == "option"
    return is_option and any(parameter.name in names for names in _SHARED_SECTIONS.values())


def _write_section(title: str, parameters: list[Any], ctx: Any, formatter: Any) -> None:
    if rows := [row for each in parameters if (row := each.get_help_record(ctx))]:
        with formatter.section(title):
            formatter.write_dl(rows)


class _ServerCommand(_ConnectingCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        pieces = [
            piece.replace("{", "").replace("}", "") for piece in super().collect_usage_pieces(ctx)
        ]
        return [*pieces, "[-- COMMAND...]"]


def build(name: str, function: Command) -> Any:
    first, *others = inspect.signature(function).parameters.values()
    kind = first.annotation
    connects = issubclass(kind, CommandContext)
    takes_server = connects and "server" not in kind.OMITS
    groups = {
        each.name: each.annotation for each in others if dataclasses.is_dataclass(each.annotation)
    }
    spread = [inspect.Parameter("ctx", _KEYWORD, annotation=typer.Context)]
    for parameter in others:
        spread += _fields(groups[parameter.name]) if parameter.name in groups else [parameter]
    spread += [each for each in _fields(ServerOptions) if connects and each.name not in kind.OMITS]

    def callback(ctx: typer.Context, **given: Any) -> ExitStatus | ParsedCommand:
        invocation: Invocation = ctx.obj
        junit = given.get("junit")
        for output in filter(None, map(given.get, ("junit", "output", "trace_file"))):
            files.refuse_to_replace(output, invocation.server_command or [])
        for group_name, group in groups.items():
            given[group_name] = _gather(group, given)
        if connects and isinstance(invocation, ParseOnly):
            return ParsedCommand(function, _gather(ServerOptions, given), given)
        if junit is None:
            return run(invocation, given)
        from mcpprobe.cli.junit_file import run_with_junit

        return run_with_junit(junit, invocation, lambda: run(invocation, given))

    def run(invocation: Invocation, given: dict[str, Any]) -> ExitStatus:
        if not takes_server and invocation.server_command is not None:
            raise UsageError(f"{name} takes no server command.")
        if not connects:
            return _call(function, invocation, given)
        options = _gather(ServerOptions, given)
        context = kind(
            invocation.arguments, invocation.server_command, invocation.reporter, options
        )
        try:
            status = _call(function, context, given)
        finally:
            # The command sets this on its own context, but `run_with_junit` holds the invocation.
            # It is copied even after a failure, so that the file keeps the results so far.
            invocation.render_junit = context.render_junit
        return ExitStatus.FAILED if options.strict and context.reporter.warned else status

    parameters = [parameter.replace(kind=_KEYWORD) for parameter in spread]
    callback.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    callback.__annotations__ = {each.name: each.annotation for each in parameters}
    about, _, examples = inspect.cleandoc(function.__doc__ or "").partition("\n\nExamples:\n")
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(
        name,
        cls=_ServerCommand if takes_server else _ConnectingCommand if connects else _Command,
        help=about,
        epilog=examples,
    )(callback)
    return typer.main.get_command(app)


def _fields(group: Any) -> list[inspect.Parameter]:
    return [
        inspect.Parameter(field.name, _KEYWORD, default=field.default, annotation=field.type)
        for field in dataclasses.fields(group)
    ]


def _gather(group: Any, given: dict[str, Any]) -> Any:
    fields = dataclasses.fields(group)
    return group(**{field.name: given.pop(field.name, field.default) for field in fields})


def _call(function: Command, invocation: Invocation, given: dict[str, Any]) -> ExitStatus:
    outcome = function(invocation, **given)
    if inspect.iscoroutine(outcome):
        from mcpprobe.cli.event_loop import run_to_end

        outcome = run_to_end(outcome, invocation.reporter)
    return outcome or ExitStatus.OK
