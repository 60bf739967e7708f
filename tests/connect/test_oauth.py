import asyncio
import shutil
import sqlite3
import urllib.request

import pytest

from mcpprobe.connect.http import oauth, sign_in_store
from mcpprobe.connect.http.clients import RemoteServer
from mcpprobe.connect.observer import Observer
from mcpprobe.model.problem import UsageError
from mcpprobe.model.target import HttpTarget, Settings
from tests.servers.protected import CLIENT_SECRET, Protected
from tests.support.running import ROOT

AS_CLIENT = ["--client-credentials", "--client-id", "ci", "--client-secret-env", "SECRET"]


@pytest.fixture
def protected():
    return Protected(client_id_metadata_document_supported=True)


@pytest.fixture
def url(web, protected):
    return web(protected).url


def log_in(mcpprobe, url, *options):
    """Sign in as a person does where there is no browser: by opening the printed address."""
    process = mcpprobe.start("login", "--json", "-s", url, *options)
    address = process.stderr.readline().decode().partition("open: ")[2]
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address).close()
    return mcpprobe.finish(process), address


def test_login_use_and_logout(mcpprobe, protected, url):
    before = mcpprobe("tools", "--json", "-s", url)
    assert (before.status, before.error["evidence"]["login"]) == (6, f"mcpprobe login -s {url}")
    login, _ = log_in(mcpprobe, url, "--scope", "a b")
    assert (login.json["signedIn"], login.json["scopes"]) == (True, ["a", "b"])
    assert all(path.stat().st_mode & 0o077 == 0 for path in mcpprobe.home.glob("*/*/mcpprobe/**/*"))
    listed = mcpprobe("tools", "--trace", "-s", url)
    assert listed.status == 0
    assert not any(token in login.out + listed.err for token in protected.issued)
    assert mcpprobe("logout", "--json", "-s", url).json["revoked"]
    assert set(protected.revoked) & set(protected.issued)
    assert not list(mcpprobe.home.rglob("*.sqlite3"))
    assert mcpprobe("tools", "-s", url).status == 6


@pytest.mark.slow
def test_a_new_token_that_is_refused_is_no_sign_in(mcpprobe, protected, web):
    def forgetful(request):
        protected.access.clear()
        protected(request)

    error = log_in(mcpprobe, web(forgetful).url)[0].error
    assert "the server refused it" in error["message"]
    assert "mcpprobe login" not in error["hint"]


@pytest.mark.slow
def test_each_login_registers_afresh(mcpprobe, protected, web):
    server = web(protected)
    assert [log_in(mcpprobe, server.url)[0].status for _ in range(2)] == [0, 0]
    assert [each.route for each in server.requests].count("/registration") == 2


def test_a_callback_elsewhere_is_refused_at_once(mcpprobe, url):
    run = mcpprobe("login", "-s", url, "--client-id", "c", "--redirect-uri", "https://a.invalid/b")
    assert (run.status, "cannot listen" in run.err) == (2, True)


@pytest.mark.slow
def test_logout_fails_if_the_sign_in_stays(mcpprobe, url):
    log_in(mcpprobe, url)
    [folder] = (file.parent for file in mcpprobe.home.rglob(sign_in_store.FILE))
    # Permissions would not stop root, but a linked folder is never deleted.
    folder.symlink_to(folder.rename(mcpprobe.home / "elsewhere"))
    assert mcpprobe("logout", "--json", "-s", url).error["cause"] == "write-failed"


def test_the_browser_is_opened(mcpprobe, url):
    browser = "python -c 'import sys, urllib.request as r; r.urlopen(sys.argv[1])' %s"
    assert "Signed in" in mcpprobe("login", "-s", url, env={"BROWSER": browser}).out


@pytest.mark.slow
def test_parallel_commands_refresh_once(mcpprobe, protected, url):
    log_in(mcpprobe, url)
    protected.access.clear()
    processes = [mcpprobe.start("tools", "-s", url) for _ in range(4)]
    assert [mcpprobe.finish(process).status for process in processes] == [0] * 4
    assert protected.grants == ["authorization_code", "refresh_token"]


@pytest.mark.slow
def test_a_lapsed_sign_in_asks_for_login_and_waits_for_nobody(mcpprobe, protected, url):
    log_in(mcpprobe, url)
    protected.access.clear()
    protected.refresh.clear()
    run = mcpprobe("tools", "--json", "-s", url, env={"BROWSER": "touch opened %s"})
    assert (run.status, run.error["cause"]) == (6, "auth-required")
    assert not any(token in run.err for token in protected.issued)
    assert not (mcpprobe.folder / "opened").exists()


