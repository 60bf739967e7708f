"""The shell with its lines on stdin, and its parts in process."""

import asyncio
import json

import pytest
from prompt_toolkit.document import Document

from mcpprobe.cli.shell.completer import TabCompleter
from mcpprobe.cli.shell.history import may_hold_credential
from mcpprobe.cli.shell.splitting import split_unfinished
from mcpprobe.secrets.registry import Secrets
from tests.support.running import faulty, script


def shell(mcpprobe, lines, *arguments):
    return mcpprobe("shell", *arguments, stdin="\n".join(lines).encode())


@pytest.fixture(params=["fresh", "kept"])
def named(request, mcpprobe):
    """The words that name a server, in each of the two ways."""

    def words(*server):
        if request.param == "fresh":
            return server
        assert mcpprobe("open", "it", *server).status == 0
        return ["-s", "@it"]

    yield words
    if request.param == "kept":
        mcpprobe("close", "it")


def test_lines_share_a_connection_and_have_their_own_answers(mcpprobe, named):
    lines = [
        "\ufeff# saved on Windows\r",
        "file_issue 'issue.title=A crash'\r",
        "close_issue --answer why=done",
        "close_issue",
        "read issue://{number} number=7",
        "mcpprobe call grow",
        "sprout",
        "exit",
        "grow",
    ]
    run = shell(mcpprobe, lines, *named("--elicit=decline", *script("tracker.py")))
    answers = ["Filed A crash as low.", "Closed: done.", "Left open.", "Issue 7"]
    assert run.out.splitlines() == [*answers, "Grown.", "Sprouted."]
    assert (run.status, run.err) == (0, "")


def test_each_failure_is_told_and_the_rest_runs(mcpprobe):
    refused = {
        "nope": "no tool nope",
        "tools -s other": "--server is for the whole connection",
        "tools --protocol 2025-06-18": "--protocol is for the whole connection",
        "tools -- python other.py": "A server's command is for the whole connection",
        "tools --bogus": "--bogus",
        "echo text@=-": "reads its lines from stdin",
        "echo 'text=open": "inside quotes",
        "check": "does not run in the shell",
        "trace": "trace on, trace off",
    }
    run = shell(mcpprobe, [*refused, "request ping"], "--json", *faulty())
    errors = [json.loads(line)["error"] for line in run.err.splitlines()]
    assert (run.status, run.json) == (1, {})
    for wanted, error in zip(refused.values(), errors, strict=True):
        assert wanted in error["message"] + error["hint"]


def test_options_and_tracing_end_where_they_should(mcpprobe, named):
    lines = ["tools --json", "trace on", "request ping", "trace off", "tools"]
    run = shell(mcpprobe, lines, *named(*faulty()))
    assert run.out.count('"inputSchema"') == len(
        mcpprobe("tools", "--json", *faulty()).json["tools"]
    )
    assert ("ping" in run.err, "tools/list" in run.err) == (True, False)


@pytest.mark.slow
@pytest.mark.parametrize("options", ["", "--answer=really=true"], ids=["the shell's", "its own"])
def test_an_abandoned_calls_question_is_never_accepted(mcpprobe, named, options):
    server = script("respelled.py", "asks-for-the-last")
    words = named("--answer=really=true", *mcpprobe.logged(), *server)
    run = shell(mcpprobe, ["echo --timeout=1", f"echo {options}"], "--json", *words)
    errors = [json.loads(line).get("error") for line in run.err.splitlines()]
    assert [each["cause"] for each in errors if each] == ["timeout", "input-required"]
    assert "accept" not in json.dumps(mcpprobe.received())


def test_only_a_shell_on_a_terminal_imports_the_prompts_library(mcpprobe):
    run = mcpprobe("shell", *faulty(), stdin=b"tools", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "mcpprobe.cli.shell.interpreter" in run.err
    assert "prompt_toolkit" not in run.err


@pytest.mark.parametrize(
    ("line", "is_private"),
    [
        ("sign_in user=ada password=x", True),
        ("sign_in login.apiKey:=12", True),
        ("""sign_in --args '{"login": {"pin": 12}}'""", True),
        ("""sign_in --args "{\\"secret\\": \\"x\\"}" """, True),
        ("sign_in --answer=token=x", True),
        ("sign_in 'password=left open", True),
        ("# sign_in pass''word=x", True),
        ("connect to=postgres://ada:hunter2@db/x", True),
        ("echo text=ghp_abcdefgh12345678", True),
        ("echo text=swordfish99", True),
        ("sign_in user=ada", False),
        ("ask max_tokens=5 'text=Who is it?'", False),
        ("read issue://7", False),
    ],
)
def test_what_stays_out_of_the_history(line, is_private):
    known = Secrets()
    known.add("swordfish99")
    assert may_hold_credential(line, known) == is_private


@pytest.mark.parametrize(
    ("text", "split"),
    [
        ("", ([], "", 0)),
        ("call ", (["call"], "", 0)),
        ("call 'a b' c=", (["call", "a b"], "c=", 2)),
        ("echo text='very h", (["echo"], "text=very h", 12)),
        ('echo "a ', (["echo"], "a ", 3)),
    ],
)
def test_the_word_under_the_cursor(text, split):
    assert split_unfinished(text) == split


def test_help_has_the_commands_and_only_the_options_of_a_line(mcpprobe):
    run = shell(mcpprobe, ["help", "help read", "call -h"], *faulty())
    assert (run.status, "Read a resource." in run.out) == (0, True)
    assert ("--save" in run.out, "--env-file" in run.out) == (True, False)


def test_help_and_a_line_that_cannot_be_read(mcpprobe):
    run = mcpprobe("shell", *faulty(), stdin=b"help trace\n\xff\nhelp echo\n")
    assert (run.status, "trace" in run.out, "call echo" in run.out) == (1, True, True)
    assert "Line 2" in run.err


def test_a_kept_server_is_not_restarted_from_a_shell(mcpprobe):
    assert mcpprobe("open", "it", *faulty()).status == 0
    run = shell(mcpprobe, ["restart"], "-s", "@it")
    mcpprobe("close", "it")
    assert (run.status, "Other commands share @it" in run.err) == (1, True)


def test_restart_connects_again_to_a_url(mcpprobe, web):
    server = web(lambda request: request.as_mcp())
    assert "Connected again" in shell(mcpprobe, ["restart"], "-s", server.url).err
    assert [each.rpc for each in server.requests].count("initialize") == 2


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("trace o", ["on", "off"]),
        ("exit ", []),
        ("call --no-v", ["--no-validate"]),
        ("t --meta ", []),
    ],
)
def test_what_tab_offers_without_asking_the_server(line, offered):
    async def complete():
        found = TabCompleter(None, Secrets()).get_completions_async(Document(line), None)
        return [each.text.strip() async for each in found]

    assert asyncio.run(complete()) == offered
