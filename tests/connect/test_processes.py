"""However mcpprobe ends, the server gets its time to save, and then nothing is left."""

import json
import signal
import time

import psutil
import pytest

from tests.support.running import faulty, script, wait_until

STUBBORN = script("respelled.py", "stubborn")


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def survivors(mcpprobe):
    return list(filter(is_running, json.loads((mcpprobe.folder / "pids").read_text())))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "status"),
    [(["tools"], 0), (["request", "nonesuch"], 4), (["call", "echo", "--timeout", "2"], 5)],
)
def test_after_a_command(mcpprobe, arguments, status):
    assert mcpprobe(*arguments, *STUBBORN).status == status
    assert survivors(mcpprobe) == []
    assert (mcpprobe.folder / "saved").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("signals", "status"),
    [
        ([signal.SIGINT], 130),
        ([signal.SIGINT, signal.SIGINT], 130),
        ([signal.SIGTERM], 143),
        ([signal.SIGKILL], -9),
    ],
)
def test_after_a_signal(mcpprobe, signals, status):
    process = mcpprobe.start("call", "echo", *mcpprobe.logged(), *STUBBORN)
    wait_until(lambda: "tools/call" in mcpprobe.methods())
    for number in signals:
        process.send_signal(number)
        time.sleep(0.3)
    run = mcpprobe.finish(process)
    assert (run.status, run.out, run.err) == (status, "", "")
    wait_until(lambda: not survivors(mcpprobe))
    assert (mcpprobe.folder / "saved").exists()
    if status > 0:
        call, cancellation = mcpprobe.received()[-2:]
        assert cancellation["params"]["requestId"] == call["id"]


def test_initialize_is_never_cancelled(mcpprobe):
    mcpprobe("tools", "--timeout", "1", *mcpprobe.logged(), *faulty("unflushed"))
    assert mcpprobe.methods() == ["initialize", "ping"]


def test_the_server_has_default_signal_handling(mcpprobe):
    run = mcpprobe("tools", "--json", "--", "sh", "-c", "kill -PIPE $$; sleep 5")
    assert run.error["evidence"]["signal"] == "SIGPIPE"
