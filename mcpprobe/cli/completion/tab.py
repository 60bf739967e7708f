"""`mcpprobe __complete SHELL BEFORE AFTER [WORD]`, which the shells' scripts run for each Tab.

BEFORE and AFTER are the command line on each side of the cursor. WORD is the end of BEFORE that
bash is going to replace: it divides words at `@`, `=` and `:` too.
"""

import re
import shlex
import sys
from collections.abc import Iterator
from typing import NamedTuple

from mcpprobe.cli.command_table import COMMANDS
from mcpprobe.model.suggestion import Suggestion
from mcpprobe.render import escape

_LONGEST_DESCRIPTION = 100
_CURSOR = "\0"
"""Appended at the cursor, so that the line has a last word even if none of it is typed yet."""
_UNSAFE_WITHIN = {"'": "'", '"': '"$`\\!'}


class TypedLine(NamedTuple):
    """The words of a line that may stop anywhere, even inside quotes. Nothing is expanded."""

    finished: list[str]
    last: str
    open_quote: str

    @classmethod
    def read(cls, line: str) -> "TypedLine":
        for quote in ("", "'", '"'):
            try:
                *finished, last = shlex.split(line + _CURSOR + quote)
            except ValueError:
                continue
            return cls(finished, last.removesuffix(_CURSOR), quote)
        return cls([], "", "")


def answer_tab(shell: str, before: str, after: str, word: str = "") -> None:
    line, rest = TypedLine.read(before), TypedLine.read(f"{after} ").finished
    if after[:1].strip():
        rest = rest[1:]  # The first is the end of the word that the cursor is in.
    found = _suggestions(line.finished[1:], line.last, rest)
    if shell == "bash":
        rows = _bash_rows(found, TypedLine.read(before.removesuffix(word)))
    else:
        rows = _zsh_rows(found) if shell == "zsh" else _fish_rows(found)
    sys.stdout.buffer.write("".join(f"{row}\n" for row in rows).encode())
    sys.stdout.buffer.flush()


def _suggestions(before: list[str], typed: str, after: list[str]) -> list[Suggestion]:
    if not before and not typed.startswith("-"):  # A command's name needs nothing imported.
        names = (name for name in COMMANDS if name.startswith(typed))
        return [Suggestion(n, description=COMMANDS[n].summary, is_finished=True) for n in names]
    from mcpprobe.cli.completion.external_shell import suggestions_at_cursor
    from mcpprobe.model.problem import Failure

    try:
        return suggestions_at_cursor(before, typed, after)
    except Failure:  # A message would land in the middle of the user's line.
        return []


def _bash_rows(found: list[Suggestion], unreplaced: TypedLine) -> Iterator[str]:
    for each in found:
        if text := _escape_for_bash(each.text.removeprefix(unreplaced.last), unreplaced.open_quote):
            yield f"{_ending(each)}\t{text}"


def _escape_for_bash(text: str, open_quote: str) -> str | None:
    """Escape a completion, which bash inserts as it is. Return None if it would end a quote."""
    if open_quote:
        return None if set(text) & set(_UNSAFE_WITHIN[open_quote]) else text
    return re.sub(r"[^\w@%+=:,./\x80-\U0010ffff-]", r"\\\g<0>", text)


def _zsh_rows(found: list[Suggestion]) -> Iterator[str]:
    width = max((len(each.text) for each in found), default=0)
    for each in found:
        shown = f"{each.text:{width}}  -- {_summary(each)}" if each.description else each.text
        yield f"{_ending(each)}\t{each.text}\t{shown}"


def _fish_rows(found: list[Suggestion]) -> Iterator[str]:
    """Fish itself puts no space after `=` or `.`."""
    return (f"{each.text}\t{_summary(each)}" for each in found)


def _ending(suggestion: Suggestion) -> str:
    return "space" if suggestion.is_finished else "nospace"


def _summary(suggestion: Suggestion) -> str:
    first_line = suggestion.description.strip().partition("\n")[0]
    return escape.line(" ".join(first_line.split())[:_LONGEST_DESCRIPTION])
