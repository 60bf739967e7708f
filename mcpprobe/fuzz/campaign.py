"""A run of `fuzz`: which tools it calls, in what order, and what it does on a crash."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from random import Random
from typing import NamedTuple

from mcpprobe.client.lists import find
from mcpprobe.fuzz.argument_plan import ArgumentPlan, NoArguments
from mcpprobe.fuzz.crashes import Crash
from mcpprobe.fuzz.target import CallOutcome, FuzzTarget, ServerGone
from mcpprobe.model.spec import TOOLS
from mcpprobe.text.jsontext import JsonObject, as_list, as_text, dig, dump

SECONDS_FOR_A_RUN = 45
_GENERATED_CALLS = 150
_MOST_CRASHES, _MOST_DEATHS, _MOST_TIMEOUTS = 30, 3, 2
"""Of one tool, before it is left alone."""
_CALLS_TO_SHRINK, _COSTLY_CALLS_TO_SHRINK = 30, 2


@dataclass
class Reproducer:
    crash: Crash
    arguments: JsonObject
    repeats: bool = True
    """False if the same call, made again, did not fail."""


@dataclass
class ToolTally:
    tool: JsonObject
    left_out: str | None = None
    """Why it was not called."""
    cut_short: str | None = None
    """Why it did not get all its calls."""
    calls: int = 0
    answered: int = 0
    failures: list[Reproducer] = field(default_factory=list)

    @property
    def name(self) -> str:
        return as_text(self.tool.get("name"))


@dataclass
class FuzzReport:
    seed: int
    tools: list[ToolTally]
    restarts: int = 0
    stopped: str | None = None
    """Why the run ended early."""
    lost_server: bool = False

    @property
    def calls(self) -> int:
        return sum(tally.calls for tally in self.tools)

    @property
    def failures(self) -> list[tuple[ToolTally, Reproducer]]:
        return [(tally, each) for tally in self.tools for each in tally.failures]


def choose_tools(listing: JsonObject, names: Sequence[str]) -> list[ToolTally]:
    """The named tools, or else all, of which only the read-only ones are to be called."""
    if names:
        return [ToolTally(find(listing, TOOLS, name)) for name in dict.fromkeys(names)]
    tools = [tool for tool in as_list(listing.get("tools")) if as_text(dig(tool, "name"))]
    # A call goes by name, so one definition that may write is enough to leave a name out.
    writers = {t["name"] for t in tools if dig(t, "annotations", "readOnlyHint") is not True}
    return [
        ToolTally(tool, "it is not marked read-only" if name in writers else None)
        for name, tool in {tool["name"]: tool for tool in tools}.items()
    ]


class _Sent(NamedTuple):
    hunt: "_Hunt"
    arguments: JsonObject
    attempt: CallOutcome


class Campaign:
    """The tools take turns, so a run that is out of time has tried the boundaries of each."""

    def __init__(self, subject: FuzzTarget, report: FuzzReport, calls: int | None) -> None:
        """`calls` is for each tool. Without it, the run is bounded by time."""
        self._subject, self._report, self._calls = subject, report, calls
        self._deadline = time.monotonic() + (float("inf") if calls else SECONDS_FOR_A_RUN)
        self._latest: deque[_Sent] = deque(maxlen=2)

    async def run(self) -> None:
        report, hunts = self._report, deque(self._hunts())
        try:
            while hunts and not self._is_late:
                # A tool that costs seconds a call waits until the others are done.
                hunt = min(hunts, key=lambda each: each.timeouts + each.deaths)
                if (arguments := hunt.next_arguments()) is not None:
                    await self._try(hunt, arguments)
                    hunts.append(hunt)
                hunts.remove(hunt)
            if hunts:
                report.stopped = f"The run's {SECONDS_FOR_A_RUN} s were up. --calls has no limit."
        except ServerGone as gone:
            report.stopped, report.lost_server = str(gone), True
        for hunt in hunts:
            hunt.tally.cut_short = "the run ended early"
        report.restarts = self._subject.restarts

    @property
    def _is_late(self) -> bool:
        return time.monotonic() > self._deadline

    def _hunts(self) -> Iterator["_Hunt"]:
        for tally in self._report.tools:
            if not tally.left_out:
                random = Random(dump([self._report.seed, tally.name]).encode(errors="replace"))
                try:
                    plan = ArgumentPlan(tally.tool.get("inputSchema", {}), random)
                    yield _Hunt(tally, plan, self._calls)
                except NoArguments as why:
                    tally.left_out = str(why)

    async def _call(
        self, hunt: "_Hunt", arguments: JsonObject, *, linger: bool = False
    ) -> CallOutcome:
        attempt = await self._subject.attempt(hunt.tally.name, arguments, linger=linger)
        hunt.tally.calls += 1
        hunt.tally.answered += attempt.is_answered
        return attempt

    async def _try(self, hunt: "_Hunt", arguments: JsonObject) -> None:
        attempt, earlier = await self._call(hunt, arguments), list(self._latest)
        self._latest.appendleft(_Sent(hunt, arguments, attempt))
        if attempt.crash and not hunt.knows(attempt.crash):
            found = Reproducer(attempt.crash, arguments)
            hunt.tally.failures.append(found)  # At once, since the server may be gone for good.
            if not attempt.timed_out:
                again = await self._call(hunt, arguments, linger=attempt.lost_server)
                found.repeats = again.crash is not None
            if found.repeats:
                await self._shrink(hunt, found, attempt)
                arguments = found.arguments
            elif culprit := await self._culprit_among(earlier, attempt):
                hunt.tally.failures.pop()
                hunt, arguments, attempt = culprit
                if attempt.crash and not hunt.knows(attempt.crash):
                    hunt.tally.failures.append(Reproducer(attempt.crash, arguments))
        hunt.learn(arguments, attempt)

    async def _culprit_among(self, earlier: list[_Sent], innocent: CallOutcome) -> _Sent | None:
        """A server may reply first, and die or log its traceback during the next call."""
        if not innocent.lost_server:
            is_from_log = innocent.crash and innocent.crash.stderr
            return next((each for each in earlier if is_from_log and each.attempt.crash), None)
        for hunt, arguments, _ in earlier:
            if (attempt := await self._call(hunt, arguments, linger=True)).lost_server:
                return _Sent(hunt, arguments, attempt)
        return None

    async def _shrink(self, hunt: "_Hunt", found: Reproducer, first: CallOutcome) -> None:
        if first.is_costly and len(hunt.plan.oddities(found.arguments)) <= 1:
            return
        tried, costly = {dump(found.arguments)}, 0
        while len(tried) <= _CALLS_TO_SHRINK and costly < _COSTLY_CALLS_TO_SHRINK:
            untried = (a for a in hunt.plan.simpler(found.arguments) if dump(a) not in tried)
            if self._is_late or (arguments := next(untried, None)) is None:
                return
            tried.add(dump(arguments))
            attempt = await self._call(hunt, arguments)
            costly += attempt.is_costly
            if attempt.crash and attempt.crash == found.crash:
                found.crash, found.arguments = attempt.crash, arguments
            elif attempt.crash and not hunt.knows(attempt.crash):
                hunt.leads.append(arguments)


class _Hunt:
    """What is left to try on one tool, and what is not worth trying again."""

    def __init__(self, tally: ToolTally, plan: ArgumentPlan, calls: int | None) -> None:
        self.tally, self.plan = tally, plan
        self.leads: list[JsonObject] = []
        """Arguments that showed another crash while one was being shrunk."""
        self.timeouts = self.deaths = self._crashes = 0
        generated = islice(plan.generated(), calls or _GENERATED_CALLS)
        self._planned = islice(chain(plan.boundaries(), generated), calls)
        self._culprits: list[dict[str, str]] = []
        self._risky: set[str] = set()
        """Members that have cost a timeout. They now get only values that did not."""
        self._safe: set[tuple[str, str]] = set()

    def knows(self, crash: Crash) -> bool:
        """One that bears no mark of its own is taken for any known one of its cause."""
        known = [each.crash for each in self.tally.failures if each.crash.cause == crash.cause]
        return crash in known or bool(known and not crash.signature)

    def learn(self, arguments: JsonObject, attempt: CallOutcome) -> None:
        odd = self.plan.oddities(arguments)
        self.timeouts += attempt.timed_out
        self.deaths += attempt.lost_server
        self._crashes += attempt.crash is not None
        if attempt.timed_out:
            self._risky |= odd.keys()
        elif not attempt.crash:
            self._safe |= odd.items()
        elif odd:
            self._culprits.append(odd)

    def next_arguments(self) -> JsonObject | None:
        if self.timeouts >= _MOST_TIMEOUTS or self.deaths >= _MOST_DEATHS:
            self.tally.cut_short = "it kept timing out or ending the server"
        elif self._crashes >= _MOST_CRASHES:
            self.tally.cut_short = "it kept failing"
        else:
            return (
                self.leads.pop() if self.leads else next(filter(self._is_new, self._planned), None)
            )
        return None

    def _is_new(self, arguments: JsonObject) -> bool:
        odd = self.plan.oddities(arguments).items()
        if any(key in self._risky for key, _ in odd - self._safe):
            self.tally.cut_short = "values like one that timed out were not sent"
            return False
        return not any(culprit.items() <= odd for culprit in self._culprits)
