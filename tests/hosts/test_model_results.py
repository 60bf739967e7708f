"""What each host's model gets of a result, and what `call` and `show` say about it."""

import base64
import json
import subprocess
import sys

import pytest

from mcpprobe.diagnose.hazards import SAFE_BYTES, SAFE_LINES, host_hazards
from mcpprobe.diagnose.result_losses import total_loss_in_any_host
from mcpprobe.hosts.known_hosts import ALL_HOSTS
from mcpprobe.hosts.results import defects
from mcpprobe.hosts.results.model_result import model_result, model_rpc_error
from mcpprobe.hosts.results.rules import Defect

RULES = {host.name: host.results for host in ALL_HOSTS if host.results}
LINK = {"type": "resource_link", "uri": "demo://URI", "name": "NAME"}
FILE = {"type": "resource", "resource": {"uri": "demo://URI", "mimeType": "a/zip", "blob": "AAAA"}}
TOOLS = {"tools": [{"name": "t", "inputSchema": {"type": "object"}}]}


def image(size=60):
    data = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(size)).decode()
    return {"type": "image", "mimeType": "image/png", "data": data}


def result(*blocks, **members):
    content = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
    return {"content": content, **members}


def arrives(sent):
    return " ".join(part.picture_type or part.text for part in sent.parts)


BOTH = result("TEXT", image(), structuredContent={"a": "DATA"})


@pytest.mark.parametrize(
    ("given", "word", "hosts"),
    [
        (BOTH, "TEXT", "copilot gemini opencode"),
        (BOTH, "DATA", "claude-code codex copilot"),
        (BOTH, "image/png", "claude-code gemini opencode"),
        (BOTH | {"isError": True}, "TEXT", "claude-code copilot gemini opencode"),
        (BOTH | {"isError": True}, "DATA", "codex copilot gemini"),
        (result(structuredContent={"a": "DATA"}), "DATA", "claude-code codex copilot opencode"),
        (result(LINK), "URI", "claude-code codex gemini"),
        (result(FILE), "URI", "claude-code codex opencode"),
        (result('["TEXT"]'), "TEXT", "claude-code codex copilot opencode"),
        (result("TEXT", isError=None), "TEXT", "codex copilot"),
        (result("TEXT", {"type": "video"}), "TEXT", ""),
        (result("TEXT" + "x" * 60_000), "TEXT", "claude-code codex copilot gemini"),
        (result("x" * 60_000 + "TEXT"), "TEXT", "codex gemini"),
    ],
)
def test_which_hosts_pass_on_a_part(given, word, hosts):
    passing = [name for name in RULES if word in arrives(model_result(RULES[name], {}, given))]
    assert passing == hosts.split()


@pytest.mark.parametrize(("media_type", "is_lost"), [("application/pdf", False), ("a/zip", True)])
def test_a_file_that_some_models_read_is_not_said_to_be_lost(media_type, is_lost):
    file = {"uri": "demo://a", "mimeType": media_type, "blob": "JVBERi0="}
    sent = model_result(RULES["opencode"], {}, result({"type": "resource", "resource": file}))
    assert sent.losses
    assert sent.loses_everything is is_lost


@pytest.mark.parametrize(
    ("host", "letter", "most"),
    [
        ("claude-code", "é", 50_000),
        ("claude-code", "😀", 25_000),
        ("codex", "x", 47_964),
        ("gemini", "x", 39_959),
        ("opencode", "é", 25_600),
        ("copilot", "é", 10_240),
    ],
)
def test_a_text_is_whole_up_to_the_limit(host, letter, most):
    assert arrives(model_result(RULES[host], {}, result(letter * most))) == letter * most
    assert "[cut" in arrives(model_result(RULES[host], {}, result(letter * (most + 1))))


def test_only_some_hosts_hold_a_result_to_its_schema():
    tool = {"outputSchema": {"type": "object", "required": ["a"]}}

    def refusing(given, **era):
        return [n for n in RULES if model_result(RULES[n], tool, given, **era).loses_everything]

    assert refusing(result("TEXT")) == ["gemini", "opencode"]
    assert refusing(result('{"a": 1}')) == ["opencode"]
    assert "claude-code" in refusing(result("TEXT"), is_modern=True)


def test_only_codex_passes_on_the_data_of_an_rpc_error():
    error = {"code": -32602, "message": "No", "data": {"why": "DATA"}}
    assert [n for n in RULES if "DATA" in arrives(model_rpc_error(RULES[n], error))] == ["codex"]


