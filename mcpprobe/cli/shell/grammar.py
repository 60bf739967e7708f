"""What a line of the shell may say. Its commands are parsed by the same code as outside."""

import re
from dataclasses import fields
from functools import cache
from typing import Any

import typer

from mcpprobe.cli.app import command_named
from mcpprobe.cli.command_table import COMMANDS
from mcpprobe.cli.options import ServerOptions
from mcpprobe.cli.typer_adapter import ParsedCommand, ParseOnly
from mcpprobe.model.problem import UsageError
from mcpprobe.render.reporter import Reporter

LINE_COMMANDS = (
    "tools", "call", "resources", "read", "prompts", "prompt", "handshake", "request", "ping",
)  # fmt: skip
OWN_COMMANDS = {
    "trace": "Show everything on the wire: trace on, trace off.",
    "restart": "Start the server again, or connect again to its URL.",
    "help": "Show these commands, or one command's options.",
    "exit": "Leave, as Ctrl-D does.",
}
_LINE_OPTIONS = ("json", "timeout", "verbose", "quiet", "trace", "strict")
_CONNECTION_OPTIONS = [
    each.name for each in fields(ServerOptions) if each.name not in _LINE_OPTIONS
]
_BELONGS_TO_CONNECTION = "is for the whole connection; give it to mcpprobe shell"
_READS_STDIN = re.compile(r"-|--args(-file)?=-|(--answer=)?[^=]+@=-")


@cache
def line_command(name: str) -> Any:
    """The Typer command of this name, with the options that a line cannot give hidden."""
    command = command_named(name)
    for parameter in command.params:
        parameter.hidden |= parameter.name in _CONNECTION_OPTIONS
    return command


def summaries() -> dict[str, str]:
    return {name: COMMANDS[name].summary for name in LINE_COMMANDS} | OWN_COMMANDS


def parse_line(words: list[str], reporter: Reporter) -> ParsedCommand | None:
    """Return None if the line asked for help, which has then been printed."""
    if "--" in words:
        raise UsageError(f"A server's command {_BELONGS_TO_CONNECTION}.")
    if any(map(_READS_STDIN.fullmatch, words)):
        raise UsageError(
            "The shell reads its lines from stdin, so - cannot stand for stdin here.",
            "Name a file.",
        )
    try:
        name, *rest = words
        parsed = line_command(name).main(
            rest,
            name,
            standalone_mode=False,
            obj=ParseOnly(words, None, reporter),
            help_option_names=["-h", "--help"],
        )
    except typer.TyperException as error:
        raise UsageError(error.format_message(), f"See help {words[0]}.") from None
    if not isinstance(parsed, ParsedCommand):
        return None
    parsed.options.refuse(_CONNECTION_OPTIONS, _BELONGS_TO_CONNECTION)
    return parsed
