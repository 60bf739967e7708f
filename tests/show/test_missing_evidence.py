"""`show` concludes nothing from a masked value, or from lines that a file lacks."""

import json
import sys

import pytest

from mcpprobe.show.analyzer import Analyzer
from mcpprobe.wire.recordings import store
from mcpprobe.wire.recordings.reader import FrameReader
from tests.show.test_show import (
    CLOSE,
    EXIT,
    HANDSHAKE,
    OPENED,
    ROOTS,
    START,
    call,
    cancel,
    host,
    later,
    recording_of,
    reply,
    rows,
    server,
)

MASKED = "***0a1b2c-1***"
LOST = {"event": "no such event"}


def problems(data):
    analyzer, entries = Analyzer(), []
    reader = FrameReader("file", lambda _: analyzer.note_lost_line("lost"))
    for line in data.splitlines(True):
        for frame in reader.take(line):
            entries += analyzer.feed(frame)
    return [each.event.problem for each in [*entries, *analyzer.finish()] if each.is_problem]


def called(schema, content, **envelope):
    tool = {"name": "echo", "inputSchema": {"type": "object"}}
    tool["outputSchema"] = {"type": "object", **schema}
    listing = [host(id=1, method="tools/list"), server(id=1, result={"tools": [tool]})]
    text = {"type": "text", "text": json.dumps(content)}
    result = server(id=2, result={"content": [text], "structuredContent": content})
    return recording_of([*OPENED, *listing, call(2), result | envelope])


@pytest.mark.parametrize(
    ("mask", "envelope"), [("***", {}), (MASKED, {"format": 2, "masked": True})]
)
@pytest.mark.parametrize(
    "rule",
    [
        {"minLength": 30},
        {"type": "integer"},
        {"pattern": "^sk-"},
        {"enum": ["a"]},
        {"oneOf": [{"pattern": "^a"}, {"pattern": "^b"}]},
        {"not": {"maxLength": 20}},
        {"if": {"pattern": "^a"}, "else": False},
    ],
)
def test_a_masked_message_is_held_to_no_schema(rule, mask, envelope):
    schema = {"properties": {"secret": rule, "name": {"minLength": 3}}}
    assert problems(called(schema, {"secret": mask, "name": "Ada"}, **envelope)) == []
    assert problems(called(schema, {"name": "A"}, format=2))


def test_stars_that_are_data_are_judged():
    assert problems(called({"properties": {"a": {"minLength": 9}}}, {"a": "***"}, format=2))


@pytest.mark.parametrize(("name", "faults"), [("pin", 0), ("count", 1)])
def test_a_zero_that_may_stand_for_a_number(name, faults):
    schema = {"properties": {name: {"type": "integer", "minimum": 1000}}}
    assert len(problems(called(schema, {name: 0}))) == faults
    assert len(problems(called(schema, {name: 0}, format=2))) == 1


def test_masked_cursors_and_protocol_words_are_not_judged():
    page = {"tools": [], "nextCursor": "***"}
    lines = [
        *(host(id=1, method="tools/list"), server(id=1, result=page)),
        *(host(id=2, method="tools/list", params={"cursor": "***"}), server(id=2, result=page)),
        *(call(3), server(id=3, result={"content": [{"type": "***", "text": "hi"}]})),
    ]
    assert problems(recording_of([*OPENED, *lines])) == []


@pytest.mark.parametrize(
    ("lines", "causes"),
    [
        ([call(1), LOST, later(9, CLOSE), EXIT], []),
        ([call(1), LOST, reply(2), later(2, reply(1))], []),
        ([ROOTS, LOST, later(9, CLOSE), EXIT], []),
        ([call(1), {"event": "received", "text": '{"a":"***' + "x" * 2**20}, later(9, CLOSE)], []),
        ([call(1), LOST, EXIT | {"status": 3}], ["server-exited"]),
        ([LOST, call(1), later(9, CLOSE), EXIT], ["timeout"]),
    ],
)
def test_a_lost_line_is_nobodys_fault(lines, causes):
    assert [each.cause.id for each in problems(recording_of([*OPENED, *lines]))] == causes


@pytest.mark.parametrize("last", [{"event": "cut", "reason": "any"}, LOST])
def test_an_incomplete_recording_says_so(mcpprobe, last):
    data = recording_of([*OPENED, call(1), later(9, last)])
    run = mcpprobe("show", "-", "--problems", stdin=data)
    assert run.out.endswith("2 requests, but the recording is incomplete\n")
    run = mcpprobe("show", "-", "--problems", "--json", stdin=data)
    assert [row["type"] for row in rows(run)] == ["incomplete"]


@pytest.mark.skipif(sys.platform == "win32", reason="A recorder takes no lock there.")
def test_a_recording_with_no_end_is_incomplete_once_nothing_writes_it(mcpprobe):
    (file := mcpprobe.folder / "file").write_bytes(recording_of([*OPENED, call(1)]))
    with file.open("ab") as stream:
        store.lock_while_open(stream.fileno())
        assert "no problems" in mcpprobe("show", file).out
    assert json.loads(mcpprobe("show", file, "--problems", "--json").out)["reason"] == "no-end"


@pytest.mark.parametrize(("command", "left"), [(START["text"], 0), ("another", 1)])
def test_a_handshake_undoes_only_its_own_servers_refusal(command, left):
    refused = [START, HANDSHAKE[0], server(id=0, error={"code": 1, "message": "No"})]
    greeted = [START | {"text": command}, *HANDSHAKE]
    assert len(problems(recording_of(refused, "a") + recording_of(greeted, "b"))) == left


def test_an_id_that_was_cancelled_can_time_out_later():
    lines = [*OPENED, call(1), cancel(1, "User"), call(1), later(9, CLOSE), EXIT]
    assert "timeout" in [each.cause.id for each in problems(recording_of(lines))]


def test_a_timeout_on_the_hosts_word_quotes_it():
    [problem] = problems(recording_of([*OPENED, call(1), later(9, cancel(1, "It timed out"))]))
    assert "It timed out" in problem.message
