"""`record` over stdio, as a host meets it."""

import json
import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.servers.faulty import FAULTS
from tests.support.running import MCPPROBE, faulty, wait_until

GREETING = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "host"}}
REQUESTS = [
    {"id": 1, "method": "initialize", "params": GREETING},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
    {"id": 3, "method": "tools/call", "params": {"name": "echo", "arguments": {"text": "é"}}},
]
SCRIPT = "".join(json.dumps({"jsonrpc": "2.0", **each}) + "\n" for each in REQUESTS).encode()


def lines(file):
    return [json.loads(line) for line in file.read_bytes().splitlines() if line]


def start(mcpprobe, line, **options):
    return mcpprobe.start("record", "-o", "r.jsonl", "--", "sh", "-c", line, **options)


def test_the_relay_is_exact_and_the_recording_is_private(mcpprobe):
    given = b'{"id": 1}\r\n\xff\x00broken\nunfinished'
    line = "cat; printf 'a\\377' >&2; exit 7"
    run = mcpprobe.finish(
        mcpprobe.start("record", "--", "sh", "-c", line, env={"MY_TOKEN": "hunter2-x9"}), given
    )
    assert (run.status, run.stdout, run.err) == (7, given, "a\ufffd")
    [file] = mcpprobe.home.rglob("*.jsonl")
    first, *_, last = lines(file)
    assert (first["cwd"], last["status"]) == (str(mcpprobe.folder), 7)
    assert "MY_TOKEN" in first["variables"]
    assert "hunter2" not in file.read_text()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("options", [[], ["--output=r.jsonl"]])
def test_the_server_inherits_what_it_would_have(mcpprobe, options):
    def seen(*before):
        line = 'trap "" HUP INT; "$@" env; "$@" grep -E "^Sig(Ign|Blk)" /proc/self/status'
        bare = {name: mcpprobe.env[name] for name in ("PATH", "HOME")}
        return subprocess.check_output(
            ["sh", "-c", line, "sh", *before], env=bare, cwd=mcpprobe.folder, input=b""
        )

    assert seen(MCPPROBE, "record", *options, "--") == seen()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_signal_ends_both(mcpprobe, number):
    process = start(mcpprobe, "echo $$; exec sleep 60")
    server = psutil.Process(int(process.stdout.readline()))
    process.send_signal(number)
    assert mcpprobe.finish(process).status == -number
    if number != signal.SIGKILL:
        notes = lines(mcpprobe.folder / "r.jsonl")
        assert [each["signal"] for each in notes if "signal" in each] == [number.name]
    elif sys.platform == "linux":
        wait_until(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE)


def test_a_signal_to_the_group_comes_once(mcpprobe):
    line = "trap 'echo INT' INT; trap 'exit 3' TERM; echo; while :; do read x; done"
    process = start(mcpprobe, line, start_new_session=True)
    process.stdout.readline()
    os.killpg(process.pid, signal.SIGINT)
    assert process.stdout.readline() == b"INT\n"
    process.terminate()
    assert (process.stdout.read(), mcpprobe.finish(process).status) == (b"", 3)


@pytest.mark.slow
def test_closed_pipes_pass_both_ways(mcpprobe):
    process = start(mcpprobe, "exec <&- 2>&-; exec yes")
    assert process.stderr.read() == b""

    def is_closed():
        try:
            os.write(process.stdin.fileno(), b"\n")
        except BrokenPipeError:
            return True

    wait_until(is_closed)
    process.stdout.close()
    assert process.wait(20) == -signal.SIGPIPE


def test_a_child_that_outlives_the_server_keeps_the_pipes(mcpprobe):
    process = start(mcpprobe, "exec 3<&0; cat <&3 & exit 4")
    assert process.wait(20) == 4
    assert mcpprobe.finish(process, b"still here\n").stdout == b"still here\n"


@pytest.mark.parametrize("output", ["missing/r.jsonl", "stuck", "/dev/full"])
def test_a_bad_disk_does_not_disturb_the_server(mcpprobe, output):
    if output == "/dev/full" and sys.platform != "linux":
        pytest.skip("only Linux has it")
    os.mkfifo(mcpprobe.folder / "stuck")
    run = mcpprobe.finish(mcpprobe.start("record", "-o", output, "--", "cat"), SCRIPT * 1000)
    assert (run.status, run.stdout) == (0, SCRIPT * 1000)
    assert "The recording has stopped" in run.err


@pytest.mark.parametrize("broken", ["Secrets.add_command", "Redactor.redact"])
def test_a_bug_does_not_disturb_the_server(mcpprobe, broken):
    program = f"""
from mcpprobe.record.stdio_recorder import record_stdio
from mcpprobe.secrets.registry import Secrets
from mcpprobe.secrets.redactor import Redactor
{broken} = None
record_stdio(["cat"], "r.jsonl")
"""
    run = subprocess.run(
        [sys.executable, "-c", program], input=SCRIPT, capture_output=True, cwd=mcpprobe.folder
    )
    assert (run.returncode, run.stdout) == (0, SCRIPT)
    assert b"A bug in mcpprobe" in run.stderr
    assert lines(mcpprobe.folder / "r.jsonl")[-1]["event"] == "cut"


