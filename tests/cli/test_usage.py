import os
import re
import shlex

import pytest

from mcpprobe import __version__
from mcpprobe.cli.command_table import COMMANDS, HELP_GROUPS
from tests.support.running import faulty, script

URL = "http://127.0.0.1:1/mcp"  # Each line is refused before it connects.


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["tols"], "Did you mean 'tools'"),
        (["tools", "--jsno"], "--json"),
        (["tools", "--"], "No command follows --"),
        (["tools", "--", ""], "No command follows --"),
        (["tools", "python", "-u", "s.py"], "mcpprobe tools -- python -u s.py"),
        (["call", "t", "a=1", "npx", "-y", "s"], "mcpprobe call t a=1 -- npx -y s"),
        (["tools", "https://example.com/mcp"], "mcpprobe tools -s https://example.com/mcp"),
        (["tools", "--protocol", "1.0"], "2026-07-28"),
        (["tools", "--timeout", "-1"], "--timeout"),
        (["tools", "--max-message-size", "big"], "64MiB"),
        (["tools", "--cwd", "nowhere"], "not a folder"),
        (["tools", "-e", "NOT_SET_HERE"], "no such variable"),
        (["tools", "--env-file", "missing"], "Cannot read missing"),
        (["tools", "--trace-file", "no/such/folder"], "Cannot write"),
        (["call"], "TOOL"),
        (["call", "t", "word"], "key=value"),
        (["call", "t", "a:={"], "line 1, column 2"),
        (["call", "t", "a@=missing"], "Cannot read missing"),
        (["call", "t", "--args", "[]"], "must be a JSON object"),
        (["call", "t", "--args", "[" * 5000 + "]" * 5000], "200 levels"),
        (["call", "t", "a@=-", "b@=-"], "stdin"),
        (["call", "echo", "text=" + os.fsdecode(b"\xff"), *faulty()], "Unicode"),
        (["request", "ping", '{"a": NaN}'], "NaN"),
        (["--", "python"], "No command comes before --"),
        (["call", "t", "--answer", "a=1", "--elicit", "decline"], "sends no --answer"),
        (["call", "t", "--root", "nowhere"], "not a folder"),
        (["call", "t", "-o", "a", "--save", "b"], "-o or --save, not both"),
        (["call", "t", "--save", "/dev/null/a"], "--save /dev/null/a"),
        (["call", "t", "--args", "{}", "--args-file", "a"], "--args-file, not both"),
        (["request", "notifications/a", *faulty()], "gets no reply"),
        (["read", "a://{b}", "b=" + os.fsdecode(b"\xff"), *faulty()], "UTF-8"),
        (["check", "--only", "stdio", "--skip", "stdio"], "leave no rule"),
        (["fuzz", "--calls", "0"], "would call nothing"),
        (["versions", "--protocol", "2025-11-25"], "takes no --protocol"),
        (["ping", "--count", "0"], "1 or more"),
        (["watch", "--count", "0"], "1 or more"),
        (["replay", "-"], "must be a file"),
        (["replay", "/dev/null"], "no reply to serve"),
        (["show"], "no recording yet"),
        (["show", "missing"], "Cannot read missing"),
        (["show", "--follow", "-"], "not stdin"),
        (["shell", "--reload", ".", "-s", "@it"], "give it to mcpprobe open"),
        (["snapshot", "-o", ".", *faulty()], "it is a folder"),
        (["snapshot", "-o", "no/a", *faulty()], "folder is missing"),
        (["test", "--var", "a b=1", "."], "--var takes"),
        (["servers", "--config", "missing"], "no such file"),
        (["tools", "-e", "=a", *faulty()], "-e takes"),
        (["tools", "--", URL], f"-s {URL}"),
        (["tools", "-s", f"{URL}?key=***"], "Put the value back"),
        (["tools", "-s", URL, "-H", "Content-Length: 1"], "set for each request"),
        (["tools", "-s", URL, "--cacert", "a", "--insecure"], "--insecure, not both"),
        (["tools", "-s", URL, "--token-env", "HOME", "-H", "Authorization: a"], "not both"),
        (["record", "-s", URL, "--listen", "70000"], "takes a port"),
        (["record", "-s", URL.replace("//", "//a:b@"), "--listen=0", "--signed-in"], "replace"),
        (["login", "-s", URL, "--client-id=a", "--client-metadata-url=b"], "not both"),
        (["login", "-s", URL, "--client-credentials"], "give --client-id and"),
        (["login", "-s", URL, "--client-secret-env=HOME"], "needs --client-id"),
        (["login", "-s", URL, "--client-id=a", "--client-secret-env=UNSET"], "empty or not set"),
        (["request", "ping", '{"_meta": 1}', *faulty()], "_meta"),
    ],
)
def test_bad_input_gets_one_clear_message(mcpprobe, arguments, said):
    run = mcpprobe(*arguments)
    assert (run.status, run.out, run.err.count("error: ")) == (2, "", 1)
    assert said in run.err


