"""`show`, on files that are written line by line and on real recordings."""

import json
import os
import signal

import pytest

from mcpprobe.show.following import follow
from mcpprobe.wire.recordings import store
from tests.diagnose.test_faults import FAULTS
from tests.show.retrace import STORED, TRACES
from tests.support.running import MCPPROBE, ROOT, faulty, wait_until

FIXTURES = ROOT / "tests" / "fixtures"
HEAD = {"jsonrpc": "2.0"}
START = {"event": "start", "pid": 1, "text": "python server.py", "variables": ["HOME"]}
CLOSE, EXIT = {"event": "stdin-closed"}, {"event": "exit", "status": 0}
KILLED = [{"event": "signal", "signal": "SIGINT"}, {"event": "exit", "status": 1}]
NO_METHOD = {"code": -32601, "message": "No"}


def host(**members):
    return {"event": "sent", "message": HEAD | members}


def server(**members):
    return {"event": "received", "message": HEAD | members}


def raw(text, **detail):
    return {"event": "sent", "text": text, **detail}


def later(seconds, line):
    return line | {"wait": seconds}


def call(number, name="echo"):
    return host(id=number, method="tools/call", params={"name": name})


def reply(number, text="hi"):
    return server(id=number, result={"content": [{"type": "text", "text": text}]})


def cancel(number, reason):
    return host(method="notifications/cancelled", params={"requestId": number, "reason": reason})


AGREED, INFO = {"protocolVersion": "2025-11-25"}, {"name": "it", "version": "1"}
HANDSHAKE = [
    host(
        id=0,
        method="initialize",
        params=AGREED | {"capabilities": {"roots": {}}, "clientInfo": INFO},
    ),
    server(id=0, result=AGREED | {"capabilities": {"tools": {}}, "serverInfo": INFO}),
    host(method="notifications/initialized"),
]
OPENED, ROOTS = [START, *HANDSHAKE], server(id=7, method="roots/list")
DISCOVER = [START, host(id="d", method="server/discover"), server(id="d", error=NO_METHOD)]


def refused_get(status, accept):
    lines = [
        {
            "event": "http-request",
            "method": "GET",
            "url": "http://127.0.0.1/",
            "headers": {"accept": accept},
        },
        {"event": "http-response", "status": status, "headers": {}},
        {"event": "http-end"},
    ]
    return [line | {"call": 1} for line in lines]


def refused_post(**headers):
    lines = [
        {
            "event": "http-request",
            "method": "POST",
            "url": "http://127.0.0.1/mcp",
            "headers": headers,
        },
        HANDSHAKE[0],
        {"event": "http-response", "status": 401, "headers": {}},
        {"event": "http-end"},
    ]
    return [line | {"call": 1} for line in lines]


def abandoned_initialize():
    request, initialize, *_ = refused_post(accept="text/event-stream")
    stream = {"event": "http-response", "status": 200}
    stream["headers"] = {"content-type": "text/event-stream"}
    hang_up = later(30, {"event": "http-end", "byClient": True})
    return [line | {"call": 1} for line in (request, initialize, stream, hang_up)]