def test_no_mask_stores_what_show_still_masks(mcpprobe):
    given = b'{"jsonrpc":"2.0","method":"notifications/x","params":{"password":"hunter2"}}\n'
    mcpprobe.finish(mcpprobe.start("record", "--no-mask", "-o", "r.jsonl", "--", "cat"), given)
    assert "hunter2" in (mcpprobe.folder / "r.jsonl").read_text()
    shown = mcpprobe.finish(mcpprobe.start("show", "--full", "r.jsonl")).out
    assert "password" in shown
    assert "hunter2" not in shown


def test_a_missing_program_is_recorded(mcpprobe):
    run = mcpprobe.finish(mcpprobe.start("record", "-o", "r.jsonl", "--", "nonesuch"))
    assert run.status == 127
    assert [each["event"] for each in lines(mcpprobe.folder / "r.jsonl")] == ["not-started"]


def test_two_processes_share_a_file_that_was_cut_off(mcpprobe):
    (file := mcpprobe.folder / "r.jsonl").write_text('{"event": "none"}')
    given = (json.dumps({"text": "x" * 9000}) + "\n").encode() * 100
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: mcpprobe.finish(start(mcpprobe, "cat"), given), range(2)))
    assert sum("message" in each for each in lines(file)) == 400


@pytest.mark.parametrize(
    "arguments",
    [[], ["--listen", 0, "--", "cat"], ["-eA=b", "--", "cat"], ["-o", "-", "--", "cat"]],
)
def test_usage(mcpprobe, arguments):
    assert mcpprobe("record", *arguments).status == 2


def test_neither_the_sdk_nor_typer_is_imported(mcpprobe):
    run = mcpprobe("record", "--", "true", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in run.err.splitlines()}
    assert "mcpprobe.record.stdio_recorder" in imported
    assert not imported & {"mcp", "mcp_types", "typer", "rich", "asyncio"}


@pytest.mark.slow
def test_a_flood_of_stderr_keeps_its_end(mcpprobe):
    run = mcpprobe.finish(start(mcpprobe, "seq 200000 >&2; echo crashed >&2"))
    kept = [each for each in lines(mcpprobe.folder / "r.jsonl") if each["event"] == "stderr"]
    assert sum(each.get("skipped", 1) for each in kept) == run.err.count("\n") == 200_001
    assert kept[-1]["text"] == "crashed"


@pytest.mark.slow
def test_every_fault_looks_the_same_through_it(mcpprobe):
    lingering = {"hang", "really-http", "ignores-eof", "leaves-child"}

    def outcome(mode, *before):
        process = subprocess.Popen(
            [*before, *faulty(mode)[1:]],
            cwd=mcpprobe.folder,
            env=mcpprobe.env,
            start_new_session=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )
        if mode == "endless-line":
            process.stdin.write(SCRIPT)
            process.stdin.flush()
            begun = process.stdout.read(40 * 2**20)
            process.terminate()
            return hash(begun), mcpprobe.finish(process).status
        try:
            out, err = process.communicate(SCRIPT, timeout=4 if mode in lingering else 60)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGTERM)
            out, err = process.communicate(timeout=20)
        err = err.rstrip(b"0123456789\n") if mode == "leaves-child" else err  # a process id
        return hash(out), hash(err), process.returncode

    with ThreadPoolExecutor(8) as pool:
        runs = {
            mode: [pool.submit(outcome, mode, *each) for each in ([], [MCPPROBE, "record", "--"])]
            for mode in FAULTS
        }
    assert [mode for mode, (one, other) in runs.items() if one.result() != other.result()] == []


@pytest.mark.skipif(sys.platform == "win32", reason="Python sets LC_CTYPE only on POSIX")
@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"LC_CTYPE": "C.UTF-8", "PYTHONUTF8": "1"}, "True"),
        ({}, str(sys.version_info >= (3, 15))),
    ],
)
def test_without_proc_only_a_locale_that_python_set_is_dropped(given, expected):
    script = (
        "from mcpprobe.record import posix_child\n"
        "def missing(*_): raise FileNotFoundError\n"
        "posix_child.open = missing\n"
        "print('LC_CTYPE' in posix_child.PosixChild.environment())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], env=given, text=True)
    assert printed.strip() == expected


@pytest.mark.slow
def test_a_host_sees_stdout_end_only_once_a_large_message_is_written(mcpprobe):
    rows = [{"secret": f"{number:032x}"} for number in range(100_000)]
    (mcpprobe.folder / "large").write_text(json.dumps({"id": 1, "result": rows}) + "\n")
    process = start(mcpprobe, "cat large; exit 3")
    process.stdout.read()
    process.kill()
    mcpprobe.finish(process)
    assert "received" in [line["event"] for line in lines(mcpprobe.folder / "r.jsonl")]


@pytest.mark.slow
def test_a_message_past_the_limit_is_relayed_and_left_out(mcpprobe):
    data = b"x" * 33 * 2**20 + b"\nnext\n"
    assert mcpprobe("record", "-o", "r.jsonl", "--", "cat", stdin=data).stdout == data
    lines = [json.loads(line) for line in (mcpprobe.folder / "r.jsonl").read_bytes().splitlines()]
    assert [each["event"] for each in lines].count("overflow") == 2
    assert [each.get("text") for each in lines].count("next") == 2
