"""The main commands print the right answer, and nothing besides."""

import base64
import json
import re
import sys

import pytest

from tests.support.running import faulty

TOOLS = {"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]}
PICTURE = {"type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo="}
BLOB = {"uri": "a://b.pdf", "blob": base64.b64encode(b"%PDF").decode()}


def calling(mcpprobe, *content):
    return mcpprobe.canned({"tools/list": TOOLS, "tools/call": {"content": content}})


def test_the_time_of_a_handshake_runs_from_its_request_to_its_reply(mcpprobe):
    run = mcpprobe.finish(mcpprobe.start("handshake", "--trace-file", "trace", *faulty()))
    frames = map(json.loads, (mcpprobe.folder / "trace").read_text().splitlines())
    sent, received = [each["time"] for each in frames if each["event"] in ("sent", "received")][:2]
    number, unit = re.search(r"Answered in +([\d.]+) (ms|s)", run.out).groups()
    seconds = float(number) / (1000 if unit == "ms" else 1)
    assert seconds == pytest.approx(received - sent, rel=0.06, abs=0.002)


@pytest.mark.parametrize(
    ("member", "hint"), [("arguments", 'inside "params"'), ("param", "Did you mean params")]
)
def test_batch_sends_no_line_with_an_unknown_member(mcpprobe, member, hint):
    lines = [{"method": "ping", member: {}}, {"jsonrpc": "2.0", "id": 1, "method": "ping"}]
    stdin = "\n".join(map(json.dumps, lines)).encode()
    run = mcpprobe("batch", *mcpprobe.logged(), *faulty(), stdin=stdin)
    refused, answered = map(json.loads, run.out.splitlines())
    assert (run.status, answered) == (1, {"id": 1, "result": {}})
    assert (member in refused["error"]["message"], hint in refused["error"]["hint"]) == (True, True)
    assert mcpprobe.methods().count("ping") == 1


def test_a_blob_beside_an_empty_text_is_the_resource(mcpprobe):
    server = mcpprobe.canned({"resources/read": {"contents": [BLOB | {"text": ""}]}})
    assert mcpprobe("read", "a://b.pdf", *server).stdout == b"%PDF"


def test_a_blob_beside_a_text_is_named_and_can_be_saved(mcpprobe):
    server = mcpprobe.canned({"resources/read": {"contents": [BLOB | {"text": "Words"}]}})
    run = mcpprobe("read", "a://b.pdf", *server)
    assert (run.out, "a blob too" in run.err) == ("Words", True)
    mcpprobe("read", "a://b.pdf", "--save", "out", *server)
    assert (mcpprobe.folder / "out" / "b.pdf").read_bytes() == b"%PDF"


def test_save_names_each_file_for_scripts(mcpprobe):
    run = mcpprobe("call", "echo", "--save", "out", "--json", *calling(mcpprobe, PICTURE, PICTURE))
    saved = [json.loads(line)["saved"]["file"] for line in run.err.splitlines()]
    assert (saved, run.json["content"]) == (["out/image.png", "out/image-2.png"], [PICTURE] * 2)


def test_with_the_server_in_the_variable_a_tool_may_be_named_like_a_program(mcpprobe):
    entry = {"command": sys.executable, "args": faulty()[2:]}
    (mcpprobe.folder / ".mcp.json").write_text(json.dumps({"mcpServers": {"mine": entry}}))
    run = mcpprobe("tools", "echo", "--json", env={"MCPPROBE_SERVER": "mine"})
    assert [tool["name"] for tool in run.json["tools"]] == ["echo"]


@pytest.mark.slow
@pytest.mark.parametrize("value", ["--json", "--junit", "-s", "-v"])
def test_the_value_of_an_option_is_no_option(mcpprobe, value):
    server = calling(mcpprobe, {"type": "text", "text": "ok"})
    run = mcpprobe("call", "echo", "--sample", value, *server)
    assert (run.out, run.err) == ("ok\n", "")
    assert mcpprobe("shell", *server, stdin=f"echo --sample {value}".encode()).out == "ok\n"


@pytest.mark.parametrize("line", ["tools --nope --json", "tols --json", "--json tools"])
def test_json_counts_on_a_line_with_a_mistake(mcpprobe, line):
    assert mcpprobe(*line.split()).error["cause"] == "usage"


@pytest.mark.parametrize("content", [[], [PICTURE], [{"type": "text", "text": "x\n" * 50_000}]])
def test_a_plain_call_adds_no_remark(mcpprobe, content):
    run = mcpprobe("call", "echo", *calling(mcpprobe, *content))
    assert (run.status, run.err) == (0, "")


def test_a_plain_listing_names_no_host(mcpprobe):
    run = mcpprobe("tools", *faulty())
    assert (run.status, re.search("Claude|Codex", run.out + run.err)) == (0, None)
