"""Entries that rely on what only their own host does."""

import json
import sys

import pytest

from mcpprobe.config import headers_helpers
from mcpprobe.doctor import desktop_path
from mcpprobe.hosts.known_hosts import host_named
from mcpprobe.model.target import StdioTarget
from tests.config.test_configs import FILES, pytestmark, save  # noqa: F401
from tests.support.running import SERVERS

SERVER = {"command": sys.executable, "args": [str(SERVERS / "introspect.py")]}


def doctor(mcpprobe, *words, **options):
    rows = mcpprobe("doctor", "--json", *words, **options).json["servers"]
    return {row["name"]: row for row in rows}


def statuses(rows):
    return {name: row["status"] for name, row in rows.items()}


def test_vscode_and_cline(mcpprobe, web):
    url = web(lambda request: request.as_mcp()).url
    save(mcpprobe, "home/.config/Code/User/settings.json", {"my.python": sys.executable})
    save(mcpprobe, ".vscode/settings.json", {"my": {"own": sys.executable}})
    folders = [{"path": "."}, {"name": "s", "path": str(SERVERS)}]
    save(mcpprobe, "a.code-workspace", {"folders": folders})
    servers = {
        "typed": {"type": "sse", "url": url},
        "socket": {"type": "http", "url": f"unix://{mcpprobe.folder}/s.sock#/mcp"},
        "user": SERVER | {"command": "${config:my.python}"},
        "default": SERVER | {"command": "${config:my.default}"},
        "own": SERVER | {"command": "${config:my.own}", "cwd": "${cwd}"},
        "root": SERVER | {"args": ["${workspaceFolder:s}/introspect.py", "${workspaceRoot}"]},
    }
    save(mcpprobe, "home/.config/Code/User/mcp.json", {"servers": servers})
    legacy = {"url": url, "transportType": "http", "timeout": "60"}
    save(mcpprobe, FILES["cline"][0], {"mcpServers": {"legacy": legacy}})
    assert statuses(doctor(mcpprobe)) == {
        **dict.fromkeys(("typed", "user", "legacy"), "ok"),
        **dict.fromkeys(("socket", "default", "own", "root"), "skipped"),
    }
    assert statuses(doctor(mcpprobe, "own", "root")) == {"own": "ok", "root": "ok"}


def test_headers_helpers(mcpprobe, web):
    server = web(lambda request: request.as_mcp())
    helper = json.dumps("""echo '{"X-Pass": "open-'sesame-123'"}'""")
    table = f'[mcp_servers.{{}}]\nurl = "{server.url}"\nhttp_headers_helper = {{}}\n'
    save(
        mcpprobe, FILES["codex"][0], table.format("good", helper) + table.format("bad", '"exit 3"')
    )
    entry = {"type": "http", "url": server.url, "headersHelper": "echo no"}
    save(mcpprobe, "home/.claude.json", {"mcpServers": {"lenient": entry}})
    run = mcpprobe("tools", "--trace", "-s", "good")
    assert (run.status, "open-sesame-123" in run.err) == (0, False)
    assert server.requests[0].headers["x-pass"] == "open-sesame-123"
    rows = doctor(mcpprobe)
    assert statuses(rows) == {"good": "ok", "bad": "failed", "lenient": "warning"}
    assert "exited with status 3" in rows["bad"]["problems"][0]["message"]


@pytest.mark.parametrize(("command", "fault"), [("sleep 9; true", "finish"), ("yes", "64 KiB")])
def test_a_helper_is_bounded(monkeypatch, tmp_path, command, fault):
    monkeypatch.setattr(headers_helpers, "_SECONDS", 0.5)
    with pytest.raises(headers_helpers._HelperError, match=fault):
        headers_helpers._run(command, tmp_path, {})


def test_gemini_extensions(mcpprobe):
    folder, script = "home/.gemini/extensions", (SERVERS / "faulty.py").read_text()
    entry = {"command": "${PYTHON}", "args": ["${extensionPath}${/}s.py", "none"]}
    for name in ("on", "off"):
        manifest = {"name": name, "version": "1", "mcpServers": {name: entry}}
        save(mcpprobe, f"{folder}/{name}/gemini-extension.json", manifest)
    save(mcpprobe, f"{folder}/on/s.py", script)
    save(mcpprobe, f"{folder}/on/.env", f"PYTHON={sys.executable}")
    save(mcpprobe, f"{folder}/broken/gemini-extension.json", "{")
    save(mcpprobe, f"{folder}/extension-enablement.json", {"off": {"overrides": ["!/*"]}})
    assert statuses(doctor(mcpprobe)) == {"on": "ok", "off": "skipped", None: "failed"}
    assert mcpprobe("tools", "-s", "on").status == 0


def test_an_old_node_comes_first_in_claude_desktop_on_macos(monkeypatch, tmp_path):
    old, new = (tmp_path / f".nvm/versions/node/{v}/bin/npx" for v in ("v16.0.0", "v22.0.0"))
    for file in (old, new):
        file.parent.mkdir(parents=True)
        file.write_text("#!/usr/bin/env node")
        file.chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(sys, "platform", "darwin")
    host, in_shell = host_named("claude-desktop"), StdioTarget(("npx",), {"PATH": str(new.parent)})
    in_app = desktop_path.with_app_path(host, in_shell)
    problem = desktop_path.needs_shell_path(host, in_app, in_shell, "", works_in_shell=True)
    assert (problem.is_error, f"npx is {old}" in problem.message) == (True, True)
    assert f'"command": "{new}", and "PATH": "{new.parent}"' in problem.hint
