"""Passes bytes between our own streams and the server's, unchanged, and passes their ends too."""

import os
import select
import subprocess
import sys
import threading
import time
from contextlib import suppress

from mcpprobe.record.stdio_framer import StdioFramer
from mcpprobe.wire.frames import FrameKind

_CHUNK = 2**16
_SECONDS_TO_DRAIN = 0.1


class Relay:
    """Copies the server's stdin, stdout and stderr, and gives the framer all that passes."""

    def __init__(self, server: "subprocess.Popen[bytes]", framer: StdioFramer) -> None:
        assert server.stdin and server.stdout and server.stderr  # noqa: PT018
        self._is_abandoned = False
        exit_pipe, self._announce_exit = os.pipe()
        self._input = _StreamCopier(FrameKind.SENT, 0, server.stdin.fileno(), framer, exit_pipe)
        self._outputs = [
            _StreamCopier(FrameKind.RECEIVED, server.stdout.fileno(), 1, framer, exit_pipe),
            _StreamCopier(FrameKind.STDERR, server.stderr.fileno(), 2, framer, exit_pipe),
        ]

    def drain(self) -> None:
        """Wait until the host has all that the server wrote before it exited."""
        os.write(self._announce_exit, b".")
        for copier in self._outputs:
            copier.server_exited.set()
        for copier in self._outputs:
            while copier.is_alive() and not self._is_abandoned and not copier.is_idle():
                copier.join(_SECONDS_TO_DRAIN)
        if sys.platform != "win32":
            self._input.join(_SECONDS_TO_DRAIN)

    def abandon(self) -> None:
        """Make `drain` stop waiting for a host that does not read."""
        self._is_abandoned = True


class _StreamCopier(threading.Thread):
    """Copies one stream in its own thread, so that a blocked stream holds up no other."""

    def __init__(
        self, stream: FrameKind, source: int, sink: int, framer: StdioFramer, exit_pipe: int
    ) -> None:
        super().__init__(daemon=True)
        self._stream, self._source, self._sink, self._framer = stream, source, sink, framer
        self._reading_since: float | None = None
        self.server_exited = threading.Event()
        if sys.platform != "win32":
            self._exit_pipe, self._events = exit_pipe, select.poll()
            self._events.register(source, select.POLLIN)
            # Linux reports a reader that has gone even with no events asked for. macOS does not,
            # so there the next write finds it out.
            self._events.register(sink, 0)
            self._events.register(exit_pipe, select.POLLIN)
            self._has_read_last = False
        self.start()

    def is_idle(self) -> bool:
        """Whether a read is stuck. On Windows, that means a child of the server holds the pipe."""
        since = self._reading_since
        return since is not None and time.monotonic() - since > 5 * _SECONDS_TO_DRAIN

    def run(self) -> None:
        with suppress(OSError):
            while chunk := self._read():
                # A request is recorded before it is sent on, or its reply could be recorded first.
                self._framer.feed(self._stream, chunk)
                self._write(chunk)
                self._framer.throttle(self._stream, len(chunk))
            if chunk is not None:
                self._framer.closed(self._stream)
        if self._stream is FrameKind.STDERR and self.server_exited.wait(_SECONDS_TO_DRAIN):
            return  # Keep stderr open, so that we can still report a recording that was cut.
        # This closes both pipes, but keeps their descriptors from being reused for another file.
        with open(os.devnull, "r+b", buffering=0) as nothing:
            for descriptor in (self._source, self._sink):
                os.dup2(nothing.fileno(), descriptor)

    def _write(self, chunk: bytes) -> None:
        while chunk:
            try:
                chunk = chunk[os.write(self._sink, chunk) :]
            except BlockingIOError:  # the host made its pipe non-blocking
                select.select((), [self._sink], ())

    if sys.platform == "win32":

        def _read(self) -> bytes | None:
            self._reading_since = time.monotonic()
            chunk = os.read(self._source, _CHUNK)
            self._reading_since = None
            return chunk

    else:

        def _read(self) -> bytes | None:
            """Return a chunk, b"" at the stream's end, or None if relaying stops before that."""
            ready = dict(self._events.poll())
            source = ready.get(self._source, 0)
            if self._sink in ready:
                return os.read(self._source, _CHUNK) if source else None
            if self._exit_pipe in ready and not source & select.POLLHUP:
                if self._has_read_last or not source:
                    self._leave_pipe_to_cat()
                    return None
                self._has_read_last = True
            return os.read(self._source, _CHUNK)

        def _leave_pipe_to_cat(self) -> None:
            """Let `cat` relay for the server's children, so that we can exit with the server."""
            streams = [(os.POSIX_SPAWN_DUP2, self._source, 0), (os.POSIX_SPAWN_DUP2, self._sink, 1)]
            no_stderr = (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)
            os.posix_spawn(
                "/bin/cat",
                ["cat"],
                {},
                file_actions=[*streams, no_stderr],
                setsigmask=(),
            )
