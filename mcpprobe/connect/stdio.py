"""The SDK's `stdio_client`, with the tap between it and the server."""

import asyncio
import os
import shutil
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from mcp.client.stdio import StdioServerParameters, get_default_environment, stdio_client

from mcpprobe.connect import tap
from mcpprobe.diagnose.stdio import StdioRecord

Streams = tuple[Any, Any]


@asynccontextmanager
async def open_stdio(record: StdioRecord) -> AsyncIterator[Streams]:
    record.environment = get_default_environment() | dict(record.target.env)
    read_end, write_end = _pipe()
    loop = asyncio.get_running_loop()
    _, reports = await loop.connect_read_pipe(lambda: _Reports(record), read_end)
    with open(write_end, "w") as errlog:
        async with stdio_client(_tap_parameters(record), errlog) as streams:
            errlog.close()  # so that the tap's exit ends the reports
            yield streams
    await reports.finished.wait()


def _tap_parameters(record: StdioRecord) -> StdioServerParameters:
    program, *arguments = record.target.command
    if sys.platform == "win32":  # CreateProcess does not know that npx is npx.cmd
        program = shutil.which(program, path=record.environment.get("PATH")) or program
    options = [str(record.limit), record.target.cwd or ""]
    variables = enumerate(record.environment.items())
    return StdioServerParameters.model_construct(
        command=sys.executable,
        args=["-I", "-S", tap.__file__, *options, program, *arguments],
        env={f"{tap.VARIABLE_PREFIX}{n}": f"{name}={value}" for n, (name, value) in variables},
    )


def _pipe() -> tuple[Any, int]:
    """A pipe whose reading end asyncio can watch."""
    if sys.platform == "win32":
        import msvcrt
        from asyncio import windows_utils

        reading, writing = windows_utils.pipe(overlapped=(True, False), duplex=True)
        return windows_utils.PipeHandle(reading), msvcrt.open_osfhandle(writing, 0)
    reading, writing = os.pipe()
    return open(reading, "rb", buffering=0), writing


class _Reports(asyncio.Protocol):
    """Passes the tap's reports to the record."""

    def __init__(self, record: StdioRecord) -> None:
        self._record = record
        self._buffer = bytearray()
        self.finished = asyncio.Event()

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        while len(self._buffer) >= tap.HEADER.size:
            kind, at, length = tap.HEADER.unpack_from(self._buffer)
            end = tap.HEADER.size + length
            if len(self._buffer) < end:
                break
            payload = bytes(self._buffer[tap.HEADER.size : end])
            del self._buffer[:end]
            self._deliver(kind, payload, at)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._record.ended is None:  # the tap itself was killed
            self._record.exited(-9, was_stopped=True, at=time.time())
        self.finished.set()

    def _deliver(self, kind: bytes, payload: bytes, at: float) -> None:
        match kind:
            case tap.STDOUT:
                self._record.stdout(payload, at)
            case tap.SENT:
                self._record.sent(payload, at)
            case tap.STDERR:
                self._record.stderr(payload, at)
            case tap.STARTED:
                self._record.started(int(payload), at)
            case tap.NOT_STARTED:
                errno, _, reason = payload.decode().partition(" ")
                self._record.not_started(int(errno), reason)
            case tap.STDOUT_CLOSED:
                self._record.stdout_closed()
            case tap.OVERFLOW:
                self._record.overflowed(payload)
            case tap.EXITED:
                status, was_stopped = map(int, payload.split())
                self._record.exited(status, bool(was_stopped), at)
