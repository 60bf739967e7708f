"""Finds the words of a command that were written as if a shell would read them.

Each guess is tested first, against the files that exist or against what the program complained of.
"""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mcpprobe.secrets.registry import Secrets
from mcpprobe.text import quoting
from mcpprobe.text.jsontext import JsonObject, dump

_MOST_PIECES = 12
_OPTION = re.compile(r"--?[A-Za-z][\w-]*")
_OPTION_WITH_VALUE = re.compile(rf"(?s)({_OPTION.pattern}=)?(.*)")
_TAKE_A_SCRIPT = ("-c", "-lc", "-ic", "-e", "--eval", "/c", "-command")
_JOIN_THEIR_ARGUMENTS = ("cmd", "powershell", "pwsh", "ssh", "wsl")


class ArgumentFault(NamedTuple):
    message: str
    start: int
    end: int
    replacement: list[str]
    """What belongs in place of the command's words from `start` up to `end`."""

    def evidence(self, command: Sequence[str], *, command_is_array: bool = False) -> JsonObject:
        """Return the corrected command as a shell takes it, and the change to make in an entry."""
        fixed = [*command[: self.start], *self.replacement, *command[self.end :]]
        fixed = Secrets().mask_command(fixed)
        if self.start:
            changed = fixed[self.start : self.start + len(self.replacement)]
            in_entry = ", ".join(map(dump, changed))
        elif command_is_array:
            in_entry = f'"command": {dump(fixed)}'
        else:
            in_entry = f'"command": {dump(fixed[0])}, "args": {dump(fixed[1:])}'
        return {"mended": quoting.join(fixed), "mended_in_entry": in_entry}


def split_path(command: Sequence[str], cwd: str | None) -> ArgumentFault | None:
    """Find neighbouring words that name a file only when they are joined."""
    if Path(command[0]).stem.lower() in _JOIN_THEIR_ARGUMENTS:
        return None
    for start, word in enumerate(command):
        option, first = _option_and_value(word)
        for end in range(min(len(command), start + _MOST_PIECES), start + 1, -1):
            pieces = [first, *command[start + 1 : end]]
            path = _unquoted(" ".join(pieces))
            if all(pieces) and _exists(path, cwd) and not all(_exists(p, cwd) for p in pieces):
                message = f"The path {path} is split at its spaces, but must be one argument."
                return ArgumentFault(message, start, end, [option + path])
    return None


def program_fault(
    command: Sequence[str], cwd: str | None, path: str | None
) -> ArgumentFault | None:
    """Find out why the first word names no program, if the reason is how it was written."""

    def is_program(word: str) -> bool:
        return bool(
            shutil.which(os.path.join(cwd or "", word) if os.sep in word else word, path=path)
        )

    program = command[0]
    if is_program(program) or _exists(program, cwd):
        return None
    if (split := split_path(command, cwd)) and split.start == 0:
        return split
    for reason, meant in _respellings(program):
        if is_program(meant):
            return ArgumentFault(f"The command {reason}.", 0, 1, [meant])
    parts = _shell_words(program, cwd)
    if parts[1:] and (is_program(parts[0]) or re.fullmatch(r"[\w.-]+", parts[0])):
        message = "The program and its arguments are given as one word, but must be separate."
        return ArgumentFault(message, 0, 1, parts)
    return None


def argument_fault(command: Sequence[str], cwd: str | None, output: str) -> ArgumentFault | None:
    """Find the argument behind a failed start. `output` is what the program wrote."""
    if split := split_path(command, cwd):
        return split
    if _repeats_the_program(command, cwd, output):
        return ArgumentFault("The first argument repeats the command.", 0, 2, [command[0]])
    for index, word in enumerate(command[1:], 1):
        option, value = _option_and_value(word)
        previous = command[index - 1]
        # A program takes what follows a short option for its value, and may quote only that.
        quoted = value[2:] if re.fullmatch(r"-[A-Za-z] \S+", value) else value
        if quoted not in output or _exists(value, cwd) or previous.lower() in _TAKE_A_SCRIPT:
            continue
        for reason, meant in _respellings(value):
            if _exists(meant, cwd):
                message = f"The argument for {meant} {reason}."
                return ArgumentFault(message, index, index + 1, [option + meant])
        parts = _shell_words(word, cwd)
        is_option_value = option or (previous.startswith("--") and not word.startswith("-"))
        if parts[1:] and not is_option_value and any(_stands_alone(p, cwd) for p in parts):
            message = f"Argument {index} has several arguments packed into it."
            return ArgumentFault(message, index, index + 1, parts)
    return None


def _repeats_the_program(command: Sequence[str], cwd: str | None, output: str) -> bool:
    """Return whether an interpreter looked for a script that has its own name."""
    name = Path(command[0]).stem
    script = os.path.abspath(os.path.join(cwd or "", name))
    return name in command[1:2] and f"'{script}'" in output and not os.path.exists(script)


def _respellings(word: str) -> Iterator[tuple[str, str]]:
    """Yield what may be wrong with a word, each time with the word as corrected so far."""
    if (stripped := word.strip()) != word:
        yield "has a stray space", stripped
    if (bare := _unquoted(stripped)) != stripped:
        yield "has quotes in it, which only a shell would take off", bare
    if (unescaped := bare.replace("\\ ", " ")) != bare:
        yield "has a backslash before a space, which only a shell would take out", unescaped
    if (expanded := os.path.expanduser(unescaped)) != unescaped:
        yield "starts with ~, which only a shell would expand", expanded


def _shell_words(text: str, cwd: str | None) -> list[str]:
    """Split a line as a shell would, but keep backslashes, and keep a path with spaces whole."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    parts = [text]
    with suppress(ValueError):  # an unclosed quote
        parts = list(lexer) or parts
    while split := split_path(parts, cwd):
        parts[split.start : split.end] = split.replacement
    return parts


def _option_and_value(word: str) -> tuple[str, str]:
    option, value = _OPTION_WITH_VALUE.findall(word)[0]
    return option, value


def _stands_alone(word: str, cwd: str | None) -> bool:
    return bool(_OPTION.match(word)) or os.path.isfile(os.path.join(cwd or "", word))


def _unquoted(word: str) -> str:
    return word[1:-1] if re.fullmatch(r"""(["']).+\1""", word) else word


def _exists(path: str, cwd: str | None) -> bool:
    return os.path.exists(os.path.join(cwd or "", path))
