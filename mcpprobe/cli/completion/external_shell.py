"""Finds what can stand at the cursor in an `mcpprobe` command line in the user's own shell."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer

from mcpprobe.cli.app import build_app, command_named
from mcpprobe.cli.command_table import COMMANDS
from mcpprobe.cli.completion import engine
from mcpprobe.cli.options import SERVER_VARIABLE
from mcpprobe.kept.names import open_names
from mcpprobe.model.suggestion import Suggestion

_SECONDS_TO_ANSWER = 1


def suggestions_at_cursor(before: list[str], typed: str, after: list[str]) -> list[Suggestion]:
    """`before` and `after` are the words around the cursor's, without the program's name."""
    if not before:
        found = _options(typer.main.get_command(build_app()), typed)
    elif before[0] in COMMANDS and "--" not in before:
        found = _within_command(command_named(before[0]), before[1:], typed, after)
    else:
        return []
    fitting = (each for each in found if each.text.startswith(typed) and each.text.isprintable())
    return list({each.text: each for each in fitting}.values())


def _options(command: Any, typed: str) -> Iterator[Suggestion]:
    yield from engine.suggest_options(command, typed)
    yield _word("--help", "Show the help.")


def _within_command(
    command: Any, before: list[str], typed: str, after: list[str]
) -> Iterator[Suggestion]:
    options_with_values = {
        name: each
        for each in command.params
        if each.param_type_name == "option" and not each.is_flag
        for name in each.opts
    }
    name, equals, value = typed.partition("=")
    if before and before[-1] in options_with_values:
        yield from _values(
            options_with_values[before[-1]], _parsed(command, before[:-1] + after), typed
        )
    elif equals and name in options_with_values:
        for each in _values(options_with_values[name], _parsed(command, before + after), value):
            yield each._replace(text=f"{name}={each.text}")
    elif typed.startswith("-"):
        yield from _options(command, typed)
    else:
        yield from _arguments(command, before, typed, after)


def _parsed(command: Any, words: list[str]) -> Any:
    """Parse as much of an unfinished line as can be understood."""
    own = words[: words.index("--")] if "--" in words else list(words)
    return command.make_context(
        command.name, own, resilient_parsing=True, ignore_unknown_options=True
    )


def _values(parameter: Any, context: Any, typed: str) -> list[Suggestion]:
    with _exit_if_stuck():
        return [_word(each.value) for each in parameter.shell_complete(context, typed)]


def _arguments(command: Any, before: list[str], typed: str, after: list[str]) -> list[Suggestion]:
    positionals = [each for each in command.params if each.param_type_name == "argument"]
    given, whole = _parsed(command, before).params, _parsed(command, before + after)
    unfilled = [each for each in positionals if each.nargs != 1 or given.get(each.name) is None]
    if not unfilled:
        return []
    if command.name == "close":
        with _exit_if_stuck():
            return [_word(str(each) if typed[:1] == "@" else each.text) for each in open_names()]
    server = whole.params.get("server") or os.environ.get(SERVER_VARIABLE, "")
    if not server.startswith("@") or "--" in after or "server" not in whole.params:
        return _values(unfilled[0], whole, typed)
    from mcpprobe.cli.completion.kept_catalog import suggest_from_kept

    if command.name == "fuzz":  # Its words are tools and, among them, their held arguments.
        tools = [word for word in given[positionals[0].name] or () if "=" not in word]
        with _exit_if_stuck():
            found = (suggest_from_kept(server, "fuzz", tool, typed) for tool in (None, *tools))
            return [each for suggestions in found for each in suggestions]
    item = None if unfilled[0] is positionals[0] else given[positionals[0].name]
    with _exit_if_stuck():
        return suggest_from_kept(server, command.name, item, typed)


def _word(text: str, description: str = "") -> Suggestion:
    return Suggestion(text, description=description, is_finished=True)


@contextmanager
def _exit_if_stuck() -> Iterator[None]:
    """Exit with no suggestions after a second. Even connecting to a stopped holder can block."""
    timer = threading.Timer(_SECONDS_TO_ANSWER, os._exit, [0])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