@pytest.mark.slow
def test_a_further_scope(mcpprobe, protected, url):
    protected.scope_for_calls = "write"
    log_in(mcpprobe, url, "--scope", "read", "--client-id", "mine")
    error = mcpprobe("call", "echo", "--json", "-s", url).error
    assert (error["cause"], error["evidence"]["scope"]) == ("forbidden", "write")
    login, address = log_in(mcpprobe, url, "--scope=write")
    assert (login.json["scopes"], "client_id=mine" in address) == (["read", "write"], True)
    assert mcpprobe("call", "echo", "-s", url).status == 0


@pytest.mark.slow
def test_a_client_metadata_document(mcpprobe, url):
    login, address = log_in(mcpprobe, url, "--client-metadata-url", "https://app.invalid/c.json")
    assert (login.status, "client_id=https%3A%2F%2Fapp.invalid" in address) == (0, True)


def test_client_credentials(mcpprobe, protected, url):
    secret = {"SECRET": CLIENT_SECRET}
    assert mcpprobe("login", "-s", url, *AS_CLIENT, env=secret).status == 0
    stored = b"".join(file.read_bytes() for file in mcpprobe.home.rglob("*.*") if file.is_file())
    assert CLIENT_SECRET.encode() not in stored
    assert mcpprobe("tools", "-s", url).status == 0
    protected.access.clear()
    assert "set SECRET" in mcpprobe("tools", "-s", url).err
    assert mcpprobe("tools", "-s", url, env=secret).status == 0


@pytest.mark.slow
@pytest.mark.parametrize("resource", ["{origin}", "{origin}/"])
def test_client_credentials_for_a_whole_origin(mcpprobe, protected, web, resource):
    protected.resource, server, secret = resource, web(protected), {"SECRET": CLIENT_SECRET}
    assert mcpprobe("login", "-s", server.url, *AS_CLIENT, env=secret).status == 0
    protected.access.clear()
    assert mcpprobe("tools", "-s", server.url, env=secret).status == 0
    asked = [each.form["resource"] for each in server.requests if each.route == "/token"]
    assert asked == [resource.format(origin=server.origin)] * 2


@pytest.mark.parametrize("resource", ["{origin}/other", "https://other.invalid/mcp"])
def test_no_token_is_got_for_another_resource(mcpprobe, protected, url, resource):
    protected.resource = resource
    run = mcpprobe("login", "-s", url, *AS_CLIENT, env={"SECRET": CLIENT_SECRET})
    assert (run.status, protected.grants) == (6, [])
    assert f"'{resource.format(origin=url.removesuffix('/mcp'))}'" in run.err
    assert f"'{url}'" in run.err


def test_another_issuer_in_the_metadata(mcpprobe, web):
    server = web(Protected(issuer="https://inner.invalid"))
    error = mcpprobe("login", "--json", "-s", server.url).error
    assert f"'{server.origin}' has a different issuer, 'https://inner.invalid'" in error["message"]
    assert "public URL" in error["hint"]


def test_a_client_of_another_issuer(mcpprobe, protected, web):
    server, other = web(protected), web(protected)
    run = mcpprobe("login", "-s", server.url, "--client-id=mine", "--issuer", other.origin)
    assert (run.status, f"'{server.origin}'" in run.err, other.origin in run.err) == (6, True, True)


def test_another_issuer_in_the_callback(mcpprobe, protected, web):
    def authorization(request):
        query = f"code=c&state={request.form['state']}&iss=https://inner.invalid"
        request.respond(302, location=f"{request.form['redirect_uri']}?{query}")

    protected.authorization, server = authorization, web(protected)
    login, _ = log_in(mcpprobe, server.url)
    assert f"'{server.origin}', but 'https://inner.invalid'" in login.error["message"]


def test_headers_pass_a_gateway_at_every_step(mcpprobe, protected, web):
    def gateway(request):
        has_key = request.headers.get("x-tenant", "").encode("latin-1") == "Zürich".encode()
        return protected(request) if has_key else request.respond(403)

    given = ["-s", web(gateway).url, "-H", "X-Tenant: Zürich", "-H", "Content-Type: text/plain"]
    secret = {"SECRET": CLIENT_SECRET}
    assert mcpprobe("login", *given, *AS_CLIENT, env=secret).status == 0
    protected.access.clear()
    assert mcpprobe("tools", *given, env=secret).status == 0
    assert mcpprobe("logout", "--json", *given).json["revoked"]


