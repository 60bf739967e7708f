"""Runs tests, each on a fresh connection."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from mcpprobe.client.client import Client, is_tool_error
from mcpprobe.client.lists import find
from mcpprobe.client.preset_answers import Answers
from mcpprobe.connect.observer import Observer, WarningCollector
from mcpprobe.connect.open import connect
from mcpprobe.connect.shared import ConnectionView
from mcpprobe.diagnose.stderr import failure_lines
from mcpprobe.model.answerer import ELICITATION, SAMPLING, Answerer
from mcpprobe.model.problem import Cause, Failure, Problem, UsageError
from mcpprobe.model.spec import PROMPTS, TOOLS
from mcpprobe.model.target import Settings, Target
from mcpprobe.schema.arguments import Arguments, Untyped
from mcpprobe.schema.uri_templates import expand
from mcpprobe.suites.expectations import FailedExpectation, StepReply, failed_expectations
from mcpprobe.suites.scenario import Scenario, ScenarioStep
from mcpprobe.suites.variables import NAME, fill_in, fill_text, lone_name, value_at
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_object, as_text, dig
from mcpprobe.wire.frames import Frame, FrameKind

_MOST_STDERR_LINES = 500
_SECONDS_FOR_STDERR = 0.05
"""stderr is a separate pipe, so a step's lines may arrive this long after its reply."""


@dataclass
class StepResult:
    step: ScenarioStep | None
    """The step with its names filled in, or None for the attempt to connect."""
    phase: str = "steps"
    """The key under which the step stands: `setup`, `steps` or `teardown`."""
    number: int = 0
    problems: list[FailedExpectation | Problem] = field(default_factory=list)
    stderr: list[str] = field(default_factory=list)
    """What the server wrote during the step, if it failed."""
    can_be_repeated: bool = False
    """Whether the step's names were all filled in."""


@dataclass
class ScenarioResult:
    test: Scenario
    failures: list[StepResult] = field(default_factory=list)
    """In order. Only steps of the teardown follow the first."""
    seconds: float = 0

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


class _StepAnswers(Answerer):
    """Declares the capabilities that any step needs, and answers as the current step says."""

    def __init__(self, test: Scenario, defaults: Answers) -> None:
        self._defaults = self._current = defaults
        self._declared: JsonObject = {}
        self._asked: set[str] = set()
        self._filled_fields: set[str] = set()
        for step in test.all_steps:
            self.begin_step(step)
            self._declared |= self._current.capabilities
        self._current = defaults

    @property
    def capabilities(self) -> JsonObject:
        return self._declared

    def begin_step(self, step: ScenarioStep) -> None:
        values = Arguments(by_key={key: [value] for key, value in step.answer.items()})
        self._current = Answers(values, step.elicit, sample=step.sample)
        self._current.fall_back_on(self._defaults)
        self._asked.clear()
        self._filled_fields.clear()

    def unused(self, step: ScenarioStep) -> Iterator[FailedExpectation]:
        """Yield a failure for each of the step's answers that the server did not ask for."""
        fields = [key for key in step.answer if not {key, key.split(".")[0]} & self._filled_fields]
        for key, is_unused, wanted in (
            ("answer", fields, f"a form that asks for {', '.join(fields)}"),
            (
                "elicit",
                step.elicit and ELICITATION not in self._asked,
                f"a question to {step.elicit}",
            ),
            (
                "sample",
                step.sample is not None and SAMPLING not in self._asked,
                "a sampling request",
            ),
        ):
            if is_unused:
                has_other_form = key == "answer" and ELICITATION in self._asked
                came = "a form without it" if has_other_form else "none during the step"
                got = f"{came}. If the server need not ask, take that answer out."
                yield FailedExpectation(key, step.key_lines[key], wanted, got)

    async def _answer(self, method: str, params: JsonObject) -> JsonObject | None:
        self._asked.add(method)
        answer = await self._current.answer(method, params)
        if method == ELICITATION:
            self._filled_fields.update(as_object(dig(answer, "content")))
        return answer


class _TestRun:
    """The state of one test while it runs."""

    def __init__(self, test: Scenario, variables: Mapping[str, str]) -> None:
        self.result = ScenarioResult(test)
        self.saved: JsonObject = dict(variables)
        phases = {"setup": test.setup, "steps": test.steps, "teardown": test.teardown}
        self.pending = deque(
            (phase, number, step)
            for phase, steps in phases.items()
            for number, step in enumerate(steps, 1)
        )

    def fail(self, failure: StepResult) -> None:
        """Record a failure, after which only the teardown is left to run."""
        self.result.failures.append(failure)
        while self.pending and self.pending[0][0] != "teardown":
            self.pending.popleft()


