"""What each host refuses, and that `check --host` and `tools --as` agree on it."""

import pytest

from mcpprobe.diagnose.host_refusals import describe_refusal
from mcpprobe.hosts.known_hosts import ALL_HOSTS, LIMITS
from mcpprobe.hosts.limits import Construct
from mcpprobe.hosts.refusals import ROUTINE_LOSSES, Effect, ListFault, ToolRefusal, refusals
from mcpprobe.hosts.tools.losses import ToolLossKind
from tests.servers.exemplary import BAD_TOOLS, DRAFT_7, tool, tool_with_nested

RUN_HOSTS = [host.name for host in ALL_HOSTS if host.tools]


def refusing(kind, *pages):
    return {
        host.name: each.api or each.effect
        for host in ALL_HOSTS
        for each in refusals(host, [{"tools": page} for page in pages], "srv")
        if each.kind is kind
    }


def test_each_construct_is_refused_by_some_host():
    assert {each for limits in LIMITS.values() for each in limits.refuses} == set(Construct)


def test_a_prefix_counts_only_as_far_as_the_host_keeps_it():
    assert [LIMITS[host].name.room("s" * 30) for host in ("vscode", "cursor")] == [46, 30]


def test_an_api_judges_the_schema_as_the_host_sends_it():
    assert refusing(Construct.ARRAY_WITHOUT_ITEMS, [tool_with_nested({"type": "array"})]) == {
        "gemini": "gemini-api",
        **dict.fromkeys(("gemini-api", "openai", "vscode"), Effect.REFUSED),
    }
    hosts = refusing(Construct.ROOT_COMBINATOR, BAD_TOOLS["host/root-combinator"])
    assert set(hosts) == {"anthropic", "claude-desktop", "codex", "openai", "opencode"}


def test_true_as_a_schema_loses_the_server_only_at_the_top_level():
    assert refusing(ListFault.BOOLEAN_SCHEMA, [tool_with_nested(True)]) == {}
    assert refusing(ListFault.BOOLEAN_SCHEMA, BAD_TOOLS["host/boolean-schema"]) == dict.fromkeys(
        ("gemini", "opencode"), Effect.LOSES_SERVER
    )


def test_paging_costs_one_host_the_later_tools_and_another_the_server():
    pages = [[tool(f"t{number}")] for number in range(101)]
    assert refusing(ListFault.UNREAD_PAGE, *pages[:2]) == {"gemini": Effect.DROPS_TOOL}
    assert refusing(ListFault.UNREAD_PAGE, pages[0], []) == {}
    assert refusing(ListFault.TOO_MANY_PAGES, *pages)["codex"] is Effect.LOSES_SERVER
    assert "codex" not in refusing(ListFault.TOO_MANY_PAGES, *pages[:100])


def test_every_refusal_has_words():
    for kind in {*Construct, *ListFault, *ToolLossKind} - set(ROUTINE_LOSSES):
        refusal = ToolRefusal(kind, Effect.DROPS_TOOL, details=("a", "b"), limit=1)
        assert describe_refusal(refusal, "srv").endswith("is dropped")


@pytest.mark.slow
@pytest.mark.parametrize("host", RUN_HOSTS)
def test_check_and_tools_agree_on_what_is_dropped(mcpprobe, host):
    tools = [
        *map(tool, ("fine", "a.b", "a/b", "a b", "write_file", "n" * 125)),
        tool("odd", {"properties": {"ids[]": {}}}),
        tool("invalid", {"properties": {"a": {"type": "text"}}}),
        tool("tuple", {"$schema": DRAFT_7, "properties": {"a": {"type": "array", "items": [{}]}}}),
    ]
    server = mcpprobe.canned({"tools/list": {"tools": tools}})
    model = mcpprobe("tools", "--json", "--as", host, *server).json["mcpprobe/model"]
    missing = {each["name"] for each in tools} - {each["source"] for each in model["tools"]}
    report = mcpprobe("check", "--json", "--only=host", "--host", host, *server).json
    dropped = {
        place["where"].removeprefix("tool ").partition(":")[0]
        for finding in report["findings"]
        for place in finding["places"]
        if host in place["message"].partition("the tool is dropped")[2]
    }
    assert dropped == missing != set()
    assert (host in report["summary"]["deferredBy"]) == model["deferred"]