@pytest.mark.slow
def test_headers_do_not_reach_a_foreign_authorization_server(mcpprobe, protected, web):
    server, foreign = web(protected), web(protected)
    protected.issuer = foreign.origin
    login, _ = log_in(mcpprobe, server.url, "-H", "Cookie: gate=unbarred")
    assert login.json["issuer"] == foreign.origin
    assert {each.headers["cookie"] for each in server.requests} == {"gate=unbarred"}
    assert {each.headers["cookie"] for each in foreign.requests} == {None}


def test_a_wrong_secret(mcpprobe, url):
    assert mcpprobe("login", "-s", url, *AS_CLIENT, env={"SECRET": "wrong"}).status == 6


def test_only_a_web_address_is_opened(mcpprobe, web):
    url = web(Protected(authorization_endpoint="file:///etc/passwd")).url
    run = mcpprobe("login", "-s", url, env={"BROWSER": "touch opened %s"})
    assert (run.status, "open:" in run.err) == (6, False)
    assert not (mcpprobe.folder / "opened").exists()


def test_login_needs_an_http_server(mcpprobe):
    assert [mcpprobe("login", *server).status for server in ([], ["--", "x"])] == [2, 2]


def test_a_sign_in_of_format_1_still_opens(tmp_path, monkeypatch):
    """The stored URL has a port that a test cannot count on, so no request is made."""
    fixture, url = ROOT / "tests" / "fixtures" / "sign-in-1", "http://127.0.0.1:8765/mcp"
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    folder = tmp_path / "mcpprobe" / "sign-ins" / "1b7156850c13908ede5d663f65a9c406"
    shutil.copytree(fixture, folder)
    sqlite3.connect(folder / "oauth.sqlite3").executescript((fixture / "oauth.sql").read_text())
    auth = oauth.user_auth(
        RemoteServer(HttpTarget(url), Settings(), Observer()), sign_in_store.SignIn.load(url)
    )
    tokens = asyncio.run(auth.get_tokens())
    assert (tokens.access_token, tokens.refresh_token) == ("access", "refresh")
    assert (tokens.client.client_id, tokens.scopes) == ("mine", ("read",))


@pytest.mark.slow
def test_metadata_with_no_pkce_method_needs_the_users_word(mcpprobe, protected, url):
    protected.metadata["code_challenge_methods_supported"] = []
    error = mcpprobe("login", "--json", "-s", url).error
    assert "code_challenge_methods_supported" in error["message"]
    assert "--assume-pkce" in error["hint"]
    run, address = log_in(mcpprobe, url, "--assume-pkce")
    assert (run.status, "code_challenge_method=S256" in address) == (0, True)
    protected.metadata["code_challenge_methods_supported"] = ["plain"]
    assert "must support S256" in mcpprobe("login", "-s", url, "--assume-pkce").err


def test_check_asks_an_issuer_elsewhere_for_pkce_and_sends_it_no_header(mcpprobe, protected, web):
    issuer = web(Protected(code_challenge_methods_supported=None))
    protected.issuer = issuer.origin
    run = mcpprobe("check", "--json", "--only", "auth", "-H", "X-Key: a", "-s", web(protected).url)
    assert "auth/pkce" in [finding["rule"] for finding in run.json["findings"]]
    assert {(each.command, each.headers["x-key"]) for each in issuer.requests} == {("GET", None)}


@pytest.mark.slow
def test_a_parent_resource_serves_for_a_sign_in_and_its_renewal(mcpprobe, protected, web):
    def below(request):
        request.route = request.route.removesuffix("/readonly")
        protected(request)

    url = f"{web(below).url}/readonly"
    assert log_in(mcpprobe, url)[0].status == 0
    protected.access.clear()
    assert mcpprobe("tools", "-s", url).status == 0
    assert protected.grants == ["authorization_code", "refresh_token"]


def test_a_sign_in_of_a_later_format_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    folder = sign_in_store.folder_for(url := "http://127.0.0.1:1/mcp")
    folder.mkdir(parents=True)
    (folder / "client.json").write_text('{"format": 99}')
    with pytest.raises(UsageError, match="not a sign-in that this version"):
        sign_in_store.SignIn.load(url)
