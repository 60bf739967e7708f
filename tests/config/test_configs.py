"""From each host's file, as people save it, to a server."""

import json
import sys

import pytest

from mcpprobe.config.locations import Machine
from mcpprobe.hosts.known_hosts import HOSTS
from tests.support.running import SERVERS
from tests.support.terminal import OnTerminal
from tests.test_completions import complete

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the files are at Linux paths")

PYTHON, SCRIPT = json.dumps(sys.executable), json.dumps(str(SERVERS / "introspect.py"))
START = f'"command": {PYTHON}, "args": [{SCRIPT}]'
CLINE = "home/.config/Code/User/globalStorage/saoudrizwan.claude-dev/settings"
# Each gives its server GOT=given. The shell has GIVEN=given.
FILES = {
    "claude-desktop": ("home/.config/Claude/claude_desktop_config.json", """
        {"globalShortcut": "", "mcpServers": {"it": {START, "env": {"GOT": "given"}}}}"""),
    "claude-code": ("home/.claude.json", """
        {"numStartups": 3, "history": ["\\ud83d"], "projects": {
          "/elsewhere": {"mcpServers": {"other": {"command": "x"}}},
          "CWD": {"mcpServers": {"it": {START, "env": {"GOT": "${NO:-given}"}}}}}}"""),
    "cursor": (".cursor/mcp.json", """
        {"mcpServers": {"it": {START, "envFile": "${workspaceFolder}${/}.env"}}}"""),
    "vscode": (".vscode/mcp.json", """
        // Shared with the team.
        {"inputs": [{"id": "key", "type": "promptString", "default": "given"}],
         "servers": {"it": {"type": "stdio", START, "env": {"GOT": "${input:key}"},},},}"""),
    "windsurf": ("home/.codeium/windsurf/mcp_config.json", """
        {"mcpServers": {"it": {START, "env": {"GOT": "${file:~/key}"}}}}"""),
    "gemini": ("home/.gemini/settings.json", """
        {"mcp": {"allowed": ["it"]},
         "mcpServers": {"it": {START, "timeout": 30000, "env": {"GOT": "$GIVEN"}}}}"""),
    "codex": ("home/.codex/config.toml", f"""
        model = "any"
        [mcp_servers.it]
        command = {PYTHON}
        args = [{SCRIPT}]
        env_vars = ["GIVEN"]
        env = {{ GOT = "given" }}"""),
    "zed": ("home/.config/zed/settings.json", f"""
        {{"theme": "One Dark", /* mine */ "context_servers": {{
          "an-extension": {{"settings": {{}}}},
          "it": {{"command": {{"path": {PYTHON}, "args": [{SCRIPT}],
                            "env": {{"GOT": "given"}}}}}}}}}}"""),
    "cline": (f"{CLINE}/cline_mcp_settings.json", """
        {"mcpServers": {"it": {START, "disabled": false, "env": {"GOT": "${env:GIVEN}"}}}}"""),
    "opencode": ("opencode.jsonc", f"""
        {{"mcp": {{"it": {{"type": "local", "command": [{PYTHON}, {SCRIPT}], "enabled": true,
                        "environment": {{"GOT": "{{env:GIVEN}}"}}}}}}}}"""),
    "copilot": ("home/.copilot/mcp-config.json", """
        {"mcpServers": {"it": {"type": "local", START, "env": {"GOT": "${GIVEN}"}}}}"""),
}  # fmt: skip


def save(mcpprobe, path, text):
    file = mcpprobe.folder / path
    file.parent.mkdir(parents=True, exist_ok=True)
    text = text if isinstance(text, str) else json.dumps(text)
    file.write_bytes(text.replace("START", START).replace("CWD", str(mcpprobe.folder)).encode())
    return file


@pytest.mark.slow
@pytest.mark.parametrize("host", [host.name for host in HOSTS])
def test_each_host_from_discovery_to_a_call(mcpprobe, host):
    file = save(mcpprobe, *FILES[host])
    save(mcpprobe, ".env", "GOT=given")
    save(mcpprobe, "home/key", "given\n")
    [row] = mcpprobe("servers", "--json").json["servers"]
    assert (row["name"], row["host"], row["file"], row["transport"]) == (
        "it",
        host,
        str(file),
        "stdio",
    )
    seen = mcpprobe("call", "count", "-s", f"{host}:it", env={"GIVEN": "given"}).json
    assert seen["env"]["GOT"] == "given"
    assert ("GIVEN" in seen["env"]) == (host == "codex")


MAC, WINDOWS = Machine("darwin", "/Users/u", {}), Machine("win32", "C:/U", {"APPDATA": "D:\\R"})


