"""Runs tests, each on a fresh connection, and sees to it that their teardowns run."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from mcpprobe.client.client import Client
from mcpprobe.client.preset_answers import Answers
from mcpprobe.connect.observer import Observer, WarningCollector
from mcpprobe.connect.open import connect
from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.stderr import failure_lines
from mcpprobe.model.problem import Cause, Failure, Problem
from mcpprobe.model.spec import TOOLS
from mcpprobe.model.target import Settings, Target
from mcpprobe.suites.scenario import Scenario
from mcpprobe.suites.steps import StepResult, StepRunner
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_text, dig
from mcpprobe.wire.frames import Frame, FrameKind

_MOST_STDERR_LINES = 500
_SECONDS_FOR_STDERR = 0.05
"""stderr is a separate pipe, so a step's lines may arrive this long after its reply."""
_SECONDS_TO_TEAR_DOWN = 6
"""After Ctrl-C. The rest of the event loop's time to wind down is for closing the server."""
_SECONDS_TO_RESPOND = 1


@dataclass
class ScenarioResult:
    test: Scenario
    failures: list[StepResult] = field(default_factory=list)
    """In order. Only steps of the teardown follow the first."""
    seconds: float = 0
    revision: str | None = None
    """The protocol revision that it ran under, if it got a connection."""

    @property
    def status(self) -> str:
        return "skipped" if self.test.skip else "failed" if self.failures else "passed"


class _StepLogCollector(WarningCollector):
    """Collects a connection's warnings, and the last lines of the server's stderr."""

    def __init__(self, observer: Observer) -> None:
        super().__init__(observer)
        self.stderr: deque[bytes] = deque(maxlen=_MOST_STDERR_LINES)

    def on_frame(self, frame: Frame) -> None:
        super().on_frame(frame)
        if frame.kind is FrameKind.STDERR:
            self.stderr.append(frame.data)


class _TestRun:
    """The state of one test while it runs."""

    def __init__(self, test: Scenario, steps: StepRunner) -> None:
        self.result, self.steps = ScenarioResult(test), steps
        phases = {"setup": test.setup, "steps": test.steps, "teardown": test.teardown}
        self.pending = deque(
            (phase, number, step)
            for phase, steps in phases.items()
            for number, step in enumerate(steps, 1)
        )
        self.has_begun = False
        self.current_step: asyncio.Timeout | None = None
        """The scope that cuts the running step short, unless that is one of the teardown."""

    def fail(self, failure: StepResult) -> None:
        """Record a failure, after which only the teardown is left to run."""
        self.result.failures.append(failure)
        self.skip_to_teardown()

    def skip_to_teardown(self) -> None:
        while self.pending and self.pending[0][0] != "teardown":
            self.pending.popleft()

    def stop(self) -> None:
        self.skip_to_teardown()
        if self.current_step:
            self.current_step.reschedule(0)

    def unfinished_teardown(self) -> Problem:
        file = self.result.test.file
        lines = [f"{file}:{step.line}: {step.kind} {step.subject}" for *_, step in self.pending]
        message = f"After the stop, these steps did not finish:\n{words.quote(lines)}"
        return explain(Cause.TEARDOWN_INCOMPLETE, message)


