"""Turns a relayed server's streams into frames. An error here never stops the relay."""

import os
import shlex
import signal
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress

from mcpprobe.record.writer import RecordingWriter
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text.jsontext import Json
from mcpprobe.wire.frames import Frame, FrameKind, PipeFramer

LONGEST_MESSAGE = 32 * 2**20

_KEPT_OF_AN_OVERFLOW, _KEPT_OF_A_STALL = 1000, 2**16
_SECONDS_TO_STALL = 0.25
_BACKLOG_OF_A_FLOOD, _LINES_KEPT_OF_A_FLOOD = 4 * 2**20, 200
_KIND_WHEN_CLOSED = {
    FrameKind.SENT: FrameKind.STDIN_CLOSED,
    FrameKind.RECEIVED: FrameKind.STDOUT_CLOSED,
}


class StdioFramer:
    """Records one run of a server over stdio. Any thread may call it."""

    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        output: str | None,
        *,
        masks: bool,
    ) -> None:
        self._recording, secrets = RecordingWriter(output, Secrets(), masks=masks), Secrets()
        self._connection, self._latest = os.urandom(4).hex(), 0.0
        try:
            secrets.add_environment(environment)
            secrets.add_command(command)
            self._command = secrets.mask_command(command) if masks else list(command)
            self._recording.update_secrets(lambda own: own.adopt(secrets))
        except Exception as error:  # what cannot be masked is not written
            self._command = list(command[:1])
            self._recording.stop_for_bug(error, self._connection)
        self._launch_detail: dict[str, Json] = {"variables": sorted(environment)}
        with suppress(OSError):  # it may have been deleted
            self._launch_detail["cwd"] = os.getcwd()
        self._pipes, self._lock = PipeFramer(self._emit), threading.RLock()
        self._overflowing: set[FrameKind] = set()
        self._flood: deque[bytes] = deque(maxlen=_LINES_KEPT_OF_A_FLOOD)
        self._flooded = 0

    def started(self, pid: int) -> None:
        self._emit(
            FrameKind.START, os.fsencode(shlex.join(self._command)), pid=pid, **self._launch_detail
        )
        threading.Thread(target=self._report_stalls, daemon=True).start()

    def not_started(self, error: OSError) -> None:
        command, why = os.fsencode(shlex.join(self._command)), error.strerror
        self._emit(
            FrameKind.NOT_STARTED,
            command,
            errno=error.errno or 0,
            strerror=why,
            **self._launch_detail,
        )
        self._recording.close()
        with suppress(OSError):
            os.write(2, os.fsencode(f"mcpprobe: Cannot start {self._command[0]!r}: {why}.\n"))

    def feed(self, stream: FrameKind, chunk: bytes) -> None:
        with self._lock, suppress(Exception):
            if stream in self._overflowing:
                _, newline, chunk = chunk.partition(b"\n")
                if newline:
                    self._overflowing.remove(stream)
            self._pipes.feed(stream, chunk, time.time())
            if len(begun := self._pipes.lines[stream].unfinished) > LONGEST_MESSAGE:
                start = bytes(begun[:_KEPT_OF_AN_OVERFLOW])
                self._emit(FrameKind.OVERFLOW, start, limit=LONGEST_MESSAGE, stream=stream.value)
                self._overflowing.add(stream)
                begun.clear()

    def throttle(self, stream: FrameKind, passed: int) -> None:
        if stream is not FrameKind.STDERR:
            self._recording.throttle(passed)

    def closed(self, stream: FrameKind) -> None:
        if stream in _KIND_WHEN_CLOSED:
            self._emit(_KIND_WHEN_CLOSED[stream])
        # A host that sees stdout end gives us a few seconds at most, too few for a large message.
        if stream is FrameKind.RECEIVED:
            self._recording.flush()

    def signalled(self, number: int) -> None:
        self._emit(FrameKind.SIGNAL, signal=signal.Signals(number).name)

    def exited(self, status: int) -> None:
        with self._lock, suppress(Exception):
            self._pipes.finish(time.time())
        self._emit(FrameKind.EXIT, status=status)
        self._recording.close()

    def _report_stalls(self) -> None:
        while True:
            time.sleep(_SECONDS_TO_STALL)
            with self._lock, suppress(Exception):
                self._pipes.report_stalls(time.time() - _SECONDS_TO_STALL)
                if self._recording.backlog <= _BACKLOG_OF_A_FLOOD:
                    self._end_flood()

    def _emit(
        self, kind: FrameKind, data: bytes = b"", at: float | None = None, /, **detail: Json
    ) -> None:
        data = data[:_KEPT_OF_A_STALL] if kind is FrameKind.STALLED else data
        with self._lock:
            self._latest = max(self._latest, at or time.time())
            if kind is FrameKind.STDERR and self._recording.backlog > _BACKLOG_OF_A_FLOOD:
                self._flood.append(data if len(data) <= _KEPT_OF_A_STALL else b"")
                self._flooded += 1
            else:
                self._end_flood()
                self._write(kind, data, **detail)

    def _end_flood(self) -> None:
        """Write the last lines of a flood of stderr, since they may show a crash.

        The rest is dropped, so that a log neither slows the server nor crowds out messages.
        """
        if skipped := self._flooded - len(self._flood):
            note = f"[mcpprobe left out {skipped:,} lines of stderr]"
            self._write(FrameKind.STDERR, note.encode(), skipped=skipped)
        while self._flood:
            self._write(FrameKind.STDERR, self._flood.popleft())
        self._flooded = 0

    def _write(self, kind: FrameKind, data: bytes, /, **detail: Json) -> None:
        self._recording.write(Frame(self._connection, kind, self._latest, data, detail))
