"""Passes bytes between our own streams and the server's, unchanged, and passes their ends too."""

import os
import select
import subprocess
import sys
import threading
import time
from contextlib import suppress

from mcpprobe.record.stdio_framer import Notes
from mcpprobe.wire.frames import FrameKind

_CHUNK = 2**16
_SECONDS_TO_DRAIN = 0.1


class Relay:
    def __init__(self, server: "subprocess.Popen[bytes]", notes: Notes) -> None:
        assert server.stdin and server.stdout and server.stderr  # noqa: PT018
        self._is_abandoned = False
        ended, self._tell_end = os.pipe()
        self._input = _Pump(FrameKind.SENT, 0, server.stdin.fileno(), notes, ended)
        self._outputs = [
            _Pump(FrameKind.RECEIVED, server.stdout.fileno(), 1, notes, ended),
            _Pump(FrameKind.STDERR, server.stderr.fileno(), 2, notes, ended),
        ]

    def drain(self) -> None:
        """The server has exited. Wait until the host has all that it wrote."""
        os.write(self._tell_end, b".")
        for pump in self._outputs:
            while pump.is_alive() and not self._is_abandoned and not pump.is_idle():
                pump.join(_SECONDS_TO_DRAIN)
        if sys.platform != "win32":
            self._input.join(_SECONDS_TO_DRAIN)

    def abandon(self) -> None:
        self._is_abandoned = True


class _Pump(threading.Thread):
    """One stream. Each has a thread, so that a side that does not read holds up no other."""

    def __init__(self, stream: FrameKind, source: int, sink: int, notes: Notes, ended: int) -> None:
        super().__init__(daemon=True)
        self._stream, self._source, self._sink, self._notes = stream, source, sink, notes
        self._reading_since: float | None = None
        if sys.platform != "win32":
            self._ended, self._events = ended, select.poll()
            self._events.register(source, select.POLLIN)
            self._events.register(sink, 0)  # which still tells when its reader has gone
            self._events.register(ended, select.POLLIN)
            self._has_read_last = False
        self.start()

    def is_idle(self) -> bool:
        """On Windows, this is all that shows that the server's children hold the pipe open."""
        since = self._reading_since
        return since is not None and time.monotonic() - since > 5 * _SECONDS_TO_DRAIN

    def run(self) -> None:
        with suppress(OSError):
            while chunk := self._read():
                self._notes.passing(self._stream, chunk)  # first, or its reply could be noted first
                self._write(chunk)
                self._notes.keep_pace(self._stream, len(chunk))
            if chunk is not None:
                self._notes.closed(self._stream)
        # Each side now finds its pipe closed. The numbers stay taken, so no file can get them.
        with open(os.devnull, "r+b", buffering=0) as nothing:
            for descriptor in (self._source, self._sink):
                os.dup2(nothing.fileno(), descriptor)

    def _write(self, chunk: bytes) -> None:
        while chunk:
            try:
                chunk = chunk[os.write(self._sink, chunk) :]
            except BlockingIOError:  # the host chose that for its pipe
                select.select((), [self._sink], ())

    if sys.platform == "win32":

        def _read(self) -> bytes | None:
            self._reading_since = time.monotonic()
            chunk = os.read(self._source, _CHUNK)
            self._reading_since = None
            return chunk

    else:

        def _read(self) -> bytes | None:
            """Empty at the end of the stream. None if it goes on, but not through us."""
            ready = dict(self._events.poll())
            source = ready.get(self._source, 0)
            if self._sink in ready:
                return os.read(self._source, _CHUNK) if source else None
            if self._ended in ready and not source & select.POLLHUP:
                if self._has_read_last or not source:
                    self._hand_over()
                    return None
                self._has_read_last = True
            return os.read(self._source, _CHUNK)

        def _hand_over(self) -> None:
            """The server has exited, and the host must see that. But its children hold the pipe."""
            streams = [(os.POSIX_SPAWN_DUP2, self._source, 0), (os.POSIX_SPAWN_DUP2, self._sink, 1)]
            no_stderr = (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)
            os.posix_spawn(
                "/bin/cat",
                ["cat"],
                {},
                file_actions=[*streams, no_stderr],
                setsigmask=(),
            )
