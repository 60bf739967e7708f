"""The Typer app, and the one place where an exception becomes an exit status."""

import os
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

from mcpprobe import __version__
from mcpprobe.cli.command_table import COMMANDS, HELP_GROUPS
from mcpprobe.cli.context import Invocation
from mcpprobe.cli.typer_adapter import Group, build
from mcpprobe.model.problem import ExitStatus, Failure, UsageError
from mcpprobe.render.reporter import Reporter
from mcpprobe.render.terminal import StdoutClosed, Terminal

_EXAMPLES = """\b
Examples:
  mcpprobe handshake                       the bundled hello-server
  mcpprobe tools -- python server.py       all after -- starts your server
  mcpprobe call greet name=Ada             call a tool
  mcpprobe tools --json -- npx -y server   exactly what it sent
"""


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"mcpprobe {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", is_eager=True, callback=_show_version, help="Show the version."),
    ] = False,
) -> None:
    """Show exactly what an MCP server says and, when it does not work, why."""


def command_named(name: str) -> Any:
    module = import_module(f"mcpprobe.cli.commands.{COMMANDS[name].module}")
    return build(name, getattr(module, name))


class _RootGroup(Group):
    """Builds each command on first use, since a run needs one at most."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = dict.fromkeys(COMMANDS)  # type: ignore[assignment]  # for "Did you mean"

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        return command_named(cmd_name) if cmd_name in COMMANDS else None

    def format_options(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for title, group in HELP_GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), group[name].summary) for name in group])
        with formatter.section("Options"):
            formatter.write_dl([each.get_help_record(ctx) for each in self.get_params(ctx)])


def build_app(only: Sequence[str] = ()) -> typer.Typer:
    """`only` names the command about to run.

    The completion options are then left out, for speed.
    """
    return typer.Typer(
        name="mcpprobe",
        cls=_RootGroup,
        epilog=_EXAMPLES,
        callback=_root,
        add_completion=not only,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def run(command_line: list[str]) -> int:
    split = command_line.index("--") if "--" in command_line else len(command_line)
    arguments = command_line[:split]
    server_command = command_line[split + 1 :] if "--" in command_line else None
    reporter = Reporter(Terminal(), json=False)
    invocation = Invocation(arguments, server_command, reporter)
    try:
        return _dispatch(invocation)
    except Failure as failure:
        if invocation.unparsed_junit_files:
            from mcpprobe.cli.junit_file import replace_earlier_reports

            replace_earlier_reports(invocation, failure.problem)
        reporter.fail(failure.problem)
        return failure.problem.cause.status
    except StdoutClosed:
        return ExitStatus.STDOUT_CLOSED
    except KeyboardInterrupt:
        return ExitStatus.INTERRUPTED
    except Exception:
        reporter.report_bug()
        return ExitStatus.BUG


def _dispatch(invocation: Invocation) -> int:
    arguments = invocation.arguments
    named = [name for name in arguments[:1] if name in COMMANDS]
    if not arguments and invocation.server_command is not None:
        raise UsageError("No command comes before --.", "Try: mcpprobe handshake -- ...")
    try:
        status: int | None = typer.main.get_command(build_app(named)).main(
            arguments or ["--help"], "mcpprobe", standalone_mode=False, obj=invocation
        )
    except typer.TyperException as error:
        if not named:  # With no command, nothing has read the options.
            invocation.reporter.json = "--json" in arguments
        command = " ".join(["mcpprobe", *named])
        raise UsageError(error.format_message(), f"See {command} --help.") from None
    except FileNotFoundError:
        _need_working_directory()
        raise
    return status or ExitStatus.OK


def _need_working_directory() -> None:
    try:
        os.getcwd()
    except FileNotFoundError:
        raise UsageError("The working directory no longer exists.") from None