@pytest.mark.parametrize(
    ("machine", "host", "path"),
    [
        (
            MAC,
            "claude-desktop",
            "/Users/u/Library/Application Support/Claude/claude_desktop_config.json",
        ),
        (MAC, "vscode", "/Users/u/Library/Application Support/Code/User/mcp.json"),
        (MAC, "vscode", "/Users/u/Library/Application Support/Code - Insiders/User/mcp.json"),
        (MAC, "vscode", "/Users/u/Library/Application Support/Code/User/profiles/*/mcp.json"),
        (MAC, "vscode", "/Users/u/.vscode-server/data/User/mcp.json"),
        (MAC, "zed", "/Users/u/.config/zed/settings.json"),
        (MAC, "opencode", "/Users/u/.config/opencode/opencode.json"),
        (WINDOWS, "claude-desktop", r"D:\R\Claude\claude_desktop_config.json"),
        (WINDOWS, "claude-desktop", r"C:\U\AppData\Local\Packages\Claude_*\LocalCache"),
        (WINDOWS, "vscode", r"D:\R\Code\User\mcp.json"),
        (WINDOWS, "zed", r"D:\R\Zed\settings.json"),
        (WINDOWS, "cline", r"D:\R\Code\User\globalStorage\saoudrizwan.claude-dev"),
        (WINDOWS, "windsurf", r"D:\R\devin\mcp_config.json"),
        (MAC, "windsurf", "/Users/u/.config/devin/mcp_config.json"),
        (WINDOWS, "cursor", r"C:\U\.cursor\mcp.json"),
        (Machine("linux", "/h", {"CODEX_HOME": "/c"}), "codex", "/c/config.toml"),
        (Machine("linux", "/h", {"CLAUDE_CONFIG_DIR": "/c"}), "claude-code", "/c/.claude.json"),
        (Machine("linux", "/h", {"XDG_CONFIG_HOME": "/x"}), "vscode", "/x/Code/User/mcp.json"),
    ],
)
def test_paths_on_other_systems(machine, host, path):
    [row] = [each for each in HOSTS if each.name == host]
    files = machine.paths([*row.user_files, *row.former_files])
    assert any(str(file).startswith(path) for file in files)


def test_a_file_as_people_save_it(mcpprobe):
    env = '{"N": 8080, "B": true, "U": "http://x//y,}", "Z": null,}'
    save(
        mcpprobe,
        "配置/é.json",
        f'\ufeff// c\r\n{{"mcpServers": {{"it": {{START, "env": {env}}}}}}}\r\n',
    )
    seen = mcpprobe("call", "count", "-s", "it", "--config", "配置/é.json").json["env"]
    assert [seen.get(name) for name in "NBUZ"] == ["8080", "true", "http://x//y,}", None]


def test_a_broken_file_is_named_and_hides_no_other(mcpprobe):
    save(mcpprobe, *FILES["claude-desktop"])
    save(mcpprobe, ".mcp.json", "")
    save(mcpprobe, ".cursor/mcp.json", '{\n  "é": "C:\\Users"}')
    save(mcpprobe, ".codex/config.toml", "[a")
    run = mcpprobe("servers", "--json")
    assert [row["name"] for row in run.json["servers"]] == ["it"]
    places = ["mcp.json is not JSON: line 2, column 11", "line 1, column 3"]
    for warning, place in zip(run.warnings, places, strict=True):
        assert (warning["cause"], place in warning["message"]) == ("config-invalid", True)
    assert mcpprobe("tools", "-s", "it").status == 0
    assert mcpprobe("tools", "--json", "-s", "other").error["cause"] == "config-invalid"


def test_an_args_file_as_people_save_it(mcpprobe):
    save(mcpprobe, *FILES["claude-desktop"])
    save(mcpprobe, "args", '\ufeff{"name": "Ada", // who\r\n}')
    assert mcpprobe("call", "greet", "--args-file", "args").out == "Hello, Ada!\n"


def test_the_list_masks_secrets_and_starts_nothing(mcpprobe):
    arguments = ["ran", "--api-key", "secret-a", "--token=secret-b", "-e", "DB_PASSWORD=secret-c"]
    arguments += [
        "postgres://u:secret-d@h/db",
        "--header",
        "X-A: secret-e",
        "https://h/?k=secret-f",
    ]
    arguments += ["Server=x;Password=secret-k;", "root:secret-l@tcp(h)/db", "pg://u:secret-/m@h"]
    arguments += ["--headers", "X-B", "secret-n", "--header=X-C: secret-o", "-u", "me:secret-p"]
    arguments += ["--password", "-secret-q", "http://h/#token=secret-r"]
    servers = {
        "a": {"command": "touch", "args": arguments, "env": {"ANY": "secret-g"}},
        "b\x1b[2J": {
            "url": "https://u:secret-h@h.invalid/?k=secret-i",
            "headers": {"A": "secret-j"},
        },
    }
    save(mcpprobe, ".mcp.json", {"mcpServers": servers})
    for options in ([], ["--json"]):
        out = mcpprobe("servers", *options).out
        assert ("--api-key" in out, "secret-" in out, "\x1b" in out) == (True, False, False)
    assert not (mcpprobe.folder / "ran").exists()


