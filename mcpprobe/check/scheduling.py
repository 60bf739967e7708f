"""Measures how long the machine keeps a server from running, so that it is not blamed for that."""

import asyncio
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_SECONDS_BETWEEN_SAMPLES = 0.1
_STATE, _SESSION, _USER_TICKS, _SYSTEM_TICKS = 0, 3, 11, 12
_NOT_ASLEEP = (b"R", b"D", b"T", b"t")


async def seconds_held_up(session: int, until: "asyncio.Future[None]") -> float:
    """Return how long a session's processes waited for a processor or a disk, or were suspended.

    Only Linux shows this. Elsewhere the result is 0.
    """
    if sys.platform != "linux":
        return 0
    seconds_awake, sampled_at = 0.0, time.monotonic()
    first_ticks: dict[str, int] = {}
    last_ticks: dict[str, int] = {}
    while not (await asyncio.wait([until], timeout=_SECONDS_BETWEEN_SAMPLES))[0]:
        threads = dict(_threads_of(session))
        previous, sampled_at = sampled_at, time.monotonic()
        if any(fields[_STATE] in _NOT_ASLEEP for fields in threads.values()):
            seconds_awake += sampled_at - previous
        for thread, fields in threads.items():
            last_ticks[thread] = int(fields[_USER_TICKS]) + int(fields[_SYSTEM_TICKS])
            first_ticks.setdefault(thread, last_ticks[thread])
    ticks = sum(last_ticks.values()) - sum(first_ticks.values())
    return seconds_awake - (ticks / os.sysconf("SC_CLK_TCK") if ticks else 0)


def _threads_of(session: int) -> Iterator[tuple[str, list[bytes]]]:
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):  # A process may end at any moment.
            if int(_stat_fields(process)[_SESSION]) == session:
                for thread in (process / "task").iterdir():
                    yield thread.name, _stat_fields(thread)


def _stat_fields(folder: Path) -> list[bytes]:
    """Return the fields that follow the program's name, as proc_pid_stat(5) lists them."""
    return (folder / "stat").read_bytes().rpartition(b")")[2].split()
