"""Explains why a server's process did not start."""

import errno
import os
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.miswritten_arguments import program_fault
from mcpprobe.model.problem import Cause, Problem, Reason
from mcpprobe.model.target import StdioTarget
from mcpprobe.text import quoting, words
from mcpprobe.wire.flaws import NotStarted
from mcpprobe.wire.frames import decode_for_display

if sys.platform == "win32":
    from mcpprobe.model.windows_command import UNCARRIABLE, find_program

LAUNCH = "launch"
INTERPRETERS = {
    ".py": "python" if sys.platform == "win32" else "python3",
    ".js": "node", ".mjs": "node", ".cjs": "node", ".ts": "npx tsx",
    ".sh": "sh", ".rb": "ruby", ".php": "php", ".jar": "java -jar", ".dll": "dotnet",
}  # fmt: skip
_USUAL_FOLDERS = (
    ".local/bin", ".cargo/bin", ".bun/bin", ".deno/bin", ".volta/bin", "go/bin", ".pyenv/shims",
    ".nvm/versions/node/*/bin",
)  # fmt: skip


def not_started(flaw: NotStarted, target: StdioTarget, server_env: Mapping[str, str]) -> Problem:
    code, reason = flaw
    file, program = find_executable(target, server_env), target.command[0]
    if file is None and code in (errno.EACCES, errno.ENOEXEC) and os.path.dirname(program):
        # The program is in a folder that we may not enter.
        return _not_executable(target, Path(program), f"cannot be started: {reason}")
    if file is None:
        return _not_found(target, server_env)
    if sys.platform == "win32" and code == UNCARRIABLE:
        message = f"{file} was not started: {reason}."
        return explain(Cause.NOT_EXECUTABLE, message, LAUNCH, file=str(file), batch=True)
    if problem := bad_interpreter(target, file, server_env):
        return problem
    if file.is_dir():
        fault = "is a folder"
    elif code == errno.EACCES and not os.access(file, os.X_OK):
        fault = "has no run bit (chmod +x sets it)"
    elif code == errno.ENOEXEC and sys.platform == "win32":
        fault = "is not a Windows program"
    elif code == errno.ENOEXEC:
        fault = "has no #! line, and is not a program for this machine"
    else:
        fault = f"cannot be started: {reason}"
    return _not_executable(target, file, fault)


def not_started_in_recording(flaw: NotStarted, target: StdioTarget) -> Problem:
    """Describe the failure without looking at this machine's files, which are no evidence."""
    program, *arguments = target.command
    message = f"{program} could not be started: {flaw.strerror}."
    if flaw.errno != errno.ENOENT:
        return explain(Cause.NOT_EXECUTABLE, message, LAUNCH, file=program)
    message += " That is also said of a script whose interpreter is missing."
    is_packed = " " in program and not os.path.dirname(program.split(" ")[0])
    unpacked = " ".join([program, *map(quoting.quote, arguments)]) if is_packed else None
    return explain(Cause.COMMAND_NOT_FOUND, message, LAUNCH, command=program, unpacked=unpacked)


def find_executable(target: StdioTarget, server_env: Mapping[str, str]) -> Path | None:
    program = target.command[0]
    if sys.platform == "win32":
        found = find_program(program, target.cwd, server_env)
        return Path(found) if found else None
    folders = [target.cwd or ""] if os.path.dirname(program) else os.get_exec_path(server_env)
    candidates = (Path(folder, program) for folder in folders)
    return next(filter(os.path.exists, candidates), None)


def _shebang(file: Path) -> list[str]:
    try:
        with file.open("rb") as stream:
            line = decode_for_display(stream.readline(256)).removesuffix("\n")
    except OSError:
        return []
    return re.findall(r"[^ \t]+", line[2:]) if line.startswith("#!") else []