def test_options_override_the_entry(mcpprobe):
    save(
        mcpprobe, ".mcp.json", '{"mcpServers": {"it": {START, "cwd": "no", "env": {"A": "${NO}"}}}}'
    )
    error = mcpprobe("tools", "--json", "-s", "it").error
    assert (error["cause"], "${NO} in env.A" in error["message"]) == ("variable-unset", True)
    seen = mcpprobe("call", "count", "-s", "it", "-e", "A=mine", "--cwd", "home").json
    assert (seen["env"]["A"], seen["cwd"]) == ("mine", str(mcpprobe.home))


def test_a_remote_entry(mcpprobe, web):
    server = web(lambda request: request.as_mcp())
    toml = f'[mcp_servers.it]\nurl = "{server.url}"\nbearer_token_env_var = "T"\n'
    save(mcpprobe, "any.toml", toml + 'http_headers = {A = "file", B = "file"}')
    assert (
        mcpprobe(
            "tools", "-s", "it", "--config", "any.toml", "-H", "b: mine", env={"T": "t"}
        ).status
        == 0
    )
    sent = server.requests[0].headers
    assert (sent["authorization"], sent["a"], sent["b"]) == ("Bearer t", "file", "mine")


def test_an_input_is_given_or_asked_for(mcpprobe):
    inputs = '"inputs": [{"id": "k", "description": "Your key", "password": true}]'
    save(
        mcpprobe,
        ".vscode/mcp.json",
        f'{{{inputs}, "servers": {{"it": {{START, "env": {{"K": "${{input:k}}"}}}}}}}}',
    )
    assert "--input k=VALUE" in mcpprobe("tools", "-s", "it").err
    assert mcpprobe("call", "count", "-s", "it", "--input", "k=a=b").json["env"]["K"] == "a=b"
    terminal = OnTerminal(mcpprobe, "call", "count", "-s", "it")
    terminal.expect("Your key: ")
    terminal.type("typed\n")
    assert terminal.finish() == 0
    assert (terminal.screen.count("typed"), '"K": "typed"' in terminal.screen) == (1, True)


def test_a_name_with_two_definitions_is_never_a_silent_choice(mcpprobe):
    first, second = (save(mcpprobe, *FILES[host]) for host in ("claude-desktop", "vscode"))
    for command in (["tools", "-s"], ["doctor"]):
        run = mcpprobe(*command, "it", "--json")
        assert (run.status, run.error["cause"]) == (2, "ambiguous-server")
        assert run.error["evidence"]["files"] == [str(first), str(second)]
    save(mcpprobe, ".vscode/mcp.json", '{"servers": {"it": {START, "env": {"GOT": "given"}}}}')
    assert mcpprobe("tools", "-s", "it").status == 0


def test_a_disabled_entry_is_not_started(mcpprobe):
    save(mcpprobe, ".mcp.json", '{"mcpServers": {"it": {START, "disabled": true}}}')
    assert "is disabled" in mcpprobe("tools", "-s", "it").err


def test_completion_offers_the_names(mcpprobe):
    save(
        mcpprobe,
        ".mcp.json",
        {"mcpServers": {"github": {"command": "x"}, "g$(x)": {"command": "x"}}},
    )
    assert complete(mcpprobe, "mcpprobe tools -s g") == ["github"]


def test_claude_code_switches_project_entries_off_in_its_own_file(mcpprobe):
    save(mcpprobe, ".mcp.json", '{"mcpServers": {"it": {START}}}')
    save(mcpprobe, "home/.claude.json", '{"projects": {"CWD": {"disabledMcpjsonServers": ["it"]}}}')
    assert "is disabled" in mcpprobe("tools", "-s", "it").err


@pytest.mark.parametrize(
    ("path", "host"),
    [
        ("elsewhere/.cursor/mcp.json", "cursor"),
        ("elsewhere/claude_desktop_config.json", "claude-desktop"),
        ("elsewhere/gemini-extension.json", "gemini"),
    ],
)
def test_a_file_in_an_unusual_place_is_known_by_its_path(mcpprobe, path, host):
    file = save(mcpprobe, path, {"mcpServers": {"a": {"command": "x"}}})
    [row] = mcpprobe("servers", "--json", "--config", file).json["servers"]
    assert row["host"] == host
