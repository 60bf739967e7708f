"""A frame is one thing that passed on a connection. Traces and recordings are lists of frames."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from mcpprobe.text.jsontext import Json, JsonObject

_LONGEST_STDERR_LINE = 2**20


class FrameKind(StrEnum):
    SENT = "sent"
    """From the client: a line, or the body of an HTTP request."""
    RECEIVED = "received"
    """From the server: a line, the body of an HTTP response, or an event."""
    OVERFLOW = "overflow"
    """The start of a message that passed the limit."""

    START = "start"
    NOT_STARTED = "not-started"
    STDERR = "stderr"
    STALLED = "stalled"
    """The start of a line whose end is slow to come. A later frame has the whole line."""
    FINDINGS = "findings"
    """What was found out about a request that timed out."""
    STDIN_CLOSED = "stdin-closed"
    STDOUT_CLOSED = "stdout-closed"
    SIGNAL = "signal"
    """The host sent the server a signal."""
    EXIT = "exit"

    HTTP_REQUEST = "http-request"
    HTTP_RESPONSE = "http-response"
    HTTP_END = "http-end"
    HTTP_ERROR = "http-error"

    CUT = "cut"
    """The recording stops here, at a limit. The connection went on."""


@dataclass(slots=True)
class Frame:
    connection: str
    kind: FrameKind
    at: float
    """Seconds since the epoch."""
    data: bytes = b""
    detail: JsonObject = field(default_factory=dict)
    is_masked: bool = False
    """Whether masks replace parts of its data. Nothing may be concluded from those parts."""
    may_be_zeroed: bool = False
    """Whether it is from format 1, where `record` wrote 0 for a number that it took for a secret.
    """
    message: Json = field(default=None, compare=False)
    """What `data` holds, if reading a file has parsed that already."""


class FrameEmitter(Protocol):
    """Adds a frame to one connection. The time defaults to the present."""

    def __call__(
        self, kind: FrameKind, data: bytes = b"", at: float | None = None, /, **detail: Json
    ) -> None: ...


def decode_for_display(data: bytes | bytearray) -> str:
    """Decode bytes for quoting. Those that are not UTF-8 become backslash escapes."""
    return data.decode(errors="backslashreplace")


class LineSplitter:
    """Splits chunks of bytes into whole lines, in time linear in their size."""

    def __init__(self) -> None:
        self.unfinished = bytearray()

    def feed(self, chunk: bytes) -> list[bytes]:
        *lines, rest = chunk.split(b"\n")
        if lines and self.unfinished:
            lines[0] = b"".join((self.unfinished, lines[0]))
            self.unfinished.clear()
        self.unfinished += rest
        return lines


class PipeFramer:
    """Cuts a process's streams into a frame for each line, however the reads split them."""

    def __init__(self, emit: FrameEmitter) -> None:
        self._emit = emit
        self.lines = {
            kind: LineSplitter() for kind in (FrameKind.SENT, FrameKind.RECEIVED, FrameKind.STDERR)
        }
        self._grew_at: dict[FrameKind, float] = {}

    def feed(self, kind: FrameKind, chunk: bytes, at: float) -> None:
        lines, self._grew_at[kind] = self.lines[kind], at
        if kind is FrameKind.STDERR and len(lines.unfinished) > _LONGEST_STDERR_LINE:
            chunk += b"\n"
        for line in lines.feed(chunk):
            self._emit(kind, line, at)

    def report_stalls(self, quiet_since: float) -> None:
        for kind, at in list(self._grew_at.items()):
            if at <= quiet_since and (rest := self.lines[kind].unfinished):
                del self._grew_at[kind]
                self._emit(FrameKind.STALLED, bytes(rest), stream=kind.value)

    def finish(self, at: float) -> None:
        for kind, lines in self.lines.items():
            if lines.unfinished:
                self._emit(kind, bytes(lines.unfinished), at, unfinished=True)
                lines.unfinished.clear()