def bad_interpreter(
    target: StdioTarget, file: Path, server_env: Mapping[str, str]
) -> Problem | None:
    parts = [part for part in _shebang(file) if not part.startswith("-")]
    if not parts or sys.platform == "win32":
        return None
    if parts[-1].endswith("\r"):
        fault = "has a #! line that ends in a carriage return"
        return _not_executable(target, file, fault, Reason.CRLF_SHEBANG)
    interpreter = parts[1] if os.path.basename(parts[0]) == "env" and parts[1:] else parts[0]
    if shutil.which(interpreter, path=server_env.get("PATH")):
        return None
    fault = f"needs the interpreter {interpreter}, which is missing"
    if os.path.dirname(interpreter) or file.suffix == ".py":
        return _not_executable(target, file, fault)
    # The nvm case: npx is named by its full path, and the node beside it is not on the PATH.
    folders = os.pathsep.join([str(file.parent), *os.get_exec_path()])
    found = shutil.which(interpreter, path=folders)
    return explain(
        Cause.NOT_EXECUTABLE,
        f"{file} {fault} from the PATH.",
        LAUNCH,
        file=str(file),
        interpreter=interpreter,
        folder=found and os.path.dirname(found),
    )


def _not_executable(
    target: StdioTarget, file: Path, fault: str, kind: Cause | Reason = Cause.NOT_EXECUTABLE
) -> Problem:
    instead = _with_interpreter(file, [str(file), *target.command[1:]])
    return explain(kind, f"{file} {fault}.", LAUNCH, file=str(file), instead=instead)


def _with_interpreter(file: Path, command: list[str]) -> str | None:
    named = [os.path.basename(part) for part in _shebang(file) if not part.startswith("-")]
    fallback = named[-1].strip() if named else None
    interpreter = INTERPRETERS.get(file.suffix, fallback and quoting.quote(fallback))
    return interpreter and f"{interpreter} {quoting.join(command)}"


def _not_found(target: StdioTarget, server_env: Mapping[str, str]) -> Problem:
    program, *arguments = target.command
    path = server_env.get("PATH", os.defpath)
    if os.path.dirname(program.split(" ")[0]):
        message = f"There is no file {os.path.abspath(Path(target.cwd or '', program))}."
    else:
        message = f"{program} is not in any folder of the PATH:\n{words.quote([path])}"
    if fault := program_fault(target.command, target.cwd, path):
        fixed = fault.evidence(target.command, command_is_array=target.command_is_array)
        message += f"\n{fault.message}"
        return explain(
            Cause.COMMAND_NOT_FOUND, message, LAUNCH, command=program, path=path, **fixed
        )
    instead = None
    if elsewhere := _find_elsewhere(program, target.cwd, path):
        message += f"\nThere is one at {elsewhere}."
        command = [elsewhere, *arguments]
        runs = os.access(elsewhere, os.X_OK)
        instead = (not runs and _with_interpreter(Path(elsewhere), command)) or quoting.join(
            command
        )
    return explain(
        Cause.COMMAND_NOT_FOUND,
        message,
        LAUNCH,
        command=program,
        path=path,
        instead=instead,
    )


def _find_elsewhere(program: str, cwd: str | None, path: str) -> str | None:
    here = Path(cwd or "").absolute()
    if sys.platform == "win32":
        near = (here / each for each in ("", ".venv/Scripts", "venv/Scripts", "node_modules/.bin"))
        wider = os.pathsep.join(map(str, [*os.get_exec_path(), *near]))
        return find_program(program, cwd, {"PATH": wider})
    folders = [
        *os.get_exec_path(),
        *(here / folder for folder in ("", ".venv/bin", "venv/bin", "node_modules/.bin")),
        *(folder for pattern in _USUAL_FOLDERS for folder in sorted(Path.home().glob(pattern))),
        "/opt/homebrew/bin",
        "/usr/local/bin",
    ]
    candidates = (os.path.join(str(folder), program) for folder in folders)
    return next(filter(os.path.isfile, candidates), None) or shutil.which(f"{program}3", path=path)
