"""Tells a server whose event loop is blocked from one that is slow, or from a slow mcpprobe."""

import asyncio
import time

from mcpprobe.diagnose.hints import explain
from mcpprobe.model.problem import Cause, Problem
from mcpprobe.text import words

_SECONDS_PER_TICK = 0.01
_TIMER_SLACK = 0.002 + time.get_clock_info("monotonic").resolution
# A ping has stalled if it waited this many seconds for each call ahead of it. A shorter wait is the
# ordinary cost of reading a request.
_STALL, _LONG_STALL = 0.01, 0.05
_CONCLUSIVE_WAIT = 0.25
"""One long stall of this many seconds in all is enough to warn."""


class OwnLoopLag:
    """Adds up the time for which mcpprobe's own event loop was late."""

    def __init__(self) -> None:
        self._past = 0.0
        self._schedule_tick()

    @property
    def seconds(self) -> float:
        return self._past + max(0, time.perf_counter() - self._due)

    def stop(self) -> None:
        self._timer.cancel()

    def _tick(self) -> None:
        self._past = self.seconds
        self._schedule_tick()

    def _schedule_tick(self) -> None:
        self._due = time.perf_counter() + _SECONDS_PER_TICK + _TIMER_SLACK
        self._timer = asyncio.get_running_loop().call_later(_SECONDS_PER_TICK, self._tick)


class StallDetector:
    """Compares the pings that were sent during calls with the time that one took when idle."""

    def __init__(self, method: str, idle_seconds: float) -> None:
        self.method, self._idle_seconds = method, idle_seconds
        self._pings = self._stalls = 0
        self._longest = 0.0
        self._is_conclusive = False

    def add(self, seconds: float, *, own_lag: float, calls_ahead: int) -> None:
        """Count a ping. It queues behind our own calls, so its wait is divided among them."""
        self._pings += 1
        wait = seconds - own_lag - self._idle_seconds
        wait_per_call = wait / max(1, calls_ahead)
        if wait_per_call >= _STALL and wait >= self._idle_seconds:
            self._stalls += 1
            self._longest = max(self._longest, seconds - own_lag)
            self._is_conclusive |= wait_per_call >= _LONG_STALL and wait >= _CONCLUSIVE_WAIT

    def stall_warning(self) -> Problem | None:
        """Return a warning if the server stalled more than a busy machine would explain."""
        if not (self._is_conclusive or self._stalls >= max(2, self._pings / 3)):
            return None
        message = (
            f"During the calls, {self.method} stalled {self._stalls:,} of "
            f"{words.count(self._pings, 'time')}, for up to {words.duration(self._longest)}. "
            f"Before them it took {self._idle_seconds * 1000:.1f} ms."
        )
        return explain(Cause.EVENT_LOOP_BLOCKED, message, "tools/call")
