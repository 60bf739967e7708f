import json

import pytest

from tests.support.running import faulty

SECRET = "hunter2-Xq81zLp0"
META = ["--meta", "com.example/a.b=1", "--meta", 'n:={"x": [1]}']


def configure(mcpprobe):
    command, *args = map(str, faulty()[1:])
    entry = {"command": command, "args": args}
    (mcpprobe.folder / ".mcp.json").write_text(json.dumps({"mcpServers": {"mine": entry}}))


@pytest.mark.parametrize(
    ("method", "line"),
    [
        ("tools/call", ["call", "x", "--no-validate"]),
        ("tools/call", ["bench", "x", "--no-validate", "--calls", "1"]),
        ("prompts/get", ["prompt", "x", "--no-validate"]),
        ("resources/read", ["read", "x://y"]),
    ],
)
def test_meta_is_sent(mcpprobe, method, line):
    mcpprobe(*line, *META, *mcpprobe.logged(), *faulty())
    [meta] = [m["params"]["_meta"] for m in mcpprobe.received() if m.get("method") == method]
    meta.pop("progressToken", None)
    assert meta == {"com.example/a.b": "1", "n": {"x": [1]}}


def test_meta_joins_the_protocols_own_and_is_masked(mcpprobe):
    meta = ["--meta", f'com.example/auth:={{"password": "{SECRET}"}}', "--meta", f"n={SECRET}"]
    run = mcpprobe("call", "greet", f"name={SECRET}", *meta, "--protocol", "2026-07-28", "--trace")
    assert (run.status, "com.example/auth" in run.err) == (0, True)
    assert SECRET not in run.err


@pytest.mark.parametrize("pairs", [["a"], ["=1"], ["a:={"], ["a=1", "a:=1"]])
def test_bad_meta_is_refused(mcpprobe, pairs):
    run = mcpprobe("call", "greet", *(f"--meta={pair}" for pair in pairs))
    assert (run.status, "--meta" in run.err) == (2, True)


def test_the_variable_names_the_server_unless_the_line_does(mcpprobe):
    configure(mcpprobe)
    run = mcpprobe("tools", "fail", env={"MCPPROBE_SERVER": "mine"})
    assert (run.status, run.err, run.out.endswith("-s mine\n")) == (0, "", True)
    assert mcpprobe("tools", "-s", "mine", env={"MCPPROBE_SERVER": ""}).status == 0


def test_an_empty_variable_is_refused_only_where_it_is_needed(mcpprobe):
    (mcpprobe.folder / "a.json").write_text('{"tools": []}')
    empty = {"MCPPROBE_SERVER": ""}
    for line in (["tools"], ["diff", "a.json"]):
        run = mcpprobe(*line, env=empty)
        assert (run.status, "$MCPPROBE_SERVER is empty" in run.err) == (2, True)
    for line in (["diff", "a.json", "a.json"], ["doctor"]):
        assert mcpprobe(*line, env=empty).status == 0


def test_the_named_server_does_not_inherit_the_variable(mcpprobe):
    entry = {"command": "sh", "args": ["-c", 'echo "got=${MCPPROBE_SERVER-nothing}" >&2; exit 1']}
    (mcpprobe.folder / ".mcp.json").write_text(json.dumps({"mcpServers": {"mine": entry}}))
    run = mcpprobe("tools", "--inherit-env", env={"MCPPROBE_SERVER": "mine"})
    assert "got=nothing" in run.err


def test_a_kept_connection_takes_meta_and_remembers_its_host(mcpprobe):
    kept = {"MCPPROBE_SERVER": "@k"}
    assert mcpprobe("open", "k", "--as", "codex", *mcpprobe.logged(), *faulty()).status == 0
    try:
        assert "mcpprobe/model" in mcpprobe("call", "fail", "--json", *META, env=kept).json
        mcpprobe("shell", stdin=b"fail --meta n:=2\n", env=kept)
    finally:
        mcpprobe("close", "k")
    calls = [each for each in mcpprobe.received() if each.get("method") == "tools/call"]
    assert [each["params"]["_meta"]["n"] for each in calls] == [{"x": [1]}, 2]
