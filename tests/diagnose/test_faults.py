"""Every cause over stdio, end to end: its exit status, its evidence and its hint."""

import shlex
import sys
from dataclasses import dataclass

import pytest

from tests.support.running import SERVERS, faulty, said, script
from tests.support.trace_problems import causes_in

CALL = ("call", "echo")
MODERN, OLDER = (("tools", "--protocol", date) for date in ("2026-07-28", "2025-06-18"))
IN_2_SECONDS = ("tools", "--timeout", "2")


@dataclass
class Fault:
    mode: str
    cause: str
    status: int
    holds: tuple
    command: tuple = ("tools",)


FAULTS = [
    Fault("crash-at-start", "server-exited", 3, ("status 7", "left_pad", "handshake")),
    Fault("crash-in-call", "server-exited", 3, ("SIGABRT", "tools/call"), CALL),
    Fault("crash-behind-child", "server-exited", 3, ("status 9", "cheese", "tools/list")),
    Fault("closes-stdout", "server-exited", 3, ("closed its stdout",)),
    Fault("silent-exit", "server-exited", 3, ("status 0", "docker run")),
    Fault("needs-variable", "server-exited", 3, ("Add -e WEATHER_API_KEY",)),
    Fault("needs-setting", "server-exited", 3, ("Add -e WEATHER_API_KEY",)),
    Fault("hang", "timeout", 5, ("initialize", "still running"), IN_2_SECONDS),
    Fault("late-hang", "timeout", 5, ("tools/list",), IN_2_SECONDS),
    Fault("answers-cancellation", "timeout", 5, ("tools/call",), (*CALL, *IN_2_SECONDS[1:])),
    Fault("just-too-slow", "timeout", 5, ("tools/call",), (*CALL, *IN_2_SECONDS[1:])),
    Fault("floods", "timeout", 5, ("tools/list",), IN_2_SECONDS),
    Fault("really-http", "timeout", 5, ("-s http://127.0.0.1:8000/mcp",), IN_2_SECONDS),
    Fault("announces-port", "timeout", 5, ("-s http://127.0.0.1:3001/mcp",), IN_2_SECONDS),
    Fault("unflushed", "unflushed-stdout", 5, ("stdin was closed",), IN_2_SECONDS),
    Fault("late-unflushed", "timeout", 5, ("tools/list", "Earlier replies", "flushed"),
          IN_2_SECONDS),
    Fault("wants-header", "content-length-framing", 4, ("fresh process",), IN_2_SECONDS),
    Fault("echoes", "not-mcp", 4, ("initialize came back", "repeats its input")),
    Fault("crash-after-reply", "late-crash", 0, ("status 1", "ZeroDivisionError"), CALL),
    Fault("glued-odd-key", "text-before-message", 4, ('ready{"_trace"',)),
    Fault("banner", "stdout-noise", 0, ("1 line", "Server started on stdio")),
    Fault("late-banner", "stdout-noise", 0, ("3 lines", '{"level": "info"}')),
    Fault("logs-its-reply", "stdout-noise", 0, ("sending {",)),
    Fault("glued", "text-before-message", 4, ("10 bytes", 'Loading...{"jsonrpc"')),
    Fault("late-glued", "text-before-message", 4, ("tools/list", "{50%}")),
    Fault("bom", "byte-order-mark", 4, ("EF BB BF",)),
    Fault("late-bom", "byte-order-mark", 4, ("tools/list",)),
    Fault("utf-16", "byte-order-mark", 4, ("UTF-16", "FF FE")),
    Fault("pretty", "multiline-json", 4, ("14 lines",)),
    Fault("late-pretty", "multiline-json", 4, ("tools/list",)),
    Fault("raw-newline", "multiline-json", 4, ("2 lines",)),
    Fault("content-length", "content-length-framing", 4, ("LSP", "Content-Length: ")),
    Fault("late-lsp", "content-length-framing", 4, ("content-length:9",)),
    Fault("no-newline", "missing-newline", 4, ('"1.0.0"}}}',)),
    Fault("late-no-newline", "missing-newline", 4, ("}\\n",)),
    Fault("run-together", "missing-newline", 4, ('"x"}{"id"',)),
    Fault("cp1252", "invalid-utf8", 0, ("\\xe9 at byte 83",)),
    Fault("latin-1", "invalid-utf8", 0, ("\\xfcber",)),
    Fault("nan", "invalid-json", 4, ("NaN", "character 188")),
    Fault("infinity", "invalid-json", 4, ("-Infinity",)),
    Fault("python-repr", "invalid-json", 4, ("{'id'",)),
    Fault("pretty-nan", "multiline-json", 4, ("tools/list",)),
    Fault("cut-short", "invalid-json", 4, ("Expecting",)),
    Fault("endless-line", "message-too-large", 4, ("32 MiB", "--max-message-size")),
    Fault("paged", "message-too-large", 4, ("1 KiB",), ("tools", "--max-message-size", "1k")),
    Fault("deep", "message-too-deep", 4, ("200 levels",)),
    Fault("abyss", "message-too-deep", 4, ("200 levels",)),
    Fault("wrong-id", "wrong-id", 4, ("id 1,", "id 987654")),
    Fault("same-id", "wrong-id", 4, ("id 2,", "id 1:")),
    Fault("no-id", "wrong-id", 4, ("id none",)),
    Fault("string-id", "id-type-changed", 0, ('"1"',)),
    Fault("late-string-id", "id-type-changed", 0, ('"2"',)),
    Fault("answers-notifications", "notification-answered", 0, ("notifications/initialized",)),
    Fault("answers-with-zero", "notification-answered", 0, ('"id": 0',)),
    Fault("null-result", "invalid-message", 4, ("result is null",)),
    Fault("no-jsonrpc", "invalid-message", 4, ('lacks "jsonrpc"',)),
    Fault("both", "invalid-message", 4, ("both",)),
    Fault("string-error", "invalid-message", 4, ('error is "no"',)),
    Fault("no-server-info", "invalid-result", 4, ("serverInfo: expected object, got nothing",)),
    Fault("tools-object", "invalid-result", 4, ("tools: expected array, got {}",)),
    Fault("null-cursor", "invalid-result", 0, ("nextCursor: expected string, got null",)),
    Fault("unknown-version", "unsupported-version", 4, ("2025-11-25", '"1.0"')),
    Fault("refuses-new-versions", "unsupported-version", 4, ("--protocol 2024-11-05",)),
    Fault("old-versions-only", "unsupported-version", 4, ("--protocol 2025-03-26",)),
    Fault("none", "unsupported-version", 4, ("--protocol 2025-11-25",), MODERN),
    Fault("modern-only", "unsupported-version", 4, ("--protocol 2026-07-28",), OLDER),
    Fault("offers-older", "version-differs", 0, ("2024-11-05",), OLDER),
    Fault("refuses-to-list", "rpc-error", 4, ("-32001", "database is down", '{"retry": 5}')),
    Fault("cannot-read-call", "rpc-error", 4, ("Too big",), CALL),
    Fault("refuses-to-start", "rpc-error", 4, ("initialize", "clientInfo.title")),
    Fault("undeclared", "capability-undeclared", 0, ("3 tools", "will not ask")),
    Fault("other-capability", "capability-undeclared", 0, ('"tools": {}',), CALL),
    Fault("one-bad-tool", "invalid-definition", 0, ("broken: tools[1].inputSchema.required",)),
    Fault("unnamed-tool", "invalid-definition", 0, ("2 tools", "tools[1].name")),
    Fault("cursor-loop", "cursor-loop", 4, ('"again"',)),
    Fault("cursor-cycle", "cursor-loop", 4, ('"a"',)),
    Fault("fresh-cursors", "cursor-loop", 4, ("10,000 pages",)),
    Fault("empty-cursor", "empty-cursor", 0, ('""',)),
    Fault("breaks-output-schema", "output-schema-mismatch", 1, ('n: "one"',), CALL),
    Fault("no-structured-content", "output-schema-mismatch", 1, ("missing",), CALL),
]  # fmt: skip
TOO_LONG_TO_TRACE = ("floods", "endless-line", "fresh-cursors")
HARMLESS = [
    "none", "crlf", "stderr-flood", "ignores-eof", "leaves-child", "hostile-text", "paged",
    "modern-only", "no-initialize", "offers-older", "chatty", "raises-at-eof", "fails-at-eof",
]  # fmt: skip
# What the file `server` holds, its mode, the command, and what is said of it.
LAUNCHES = [
    ("", 0o644, "nonesuch", "command-not-found", "is not in any folder of the PATH"),
    ("", 0o644, "./nonesuch", "command-not-found", "There is no file"),
    ("", 0o644, "'python server'", "command-not-found", "Write it as: python server"),
    ("", 0o755, "server", "command-not-found", "There is one at"),
    ("", 0o644, "sh -c nonesuch", "command-not-found", "nonesuch"),
    ("#!/bin/sh\n", 0o644, "./server", "not-executable", "no run bit"),
    ("#!/bin/sh\n", 0o644, "./server a", "not-executable", "Run it as: sh server a"),
    ("#!/bin/sh\n", 0o644, "sh -c ./server", "not-executable", "Permission denied"),
    ("print()\n", 0o755, "./server", "not-executable", "no #! line"),
    ("#!/no/python\n", 0o755, "./server", "not-executable", "interpreter /no/python"),
    ("#!/usr/bin/env nonesuch\n", 0o755, "./server", "not-executable", "interpreter nonesuch"),
    ("#!/bin/sh\r\n", 0o755, "./server", "not-executable", "LF line endings"),
]


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: f"{fault.mode}:{fault.cause}")
def test_fault(mcpprobe, fault):
    server = script("respelled.py", fault.mode)
    is_traced = fault.mode not in TOO_LONG_TO_TRACE
    options = ["--json", *["--trace-file=trace"] * is_traced]
    run = mcpprobe(*fault.command, *options, *server, env={"WEATHER_API_KEY": "x"})
    assert run.status == fault.status, run.err
    [problem] = [run.error] if fault.status > 1 else run.warnings
    assert problem["cause"] == fault.cause
    assert problem["hint"]
    for text in fault.holds:
        assert text in said(problem)
    assert problem["phase"] if fault.status > 1 else run.json
    if is_traced and fault.cause != "version-differs":  # which rests on an option
        assert fault.cause in causes_in(mcpprobe.folder / "trace")


