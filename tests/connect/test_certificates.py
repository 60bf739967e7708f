"""Client certificates: --cert and --key."""

import json
import os
import ssl

import pytest
from cryptography.hazmat.primitives import serialization as formats

from tests.connect.test_oauth import AS_CLIENT
from tests.servers.protected import CLIENT_SECRET, Protected
from tests.support.certificates import CLIENT, STRANGER, TRUST, server_context, write_certificates
from tests.support.running import said


@pytest.fixture(autouse=True)
def folder(mcpprobe):
    write_certificates(mcpprobe.folder)
    return mcpprobe.folder


@pytest.fixture
def url(web, folder):
    return web(lambda request: request.as_mcp(), server_context(folder)).url


@pytest.mark.slow
@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_missing_refused_and_accepted(mcpprobe, web, folder, version):
    context = server_context(folder)
    context.maximum_version = version
    tools = ["tools", "--json", "-s", web(lambda request: request.as_mcp(), context).url]
    assert "--cert FILE" in mcpprobe(*tools, *TRUST).error["hint"]
    assert "refused the client certificate" in mcpprobe(*tools, *TRUST, *STRANGER).error["hint"]
    assert mcpprobe(*tools, *TRUST, *CLIENT).status == 0
    assert mcpprobe(*tools, "--insecure", *CLIENT).status == 0


def test_one_file_as_windows_saves_it(mcpprobe, url, folder):
    both = (folder / "client.pem").read_text() + (folder / "client.key").read_text()
    (folder / "both.pem").write_text(both, "utf-8-sig", newline="\r\n")
    assert mcpprobe("tools", "-s", url, *TRUST, "--cert=both.pem").status == 0


@pytest.mark.slow
def test_check_doctor_and_a_kept_connection(mcpprobe, url, folder):
    checked = mcpprobe("check", "--json", "--only=http", "-s", url, *TRUST, *CLIENT)
    assert any(each["rule"] == "http/origin" for each in checked.json["findings"])
    (folder / "c.json").write_text(json.dumps({"mcpServers": {"a": {"type": "http", "url": url}}}))
    assert mcpprobe("doctor", "--config=c.json", *TRUST, *CLIENT).status == 0
    assert mcpprobe("open", "a", "-s", url, *TRUST, *CLIENT).status == 0
    try:
        assert mcpprobe("tools", "-s", "@a").status == 0
        assert mcpprobe("tools", "-s", "@a", *CLIENT).status == 2
    finally:
        mcpprobe("close", "a")


def test_lines_to_paste_keep_the_files(mcpprobe, web, folder, url):
    protected = web(Protected(), server_context(folder)).url
    assert " ".join(CLIENT) in mcpprobe("tools", "-s", protected, *TRUST, *CLIENT).err
    assert " ".join(CLIENT) in mcpprobe("tools", "echo", "-s", url, *TRUST, *CLIENT).out
    assert " ".join(CLIENT) in mcpprobe("tools", url, *CLIENT).err


def test_a_key_given_in_place_of_a_file_is_not_repeated(mcpprobe, url):
    given = ["--cert=client.pem", "--key", "open-sesame"]
    runs = [mcpprobe("tools", *server, *given) for server in ([url], ["-s", url])]
    assert [(run.status, "open-sesame" in run.err) for run in runs] == [(2, False)] * 2


@pytest.mark.slow
def test_a_foreign_authorization_server_is_not_shown_it(mcpprobe, web, folder):
    protected, shown = Protected(), {}

    def serve(request):
        shown.setdefault(request.server, set()).add(bool(request.connection.getpeercert()))
        protected(request)

    server, foreign = (web(serve, server_context(folder, ssl.CERT_OPTIONAL)) for _ in range(2))
    protected.issuer, given = foreign.origin, ["-s", server.url, *TRUST, *CLIENT]
    assert mcpprobe("login", *given, *AS_CLIENT, env={"SECRET": CLIENT_SECRET}).status == 0
    assert mcpprobe("tools", *given).status == 0
    assert shown == {server: {True}, foreign: {False}}


@pytest.mark.parametrize(
    ("options", "holds"),
    [
        ("--key=client.key", "needs --cert"),
        ("--cert=client.pem", "holds no private key"),
        ("--cert=client.key --key=client.pem", "no PEM certificate"),
        ("--cert=client.pem --key=ca.pem", "no PEM private key"),
        ("--cert=client.pem --key=absent", "No such file"),
        ("--cert=client.pem --key=stranger.pem", "does not belong"),
        ("--cert=client.pem --key=locked.key", "encrypted"),
        ("--cert=client.pem --key=cut.key", "damaged"),
        ("--cert=pipe", "regular file"),
    ],
)
def test_a_file_that_cannot_be_used(mcpprobe, url, folder, options, holds):
    pem = (folder / "client.key").read_bytes()
    lock = formats.BestAvailableEncryption(b"passphrase")
    key = formats.load_pem_private_key(pem, None)
    locked = key.private_bytes(formats.Encoding.PEM, formats.PrivateFormat.PKCS8, lock)
    (folder / "locked.key").write_bytes(locked)
    (folder / "cut.key").write_bytes(pem[:100])
    os.mkfifo(folder / "pipe")
    run = mcpprobe("tools", "--json", "-s", url, *options.split())
    assert run.status == 2
    assert holds in said(run.error)


def test_plain_http_has_no_certificates(mcpprobe, url):
    assert "https URL" in mcpprobe("tools", "-s", url.replace("https", "http"), *CLIENT).err
