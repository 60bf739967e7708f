"""Reads recordings and trace files, a line at a time."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from mcpprobe.files import STDIN
from mcpprobe.model.problem import UsageError
from mcpprobe.text import jsontext
from mcpprobe.text.jsontext import JsonObject, as_text
from mcpprobe.wire.frames import Frame, FrameKind
from mcpprobe.wire.recordings.format import FORMAT, from_json
from mcpprobe.wire.recordings.migration import Migration

OnSkippedLine = Callable[[int], None]
"""A callback that gets the number of each line that is cut off or damaged."""

_LINE_START = b'{"time":'
_MOST_LINES_BEFORE_A_FRAME = 100
_REQUIRED: dict[FrameKind, dict[str, type]] = {
    FrameKind.EXIT: {"status": int},
    FrameKind.OVERFLOW: {"limit": int},
    FrameKind.NOT_STARTED: {"errno": int, "strerror": str},
    FrameKind.HTTP_REQUEST: {"method": str, "url": str, "headers": dict},
    FrameKind.HTTP_RESPONSE: {"status": int, "headers": dict},
    FrameKind.HTTP_ERROR: {"facts": dict},
}
_OPTIONAL: dict[str, type] = {"call": int, "stream": str, "sseEvent": str, "unread": int}


def read_frames(name: str, skipped: OnSkippedLine = lambda number: None) -> Iterator[Frame]:
    """Yield the frames of all connections in order. Raises UsageError if it is not a recording."""
    reader = FrameReader(name, skipped)
    with open_recording(name) as stream:
        for line in stream:
            yield from reader.take(line)
    reader.finish()


@contextmanager
def open_recording(name: str) -> Iterator[BinaryIO]:
    try:
        with open(0 if name == STDIN else name, "rb", closefd=name != STDIN) as stream:
            yield stream
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}.") from None


class FrameReader:
    """Turns the lines of one file into frames, and skips those that are damaged."""

    def __init__(self, name: str, skipped: OnSkippedLine) -> None:
        self._name, self._skipped = name, skipped
        self._number = 0
        self._origins: dict[str, float] = {}
        self._migration = Migration()
        self._why_not_a_recording = ""
        """The first fault. It is reported only if the file turns out to hold no frame."""

    def take(self, line: bytes) -> list[Frame]:
        self._number += 1
        if line.isspace() or not line:
            return []
        try:
            return self._frames(line)
        except (ValueError, TypeError, KeyError, OverflowError) as error:
            self._skip(line, error)
        # If a writer was killed in mid-line, the next writer's frame follows on the same line.
        if (start := line.rfind(_LINE_START)) > 0:
            with suppress(ValueError, TypeError, KeyError, OverflowError):
                return self._frames(line[start:])
        return []

    def finish(self) -> None:
        if self._why_not_a_recording and not self._origins:
            raise UsageError(
                f"{self._name} is not a recording or a trace file: {self._why_not_a_recording}.",
                "Use the file as mcpprobe wrote it: UTF-8, with one JSON object a line.",
            )

    def _skip(self, line: bytes, error: Exception) -> None:
        if self._origins or line.startswith(_LINE_START):
            self._skipped(self._number)
            if not line.endswith(b"\n"):
                return  # a last line that was cut off does not make the file a foreign one
        is_other_encoding = isinstance(error, UnicodeDecodeError) or b"\0" in line
        fault = "is not UTF-8" if is_other_encoding else "is not an event"
        self._why_not_a_recording = self._why_not_a_recording or f"line {self._number} {fault}"
        if self._number > _MOST_LINES_BEFORE_A_FRAME:
            self.finish()

    def _frames(self, data: bytes) -> list[Frame]:
        line = jsontext.parse(data.decode().removeprefix("\ufeff"))
        if not isinstance(line, dict):
            raise TypeError
        if "format" not in line:
            return [self._frame(each) for each in self._migration.upgrade(line)]
        if line["format"] > FORMAT:
            raise UsageError(
                f"{self._name}, line {self._number}, is in format {line['format']}. "
                f"This mcpprobe reads up to format {FORMAT}.",
                "Upgrade mcpprobe.",
            )
        return [self._frame(line)]

    def _frame(self, line: JsonObject) -> Frame:
        connection = as_text(line.get("connection"))
        origin = line.get("origin", self._origins.get(connection, 0))
        frame = from_json(line, float(origin))
        if not _is_well_formed(frame):
            raise ValueError
        self._origins[connection] = origin
        return frame


def _is_well_formed(frame: Frame) -> bool:
    detail, required = frame.detail, _REQUIRED.get(frame.kind, {})
    if not (detail or required):
        return math.isfinite(frame.at)
    types = {name: _OPTIONAL[name] for name in detail if name in _OPTIONAL} | required
    headers = detail.get("headers", {})
    return (
        math.isfinite(frame.at)
        and all(isinstance(detail.get(name), wanted) for name, wanted in types.items())
        and isinstance(headers, dict)
        and all(isinstance(value, str) for value in headers.values())
    )
