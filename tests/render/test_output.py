"""Traces, terminals, and text that must stay text or stay secret."""

import json
import re
import signal
from pathlib import Path

import pytest

from tests.support.running import faulty, script
from tests.support.terminal import OnTerminal

HOSTILE = "[/tmp] [bold]x :smile: \\x1b[2J\\x1b]0;title\\x07 \\u202eevil"


def test_the_trace_shows_the_handshake_between_start_and_exit(mcpprobe):
    lines = mcpprobe("handshake", "--trace", *faulty()).err.splitlines()
    expected = [r"\* started", '> .*"initialize"', '< .*"result"', "> .*/initialized", r"\* exited"]
    for line, pattern in zip(lines, expected, strict=True):
        assert re.match(rf" +\d+\.\d{{3}} {pattern}", line)


def test_the_trace_file_has_what_could_not_be_parsed(mcpprobe):
    noisy = 'echo oops >&2; echo banner; read line; printf "{half"; exit 3'
    run = mcpprobe("tools", "--json", "--trace", "--trace-file", "t", "--", "sh", "-c", noisy)
    events = [json.loads(line) for line in (mcpprobe.folder / "t").read_text().splitlines()]
    texts = {(event["event"], event.get("text")) for event in events}
    assert {("stderr", "oops"), ("received", "banner"), ("received", "{half")} <= texts
    assert [e["message"]["method"] for e in events if e["event"] == "sent"] == ["initialize"]
    assert (events[0]["event"], events[-1]["status"]) == ("start", 3)
    assert [event["time"] for event in events] == sorted(event["time"] for event in events)
    assert run.error["cause"] == "server-exited"


def test_stderr_is_shown_only_when_asked_for(mcpprobe):
    assert mcpprobe("tools", *faulty("leaves-child")).err == ""
    assert "stderr: child" in mcpprobe("tools", "-v", *faulty("leaves-child")).err


@pytest.mark.parametrize("options", [[], ["--json"], ["-v"], ["--trace", "--trace-file", "t"]])
def test_secrets_stay_out(mcpprobe, options):
    variables = ['API_KEY=hunter"2é', "DATABASE_URL=postgres://me:s3cr3t@db/x", "MODE=production"]
    passed = [word for variable in variables for word in ("-e", variable)]
    run = mcpprobe("tools", *options, *passed, *script("respelled.py", "leaks", "--token", "t0ken"))
    trace = mcpprobe.folder / "t"
    said = run.err + (trace.read_text() if trace.exists() else "")
    assert "bad credentials: *** postgres://me:***@db/x *** production" in said
    assert not re.search("hunter|s3cr3t|t0ken|\x1b", said)


@pytest.mark.parametrize("arguments", [["tools"], ["tools", "echo"]])
def test_server_text_is_not_markup(mcpprobe, arguments):
    out = mcpprobe(*arguments, *faulty("hostile-text"), env={"COLUMNS": "200"}).out
    assert HOSTILE in out


def test_a_terminal_gets_no_escape_from_a_result_but_a_pipe_gets_all(mcpprobe):
    server = mcpprobe.canned(
        {"tools/call": {"content": [{"type": "text", "text": "a\x1b[2J\x9b"}]}}
    )
    assert mcpprobe("call", "echo", *server).out == "a\x1b[2J\x9b\n"
    terminal = OnTerminal(mcpprobe, "call", "echo", *server)
    assert terminal.finish() == 0
    assert "a\\x1b[2J\\x9b" in terminal.screen


@pytest.mark.slow
def test_the_spinner_says_what_is_awaited(mcpprobe):
    terminal = OnTerminal(mcpprobe, "tools", *faulty("really-http"), env={"COLUMNS": "120"})
    terminal.expect("Waiting for the reply to initialize")
    terminal.expect("Uvicorn running on")
    terminal.process.send_signal(signal.SIGINT)
    assert terminal.finish() == 130
    assert terminal.screen.rindex("\x1b[?25h") > terminal.screen.rindex("\x1b[?25l")


def test_no_color(mcpprobe):
    terminal = OnTerminal(mcpprobe, "tools", *faulty("banner"), env={"NO_COLOR": "1"})
    assert terminal.finish() == 0
    assert "echo" in terminal.screen
    assert not re.search(r"\x1b\[(\d;)?3\dm", terminal.screen)


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_stream_that_is_not_utf8(mcpprobe, options):
    tools = [{"name": "天气", "description": "😀", "inputSchema": {"type": "object"}}]
    server = mcpprobe.canned({"tools/list": {"tools": tools}})
    run = mcpprobe("tools", *options, *server, env={"PYTHONIOENCODING": "latin-1"})
    assert run.json["tools"] == tools if options else "\\u5929\\u6c14" in run.out


def test_a_closed_stdout_ends_quietly(mcpprobe):
    process = mcpprobe.start("tools", "--json", *script("respelled.py", "large", 2000))
    process.stdout.read(1)
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (141, b"")


def test_a_common_word_as_a_password_spoils_no_name(mcpprobe):
    assert "echo" in mcpprobe("tools", "-e", "DB_PASSWORD=echo", *faulty()).out
    run = mcpprobe("tools", "--json", "-e", "DB_PASSWORD=server", *faulty("silent-exit"))
    assert run.error["cause"] == "server-exited"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_no_bug(mcpprobe):
    with open("/dev/full", "w") as full:
        assert mcpprobe.finish(mcpprobe.start("tools", *faulty(), stdout=full)).status == 1
    assert "rest of the trace" in mcpprobe("tools", "--trace-file", "/dev/full", *faulty()).err
