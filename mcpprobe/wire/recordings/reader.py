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

Skipped = Callable[[int], None]
"""Is told the number of each line that is cut off or damaged."""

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


def read_frames(name: str, skipped: Skipped = lambda number: None) -> Iterator[Frame]:
    """The frames of all connections, in the file's order. Raises UsageError for another file."""
    reader = FrameReader(name, skipped)
    with opened(name) as stream:
        for line in stream:
            yield from reader.take(line)
    reader.finish()


@contextmanager
def opened(name: str) -> Iterator[BinaryIO]:
    try:
        with open(0 if name == STDIN else name, "rb", closefd=name != STDIN) as stream:
            yield stream
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}.") from None


class FrameReader:
    def __init__(self, name: str, skipped: Skipped) -> None:
        self._name, self._skipped = name, skipped
        self._number = 0
        self._origins: dict[str, float] = {}
        self._migration = Migration()
        self._doubt = ""
        """Why the file seems to be no recording. A frame refutes it."""

    def take(self, line: bytes) -> list[Frame]:
        self._number += 1
        if not line.strip():
            return []
        try:
            return self._frames(line)
        except (ValueError, TypeError, KeyError, OverflowError) as error:
            self._skip(line, error)
        # The next process to append goes on where one that was cut off has stopped.
        if (start := line.rfind(_LINE_START)) > 0:
            with suppress(ValueError, TypeError, KeyError, OverflowError):
                return self._frames(line[start:])
        return []

    def finish(self) -> None:
        if self._doubt and not self._origins:
            raise UsageError(
                f"{self._name} is not a recording or a trace file: {self._doubt}.",
                "Use the file as mcpprobe wrote it: UTF-8, with one JSON object a line.",
            )

    def _skip(self, line: bytes, error: Exception) -> None:
        if self._origins or line.startswith(_LINE_START):
            self._skipped(self._number)
            if not line.endswith(b"\n"):
                return  # it is cut off, where a whole line would be something else
        is_foreign = isinstance(error, UnicodeDecodeError) or b"\0" in line
        fault = "is not UTF-8" if is_foreign else "is not an event"
        self._doubt = self._doubt or f"line {self._number} {fault}"
        if self._number > _MOST_LINES_BEFORE_A_FRAME:
            self.finish()

    def _frames(self, data: bytes) -> list[Frame]:
        line = jsontext.parse(data.decode("utf-8-sig"))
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
        frame = from_json(line | {"time": float(line["time"])}, float(origin))
        if not _is_sound(frame):
            raise ValueError
        self._origins[connection] = origin
        return frame


def _is_sound(frame: Frame) -> bool:
    detail, required = frame.detail, _REQUIRED.get(frame.kind, {})
    types = {name: _OPTIONAL[name] for name in detail if name in _OPTIONAL} | required
    headers = detail.get("headers", {})
    return (
        math.isfinite(frame.at)
        and all(isinstance(detail.get(name), wanted) for name, wanted in types.items())
        and isinstance(headers, dict)
        and all(isinstance(value, str) for value in headers.values())
    )
