"""What `call` says beside a result: what hosts trip on, and the stderr of a tool's error."""

import base64
import io
import json
import logging
import sys

import pytest
from rich.console import Console
from rich.logging import RichHandler

from mcpprobe.diagnose.hazards import host_hazards, result_hazards
from mcpprobe.diagnose.stderr import failure_lines

PNG, WEBP, WAV = b"\x89PNG\r\n\x1a\n", b"RIFF\n\0\0\0WEBP", b"RIFF\0\0\0\0WAVE"
RAISED = {"_meta": {"anthropic/maxResultSizeChars": 100_000}}
SDK_SERVER = """
import os, sys
from mcp.server.mcpserver import MCPServer

print("starting up", file=sys.stderr)
server = MCPServer("s")

@server.tool()
def t() -> str:
    print("using", os.environ["API_TOKEN"], "\\x07", file=sys.stderr)
    return os.environ["DATABASE_URL"]

server.run()
"""


def media(declared, start, size=60):
    data = base64.encodebytes(start + bytes(size)).decode()
    block = {"type": declared.partition("/")[0], "mimeType": declared, "data": data}
    return {"content": [block, *text(1)["content"]]}


def warnings(tool, result):
    return result_hazards(result) + host_hazards(tool, result)


def text(length):
    return {"content": [{"type": "text", "text": "x" * length}]}


@pytest.mark.parametrize(
    ("result", "said", "hint"),
    [
        ({"content": [], "rows": [1]}, "rows", "structuredContent"),
        ({"content": [], "is_error": True}, "is_error", "Did you mean isError?"),
        (media("image/jpeg", WEBP), "its bytes are image/webp", "mimeType"),
        (media("image/PNG; a=b", b"<svg "), "image/svg+xml", "mimeType"),
        (media("audio/mpeg", WAV), "audio/wav", "mimeType"),
        (text(100_002), "Claude Code", "less"),
        ({"structuredContent": {"a": "x" * 150_000}}, "Claude.ai", "less"),
        (media("image/png", PNG, 800_000), "Claude Desktop", "less"),
    ],
)
def test_a_hazard_is_named(result, said, hint):
    hazard = (result_hazards(result) or warnings({}, result))[-1]
    assert said in hazard.message
    assert hint in hazard.hint


@pytest.mark.parametrize(
    ("tool", "result"),
    [
        ({}, text(50_000) | {"_meta": {}, "isError": False, "resultType": "complete", "a": None}),
        (RAISED, {"content": text(1000)["content"] * 100}),
        ({}, media("image/png", PNG, 200_000)),
        ({}, media("audio/x-wav", WAV)),
        ({}, media("audio/L16", b"\xff\xfb")),
        (
            {},
            {
                "content": [
                    {"type": "audio", "mimeType": "audio/wav", "data": "é!"},
                    *text(1)["content"],
                ]
            },
        ),
    ],
)
def test_a_sound_result_draws_no_warning(tool, result):
    assert warnings(tool, result) == []


def test_only_call_warns_and_the_result_is_whole(mcpprobe):
    result = text(1) | {"rows": 2}
    tools = {"tools": [{"name": "t", "inputSchema": {"type": "object"}}]}
    server = mcpprobe.canned({"tools/list": tools, "tools/call": result})
    done = mcpprobe("call", "t", "--json", *server)
    assert (done.status, json.loads(done.out)) == (0, result)
    assert json.loads(done.err)["warning"]["cause"] == "result-hazard"
    assert not mcpprobe("request", "tools/call", '{"name": "t"}', *server).err


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--json"], ["-v"]])
def test_an_exception_in_an_sdk_handler_is_shown(mcpprobe, options):
    server = ["-eAPI_TOKEN=hunter2hunter2", "--", sys.executable, "-c", SDK_SERVER]
    done = mcpprobe("call", "t", *options, *server)
    assert done.status == 1
    assert done.err.count("KeyError: 'DATABASE_URL'") == 1
    assert "hunter2" not in done.err
    assert "\x07" not in done.err
    assert ("starting up" in done.err) == ("-v" in options)
    if "--json" in options:
        assert list(json.loads(done.err)) == ["stderr"]


def test_a_line_that_rich_folded_is_whole_again():
    message = f"The service refused the key {'k3y' * 30} as too old"
    handler = RichHandler(console=Console(file=(log := io.StringIO()), width=80))
    handler.emit(logging.LogRecord("s", logging.ERROR, "server.py", 5, message, None, None))
    [line] = failure_lines(log.getvalue().encode().splitlines())
    assert line.endswith(message)
