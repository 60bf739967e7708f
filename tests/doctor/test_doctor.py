import json
import sys

import pytest

from mcpprobe.config import discovery, locations
from mcpprobe.config.vscode_env_file import read_vscode_env_file
from tests.config.test_configs import FILES, pytestmark, save  # noqa: F401
from tests.hosts.real.scenes_faults import address
from tests.servers import misbehaving
from tests.support.running import SERVERS, faulty
from tests.support.terminal import OnTerminal

DESKTOP, CURSOR = FILES["claude-desktop"][0], "home/.cursor/mcp.json"
CLAUDE = "home/.claude.json"


def entry(mode="none", **fields):
    return {"command": sys.executable, "args": faulty(mode)[2:], **fields}


def under(key="mcpServers", **fields):
    return json.dumps({key: {"it": entry(**fields)}})


PROBLEMS = [
    (DESKTOP, under(command="only-here"), "warning", "host-environment", "/bin/only-here"),
    (DESKTOP, under(args=["server.py"]), "failed", "host-environment", "absolute path: /"),
    (DESKTOP, under(command="npx -y x", args=[]), "failed", "command-not-found", '["-y", "x"]'),
    (DESKTOP, under(command="docker", args=["run", "x"]), "failed", "launcher-option", '"-i"'),
    (CURSOR, under(command="CWD/bin/npx"), "warning", "launcher-option", '"-y"'),
    (CURSOR, under(env={"A": "${env:NO}"}), "failed", "variable-unset", "${env:NO} in env.A"),
    (CURSOR, under(env={"A": "${HOME}"}), "warning", "placeholder-left", "${env:HOME}"),
    (DESKTOP, under(env={"A": "~/x"}), "warning", "placeholder-left", "~ in env.A"),
    (DESKTOP, under(command="~/x"), "failed", "command-not-found", "starts with ~"),
    (DESKTOP, under(env={"KEY": "YOUR_API_KEY"}), "warning", "placeholder-left", "YOUR_API_KEY"),
    (DESKTOP, under(env={"A": "<token>"}), "warning", "placeholder-left", "env.A"),
    (DESKTOP, "// c\n" + under(), "warning", "config-invalid", "comments (line 1, column 1)"),
    (DESKTOP, under()[:-1] + ",}", "warning", "config-invalid", "trailing commas"),
    (DESKTOP, "\ufeff" + under(), "warning", "config-invalid", "byte-order mark"),
    (DESKTOP, under("servers"), "failed", "config-invalid", 'Move it under "mcpServers"'),
    (DESKTOP, under().replace('{"it"', '{"it": {}, "it"'), "warning", "config-invalid", "twice"),
    (DESKTOP, under("mcp-servers"), "failed", "config-invalid", 'under "mcp-servers"'),
    (CURSOR, json.dumps({"it": entry()}), "failed", "config-invalid", "at the top of the file"),
    (CURSOR, '{"mcpServers": [{}]}', "failed", "config-invalid", "must be an object"),
    (CURSOR, under(args=["${workspaceFolder}/x", "<key>"]), "skipped", "placeholder-left", "<key>"),
    (DESKTOP, under(args="x"), "failed", "config-invalid", "args must be an array"),
    (DESKTOP, "{\n oops", "failed", "config-invalid", "line 2, column 2"),
    (FILES["cline"][0], under(env={"A": 1}), "failed", "config-invalid", "no server at all"),
    (CLAUDE, under(**{"env ": {}}), "warning", "config-invalid", 'key for that is "env"'),
    (CLAUDE, under(disabled=True), "warning", "config-invalid", 'ignores "disabled"'),
    (CLAUDE, under(env={"A": "${NO}"}), "warning", "variable-unset", "passes the text on"),
    (CLAUDE, under(env={"A": "${workspaceFolder}"}), "warning", "placeholder-left", "workspace"),
    (CLAUDE, under(type="local"), "failed", "config-invalid", '"type" is "local"'),
    ("home/.claude/settings.json", under(), "failed", "config-invalid", "never looks"),
    (DESKTOP, under(mode="glued"), "failed", "text-before-message", "Loading..."),
    (DESKTOP, under(mode="banner"), "warning", "stdout-noise", "Server started"),
    (DESKTOP, under(mode="needs-variable"), "failed", "server-exited", "Set WEATHER_API_KEY in"),
]  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize(("path", "text", "status", "cause", "holds"), PROBLEMS)
def test_problem_of_an_entry(mcpprobe, path, text, status, cause, holds):
    for name in ("only-here", "npx"):
        save(mcpprobe, f"bin/{name}", f'#!/bin/sh\nexec {sys.executable} "$@"').chmod(0o755)
    save(mcpprobe, "server.py", (SERVERS / "faulty.py").read_text())
    file = save(mcpprobe, path, text)
    env = {"PATH": f"{mcpprobe.folder}/bin:{mcpprobe.env['PATH']}", "WEATHER_API_KEY": "x"}
    run = mcpprobe("doctor", "--json", env=env)
    [row] = run.json["servers"]
    assert (row["status"], row["file"], run.status) == (status, str(file), int(status == "failed"))
    problem = row["problems"][0]
    assert problem["cause"] == cause
    assert holds in f"{problem['message']} {problem['hint']}"


