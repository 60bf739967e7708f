import pytest

from mcpprobe.wire.frames import FrameKind
from mcpprobe.wire.http_framer import ERROR_BODY_BYTES, HttpFramer
from mcpprobe.wire.http_parts import HttpCall, HttpResponse

LIMIT = 20


def framer_for(status, media_type):
    """Return a framer that is ready for a body, and the list that gets its frames."""
    frames = []
    framer = HttpFramer(lambda kind, data=b"", **detail: frames.append((kind, data)), 1, LIMIT)
    response = HttpResponse(HttpCall("POST", "/mcp", {}), status, {"content-type": media_type})
    framer.begin_body(response, 0, wants_events=True, wants_reply=True)
    return framer, frames


@pytest.mark.parametrize("chunk_size", [1, 7, 1000])
def test_a_large_event_overflows_however_it_is_split(chunk_size):
    framer, frames = framer_for(200, "text/event-stream")
    stream = b"data: small\n\ndata: " + b"x" * (LIMIT + 1) + b"\n\ndata: after\n\n"
    for start in range(0, len(stream), chunk_size):
        if not framer.is_past_limit:
            list(framer.feed_events(stream[start : start + chunk_size], 0))
    assert frames == [(FrameKind.RECEIVED, b"small"), (FrameKind.OVERFLOW, b"")]


def test_a_large_reply_is_replaced_by_its_start():
    framer, frames = framer_for(200, "application/json")
    framer.feed_body(b"x" * 2000)
    assert (frames, framer.take_body()) == ([(FrameKind.OVERFLOW, b"x" * 1000)], b"")


def test_a_large_error_page_is_only_cut_short():
    framer, frames = framer_for(502, "text/html")
    framer.feed_body(page := b"x" * (ERROR_BODY_BYTES + 1))
    assert (framer.is_past_limit, frames, framer.take_body()) == (True, [], page)


def test_a_stream_that_breaks_and_is_then_closed_has_one_end():
    kinds = []
    framer = HttpFramer(lambda kind, *_, **__: kinds.append(kind), 1, 10)
    list(framer.feed_events(b"data: " + b"x" * 20 + b"\n\n", 0))
    framer.stream_broke(0)
    framer.stream_closed_by_client()
    assert kinds == ["overflow", "http-end"]
