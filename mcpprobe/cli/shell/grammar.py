"""What a line of the shell may say. Its commands are parsed by the same code as outside."""

import re
import shlex
import sys
from dataclasses import fields
from functools import cache
from typing import Any

import typer

from mcpprobe.cli.app import build_app
from mcpprobe.cli.options import ServerOptions
from mcpprobe.cli.typer_adapter import ParsedCommand, ParseOnly
from mcpprobe.model.problem import UsageError
from mcpprobe.render.reporter import Reporter

LINE_COMMANDS = (
    "tools", "call", "resources", "read", "prompts", "prompt", "handshake", "request", "ping",
)  # fmt: skip
OWN_COMMANDS = {
    "trace": "Show everything on the wire: trace on, trace off.",
    "help": "Show these commands, or one command's options.",
    "exit": "Leave, as Ctrl-D does.",
}
_OF_A_LINE = ("json", "timeout", "verbose", "trace", "strict")
_OF_THE_CONNECTION = [each.name for each in fields(ServerOptions) if each.name not in _OF_A_LINE]
_AT_THE_START = "is for the whole connection; give it to mcpprobe shell"
_READS_STDIN = re.compile(r"-|--args(-file)?=-|(--answer=)?[^=]+@=-")
_HAS_ESCAPES = sys.platform != "win32"
"""On Windows a backslash is part of a path."""


def split_line(text: str) -> list[str]:
    """As a POSIX shell would, with nothing expanded. A leading `mcpprobe` is passed over."""
    if text.lstrip().startswith("#"):
        return []
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", "\\" * _HAS_ESCAPES
    try:
        words = list(lexer)
    except ValueError:
        raise UsageError("The line ends inside quotes, or in a backslash.") from None
    return words[1:] if words[:1] == ["mcpprobe"] else words


def split_unfinished(text: str) -> tuple[list[str], str, int]:
    """The finished words, the one that is being typed, and how many characters that takes."""
    escaped = r"\\.|" * _HAS_ESCAPES
    spans = re.finditer(rf"""(?:{escaped}'[^']*'?|"(?:{escaped}[^"])*"?|\S)+""", text)
    start = next((each.start() for each in spans if each.end() == len(text)), len(text))
    for closing in ("", "'", '"'):
        try:
            typed = split_line(f"x {text[start:]}{closing}")[1:]
            return split_line(text[:start]), "".join(typed), len(text) - start
        except UsageError:
            continue
    return [], text, len(text)


@cache
def _command(name: str) -> Any:
    group: Any = typer.main.get_command(build_app([name]))
    command = group.get_command(None, name)
    for parameter in command.params:
        parameter.hidden |= parameter.name in _OF_THE_CONNECTION
    return command


def summaries() -> dict[str, str]:
    return {name: _command(name).help.partition("\n")[0] for name in LINE_COMMANDS} | OWN_COMMANDS


def options_of(command: str) -> dict[str, tuple[str, bool]]:
    """Each option that a line may have, with its help and whether it takes a value."""
    return {
        name: (each.help or "", not each.is_flag)
        for each in _command(command).params
        if each.param_type_name == "option" and not each.hidden
        for name in each.opts
    }


def parse_line(words: list[str], reporter: Reporter) -> ParsedCommand | None:
    """None if the line asked for help, which has then been printed."""
    if "--" in words:
        raise UsageError(f"A server's command {_AT_THE_START}.")
    if any(map(_READS_STDIN.fullmatch, words)):
        raise UsageError("The shell reads its lines from stdin, so - cannot.", "Name a file.")
    try:
        name, *rest = words
        parsed = _command(name).main(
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
    parsed.options.refuse(_OF_THE_CONNECTION, _AT_THE_START)
    return parsed
