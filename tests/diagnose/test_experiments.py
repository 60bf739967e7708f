"""After a failure, mcpprobe changes one thing, tries again and says what it saw."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from mcpprobe.diagnose.validation_errors import shortened
from tests.support.running import script


def picky(mcpprobe, fault, host="claude-code"):
    starts = mcpprobe.folder / "starts"
    starts.touch()
    options = ["--json", "--as", host, "-e", f"STARTS={starts}"]
    return mcpprobe("tools", *options, *script("picky.py", fault)), starts.read_text().split()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "host", "cause", "said"),
    [
        ("roots", "claude-code", "server-exited", "does not declare roots."),
        ("elicitation", "claude-code", "server-exited", "does not declare elicitation."),
        ("discover", "claude-code", "rpc-error", "does not send server/discover first."),
        ("folder", "claude-desktop", "server-exited", "starts in this folder."),
        ("odd", "gemini", "server-exited", "answered once and failed once."),
        ("once", "gemini", "server-exited", "tried again with no change."),
    ],
)
def test_the_difference_from_a_host_is_named(mcpprobe, fault, host, cause, said):
    error = picky(mcpprobe, fault, host)[0].error
    assert error["cause"] == cause
    assert error["message"].endswith(said)
    assert error["evidence"]["tried"][0]["result"] == "answered"


@pytest.mark.parametrize(("fault", "status", "times"), [("never", 0, 1), ("always", 3, 2)])
def test_a_server_is_started_no_more_than_it_takes(mcpprobe, fault, status, times):
    run, starts = picky(mcpprobe, fault, "gemini")
    assert (run.status, len(starts)) == (status, times)


def test_doctor_starts_an_entry_that_was_not_named_in_no_project(mcpprobe):
    (starts := mcpprobe.folder / "starts").touch()
    _, command, *arguments = script("picky.py", "folder")
    entry = {"command": command, "args": arguments, "env": {"STARTS": str(starts)}}
    (mcpprobe.home / ".claude.json").write_text(json.dumps({"mcpServers": {"it": entry}}))
    run = mcpprobe("doctor")
    assert ("no settings" in run.out, "It answers" in run.out) == (True, False)


@pytest.mark.parametrize("path", ["/", "/mcp/", "/mcp/mcp"])
def test_another_path_is_found_and_gets_no_credential(mcpprobe, web, path):
    server = web(lambda it: it.as_mcp() if it.route == path else it.respond(404, "Not Found"))
    options = ["--json", "--trace-file", "t", "-H", "X-Api-Key: madeUp1Q81mLp0"]
    run = mcpprobe("tools", "-s", f"{server.url}?k=private", *options)
    assert (run.status, run.error["hint"]) == (4, f"Use -s {server.origin}{path}")
    others = [each for each in server.requests if each.route != "/mcp"]
    assert not any("x-api-key" in each.headers or "?" in each.path for each in others)
    assert f'"{server.origin}{path}"' in (mcpprobe.folder / "t").read_text()
    shown = mcpprobe("show", "t", "--json")
    assert (shown.status, "/sse" in shown.out) == (1, False)


def test_a_path_that_wants_a_sign_in_is_named(mcpprobe, web):
    server = web(lambda it: it.respond(401 if it.route == "/sse" else 404, "No"))
    assert "/sse (which wants a sign-in)" in mcpprobe("tools", "-s", server.url).err


def test_a_key_in_the_path_goes_to_no_other_path(mcpprobe, web):
    server, path = web(lambda it: it.respond(404, "No")), "/s/madeUp1Q81mLp0aWx77t/mcp"
    mcpprobe("tools", "-s", server.origin + path)
    assert {each.route for each in server.requests} == {path, "/mcp", "/sse", "/"}


def test_the_other_transport_is_named(mcpprobe, web):
    server = web(lambda it: it.as_mcp() if it.command == "POST" else it.respond(405, "No"))
    error = mcpprobe("tools", "--json", "--transport", "sse", "-s", server.url).error
    assert error["hint"] == f"Use -s {server.url} --transport http"


def test_a_redirect_to_a_404_is_not_advised(mcpprobe, web):
    def handle(it):
        it.respond(307, "", location="/mcp/") if it.route == "/mcp" else it.respond(404, "No")

    run = mcpprobe("tools", "-s", web(handle).url)
    assert ("(http-status)" in run.err, "-s " in run.err) == (True, False)


def test_a_host_opens_its_stream_with_no_session(mcpprobe, web):
    server = web(lambda it: it.as_mcp() if it.command == "POST" else it.respond(405, "No"))
    for options, methods in [([], {"POST"}), (["--as", "opencode"], {"POST", "GET"})]:
        assert mcpprobe("tools", *options, "-s", server.url).status == 0
        assert {each.command for each in server.requests} == methods


def test_a_bridge_is_left_out_and_not_tried_again(mcpprobe):
    bridge = ["mcp-remote@1.0.0", "http://127.0.0.1:9/mcp", "--header", "X-Key: madeUp1Q81mLp0"]
    server = ["--", sys.executable, "-c", "exit(1)", *bridge]
    error = mcpprobe("tools", "--json", "--as", "codex", *server).error
    assert error["message"].endswith("mcpprobe tools -s http://127.0.0.1:9/mcp -H 'X-Key: ***'")
    assert "tried" not in error["evidence"]


def test_a_missing_handshake_is_not_sent_to_handshake(mcpprobe, web):
    refusal = {"jsonrpc": "2.0", "id": 1, "error": {"code": -32601, "message": "No"}}
    url = web(lambda it: it.respond(200, refusal)).url
    assert "must answer initialize" in mcpprobe("handshake", "--json", "-s", url).error["hint"]


def test_a_refused_token_is_traced_to_its_variable(mcpprobe, web):
    options = ["--json", "--token-env", "NOTES", "-s", web(lambda it: it.respond(401, "No")).url]
    assert "from $NOTES were" in mcpprobe("tools", *options, env={"NOTES": "abcd"}).error["message"]


@pytest.mark.slow
def test_mcpprobes_own_python_is_named(mcpprobe):
    path = {"PATH": str(Path(sys.executable).parent)}
    error = mcpprobe("tools", "--json", "--", "python", "-c", "import mcp.absent", env=path).error
    assert ("mcpprobe's own" in error["message"]) == (sys.prefix != sys.base_prefix)


def test_the_line_for_a_bare_script_runs(mcpprobe):
    (mcpprobe.folder / "server.py").write_text("import runpy; runpy.run_module('mcpprobe.hello')")
    hint = mcpprobe("handshake", "--json", "server.py").error["hint"]
    assert shlex.split(hint)[-3:] == ["--", "python3", "server.py"]


def test_a_wall_from_pydantic_is_cut_to_the_member_that_was_meant():
    from typing import Literal

    from pydantic import TypeAdapter, ValidationError, create_model

    kinds = [create_model(n, method=(Literal[n], ...), size=(int, ...)) for n in ("A", "B", "C")]
    with pytest.raises(ValidationError) as raised:
        TypeAdapter(kinds[0] | kinds[1] | kinds[2]).validate_python({"method": "B"})
    assert shortened(str(raised.value)).splitlines()[1:] == ["  B.size: Field required"]


def test_a_wall_from_zod_is_cut_to_the_nearest_member():
    def issue(*path):
        return {"code": "invalid_type", "path": path, "message": "Required"}

    union = {"code": "invalid_union", "errors": [[issue("a"), issue("b")], [issue("c", 0)]]}
    assert shortened(f"Invalid: {json.dumps([union], indent=2)}") == "Invalid:\nc[0]: Required"
