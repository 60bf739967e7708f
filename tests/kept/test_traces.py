"""The trace of a command that uses a kept connection."""

import json

import pytest

from mcpprobe.kept.frame_router import FrameRouter
from mcpprobe.wire.conversation import Side
from mcpprobe.wire.frames import Frame, FrameKind
from tests.support.running import MCPPROBE, script, wait_until

KEPT = ["-s", "@it"]


@pytest.mark.slow
@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
def test_a_trace_is_its_callers_own_and_replays(mcpprobe, revision):
    protocol, theirs = ("--protocol", revision), mcpprobe.folder / "other"
    mcpprobe("open", "it", *protocol, *script("asking.py"))
    try:
        other = mcpprobe.start(
            "call", "wait", "seconds=3", "word=theirs", "--trace-file", theirs, *KEPT
        )
        wait_until(lambda: theirs.exists() and "theirs" in theirs.read_text())
        lines = "wait seconds=0 word=mine\nwait seconds=0 word=too\n"
        mcpprobe("shell", "--trace-file", "trace", *KEPT, stdin=lines.encode())
        assert mcpprobe.finish(other).out == "theirs\n"
    finally:
        mcpprobe("close", "it")
    trace = (mcpprobe.folder / "trace").read_text()
    assert ("theirs" in trace, "mine" in theirs.read_text()) == (False, False)
    assert [json.loads(line)["event"] for line in trace.splitlines()].count("start") == 1
    assert mcpprobe("show", "trace").out.endswith("no problems\n")
    replay = ("--", MCPPROBE, "replay", "trace")
    assert mcpprobe("call", "wait", "seconds=0", "word=too", *protocol, *replay).out == "too\n"


def test_over_http_a_later_caller_gets_the_handshake_and_only_its_own_calls(mcpprobe, web):
    mcpprobe("open", "it", "-s", web(lambda request: request.as_mcp()).url)
    try:
        mcpprobe("call", "echo", "text=theirs", *KEPT)
        mine = mcpprobe("call", "echo", "text=mine", "--trace-file", "trace", *KEPT)
    finally:
        mcpprobe("close", "it")
    assert mcpprobe("show", "trace").out.endswith("3 requests, no problems\n")
    assert mcpprobe("call", "echo", "text=mine", "--", MCPPROBE, "replay", "trace").out == mine.out


@pytest.mark.slow
def test_a_caller_that_traces_has_the_connection_to_itself(mcpprobe):
    trace, quick = mcpprobe.folder / "trace", ("call", "wait", "seconds=0", "word=quick", *KEPT)
    mcpprobe("open", "it", *script("asking.py"))
    try:
        slow = mcpprobe.start(
            "call", "wait", "seconds=60", "word=slow", "--trace-file", trace, *KEPT
        )
        wait_until(lambda: trace.exists() and "slow" in trace.read_text())
        refused = mcpprobe(*quick, "--timeout=0.5")
        slow.terminate()
        mcpprobe.finish(slow)
        assert (refused.status, "Nothing was sent" in refused.err) == (5, True)
        assert mcpprobe(*quick).out == "quick\n"
    finally:
        mcpprobe("close", "it")


@pytest.mark.slow
def test_a_traced_watch_holds_nobody_up_and_gets_its_notifications(mcpprobe):
    trace = mcpprobe.folder / "trace"
    mcpprobe("open", "it", "--protocol", "2026-07-28", *script("asking.py"))
    try:
        watch = mcpprobe.start("watch", "--count=1", "--for=20", "--trace-file", trace, *KEPT)
        while watch.poll() is None:
            assert mcpprobe("call", "announce", *KEPT).out == "done\n"
    finally:
        mcpprobe("close", "it")
    assert mcpprobe.finish(watch).out
    assert ("tools/list_changed" in trace.read_text(), "announce" in trace.read_text()) == (
        True,
        False,
    )


def test_the_late_reply_to_another_caller_stays_out_of_a_trace():
    got = []
    router = FrameRouter(lambda caller, frame: got.append(frame.at))
    router.add("mine")
    given_up = {(Side.CLIENT, "1"), (Side.CLIENT, "2")}
    steps = [
        (FrameKind.SENT, {"id": 1, "method": "tools/call"}, "theirs"),
        (FrameKind.SENT, {"id": 2, "method": "tools/call"}, "mine"),
        (FrameKind.RECEIVED, {"id": 1, "result": {}}, "mine"),
        (FrameKind.RECEIVED, {"id": 2, "result": {}}, "mine"),
        (FrameKind.RECEIVED, {"id": "wrong", "result": {}}, "mine"),
        (FrameKind.STDERR, {}, None),
    ]
    for at, (kind, body, caller) in enumerate(steps):
        data = json.dumps({"jsonrpc": "2.0", **body}).encode()
        router.route(Frame("c", kind, at, data), caller, given_up)
    assert got == [1, 3, 4]


def test_a_flood_at_the_start_is_cut_but_the_handshake_is_kept():
    got = []
    router = FrameRouter(lambda caller, frame: got.append(json.loads(frame.data)))
    flood = [{"jsonrpc": "2.0", "method": "notifications/message"}] * 2000
    reply = {"jsonrpc": "2.0", "id": 1, "result": {}}
    for body in [*flood, reply]:
        router.route_opening(Frame("c", FrameKind.RECEIVED, 0, json.dumps(body).encode()))
    router.add("late")
    assert got[-1] == reply
    assert len(got) < len(flood)