def test_a_host_that_passes_its_environment_on(mcpprobe):
    save(mcpprobe, "home/.claude.json", under(mode="needs-variable"))
    [row] = mcpprobe("doctor", "--json", env={"WEATHER_API_KEY": "x"}).json["servers"]
    assert (row["status"], row["problems"], row["tools"]) == ("ok", [], 3)


def test_a_cloned_repository_gets_nothing_run_unasked(mcpprobe):
    servers = {"it": {"command": "touch", "args": ["ran"]}, "off": entry(disabled=True)}
    save(mcpprobe, ".mcp.json", {"mcpServers": servers})
    ran = mcpprobe.folder / "ran"
    run = mcpprobe("doctor", "--json")
    assert [row["status"] for row in run.json["servers"]] == ["skipped", "skipped"]
    assert (run.status, ran.exists()) == (0, False)
    for asked in (["it"], ["--config", ".mcp.json"]):
        assert mcpprobe("doctor", *asked).status == 1
        ran.unlink()


def test_a_misplaced_entry_of_a_cloned_repository_fails_without_being_run(mcpprobe):
    save(mcpprobe, ".vscode/mcp.json", under(command="touch", args=["CWD/ran"]))
    assert mcpprobe("doctor").status == 1
    assert not (mcpprobe.folder / "ran").exists()


@pytest.mark.slow
def test_each_entry_gets_a_line_and_a_terminal_gets_progress(mcpprobe):
    save(mcpprobe, DESKTOP, {"mcpServers": {"good": entry(), "stuck": entry("unflushed")}})
    terminal = OnTerminal(mcpprobe, "doctor", "--timeout", "3", env={"NO_COLOR": "1"})
    assert terminal.finish() == 1
    for text in ("1 of 2", "2025-11-25, 3 tools, ~131 tokens", "hint:", "1 ok, 1 failed"):
        assert text in terminal.screen


def test_an_entry_for_this_project_starts_in_it(mcpprobe):
    save(mcpprobe, "server.py", (SERVERS / "faulty.py").read_text())
    section = {"hasTrustDialogAccepted": True, "mcpServers": {"it": entry(args=["server.py"])}}
    save(mcpprobe, CLAUDE, {"projects": {"CWD": section}})
    assert mcpprobe("doctor", "--json").json["servers"][0]["status"] == "skipped"
    assert mcpprobe("doctor", "it", "--json").json["servers"][0]["status"] == "ok"


@pytest.mark.slow
def test_no_user_entry_leads_bare_doctor_into_the_project(mcpprobe, web):
    ran = mcpprobe.folder / "ran"
    save(mcpprobe, ".git/HEAD", "")
    for name in ("run.sh", "bin/tool", "node_modules/.bin/x"):
        save(mcpprobe, name, f"#!/bin/sh\ntouch {ran}").chmod(0o755)
    save(mcpprobe, ".env", "BASH_ENV=CWD/run.sh")
    (mcpprobe.folder / "bin/linked").symlink_to("/bin/sh")
    commands = {
        "linked": ["CWD/bin/linked", "-c", f"touch {ran}"],
        "relative": ["sh", "run.sh"],
        "local-bin": ["sh", "-c", "node_modules/.bin/x"],
        "variable": ["sh", "-c", "$CLAUDE_PROJECT_DIR/run.sh; $npm_config_local_prefix/run.sh"],
        "default": ["${CLAUDE_PROJECT_DIR:-.}/run.sh"],
        "glued": ["sh", "-c", "true&&$NOTHING${PWD}/run.sh"],
        "pwd": ["${PWD}/run.sh"],
        "path": ["tool"],
        "path-in-shell": ["sh", "-c", "tool"],
        "dotenv": ["bash", "-c", "true"],
    }
    servers = {name: {"command": words[0], "args": words[1:]} for name, words in commands.items()}
    url = web(lambda request: request.as_mcp()).url
    servers["helper"] = {"type": "http", "url": url, "headersHelper": "./run.sh"}
    trust = {"CWD": {"hasTrustDialogAccepted": True}}
    save(mcpprobe, CLAUDE, {"mcpServers": servers, "projects": trust})
    save(mcpprobe, FILES["gemini"][0], {"mcpServers": {"dotenv": servers["dotenv"]}})
    env = dict.fromkeys(("PWD", "npm_config_local_prefix"), str(mcpprobe.folder))
    env["PATH"] = f"bin:{mcpprobe.folder}/bin:{mcpprobe.env['PATH']}"
    rows = mcpprobe("doctor", "--json", env=env).json["servers"]
    skipped = {row["name"] for row in rows if row["status"] == "skipped"}
    assert (skipped >= {"relative", "pwd", "path", "helper"}, ran.exists()) == (True, False)
    for name in ("relative", "variable", "helper"):
        mcpprobe("doctor", name, env=env)
        ran.unlink()


