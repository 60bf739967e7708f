"""Every cause over HTTP, end to end."""

import gzip
import socket
import ssl

import pytest
import trustme

from tests.servers import faulty
from tests.support.running import said
from tests.support.serving import free_port
from tests.support.trace_problems import causes_in

HTML = "<!doctype html><html><head><title>Sign in &amp; go</title></head></html>"


def always(*response, **headers):
    return lambda request: request.respond(*response, **headers)


def on_list(handler):
    """Healthy, with a session, until it is asked for its tools."""

    def serve(request):
        return (
            handler(request) if request.rpc == "tools/list" else request.as_mcp(mcp_session_id="s")
        )

    return serve


def streaming(*events, stall=False):
    def serve(request):
        request.start(200)
        for event in events:
            request.event(event)
        if stall:
            request.stall()

    return serve


def endless(content_type):
    def serve(request):
        request.start(200, content_type)
        request.wfile.write(b"data: ")
        for _ in range(200):
            request.wfile.write(b"x" * 2**20)

    return serve


def as_faulty(mode):
    return lambda request: request.as_mcp(faulty.FAULTS[mode]())


def loses_sessions(request):
    if request.rpc == "initialize":
        request.as_mcp(mcp_session_id="s")
    else:
        request.respond(404, "Session not found", "text/plain")


def sse_only(endpoint):
    def serve(request):
        if request.command != "GET":
            return request.respond(405)
        request.start(200)
        if endpoint:
            request.event(endpoint, "endpoint")
        return request.stall()

    return serve


def under_prefix(*refusal):
    def serve(request):
        if request.command == "GET":
            return sse_only("/messages?sessionId=1")(request)
        return request.respond(*refusal) if request.route == "/messages" else request.respond(405)

    return serve


def badly_zipped(content_type):
    return always(200, "not gzip at all", content_type, content_encoding="gzip")


def error_body(code, message):
    return {"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": message}}


def slash_redirect(request):
    return request.as_mcp() if request.route == "/mcp/" else request.respond(307, location="/mcp/")


def answers_notification(request):
    if request.rpc == "notifications/initialized":
        return request.respond(200, error_body(-32601, "No such method"))
    return request.as_mcp()


NGINX = "<html><title>404 Not Found</title><hr><center>nginx/1.22.1</center></html>"
BOMB = gzip.compress(b" " * 40 * 2**20, 1)
SCOPE = 'Bearer error="insufficient_scope", scope="files:write"'
FAULTS = [
    (always(401, "Who?", www_authenticate='Bearer realm="r"'), "auth-required", 6,
     ["401", 'realm="r"', "Who?", "mcpprobe login -s http://127", "--token-env"]),
    (always(401, www_authenticate='Basic realm="a, Bearer b"'), "auth-required", 6, ["PASSWORD@"]),
    (always(401, www_authenticate='Basic realm="a", Bearer'), "auth-required", 6, ["login"]),
    (always(401, www_authenticate="Negotiate"), "auth-required", 6, ["negotiate", "not OAuth"]),
    (always(403, www_authenticate=SCOPE), "forbidden", 6, ["--scope=files:write"]),
    (always(403, "Invalid Origin header"), "forbidden", 6, ["checks the Origin"]),
    (always(404, "Nope"), "http-status", 4, ["POST", "404", "Nope", "/sse"]),
    (always(406, error_body(-32600, "Not Acceptable")), "http-status", 4, ["406", "Accept:"]),
    (always(421, "Invalid Host header"), "http-status", 4, ["421", "allow-list"]),
    (on_list(always(429, retry_after=30)), "http-status", 4, ["429", "Retry-After is 30"]),
    (always(502, HTML, "text/html"), "http-status", 4, ["502 Bad Gateway"]),
    (always(200, HTML, "text/html"), "not-mcp", 4, ["text/html", "Sign in & go"]),
    (always(200, {"status": "ok"}), "not-mcp", 4, ["application/json", '"status"']),
    (always(202), "not-mcp", 4, ["202"]),
    (lambda r: r.respond(200, r.reply(), "text/plain"), "not-mcp", 4, ["Content-Type"]),
    (streaming("[DONE]", stall=True), "not-mcp", 4, ["[DONE]"]),
    (always(307, location="http://127.0.0.1:1/x"), "redirect-refused", 4, ["127.0.0.1:1/x"]),
    (always(302, location="/login"), "redirect-refused", 4, ["/login", "POST into a GET"]),
    (always(307, location="/mcp"), "redirect-refused", 4, ["do not end"]),
    (sse_only("http://127.0.0.1:1/m"), "redirect-refused", 4, ["another origin"]),
    (slash_redirect, "redirected", 0, ["/mcp/"]),
    (under_prefix(404, "Cannot POST /messages?sessionId=1"), "http-status", 4, ["nothing routes"]),
    (under_prefix(404, "Could not find session"), "session-lost", 4, ["workers"]),
    (on_list(always(404, NGINX, "text/html")), "http-status", 4, ["nginx's own", "lost session"]),
    (on_list(always(404, "", server="nginx")), "session-lost", 4, ["workers"]),
    (on_list(always(413)), "http-status", 4, ["The request had"]),
    (on_list(always(502)), "http-status", 4, ["crashed on this request"]),
    (lambda r: r.as_mcp(mcp_session_id="séance"), "not-mcp", 4, ["Mcp-Session-Id", "ASCII"]),
    (badly_zipped("application/json"), "not-mcp", 4, ["Content-Encoding: gzip", "identity"]),
    (badly_zipped("text/event-stream"), "not-mcp", 4, ["Content-Encoding: gzip", "identity"]),
    (loses_sessions, "session-lost", 4, ["Session not found", "workers"]),
    (on_list(always(400, error_body(-32000, "No valid session ID"))), "session-lost", 4, ["400"]),
    (lambda request: request.stall(), "timeout", 5, ["No response headers"]),
    (on_list(streaming(stall=True)), "timeout", 5, ["headers came", "buffering"]),
    (sse_only(None), "timeout", 5, ["endpoint event"]),
    (lambda request: None, "connection-failed", 3, ["No response"]),
    (on_list(streaming()), "connection-failed", 3, ["before it answered tools/list"]),
    (endless("application/json"), "message-too-large", 4, ["32 MiB"]),
    (endless("text/event-stream"), "message-too-large", 4, ["32 MiB"]),
    (always(200, BOMB, content_encoding="gzip"), "message-too-large", 4, ["32 MiB"]),
    (always(200, '{"jsonrpc":' + "[" * 999 + "]" * 999 + "}"), "message-too-deep", 4, ["200"]),
    (as_faulty("nan"), "invalid-json", 4, ["NaN"]),
    (as_faulty("wrong-id"), "wrong-id", 4, ["987654"]),
    (streaming({"jsonrpc": "2.0", "id": 7, "result": {}}), "wrong-id", 4, ["id 7"]),
    (as_faulty("string-id"), "id-type-changed", 0, ['"1"']),
    (answers_notification, "notification-answered", 0, ["No such method"]),
    (as_faulty("null-result"), "invalid-message", 4, ["null"]),
    (as_faulty("no-server-info"), "invalid-result", 4, ["serverInfo"]),
    (as_faulty("refuses-new-versions"), "unsupported-version", 4, ["--protocol 2024-11-05"]),
    (on_list(always(200, error_body(-32603, "Boom"))), "rpc-error", 4, ["Boom"]),
    (as_faulty("cursor-loop"), "cursor-loop", 4, ["again"]),
]  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize(("handler", "cause", "status", "holds"), FAULTS)
def test_fault(mcpprobe, web, handler, cause, status, holds):
    timeout = 1 if cause == "timeout" else 60
    options = ["--json", "--timeout", timeout, "--trace-file=trace"]
    run = mcpprobe("tools", *options, "-s", web(handler).url)
    assert run.status == status, run.err
    [problem] = [run.error] if status else run.warnings
    assert problem["cause"] == cause
    for text in holds:
        assert text in said(problem)
    if holds != ["endpoint event"]:  # no frame says how long a stream stayed empty
        assert cause in causes_in(mcpprobe.folder / "trace")


