"""What nginx does to a healthy server, and what mcpprobe says of it."""

import socket

import pytest

from tests.support.certificates import CLIENT, STRANGER, TRUST, write_certificates
from tests.support.running import said

pytestmark = pytest.mark.slow

either_transport = pytest.mark.parametrize("path", ["mcp", "sse"])


def passing(origin, directives=""):
    return f"location / {{ proxy_pass {origin}; {directives} }}"


def failure(mcpprobe, url, *command):
    return mcpprobe(*(command or ["tools"]), "--json", "-s", url).error


@either_transport
def test_a_healthy_proxy_draws_no_word(mcpprobe, nginx, upstream, path):
    run = mcpprobe("call", "echo", "text=hi", "-s", f"{nginx(passing(upstream(path)))}/{path}")
    assert (run.status, run.out, run.err) == (0, "hi\n", "")


@pytest.mark.parametrize("name", ["python", "everything"])
def test_the_endpoint_lacks_the_prefix(mcpprobe, nginx, upstream, name):
    origin = nginx(
        f"location /team/ {{ proxy_pass {upstream('sse', name)}/; proxy_buffering off; }}"
    )
    error = failure(mcpprobe, f"{origin}/team/sse")
    assert (error["cause"], error["evidence"]["pageBy"]) == ("http-status", "nginx")
    assert error["hint"].index("prefix /team") < error["hint"].index("worker")


@either_transport
def test_the_prefix_is_passed_on(mcpprobe, nginx, upstream, path):
    origin = nginx(f"location /team/ {{ proxy_pass {upstream(path)}; }}")
    assert "passes the prefix /team on" in failure(mcpprobe, f"{origin}/team/{path}")["hint"]
    assert "page is nginx's own" in failure(mcpprobe, f"{origin}/{path}")["message"]


def test_a_redirect_drops_the_prefix(mcpprobe, nginx, upstream):
    rules = f"proxy_pass {upstream('mcp')}/; proxy_set_header Host $http_host;"
    origin = nginx(f"location /team/ {{ {rules} }}")
    assert failure(mcpprobe, f"{origin}/team/mcp/")["hint"] == f"Use -s {origin}/team/mcp"


def test_a_redirect_drops_tls(mcpprobe, nginx, upstream):
    write_certificates(mcpprobe.folder)
    origin = nginx(passing(upstream("mcp"), "proxy_set_header Host $http_host;"), tls=True)
    assert "X-Forwarded-Proto" in failure(mcpprobe, f"{origin}/mcp/", "tools", *TRUST)["hint"]


@pytest.mark.parametrize("name", ["python", "everything"])
def test_buffering(mcpprobe, nginx, upstream, name):
    origin = nginx(passing(upstream("sse", name), "proxy_ignore_headers X-Accel-Buffering;"))
    error = failure(mcpprobe, f"{origin}/sse", "tools", "--timeout=2")
    assert (error["cause"], "buffering" in error["hint"]) == ("timeout", True), error


@pytest.mark.parametrize("version", ["1.0", "1.1"])
@either_transport
def test_read_timeout(mcpprobe, nginx, upstream, path, version):
    origin = nginx(passing(upstream(path), f"proxy_read_timeout 2s; proxy_http_version {version};"))
    error = failure(mcpprobe, f"{origin}/{path}", "call", "echo", "seconds=10")
    assert "proxy_read_timeout" in error["hint"], error


def test_read_timeout_before_the_headers(mcpprobe, nginx, upstream):
    url = nginx(passing(upstream("mcp"), "proxy_read_timeout 2s;")) + "/mcp"
    error = failure(mcpprobe, url, "call", "echo", "seconds=10", "--protocol=2026-07-28")
    assert (error["evidence"]["status"], "proxy_read_timeout" in error["hint"]) == (504, True)


@either_transport
def test_a_large_request(mcpprobe, nginx, upstream, path):
    (mcpprobe.folder / "big").write_text("x" * 2**21)
    url = f"{nginx(passing(upstream(path)))}/{path}"
    error = failure(mcpprobe, url, "call", "echo", "text@=big")
    assert "client_max_body_size" in error["hint"]
    assert "MiB" in error["message"]


@either_transport
def test_basic_authentication(mcpprobe, nginx, upstream, path):
    (mcpprobe.folder / "users").write_text("ann:{PLAIN}open-sesame\n")
    url = nginx(passing(upstream(path), "auth_basic team; auth_basic_user_file users;"))
    url += f"/{path}"
    hint = failure(mcpprobe, url)["hint"]
    assert ("USER:PASSWORD@" in hint, "login" in hint) == (True, False)
    assert "Check the user name" in failure(mcpprobe, url.replace("//", "//ann:wrong@"))["hint"]
    assert mcpprobe("tools", "-s", url.replace("//", "//ann:open-sesame@")).status == 0


def test_an_access_rule(mcpprobe, nginx, upstream):
    error = failure(mcpprobe, nginx(passing(upstream("mcp"), "deny all;")) + "/mcp")
    assert "nginx's access rules" in error["hint"]


def test_plain_http_to_a_tls_port(mcpprobe, nginx, upstream):
    write_certificates(mcpprobe.folder)
    url = nginx(passing(upstream("mcp")), tls=True) + "/mcp"
    assert failure(mcpprobe, url.replace("https", "http"))["hint"].endswith(f"Use -s {url}")


def test_a_dead_upstream(mcpprobe, nginx):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        origin = nginx(passing(f"http://127.0.0.1:{held.getsockname()[1]}"))
        text = said(failure(mcpprobe, f"{origin}/mcp"))
    assert all(each in text for each in ("502", "nginx's own", "Check that the server runs"))


@either_transport
def test_client_certificates(mcpprobe, nginx, upstream, path):
    write_certificates(mcpprobe.folder)
    rules = "ssl_client_certificate ca.pem; ssl_verify_client on;" + passing(upstream(path))
    url = f"{nginx(rules, tls=True)}/{path}"
    assert "--cert FILE" in failure(mcpprobe, url, "tools", *TRUST)["hint"]
    assert "refused the client" in failure(mcpprobe, url, "tools", *TRUST, *STRANGER)["hint"]
    assert mcpprobe("call", "echo", "text=hi", "-s", url, *TRUST, *CLIENT).out == "hi\n"