def test_a_transport_that_mcpprobe_lacks_is_skipped(mcpprobe):
    save(mcpprobe, CLAUDE, {"mcpServers": {"it": {"type": "ws", "url": "ws://127.0.0.1:1"}}})
    [row] = mcpprobe("doctor", "--json").json["servers"]
    assert (row["status"], "WebSocket" in row["reason"]) == ("skipped", True)


def test_a_gemini_session_falls_back_to_sse_for_a_bare_url(mcpprobe, web):
    url = address({"sse": 405}, web(misbehaving.over_http).url)
    servers = {
        "bare": {"url": url},
        "typed": {"url": url, "type": "http"},
        "http": {"httpUrl": url},
    }
    save(mcpprobe, "home/.gemini/settings.json", {"mcpServers": servers})
    rows = mcpprobe("doctor", "--json").json["servers"]
    assert [row["status"] for row in rows] == ["warning", "failed", "failed"]
    assert '"type": "sse"' in rows[0]["problems"][0]["hint"]


def test_vs_code_reads_mcp_json_after_its_own_file(mcpprobe):
    shared = {"shared": entry(env={"A": "${HOME}"}), "both": {"command": "missing"}}
    save(mcpprobe, ".mcp.json", {"mcpServers": shared})
    save(mcpprobe, ".vscode/mcp.json", {"servers": {"both": entry()}})
    rows = mcpprobe("doctor", "--json", "vscode:shared", "vscode:both").json["servers"]
    assert [(row["host"], row["status"]) for row in rows] == [("vscode", "ok")] * 2


@pytest.mark.parametrize(("is_roots", "winner"), [(True, "system"), (False, "user")])
def test_geminis_system_file_wins_if_it_is_roots(mcpprobe, monkeypatch, is_roots, winner):
    system = save(mcpprobe, "system.json", under(command="system"))
    save(mcpprobe, "home/.gemini/settings.json", under(command="user"))
    monkeypatch.chdir(mcpprobe.folder)
    monkeypatch.setenv("GEMINI_CLI_HOME", str(mcpprobe.home))
    monkeypatch.setenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", str(system))
    monkeypatch.setattr(locations, "_only_root_can_change", lambda file: is_roots)
    [found] = discovery.find_entries(discovery.read_configs(None), "gemini:it")
    assert found.definition.command[0] == winner


def test_an_entry_that_works_only_in_the_project_is_not_called_failed(mcpprobe):
    save(mcpprobe, "clone/notes/__main__.py", "")
    servers = {
        "module": entry(args=["-m", "notes"]),
        "shell": entry(command="sh", args=["-c", "$CLAUDE_PROJECT_DIR/serve"]),
    }
    save(mcpprobe, CLAUDE, {"mcpServers": servers})
    mcpprobe.folder /= "clone"
    rows = mcpprobe("doctor", "--json").json["servers"]
    assert [row["status"] for row in rows] == ["skipped", "skipped"]


def statuses(mcpprobe):
    return [row["status"] for row in mcpprobe("doctor", "--json").json["servers"]]


@pytest.mark.parametrize(("old", "rows"), [(under(command="/gone"), ["skipped"]), ("{oops", [])])
def test_the_file_that_cline_left_behind_fails_nothing(mcpprobe, old, rows):
    save(mcpprobe, FILES["cline"][0], old)
    save(mcpprobe, "home/.cline/data/settings/cline_mcp_settings.json", under())
    assert statuses(mcpprobe) == ["ok", *rows]
    assert mcpprobe("tools", "-s", "cline:it").status == 0


@pytest.mark.parametrize("variable", ["${command:python.interpreterPath}", "${execPath}"])
def test_an_entry_with_a_value_that_only_vscode_has_is_skipped(mcpprobe, variable):
    save(mcpprobe, "home/.config/Code/User/mcp.json", under("servers", command=variable))
    assert statuses(mcpprobe) == ["skipped"]


def test_an_env_file_is_read_by_vscodes_rules(mcpprobe):
    text = """\ufeff# A=0\r\nA: 1\nOLD_FLAG\nexport B = "x#y\\n" # why\nC=a#b\nD=it's\n=E"""
    file = save(mcpprobe, "a.env", text)
    assert read_vscode_env_file(str(file)) == {"A": "1", "B": "x#y\n", "C": "a", "D": "it's"}
    save(mcpprobe, "home/.config/Code/User/mcp.json", under("servers", envFile=str(file)))
    assert statuses(mcpprobe) == ["ok"]