def test_nothing_listens(mcpprobe):
    run = mcpprobe("tools", "--json", "-s", f"http://localhost:{free_port()}/mcp")
    assert (run.status, run.error["cause"]) == (3, "connection-failed")
    assert "Connection refused" in said(run.error)
    assert "127.0.0.1" in run.error["evidence"]["addresses"]


@pytest.mark.parametrize("listens", [True, False])
@pytest.mark.parametrize(("asked", "other"), [("127.0.0.1", "[::1]"), ("[::1]", "127.0.0.1")])
def test_the_other_address_family(mcpprobe, asked, other, listens):
    with socket.socket() as four, socket.socket(socket.AF_INET6) as six:
        four.bind(("127.0.0.1", 0))
        port = four.getsockname()[1]
        try:
            six.bind(("::1", port))
        except OSError:
            pytest.skip("IPv6 loopback is needed")
        if listens:
            (six if other == "[::1]" else four).listen()
        error = mcpprobe("tools", "--json", "-s", f"http://{asked}:{port}/mcp").error
    assert (f"http://{other}:{port}/mcp" in error["hint"]) == listens


def test_a_proxy_is_used_and_named_but_not_for_loopback(mcpprobe, web):
    proxy = web(lambda request: request.as_mcp())
    assert (
        mcpprobe("tools", "-s", "http://mcp.invalid/", env={"http_proxy": proxy.origin}).status == 0
    )
    assert proxy.requests[0].path == "http://mcp.invalid/"
    dead = {"HTTP_PROXY": f"http://me:hunter2@127.0.0.1:{free_port()}"}
    assert mcpprobe("tools", "-s", proxy.url, env=dead).status == 0
    run = mcpprobe("tools", "-s", "http://mcp.invalid/", env=dead)
    assert (run.status, "HTTP_PROXY" in run.err, "hunter2" in run.err) == (3, True, False)


def test_tls_with_a_private_authority(mcpprobe, web):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(mcpprobe.folder / "ca.pem")
    url = web(lambda request: request.as_mcp(), context).url
    run = mcpprobe("tools", "--json", "-s", url)
    assert (run.status, run.error["cause"]) == (3, "tls-failed")
    assert "--cacert" in run.error["hint"]
    assert mcpprobe("tools", "-s", url, "--cacert", "ca.pem").status == 0
    assert mcpprobe("tools", "-s", url, "--insecure").status == 0
    assert mcpprobe("tools", "-s", url, "--cacert", "missing.pem").status == 2


def test_https_on_a_plain_port(mcpprobe, web):
    url = web(lambda request: request.as_mcp()).url
    error = mcpprobe("tools", "--json", "-s", url.replace("http", "https")).error
    assert (error["cause"], error["hint"]) == ("tls-failed", f"Use -s {url}")
