from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcpprobe.wire.conversation import Exchange
from mcpprobe.wire.frames import Frame, FrameKind, PipeFramer
from mcpprobe.wire.stdio_conversation import StdioConversation

REPLY = b'{"jsonrpc": "2.0", "id": 1, "result": {"a": "\xc3\xa9"}}'
PIECES = [
    REPLY, REPLY[:17], REPLY[17:], REPLY.replace(b'"a"', b"NaN"), REPLY.decode().encode("utf-16"),
    b"\n", b"\r\n", b"\xef\xbb\xbf", b"Content-Length: 5\r\n\r\n", b"[" * 300, b"[", b"]", b"{",
    b'{"id": 1, "error":', b"9" * 5000, b'"', b"\\", b"\xff",
]  # fmt: skip
STREAMS = st.lists(st.sampled_from(PIECES) | st.binary(max_size=8), max_size=10).map(b"".join)


def verdict(chunks):
    conversation = StdioConversation()
    pipes = PipeFramer(
        lambda kind, data, at=0, **detail: conversation.feed(Frame("c", kind, at, data, detail))
    )
    pipes.feed(FrameKind.SENT, b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n', 0)
    for chunk in chunks:
        pipes.feed(FrameKind.RECEIVED, chunk, 0)
    pipes.report_stalls(0)
    conversation.tick(10)
    conversation.flush()
    return conversation.events()


@pytest.mark.slow
@settings(max_examples=600)
@given(STREAMS, st.data())
def test_any_bytes_get_a_verdict_that_no_split_changes(stream, data):
    cuts = sorted(data.draw(st.lists(st.integers(0, len(stream)))))
    chunks = [stream[start:end] for start, end in pairwise([0, *cuts, len(stream)])]
    assert verdict(chunks) == verdict([stream])


@given(st.integers(0, len(REPLY) - 1))
def test_a_reply_that_is_still_coming_is_not_suspected(length):
    assert not any(isinstance(each, Exchange) for each in verdict([b"a banner\n", REPLY[:length]]))
