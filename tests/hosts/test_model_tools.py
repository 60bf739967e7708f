"""What each host's model gets of a list of tools, and what `tools --as` says of the rest."""

import copy
import json

import pytest

from mcpprobe.diagnose.tool_problems import tool_problems
from mcpprobe.hosts.known_hosts import host_named, hosts_deferring
from mcpprobe.hosts.tools.losses import ToolLoss, ToolLossKind
from mcpprobe.hosts.tools.model_tools import model_tools

HOSTS = ("claude-code", "codex", "gemini", "opencode", "copilot")
TEXT = {"type": "string"}
PAIR = {"type": "array", "items": [TEXT, TEXT]}
FITS = "n" * 118
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}


def obj(**properties):
    return {"type": "object", "properties": properties}


def tool(name="t", schema=None, **members):
    return {"name": name, "inputSchema": schema or obj(), **members}


def view(host, *tools, server="srv", instructions=None):
    before = copy.deepcopy(tools)
    found = model_tools(host_named(host).tools, tools, server, instructions)
    assert tools == before
    return found


def kinds(found):
    return [loss.kind.name for loss in found.losses]


@pytest.mark.parametrize(
    ("host", "sources", "names", "lost"),
    [
        ("claude-code", ["a.b", "a_b"], {"mcp__srv__a_b": "a.b"}, ["RENAMED", "NAME_CLASH"]),
        ("claude-code", [FITS, FITS + "n"], {f"mcp__srv__{FITS}": FITS}, ["LONG_NAME"]),
        ("codex", ["get-😀"], {"get__": "get-😀"}, ["RENAMED"]),
        ("gemini", ["a b", "a_b"], {"mcp_srv_a_b": "a_b"}, ["NAME_CLASH"]),
        ("gemini", ["write_file"], {}, ["RESERVED_NAME"]),
        ("gemini", ["n" * 56], {f"mcp_srv_{'n' * 22}...{'n' * 30}": "n" * 56}, ["LONG_NAME"]),
        ("opencode", ["😀"], {"srv___": "😀"}, ["RENAMED"]),
        ("copilot", ["é"], {"srv-xn--9ca": "é"}, ["RENAMED"]),
        ("copilot", ["a/b", "a.b"], {"srv-a-b": "a/b"}, ["NAME_CLASH", "RENAMED"]),
    ],
)  # fmt: skip
def test_names(host, sources, names, lost):
    found = view(host, *map(tool, sources))
    assert {each.name: each.source for each in found.tools} == names
    assert kinds(found) == lost


def test_hashes_and_numbers_keep_names_apart():
    hashed = view("codex", tool("a.b"), tool("a_b"), tool("n" * 119)).tools
    assert hashed[0].name == "a_b_7c8adfa3e172"
    assert [len(each.name) for each in hashed] == [16, 16, 118]
    numbered = view("copilot", *(tool(f"{'n' * 70}{index:02}") for index in range(11))).tools
    assert [each.name[61:] for each in numbered[:2] + numbered[9:]] == ["nnn", "nn2", "n10", "n11"]


@pytest.mark.parametrize(("length", "lost"), [(25, "LONG_NAME"), (26, "LONG_SERVER_NAME")])
def test_a_cut_may_not_reach_the_prefix(length, lost):
    assert kinds(view("gemini", tool("n" * 60), server="s" * length)) == [lost]


@pytest.mark.parametrize(
    ("host", "schema", "lost"),
    [
        ("claude-code", obj(a=PAIR), ["TUPLE_ITEMS"]),
        ("claude-code", obj(a=PAIR) | DRAFT_7, []),
        ("claude-code", obj(a={"type": "str"}), ["INVALID_SCHEMA"]),
        ("claude-code", obj(**{"$top": TEXT}), ["ODD_PROPERTY_NAME"]),
        ("claude-code", obj(a={"enum": ["m²"]}), ["VALUES_NORMALIZED"]),
        ("codex", obj(a=PAIR) | DRAFT_7, ["TUPLE_ITEMS"]),
        ("codex", obj(a=TEXT | {"required": True}), ["INVALID_SCHEMA"]),
        ("codex", obj(a=TEXT | {"title": "A", "default": None}) | DRAFT_7, []),
        ("codex", obj(a={"enum": [1, 2]}), ["TYPE_GUESSED"]),
        ("opencode", obj() | {"additionalProperties": TEXT}, ["KEYWORDS_REMOVED"]),
        ("opencode", obj() | {"additionalProperties": False}, []),
        ("gemini", obj(wait_for_previous=TEXT), ["RESERVED_PROPERTY"]),
    ],
)
def test_losses_of_a_schema(host, schema, lost):
    assert kinds(view(host, tool(schema=schema))) == lost


