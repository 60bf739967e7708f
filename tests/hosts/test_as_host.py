"""`--as HOST` on the connecting commands."""

import json
import sys
from dataclasses import fields

import pytest

from mcpprobe.hosts.behaviour import HostBehaviour
from mcpprobe.hosts.known_hosts import HOSTS
from tests.servers import misbehaving
from tests.servers.misbehaving import GOOD, HELLO

ONE_BAD = {"tools/list": {"result": {"tools": [GOOD, {"name": "odd", "inputSchema": {}}]}}}
CLAUDE = ["--as", "claude-code"]


def server(replies=(), **script):
    script["replies"] = dict(replies)
    return ["--", sys.executable, "-IS", misbehaving.__file__, json.dumps(script)]


def names(run):
    return [tool["name"] for tool in run.json["tools"]]


def sent(mcpprobe, *arguments):
    """What mcpprobe sends to a server that asks for roots."""
    log = mcpprobe.folder / "sent"
    asking = server(asks={"method": "roots/list"})[1:]
    run = mcpprobe(*arguments, "--", "sh", "-c", f'tee {log} | "$@"', "-", *asking)
    assert run.status == 0, run.err
    return [json.loads(line) for line in log.read_text().splitlines()]


@pytest.mark.slow
def test_claude_code_gets_more_of_server_everything(mcpprobe, published):
    assert len(names(mcpprobe("tools", "--json", *CLAUDE, *published("everything")))) == 16


@pytest.mark.skipif(sys.platform == "win32", reason="needs sh")
@pytest.mark.parametrize(
    ("host", "first", "name", "root_members"),
    [
        ("claude-code", "server/discover", "claude-code", ["uri"]),
        ("opencode", "initialize", "opencode", ["uri"]),
        ("gemini", "initialize", "gemini-cli-mcp-client", ["uri", "name"]),
    ],
)
def test_what_the_host_sends(mcpprobe, host, first, name, root_members):
    messages = sent(mcpprobe, "ping", "--as", host)
    assert messages[0]["method"] == first
    [greeting] = [each["params"] for each in messages if each.get("method") == "initialize"]
    assert greeting["clientInfo"]["name"] == name
    assert "roots" in greeting["capabilities"]
    [[root]] = [each["result"]["roots"] for each in messages if "result" in each]
    assert (root["uri"], list(root)) == (mcpprobe.folder.resolve().as_uri(), root_members)


@pytest.mark.skipif(sys.platform == "win32", reason="needs sh")
@pytest.mark.parametrize(
    ("host", "name", "revision"),
    [("codex", "codex-mcp-client", "2025-06-18"), ("copilot", "copilot-cli", "2025-11-25")],
)
def test_a_host_that_has_no_roots(mcpprobe, host, name, revision):
    messages = sent(mcpprobe, "ping", "--as", host)
    assert [each["method"] for each in messages[:2]] == ["server/discover", "initialize"]
    greeting = messages[1]["params"]
    assert (greeting["clientInfo"]["name"], greeting["protocolVersion"]) == (name, revision)
    assert "roots" not in greeting["capabilities"]
    assert [each["result"] for each in messages if "result" in each] == [{"roots": []}]


def listing(*tools, **members):
    return {"tools/list": {"result": {"tools": list(tools)}, **members}}


def pages(count):
    return {
        f"tools/list {page or ''}".strip(): {
            "result": {"tools": [GOOD | {"name": f"t{page}"}]}
            | ({"nextCursor": str(page + 1)} if page + 1 < count else {})
        }
        for page in range(count)
    }


LOOSE = {
    "initialize": {"result": HELLO | {"protocolVersion": "1.0", "capabilities": {"tools": None}}},
    **listing({"name": "a", "description": None, "inputSchema": {}}, extra=1),
}
TRUE_PROPERTY = listing(GOOD | {"inputSchema": {"type": "object", "properties": {"a": True}}})


@pytest.mark.parametrize(
    ("host", "replies", "got"),
    [
        ("codex", LOOSE, 1),
        ("copilot", LOOSE, 1),
        ("copilot", listing(GOOD, {"name": "bare", "annotations": {"readOnlyHint": "yes"}}), 2),
        ("claude-code", pages(21), 20),
        ("codex", pages(100), 100),
    ],
)
def test_what_a_host_puts_up_with(mcpprobe, host, replies, got):
    assert len(names(mcpprobe("tools", "--json", "--as", host, *server(replies)))) == got