@pytest.mark.parametrize(
    "usual",
    [
        result(),
        result("\n" * SAFE_LINES + "x" * (SAFE_BYTES - SAFE_LINES)),
        result("x" * SAFE_BYTES, isError=True),
        result(*["x" * 7] * (SAFE_LINES // 2)),
        result('{\n "a": 1.0}', structuredContent={"a": 1}),
        result("42", structuredContent={"result": 42}),
        result("42", structuredContent={"result": "42"}),
        result("a", '{"b": 1}', structuredContent={"result": ["a", {"b": 1}]}),
        result(structuredContent={"result": []}),
        result(structuredContent={"result": None}),
        result("No", structuredContent={"content": "No"}, isError=True),
    ],
)
def test_no_host_loses_what_the_quick_check_lets_through(usual):
    assert (host_hazards({}, usual), total_loss_in_any_host({}, usual)) == ([], None)


def test_no_cap_that_was_read_is_below_the_quick_check():
    caps = [host.limits.result.characters for host in ALL_HOSTS if host.limits.result]
    assert min(caps) > SAFE_BYTES


@pytest.mark.parametrize(
    ("given", "hosts"),
    [
        (result(LINK), ["Copilot CLI", "opencode"]),
        (result(structuredContent={"a": 1}), ["Gemini CLI"]),
        (result("TEXT", structuredContent={}), ["Claude Code", "Codex"]),
        (result("[1, 2]"), ["Gemini CLI"]),
        (result("TEXT", structuredContent={"a": "x" * 110_000}), ["Claude Code"]),
        (result("TEXT", LINK), []),
        (result(image()), []),
        (BOTH, []),
    ],
)
def test_a_warning_is_for_hosts_that_get_nothing(given, hosts):
    hazards = host_hazards({}, given)
    assert len(hazards) == bool(hosts)
    assert [h for each in hazards for h in each.evidence["hosts"]] == hosts
    assert host_hazards({}, given, is_masked=True) == []


def test_a_picture_repeated_in_the_structure_reaches_codex_as_cut_base64():
    [warning] = host_hazards({}, result(image(77_000), structuredContent=result(image(77_000))))
    assert "Codex's model gets cut base64 and no picture" in warning.message


@pytest.mark.slow
def test_call_as_a_host_prints_what_its_model_gets(mcpprobe):
    server = mcpprobe.canned({"tools/list": TOOLS, "tools/call": BOTH})
    done = mcpprobe("call", "t", "--as", "claude-code", "--strict", *server)
    assert (done.status, done.out) == (0, '[image image/png]\n{"a":"DATA"}\n')
    assert "structuredContent in place of the text" in done.err
    done = mcpprobe("call", "t", "--as", "gemini", "--json", *server)
    content = [{"type": "text", "text": "TEXT"}, {"type": "image", "mimeType": "image/png"}]
    assert json.loads(done.out) == BOTH | {"mcpprobe/model": {"content": content, "isError": False}}
    assert "no structuredContent" in json.loads(done.err)["note"]["message"]


def test_an_invalid_result_fails_though_the_host_takes_it(mcpprobe):
    server = mcpprobe.canned({"tools/list": TOOLS, "tools/call": result("TEXT", isError="no")})
    done = mcpprobe("call", "t", "--as", "copilot", *server)
    assert (done.status, done.out) == (4, "TEXT\n")


@pytest.mark.parametrize(("given", "status"), [(result("TEXT", LINK), 0), (result(LINK), 1)])
def test_only_a_total_loss_is_told_by_call_and_show(mcpprobe, tmp_path, given, status):
    trace = str(tmp_path / "trace.jsonl")
    server = mcpprobe.canned({"tools/list": TOOLS, "tools/call": given})
    called = mcpprobe("call", "t", "--strict", "--trace-file", trace, *server)
    shown = mcpprobe("show", trace)
    assert (called.status, shown.status) == (status, status)
    assert ("get no link" in called.err, "get no link" in shown.out) == (bool(status), bool(status))
    assert ("text block" in shown.out) == bool(status)


def test_a_small_result_loads_no_host():
    code = (
        "import sys; from mcpprobe.cli.commands import call;"
        f"call.host_hazards({{}}, {result('TEXT')});"
        "assert 'mcpprobe.hosts.known' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_call_of_a_tool_that_the_model_never_gets(mcpprobe):
    tools = {"tools": [TOOLS["tools"][0] | {"_meta": {"ui": {"visibility": ["app"]}}}]}
    server = mcpprobe.canned({"tools/list": tools, "tools/call": result("TEXT")})
    done = mcpprobe("call", "t", "--as", "codex", *server)
    assert (done.status, done.out) == (0, "TEXT\n")
    assert "Codex's model never gets the tool t" in done.err


@pytest.mark.parametrize(
    ("tool", "given", "defect"),
    [
        ({"execution": {"taskSupport": "required"}}, result("a"), Defect.TASK_REQUIRED),
        ({}, {}, Defect.NO_MEMBERS),
        ({}, {"content": "a"}, Defect.MALFORMED_BLOCK),
        ({}, result("a", structuredContent=[1]), Defect.NON_OBJECT_STRUCTURE),
        ({}, result(image() | {"annotations": None}), Defect.NULL_MEMBER),
    ],
)
def test_what_some_hosts_refuse_in_a_result(tool, given, defect):
    assert list(defects._defects(RULES["opencode"], tool, given, False)) == [defect]
