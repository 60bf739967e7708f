"""Makes one call many times over, on one connection."""

import asyncio
import time
from dataclasses import dataclass

from mcpprobe.bench.own_lag import OwnLoopLag
from mcpprobe.bench.stats import LoadStats
from mcpprobe.client.client import Call, CallPlan, Client
from mcpprobe.connect.observer import Observer, WarningCollector
from mcpprobe.diagnose.hints import explain
from mcpprobe.model.problem import Cause, Failure, Problem, Reason
from mcpprobe.text import words

_FATAL = (
    Cause.SERVER_EXITED,
    Cause.SESSION_LOST,
    Cause.AUTH_REQUIRED,
    Cause.INPUT_REQUIRED,
    Cause.USAGE,
    Reason.NOT_LISTENING,
)
# Replies are stamped by the wall clock, which on Windows may move in steps of 16 ms.
_IS_WALL_CLOCK_PRECISE = time.get_clock_info("time").resolution < 1e-4
_SHORTEST_RUN_TO_JUDGE = 0.1
_BUSY_SHARE, _LATE_SHARE, _HELD_SHARE = 0.8, 0.25, 0.1


@dataclass(frozen=True)
class Load:
    """The load to apply. It ends at `calls` or at `seconds`, either of which may be infinite."""

    calls: float
    seconds: float
    concurrency: int
    rate: float | None = None


class _FirstOfEachCause(WarningCollector):
    """Keeps only the first warning of each cause, since every call may repeat it."""

    def warn(self, problem: Problem) -> None:
        if all(problem.cause is not each.cause for each in self.warnings):
            self.warnings.append(problem)


class LoadRun:
    """One run of `bench`. Its statistics and warnings are valid even if `run` is interrupted."""

    def __init__(self, client: Client, plan: CallPlan, load: Load) -> None:
        self.stats = LoadStats()
        self._client, self._plan, self._load = client, plan, load
        self._collector = _FirstOfEachCause(client.observer, shows_waits=False)
        self._claimed = self._sent = self._in_flight = self._held_back = 0
        self._began = self._cpu_seconds = self._late_seconds = 0.0

    @property
    def fraction_done(self) -> float:
        return min(1, max(self.stats.calls / self._load.calls, self._now() / self._load.seconds))

    async def run(self) -> None:
        """Apply the load. Raise Failure as soon as no further call can succeed."""
        observer = self._client.observer
        self._report_to(self._collector)
        try:
            await self._apply_load()
        finally:
            self._report_to(observer)

    def warnings(self) -> list[Problem]:
        return [*self._collector.warnings, *filter(None, [self._own_limit_warning()])]

    def _report_to(self, observer: Observer) -> None:
        self._client.observer = self._client.connection.observer = observer

    def _now(self) -> float:
        return time.perf_counter() - self._began if self._began else 0

    async def _apply_load(self) -> None:
        load, lag, cpu_before = self._load, OwnLoopLag(), time.process_time()
        self._began = time.perf_counter()
        count = int(min(load.concurrency, load.calls))
        workers = [asyncio.create_task(self._work()) for _ in range(count)]
        try:
            try:
                await asyncio.gather(*workers)
            finally:
                self.stats.seconds, self._late_seconds = self._now(), lag.seconds
                self._cpu_seconds = time.process_time() - cpu_before
            if load.rate:  # The last call's interval is part of the run too.
                scheduled = min(self._sent / load.rate, load.seconds)
                self.stats.seconds = max(self.stats.seconds, scheduled)
        finally:
            for task in workers:
                if not task.cancelling():
                    task.cancel()
            await asyncio.gather(*workers, return_exceptions=True)
            lag.stop()

    async def _work(self) -> None:
        load = self._load
        while self._claimed < load.calls and (now := self._now()) < load.seconds:
            due = self._claimed / load.rate if load.rate else now
            if due >= load.seconds:
                return
            self._claimed += 1
            if due > now:
                await asyncio.sleep(due - now)
            elif load.rate and self._in_flight == load.concurrency - 1 and due:
                self._held_back += 1
            await self._call(min(due, self._now()))  # A coarse timer may wake us early.

    async def _call(self, due: float) -> None:
        self._sent += 1
        self._in_flight += 1
        try:
            call = await self._client.send(self._plan, wants_progress=False)
        except Failure as failure:
            self.stats.add_error(problem := failure.problem)
            is_fatal = problem.cause in _FATAL or problem.reason in _FATAL
            if is_fatal or self._client.connection.ended:
                raise
            self._client.connection.stop_investigating()
        else:
            self.stats.add_result(call, _latency(call, self._now() - due))
            if call is self.stats.first_tool_error:
                # Waiting for the server's log after each failure would lower the load.
                self._client.connection.stop_investigating()
        finally:
            self._in_flight -= 1
        self.stats.seconds = self._now()

    def _own_limit_warning(self) -> Problem | None:
        """Return a warning if mcpprobe, and not the server, limited the load."""
        load, seconds = self._load, self.stats.seconds
        if seconds < _SHORTEST_RUN_TO_JUDGE:
            return None
        if (share := self._cpu_seconds / seconds) >= _BUSY_SHARE:
            message = f"mcpprobe used {min(share, 1):.0%} of a core, so the server may carry more."
        elif (share := self._late_seconds / seconds) >= _LATE_SHARE:
            message = f"mcpprobe ran late for {share:.0%} of the time, which adds to the latencies."
        elif self._held_back > _HELD_SHARE * self._sent:
            message = (
                f"{self._held_back:,} of {words.count(self._sent, 'call')} went out late, because "
                f"{load.concurrency:,} may be open at once. The wait is part of their latency."
            )
            return explain(Cause.LOAD_LIMITED, message, "tools/call", concurrency=load.concurrency)
        else:
            return None
        return explain(Cause.LOAD_LIMITED, message, "tools/call")


def _latency(call: Call, until_now: float) -> float:
    """Return a call's latency, less the time for which its reply waited in mcpprobe."""
    since_reply = time.time() - call.ended
    return (
        until_now - since_reply
        if _IS_WALL_CLOCK_PRECISE and 0 < since_reply < until_now
        else until_now
    )
