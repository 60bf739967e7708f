"""Takes the steps of one test: fills in their names, sends them, and checks the replies."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat

from mcpprobe.client.client import Client, is_tool_error
from mcpprobe.client.lists import find
from mcpprobe.client.preset_answers import Answers
from mcpprobe.connect.shared import ConnectionView
from mcpprobe.diagnose.crashes import crash_in_result
from mcpprobe.model.answerer import ELICITATION, SAMPLING, Answerer
from mcpprobe.model.problem import Cause, Failure, Problem, UsageError
from mcpprobe.model.spec import PROMPTS, TOOLS
from mcpprobe.schema.arguments import Arguments, Untyped
from mcpprobe.schema.uri_templates import expand
from mcpprobe.suites.expectations import FailedExpectation, StepReply, failed_expectations
from mcpprobe.suites.scenario import Scenario, ScenarioStep
from mcpprobe.suites.variables import NAME, fill_in, fill_text, lone_name, value_at
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_object, as_text, dig, dump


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


def needed_answers(tests: Sequence[Scenario], defaults: Answers) -> Answers:
    """Return answers that declare each capability which any step needs."""
    steps = [step for test in tests for step in test.all_steps]
    needed = Answers(
        action="accept" if any(step.answer or step.elicit for step in steps) else None,
        sample="" if any(step.sample is not None for step in steps) else None,
    )
    needed.fall_back_on(defaults)
    return needed


class StepAnswers(Answerer):
    """Answers on one connection as the current step says."""

    def __init__(self, tests: Sequence[Scenario], defaults: Answers) -> None:
        self._defaults = self._current = defaults
        self._declared = needed_answers(tests, defaults).capabilities
        self._asked: set[str] = set()
        self._filled_fields: set[str] = set()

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


class StepRunner:
    def __init__(self, answers: StepAnswers, variables: Mapping[str, str]) -> None:
        self.answers = answers
        self.called_tools: set[str] = set()
        self._variables = variables
        self._saved: JsonObject = dict(variables)

    async def take(self, client: Client, written: ScenarioStep, result: StepResult) -> None:
        """Add the step's problems to `result`. Raise Failure if it got no usable reply."""
        client, saved, answers = _with_timeout(client, written), self._saved, self.answers
        if unsaved := sorted(written.uses.keys() - saved.keys()):
            wanted = f"a value for ${{{unsaved[0]}}}"
            got = "none, since the test failed before it was saved. This step was not sent."
            result.problems.append(FailedExpectation("save", written.line, wanted, got))
            return
        secrets = client.settings.secrets
        result.step = step = _filled_in(written, saved)
        result.can_be_repeated = True
        secrets.add_traffic([step.args, step.answer, step.subject])
        secrets.add_traffic(step.meta, with_suspected=True)
        if step.kind == "call" and (texts := self._variable_arguments(written)).by_key:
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

    def _variable_arguments(self, step: ScenarioStep) -> Arguments:
        """Return the arguments that are a lone variable, to be typed as `key=value` is."""
        texts = Arguments()
        for key, value in as_object(step.args).items():
            name = lone_name(value)
            # A saved value of the same name has a type already, and a dotted key would be split.
            if name and self._saved[name] is self._variables.get(name, ...) and NAME.fullmatch(key):
                texts.by_key[key] = [Untyped(self._saved[name])]
        return texts

    async def _send(self, client: Client, step: ScenarioStep) -> tuple[StepReply, Problem | None]:
        """Return the step's reply, and a problem if it breaks the tool's output schema."""
        name = step.subject if step.kind == "call" else as_text(dig(step.args, "name"))
        try:
            tool, result, stderr = await _request(client, step)
        except Failure as failure:
            problem = failure.problem
            if problem.cause is not Cause.USAGE and step.method == "tools/call":
                self.called_tools.add(name)
            if not (problem.error and _expects_error(step, problem.phase)):
                raise Failure(_in_terms_of_tests(problem, step)) from None
            return StepReply.of_error(problem.error.as_json()), None
        if step.method == "tools/call":
            self.called_tools.add(name)
        is_error = is_tool_error(step.method, result)
        reply = StepReply.of_result(step.method, result, is_error=is_error)
        if is_error:
            arguments = step.args if step.kind == "call" else dig(step.args, "arguments")
            crash = crash_in_result(tool, as_object(arguments), result, stderr)
            reply = replace(reply, crash=crash)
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
    if step.kind == "prompt" and args:  # Its arguments are always text, and so is a saved value.
        written = step.args.values() if isinstance(step.args, dict) else repeat(step.args)
        for (key, value), source in zip(args.items(), written, strict=False):
            if lone_name(source) and not isinstance(value, str):
                args = args | {key: dump(value)}
    sample = step.sample and fill_text(step.sample, saved)
    answer, meta = fill_in(step.answer, saved), fill_in(step.meta, saved)
    return replace(step, subject=subject, args=args, meta=meta, answer=answer, sample=sample)


async def _request(
    client: Client, step: ScenarioStep
) -> tuple[JsonObject, JsonObject, list[bytes]]:
    """Send the step. Return the definition of any tool that it called, the result and stderr."""
    given = Arguments(step.args or {})
    match step.kind:
        case "call":
            plan = await client.plan(step.subject, given, validate=step.validate, meta=step.meta)
            if not plan.tool:  # The error for a mistyped name would pass for the tool's own.
                find(await client.tools(), TOOLS, step.subject)
            call = await client.send(plan)
            return plan.tool, call.result, call.stderr
        case "read":
            return {}, await client.read(step.subject, meta=step.meta), []
        case "prompt":
            if not step.validate:
                find(await client.list_all(PROMPTS), PROMPTS, step.subject)
            got = await client.prompt(step.subject, given, validate=step.validate, meta=step.meta)
            return {}, got, []
    tool = await client.definition(dig(step.args, "name")) if step.method == "tools/call" else {}
    exchange = await client.request(step.subject, step.params)
    return tool, exchange.result, exchange.stderr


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
