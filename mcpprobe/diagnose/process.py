"""Explains why a server's process ended."""

import os
import re
import signal
import sys
from collections.abc import Mapping
from pathlib import Path

from mcpprobe.diagnose.containers import container_run
from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.launch_failures import LAUNCH, bad_interpreter, find_executable
from mcpprobe.diagnose.missing_variables import missing_variable
from mcpprobe.diagnose.miswritten_arguments import argument_fault
from mcpprobe.diagnose.stderr import describe_stderr, is_error, last_lines
from mcpprobe.model.problem import Cause, Problem, Reason
from mcpprobe.model.target import StdioTarget
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject
from mcpprobe.wire.flaws import ClosedStdout, Exited
from mcpprobe.wire.frames import decode_for_display

_SHELL_CANNOT_FIND, _SHELL_CANNOT_RUN = 127, 126
_CLASS_VERSION_LESS_JAVA_VERSION = 44
_IMPORT_ERROR = re.compile("(ModuleNotFound|Import)Error")
_COMMON_FATAL_SIGNALS = (
    "SIGABRT", "SIGBUS", "SIGFPE", "SIGHUP", "SIGILL", "SIGINT", "SIGKILL", "SIGPIPE", "SIGSEGV",
    "SIGTERM", "SIGTRAP",
)  # fmt: skip


def _signal_name(number: int) -> str | None:
    return next((each.name for each in signal.Signals if each == number), None)


def _relayed_signal(status: int) -> str | None:
    """Name the signal that a shell reports as this status, 128 plus its number.

    Other statuses above 128, such as those of .NET, are more likely a program's own.
    """
    name = _signal_name(status - 128)
    return name if name in _COMMON_FATAL_SIGNALS else None


def describe_exit(status: int) -> str:
    if status < 0:
        return f"was killed by {_signal_name(-status) or 'a signal'} (signal {-status})"
    relayed = _relayed_signal(status)
    return f"exited with status {status}" + (
        f" (which a shell reports for {relayed})" if relayed else ""
    )


def exited(
    flaw: Exited, target: StdioTarget, server_env: Mapping[str, str], *, is_live: bool = True
) -> Problem:
    """Describe an exit. This machine's files and variables are evidence only if `is_live`."""
    status, awaited, output = flaw
    stderr = last_lines(output.stderr, first_error=not output.any_reply)
    if not output.any_reply and stderr and status in (_SHELL_CANNOT_FIND, _SHELL_CANNOT_RUN):
        file = find_executable(target, server_env) if is_live else None
        problem = bad_interpreter(target, file, server_env) if file else None
        if problem := problem or _launcher_failed(target, server_env, status, stderr):
            return problem
    awaited = awaited if output.any_reply else "the handshake"
    message = f"It {describe_exit(status)}"
    message += f" before it answered {awaited}." if awaited else "."
    stdout = [] if output.any_reply else last_lines(output.stdout)
    if stderr and not any(map(is_error, stdout)):
        stdout = []
    said = stdout + stderr
    has_error = any(map(is_error, said))
    if never_served := status == 0 and not output.stdout and not has_error:
        message += " It wrote nothing to stdout."
    if stdout:
        message += f"\nIts stdout ends:\n{words.quote(stdout)}"
    launch = {} if output.any_reply else _launch_evidence(target)
    if (
        is_live
        and launch
        and (fault := argument_fault(target.command, target.cwd, "\n".join(said)))
    ):
        message += f"\n{fault.message}"
        launch |= fault.evidence(target.command, command_is_array=target.command_is_array)
    message += f"\n{describe_stderr(stderr, of_a_request=output.any_reply)}"
    # The paths in a container's traceback are not this machine's.
    if is_live and has_error and not output.any_reply and "engine" not in launch:
        from mcpprobe.diagnose.sdk_versions import sdk_versions

        if sdk := sdk_versions(words.uncoloured(decode_for_display(output.stderr))):
            message += f"\n{sdk}"
            launch |= {"sdk": sdk.name, "sdk_version": sdk.installed}
        if any(map(_IMPORT_ERROR.match, said)) and _is_own_python(target, server_env):
            message += f"\nHere, {target.command[0]} is mcpprobe's own, in {sys.prefix}."
            launch["own_python"] = True
    return explain(
        Reason.NEVER_SERVED if never_served else Cause.SERVER_EXITED,
        message,
        status=status if status >= 0 else None,
        signal=_signal_name(-status) if status < 0 else _relayed_signal(status),
        stdout="\n".join(stdout) or None,
        stderr="\n".join(stderr),
        logged_error=has_error or None,
        java_needed=_java_needed(said),
        **launch | missing_variable(said, target, server_env, os.environ if is_live else ()),
    )


def _is_own_python(target: StdioTarget, server_env: Mapping[str, str]) -> bool:
    """Whether the PATH led to the environment that mcpprobe is installed in, as under `uvx`."""
    is_bare = re.fullmatch(r"python[\d.]*", target.command[0]) and sys.prefix != sys.base_prefix
    file = find_executable(target, server_env) if is_bare else None
    return file is not None and file.parent == Path(sys.executable).parent


def _launch_evidence(target: StdioTarget) -> JsonObject:
    """Return what the command line alone says about a server that never answered."""
    evidence: JsonObject = {"program": Path(target.command[0]).stem}
    if run := container_run(target.command):
        evidence["engine"] = run.engine
        evidence["interactive"] = run.has("-i", "--interactive")
        evidence["detached"] = run.has("-d", "--detach")
    return evidence


def closed_stdout(flaw: ClosedStdout, method: str) -> Problem:
    stderr = last_lines(flaw.output.stderr, first_error=not flaw.output.any_reply)
    message = f"It closed its stdout before it answered {method}, but is still running."
    message += f"\n{describe_stderr(stderr, of_a_request=flaw.output.any_reply)}"
    return explain(Cause.SERVER_EXITED, message, stderr="\n".join(stderr), running=True)


def _java_needed(said: list[str]) -> int | None:
    found = re.search(r"(?:class file|major\.minor) version (\d{2,3})\.", "\n".join(said))
    return int(found[1]) - _CLASS_VERSION_LESS_JAVA_VERSION if found else None


def _launcher_failed(
    target: StdioTarget, server_env: Mapping[str, str], status: int, stderr: list[str]
) -> Problem | None:
    """Describe a shell, env or npx that started, but could not start the server."""
    said = "\n".join(stderr)
    if container_run(target.command) or re.search("shared librar|Error relocating", said):
        return None  # The PATH has no part in these.
    if re.search("permission denied|bad interpreter|cannot execute|format error", said, re.I):
        cause, what = Cause.NOT_EXECUTABLE, "run"
    elif re.search("not found|no such file", said, re.I):
        cause, what = Cause.COMMAND_NOT_FOUND, "find"
    else:
        return None
    path = server_env.get("PATH", "")
    message = f"{target.command[0]} could not {what} a program, and {describe_exit(status)}:"
    message += f"\n{words.quote(stderr)}"
    if path:
        message += f"\nIts PATH was:\n{words.quote([path])}"
    launch = _launch_evidence(target)
    return explain(cause, message, LAUNCH, status=status, stderr=said, path=path, **launch)
