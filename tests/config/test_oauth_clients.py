"""`login -s NAME` signs in as the client that the entry names."""

import socket
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.config.test_configs import pytestmark, save  # noqa: F401
from tests.connect.test_oauth import log_in
from tests.servers.protected import CLIENT_SECRET, Protected


@pytest.mark.slow
def test_the_client_scopes_and_port_of_an_entry_yield_to_options(mcpprobe, web):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    oauth = {"clientId": "mine", "scopes": "a b", "callbackPort": port}
    entry = {"type": "http", "url": web(Protected()).url, "oauth": oauth}
    save(mcpprobe, ".mcp.json", {"mcpServers": {"it": entry}})
    asked = parse_qs(urlsplit(log_in(mcpprobe, "it")[1].strip()).query)
    assert (asked["client_id"], asked["scope"]) == (["mine"], ["a b"])
    assert asked["redirect_uri"] == [f"http://localhost:{port}/callback"]
    _, address = log_in(mcpprobe, "it", "--client-id", "other")
    assert ("client_id=other" in address, "localhost" in address) == (True, False)


def test_the_secret_of_an_entry_renews_tokens_and_is_not_stored(mcpprobe, web):
    url, secret = web(protected := Protected()).url, {"GIVEN": CLIENT_SECRET}
    entry = {"url": url, "auth": {"CLIENT_ID": "ci", "CLIENT_SECRET": "${env:GIVEN}"}}
    save(mcpprobe, ".cursor/mcp.json", {"mcpServers": {"it": entry}})
    login = ("login", "-s", "it", "--client-credentials")
    assert "${env:GIVEN} in auth.CLIENT_SECRET" in mcpprobe(*login).err
    assert mcpprobe(*login, env=secret).status == 0
    stored = b"".join(file.read_bytes() for file in mcpprobe.home.rglob("*.*") if file.is_file())
    assert CLIENT_SECRET.encode() not in stored
    protected.access.clear()
    assert "the entry that has the secret" in mcpprobe("tools", "-s", url).err
    renewed = mcpprobe("tools", "--trace", "-s", "it", env=secret)
    assert (renewed.status, CLIENT_SECRET in renewed.err) == (0, False)
