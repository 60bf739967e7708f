"""The trace of a command that uses a kept connection."""

import json

import pytest

from mcpprobe.kept.frame_router import FrameRouter
from mcpprobe.wire.frames import Frame, FrameKind
from tests.support.running import MCPPROBE, script, wait_until

KEPT = ["-s", "@it"]


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
def test_a_trace_is_its_callers_own_and_replays(mcpprobe, revision):
    protocol, theirs = ("--protocol", revision), mcpprobe.folder / "other"
    mcpprobe("open", "it", *protocol, *script("asking.py"))
    try:
        other = mcpprobe.start(
            "call", "wait", "seconds=60", "word=theirs", "--trace-file", theirs, *KEPT
        )
        wait_until(lambda: theirs.exists() and "theirs" in theirs.read_text())
        lines = "wait seconds=0 word=mine\nwait seconds=0 word=too\n"
        mcpprobe("shell", "--trace-file", "trace", *KEPT, stdin=lines.encode())
    finally:
        mcpprobe("close", "it")
    mcpprobe.finish(other)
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


def test_a_frame_that_names_no_request_goes_only_to_the_one_caller_it_can_be_for():
    got = {"a": [], "b": []}
    router = FrameRouter(lambda caller, frame: got[caller].append(frame.at))
    router.add("a"), router.add("b")
    router.claim(1, "a"), router.claim(2, "b")
    sent, received = FrameKind.SENT, FrameKind.RECEIVED
    steps = [
        (sent, {"id": 1, "method": "tools/call", "params": {"_meta": {"progressToken": "p"}}}),
        (received, {"id": 1, "method": "elicitation/create"}),
        (sent, {"id": 2, "method": "tools/call"}),
        (sent, {"id": 1, "result": {}}),
        (received, {"method": "notifications/progress", "params": {"progressToken": "p"}}),
        (sent, {"method": "notifications/cancelled", "params": {"requestId": 1}}),
        (received, {"method": "notifications/message"}),
        (received, {"id": 1, "result": {}}),
        (FrameKind.STDERR, {}),
    ]
    for at, (kind, body) in enumerate(steps):
        data = json.dumps({"jsonrpc": "2.0", **body}).encode()
        router.route(Frame("c", kind, at, data), is_starting=False)
    assert got == {"a": [0, 1, 3, 4, 5, 7], "b": [2, 8]}
