"""An authority from plain `openssl req -x509`, which Python 3.13 and later refuse by default."""

import shutil
import ssl
import subprocess

import pytest

from mcpprobe.connect.http.tls import anonymous_context
from mcpprobe.model.target import HttpTarget
from tests.connect.test_oauth import AS_CLIENT
from tests.record.test_proxy import Proxied
from tests.servers.protected import CLIENT_SECRET, Protected

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the authority")
_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"


@pytest.fixture
def tls(mcpprobe):
    (mcpprobe.folder / "names").write_text("subjectAltName=IP:127.0.0.1\n")
    for line in (
        f"req -x509 {_KEY} -subj /CN=authority -keyout ca.key -out ca.pem",
        f"req {_KEY} -subj /CN=server -keyout server.key -out server.csr",
        "x509 -req -in server.csr -CA ca.pem -CAkey ca.key -set_serial 1 -extfile names -out s.pem",
    ):
        subprocess.run(["openssl", *line.split()], cwd=mcpprobe.folder, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(mcpprobe.folder / "s.pem", mcpprobe.folder / "server.key")
    return context


@pytest.mark.slow
def test_it_is_trusted_when_named_and_only_for_its_host(mcpprobe, web, tls):
    url, secret = web(Protected(), tls).url, {"SECRET": CLIENT_SECRET}
    assert mcpprobe("login", "-s", url, "--cacert=ca.pem", *AS_CLIENT, env=secret).status == 0
    assert mcpprobe("tools", "-s", url, env={"SSL_CERT_FILE": "ca.pem"}).status == 0
    for refused in ([url], [url.replace("127.0.0.1", "localhost"), "--cacert=ca.pem"]):
        assert mcpprobe("tools", "--json", "-s", *refused).error["cause"] == "tls-failed"
    proxy = Proxied(mcpprobe, url, "--cacert=ca.pem")
    status = proxy.ask().status
    proxy.process.terminate()
    mcpprobe.finish(proxy.process)
    assert status == 401


def test_it_is_trusted_for_a_web_proxy(mcpprobe, web, tls):
    env = {"HTTP_PROXY": web(lambda request: request.as_mcp(), tls).origin, "NO_PROXY": ""}
    tools = ["tools", "-s", "http://server.invalid/mcp"]
    assert mcpprobe(*tools, "--cacert=ca.pem", env=env).status == 0
    assert mcpprobe(*tools, env=env).status == 3


def test_on_macos_the_file_goes_to_openssl_and_not_to_the_system(mcpprobe, tls, monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    target = HttpTarget("https://127.0.0.1", cacert=str(mcpprobe.folder / "ca.pem"))
    context = anonymous_context(target)
    assert type(context) is ssl.SSLContext
    assert ((("commonName", "authority"),),) in [c["subject"] for c in context.get_ca_certs()]
