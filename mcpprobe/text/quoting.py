"""Words quoted for the user's shell, so that a pasted line gives a program just those words."""

import re
import shlex
import sys
from collections.abc import Iterable
from enum import Enum

_PLAIN_IN_CMD = re.compile(r"[\w@+=:,./\\-]+", re.ASCII)
# PowerShell splits a word such as -a.b in two.
_PLAIN_IN_POWERSHELL = re.compile(r"-[\w-]*|[\w./\\][\w+=:./\\-]*", re.ASCII)
_ESCAPED_IN_CMD = re.compile(r'["%&|<>^()!]')
_SINGLE_QUOTE = re.compile("['\u2018-\u201b]")
"""PowerShell takes the curly ones for quotes too."""
_CONTROL = re.compile("[\x00-\x1f]")
_LONGEST_IN_CMD = 8191
_PLACEHOLDER = "VALUE"


class ShellSyntax(Enum):
    POSIX = "sh"
    CMD = "cmd"
    WINDOWS_POWERSHELL = "powershell"
    POWERSHELL_7 = "pwsh"


def users_shell() -> ShellSyntax:
    """On Windows, the nearest shell above this process, or else the one that terminals open."""
    if sys.platform == "win32":
        import shellingham  # type: ignore[import-untyped]

        try:
            name, _ = shellingham.detect_shell()
        except OSError:
            return ShellSyntax.WINDOWS_POWERSHELL
        return next((each for each in ShellSyntax if each.value == name), ShellSyntax.POSIX)
    return ShellSyntax.POSIX


def join(words: Iterable[str], shell: ShellSyntax | None = None) -> str:
    """A line to paste, or a comment if the shell cannot carry the words."""
    shell, words = shell or users_shell(), list(words)
    line = " ".join(quote(word, shell) for word in words)
    is_too_long = shell is ShellSyntax.CMD and len(line) > _LONGEST_IN_CMD
    if is_too_long or not all(_can_carry(word, shell) for word in words):
        return comment(f"This command cannot be written on one line of {shell.value}.", shell)
    return line


def quote(word: str, shell: ShellSyntax | None = None) -> str:
    """One word, or a placeholder if the shell cannot carry it."""
    shell = shell or users_shell()
    if not _can_carry(word, shell):
        return _PLACEHOLDER
    if shell is ShellSyntax.POSIX:
        return shlex.quote(word)
    return _for_cmd(word) if shell is ShellSyntax.CMD else _for_powershell(word, shell)


def comment(text: str, shell: ShellSyntax | None = None) -> str:
    """Write a shell comment. Never pass it foreign text: cmd expands variables even there."""
    return f"{'rem' if (shell or users_shell()) is ShellSyntax.CMD else '#'} {text}"


def _can_carry(word: str, shell: ShellSyntax) -> bool:
    if shell is ShellSyntax.POSIX:
        return True
    stops_parsing = word == "--%" and shell is not ShellSyntax.CMD  # even in quotes
    return not (stops_parsing or _CONTROL.search(word))


def _for_cmd(word: str) -> str:
    """Quote for cmd.

    It expands %NAME% even in quotes, so carets and quotes break up such a name.
    """
    if _PLAIN_IN_CMD.fullmatch(word):
        return word
    if "%" not in word:
        return _for_c_runtime(word)
    quoted = "%".join(part and _for_c_runtime(part) for part in word.split("%"))
    return _ESCAPED_IN_CMD.sub(r"^\g<0>", quoted)


def _for_powershell(word: str, shell: ShellSyntax) -> str:
    if _PLAIN_IN_POWERSHELL.fullmatch(word):
        return word
    # Windows PowerShell passes a word on with nothing escaped, and drops an empty one.
    if shell is ShellSyntax.WINDOWS_POWERSHELL and (not word or '"' in word or word[-1] == "\\"):
        word = _for_c_runtime(word)
    return "'" + _SINGLE_QUOTE.sub(r"\g<0>\g<0>", word) + "'"


def _for_c_runtime(word: str) -> str:
    """Quote for a program's C runtime. Quotes are doubled, since a shell ignores a backslash."""
    parts = (part + part[len(part.rstrip("\\")) :] for part in word.split('"'))
    return '"' + '""'.join(parts) + '"'
