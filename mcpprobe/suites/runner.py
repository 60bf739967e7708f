"""Runs tests, each on a fresh connection."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from mcpprobe.client.client import Client, is_tool_error
from mcpprobe.client.lists import find
from mcpprobe.client.preset_answers import Answers
from mcpprobe.connect.observer import Observer, WarningCollector
from mcpprobe.connect.opening import connect
from mcpprobe.diagnose.stderr import failure_lines
from mcpprobe.model.answerer import ELICITATION, SAMPLING, Answerer
from mcpprobe.model.problem import Cause, Failure, Problem, UsageError
from mcpprobe.model.spec import PROMPTS, TOOLS
from mcpprobe.model.target import Settings, Target
from mcpprobe.schema.arguments import Arguments
from mcpprobe.schema.uri_templates import expand
from mcpprobe.secrets.secret_names import is_secret_name
from mcpprobe.secrets.secret_shapes import is_issued, is_token
from mcpprobe.suites.expectations import FailedExpectation, StepReply, failed_expectations
from mcpprobe.suites.scenario import Scenario, ScenarioStep
from mcpprobe.suites.variables import fill_in, fill_text, value_at
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, as_object, as_text, dig
from mcpprobe.wire.frames import Frame, FrameKind

_MOST_STDERR_LINES = 500
_SECONDS_FOR_STDERR = 0.05
"""stderr is a separate pipe, so a step's lines may arrive this long after its reply."""


@dataclass
class ScenarioResult:
    test: Scenario
    problems: list[FailedExpectation | Problem] = field(default_factory=list)
    step: ScenarioStep | None = None
    """The last step that was begun, with the saved values filled in."""
    step_number: int = 0
    stderr: list[str] = field(default_factory=list)
    """What the server wrote during a step that failed."""
    seconds: float = 0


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
        for step in test.steps:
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


class ScenarioRunner:
    def __init__(
        self, target: Target, settings: Settings, defaults: Answers, observer: Observer
    ) -> None:
        self._target, self._settings = target, settings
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
        result, began = ScenarioResult(test), time.monotonic()
        collector, answers = _StepLogCollector(self._observer), _StepAnswers(test, self._defaults)
        settings = replace(self._settings, answerer=answers)
        try:
            async with connect(self._target, settings, collector) as connection:
                client = Client(connection)
                if not self._has_connected:
                    self._has_connected = True
                    await self._list_tools(client)
                try:
                    await self._take_steps(client, answers, collector, result)
                except Failure:
                    result.stderr = await _stderr_of_step(collector)
                    raise
        except Failure as failure:
            if not self._has_connected:
                raise
            result.problems.append(failure.problem)
        finally:
            self._report_new_warnings(collector.warnings, result)
        result.seconds = time.monotonic() - began
        return result

    async def _list_tools(self, client: Client) -> None:
        with suppress(Failure):  # A step that needs the list will report the failure.
            if client.handshake.declares(TOOLS.capability):
                listed = (await client.tools())["tools"]
                self.tools = {name: tool for tool in listed if (name := as_text(dig(tool, "name")))}

    def _report_new_warnings(self, warnings: list[Problem], result: ScenarioResult) -> None:
        """Report each warning once for the whole run, though every connection repeats it."""
        for warning in warnings:
            key = warning.cause, warning.message
            if key not in self._warned and warning not in result.problems:
                self._warned.add(key)
                self._observer.warn(warning)

    async def _take_steps(
        self,
        client: Client,
        answers: _StepAnswers,
        collector: _StepLogCollector,
        result: ScenarioResult,
    ) -> None:
        saved: JsonObject = {}
        for number, written in enumerate(result.test.steps, 1):
            collector.stderr.clear()
            result.step, result.step_number = written, number
            result.step = step = _filled_in(written, saved)
            login = step.subject.rpartition("@")[0]  # as in db://user:password@host
            self._hide_credentials("", [step.args, step.answer, login and f"{login}@host"])
            answers.begin_step(step)
            reply, output_problem = await self._send(client, step)
            result.problems += [
                *failed_expectations(step, reply, saved),
                *filter(None, [output_problem]),
                *answers.unused(step),
            ]
            if not result.problems:
                result.problems += _save(step, reply, saved)
                self._hide_credentials("", {name: saved.get(name) for name in step.save})
            if result.problems:
                result.stderr = await _stderr_of_step(collector)
                return

    def _hide_credentials(self, name: str, value: Json) -> None:
        """Register the credentials in a value for masking.

        An argument named `key`, or one that only looks random, is usually an id. It is left
        visible, because the command that repeats the step needs it.
        """
        if isinstance(value, str):
            if is_secret_name(name) and name != "key":
                self._settings.secrets.add_setting(name, value)
            elif not is_token(value) or is_issued(value):
                self._settings.secrets.add_setting("", value)
        elif isinstance(value, dict):
            for key, each in value.items():
                self._hide_credentials(key, each)
        elif isinstance(value, list):
            for each in value:
                self._hide_credentials(name, each)

    async def _send(self, client: Client, step: ScenarioStep) -> tuple[StepReply, Problem | None]:
        """Return the step's reply, and a problem if it breaks the tool's output schema."""
        name = step.subject if step.kind == "call" else as_text(dig(step.args, "name"))
        try:
            tool, result = await _request(client, step)
        except Failure as failure:
            problem = failure.problem
            if problem.cause is not Cause.USAGE and step.method == "tools/call":
                self._called.add(name)
            if not _is_expected_error(problem, step):
                raise Failure(_in_terms_of_tests(problem, step)) from None
            error = {k: v for k, v in problem.evidence.items() if k in ("code", "message", "data")}
            return StepReply.of_error(error), None
        if step.method == "tools/call":
            self._called.add(name)
        is_error = is_tool_error(step.method, result)
        reply = StepReply.of_result(step.method, result, is_error=is_error)
        return reply, client.check_output(tool, result)