def test_usage_errors_are_json_for_scripts(mcpprobe):
    error = mcpprobe("tools", "--json", "--nope").error
    assert list(error) == ["cause", "phase", "message", "hint", "evidence"]


def test_version(mcpprobe):
    assert mcpprobe("--version").out == f"mcpprobe {__version__}\n"
    assert mcpprobe.shell("python -m mcpprobe --version").stdout == f"mcpprobe {__version__}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_help_shows_examples_in_80_columns(mcpprobe, command):
    out = mcpprobe(command, "--help").out
    assert f"mcpprobe {command}" in out.partition("Examples:")[2]
    assert max(map(len, out.splitlines())) <= 80


def test_help_lists_each_command_under_its_job(mcpprobe):
    out = mcpprobe("--help").out
    sections = dict(re.findall(r"^(\S.*):\n((?:  .*\n)+)", out, re.MULTILINE))
    assert list(sections) == [*HELP_GROUPS, "Options"]
    for job, names in HELP_GROUPS.items():
        assert [line.split()[0] for line in sections[job].splitlines()] == list(names)
    assert max(map(len, out.splitlines())) <= 80


def test_help_sets_a_commands_own_options_apart(mcpprobe):
    own = mcpprobe("snapshot", "--help").out.partition("\nOptions:\n")[2].partition("\n\n")[0]
    assert re.findall(r"--[\w-]+", own) == ["--output", "--help"]


def test_help_offers_only_what_record_takes(mcpprobe):
    out = mcpprobe("record", "--help").out
    assert ("[-- COMMAND...]" in out, "--cacert" in out, "--timeout" in out) == (True, True, False)


def surroundings(mcpprobe, *options, arguments=()):
    server = script("introspect.py", *arguments)
    return mcpprobe("call", "count", *options, *server, env={"MINE": "1", "ALSO": "2"}).json


def test_the_server_gets_only_what_hosts_pass(mcpprobe):
    assert set(surroundings(mcpprobe)["env"]) == {"HOME", "PATH"}


def test_the_server_gets_what_is_asked_for(mcpprobe):
    (mcpprobe.folder / "env").write_bytes(b'\xef\xbb\xbfA="$HOME"\r\n# no\r\nexport B=file\r\n')
    options = ["--env-file", "env", "-e", "B=x=y", "-e", "MINE", "--cwd", "home"]
    seen = surroundings(mcpprobe, *options, arguments=["--json", "--", "a b", ""])
    del seen["env"]["HOME"], seen["env"]["PATH"]
    assert seen == {
        "env": {"A": "$HOME", "B": "x=y", "MINE": "1"},
        "cwd": str(mcpprobe.home),
        "argv": ["--json", "--", "a b", ""],
    }


def test_inherit_env(mcpprobe):
    assert surroundings(mcpprobe, "--inherit-env")["env"]["ALSO"] == "2"


def test_an_env_file_reaches_the_server_whole_in_any_locale(mcpprobe):
    (mcpprobe.folder / "env").write_text("A=é", encoding="utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    run = mcpprobe("call", "count", "--env-file", "env", *script("introspect.py"), env=ascii_only)
    assert run.json["env"]["A"] == "é"


def test_a_file_in_another_encoding_is_refused_with_its_place(mcpprobe):
    (mcpprobe.folder / "a.json").write_bytes('{\n"a": "é"}'.encode("cp1252"))
    run = mcpprobe("call", "t", "--args-file", "a.json")
    assert (run.status, "line 2, column 7: the text is not UTF-8" in run.err) == (2, True)


def test_a_bug_is_reported_as_one(mcpprobe):
    broken = "from mcpprobe.render import escape; escape.as_json = None"
    line = f"python -c '{broken}; from mcpprobe.__main__ import main; main()'"
    run = mcpprobe.shell(f"{line} check --junit a.xml --json {shlex.join(faulty())}")
    assert (run.returncode, "This is a bug in mcpprobe" in run.stderr) == (70, True)
    assert "ended on a bug" in (mcpprobe.folder / "a.xml").read_text()
