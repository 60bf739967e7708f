"""Makes one call many times over, on one connection, and pings the server meanwhile."""

import asyncio
import math
import random
import time
from contextlib import suppress
from dataclasses import dataclass

from mcpprobe.bench.event_loop_lag import OwnLoopLag, StallDetector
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
# The pause is drawn at random from this range, or the pings would fall in step with the calls.
_SECONDS_BETWEEN_PINGS = 0.01, 0.06
_SECONDS_FOR_IDLE_PING = 1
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
        self._stall_detector: StallDetector | None = None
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
            self._stall_detector = await self._time_idle_ping()
            await self._apply_load()
        finally:
            self._report_to(observer)

    def warnings(self) -> list[Problem]:
        limit = self._own_limit_warning()
        stall_warning = self._stall_detector.stall_warning() if self._stall_detector else None
        return [*self._collector.warnings, *filter(None, [stall_warning, limit])]

    def _report_to(self, observer: Observer) -> None:
        self._client.observer = self._client.connection.observer = observer

    def _now(self) -> float:
        return time.perf_counter() - self._began if self._began else 0

    async def _apply_load(self) -> None:
        load, lag, cpu_before = self._load, OwnLoopLag(), time.process_time()
        self._began, is_over = time.perf_counter(), asyncio.Event()
        count = int(min(load.concurrency, load.calls))
        workers = [asyncio.create_task(self._work()) for _ in range(count)]
        pinging = asyncio.create_task(self._keep_pinging(lag, is_over))
        try:
            try:
                await asyncio.gather(*workers)
            finally:
                self.stats.seconds, self._late_seconds = self._now(), lag.seconds
                self._cpu_seconds = time.process_time() - cpu_before
            if load.rate:  # The last call's interval is part of the run too.
                scheduled = min(self._sent / load.rate, load.seconds)
                self.stats.seconds = max(self.stats.seconds, scheduled)
            is_over.set()
            await asyncio.wait([pinging], timeout=_SECONDS_FOR_IDLE_PING)
        finally:
            for task in (*workers, pinging):
                if not task.cancelling():
                    task.cancel()
            await asyncio.gather(*workers, pinging, return_exceptions=True)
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

    async def _time_idle_ping(self) -> StallDetector | None:
        """Time a ping to the idle server, or return None if it does not answer one."""
        method = "server/discover" if self._client.handshake.modern else "ping"
        quickest = math.inf
        for _ in range(2):  # The first ping may be slowed by the server's lazy start.
            began = time.perf_counter()
            try:
                async with asyncio.timeout(_SECONDS_FOR_IDLE_PING):
                    await self._client.connection.request(method)
            except TimeoutError:
                return None
            except Failure as failure:
                if failure.rpc_code is None:  # A JSON-RPC error is an answer too.
                    return None
            quickest = min(quickest, time.perf_counter() - began)
        return StallDetector(method, quickest)

    async def _keep_pinging(self, lag: OwnLoopLag, is_over: asyncio.Event) -> None:
        while self._stall_detector and not is_over.is_set():
            if self._in_flight:
                await self._ping(self._stall_detector, lag)
            with suppress(TimeoutError):
                await asyncio.wait_for(is_over.wait(), random.uniform(*_SECONDS_BETWEEN_PINGS))

    async def _ping(self, detector: StallDetector, lag: OwnLoopLag) -> None:
        began, lag_before = self._now(), lag.seconds
        in_flight, answered_before = self._in_flight, self.stats.calls
        try:
            await self._client.connection.request(detector.method)
        except Failure as failure:
            if failure.rpc_code is None and failure.problem.cause is not Cause.TIMEOUT:
                return
        ahead = max(in_flight, self.stats.calls - answered_before)
        detector.add(self._now() - began, own_lag=lag.seconds - lag_before, calls_ahead=ahead)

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
