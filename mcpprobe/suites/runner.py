"""Runs tests, on a connection each or on one for all, and sees that their teardowns run."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from dataclasses import dataclass, field, replace

from mcpprobe.client.client import Client
from mcpprobe.client.preset_answers import Answers
from mcpprobe.connect.connection import Connection
from mcpprobe.connect.observer import Observer, WarningCollector
from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.stderr import failure_lines
from mcpprobe.model.answerer import Answerer
from mcpprobe.model.problem import Cause, Failure, Problem
from mcpprobe.model.spec import TOOLS, ping_method
from mcpprobe.suites.scenario import Scenario
from mcpprobe.suites.steps import StepAnswers, StepResult, StepRunner
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_text, dig
from mcpprobe.wire.frames import Frame, FrameKind

_MOST_STDERR_LINES = 500
_SECONDS_FOR_STDERR = 0.05
"""stderr is a separate pipe, so a step's lines may arrive this long after its reply."""
_SECONDS_TO_TEAR_DOWN = 6
"""How long a teardown may run after Ctrl-C. Closing the server needs the time that is left."""
_SECONDS_TO_RESPOND = 1

Connect = Callable[[str | None, Answerer, Observer], AbstractAsyncContextManager[Connection]]
"""Opens a connection. The first argument is the revision to ask for, if one was chosen."""


@dataclass
class ScenarioResult:
    test: Scenario
    failures: list[StepResult] = field(default_factory=list)
    """The first failure, and then any failures of the teardown."""
    seconds: float = 0
    asked_revision: str | None = None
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


@dataclass
class _Session:
    """A connection, which is open once it has a client, and until `closer` is closed."""

    collector: _StepLogCollector
    closer: AsyncExitStack = field(default_factory=AsyncExitStack)
    client: Client | None = None


class _TestRun:
    """The state of one test while it runs."""

    def __init__(self, result: ScenarioResult, steps: StepRunner) -> None:
        self.result, self.steps, test = result, steps, result.test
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
        connect: Connect,
        defaults: Answers,
        observer: Observer,
        variables: Mapping[str, str],
        note: Callable[[str], None],
        on_result: Callable[[ScenarioResult], None],
    ) -> None:
        self._connect, self._defaults, self._variables = connect, defaults, variables
        self._observer, self._note, self._on_result = observer, note, on_result
        self._revisions: Sequence[str | None] = ()
        self._reuses = False
        self._idle_session: _Session | None = None
        """Under `--reuse`, the connection that the last test left open."""
        self._has_connected = False
        self.seconds_to_connect = 0.0
        self._called: set[str] = set()
        self._warned: set[tuple[Cause, str]] = set()
        self.tools: dict[str, JsonObject] = {}
        """The tools that the server listed on the first connection, by name."""

    @property
    def uncalled_tools(self) -> list[str]:
        return [name for name in self.tools if name not in self._called]

    async def run(
        self, tests: Sequence[Scenario], revisions: Sequence[str | None], *, reuse: bool
    ) -> None:
        """Run the tests. If the server has never been reached, raise Failure and fail no test."""
        self._revisions, self._reuses = revisions, reuse
        active = [test for test in tests if not test.skip]
        for revision in revisions:
            shared_answers = StepAnswers(active, self._defaults) if reuse else None
            try:
                for test in tests:
                    result = ScenarioResult(test, asked_revision=revision)
                    await self._run_test(result, shared_answers)
                    self._on_result(result)
            finally:
                await self._close_idle_session()

    async def _close_idle_session(self) -> None:
        session, self._idle_session = self._idle_session, None
        if session:
            await session.closer.aclose()
            self._report_new_warnings(session.collector, [])

    async def _run_test(self, result: ScenarioResult, answers: StepAnswers | None) -> None:
        """Run one test. If that is cancelled, it is reported only if it had already failed."""
        if result.test.skip:
            return
        answers = answers or StepAnswers([result.test], self._defaults)
        run = _TestRun(result, StepRunner(answers, self._variables))
        began, running = time.monotonic(), asyncio.create_task(self._take_pending_steps(run))
        try:
            await asyncio.shield(running)
        except asyncio.CancelledError:
            await self._tear_down_after_stop(run, running)
            if run.result.failures:
                self._on_result(result)
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)
            raise
        self._called |= run.steps.called_tools
        run.result.seconds = time.monotonic() - began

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
        idle = self._idle_session
        if idle and idle.client and idle.client.connection.ended:
            await self._close_idle_session()
        session = self._idle_session or _Session(_StepLogCollector(self._observer))
        self._idle_session = None
        try:
            async with session.closer:
                session.client = session.client or await self._open(session, run)
                run.result.revision = session.client.handshake.revision
                await self._take_steps(session.client, session.collector, run)
                if self._reuses and not run.pending:  # Leave it open for the next test.
                    self._idle_session = replace(session, closer=session.closer.pop_all())
        except Failure as failure:
            offered = failure.problem.other_revision
            if not (self._has_connected or (offered and offered in self._revisions)):
                raise
            if session.client and run.result.failures:  # Closing may have improved the diagnosis.
                run.result.failures[-1].problems = [failure.problem]
            else:
                phase = "teardown" if run.result.failures else "steps"
                run.fail(StepResult(None, phase, problems=[failure.problem]))
                run.pending.clear()
        finally:
            self._report_new_warnings(session.collector, run.result.failures)

    async def _open(self, session: _Session, run: _TestRun) -> Client:
        began = time.monotonic()
        connecting = self._connect(run.result.asked_revision, run.steps.answers, session.collector)
        client = Client(await session.closer.enter_async_context(connecting))
        if not self._has_connected:
            self._has_connected, self.seconds_to_connect = True, time.monotonic() - began
            await self._list_tools(client)
        return client

    async def _list_tools(self, client: Client) -> None:
        with suppress(Failure):  # A step that needs the list will report the failure.
            if client.handshake.declares(TOOLS.capability):
                listed = (await client.tools())["tools"]
                self.tools = {name: tool for tool in listed if (name := as_text(dig(tool, "name")))}

    def _report_new_warnings(self, collector: WarningCollector, failures: list[StepResult]) -> None:
        """Report each warning once for the whole run, though every connection repeats it."""
        problems = [problem for each in failures for problem in each.problems]
        warnings, collector.warnings = collector.warnings, []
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
                # Raising gets a fuller diagnosis but closes the connection, so do it only if no
                # step and no other test needs that any more.
                if not (run.pending or self._reuses) or client.connection.ended:
                    raise failure
                collector.on_failure(failure.problem)


async def _is_responsive(client: Client) -> bool:
    try:
        async with asyncio.timeout(_SECONDS_TO_RESPOND):
            await client.request(ping_method(client.handshake.revision))
    except TimeoutError:
        return False
    except Failure as failure:
        return failure.rpc_code is not None
    return True


async def _stderr_of_step(collector: _StepLogCollector) -> list[str]:
    await asyncio.sleep(_SECONDS_FOR_STDERR)
    return failure_lines(list(collector.stderr))
