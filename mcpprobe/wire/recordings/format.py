"""The format of recordings and trace files. Users keep them, so every later release reads it.

Each line is one frame, whole apart from masking, and says which version it is in. So files can
be appended to, shared and cut.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import suppress

from mcpprobe.secrets.masks import MASK
from mcpprobe.text import jsontext
from mcpprobe.text.jsontext import JsonObject, as_text
from mcpprobe.wire.frames import Frame, FrameKind, decode_for_display

FORMAT = 3
LARGE = 2**20
"""A longer message is stored as text, since parsing would multiply its size in memory."""

_ENVELOPE = {
    "format", "connection", "origin", "time", "event", "masked", "message", "text", "raw", "base64",
}  # fmt: skip
_KINDS = {kind.value: kind for kind in FrameKind}
_KINDS_WITHOUT_DATA = {FrameKind.EXIT, FrameKind.HTTP_REQUEST, FrameKind.HTTP_RESPONSE}
"""Kinds whose `text` only repeats their other members for people, and is not read back."""


def to_json(frame: Frame, origin: float) -> JsonObject:
    line: JsonObject = {"time": round(frame.at - origin, 6), "event": frame.kind.value}
    line |= {"connection": frame.connection, "format": FORMAT, **frame.detail}
    if frame.is_masked:
        line["masked"] = True
    if frame.kind in (FrameKind.START, FrameKind.NOT_STARTED, FrameKind.HTTP_REQUEST):
        line["origin"] = origin
    text = decode_for_display(frame.data)
    if text.encode() != frame.data:
        line["base64"] = b64encode(frame.data).decode()
    with suppress(ValueError):
        if frame.kind in (FrameKind.SENT, FrameKind.RECEIVED) and len(frame.data) <= LARGE:
            # The message is stored one level deeper, where it must still fit the depth limit.
            [message] = jsontext.parse(f"[{text}]")
            is_plain = "base64" in line or jsontext.dump(message, compact=True) == text
            return line | {"message": message} | ({} if is_plain else {"raw": text})
    return line | {"text": text}


def encode(frame: Frame, origin: float) -> bytes:
    """Return the frame as a line of a file."""
    line = to_json(frame, origin)
    if len(frame.data) <= LARGE:
        return _utf8(jsontext.dump(line, compact=True) + "\n")
    # Escaping a long text in one step would hold three copies of it.
    pieces = list(_escaped_pieces(line.pop("text")))
    start = _utf8(jsontext.dump(line | {"text": ""}, compact=True)).removesuffix(b'"}')
    return b"".join([start, *pieces, b'"}\n'])


def _escaped_pieces(text: str) -> Iterator[bytes]:
    for start in range(0, len(text), LARGE):
        yield _utf8(jsontext.dump(text[start : start + LARGE])[1:-1])


def _utf8(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def from_json(line: JsonObject, origin: float) -> Frame:
    """Read a line as a frame. Raises ValueError, TypeError or KeyError if it is none."""
    kind, message, version = _KINDS[line["event"]], None, line.get("format", 0)
    if kind in _KINDS_WITHOUT_DATA:
        data = b""
    elif "base64" in line:
        data = b64decode(line["base64"])
    elif "message" in line and "raw" not in line:
        data = _utf8(jsontext.dump(message := line["message"], compact=True))
    else:
        data = _utf8(as_text(line.get("raw", line.get("text"))))
    is_plain = line.keys() <= _ENVELOPE
    detail = {} if is_plain else {key: each for key, each in line.items() if key not in _ENVELOPE}
    # Before format 2 a line did not say that it was masked, so any mask may stand for a value.
    is_masked = line.get("masked") is True if version > 1 else MASK.encode() in data
    connection, at = as_text(line.get("connection")), origin + float(line["time"])
    return Frame(connection, kind, at, data, detail, is_masked, version == 1, message)
