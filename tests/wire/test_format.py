"""Frames that are written and read back are the same frames, and give the same events."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcpprobe.render import escape
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text import jsontext
from mcpprobe.wire.frames import Frame, FrameKind
from mcpprobe.wire.recordings.format import from_json, to_json
from mcpprobe.wire.recordings.redaction import FrameRedactor
from mcpprobe.wire.stdio_conversation import StdioConversation

ORIGIN = 1000.0
VALUES = [
    b'"\xe9"', rb'"\xe9"', rb'"\\xe9"', b'"\\\xe9"', '"é"'.encode(), rb'"\u00e9"', rb'"\ud800"',
    b'"\xed\xa0\x80"', rb'"\/"', '"\u2028\x85\x7f"'.encode(), b"1.10", b"1E400", b"-0", b"NaN",
    b"0.1234567890123456789012", b'{"a":1,"a":2}', b"null", b"[" * 198 + b"]" * 198,
]  # fmt: skip
SHAPES = [
    b'{"jsonrpc":"2.0","id":1,"method":"m","params":{"v":%s}}',
    b'{"jsonrpc":"2.0","id":1,"result":{"v":%s}}',
    b' { "id" :\t1,"result":{"v": %s},"jsonrpc":"2.0"}\r',
    b"%s",
]
data = st.binary(max_size=20) | st.builds(
    bytes.__mod__, st.sampled_from(SHAPES), st.sampled_from(VALUES)
)
kinds = st.sampled_from([FrameKind.SENT, FrameKind.RECEIVED, FrameKind.STDERR])


def read_back(frame):
    line = escape.as_json(to_json(FrameRedactor(Secrets()).redact(frame), ORIGIN)).encode()
    assert len(line.decode().splitlines()) == 1
    return from_json(jsontext.parse(line.decode()), ORIGIN)


def events_of(frames):
    conversation = StdioConversation()
    for frame in frames:
        conversation.feed(frame)
    conversation.tick(ORIGIN + 60)
    conversation.flush()
    return conversation.events()


@pytest.mark.parametrize("value", VALUES, ids=lambda value: ascii(value[:12]))
def test_each_spelling_survives(value):
    frames = [Frame("c", FrameKind.RECEIVED, ORIGIN, shape % value) for shape in SHAPES]
    assert list(map(read_back, frames)) == frames


@given(st.lists(st.tuples(kinds, data), max_size=6))
def test_any_conversation_survives(pieces):
    frames = [Frame("c", kind, ORIGIN + n / 4, each) for n, (kind, each) in enumerate(pieces)]
    copies = list(map(read_back, frames))
    assert copies == frames
    assert events_of(copies) == events_of(frames)


def test_details_survive():
    detail = {"call": 3, "sseEvent": "message", "sseId": "7"}
    frame = Frame("c", FrameKind.RECEIVED, ORIGIN, b"{\n}", detail)
    assert read_back(frame) == frame
