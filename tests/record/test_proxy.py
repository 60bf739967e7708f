"""`record --listen`, between a plain HTTP client or mcpprobe and a server of the test's."""

import gzip
import http.client
import json
import re
import signal
import socket
import threading
from base64 import b64encode
from urllib.parse import urlsplit

import httpx2
import pytest

from mcpprobe.model.problem import Cause
from mcpprobe.model.target import HttpTarget
from mcpprobe.record import web_secrets
from mcpprobe.record.session_router import SessionRouter
from mcpprobe.record.url_rewriter import EndpointRewriter, UrlRewriter
from mcpprobe.secrets.registry import Secrets
from mcpprobe.show.server_checks import ServerChecks
from mcpprobe.show.timeline import ProblemEvent
from mcpprobe.wire.conversation import Exchange
from mcpprobe.wire.http_parts import HttpCall
from mcpprobe.wire.recordings.format import from_json
from tests.servers.web import Request
from tests.support.serving import free_port, serving

PING = b'{"jsonrpc": "2.0",  "id": 1, "method": "ping"}'
JSON = {"content-type": "application/json"}


def cause_of(problem):
    return Cause[problem["cause"].upper().replace("-", "_")]


class Proxied:
    def __init__(self, mcpprobe, url, *options):
        self._mcpprobe, self.file = mcpprobe, mcpprobe.folder / "recording.jsonl"
        self.process = mcpprobe.start("record", "-o", self.file, "--listen", 0, "-s", url, *options)
        self.url = self.process.stdout.readline().decode().strip()
        assert self.url.startswith("http://127.0.0.1:"), self.process.stderr.read()

    def ask(self, body=PING, headers=None, method="POST", path=None):
        address = urlsplit(self.url)
        connection = http.client.HTTPConnection(address.netloc, timeout=20)
        sent = JSON | {"host": address.netloc} | (headers or {})
        connection.request(method, path or address.path, body, sent)
        return connection.getresponse()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        run = self._mcpprobe.finish(self.process)
        assert (run.status, run.err) == (128 + how, "")
        return self.file.read_text() if self.file.exists() else ""

    def reviews(self):
        """Stops it. For each connection, the methods that were answered and the causes found."""
        reviews, items = {}, {}
        for frame in (from_json(json.loads(line), 0) for line in self.stop().splitlines()):
            if frame.connection not in reviews:
                reviews[frame.connection], items[frame.connection] = ServerChecks(frame), []
            items[frame.connection] += reviews[frame.connection].feed(frame)
        return [_summary([*items[name], *review.finish()]) for name, review in reviews.items()]


def _summary(items):
    answered = [e.method for e in items if isinstance(e, Exchange) and isinstance(e.outcome, dict)]
    return answered, [each.problem.cause for each in items if isinstance(each, ProblemEvent)]


@pytest.fixture
def proxied(mcpprobe):
    started = []

    def start(*arguments):
        started.append(Proxied(mcpprobe, *arguments))
        return started[-1]

    yield start
    for proxy in started:
        proxy.process.kill()


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["http", "sse"])
def test_each_session_of_a_real_server_is_one_connection(mcpprobe, proxied, transport):
    with serving("sdk-2", transport, mcpprobe.home) as url:
        proxy = proxied(url)
        tools = ["tools", "--json", "--transport", transport, "-s"]
        runs = [mcpprobe(*tools, each) for each in (url, proxy.url, proxy.url)]
        assert runs[0].json == runs[1].json == runs[2].json
        expected = [(["initialize", "tools/list"], [])] * 2
        if transport == "http":
            for _ in range(2):
                assert mcpprobe(*tools, proxy.url, "--protocol", "2026-07-28").status == 0
                expected.append((["server/discover", "tools/list"], []))
        assert proxy.reviews() == expected


def test_a_redirect_and_clients_without_sessions_are_judged_as_live(mcpprobe, proxied, web):
    def handle(request):
        if request.route == "/mcp":
            request.respond(307, location=f"{server.url}/")
        else:
            request.as_mcp()

    proxy = proxied((server := web(handle)).url)
    runs = [mcpprobe("tools", "--json", "-s", proxy.url) for _ in range(2)]
    assert [run.status for run in runs] == [0, 0]
    for answered, causes in (reviews := proxy.reviews()):
        assert answered == ["initialize", "tools/list"]
        assert set(causes) == set(map(cause_of, runs[0].warnings))
    assert len(reviews) == 2