class ScenarioRunner:
    def __init__(
        self,
        target: Target,
        settings: Settings,
        defaults: Answers,
        observer: Observer,
        variables: Mapping[str, str],
        note: Callable[[str], None],
    ) -> None:
        self._note = note
        self._target, self._settings, self._variables = target, settings, variables
        self._defaults, self._observer = defaults, observer
        self._has_connected = False
        self.seconds_to_connect = 0.0
        self._called: set[str] = set()
        self._warned: set[tuple[Cause, str]] = set()
        self.tools: dict[str, JsonObject] = {}
        """The tools that the server listed on the first connection, by name."""

    @property
    def uncalled_tools(self) -> list[str]:
        return [name for name in self.tools if name not in self._called]

    async def run(self, test: Scenario, on_result: Callable[[ScenarioResult], None]) -> None:
        """Run one test. If the server has never been reached, raise Failure and fail no test.

        If this is cancelled, the test has a result only if it had failed by then.
        """
        if test.skip:
            return on_result(ScenarioResult(test))
        run = _TestRun(test, StepRunner(test, self._defaults, self._variables))
        began, running = time.monotonic(), asyncio.create_task(self._take_pending_steps(run))
        try:
            await asyncio.shield(running)
        except asyncio.CancelledError:
            await self._tear_down_after_stop(run, running)
            if run.result.failures:
                on_result(run.result)
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)
            raise
        self._called |= run.steps.called_tools
        run.result.seconds = time.monotonic() - began
        return on_result(run.result)

    async def _tear_down_after_stop(self, run: _TestRun, running: "asyncio.Task[None]") -> None:
        if run.has_begun and run.pending and run.result.test.teardown:
            self._note("Stopping after the teardown. A second Ctrl-C stops at once.")
            run.stop()
            await asyncio.wait([running], timeout=_SECONDS_TO_TEAR_DOWN)
            if run.pending:
                self._observer.warn(run.unfinished_teardown())

    async def _take_pending_steps(self, run: _TestRun) -> None:
        while run.pending:  # A teardown gets a new connection if the server ended the first.
            await self._connect_and_take_steps(run)

    async def _connect_and_take_steps(self, run: _TestRun) -> None:
        collector = _StepLogCollector(self._observer)
        settings, client = replace(self._settings, answerer=run.steps.answers), None
        try:
            async with connect(self._target, settings, collector) as connection:
                client, run.result.revision = Client(connection), connection.handshake.revision
                if not self._has_connected:
                    self._has_connected = True
                    self.seconds_to_connect = time.monotonic() - connection.began
                    await self._list_tools(client)
                await self._take_steps(client, collector, run)
        except Failure as failure:
            if not self._has_connected:
                raise
            if client and run.result.failures:  # Closing may have sharpened the diagnosis.
                run.result.failures[-1].problems = [failure.problem]
            else:
                phase = "teardown" if run.result.failures else "steps"
                run.fail(StepResult(None, phase, problems=[failure.problem]))
                run.pending.clear()
        finally:
            self._report_new_warnings(collector.warnings, run.result)

    async def _list_tools(self, client: Client) -> None:
        with suppress(Failure):  # A step that needs the list will report the failure.
            if client.handshake.declares(TOOLS.capability):
                listed = (await client.tools())["tools"]
                self.tools = {name: tool for tool in listed if (name := as_text(dig(tool, "name")))}

    def _report_new_warnings(self, warnings: list[Problem], result: ScenarioResult) -> None:
        """Report each warning once for the whole run, though every connection repeats it."""
        problems = [problem for each in result.failures for problem in each.problems]
        for warning in warnings:
            key = warning.cause, warning.message
            if key not in self._warned and warning not in problems:
                self._warned.add(key)
                self._observer.warn(warning)

    async def _take_steps(
        self, client: Client, collector: _StepLogCollector, run: _TestRun
    ) -> None:
        """Take steps until none is left or the connection ends."""
        while run.pending:
            phase, number, step = run.pending[0]
            result, failure = StepResult(step, phase, number), None
            collector.stderr.clear()
            run.has_begun = True
            try:
                async with asyncio.timeout(None) as scope:
                    run.current_step = None if phase == "teardown" else scope
                    await run.steps.take(client, step, result)
            except Failure as error:
                failure, result.problems = error, [error.problem]
            except TimeoutError:  # Ctrl-C cut the step short.
                if not await _is_responsive(client):
                    return  # The teardown gets a new connection.
            finally:
                run.current_step = None
            if run.pending and run.pending[0][:2] == (phase, number):
                run.pending.popleft()
            if result.problems:
                result.stderr = await _stderr_of_step(collector)
                run.fail(result)
            if failure:
                # The diagnosis that `connect` adds ends the connection, so it cannot come earlier.
                if not run.pending or client.connection.ended:
                    raise failure
                collector.on_failure(failure.problem)


async def _is_responsive(client: Client) -> bool:
    try:
        async with asyncio.timeout(_SECONDS_TO_RESPOND):
            await client.request("server/discover" if client.handshake.modern else "ping")
    except TimeoutError:
        return False
    except Failure as failure:
        return failure.rpc_code is not None
    return True


async def _stderr_of_step(collector: _StepLogCollector) -> list[str]:
    await asyncio.sleep(_SECONDS_FOR_STDERR)
    return failure_lines(list(collector.stderr))
