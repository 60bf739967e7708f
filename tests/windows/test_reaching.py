import socket
import ssl
from types import SimpleNamespace

import trustme
import truststore

from mcpprobe.connect.http.tls import anonymous_context
from mcpprobe.model.target import HttpTarget


def test_a_refused_connection_is_named(mcpprobe):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unlistening.getsockname()[1]}/mcp"
        error = mcpprobe("tools", "--json", "-s", url).error
    assert "Connection refused" in error["message"]


def test_cacert_adds_to_the_authorities_of_the_system(mcpprobe, web, tmp_path):
    authority, file = trustme.CA(), str(tmp_path / "ca.pem")
    authority.cert_pem.write_to_path(file)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", common_name="127.0.0.1").configure_cert(tls)
    url = web(lambda request: request.respond(403), tls).url
    trusted = anonymous_context(HttpTarget(url, cacert=file)).get_ca_certs(binary_form=True)
    assert set(trusted) & {certificate for certificate, *_ in ssl.enum_certificates("ROOT")}
    assert mcpprobe("tools", "--json", "-s", url).error["cause"] == "tls-failed"
    assert mcpprobe("tools", "--json", "-s", url, "--cacert", file).error["cause"] == "forbidden"


def test_for_macos_cacert_keeps_the_context_that_asks_the_system(tmp_path, monkeypatch):
    """httpx2 makes the same kind of context here as it does there."""
    monkeypatch.setattr("mcpprobe.connect.http.tls.sys", SimpleNamespace(platform="darwin"))
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    trustme.CA().cert_pem.write_to_path(file := str(tmp_path / "ca.pem"))
    context = anonymous_context(HttpTarget("https://127.0.0.1/mcp", cacert=file))
    assert type(context) is truststore.SSLContext