class ScenarioRunner:
    def __init__(
        self,
        target: Target,
        settings: Settings,
        defaults: Answers,
        observer: Observer,
        variables: Mapping[str, str],
    ) -> None:
        self._target, self._settings, self._variables = target, settings, variables
        self._defaults, self._observer = defaults, observer
        self._has_connected = False
        self._called: set[str] = set()
        self._warned: set[tuple[Cause, str]] = set()
        self.tools: dict[str, JsonObject] = {}
        """The tools that the server listed on the first connection, by name."""

    @property
    def uncalled_tools(self) -> list[str]:
        return [name for name in self.tools if name not in self._called]

    async def run(self, test: Scenario) -> ScenarioResult:
        """Run one test. If the server has never been reached, raise Failure and fail no test."""
        if test.skip:
            return ScenarioResult(test)
        run, began = _TestRun(test, self._variables), time.monotonic()
        while run.pending:  # A teardown gets a new connection if the server ended the first.
            await self._connect_and_take_steps(run)
        run.result.seconds = time.monotonic() - began
        return run.result

    async def _connect_and_take_steps(self, run: _TestRun) -> None:
        collector = _StepLogCollector(self._observer)
        answers = _StepAnswers(run.result.test, self._defaults)
        settings, client = replace(self._settings, answerer=answers), None
        try:
            async with connect(self._target, settings, collector) as connection:
                client = Client(connection)
                if not self._has_connected:
                    self._has_connected = True
                    await self._list_tools(client)
                await self._take_steps(client, answers, collector, run)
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
        self, client: Client, answers: _StepAnswers, collector: _StepLogCollector, run: _TestRun
    ) -> None:
        """Take steps until none is left or the connection ends."""
        while run.pending:
            phase, number, step = run.pending.popleft()
            result, failure = StepResult(step, phase, number), None
            collector.stderr.clear()
            try:
                await self._take_step(_with_timeout(client, step), answers, step, run.saved, result)
            except Failure as error:
                failure, result.problems = error, [error.problem]
            if result.problems:
                result.stderr = await _stderr_of_step(collector)
                run.fail(result)
            if failure:
                # The diagnosis that `connect` adds ends the connection, so it cannot come earlier.
                if not run.pending or client.connection.ended:
                    raise failure
                collector.on_failure(failure.problem)

    async def _take_step(
        self,
        client: Client,
        answers: _StepAnswers,
        written: ScenarioStep,
        saved: JsonObject,
        result: StepResult,
    ) -> None:
        if unsaved := sorted(written.uses.keys() - saved.keys()):
            wanted = f"a value for ${{{unsaved[0]}}}"
            got = "none, since the test failed before it was saved. This step was not sent."
            result.problems.append(FailedExpectation("save", written.line, wanted, got))
            return
        secrets = self._settings.secrets
        result.step = step = _filled_in(written, saved)
        result.can_be_repeated = True
        secrets.add_traffic([step.args, step.answer, step.subject])
        secrets.add_traffic(step.meta, with_suspected=True)
        if step.kind == "call" and (texts := self._variable_arguments(written, saved)).by_key:
            schema = (await client.definition(step.subject)).get("inputSchema")
            result.step = step = replace(step, args=step.args | texts.typed(schema))
        answers.begin_step(step)
        reply, output_problem = await self._send(client, step)
        result.problems += [
            *failed_expectations(step, reply, saved),
            *filter(None, [output_problem]),
            *answers.unused(step),
        ]
        # A step that failed still saves what it can, since the teardown may need it.
        not_found = _save(step, reply, saved)
        result.problems = result.problems or [*not_found]
        if just_saved := {name: saved.get(name) for name in step.save}:
            secrets.add_saved(just_saved, [reply.body, just_saved])

    def _variable_arguments(self, step: ScenarioStep, saved: JsonObject) -> Arguments:
        """Return the arguments that are a lone variable, to be typed as `key=value` is."""
        texts = Arguments()
        for key, value in as_object(step.args).items():
            name = lone_name(value)
            # A saved value of the same name has a type already, and a dotted key would be split.
            if name and saved[name] is self._variables.get(name, ...) and NAME.fullmatch(key):
                texts.by_key[key] = [Untyped(saved[name])]
        return texts

    async def _send(self, client: Client, step: ScenarioStep) -> tuple[StepReply, Problem | None]:
        """Return the step's reply, and a problem if it breaks the tool's output schema."""
        name = step.subject if step.kind == "call" else as_text(dig(step.args, "name"))
        try:
            tool, result = await _request(client, step)
        except Failure as failure:
            problem = failure.problem
            if problem.cause is not Cause.USAGE and step.method == "tools/call":
                self._called.add(name)
            if not (problem.error and _expects_error(step, problem.phase)):
                raise Failure(_in_terms_of_tests(problem, step)) from None
            return StepReply.of_error(problem.error.as_json()), None
        if step.method == "tools/call":
            self._called.add(name)
        is_error = is_tool_error(step.method, result)
        reply = StepReply.of_result(step.method, result, is_error=is_error)
        return reply, client.check_output(tool, result)


