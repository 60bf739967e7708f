"""Tells a server whose event loop is blocked from one that is slow, or from a slow mcpprobe."""

import asyncio
import time

from mcpprobe.diagnose.hints import explain
from mcpprobe.model.problem import Cause, Problem
from mcpprobe.text import words

_SECONDS_A_LOOK = 0.01
_TIMER_SLACK = 0.002 + time.get_clock_info("monotonic").resolution
# For each call ahead of a ping. Less than this is the ordinary cost of reading a request.
_STALL, _LONG_STALL = 0.01, 0.05
_BEYOND_CHANCE = 0.25


class OwnLag:
    """Adds up the time for which our own event loop was late."""

    def __init__(self) -> None:
        self._past = 0.0
        self._look_later()

    @property
    def seconds(self) -> float:
        return self._past + max(0, time.perf_counter() - self._due)

    def stop(self) -> None:
        self._timer.cancel()

    def _look(self) -> None:
        self._past = self.seconds
        self._look_later()

    def _look_later(self) -> None:
        self._due = time.perf_counter() + _SECONDS_A_LOOK + _TIMER_SLACK
        self._timer = asyncio.get_running_loop().call_later(_SECONDS_A_LOOK, self._look)


class Pulse:
    """The pings that were sent during calls. `at_rest` is what one took before them."""

    def __init__(self, method: str, at_rest: float) -> None:
        self.method, self._at_rest = method, at_rest
        self._pings = self._stalls = 0
        self._longest = 0.0
        self._is_beyond_chance = False

    def add(self, seconds: float, *, own_lag: float, calls_ahead: int) -> None:
        """A ping queues behind our own calls, so it is judged by its wait for each of them."""
        self._pings += 1
        wait = seconds - own_lag - self._at_rest
        wait_a_call = wait / max(1, calls_ahead)
        if wait_a_call >= _STALL and wait >= self._at_rest:
            self._stalls += 1
            self._longest = max(self._longest, seconds - own_lag)
            self._is_beyond_chance |= wait_a_call >= _LONG_STALL and wait >= _BEYOND_CHANCE

    def blockage(self) -> Problem | None:
        """A busy machine delays a ping now and then, so a few short stalls say nothing."""
        if not (self._is_beyond_chance or self._stalls >= max(2, self._pings / 3)):
            return None
        message = (
            f"During the calls, {self.method} stalled {self._stalls:,} of "
            f"{words.count(self._pings, 'time')}, for up to {words.duration(self._longest)}. "
            f"Before them it took {self._at_rest * 1000:.1f} ms."
        )
        return explain(Cause.EVENT_LOOP_BLOCKED, message, "tools/call")