FAULTS = [
    lambda request: request.respond(404, "Not here", "text/plain"),
    lambda request: request.respond(500, "Oops", "text/plain"),
    lambda request: request.respond(200, "<html></html>", "text/html"),
    lambda request: request.respond(200, '{"jsonrpc": "2.0", "result": '),
    lambda request: request.respond(200, "not packed", content_encoding="gzip"),
    lambda request: request.respond(403),
    lambda request: request.start(200),
    lambda request: (request.start(200), request.event("hello")),
    lambda request: request.start(200, "application/json", content_length=100),
]


@pytest.mark.slow
def test_a_fault_has_one_cause_directly_by_proxy_and_in_the_recording(mcpprobe, proxied, web):
    server = web(
        lambda request: (fault if request.rpc == "tools/list" else Request.as_mcp)(request)
    )
    proxy, expected = proxied(server.url), []
    for fault in FAULTS:  # noqa: B007
        runs = [mcpprobe("tools", "--json", "-s", url) for url in (server.url, proxy.url)]
        assert runs[0].error["cause"] == runs[1].error["cause"]
        expected.append((["initialize"], [cause_of(runs[0].error)]))
    assert proxy.reviews() == expected


def test_bytes_pass_unchanged_and_at_once_and_so_does_a_cut(proxied, web):
    heard, start = threading.Event(), b": hi\r\n\r\ndata: \xff{half"

    def handle(request):
        request.start(200, transfer_encoding="chunked")
        request.wfile.write(b"%x\r\n%b\r\n" % (len(start), start))
        heard.wait(20)

    proxy = proxied((server := web(handle)).url)
    response = proxy.ask()
    assert response.read(len(start)) == start
    heard.set()
    with pytest.raises(http.client.IncompleteRead):
        response.read()
    assert server.requests[0].body == PING
    assert "cutAfter" in proxy.stop()


def test_it_refuses_foreign_pages_and_reaches_only_its_server(proxied, web):
    other = web(lambda request: request.as_mcp())
    server = web(lambda request: request.respond(307, location=other.url, set_cookie="a=crumb123"))
    proxy, elsewhere = proxied(server.url), urlsplit(other.url).netloc
    for header in ({"host": "x.test"}, {"origin": "http://localhost.x.test"}, {"origin": "null"}):
        assert proxy.ask(headers=header).status == 403
    for path in (other.url, f"@{elsewhere}/mcp", "*"):
        assert proxy.ask(path=path).status == 400
    assert server.requests == []
    for path in (f"//{elsewhere}/mcp", f"/../@{elsewhere}", "/mcp"):
        assert proxy.ask(path=path, headers={"host": elsewhere}).getheader("location") == other.url
    assert (len(server.requests), other.requests) == (3, [])
    assert set(server.requests[-1].headers) == {
        "host",
        "accept-encoding",
        "content-length",
        "content-type",
    }


@pytest.mark.slow
@pytest.mark.parametrize("padding", [0, 2**20])
def test_no_credential_is_stored_even_where_it_is_echoed(proxied, web, padding):
    names = ("bearer", "custom", "query", "given", "cookie", "code", "issued", "crumb")
    secret = {name: f"{name}7Qx9Lm2Zr8Kp" for name in names}

    def handle(request):
        if request.route == "/token":
            request.respond(200, {"access_token": secret["issued"]})
            return
        echo = " " * padding + " ".join(secret.values())
        reply = {"jsonrpc": "2.0", "id": 1, "result": {"echo": echo}}
        packed, cookie = gzip.compress(json.dumps(reply).encode()), f"s={secret['crumb']}; Path=/"
        request.respond(200, packed, content_encoding="gzip", set_cookie=cookie)

    proxy = proxied(f"{(server := web(handle)).url}?k={secret['given']}")
    form = {"content-type": "application/x-www-form-urlencoded"}
    assert b"issued" in proxy.ask(f"code={secret['code']}".encode(), form, path="/token").read()
    headers = {"authorization": f"Bearer {secret['bearer']}", "x-team": secret["custom"]}
    response = proxy.ask(
        headers=headers | {"cookie": f"c={secret['cookie']}"}, path=f"/mcp?q={secret['query']}"
    )
    assert secret["bearer"].encode() in gzip.decompress(response.read())
    assert server.requests[1].form == {"k": secret["given"], "q": secret["query"]}
    stored = proxy.stop(signal.SIGINT)
    assert re.search(" ".join([r"\*\*\*\w+-\d+(~\w*)?\*\*\*"] * len(names)), stored)
    assert "7Qx9" not in stored + proxy.url


