"""How a command is started on Windows. Standard library only: the tap and `record` import it.

Left to itself, CreateProcess looks in our current directory, does not know that npx is npx.cmd,
and hands a batch file's arguments to cmd.exe as if they were a script.
"""

import errno
import os
import re
import subprocess
from collections.abc import Mapping, Sequence

UNCARRIABLE = errno.EILSEQ
"""The errno of a refusal to put an argument through cmd.exe."""

_BATCH = (".bat", ".cmd")
_RUNNABLE = (".com", ".exe", *_BATCH)
_LONGEST_LINE = 8191


def find_program(name: str, cwd: str | None, env: Mapping[str, str]) -> str | None:
    """Find a path relative to `cwd`, or a bare name on the PATH and then in System32."""
    if os.path.dirname(name):
        folders, endings = [""], [*_RUNNABLE, ""]
    else:
        listed = (folder.strip('"') for folder in env.get("PATH", "").split(os.pathsep))
        folders, endings = [*filter(None, listed), _system_folder()], [*_RUNNABLE]
    if name.lower().endswith(_RUNNABLE):
        endings = [""]
    paths = (os.path.join(cwd or "", folder, name + end) for folder in folders for end in endings)
    return next(map(os.path.abspath, filter(os.path.isfile, paths)), None)


def command_line(command: Sequence[str], cwd: str | None, env: Mapping[str, str]) -> str:
    """Return the line that delivers each argument unchanged. Raises OSError if none can."""
    name, *arguments = command
    program = find_program(name, cwd, env)
    if program is None:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    if not program.lower().endswith(_BATCH):
        return subprocess.list2cmdline([program, *arguments])

    if "%" in program:
        raise _refusal("the % in its path")
    with open(program, "rb") as file:
        script = file.read(2**20).lower()
    for number, argument in enumerate(arguments, 1):
        if fault := _fault_in(argument, script):
            raise _refusal(f"argument {number}, which has {fault}")
    inner = " ".join([f'"{program}"', *map(_quoted, arguments)])
    shell = os.path.join(_system_folder(), "cmd.exe")
    line = f'"{shell}" /d /e:on /v:off /s /c "{inner}"'
    if len(line) > _LONGEST_LINE:
        raise _refusal(f"more than {_LONGEST_LINE} characters")
    return line


def _system_folder() -> str:
    return os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32")


def _quoted(argument: str) -> str:
    """Quote an argument twice over: quotes for cmd.exe, backslashes for the program it runs."""
    if re.fullmatch(r"[\w@+./:\\-]+", argument, re.ASCII):
        return argument
    escaped = re.sub(r'(?<!\\)(\\*)(?="|\Z)', r"\1\1", argument).replace('"', r"\"")
    return f'"{escaped}"'


def _fault_in(argument: str, script: bytes) -> str | None:
    if "\n" in argument or "\r" in argument:
        return "a line break"
    if "%" in argument:  # no escape holds, since a script may expand its arguments again
        return "a %"
    if "!" in argument and b"enabledelayedexpansion" in script:
        return "a ! that this file would expand"
    if "^" in argument and re.search(rb"\bcall\b.{0,500}%[*~1-9]", script):
        return "a ^ that this file's call would double"
    if argument.count('"') % 2:
        return "an unpaired double quote"
    # cmd.exe knows no escaped quote, so to it the argument's own quotes end and resume ours.
    exposed = re.search(r"[&|<>^)]", "".join(argument.split('"')[1::2]))
    return f"a {exposed[0]} between double quotes" if exposed else None


def _refusal(what: str) -> OSError:
    return OSError(UNCARRIABLE, f"it is a batch file, and cmd.exe cannot safely pass on {what}")