ORDINARY = {
    "answers": [*OPENED, ROOTS, host(id=7, result={"roots": []}), CLOSE, EXIT],
    "refused discover": [*DISCOVER, *HANDSHAKE, CLOSE, EXIT],
    "discover in a process of its own": [*DISCOVER, CLOSE, EXIT],
    "undeclared list": [*OPENED, host(id=1, method="prompts/list"), server(id=1, error=NO_METHOD)],
    "looking for how to sign in": refused_get(404, "application/json"),
    "cancel": [*OPENED, call(1), later(9, cancel(1, "User")), CLOSE, reply(1), EXIT],
    "listen": [*OPENED, host(id=1, method="subscriptions/listen"), later(9, CLOSE), EXIT],
    "signal": [*OPENED, call(1), *KILLED],
    "running": [*OPENED, call(1), ROOTS, later(9, {"event": "stderr", "text": "busy"})],
    "piped": [START, HANDSHAKE[0], HANDSHAKE[2], call(1), CLOSE, HANDSHAKE[1], reply(1), EXIT],
    "leaves as it is asked": [*OPENED, ROOTS, CLOSE, EXIT],
    "not a timeout": [*OPENED, call(1), later(9, cancel(1, "User moved the deadline"))],
}
FAULTY = [
    ("auth-required", refused_post()),
    ("auth-required", refused_get(401, "text/event-stream")),
    ("host-invalid-message", [*OPENED, raw("{oops"), server(id=None, error=NO_METHOD)]),
    ("host-invalid-message", [*OPENED, raw("{"), raw('"jsonrpc": "2.0"}')]),
    ("host-invalid-message", [START, raw("Content-Length: 2\r"), raw("{}", unfinished=True)]),
    ("host-invalid-message", [*OPENED, host(id=1, method="ping", params=[1])]),
    ("host-invalid-message", [*OPENED, raw('\ufeff{"jsonrpc": "2.0", "method": "a"}')]),
    ("host-invalid-message", [*OPENED, raw('{"method": "a"}')]),
    ("host-invalid-message", [*OPENED, raw('{"jsonrpc": "2.0", "method": "a", "method": "a"}')]),
    ("host-invalid-message", [*OPENED, raw("", base64="eyJqc29ucnBjIjoiMi4wIiwibWV0aG9kIjoi/yJ9")]),
    ("host-invalid-answer", [*OPENED, ROOTS, host(id="7", result={"roots": []})]),
    ("host-invalid-answer", [*OPENED, ROOTS, host(id=7, result=[])]),
    ("invalid-message", [*OPENED, call(1), server(id=1)]),
    ("invalid-message", [*OPENED, call(1), server(id=1, jsonrpc="1.0", result={})]),
    ("wrong-id", [*OPENED, call(1), reply(9), reply(1)]),
    ("list-unserved", [*OPENED, host(id=1, method="tools/list"), server(id=1, error=NO_METHOD)]),
    ("result-hazard", [*OPENED, call(1), reply(1, "cafÃ©")]),
    ("timeout", abandoned_initialize()),
    ("host-early-request", [START, call(1), server(id=1, error=NO_METHOD)]),
    (
        "host-undeclared-request",
        [*OPENED, host(id=1, method="prompts/get"), server(id=1, error=NO_METHOD)],
    ),
    ("host-reused-id", [*OPENED, call(1), reply(1), call(1), reply(1)]),
    ("host-reused-id", [*OPENED, call(1), call(1), call(2), reply(1), reply(1), reply(2)]),
    ("host-no-answer", [*OPENED, call(1), ROOTS, later(9, CLOSE), EXIT]),
    ("host-no-answer", [*OPENED, call(1), ROOTS, later(60, cancel(1, "Request timed out"))]),
    ("host-invalid-answer", [*OPENED, ROOTS, host(id=7, result={})]),
    ("host-invalid-answer", [*OPENED, ROOTS, host(id=8, result={"roots": []})]),
    ("host-invalid-answer", [*OPENED, ROOTS, host(id=7, error=NO_METHOD)]),
    ("invalid-request", [*OPENED, server(id=7, method="sampling/createMessage")]),
    ("timeout", [*OPENED, call(1), later(60, cancel(1, "Request timed out"))]),
    ("timeout", [START, HANDSHAKE[0], later(30, KILLED[0]), KILLED[1]]),
    ("server-exited", [*OPENED, call(1), later(5, {"event": "stdout-closed"}), CLOSE, *KILLED]),
    ("server-exited", [*OPENED, call(1), {"event": "stdout-closed"}, later(2, CLOSE), *KILLED]),
    ("http-status", refused_get(500, "text/event-stream")),
    (
        "rpc-error",
        [START, HANDSHAKE[0], server(id=0, error={"code": 1, "message": "No"}), *DISCOVER[1:]],
    ),
    ("auth-required", refused_post(authorization="***")),
]


def recording_of(lines, connection="c"):
    now, text = 0, ""
    for line in lines:
        now += line.get("wait", 0.001)
        envelope = {"time": now, "connection": connection, "format": 1, "origin": 1.7e9}
        text += json.dumps(envelope | line) + "\n"
    return text.encode()


def rows(run):
    return [json.loads(line) for line in run.out.splitlines()]


def causes(run):
    return [row["cause"] for row in rows(run) if row["type"] == "problem"]


@pytest.mark.parametrize("name", ORDINARY)
def test_what_hosts_ordinarily_do(mcpprobe, name):
    run = mcpprobe("show", "-", stdin=recording_of(ORDINARY[name]))
    assert (run.status, run.out.endswith("no problems\n")) == (0, True), run.out


