from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from mcpprobe.diagnose.framing import Framing

REPLY = b'{"jsonrpc": "2.0", "id": 1, "result": {"a": "\xc3\xa9"}}'
PIECES = [
    REPLY, REPLY[:17], REPLY[17:], REPLY.replace(b'"a"', b"NaN"), REPLY.decode().encode("utf-16"),
    b"\n", b"\r\n", b"\xef\xbb\xbf", b"Content-Length: 5\r\n\r\n", b"[" * 300, b"[", b"]", b"{",
    b'{"id": 1, "error":', b"9" * 5000, b'"', b"\\", b"\xff",
]  # fmt: skip
STREAMS = st.lists(st.sampled_from(PIECES) | st.binary(max_size=8), max_size=10).map(b"".join)


def verdict(chunks):
    framing = Framing(limit=2000)
    readings = [reading for chunk in chunks for reading in framing.feed(chunk)]
    return readings, framing.buried_reply(1, "ping"), framing.take_noise()


@settings(max_examples=1500)
@given(STREAMS, st.data())
def test_any_bytes_get_a_verdict_that_no_split_changes(stream, data):
    cuts = sorted(data.draw(st.lists(st.integers(0, len(stream)))))
    chunks = [stream[start:end] for start, end in pairwise([0, *cuts, len(stream)])]
    assert verdict(chunks) == verdict([stream])


@given(st.integers(0, len(REPLY) - 1))
def test_a_reply_that_is_still_coming_is_not_suspected(length):
    assert verdict([b"a banner\n", REPLY[:length]])[1] is None
