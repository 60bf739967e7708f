import json
import sys

import pytest

from mcpprobe.diagnose.miswritten_arguments import argument_fault, program_fault
from mcpprobe.doctor.placeholder_advice import what_to_write
from mcpprobe.hosts.known_hosts import host_named
from tests.config.test_configs import pytestmark, save  # noqa: F401


def test_keys_are_named_with_where_they_belong(mcpprobe):
    absent = {"command": "/no/such/program"}
    expected = {
        "space": ({"command ": "x"}, '"command " has a stray space'),
        "invisible": ({"command\u200b": "x"}, r'"command\u200b" has an invisible character'),
        "case": ({"Command": "x"}, "wrong case"),
        "variable": (absent | {"API_KEY": "x"}, 'Move it into "env"'),
        "in-env": (absent | {"env": {"args": ["x"]}}, 'Move it out of "env"'),
        "name": (absent | {"env": {"KEY ": "x"}}, 'Write it as "KEY"'),
        "pasted": ({"mcpServers": {"inner": absent}}, "so that it is mcpServers.inner"),
        "late": ({"command": "docker", "args": ["run", "image", "-i"]}, "has no -i"),
    }
    servers = {name: fields for name, (fields, _) in expected.items()}
    save(mcpprobe, "home/.cursor/mcp.json", json.dumps({"mcpServers": servers}))
    rows = mcpprobe("doctor", "--json").json["servers"]
    said = {row["name"]: "{message} {hint}".format(**row["problems"][0]) for row in rows}
    for name, (_, text) in expected.items():
        assert text in said[name]


def test_a_placeholder_is_shown_with_the_hosts_own_way(mcpprobe):
    entry = 'command = "/no/such/program"\nenv = {PASSWORD = "$BOT_PASSWORD"}'
    save(mcpprobe, "home/.codex/config.toml", f"[mcp_servers.a]\n{entry}")
    problem = mcpprobe("doctor", "--json").json["servers"][0]["problems"][0]
    assert "$BOT_PASSWORD" in problem["message"]
    assert 'env_vars = ["PASSWORD"]' in problem["hint"]


@pytest.mark.parametrize(
    ("arguments", "is_complained_of", "replacement"),
    [
        (["my", "notes/a.py"], False, ["my notes/a.py"]),
        (["--file=my", "notes/a.py"], False, ["--file=my notes/a.py"]),
        (["my", "notes/b.py"], True, None),
        (['"my notes/a.py"'], True, ["my notes/a.py"]),
        (["--port 80"], True, ["--port", "80"]),
        (["--port 80"], False, None),
        (["my notes/a.py --fast"], True, ["my notes/a.py", "--fast"]),
        (["-c", "serve --fast"], True, None),
    ],
)
def test_a_guess_about_arguments_is_tested(tmp_path, arguments, is_complained_of, replacement):
    (tmp_path / "my notes").mkdir()
    (tmp_path / "my notes/a.py").touch()
    output = " ".join(arguments) if is_complained_of else ""
    fault = argument_fault(["python", *arguments], str(tmp_path), output)
    assert (fault and fault.replacement) == replacement


def test_arguments_that_an_interpreter_quotes_in_its_own_way(tmp_path):
    packed = argument_fault(["python", "-m notes"], str(tmp_path), "No module named  notes")
    assert packed.replacement == ["-m", "notes"]
    twice = ["node", "node", "a.js"]
    repeated = argument_fault(twice, str(tmp_path), f"Cannot find module '{tmp_path / 'node'}'")
    assert repeated.evidence(twice)["mended_in_entry"] == '"command": "node", "args": ["a.js"]'
    assert argument_fault(twice, str(tmp_path), "node: out of memory") is None


def test_a_program_in_quotes():
    assert program_fault([f'"{sys.executable}"'], None, None).replacement == [sys.executable]


def test_a_mended_command_has_the_form_of_its_entry(mcpprobe):
    servers = {"packed": {"type": "local", "command": [f"{sys.executable} -V"]}}
    save(mcpprobe, "home/.config/opencode/opencode.json", json.dumps({"mcp": servers}))
    hint = mcpprobe("tools", "--json", "-s", "packed").error["hint"]
    assert hint.startswith('Write it as: "command": [')


CURSOR, CODEX = "home/.cursor/mcp.json", "home/.codex/config.toml"
ABSENT = {"command": "/no/such/program"}


@pytest.mark.parametrize(
    ("file", "content", "said"),
    [
        (CURSOR, {"mcpServers": {"a": ABSENT}, "env": {}}, "The top of the file has"),
        (CURSOR, {"mcpservers": {"a": ABSENT}}, 'Write it as "mcpServers"'),
        (CURSOR, {"mcpServers": {"a": ABSENT, "env": {"A": "b"}}}, "Move it into the entry"),
        (CURSOR, {"mcpServers": {"a": {"comand": "x"}}}, '"command"'),
        ("home/.claude.json", {"mcpServers": {"a": ABSENT | {"type": "http"}}}, "For a command"),
        (CODEX, '[mcp_servers.a]\ncommand = "/no"\nenv = {args = ["x"]}', "directly below"),
    ],
)
def test_a_misplaced_key_is_named(mcpprobe, file, content, said):
    save(mcpprobe, file, content)
    assert said in " ".join(mcpprobe("doctor").out.split())


@pytest.mark.parametrize(
    ("place", "said"),
    [
        ("headers.Authorization", 'bearer_token_env_var = "KEY"'),
        ("headers.X-Key", 'env_http_headers = { "X-Key" = "KEY" }'),
        ("args[0]", "Write the value itself."),
    ],
)
def test_codex_has_its_own_ways_to_read_a_variable(place, said):
    assert said in what_to_write(host_named("codex"), "${KEY}", place)


@pytest.mark.parametrize("word", [" my notes/a.py", "my\\ notes/a.py"])
def test_what_only_a_shell_would_take_out_of_a_path(tmp_path, word):
    (tmp_path / "my notes").mkdir()
    (tmp_path / "my notes/a.py").touch()
    fault = argument_fault(["python", word], str(tmp_path), word)
    assert fault.evidence(["python", word])["mended_in_entry"] == '"my notes/a.py"'