@pytest.mark.slow
@pytest.mark.parametrize(
    ("host", "replies", "said"),
    [
        ("codex", listing(GOOD, {"name": "bare"}), "tools[1].inputSchema"),
        ("codex", pages(101), "more than 100 pages"),
        ("codex", listing(*[GOOD] * 2049), "at most 2,048"),
        ("copilot", {"server/discover": "exit"}, "does not send server/discover first"),
        ("gemini", TRUE_PROPERTY, "properties.a"),
        ("opencode", TRUE_PROPERTY, "properties.a"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.skipif(sys.platform == "win32", reason="a command line there is too short")
def test_what_loses_the_server(mcpprobe, host, replies, said):
    assert said in mcpprobe("tools", "--json", "--as", host, *server(replies)).error["message"]


def test_a_form_gets_the_answer_of_a_host_with_no_user(mcpprobe):
    form = {"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}}
    asking = server(asks={"method": "elicitation/create", "params": form})
    run = mcpprobe("tools", "--as", "copilot", "--trace", *asking)
    assert 'Copilot CLI answers "decline"' in run.err


def test_one_host_drops_a_tool_and_another_the_list(mcpprobe):
    assert names(mcpprobe("tools", "--json", *server(ONE_BAD))) == ["good", "odd"]
    run = mcpprobe("tools", "--json", *CLAUDE, *server(ONE_BAD))
    assert names(run) == ["good"]
    assert "Claude Code drops 1 tool, odd" in run.warnings[0]["message"]
    assert mcpprobe("call", "odd", *CLAUDE, *server(ONE_BAD)).status == 2
    error = mcpprobe("tools", "--json", "--as", "opencode", *server(ONE_BAD)).error
    assert "opencode refuses" in error["message"]
    assert "tools[1].inputSchema.type" in error["message"]


def test_undeclared_tools_are_not_got(mcpprobe):
    undeclared = {"initialize": {"result": HELLO | {"capabilities": {}}}}
    run = mcpprobe("tools", "--json", *CLAUDE, *server(undeclared))
    assert names(run) == []
    assert [each["cause"] for each in run.warnings] == ["capability-undeclared"]


@pytest.mark.parametrize(("host", "got"), [("gemini", ["good"]), ("opencode", ["good", "more"])])
def test_pages(mcpprobe, host, got):
    pages = {
        "tools/list": {"result": {"tools": [GOOD], "nextCursor": "2"}},
        "tools/list 2": {"result": {"tools": [GOOD | {"name": "more"}]}},
    }
    assert names(mcpprobe("tools", "--json", "--as", host, *server(pages))) == got


@pytest.mark.skipif(sys.platform == "win32", reason="kept connections need Unix sockets")
def test_a_kept_connection_keeps_its_host(mcpprobe):
    assert mcpprobe("open", "it", *CLAUDE, *server(ONE_BAD)).status == 0
    try:
        assert names(mcpprobe("tools", "--json", "-s", "@it")) == ["good"]
        assert "--as cannot change @it" in mcpprobe("tools", "-s", "@it", *CLAUDE).err
    finally:
        mcpprobe("close", "it")


@pytest.mark.skipif(sys.platform == "win32", reason="needs sh")
@pytest.mark.parametrize(
    ("host", "seen"), [("claude-desktop", "/:"), ("zed", "HERE:given"), ("cline", "HERE:")]
)
def test_a_host_whose_greeting_is_not_known(mcpprobe, host, seen):
    log, here = mcpprobe.folder / "seen", str(mcpprobe.folder.resolve())
    telling = ["--", "sh", "-c", f'echo "$(pwd -P):$GIVEN" > {log}; exec "$@"', "-", *server()[1:]]
    run = mcpprobe("tools", "--as", host, *telling, env={"GIVEN": "given"})
    assert (run.status, log.read_text().strip()) == (0, seen.replace("HERE", here))
    assert "the handshake is mcpprobe's own" in run.err


def test_a_line_to_paste_keeps_the_host(mcpprobe):
    assert "--as claude-code --" in mcpprobe("tools", "good", *CLAUDE, *server()).out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["tools", "--as", "claude-cod"], "Did you mean claude-code"),
        (["tools", *CLAUDE, "--protocol", "2025-06-18"], "--protocol cannot change"),
        (["tools", *CLAUDE, "--sample", "x"], "offers no sampling"),
        (["logout", *CLAUDE, "-s", "http://127.0.0.1:1"], "its own sign-ins"),
    ],
)
def test_where_it_cannot_apply(mcpprobe, arguments, said):
    run = mcpprobe(*arguments)
    assert run.status == 2
    assert said in run.err


@pytest.mark.parametrize("host", [host for host in HOSTS if host.behaviour], ids=lambda h: h.name)
def test_each_source_belongs_to_a_fact(host):
    assert host.behaviour.other_sources.keys() <= {each.name for each in fields(HostBehaviour)}
