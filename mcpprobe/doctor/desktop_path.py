"""The PATH of a host that is a desktop app, and what to say when a server needs the shell's."""

import glob
import os
import shutil
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mcpprobe.config.discovery import PHASE
from mcpprobe.hosts.host import Host, StartedFrom
from mcpprobe.model.problem import Cause, Problem
from mcpprobe.model.target import StdioTarget
from mcpprobe.text import words
from mcpprobe.text.jsontext import dump

_SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")


def with_app_path(host: Host, target: StdioTarget) -> StdioTarget:
    """Return the target as the app would start it."""
    in_shell = _path_of(target).split(os.pathsep)
    if host.started_from is StartedFrom.TERMINAL:
        return target
    if _is_path_known(host):
        patterns = (each.replace("~", glob.escape(str(Path.home()))) for each in host.macos_path)
        in_app = [folder for pattern in patterns for folder in sorted(glob.glob(pattern))]
    elif host.started_from is StartedFrom.DESKTOP and sys.platform != "win32":
        in_app = list(_SYSTEM_PATH)
    else:
        # A login shell has the user's PATH, but no environment that was activated by hand.
        activated = list(filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX"))))
        in_app = [each for each in in_shell if not any(map(Path(each).is_relative_to, activated))]
    if in_app == in_shell:
        return target
    env = {**target.env, "PATH": os.pathsep.join(in_app)}
    return replace(target, env=env, shell_path=_path_of(target))


def is_found_only_in_shell(in_app: StdioTarget, in_shell: StdioTarget) -> bool:
    return bool(_program_of(in_shell)) and not _program_of(in_app)


def needs_shell_path(
    host: Host, in_app: StdioTarget, in_shell: StdioTarget, stderr: str, *, works_in_shell: bool
) -> Problem:
    """Explain a server that fails with the app's PATH. Only a known PATH makes that an error."""
    is_known, name = _is_path_known(host), in_shell.command[0]
    theirs, ours = _program_of(in_app), _program_of(in_shell)
    whose = f"{host.name}'s PATH" if is_known else f"the PATH that {host.name} is likely to have"
    message = f"It fails with {whose}"
    message += ", but works with this shell's." if works_in_shell else " too."
    fixes = []
    if theirs != ours:
        message += f" There, {name} is {theirs or 'not found'}."
        fixes.append(f'"command": {dump(ours)}')
    # A script such as npx looks on PATH for its interpreter, so its full path is not enough.
    if theirs == ours or _is_script(ours):
        fixes.append(f'"PATH": {dump(_path_of(in_shell))} under "env"')
    if stderr:
        message += f"\nWith that PATH, its stderr ends:\n{words.quote(stderr.splitlines())}"
    hint = f"In the entry, put {', and '.join(fixes)}."
    evidence = {"absolute": ours, "appPath": _path_of(in_app)}
    problem = Problem(Cause.HOST_ENVIRONMENT, message, hint, PHASE, evidence)
    return problem if is_known else problem.as_warning()


def _is_path_known(host: Host) -> bool:
    return bool(host.macos_path) and sys.platform == "darwin"


def _path_of(target: StdioTarget) -> str:
    return target.env.get("PATH", os.environ.get("PATH", os.defpath))


def _program_of(target: StdioTarget) -> str | None:
    found = shutil.which(target.command[0], path=_path_of(target))
    return found and os.path.abspath(found)


def _is_script(program: str | None) -> bool:
    with suppress(OSError), open(program or "", "rb") as file:
        return file.read(2) == b"#!"
    return False
