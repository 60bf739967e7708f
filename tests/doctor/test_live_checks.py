"""`doctor` judges a running server by its own host, and speaks in the entry's terms."""

import json
import re
import sys

import pytest

from mcpprobe.diagnose.hint_tables import HINTS
from mcpprobe.model.problem import Cause, Reason
from tests.config.test_configs import pytestmark, save  # noqa: F401
from tests.support.published import SERVERS

SERVER = """
import json, sys
mode = sys.argv[1]
rows = {"type": "object", "properties": {"rows": {"type": "array"}}}
refusal = {"content": [{"type": "text", "text": "Please set NO_KEY or MY_KEY."}], "isError": True}
for line in sys.stdin:
    asked = json.loads(line)
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "s", "version": "1"}},
        "tools/list": {"tools": [] if mode == "empty" else [{"name": "t", "inputSchema": rows}]},
        "tools/call": refusal,
        "ping": None if mode == "no-ping" else {},
    }.get(asked["method"])
    reply = {"error": {"code": -32601, "message": "no"}} if result is None else {"result": result}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **reply}), flush=True)
    if mode == "exits" and asked["method"] == "tools/list":
        break
"""
FILES = {
    "claude-code": (".claude.json", "mcpServers"),
    "claude-desktop": (".config/Claude/claude_desktop_config.json", "mcpServers"),
    "cline": (".cline/data/settings/cline_mcp_settings.json", "mcpServers"),
    "codex": (".codex/config.toml", "mcp_servers"),
    "copilot": (".copilot/mcp-config.json", "mcpServers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "gemini": (".gemini/settings.json", "mcpServers"),
    "opencode": (".config/opencode/opencode.json", "mcp"),
    "vscode": (".config/Code/User/mcp.json", "servers"),
    "windsurf": (".codeium/windsurf/mcp_config.json", "mcpServers"),
}


def configure(mcpprobe, host, **entries):
    path, key = FILES[host]
    text = json.dumps({key: entries})
    if path.endswith(".toml"):
        text = "".join(
            f"[{key}.{name}]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in fields.items())
            for name, fields in entries.items()
        )
    save(mcpprobe, f"home/{path}", text)


def entry(mcpprobe, mode="plain", **fields):
    script = save(mcpprobe, "home/server.py", SERVER)
    return {"command": sys.executable, "args": [str(script), mode], **fields}


def test_each_entry_is_judged_by_its_own_host(mcpprobe):
    def it(*mode, **fields):
        return entry(mcpprobe, *mode, **fields)

    configure(mcpprobe, "vscode", rows=it())
    configure(mcpprobe, "claude-code", fine=it("no-ping"), empty=it("empty"), exits=it("exits"))
    configure(
        mcpprobe,
        "gemini",
        off=it(excludeTools=["t"]),
        ping=it("no-ping", excludeTools=["t"]),
        typo=it(includeTools=["tt"]),
    )
    found = mcpprobe("doctor", "--json").json
    assert {
        row["name"]: (row["status"], *(each["cause"] for each in row["problems"]))
        for row in found["servers"]
    } == {
        "rows": ("warning", "tool-dropped"),
        "fine": ("ok",),
        "empty": ("warning", "list-unserved"),
        "exits": ("failed", "late-crash"),
        "off": ("ok",),
        "ping": ("warning", "rpc-error"),
        "typo": ("warning", "list-unserved"),
    }
    assert [each["host"] for each in found["hosts"] if each["defersTools"]] == ["claude-code"]


@pytest.mark.parametrize(
    ("host", "fix"),
    [("codex", '"MY_KEY" to the entry\'s "env_vars"'), ("gemini", '"env", to "${MY_KEY}"')],
)
def test_a_call_that_lacks_a_variable_of_the_shell(mcpprobe, host, fix):
    configure(mcpprobe, host, it=entry(mcpprobe))
    said = " ".join(mcpprobe("call", "t", "-s", "it", env={"MY_KEY": "made-up"}).err.split())
    assert "does not pass it on" in said
    assert fix in said


OUR_OPTIONS = re.compile(
    r"(?<![\w-])(-[eHsv]|--(timeout|cwd|inherit-env|env-file|token-env|cacert|cert|key|insecure"
    r"|transport|protocol|trace|issuer|client-id|max-message-size))(?![\w-])"
)


def test_no_hint_for_an_entry_names_one_of_our_options():
    never_in_doctor = (Cause.USAGE, Cause.INPUT_REQUIRED, Reason.VARIABLE_WITHHELD)
    never_in_doctor += (Reason.TASK_WANTED,)
    texts = [hint.in_config or hint.advice for hint in HINTS if hint.kind not in never_in_doctor]
    # A container engine has an -e of its own.
    assert [text for text in texts if OUR_OPTIONS.search(text) and "{engine}" not in text] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(SERVERS.keys() - {"filesystem-zod4"}))
def test_no_host_warns_of_a_published_server(mcpprobe, published, name):
    words = published(name)
    command = words[words.index("--") + 1 :]
    for host in FILES:
        fields = {"command": command[0], "args": command[1:]}
        if host == "opencode":
            fields = {"type": "local", "command": command}
        configure(mcpprobe, host, it=fields)
    rows = mcpprobe("doctor", "--json", *(f"{host}:it" for host in FILES)).json["servers"]
    assert len(rows) == len(FILES)
    assert [(row["host"], each["message"]) for row in rows for each in row["problems"]] == []
