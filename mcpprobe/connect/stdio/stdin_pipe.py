"""Looks at the pipe that is a server's stdin. Only Linux allows that."""

import asyncio
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_SECONDS_FOR_TAP = 0.5


class StdinPipe:
    def __init__(self) -> None:
        self.tap_pid: int | None = None
        self._state = 0, 0
        self._reported = asyncio.Event()

    def on_report(self, unread: int, inode: int) -> None:
        self._state = unread, inode
        self._reported.set()

    async def unread(self) -> int | None:
        """How many bytes wait in the pipe, if that can be known."""
        if sys.platform == "linux" and self.tap_pid:
            self._reported.clear()
            with suppress(OSError):  # A TimeoutError is one too.
                os.kill(self.tap_pid, signal.SIGURG)
                await asyncio.wait_for(self._reported.wait(), _SECONDS_FOR_TAP)
                return self._state[0]
        return None

    def child_since(self, moment: float) -> str | None:
        """Name the newest program that shares the pipe. Older ones may be mere launchers."""
        found: list[tuple[int, int, str]] = []
        if sys.platform == "linux" and self.tap_pid:
            booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
            for process in _descendants(self.tap_pid):
                with suppress(OSError):
                    stat = (process / "stat").read_text(errors="replace")
                    name, _, fields = stat.partition("(")[2].rpartition(")")
                    ticks = int(fields.split()[19]) + 1  # This is its start, rounded up.
                    is_new = booted + ticks / os.sysconf("SC_CLK_TCK") > moment
                    if is_new and str((process / "fd/0").readlink()) == f"pipe:[{self._state[1]}]":
                        found.append((ticks, int(process.name), name))
        return max(found)[-1] if found else None


def _descendants(pid: int) -> Iterator[Path]:
    with suppress(OSError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in listing.read_text().split():
                yield Path("/proc", child)
                yield from _descendants(int(child))