@pytest.mark.slow
@pytest.mark.parametrize("mode", HARMLESS)
def test_harmless(mcpprobe, mode):
    run = mcpprobe("tools", "--json", "--strict", *script("respelled.py", mode))
    assert (run.status, run.err) == (0, "")
    assert run.json["tools"]


@pytest.mark.parametrize(("content", "mode", "command", "cause", "text"), LAUNCHES)
def test_launch(mcpprobe, content, mode, command, cause, text):
    file = mcpprobe.folder / "server"
    file.write_bytes(content.encode())
    file.chmod(mode)
    run = mcpprobe("tools", "--json", "--trace-file=trace", "--", *shlex.split(command))
    assert (run.status, run.error["cause"], run.error["phase"]) == (3, cause, "launch")
    assert text in said(run.error)
    # Only the disk tells a missing interpreter from a missing program, and a recording has no disk.
    lacks_interpreter = content.startswith("#!") and mode == 0o755
    recorded = "command-not-found" if lacks_interpreter else cause
    assert recorded in causes_in(mcpprobe.folder / "trace")


@pytest.mark.parametrize(
    ("mode", "cause"), [("glued", "text-before-message"), ("crash-in-call", "server-exited")]
)
def test_a_shell_in_between_changes_nothing(mcpprobe, mode, cause):
    wrapped = f"{shlex.join(faulty(mode)[1:])}; exit $?"
    assert mcpprobe(*CALL, "--json", "--", "sh", "-c", wrapped).error["cause"] == cause


