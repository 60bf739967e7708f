"""The SDK really starts the server and performs the handshake, and our verdict still stands."""

import json
import subprocess
import sys

import pytest

from tests.support.running import faulty
from tests.support.serving import serving

# The real entry point, with each step that goes through the SDK noted on stderr.
SPYING = """
import contextlib, json, sys
from mcp.client import session, stdio

def note(step):
    print(json.dumps({"sdk": step}), file=sys.stderr, flush=True)

def spy_on(name):
    real = getattr(session.ClientSession, name)
    async def spy(self, *arguments, **options):
        note(name)
        result = await real(self, *arguments, **options)
        note(f"{name} returned {type(result).__name__}")
        return result
    setattr(session.ClientSession, name, spy)

@contextlib.asynccontextmanager
async def stdio_client(*arguments, real=stdio.stdio_client):
    async with real(*arguments) as streams:
        note("stdio_client")
        yield streams

stdio.stdio_client = stdio_client
spy_on("initialize")
spy_on("send_request")
from mcpprobe.__main__ import main
main()
"""
REQUEST = ["send_request", "send_request returned InitializeResult"]
HANDSHAKE = ["initialize", *REQUEST, "initialize returned InitializeResult"]


def sdk_steps(mcpprobe, *arguments):
    run = subprocess.run(
        [sys.executable, "-c", SPYING, *arguments],
        env=mcpprobe.env,
        cwd=mcpprobe.folder,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    return [json.loads(line)["sdk"] for line in run.stderr.splitlines() if '{"sdk"' in line]


@pytest.mark.parametrize(
    "arguments",
    [
        ["handshake"],
        pytest.param(["tools", "--json", "--protocol", "2025-06-18"], marks=pytest.mark.slow),
        pytest.param(["call", "echo", "message=hi"], marks=pytest.mark.slow),
    ],
)
def test_commands_go_through_stdio_client_and_initialize(mcpprobe, published, arguments):
    server = [] if arguments == ["handshake"] else published("everything")
    assert sdk_steps(mcpprobe, *arguments, *server) == ["stdio_client", *HANDSHAKE]


@pytest.mark.slow
def test_the_session_initializes_over_http(mcpprobe, published):
    published("everything")
    with serving("everything", "http", mcpprobe.folder) as url:
        assert sdk_steps(mcpprobe, "tools", "--json", "-s", url) == HANDSHAKE


@pytest.mark.slow
def test_the_session_sends_a_hosts_handshake(mcpprobe):
    steps = sdk_steps(mcpprobe, "tools", "--as", "gemini", *faulty())
    assert steps == ["stdio_client", *REQUEST]


def test_a_result_that_only_the_sdk_refuses_is_shown_as_sent(mcpprobe):
    result = {
        "protocolVersion": "2024-10-07",
        "capabilities": {},
        "serverInfo": {"name": "draft", "version": "1"},
        "ttlMs": -1,
    }
    run = mcpprobe("handshake", "--json", "--trace", *mcpprobe.canned({"initialize": result}))
    assert (run.status, run.json) == (0, result)
    assert run.err.count("notifications/initialized") == 1
