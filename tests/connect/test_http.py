import json
import queue
import re

import pytest

from mcpprobe import __version__
from tests.servers.faulty import ModernOnly
from tests.support.serving import serving


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["http", "sse"])
@pytest.mark.parametrize("name", ["fastmcp-1", "sdk-2", "everything"])
def test_real_servers(mcpprobe, published, name, transport):
    call = ["greet", "name=Ada"]
    if name == "everything":
        published(name)
        call = ["echo", "message=Ada"]
    with serving(name, transport, mcpprobe.home) as url:
        run = mcpprobe("call", *call, "-s", url)
        assert (run.status, run.err) == (0, "")
        assert "Ada" in run.out
        rows = mcpprobe("versions", "--json", "--transport", transport, "-s", url).json["versions"]
        assert rows[3]["accepted"]


@pytest.mark.slow
def test_the_newest_revision_sends_its_headers(mcpprobe):
    with serving("sdk-2", "http", mcpprobe.home) as url:
        options = ["--protocol", "2026-07-28", "--trace", "-s", url]
        run = mcpprobe("call", "greet", "name=世界", *options)
        assert run.out == "Hello, 世界!\n"
        for header in (
            "mcp-method: tools/call",
            "mcp-name: greet",
            "param-name: =?base64?5LiW55WM",
        ):
            assert header in run.err
        raw = mcpprobe(
            "request", "tools/call", '{"name":"greet","arguments":{"name":"A"}}', *options
        )
        assert raw.json["content"][0]["text"] == "Hello, A!"


def test_a_modern_only_server_needs_no_option(mcpprobe, web):
    def serve(request):
        reply = request.reply(ModernOnly())
        request.respond(400 if "error" in reply else 200, reply)

    assert (
        mcpprobe("handshake", "--json", "-s", web(serve).url).json["protocolVersion"]
        == "2026-07-28"
    )


def test_a_session_is_ended_even_if_the_server_stalls(mcpprobe, web):
    server = web(lambda r: r.stall() if r.command == "DELETE" else r.as_mcp(mcp_session_id="s"))
    assert mcpprobe("tools", "-s", server.url, "-H", "X-Team: é").status == 0
    last = server.requests[-1]
    assert (last.command, last.headers["mcp-session-id"]) == ("DELETE", "s")
    assert last.headers["mcp-protocol-version"] == "2025-11-25"
    assert last.headers["user-agent"] == f"mcpprobe/{__version__}"
    assert last.headers["x-team"].encode("latin-1").decode() == "é"


def test_a_3_mb_event_arrives_whole(mcpprobe, web):
    def serve(request):
        if request.rpc != "tools/call":
            return request.as_mcp()
        request.start(200)
        return request.event(request.reply())

    run = mcpprobe("call", "echo", "text@=-", "-s", web(serve).url, stdin=b"x" * 3_000_000)
    assert run.json == {"text": "x" * 3_000_000}


@pytest.mark.parametrize("status", [401, 500, 307])
def test_no_credential_leaves_its_origin_or_reaches_the_output(mcpprobe, web, status):
    elsewhere = web(lambda request: request.as_mcp())

    def echo(request):
        location = f"{elsewhere.origin}{request.path}"
        request.respond(status, f"{request.path} {request.headers}"[-250:], location=location)

    server = web(echo)
    url = server.url.replace("//", "//me:secret-a@") + "?k=secret-b"
    options = ["--trace", "--trace-file", "t", "-H", "X-Any: secret-c", "--token-env", "T"]
    run = mcpprobe("tools", "-s", url, *options, env={"T": "secret-d"})
    assert server.requests[0].headers["authorization"] == "Bearer secret-d"
    assert elsewhere.requests == []
    assert f"< {status}" in run.err
    assert not re.search("secret-", run.err + (mcpprobe.folder / "t").read_text())


def test_a_user_part_becomes_basic_authorization(mcpprobe, web):
    server = web(lambda request: request.as_mcp())
    mcpprobe("handshake", "-s", server.url.replace("//", "//me:p%40ss@"))
    assert server.requests[0].headers["authorization"] == "Basic bWU6cEBzcw=="


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["-s", "localhost:8000/mcp"], "mcpprobe tools -s http://localhost:8000/mcp"),
        (["-s", "example.com/mcp"], "mcpprobe tools -s https://example.com/mcp"),
        (["-s", ""], "empty"),
        (["-s", "ws://localhost/"], "http or https"),
        (["-s", "http://localhost:port/"], "port"),
        (["-s", "http://localhost/", "--", "x"], "not both"),
        (["-s", "http://localhost/", "-e", "A=1"], "--env is for"),
        (["-s", "http://localhost/", "-H", "token"], "Name: value"),
        (["-s", "http://localhost/", "-H", "A: b\nC: d"], "does not allow"),
        (["-s", "http://localhost/", "--token-env", "UNSET"], "UNSET is empty"),
        (["--insecure", "--", "x"], "--insecure is for"),
    ],
)
def test_usage(mcpprobe, arguments, said):
    run = mcpprobe("tools", *arguments)
    assert run.status == 2
    assert said in run.err


def test_an_sse_server_that_talks_on_while_we_close(mcpprobe, web):
    events = queue.SimpleQueue()

    def serve(request):
        if request.command == "GET":
            request.start(200)
            request.event("/messages", "endpoint")
            while True:
                request.event(events.get())
        if "id" in request.message:
            for event in [request.reply(), *[{"jsonrpc": "2.0", "method": "notifications/x"}] * 50]:
                events.put(event)
        request.respond(202)

    assert mcpprobe("tools", "--transport", "sse", "-s", web(serve).url).status == 0


def test_an_event_stream_is_utf8_and_may_start_with_a_byte_order_mark(mcpprobe, web):
    def serve(request):
        if request.rpc != "tools/call":
            return request.as_mcp()
        reply = request.reply() | {"result": {"content": [{"type": "text", "text": "é"}]}}
        event = f"\ufeffdata: {json.dumps(reply, ensure_ascii=False)}\n\n"
        return request.respond(200, event, "text/event-stream; charset=iso-8859-1")

    assert mcpprobe("call", "echo", "-s", web(serve).url).out == "é\n"