def _filled_in(step: ScenarioStep, saved: JsonObject) -> ScenarioStep:
    subject, args = fill_text(step.subject, saved), fill_in(step.args, saved)
    if step.args is not None and not isinstance(args, dict):
        raise UsageError(f"args must be an object, and {step.args} is {words.brief(args)}.")
    if step.kind == "read" and args:
        subject, args = expand(subject, Arguments(args)), None
    sample = step.sample and fill_text(step.sample, saved)
    answer = fill_in(step.answer, saved)
    return replace(step, subject=subject, args=args, answer=answer, sample=sample)


async def _request(client: Client, step: ScenarioStep) -> tuple[JsonObject, JsonObject]:
    """Send the step. Return the definition of the tool that it called, if any, and the result."""
    given = Arguments(step.args or {})
    match step.kind:
        case "call":
            plan = await client.plan(step.subject, given, validate=step.validate)
            if not plan.tool:  # The error for a mistyped name would pass for the tool's own.
                find(await client.tools(), TOOLS, step.subject)
            return plan.tool, (await client.send(plan)).result
        case "read":
            return {}, await client.read(step.subject)
        case "prompt":
            if not step.validate:
                find(await client.list_all(PROMPTS), PROMPTS, step.subject)
            return {}, await client.prompt(step.subject, given, validate=step.validate)
    tool = await client.definition(dig(step.args, "name")) if step.method == "tools/call" else {}
    return tool, (await client.request(step.subject, step.args)).result


def _is_expected_error(problem: Problem, step: ScenarioStep) -> bool:
    """Return whether the step expects an error, and this one answers the step's own request.

    An error from listing the tools before a call does not count.
    """
    is_reply = isinstance(problem.evidence.get("code"), int) and "message" in problem.evidence
    expects_one = "error" in step.expect and step.expect["error"].value is not False
    return is_reply and expects_one and problem.phase == step.method


def _in_terms_of_tests(problem: Problem, step: ScenarioStep) -> Problem:
    """Reword hints that name command-line options, so that they name the keys of a step."""
    if problem.cause is Cause.USAGE and step.kind in ("call", "prompt"):
        hint = "Nothing was sent. validate: false sends any arguments, and "
        return replace(problem, hint=f"{hint}request: {step.method} sends any name.")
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
