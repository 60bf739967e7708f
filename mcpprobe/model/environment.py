"""The variables that every server gets. The SDK has the same list, but is slow to import."""

import os
import sys
from collections.abc import Mapping

_ON_WINDOWS = (
    "APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATH", "PATHEXT",
    "PROCESSOR_ARCHITECTURE", "PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMW6432",
    "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE", "WINDIR",
)  # fmt: skip
_ELSEWHERE = ("HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER")


def usual_variables() -> dict[str, str]:
    names = _ON_WINDOWS if sys.platform == "win32" else _ELSEWHERE
    found = {name: os.environ[name] for name in names if name in os.environ}
    return {name: value for name, value in found.items() if not value.startswith("()")}


def server_variables(own: Mapping[str, str]) -> dict[str, str]:
    """Return the usual variables, overridden by the server's own. Windows ignores their case."""
    if sys.platform == "win32":
        spellings = {name.upper(): name for name in (*own, *_ON_WINDOWS)}
        own = {spellings[name.upper()]: value for name, value in own.items()}
    return {**usual_variables(), **own}
