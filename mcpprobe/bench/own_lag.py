"""Measures how late our own event loop runs, so that the server is not blamed for it."""

import asyncio
import time

_SECONDS_PER_TICK = 0.01
_TIMER_SLACK = 0.002 + time.get_clock_info("monotonic").resolution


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