@pytest.mark.parametrize(
    ("host", "written", "sent"),
    [
        ("codex", {"const": "x", "default": "x"}, TEXT | {"enum": ["x"]}),
        ("codex", {"description": "Anything."}, {}),
        ("codex", obj(default=TEXT | {"format": "uri"}), obj(default=TEXT)),
        ("gemini", {"type": ["null", "string"]}, TEXT | {"nullable": True}),
        ("copilot", TEXT | {"minLength": 1}, TEXT | {"description": "{minLength: 1}"}),
        ("copilot", PAIR, {"type": "array", "items": {"anyOf": [TEXT, TEXT]}}),
    ],
)
def test_a_parameter_as_it_is_sent(host, written, sent):
    [found] = view(host, tool(schema=obj(a=written))).tools
    assert found.input_schema == obj(a=sent)


def test_a_union_at_the_root():
    first, second = obj(k=TEXT, a=TEXT) | {"required": ["k", "a"]}, obj(k={}) | {"required": ["k"]}
    union = tool(schema=obj() | {"oneOf": [first, {"$ref": "#/$defs/B"}], "$defs": {"B": second}})
    [flat], [described] = view("claude-code", union).tools, view("copilot", union).tools
    assert flat.input_schema["properties"] == {"k": {"anyOf": [TEXT, {}]}, "a": TEXT}
    assert flat.input_schema["required"] == ["k"]
    assert "exactly one of: (k, a) or (k)" in flat.description
    assert described.input_schema["properties"] == {"k": {}, "a": {}}
    assert described.input_schema["description"].startswith("{oneOf: [")


@pytest.mark.parametrize(("size", "lost"), [(5000, []), (5001, ["LARGE_SCHEMA"])])
def test_a_large_schema_loses_its_descriptions(size, lost):
    schema = obj() | {"description": ""}
    schema["description"] = "x" * (size - len(json.dumps(schema, separators=(",", ":"))))
    found = view("codex", tool(schema=schema))
    assert (kinds(found), "description" in found.tools[0].input_schema) == (lost, not lost)


def test_texts_are_cut_by_utf16_units():
    fits, long = tool("a", description="😀" * 8192), tool("b", description="😀" * 8193)
    loaded = tool("c", description="x" * 4097, _meta={"anthropic/alwaysLoad": True})
    found = view("claude-code", fits, long, loaded, instructions="i" * 4097)
    limits = [(loss.tool, loss.limit) for loss in found.losses]
    assert limits == [("b", 16_384), ("c", 4096), (None, 4096)]
    assert found.instructions == "i" * 4096 + " [cut here]"
    assert found.is_deferred
    assert not view("claude-code", loaded).is_deferred


@pytest.mark.parametrize("host", HOSTS)
def test_a_deep_recursive_schema_and_the_prefix_are_no_loss(host):
    schema = {"$ref": "#/$defs/A"}
    for _ in range(90):
        schema = obj(a=schema)
    found = view(host, tool(schema=obj(a={"$ref": "#/$defs/A"}) | {"$defs": {"A": schema}}))
    assert (len(found.tools), found.losses) == (1, [])


@pytest.mark.parametrize("kind", ToolLossKind)
def test_every_kind_has_words(kind):
    only_drops = (
        "INVALID_SCHEMA",
        "TUPLE_ITEMS",
        "LONG_SERVER_NAME",
        "EMPTY_NAME",
        "RESERVED_NAME",
    )
    drops = kind.name in (*only_drops, "NAME_CLASH")
    [problem] = tool_problems("Host", [ToolLoss(kind, "t", drops, ("name",), ("x",), 5)])
    assert problem.cause.id == ("tool-dropped" if drops else "tool-changed")


def test_the_command(mcpprobe):
    bounded = obj(a=TEXT | {"default": "x", "pattern": "^x"})
    tools = [tool("pair", obj(a=PAIR)), *(tool(f"get-{index}", bounded) for index in range(5))]
    server = mcpprobe.canned({"tools/list": {"tools": tools}})
    done = mcpprobe("tools", "--json", "--as", "codex", *server)
    model = done.json["mcpprobe/model"]
    assert (done.status, done.json["tools"], model["deferred"]) == (0, tools, True)
    first = {"name": "get_0", "source": "get-0", "description": "", "inputSchema": obj(a=TEXT)}
    assert model["tools"][0] == first
    told = [
        (kind, each["cause"])
        for line in done.err.splitlines()
        for kind, each in json.loads(line).items()
    ]
    assert told == [("warning", "tool-dropped"), ("note", "tool-changed"), ("note", "tool-changed")]
    assert "default, pattern from 5 tools" in done.err

    one = mcpprobe("tools", "get_1", "--as", "codex", *server)
    assert one.out.startswith("get_1")
    assert "call get-1 " in one.out
    assert "get-1 to get_1" in one.err
    assert "warning" not in one.err


def test_hosts_that_defer_leave_out_one_that_loads_every_tool_at_the_start():
    key = host_named("claude-code").tools.always_load_key
    assert [host.name for host in hosts_deferring([{"name": "a"}])] == ["claude-code", "codex"]
    assert [host.name for host in hosts_deferring([{"_meta": {key: True}}])] == ["codex"]
    assert hosts_deferring([]) == []
