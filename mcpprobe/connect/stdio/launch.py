"""The SDK's `stdio_client`, with the tap between it and the server."""

import asyncio
import os
import shlex
import socket
import subprocess
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from mcpprobe.connect.stdio import tap
from mcpprobe.connect.stdio.stdin_pipe import StdinPipe
from mcpprobe.model.environment import server_variables, usual_variables
from mcpprobe.model.target import StdioTarget
from mcpprobe.wire.frames import FrameEmitter, FrameKind, PipeFramer

_PYTHON = [sys.executable, "-I", "-S"]
# The tap is already running, so `stdio_client` starts this instead. It passes its pipes to the tap,
# and ends when the tap does.
_HAND_OVER = """
import _socket as s, os
tap = s.socket(fileno=2)
tap.sendmsg([b"."], [(s.SOL_SOCKET, s.SCM_RIGHTS, b"".join(n.to_bytes(4, "%s") for n in (0, 1)))])
tap.recv(1)
os._exit(0)
"""


@asynccontextmanager
async def open_stdio(
    target: StdioTarget, limit: int, pipes: PipeFramer, emit: FrameEmitter, stdin: StdinPipe
) -> AsyncIterator[tuple[Any, Any]]:
    read_end, errlog = _pipe()
    command, env = _tap_command(target, limit)
    tap_process = None
    if sys.platform != "win32":  # This lets the server start up while the SDK is imported.
        ours, theirs = socket.socketpair()
        with theirs:
            tap_process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=errlog,
                env=env,
                start_new_session=True,
            )
        stdin.tap_pid = tap_process.pid
        os.close(errlog)
        command, env, errlog = [*_PYTHON, "-c", _HAND_OVER % sys.byteorder], {}, ours.detach()
    reports = _TapReports(target, limit, pipes, emit, stdin)
    with open(errlog, "w") as stderr:
        from mcp.client.stdio import StdioServerParameters, stdio_client

        await asyncio.get_running_loop().connect_read_pipe(lambda: reports, read_end)
        started = StdioServerParameters.model_construct(
            command=command[0], args=command[1:], env=env
        )
        async with stdio_client(started, stderr) as streams:
            stderr.close()  # Now the tap's exit ends the reports.
            await reports.begun.wait()
            yield streams
    await reports.finished.wait()
    if tap_process:
        tap_process.wait()


def _tap_command(target: StdioTarget, limit: int) -> tuple[list[str], dict[str, str]]:
    variables = enumerate(server_variables(target.env).items())
    passed = {f"{tap.VARIABLE_PREFIX}{n}": f"{name}={value}" for n, (name, value) in variables}
    command = [*_PYTHON, tap.__file__, str(limit), target.cwd or "", *target.command]
    return command, usual_variables() | passed


def _pipe() -> tuple[Any, int]:
    """A pipe whose reading end asyncio can watch."""
    if sys.platform == "win32":
        import msvcrt
        from asyncio import windows_utils

        reading, writing = windows_utils.pipe(overlapped=(True, False), duplex=True)
        return windows_utils.PipeHandle(reading), msvcrt.open_osfhandle(writing, 0)
    reading, writing = os.pipe()
    return open(reading, "rb", buffering=0), writing


class _TapReports(asyncio.Protocol):
    """Turns the tap's reports into frames."""

    def __init__(
        self,
        target: StdioTarget,
        limit: int,
        pipes: PipeFramer,
        emit: FrameEmitter,
        stdin: StdinPipe,
    ) -> None:
        self._target, self._limit, self._pipes, self._emit = target, limit, pipes, emit
        self._stdin, self._buffer = stdin, bytearray()
        self._is_over = False
        self.begun, self.finished = asyncio.Event(), asyncio.Event()

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        while len(self._buffer) >= tap.HEADER.size:
            kind, at, length = tap.HEADER.unpack_from(self._buffer)
            end = tap.HEADER.size + length
            if len(self._buffer) < end:
                break
            payload = bytes(self._buffer[tap.HEADER.size : end])
            del self._buffer[:end]
            self._on_report(kind, payload, at)
        self.begun.set()

    def connection_lost(self, exc: Exception | None) -> None:
        if not self._is_over:  # The tap itself was killed.
            self._on_report(tap.EXITED, b"-9 1", time.time())
        self.begun.set()
        self.finished.set()

    def _on_report(self, kind: bytes, payload: bytes, at: float) -> None:
        command = os.fsencode(shlex.join(self._target.command)) if kind in tap.FIRST else b""
        match kind:
            case tap.STDOUT:
                self._pipes.feed(FrameKind.RECEIVED, payload, at)
            case tap.STDERR:
                self._pipes.feed(FrameKind.STDERR, payload, at)
            case tap.STARTED:
                self._emit(FrameKind.START, command, at, pid=int(payload))
            case tap.NOT_STARTED:
                errno, _, strerror = payload.decode().partition(" ")
                self._emit(FrameKind.NOT_STARTED, command, at, errno=int(errno), strerror=strerror)
            case tap.STDIN_STATE:
                self._stdin.on_report(*map(int, payload.split()))
            case tap.STDIN_CLOSED:
                self._emit(FrameKind.STDIN_CLOSED, b"", at)
            case tap.STDOUT_CLOSED:
                self._emit(FrameKind.STDOUT_CLOSED, b"", at)
            case tap.OVERFLOW:
                begun = self._pipes.lines[FrameKind.RECEIVED].unfinished
                self._emit(
                    FrameKind.OVERFLOW, bytes(begun[:1000]) or payload, at, limit=self._limit
                )
                begun.clear()
            case tap.EXITED:
                self._stdin.tap_pid = None
                status, was_stopped = map(int, payload.split())
                self._pipes.finish(at)
                self._emit(FrameKind.EXIT, b"", at, status=status, stopped=bool(was_stopped))
        self._is_over |= kind in (tap.NOT_STARTED, tap.EXITED)
