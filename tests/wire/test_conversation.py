"""Pairing, whichever side asks."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcpprobe.wire import flaws
from mcpprobe.wire.conversation import Exchange, FlawWarning, Side
from mcpprobe.wire.frames import Frame, FrameKind
from mcpprobe.wire.http_conversation import HttpConversation
from mcpprobe.wire.http_parts import EventStream
from mcpprobe.wire.stdio_conversation import StdioConversation

either_side = pytest.mark.parametrize("asker", Side)


def encoded(**members):
    return json.dumps({"jsonrpc": "2.0", **members}).encode()


class Talk(StdioConversation):
    def say(self, side, **members):
        kind = FrameKind.SENT if side is Side.CLIENT else FrameKind.RECEIVED
        self.feed(Frame("c", kind, 1, encoded(**members)))

    def taken(self, sort):
        return [event for event in self.events() if isinstance(event, sort)]


@either_side
def test_replies_out_of_order(asker):
    talk = Talk()
    talk.say(asker, id=1, method="first")
    talk.say(asker, id="b", method="second")
    talk.say(asker.other, id="b", result={"n": 2})
    talk.say(asker.other, id=1, error={"code": 5, "message": "no"})
    assert [(each.asker, each.method, each.outcome) for each in talk.taken(Exchange)] == [
        (asker, "second", {"n": 2}),
        (asker, "first", flaws.RpcError({"code": 5, "message": "no"})),
    ]


@either_side
def test_each_side_has_its_own_ids(asker):
    talk = Talk()
    talk.say(asker, id=1, method="outer")
    talk.say(asker.other, id=1, method="inner")
    talk.say(asker, id=1, result={})
    assert [each.method for each in talk.taken(Exchange)] == ["inner"]
    assert list(talk.waiting[asker]) == ["1"]


@either_side
def test_a_second_reply_changes_nothing(asker):
    talk = Talk()
    talk.say(asker, id=1, method="m")
    talk.say(asker.other, id=1, result={"n": 1})
    talk.say(asker.other, id=1, result={"n": 2})
    assert [each.outcome for each in talk.taken(Exchange)] == [{"n": 1}]


@either_side
def test_a_cancelled_request_is_owed_until_its_reply_however_late(asker):
    talk = Talk()
    talk.say(asker, id=1, method="m")
    talk.say(asker, method="notifications/cancelled", params={"requestId": 1})
    talk.tick(10**9)
    assert talk.unanswered_methods == {(asker, "1"): "m"}
    talk.say(asker.other, id=1, result={})
    assert talk.unanswered_methods == {}
    assert [type(each.outcome) for each in talk.taken(Exchange)] == [flaws.Cancelled]


@either_side
def test_a_warning_names_the_side_at_fault(asker):
    talk = Talk()
    talk.say(asker, id=1, method="m", params="text")
    talk.say(asker.other, id="1", result={})
    assert [(type(each.flaw), each.side) for each in talk.taken(FlawWarning)] == [
        (flaws.InvalidRequest, asker),
        (flaws.IdRetyped, asker.other),
    ]


def test_a_wrong_id_is_blamed_only_after_a_wait():
    talk = Talk()
    talk.say(Side.CLIENT, id=1, method="m")
    talk.say(Side.SERVER, id=9, result={})
    talk.tick(1.1)
    assert talk.taken(Exchange) == []
    talk.tick(2)
    assert [type(each.outcome) for each in talk.taken(Exchange)] == [flaws.WrongId]


@pytest.mark.parametrize(("status", "is_owed"), [(400, False), (429, False), (504, True)])
def test_a_call_may_outlive_a_gateway_that_gave_up(status, is_owed):
    talk = HttpConversation()
    for kind, data, detail in [
        (FrameKind.HTTP_REQUEST, b"", {"method": "POST", "url": "http://h/", "headers": {}}),
        (FrameKind.SENT, encoded(id=1, method="tools/call"), {}),
        (FrameKind.HTTP_RESPONSE, b"", {"status": status, "headers": {}}),
        (FrameKind.HTTP_END, b"", {}),
    ]:
        talk.feed(Frame("c", kind, 1, data, detail))
    assert (talk.waiting[Side.CLIENT], bool(talk.unanswered_methods)) == ({}, is_owed)


STREAM = (
    b"\xef\xbb\xbfdata: a\r\ndata:  b\r\nid: 1\r\n\r\n: comment\n\n"
    b"event: x\rdata:\xc3\xa9\xff\rother: y\r\rdata\n\ndata: unfinished\n"
)


@given(st.lists(st.integers(0, len(STREAM))))
def test_no_split_changes_an_event_stream(cuts):
    stream, edges = EventStream(), [0, *sorted(cuts * 2), len(STREAM)]
    chunks = [STREAM[edges[n] : edges[n + 1]] for n in range(len(edges) - 1)]
    assert [event for chunk in chunks for event in stream.feed(chunk)] == [
        {"data": b"a\n b", "id": b"1"},
        {"event": b"x", "data": b"\xc3\xa9\xff"},
        {"data": b""},
    ]
