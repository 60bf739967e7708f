"""What is sent is what was given, and what is wrong with a result is told."""

import json
import queue
import re
from decimal import Decimal

import pytest

from tests.servers.faulty import tool
from tests.support import costly
from tests.support.running import faulty, script

NUMBERS = ["0.1000000000000000055511151231257827", "-123456789012345678901234567890.5", "7e-999"]
LISTED = f"[{','.join(NUMBERS)}]"
BOOKED = {"content": [{"type": "text", "text": "booked"}]}
BATCH = b'{"method": "tools/call", "params": {"name": "t"}}\n'


def has_every_digit(wire):
    sent = re.findall(r"(?<=[:,\[])-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?", wire.decode())
    return set(map(Decimal, NUMBERS)) <= set(map(Decimal, sent))


def over_sse():
    replies = queue.SimpleQueue()

    def serve(request):
        if request.command == "POST":
            if "id" in request.message:
                replies.put(request.reply())
            return request.respond(202)
        request.start(200)
        request.event("/messages", "endpoint")
        while True:
            request.event(replies.get(timeout=30))

    return serve


@pytest.mark.parametrize("transport", ["stdio", "http", "sse"])
@pytest.mark.parametrize("command", ["call", "batch"])
def test_numbers_keep_their_digits(mcpprobe, web, transport, command):
    site = web(over_sse() if transport == "sse" else lambda request: request.as_mcp())
    server = ["-s", site.url, "--transport", transport]
    server = [*mcpprobe.logged(), *faulty()] if transport == "stdio" else server
    words = ["echo", f'options={{"n":{LISTED}}}'] * (command == "call")
    line = f'{{"method":"tools/call","params":{{"name":"echo","arguments":{{"n":{LISTED}}}}}}}'
    assert mcpprobe(command, *words, *server, stdin=line.encode()).status == 0
    if transport == "stdio":
        assert has_every_digit((mcpprobe.folder / "received").read_bytes())
    else:
        assert has_every_digit(next(r.body for r in site.requests if r.rpc == "tools/call"))


def test_an_answer_keeps_its_digits(mcpprobe):
    form = json.dumps(costly.record(**{name: {"type": "number"} for name in "abc"}))
    answers = [f"--answer={name}={number}" for name, number in zip("abc", NUMBERS, strict=True)]
    words = ["echo", "--no-validate", "seconds:=0", f"form:={form}", *answers]
    run = mcpprobe("call", *words, *mcpprobe.logged(), *script("respelled.py", "asks-later"))
    assert run.status == 0, run.err
    assert has_every_digit((mcpprobe.folder / "received").read_bytes())


def serving(mcpprobe, result, **definition):
    return mcpprobe.canned(
        {"tools/list": {"tools": [tool("t") | definition]}, "tools/call": result}
    )


def test_a_key_that_stands_twice(mcpprobe):
    result = r'{"content":[],"_meta":{"in":[{"total":1,"tot\u0061l":2}]}}'
    run = mcpprobe("call", "t", "--json", *serving(mcpprobe, result))
    [warning] = run.warnings
    assert (run.status, warning["cause"]) == (0, "duplicate-key")
    assert "total" in warning["message"]


@pytest.mark.slow
@pytest.mark.parametrize("words", [["call", "t"], ["batch"]])
@pytest.mark.parametrize(("seats", "status"), [(2, 0), ("two", 1)])
def test_a_result_against_its_schema(mcpprobe, words, seats, status):
    result = BOOKED | {"structuredContent": {"seats": seats}}
    server = serving(mcpprobe, result, outputSchema=costly.record(seats={"type": "integer"}))
    run = mcpprobe(*words, *server, stdin=BATCH)
    assert (run.status, "booked" in run.out) == (status, True)
    assert ("output-schema-mismatch" in run.err) == bool(status)


def test_a_task_is_no_result_to_hold_to_the_schema(mcpprobe):
    task = {"resultType": "task", "taskId": "1", "status": "working"}
    run = mcpprobe("batch", *serving(mcpprobe, task, outputSchema=costly.record()), stdin=BATCH)
    assert (run.status, run.err) == (0, "")


@pytest.mark.parametrize("member", ["inputSchema", "outputSchema"])
def test_a_costly_schema_is_told_and_the_call_goes_on(mcpprobe, member):
    schema, value = costly.backtracking(200)
    server = serving(mcpprobe, BOOKED | {"structuredContent": value}, **{member: schema})
    run = mcpprobe(
        "call", "t", "--json", "--no-validate" if "out" in member else f"x={value['x']}", *server
    )
    assert (run.status, run.json["content"]) == (0, BOOKED["content"])
    assert [each["cause"] for each in run.warnings] == ["schema-too-costly"]


def test_an_event_that_is_not_utf8(mcpprobe, web):
    def serve(request):
        if request.rpc != "tools/list":
            return request.as_mcp()
        request.start(200)
        reply = json.dumps(request.reply()).encode().replace(b"The echo", b"Gr\xfc\xdfe")
        return request.wfile.write(b"data: " + reply + b"\n\n")

    run = mcpprobe("tools", "--json", "-s", web(serve).url)
    assert (run.status, [each["cause"] for each in run.warnings]) == (0, ["invalid-utf8"])


def test_output_that_cannot_be_written(mcpprobe):
    (file := mcpprobe.folder / "read-only").touch()
    with file.open() as stdout:
        run = mcpprobe.finish(mcpprobe.start("batch", *faulty(), stdout=stdout), BATCH)
    assert (run.status, "write-failed" in run.err) == (1, True)