@pytest.mark.parametrize(("cause", "lines"), FAULTY)
def test_a_fault_is_named_once_and_on_its_side(mcpprobe, cause, lines):
    run = mcpprobe("show", "-", "--problems", "--json", stdin=recording_of(lines))
    assert (run.status, causes(run)) == (1, [cause])
    [problem] = rows(run)
    assert problem["hint"]
    assert problem["side"] == ("client" if cause.startswith("host-") else "server")


@pytest.mark.slow
@pytest.mark.parametrize("fault", STORED, ids=lambda fault: fault.mode)
def test_a_trace_gets_the_live_cause(mcpprobe, fault):
    assert fault.cause in causes(mcpprobe("show", TRACES / f"{fault.mode}.jsonl", "--json"))


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["needs-variable", "hang", "glued"])
def test_a_recording_gets_the_live_cause(mcpprobe, mode):
    [fault] = [each for each in FAULTS if each.mode == mode]
    mcpprobe(*fault.command, "--", MCPPROBE, "record", "-o", "file", *faulty(mode))
    assert causes(mcpprobe("show", "file", "--json")) == [fault.cause]


@pytest.mark.parametrize(
    "name",
    ["trace-0/stdio", "trace-0/http", "trace-0/sse", *(f"recording-{n}" for n in (1, 2, 3))],
)
def test_files_of_each_format_open(mcpprobe, name):
    run = mcpprobe("show", FIXTURES / f"{name}.jsonl", "--json", "--method", "tools/*")
    assert [(row["method"], row["status"]) for row in rows(run)] == [
        ("tools/list", "answered"),
        ("tools/call", "answered"),
    ]
    assert mcpprobe("show", FIXTURES / f"{name}.jsonl").status == 0


def test_an_old_trace_is_judged(mcpprobe):
    run = mcpprobe("show", FIXTURES / "trace-0/no-newline.jsonl", "--json")
    assert causes(run) == ["missing-newline"]


def test_mixed_servers_of_an_old_trace_are_listed_and_not_paired(mcpprobe):
    run = mcpprobe("show", FIXTURES / "trace-0/doctor.jsonl")
    assert all(text in run.out for text in ("987654", "nothing is judged", "1 tool: greet"))
    assert run.out.endswith("2 requests, no problems\n")


def test_a_lost_line_is_not_the_hosts_fault(mcpprobe):
    lines = recording_of([*OPENED, call(1), reply(1)]).splitlines(True)
    lines[1] = b"damaged\n"
    run = mcpprobe("show", "-", stdin=b"".join(lines))
    assert (run.status, "Line 2" in run.err) == (0, True)


def test_a_shared_file_that_was_cut(mcpprobe):
    a, b = (recording_of([*OPENED, call(1), reply(1, x)], x).splitlines(True) for x in "ab")
    mixed = b"".join(line for pair in zip(a, b, strict=True) for line in pair)
    data = (
        b"\xef\xbb\xbf" + mixed + a[1][:30] + recording_of([*OPENED, call(1), reply(1)], "c")[:-9]
    )
    run = mcpprobe("show", "-", "--json", "--tool", "echo", stdin=data)
    found = [(row["connection"], row["status"]) for row in rows(run) if "status" in row]
    assert found == [("a", "answered"), ("b", "answered"), ("c", "open")]
    assert (run.status, run.err.count("cut off")) == (0, 2)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (recording_of([START | {"format": 99}]), "format 99"),
        (b'{"time": "noon"}\n', "not a recording"),
        (b'{"tools": []}\n', "not a recording"),
        (recording_of(OPENED).decode().encode("utf-16"), "not UTF-8"),
    ],
)
def test_other_files_are_refused(mcpprobe, data, expected):
    run = mcpprobe("show", "-", stdin=data)
    assert (run.status, expected in run.err) == (2, True)


@pytest.mark.parametrize("options", [(), ("--full",), ("--json",)])
def test_recorded_text_stays_text(mcpprobe, options):
    text = "\x1b[2J\x9b\u202e\r" + "long " * 50 + "end"
    lines = [
        *OPENED,
        call(1, text),
        reply(1, text),
        call(2),
        server(id=2, error=NO_METHOD | {"message": text}),
    ]
    run = mcpprobe(
        "show", "-", *options, stdin=recording_of([*lines, {"event": "stderr", "text": text}])
    )
    assert not set("\x1b\x9b\u202e\r") & set(run.out)
    assert "end" in run.out


