"""`record --listen` before a server that wants OAuth, with and without `--signed-in`."""

import asyncio
import shutil
import subprocess
from urllib.parse import urlsplit

import httpx2
import pytest
from mcp import Client

from mcpprobe.model.target import HttpTarget
from mcpprobe.record.url_rewriter import UrlRewriter
from tests.connect.test_oauth import log_in
from tests.record.test_proxy import Proxied
from tests.servers.protected import Protected
from tests.support.published import SERVERS, npm_install
from tests.support.running import ROOT


@pytest.fixture
def protected():
    return Protected()


@pytest.fixture
def server(web, protected):
    return web(protected)


@pytest.fixture
def start(mcpprobe, server):
    started = []

    def start(*options):
        if "--signed-in" in options:
            log_in(mcpprobe, server.url)
        started.append(Proxied(mcpprobe, server.url, *options))
        return started[-1]

    yield start
    for proxy in started:
        proxy.process.kill()


def stderr_of(mcpprobe, proxy):
    proxy.process.terminate()
    return mcpprobe.finish(proxy.process).err


def python_client(url):
    async def tools():
        async with Client(url) as client:
            return [tool.name for tool in (await client.list_tools()).tools]

    return asyncio.run(tools())


def typescript_client(url):
    if not shutil.which("npm"):
        pytest.skip("npm is needed to install this client")
    modules = npm_install(*SERVERS["typescript-1"].specs)
    command = ["node", ROOT / "tests/support/typescript_client.cjs", modules, url]
    return subprocess.check_output(command, text=True, timeout=60).split()


@pytest.mark.slow
@pytest.mark.parametrize("client", [python_client, typescript_client])
def test_a_real_client_works_across_a_renewal(mcpprobe, protected, start, client):
    proxy = start("--signed-in")
    assert "echo" in client(proxy.url)
    protected.access.clear()
    assert "echo" in client(proxy.url)
    assert protected.grants == ["authorization_code", "refresh_token"]
    recording, path_secret = proxy.stop(), urlsplit(proxy.url).path.split("/")[1]
    assert "tools/list" in recording
    assert not any(secret in recording for secret in [*protected.issued, path_secret])
    assert mcpprobe("show", proxy.file).status == 0


@pytest.mark.slow
def test_the_token_needs_the_secret_path_and_goes_to_mcp_alone(server, start):
    proxy = start("--signed-in")
    secret = urlsplit(proxy.url).path.split("/")[1]
    server.requests.clear()
    for path in ("/mcp", f"/{secret[:-1]}/mcp", f"/{'0' * len(secret)}/mcp"):
        assert proxy.ask(path=path).status == 404
    assert not server.requests
    proxy.ask(path=f"/{secret}/other")
    assert proxy.ask(headers={"authorization": "Bearer the-client's"}).status == 200
    seen = [(each.path, "authorization" in each.headers) for each in server.requests]
    assert seen == [("/other", False), ("/mcp", True)]


def test_a_reference_keeps_the_secret_only_on_the_servers_origin():
    url, seen_as = httpx2.URL("https://a.invalid/sse"), httpx2.URL("http://127.0.0.1:1/s/sse")
    urls = UrlRewriter(HttpTarget(str(url)), "s")
    assert urls.rewrite_reference(b"/post?a", url, seen_as) == b"http://127.0.0.1:1/s/post?a"
    assert urls.rewrite_reference(b"https://b.invalid/", url, seen_as) == b"https://b.invalid/"


@pytest.mark.slow
def test_a_lapsed_sign_in_is_told_once_and_can_be_renewed(mcpprobe, protected, server, start):
    proxy = start("--signed-in", "--no-mask")
    protected.access.clear()
    protected.refresh.clear()
    assert [proxy.ask().status, proxy.ask().status] == [401, 401]
    log_in(mcpprobe, server.url)
    assert proxy.ask().status == 200
    said = stderr_of(mcpprobe, proxy)
    assert said.count("mcpprobe login") == 1
    assert not any(token in said + proxy.file.read_text() for token in protected.issued)


def test_usage(mcpprobe, server):
    run = mcpprobe("record", "--listen", 0, "--signed-in", "-s", server.url)
    assert (run.status, f"mcpprobe login -s {server.url}" in run.err) == (2, True)
    assert mcpprobe("record", "--signed-in", "--", "true").status == 2


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["http", "sse"])
def test_without_the_option_the_cause_is_named_once(mcpprobe, start, transport):
    proxy = start()
    for _ in range(2):
        mcpprobe("tools", "--transport", transport, "-s", proxy.url)
    assert stderr_of(mcpprobe, proxy).count("--signed-in") == 1
    shown = mcpprobe("show", proxy.file)
    assert (shown.status != 0, shown.out.count("--signed-in")) == (True, 1)


def test_a_client_with_its_own_token_is_left_alone(mcpprobe, protected, start):
    proxy, protected.access["its-own-token"] = start(), ""
    listing = b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}'
    assert proxy.ask(listing).status == 401
    assert b"echo" in proxy.ask(listing, {"authorization": "Bearer its-own-token"}).read()
    proxy.stop()
    assert "--signed-in" not in mcpprobe("show", proxy.file).out