def _with_timeout(client: Client, step: ScenarioStep) -> Client:
    if step.timeout is None:
        return client
    settings = client.settings.with_timeout(step.timeout or math.inf)
    return Client(ConnectionView(client.connection, settings, client.observer))


def _filled_in(step: ScenarioStep, saved: JsonObject) -> ScenarioStep:
    subject, args = fill_text(step.subject, saved), fill_in(step.args, saved)
    if step.args is not None and not isinstance(args, dict):
        raise UsageError(f"args must be an object, and {step.args} is {words.brief(args)}.")
    if step.kind == "read" and args:
        subject, args = expand(subject, Arguments(args)), None
    sample = step.sample and fill_text(step.sample, saved)
    answer, meta = fill_in(step.answer, saved), fill_in(step.meta, saved)
    return replace(step, subject=subject, args=args, meta=meta, answer=answer, sample=sample)


async def _request(client: Client, step: ScenarioStep) -> tuple[JsonObject, JsonObject]:
    """Send the step. Return the definition of the tool that it called, if any, and the result."""
    given = Arguments(step.args or {})
    match step.kind:
        case "call":
            plan = await client.plan(step.subject, given, validate=step.validate, meta=step.meta)
            if not plan.tool:  # The error for a mistyped name would pass for the tool's own.
                find(await client.tools(), TOOLS, step.subject)
            return plan.tool, (await client.send(plan)).result
        case "read":
            return {}, await client.read(step.subject, meta=step.meta)
        case "prompt":
            if not step.validate:
                find(await client.list_all(PROMPTS), PROMPTS, step.subject)
            return {}, await client.prompt(
                step.subject, given, validate=step.validate, meta=step.meta
            )
    tool = await client.definition(dig(step.args, "name")) if step.method == "tools/call" else {}
    return tool, (await client.request(step.subject, step.params)).result


def _expects_error(step: ScenarioStep, method: str | None) -> bool:
    """Return whether the step expects an error in reply to this method.

    An error from listing the tools before a call does not count.
    """
    expects_one = "error" in step.expect and step.expect["error"].value is not False
    return expects_one and method == step.method


def _in_terms_of_tests(problem: Problem, step: ScenarioStep) -> Problem:
    """Reword hints that name command-line options, so that they name the keys of a step."""
    if problem.cause is Cause.USAGE and step.kind in ("call", "prompt"):
        hint = "Nothing was sent. validate: false sends any arguments, and "
        return replace(problem, hint=f"{hint}request: {step.method} sends any name.")
    if problem.cause is Cause.TIMEOUT and step.timeout:
        return replace(problem, hint=f"{problem.hint} Here the step's timeout key sets the limit.")
    if problem.cause is Cause.INPUT_REQUIRED:
        hint = f"{problem.hint} In a step, the keys answer, elicit and sample stand for options."
        return replace(problem, hint=hint)
    return problem


def _save(step: ScenarioStep, reply: StepReply, saved: JsonObject) -> list[FailedExpectation]:
    failures = []
    for name, (path, line) in step.save.items():
        try:
            saved[name] = value_at(fill_text(path, saved), reply.body)
        except LookupError as error:
            failures.append(
                FailedExpectation("save", line, f"a value at {path}", str(error).strip())
            )
    return failures


async def _stderr_of_step(collector: _StepLogCollector) -> list[str]:
    await asyncio.sleep(_SECONDS_FOR_STDERR)
    return failure_lines(list(collector.stderr))
