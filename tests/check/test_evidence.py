"""`check` gives no verdict that its evidence cannot bear."""

import asyncio
import signal
import subprocess
import sys

import pytest

from mcpprobe.check import transcript
from mcpprobe.check.gather import FactGatherer
from mcpprobe.check.scheduling import seconds_held_up
from mcpprobe.connect.observer import Observer
from mcpprobe.model.problem import Failure
from mcpprobe.model.target import Settings, StdioTarget
from tests.support.running import SERVERS


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux shows the state of a process.")
def test_a_process_that_cannot_run_is_told_from_one_that_sleeps():
    async def measure(pid):
        return await seconds_held_up(pid, asyncio.create_task(asyncio.sleep(0.35)))

    with subprocess.Popen(["cat"], stdin=-1, stdout=-1, start_new_session=True, bufsize=0) as cat:
        cat.stdin.write(b".")
        cat.stdout.read(1)
        asleep = asyncio.run(measure(cat.pid))
        cat.send_signal(signal.SIGSTOP)
        suspended = asyncio.run(measure(cat.pid))
        cat.kill()
    assert asleep < suspended


def test_too_many_messages_are_refused(monkeypatch):
    monkeypatch.setattr(transcript, "_MAX_MESSAGES", 5)
    target = StdioTarget((sys.executable, "-IS", str(SERVERS / "exemplary.py")))
    with pytest.raises(Failure, match="over 5 messages"):
        asyncio.run(FactGatherer(target, Settings("2025-11-25"), Observer()).gather())