def test_this_machine_is_no_evidence(mcpprobe):
    (mcpprobe.folder / "server").touch()
    missing = {"event": "not-started", "text": "server", "errno": 2, "strerror": "No such file"}
    assert str(mcpprobe.folder) not in mcpprobe("show", "-", stdin=recording_of([missing])).out
    lines = [START, {"event": "stderr", "text": "MY_KEY is not set"}, EXIT | {"status": 1}]
    run = mcpprobe("show", "-", stdin=recording_of(lines), env={"MY_KEY": "x"})
    assert 'Set MY_KEY in the entry\'s "env"' in run.out


def test_follow_starts_before_the_host(mcpprobe):
    seen = mcpprobe.folder / "seen"
    with seen.open("wb") as out:
        process = mcpprobe.start("show", "--follow", stdout=out)
    try:
        assert b"Following" in process.stderr.readline()
        mcpprobe("call", "echo", "text=live", "--", MCPPROBE, "record", *faulty())
        wait_until(lambda: "exited with status 0" in seen.read_text())
        assert 'tools/call echo {"text": "live"}' in seen.read_text()
        assert mcpprobe("show").out.endswith("3 requests, no problems\n")
    finally:
        process.send_signal(signal.SIGINT)
        assert mcpprobe.finish(process).status == 130


def test_a_hint_names_no_option_of_a_live_command(mcpprobe):
    run = mcpprobe("show", TRACES / "hang.jsonl", "--problems")
    assert "the client's timeout" in " ".join(run.out.split())
    assert "--timeout" not in run.out


@pytest.mark.parametrize(("name", "found"), [("TERM", []), ("SEGV", ["late-crash"])])
def test_a_host_may_signal_the_server_itself(mcpprobe, name, found):
    reply = json.dumps({"jsonrpc": "2.0", "id": 1, "result": {}})
    line = f"read x; echo '{reply}'; kill -{name} $$"
    process = mcpprobe.start("record", "-o", "file", "--", "sh", "-c", line)
    process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
    process.stdin.flush()
    process.wait(20)
    assert causes(mcpprobe("show", "file", "--json")) == found


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--no-mask"]])
def test_a_credential_is_masked_whether_or_not_record_did_that(mcpprobe, options):
    recorder = ["--", MCPPROBE, "record", "-o", "file", *options, *faulty()]
    assert mcpprobe("call", "echo", "text=password=Sunflower2024", *recorder).status == 0
    assert ('"scanned":true' in (mcpprobe.folder / "file").read_text()) == (not options)
    shown = mcpprobe("show", "file", "--full").out
    assert "password=***" in shown
    assert "Sunflower2024" not in shown


def test_a_row_is_cut_by_its_width_and_a_log_is_named(mcpprobe):
    log = server(method="notifications/message", params={"level": "info", "data": "busy"})
    out = mcpprobe(
        "show", "-", stdin=recording_of([*OPENED, call(1), log, reply(1, "世" * 99)])
    ).out
    [row] = [line for line in out.splitlines() if "世" in line]
    assert (len(row) + row.count("世"), row[-3:]) == (80, "...")
    assert "log info: busy" in out


def test_lines_that_are_no_frames_are_left_out(mcpprobe):
    damaged = b"\n[]\n" + recording_of([{"event": "exit", "status": "none"}])
    run = mcpprobe("show", "-", stdin=recording_of(OPENED) + damaged)
    assert ["Line 6" in run.err, "Line 7" in run.err, "Line 5" in run.err] == [True, True, False]


def test_following_skips_old_recordings_and_reads_a_replaced_one_afresh(mcpprobe, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(mcpprobe.home))
    store.folder().mkdir(parents=True)
    old, latest = (store.folder() / name for name in ("old.jsonl", "latest.jsonl"))
    for second, file in enumerate((old, latest)):
        file.write_bytes(recording_of(OPENED, file.stem))
        os.utime(file, (second, second))
    frames = follow(None, pytest.fail)

    def connections():
        return {frame.connection for frame in iter(frames.__next__, None)}

    assert connections() == {"latest"}
    latest.write_bytes(recording_of([START], "new"))
    old.unlink()
    assert connections() == {"new"}
