"""Starts the server behind the tap, and gives the SDK's `stdio_client` a way to the tap."""

import asyncio
import os
import shlex
import socket
import subprocess
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TextIO

from mcpprobe.connect.stdio import tap
from mcpprobe.connect.stdio.stdin_pipe import StdinPipe
from mcpprobe.model.environment import server_variables, usual_variables
from mcpprobe.model.target import StdioTarget
from mcpprobe.wire.frames import FrameEmitter, FrameKind, PipeFramer

if TYPE_CHECKING:
    from mcp.client.stdio import StdioServerParameters

_PYTHON = [sys.executable, "-I", "-S"]
# As a script, the tap would be compiled anew while the server waits to be started.
_RUN_TAP = "import sys; sys.path.append(sys.argv.pop(1)); import tap; tap.main()"
# Importing the SDK takes about as long as starting a server, so the two should overlap. Except on
# Windows, the tap and the server therefore run before `stdio_client` exists. It starts this script
# in their place, which only passes its pipes to the tap.
_HAND_OVER = """
import _socket as s, os
tap = s.socket(fileno=2)
tap.sendmsg([b"."], [(s.SOL_SOCKET, s.SCM_RIGHTS, b"".join(n.to_bytes(4, "%s") for n in (0, 1)))])
os._exit(0)
"""


@asynccontextmanager
async def start_tap(
    target: StdioTarget, limit: int, pipes: PipeFramer, emit: FrameEmitter, stdin: StdinPipe
) -> AsyncIterator["Tap"]:
    read_end, errlog = _pipe()
    command, env = _tap_command(target, limit)
    process = None
    if sys.platform != "win32":
        ours, theirs = socket.socketpair()
        with theirs:
            process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=errlog,
                env=env,
                start_new_session=True,
            )
        stdin.tap_pid = process.pid
        os.close(errlog)
        command, env, errlog = [*_PYTHON, "-c", _HAND_OVER % sys.byteorder], {}, ours.detach()
    with open(errlog, "w") as stderr:
        started = Tap(target, limit, pipes, emit, stdin, command, env, stderr)
        await asyncio.get_running_loop().connect_read_pipe(lambda: started, read_end)
        yield started
    await started.finished.wait()
    if process:
        process.wait()


def _tap_command(target: StdioTarget, limit: int) -> tuple[list[str], dict[str, str]]:
    variables = enumerate(server_variables(target.env).items())
    passed = {f"{tap.VARIABLE_PREFIX}{n}": f"{name}={value}" for n, (name, value) in variables}
    command = [
        *_PYTHON,
        "-c",
        _RUN_TAP,
        os.path.dirname(tap.__file__),
        str(limit),
        target.cwd or "",
        *target.command,
    ]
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


@dataclass
class Tap(asyncio.Protocol):
    """Our end of the tap. It tells `stdio_client` what to run, and turns reports into frames."""

    _target: StdioTarget
    _limit: int
    _pipes: PipeFramer
    _emit: FrameEmitter
    _stdin: StdinPipe
    _command: list[str]
    _env: dict[str, str]
    errlog: TextIO

    def __post_init__(self) -> None:
        self._buffer, self._is_over = bytearray(), False
        self.begun, self.finished = asyncio.Event(), asyncio.Event()

    @property
    def parameters(self) -> "StdioServerParameters":
        from mcp.client.stdio import StdioServerParameters

        program, *words = self._command
        return StdioServerParameters.model_construct(command=program, args=words, env=self._env)

    async def wait_for_launch(self) -> None:
        """Return once the tap has started the server, or failed to. Call it in `stdio_client`."""
        self.errlog.close()  # Now the tap's exit ends the reports.
        await self.begun.wait()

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