@pytest.mark.slow
def test_code_for_sdk_1_on_sdk_2(mcpprobe):
    run = mcpprobe("tools", *script("fastmcp_hello.py"))
    assert run.status == 3
    for text in ("ModuleNotFoundError", "status 1", "mcp<2"):
        assert text in run.err


@pytest.mark.slow
def test_a_server_that_stops_reading_does_not_outlast_the_timeout(mcpprobe):
    arguments = (*CALL, "text@=-", "--json", "--timeout", "2")
    run = mcpprobe(*arguments, *script("respelled.py", "stops-reading"), stdin=b"x" * 2**22)
    assert (run.error["cause"], run.error["phase"]) == ("timeout", "tools/call")


@pytest.mark.slow
def test_a_large_result_arrives_whole(mcpprobe):
    run = mcpprobe(*CALL, "count=20000000", *script("respelled.py", "large"))
    assert run.stdout == b"x" * 20_000_000 + b"\n"


def test_people_get_the_cause_the_evidence_and_the_hint(mcpprobe):
    assert mcpprobe("tools", *faulty("glued")).err.splitlines() == [
        "error: text before the server's reply (text-before-message)",
        "  The reply to initialize came, but 10 bytes stand before it on the same line:",
        '    Loading...{"jsonrpc": "2.0", "id": 1, "result": {"protocolVersion": "...',
        "  Clients drop such a line and then time out.",
        "hint: stdout carries only protocol messages. Print to stderr.",
    ]


def test_strict_makes_a_warning_status_1(mcpprobe):
    run = mcpprobe("tools", "--json", "--strict", *faulty("banner"))
    assert (run.status, len(run.json["tools"])) == (1, 3)


def test_every_mode_is_tested(mcpprobe):
    modes = mcpprobe.shell(f"python {SERVERS}/faulty.py --list").stdout.split()
    assert len(modes) > 30
    assert set(modes) <= {fault.mode for fault in FAULTS} | set(HARMLESS)


def test_the_first_error_outlasts_a_long_dump(mcpprobe):
    dump = "echo 'Error: no context is set' >&2; seq -f '  --flag-%g  An option' 3000 >&2; exit 1"
    assert (
        "no context is set" in mcpprobe("tools", "--json", "--", "sh", "-c", dump).error["message"]
    )


def test_an_installed_server_that_needs_another_sdk_version(mcpprobe):
    site = mcpprobe.folder / "site-packages"
    about = "Metadata-Version: 2.1\nName: {}\nVersion: {}\n"
    contents = {
        "mcp/__init__.py": "",
        "mcp-2.0.0.dist-info/METADATA": about.format("mcp", "2.0.0"),
        "notes.py": "from mcp import Gone",
        "notes-1.dist-info/METADATA": about.format("notes", "1") + "Requires-Dist: mcp>=1.2\n",
        "notes-1.dist-info/RECORD": "notes.py,,\n",
    }
    for name, text in contents.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    message = mcpprobe("tools", "--json", "--", sys.executable, site / "notes.py").error["message"]
    assert ("2.0.0" in message, ">=1.2" in message) == (True, True), message
