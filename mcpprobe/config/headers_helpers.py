"""Runs the command that an entry names for its HTTP headers. Its output is never shown."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mcpprobe.config.discovery import PHASE
from mcpprobe.config.entries import Entry
from mcpprobe.hosts.host import HeadersHelper
from mcpprobe.hosts.known_hosts import ANY_HOST, HOSTS
from mcpprobe.model.environment import server_variables
from mcpprobe.model.problem import Cause, Failure, Problem, UsageError
from mcpprobe.model.target import HttpTarget, http_target
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text.jsontext import as_text

_SECONDS = 10
_MOST_BYTES = 64 * 1024


class _HelperError(Exception):
    """Its text completes a sentence that starts with the helper's name."""


def helper_of(entry: Entry) -> HeadersHelper | None:
    hosts = HOSTS if entry.location.host is ANY_HOST else (entry.location.host,)
    helpers = (host.headers_helper for host in hosts if entry.definition.url)
    return next((each for each in helpers if each and as_text(entry.fields.get(each.field))), None)


def with_helper_headers(
    target: HttpTarget,
    entry: Entry,
    folder: Path,
    env: Mapping[str, str],
    secrets: Secrets,
    warn: Callable[[Problem], None],
) -> HttpTarget:
    """Add the headers of the entry's helper, which replace those of the same name.

    If the helper fails, this raises Failure or warns, as the host gives up or goes on.
    """
    if not (helper := helper_of(entry)):
        return target
    own = {name: text.format(name=entry.name, url=target.url) for name, text in helper.variables}
    try:
        printed = _parse(_run(entry.fields[helper.field], folder, {**env, **own}))
        for value in filter(str.strip, printed.values()):
            secrets.add(value)
            secrets.add(value.split()[-1])  # This is the token after a scheme such as Bearer.
        checked = http_target(target.url, printed, target.named_by, secrets)
    except UsageError:
        fault = "printed a header that cannot be sent"
    except _HelperError as error:
        fault = str(error)
    else:
        return replace(target, headers={**target.headers, **checked.headers})
    outcome = "there is no connection" if helper.is_required else "its headers are not sent"
    problem = Problem(
        Cause.CONFIG_INVALID,
        f"The {helper.field} of {entry.name} {fault}, so {outcome}.",
        f"Run that command in {folder}. It must print a JSON object of strings.",
        PHASE,
        {"file": str(entry.location.file), "field": helper.field},
    )
    if helper.is_required:
        raise Failure(problem)
    warn(problem.as_warning())
    return target


def _run(command: str, folder: Path, env: Mapping[str, str]) -> bytes:
    try:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=folder,
            env=server_variables(env),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except (OSError, ValueError):
        raise _HelperError("could not be started") from None
    output: list[bytes] = []

    def read_to_exit() -> None:
        assert process.stdout
        with process.stdout:
            output.append(process.stdout.read(_MOST_BYTES + 1))
        process.wait()

    reader = threading.Thread(target=read_to_exit, daemon=True)
    reader.start()
    try:
        reader.join(_SECONDS)
    finally:
        if is_unfinished := reader.is_alive():
            _kill_with_children(process)
    if output and len(output[0]) > _MOST_BYTES:
        raise _HelperError(f"printed more than {_MOST_BYTES // 1024} KiB")
    if is_unfinished:
        raise _HelperError(f"did not finish within {_SECONDS} s")
    if process.returncode:
        raise _HelperError(f"exited with status {process.returncode}")
    return output[0]


def _kill_with_children(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


def _parse(printed: bytes) -> dict[str, str]:
    with suppress(ValueError, RecursionError):
        headers = json.loads(printed)
        if isinstance(headers, dict) and all(isinstance(each, str) for each in headers.values()):
            return headers
    raise _HelperError("did not print a JSON object of strings")
