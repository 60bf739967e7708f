"""`open`, `-s @NAME` and `close`."""

import json
import signal
import socket
import threading
from contextlib import chdir

import psutil
import pytest

from tests.connect.test_processes import is_running
from tests.support.running import faulty, script, wait_until

KEPT = ["-s", "@it"]


@pytest.fixture
def opened(mcpprobe):
    """Opens `it`, and gives its processes: the holder, the tap and the server."""

    def open_it(*arguments):
        run = mcpprobe("open", "it", "--json", "--trace-file", "trace", *arguments)
        assert run.json["serverInfo"]
        start = json.loads((mcpprobe.folder / "trace").read_text().splitlines()[0])
        server = psutil.Process(start["pid"])
        return [server.parent().parent(), server.parent(), server]

    yield open_it
    mcpprobe("close", "it")


def all_gone(processes):
    return not any(is_running(process.pid) for process in processes)


def test_state_is_kept_across_commands_until_close(mcpprobe, opened):
    processes = opened(*faulty())
    assert [mcpprobe("call", "count", *KEPT).out for _ in range(3)] == ["1\n", "2\n", "3\n"]
    [row] = mcpprobe("servers", "--json").json["servers"]
    assert (row["name"], row["transport"]) == ("@it", "stdio")
    assert all(path.stat().st_mode & 0o077 == 0 for path in mcpprobe.home.glob("*/*/mcpprobe/**/*"))
    assert processes[0].net_connections("inet") == []
    assert "already open" in mcpprobe("open", "it", *faulty()).err
    assert mcpprobe("close", "it", "--json").stdout == b""
    assert all_gone(processes[1:])
    wait_until(lambda: all_gone(processes))
    assert mcpprobe("tools", *KEPT).status == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mode", "command"),
    [
        ("one-bad-tool", ["tools", "--strict"]),
        ("banner", ["call", "fail", "--json"]),
        ("modern-only", ["handshake", "--json"]),
        ("null-result", ["tools", "--json"]),
        ("late-glued", ["tools"]),
        ("none", ["call", "ecko"]),
    ],
)
def test_a_kept_connection_gives_what_a_fresh_one_does(mcpprobe, opened, mode, command):
    server = script("respelled.py", mode)
    mcpprobe("open", "it", *server)
    assert mcpprobe(*command, *KEPT) == mcpprobe(*command, *server)


@pytest.mark.slow
def test_sixteen_callers_each_get_their_own_answer(mcpprobe, opened):
    opened(*script("asking.py"))
    callers = [
        mcpprobe.start("call", "wait", f"seconds={(16 - n) / 16}", f"word={n}", *KEPT)
        for n in range(16)
    ]
    assert [mcpprobe.finish(caller).out for caller in callers] == [f"{n}\n" for n in range(16)]


def test_ctrl_c_cancels_only_that_request(mcpprobe, opened):
    opened(*mcpprobe.logged(), *script("respelled.py", "answers-cancellation"))
    first = mcpprobe.start("call", "echo", *KEPT)
    wait_until(lambda: "tools/call" in mcpprobe.methods())
    second = mcpprobe.start("call", "echo", *KEPT)
    wait_until(lambda: mcpprobe.methods().count("tools/call") == 2)
    first.send_signal(signal.SIGINT)
    assert mcpprobe.finish(first).status == 130
    assert mcpprobe("ping", *KEPT).status == 0
    calls = [each["id"] for each in mcpprobe.received() if each["method"] == "tools/call"]
    cancelled = [
        each["params"]["requestId"] for each in mcpprobe.received() if "cancel" in each["method"]
    ]
    assert (cancelled, second.poll()) == (calls[:1], None)
    mcpprobe("close", "it")
    assert mcpprobe.finish(second).status == 3


def test_a_killed_server_is_reported_and_not_restarted(mcpprobe, opened):
    processes = opened(*faulty())
    processes[2].kill()
    wait_until(lambda: all_gone(processes))
    for _ in range(2):
        run = mcpprobe("tools", "--json", *KEPT)
        assert (run.status, run.error["cause"], run.error["evidence"]["signal"]) == (
            3,
            "server-exited",
            "SIGKILL",
        )
    assert opened(*faulty())


def test_a_killed_holder_leaves_no_server_and_a_clear_message(mcpprobe, opened):
    processes = opened(*faulty("ignores-eof"))
    processes[0].kill()
    wait_until(lambda: all_gone(processes))
    run = mcpprobe("tools", *KEPT)
    assert (run.status, "is gone" in run.err) == (3, True)
    assert mcpprobe("servers", "--json").json["servers"] == []
    assert mcpprobe("close", "it").status == 0


@pytest.mark.slow
def test_the_idle_end(mcpprobe, opened):
    processes = opened("--idle", "2s", *faulty())
    wait_until(lambda: all_gone(processes))
    run = mcpprobe("tools", *KEPT)
    assert (run.status, "idle for 2 s" in run.err) == (3, True)


def test_a_failure_is_reported_as_by_handshake(mcpprobe):
    server = ["--json", *faulty("glued")]
    assert mcpprobe("open", "it", *server) == mcpprobe("handshake", *server)
    assert mcpprobe("servers", "--json").json["servers"] == []


def test_a_holder_of_another_version(mcpprobe):
    folder = mcpprobe.home / ".local/state/mcpprobe/open"
    mcpprobe.env["XDG_STATE_HOME"] = str(folder.parents[1])
    folder.mkdir(parents=True)
    with socket.socket(socket.AF_UNIX) as listener:
        with chdir(folder):
            listener.bind("it.socket")
        listener.listen()

        def pretend():
            with listener.accept()[0] as caller:
                caller.recv(1000)
                caller.sendall(b'{"version": "0.0.1"}\n')

        threading.Thread(target=pretend, daemon=True).start()
        assert "held by mcpprobe 0.0.1" in mcpprobe("tools", *KEPT).err


