"""Looks at the pipe that is a server's stdin. Only Linux tells."""

import asyncio
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_SECONDS_FOR_TAP = 0.5


class StdinGauge:
    def __init__(self) -> None:
        self.tap_pid: int | None = None
        self._state = 0, 0
        self._told = asyncio.Event()

    def take(self, unread: int, inode: int) -> None:
        self._state = unread, inode
        self._told.set()

    async def unread(self) -> int | None:
        """The bytes that wait in it."""
        if sys.platform == "linux" and self.tap_pid:
            self._told.clear()
            with suppress(OSError):  # which a timeout is too
                os.kill(self.tap_pid, signal.SIGURG)
                await asyncio.wait_for(self._told.wait(), _SECONDS_FOR_TAP)
                return self._state[0]
        return None

    def child_since(self, moment: float) -> str | None:
        """The youngest program that has it as its stdin. Those from before may be launchers."""
        found: list[tuple[int, int, str]] = []
        if sys.platform == "linux" and self.tap_pid:
            booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
            for process in _descendants(self.tap_pid):
                with suppress(OSError):
                    stat = (process / "stat").read_text(errors="replace")
                    name, _, fields = stat.partition("(")[2].rpartition(")")
                    ticks = int(fields.split()[19]) + 1  # its start, rounded up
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