def test_an_unreachable_server_is_a_502_with_its_evidence(mcpprobe, proxied):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", free_port()))
        proxy = proxied(url := "http://{}:{}/mcp".format(*deaf.getsockname()))
        assert proxy.ask().status == 502
        live = mcpprobe("tools", "--json", "-s", url).error
    assert proxy.reviews() == [([], [cause_of(live)])]


def test_a_body_past_the_limit_is_relayed_whole_and_not_kept(proxied, web):
    large = b"x" * 33 * 2**20
    proxy = proxied(web(lambda request: request.respond(200, large)).url)
    assert proxy.ask().read() == large
    stored = proxy.stop()
    assert '"overflow"' in stored
    assert len(stored) < 5000


def test_it_ends_with_a_stream_open_and_names_a_port_that_is_taken(mcpprobe, proxied, web):
    server = web(lambda request: (request.start(200), request.stall()))
    proxy = proxied(server.url)
    stream = proxy.ask(None, method="GET")
    run = mcpprobe("record", "--listen", urlsplit(proxy.url).port, "-s", server.url)
    assert (run.status, "Cannot listen on port" in run.err) == (2, True)
    assert stream.status == 200
    assert '"byClient"' in proxy.stop()


@pytest.mark.parametrize(
    ("endpoint", "passed"),
    [
        ("/messages?id=1", "/messages?id=1"),
        ("messages", "messages"),
        ("https://server.test/m?id=1", "http://127.0.0.1:1/m?id=1"),
        ("//server.test:443//m", "http://127.0.0.1:1//m"),
        ("https://other.test/m", "https://other.test/m"),
        ("http://[", "http://["),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_an_endpoint_is_rewritten_however_it_is_split(endpoint, passed, newline):
    urls = UrlRewriter(HttpTarget("https://server.test/sse"))
    url = urls.url_for(b"/sse", b"")
    seen_as = url.copy_with(scheme="http", host="127.0.0.1", port=1)
    rewriter = EndpointRewriter(urls, url, seen_as)
    stream = ": hi\n\nevent: endpoint\ndata: {}\n\ndata: half".replace("\n", newline)
    pieces = [rewriter.feed(each.encode()) for each in stream.format(endpoint)]
    assert b"".join(pieces).decode() == stream.format(passed)


def test_clients_without_sessions_do_not_share_request_ids():
    router = SessionRouter(lambda frame: None)

    def session(peer, request_id):
        call = HttpCall("POST", "http://server.test/mcp", {}, "tools/list", request_id)
        return router.session_for(call, peer)

    first, second = session("a", 1), session("b", 1)
    assert first is not second
    assert (session("a", 2), session("b", 2)) == (first, second)


def test_fields_that_connection_names_go_no_further(proxied, web):
    def serve(request):
        request.respond(200, {}, connection="X-Back", x_back=1, x_kept=1)

    site = web(serve)
    response = proxied(site.url).ask(headers={"Connection": "keep-alive, X-Hop", "X-Hop": "1"})
    assert (response.getheader("x-back"), response.getheader("x-kept")) == (None, "1")
    assert "x-hop" not in site.requests[0].headers


def test_a_large_json_error_is_recorded_whole(proxied, web):
    error = {"jsonrpc": "2.0", "id": 1, "error": {"code": 1, "message": "no " * 10**5 + "last"}}
    site = web(lambda request: request.respond(400, error))
    proxy = proxied(site.url)
    proxy.ask().read()
    assert "no last" in proxy.stop()


def test_the_password_of_basic_and_a_key_in_a_response_are_learnt():
    secrets, login = Secrets(), b64encode(b"ada:Zk81mQ0pLx77").decode()
    asked = httpx2.Headers({"authorization": f"Basic {login}"})
    web_secrets.learn_request(httpx2.URL("http://127.0.0.1/"), asked, secrets)
    web_secrets.learn_response(httpx2.Headers({"x-api-key": "Qw55eR7tYu99"}), secrets)
    assert secrets.mask_known("Zk81mQ0pLx77 Qw55eR7tYu99") == "*** ***"
