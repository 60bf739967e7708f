"""Runs `fuzz`: chooses the tools and the order of calls, and confirms and shrinks crashes."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from random import Random
from typing import NamedTuple

from mcpprobe.client.lists import find
from mcpprobe.diagnose.crashes import Crash
from mcpprobe.fuzz.argument_plan import ArgumentPlan, NoArguments
from mcpprobe.fuzz.held_arguments import held_schema
from mcpprobe.fuzz.report import FuzzReport, Recurrence, Reproducer, ToolTally
from mcpprobe.fuzz.target import CallOutcome, FuzzTarget, ServerGone
from mcpprobe.model.problem import Cause
from mcpprobe.model.spec import TOOLS
from mcpprobe.schema.arguments import Arguments
from mcpprobe.text.jsontext import JsonObject, as_list, as_text, dig, dump

SECONDS_FOR_A_RUN = 45
_GENERATED_CALLS = 150
_MOST_CRASHES, _MOST_SERVER_LOSSES, _MOST_TIMEOUTS = 30, 3, 2
"""A tool that reaches one of these counts gets no more calls."""
_CALLS_TO_SHRINK, _COSTLY_CALLS_TO_SHRINK = 30, 2


def choose_tools(listing: JsonObject, names: Sequence[str]) -> list[ToolTally]:
    """Return the named tools, or else all, leaving out those that may write or reach out."""
    if names:
        return [ToolTally(find(listing, TOOLS, name)) for name in dict.fromkeys(names)]
    tools = [tool for tool in as_list(listing.get("tools")) if as_text(dig(tool, "name"))]
    # A call goes by name, so one definition is enough to leave a name out.
    reasons = {t["name"]: reason for t in tools if (reason := _reason_to_leave_out(t))}
    return [
        ToolTally(tool, reasons.get(name)) for name, tool in {t["name"]: t for t in tools}.items()
    ]


def _reason_to_leave_out(tool: JsonObject) -> str | None:
    if dig(tool, "annotations", "readOnlyHint") is not True:
        return "not marked read-only"
    if dig(tool, "annotations", "openWorldHint") is True:
        return "marked as reaching the outside world"
    return None


class _SentCall(NamedTuple):
    queue: "_ToolQueue"
    arguments: JsonObject
    outcome: CallOutcome


class Campaign:
    """A campaign makes the calls of one run, and records their outcomes in its report.

    The tools take turns, so a run that is out of time has tried the boundaries of each.
    """

    def __init__(
        self, target: FuzzTarget, report: FuzzReport, calls: int | None, held: Arguments
    ) -> None:
        """`calls` limits the calls to each tool. Without it, the run is limited by time."""
        self._target, self._report, self._calls, self._held = target, report, calls, held
        self._deadline = time.monotonic() + (float("inf") if calls else SECONDS_FOR_A_RUN)
        self._recent_calls: deque[_SentCall] = deque(maxlen=2)

    async def run(self) -> None:
        """Make the calls. If this is cancelled, the report still holds what was found so far."""
        try:
            await self._make_calls()
            if not self._report.lost_server:
                with suppress(ServerGone):
                    for tally, found in self._report.failures:
                        found.recurrence = await self._try_afresh(tally, found)
        except asyncio.CancelledError:
            self._report.stopped = "The run was stopped before it finished."
            raise

    async def _make_calls(self) -> None:
        report, queues = self._report, deque(self._queues())
        try:
            while queues and not self._is_late:
                # A tool that costs seconds a call waits until the others are done.
                queue = min(queues, key=lambda each: each.timeouts + each.server_losses)
                if (arguments := queue.next_arguments()) is not None:
                    await self._call_and_investigate(queue, arguments)
                    queues.append(queue)
                queues.remove(queue)
            if queues:
                report.stopped = (
                    f"The run's {SECONDS_FOR_A_RUN} s were up. --calls lifts that limit."
                )
        except ServerGone as gone:
            report.stopped, report.lost_server = str(gone), True
        finally:
            for queue in queues:
                queue.tally.cut_short = "the run ended"
            report.restarts = self._target.restarts
            report.merge_constant_failures()

    async def _try_afresh(self, tally: ToolTally, found: Reproducer) -> Recurrence:
        """Make a failed call again, as the first on a new connection.

        A command is restarted, and a URL gets a new session. A kept connection keeps its session.
        """
        await self._target.reconnect()
        has_exited = found.crash.cause == Cause.SERVER_EXITED.id
        again = await self._target.call(tally.name, found.arguments, check_alive=has_exited)
        if not again.crash or again.crash.cause != found.crash.cause:
            return Recurrence.PASSED
        return Recurrence.FAILED if self._target.can_restart else Recurrence.UNTRIED

    @property
    def _is_late(self) -> bool:
        return time.monotonic() > self._deadline

    def _queues(self) -> Iterator["_ToolQueue"]:
        for tally in self._report.tools:
            if not tally.left_out:
                random = Random(dump([self._report.seed, tally.name]).encode(errors="replace"))
                schema, about = tally.tool.get("inputSchema", {}), tally.tool.get("description")
                try:
                    plan = ArgumentPlan(
                        schema, random, held_schema(self._held, schema), as_text(about)
                    )
                    yield _ToolQueue(tally, plan, self._calls)
                except NoArguments as why:
                    tally.left_out = str(why)

    async def _call(
        self, queue: "_ToolQueue", arguments: JsonObject, *, check_alive: bool = False
    ) -> CallOutcome:
        outcome = await self._target.call(queue.tally.name, arguments, check_alive=check_alive)
        queue.tally.count(arguments, outcome)
        return outcome

    async def _call_and_investigate(self, queue: "_ToolQueue", arguments: JsonObject) -> None:
        outcome, earlier = await self._call(queue, arguments), list(self._recent_calls)
        self._recent_calls.appendleft(_SentCall(queue, arguments, outcome))
        if outcome.crash and not queue.has_found(outcome.crash):
            found = Reproducer(outcome.crash, arguments)
            # The failure is recorded before it is confirmed, since the server may not come back.
            queue.tally.failures.append(found)
            repeats = True
            if not outcome.timed_out:
                again = await self._call(queue, arguments, check_alive=outcome.lost_server)
                repeats = again.crash is not None
            if repeats:
                await self._shrink(queue, found, outcome)
                arguments = found.arguments
            elif earlier_cause := await self._find_earlier_cause(earlier, outcome):
                queue.tally.failures.pop()
                queue, arguments, outcome = earlier_cause
                if outcome.crash and not queue.has_found(outcome.crash):
                    queue.tally.failures.append(Reproducer(outcome.crash, arguments))
        queue.record(arguments, outcome)

    async def _find_earlier_cause(
        self, earlier: list[_SentCall], unrepeated: CallOutcome
    ) -> _SentCall | None:
        """Return the earlier call, if any, that caused a failure which did not repeat.

        A server may reply first, and die or log its traceback during the next call.
        """
        if not unrepeated.lost_server:
            is_from_log = unrepeated.crash and unrepeated.crash.stderr
            return next((each for each in earlier if is_from_log and each.outcome.crash), None)
        for queue, arguments, _ in earlier:
            if (outcome := await self._call(queue, arguments, check_alive=True)).lost_server:
                return _SentCall(queue, arguments, outcome)
        return None

    async def _shrink(self, queue: "_ToolQueue", found: Reproducer, first: CallOutcome) -> None:
        if first.is_costly and len(queue.plan.changed_members(found.arguments)) <= 1:
            return
        tried, costly = {dump(found.arguments)}, 0
        while len(tried) <= _CALLS_TO_SHRINK and costly < _COSTLY_CALLS_TO_SHRINK:
            untried = (a for a in queue.plan.simpler(found.arguments) if dump(a) not in tried)
            if self._is_late or (arguments := next(untried, None)) is None:
                return
            tried.add(dump(arguments))
            outcome = await self._call(queue, arguments)
            costly += outcome.is_costly
            if outcome.crash and outcome.crash == found.crash:
                found.crash, found.arguments = outcome.crash, arguments
            elif outcome.crash and not queue.has_found(outcome.crash):
                queue.follow_ups.append(arguments)


class _ToolQueue:
    """Holds the arguments that are left to try on one tool, and skips those like a failed one."""

    def __init__(self, tally: ToolTally, plan: ArgumentPlan, calls: int | None) -> None:
        self.tally, self.plan = tally, plan
        self.follow_ups: list[JsonObject] = []
        """Arguments that showed another crash while one was being shrunk."""
        self.timeouts = self.server_losses = self._crashes = 0
        generated = islice(plan.generated(), calls or _GENERATED_CALLS)
        self._planned = islice(chain(plan.boundaries(), generated), calls)
        self._crashing_changes: list[dict[str, str]] = []
        self._timed_out_members: set[str] = set()
        """These members caused a timeout, so they now get only values that are known to be safe."""
        self._safe_values: set[tuple[str, str]] = set()

    def has_found(self, crash: Crash) -> bool:
        """Say whether the crash is known. One with no signature matches any of the same cause."""
        known = [each.crash for each in self.tally.failures if each.crash.cause == crash.cause]
        return crash in known or bool(known and not crash.signature)

    def record(self, arguments: JsonObject, outcome: CallOutcome) -> None:
        changed = self.plan.changed_members(arguments)
        self.timeouts += outcome.timed_out
        self.server_losses += outcome.lost_server
        self._crashes += outcome.crash is not None
        if outcome.timed_out:
            self._timed_out_members |= changed.keys()
        elif not outcome.crash:
            self._safe_values |= changed.items()
        elif changed:
            self._crashing_changes.append(changed)

    def next_arguments(self) -> JsonObject | None:
        if self.timeouts >= _MOST_TIMEOUTS or self.server_losses >= _MOST_SERVER_LOSSES:
            self.tally.cut_short = "too many calls hung or ended the server"
        elif self._crashes >= _MOST_CRASHES:
            self.tally.cut_short = "so many calls had already failed"
        else:
            return (
                self.follow_ups.pop()
                if self.follow_ups
                else next(filter(self._is_new, self._planned), None)
            )
        return None

    def _is_new(self, arguments: JsonObject) -> bool:
        changed = self.plan.changed_members(arguments).items()
        if any(key in self._timed_out_members for key, _ in changed - self._safe_values):
            self.tally.cut_short = "values like one that timed out were not sent"
            return False
        return not any(crashing.items() <= changed for crashing in self._crashing_changes)
