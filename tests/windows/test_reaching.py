import socket
import ssl

import trustme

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