@pytest.mark.parametrize(
    "arguments",
    [
        ["open", "../it", *faulty()],
        ["open", "it"],
        ["tools", "-s", "@../it"],
        ["tools", "-e", "A=1", *KEPT],
        ["check", *KEPT],
        ["close", "it"],
    ],
)
def test_usage(mcpprobe, arguments):
    assert mcpprobe(*arguments).status == 2


@pytest.mark.slow
def test_a_callers_answers_come_before_those_of_open(mcpprobe, opened, published):
    opened("--sample", "from open", *published("everything"))
    call = ["call", "trigger-sampling-request", "prompt=Hi", *KEPT]
    assert "from open" in mcpprobe(*call).out
    assert "from the caller" in mcpprobe(*call, "--sample", "from the caller").out


def test_a_warm_call_imports_no_sdk(mcpprobe, opened):
    opened(*faulty())
    run = mcpprobe("call", "count", *KEPT, env={"PYTHONVERBOSE": "1"})
    assert (run.out, "import 'mcp'" in run.err, "import 'pydantic'" in run.err) == (
        "1\n",
        False,
        False,
    )


@pytest.mark.slow
def test_watching_server_everything(mcpprobe, opened, published):
    opened(*published("everything"))
    uri = "demo://resource/dynamic/text/1"
    watcher = mcpprobe.start("watch", uri, "--json", "--trace-file", "watched", *KEPT)
    wait_until(lambda: '"result"' in read(mcpprobe.folder / "watched"))
    mcpprobe("call", "toggle-subscriber-updates", *KEPT)
    updates = (json.loads(line) for line in watcher.stdout if b"/updated" in line)
    assert next(updates)["params"]["uri"] == uri
    watcher.send_signal(signal.SIGINT)
    assert mcpprobe.finish(watcher).status == 130


def test_watching_under_the_newest_revision(mcpprobe, opened):
    opened("--protocol", "2026-07-28", *script("asking.py"))
    watchers = []
    for trace in ("first", "second"):
        watchers.append(mcpprobe.start("watch", "x://a", "--count=2", "--trace-file", trace, *KEPT))
        wait_until(lambda trace=trace: "acknowledged" in read(mcpprobe.folder / trace))
    mcpprobe("call", "announce", *KEPT)
    for watcher in watchers:
        lines = [line[9:] for line in mcpprobe.finish(watcher).out.splitlines()]
        assert lines == ["updated: x://a", "list changed: tools"]


def test_the_last_watcher_to_leave_ends_a_subscription(mcpprobe, opened):
    opened(*mcpprobe.logged(), *script("respelled.py", "subscribable"))
    staying = mcpprobe.start("watch", "x://1", "--count=1", *KEPT)
    wait_until(lambda: "resources/subscribe" in mcpprobe.methods())
    mcpprobe("watch", "x://1", "--for=0.1", *KEPT)
    assert "resources/unsubscribe" not in mcpprobe.methods()
    mcpprobe("call", "echo", *KEPT)
    assert mcpprobe.finish(staying).out[9:] == "updated: x://1/part\n"
    assert "resources/unsubscribe" in mcpprobe.methods()


def asking(seconds, *options):
    form = 'form:={"type": "object", "properties": {}}'
    return ["call", "echo", "--no-validate", f"seconds:={seconds}", form, *options, *KEPT]


@pytest.mark.slow
def test_only_a_caller_with_its_own_answers_waits_for_its_turn(mcpprobe, opened):
    opened("--elicit=decline", *mcpprobe.logged(), *script("respelled.py", "asks-later"))
    slow = mcpprobe.start(*asking(60))
    wait_until(lambda: "tools/call" in mcpprobe.methods())
    assert "decline" in mcpprobe(*asking(0)).out
    run = mcpprobe(*asking(0, "--elicit=accept", "--timeout=1"))
    assert (run.status, "Nothing was sent" in run.err) == (5, True)
    slow.terminate()
    mcpprobe.finish(slow)


@pytest.mark.slow
def test_no_caller_answers_for_a_request_that_was_given_up(mcpprobe, opened):
    opened("--elicit=decline", *mcpprobe.logged(), *script("respelled.py", "asks-later"))
    assert mcpprobe(*asking(4, "--timeout=1")).status == 5
    run = mcpprobe(*asking(0, "--elicit=accept"))
    assert (run.status, "an earlier request" in run.err) == (2, True)
    assert "accept" not in json.dumps(mcpprobe.received())


def test_roots_are_fixed_at_open(mcpprobe, opened):
    opened("--root", mcpprobe.folder, *faulty())
    assert mcpprobe("tools", "--root", mcpprobe.folder, *KEPT).status == 0
    assert mcpprobe("tools", "--root", mcpprobe.home, *KEPT).status == 2


@pytest.mark.slow
def test_from_a_working_directory_that_was_deleted(mcpprobe, opened):
    processes = opened(*faulty())
    commands = "mcpprobe call count -s @it; mcpprobe close it; mcpprobe servers"
    run = mcpprobe.shell(f"mkdir gone; cd gone; rmdir ../gone; {commands}")
    assert (run.stdout, run.returncode, all_gone(processes[1:])) == ("1\n", 2, True)


def test_a_holder_ends_when_its_socket_is_deleted(mcpprobe, opened):
    processes = opened(*faulty())
    next(mcpprobe.home.rglob("it.socket")).unlink()
    wait_until(lambda: all_gone(processes))
    assert opened(*faulty())


def read(file):
    return file.read_text() if file.exists() else ""
