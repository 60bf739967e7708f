"""The results of test files: for people, for scripts and for CI."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from rich.text import Text

from mcpprobe.model.problem import Problem
from mcpprobe.render import escape
from mcpprobe.render.example_commands import request_words
from mcpprobe.render.junit import JunitCase, junit_xml
from mcpprobe.render.problems import (
    heading_and_lines,
    hint_text,
    message_lines,
    paragraphs,
    problem_json,
)
from mcpprobe.render.terminal import Stream
from mcpprobe.secrets.registry import Secrets
from mcpprobe.suites.expectations import FailedExpectation
from mcpprobe.suites.runner import ScenarioResult
from mcpprobe.suites.scenario import Scenario, ScenarioStep
from mcpprobe.suites.steps import StepResult
from mcpprobe.text import quoting, words
from mcpprobe.text.jsontext import Json, JsonObject, dig
from mcpprobe.wire.flaws import ClosedStdout, Exited, RpcError, SilentProcess

_FAILED_EXPECTATION_CAUSE = "unexpected-result"
_MARGIN = 12
_LABELS = {
    "passed": ("ok    ", "green"),
    "failed": ("FAIL  ", "bold red"),
    "skipped": ("skip  ", "yellow"),
}


@dataclass
class SuiteReport:
    server: Sequence[str]
    """The words that name the server in a line to paste."""
    secrets: Secrets
    timeout: float | None = None
    """The value of `--timeout`, which holds for a step that has none of its own."""
    has_several_revisions: bool = False
    tools: dict[str, JsonObject] = field(default_factory=dict)
    results: list[ScenarioResult] = field(default_factory=list)
    uncalled: Sequence[str] = ()
    untested_revision: str | None = None
    """A newer revision that the server speaks too."""

    @property
    def revisions(self) -> list[str]:
        return sorted({result.revision for result in self.results if result.revision})

    def count(self, status: str) -> int:
        return sum(result.status == status for result in self.results)

    @property
    def is_all_skipped(self) -> bool:
        return self.count("skipped") == len(self.results)

    def _name(self, result: ScenarioResult) -> str:
        name, asked = result.test.name, result.asked_revision
        if not self.has_several_revisions:
            return name
        is_as_asked = result.revision in (None, asked)
        return f"{name} [{asked}]" if is_as_asked else f"{name} [{result.revision}, not {asked}]"

    def result_text(self, result: ScenarioResult, stream: Stream) -> str:
        heading = Text.assemble(_LABELS[result.status], escape.line(self._name(result)))
        if result.test.skip:
            heading.append(f" ({self._safe(result.test.skip)})", "dim")
        failures = (self._failure_text(result, each, stream) for each in result.failures)
        return paragraphs([(0, heading)], stream) + "".join(failures)

    def _failure_text(self, result: ScenarioResult, failure: StepResult, stream: Stream) -> str:
        test = result.test
        text = paragraphs([(2, Text(self._safe(_location(test, failure)), "dim"))], stream)
        for problem in failure.problems:
            text += self._problem_text(problem, stream)
        if (lines := self._stderr(failure)) and not any(map(_quotes_stderr, failure.problems)):
            said = f"The server's stderr during the step:\n{words.quote(lines)}"
            text += paragraphs(message_lines(said, stream), stream)
        if command := self._command(result, failure):
            is_first = failure.number == 1 and failure.phase == ("setup" if test.setup else "steps")
            alone = "" if is_first else ", without the steps before it"
            text += paragraphs([(2, Text(f"To repeat it{alone}:"))], stream)
            text += stream.render(Text(f"    {command}", "bold"), wrap=False)
        return text + "\n"

    def _problem_text(self, problem: FailedExpectation | Problem, stream: Stream) -> str:
        if isinstance(problem, FailedExpectation):
            expected = _labelled("expected", Text(self._safe(problem.expected), "green"), stream)
            return expected + _labelled("got", Text(self._safe(problem.got), "red"), stream)
        masked = replace(problem, message=self.secrets.mask(problem.message))
        heading, lines = heading_and_lines(masked, stream)
        text = paragraphs([(2, heading), *lines], stream)
        return text + hint_text(problem.hint, stream, 2) if problem.hint else text

    def summary_text(self, stream: Stream) -> str:
        passed, failed, skipped = map(self.count, ("passed", "failed", "skipped"))
        counts = f"{passed:,} passed, {failed:,} failed"
        counts += f", {skipped:,} skipped." if skipped else "."
        if self.is_all_skipped:
            counts = "Every test was skipped, so nothing was tested."
        rows = []
        if self.revisions:
            rows.append((0, Text(escape.line(f"Tested under {' and '.join(self.revisions)}."))))
        if newer := self.untested_revision:
            said = f"Not tested under {newer}, which the server speaks too and some hosts pick."
            rows.append((0, Text(said, "yellow")))
            rows.append((0, Text(f"To test that, add --protocol {newer}.", "yellow")))
        rows.append((0, Text(counts, "bold green" if passed and not failed else "bold red")))
        if self.uncalled:
            rows.append((0, Text(escape.line(f"No test called {', '.join(self.uncalled)}."))))
        return ("" if self.results[-1].failures else "\n") + paragraphs(rows, stream)

    def as_json(self) -> JsonObject:
        usual_revision = next(iter(self.revisions), None)  # for a test that made no connection
        tests = [
            {
                "name": result.test.name,
                "file": result.test.file,
                "line": result.test.line,
                "status": result.status,
                "protocol": result.revision or result.asked_revision or usual_revision,
                **({"reason": result.test.skip} if result.test.skip else {}),
                "problems": [
                    self._problem_json(problem, result, failure)
                    for failure in result.failures
                    for problem in failure.problems
                ],
            }
            for result in self.results
        ]
        summary = {"tests": len(tests)} | {status: self.count(status) for status in _LABELS}
        gaps = {"uncalledTools": list(self.uncalled), "untestedProtocol": self.untested_revision}
        return {"tests": tests, "summary": summary | gaps}

    def _problem_json(
        self, problem: FailedExpectation | Problem, result: ScenarioResult, failure: StepResult
    ) -> JsonObject:
        if isinstance(problem, FailedExpectation):
            expected, got = self.secrets.mask(problem.expected), self.secrets.mask(problem.got)
            message = f"{problem.key}: expected {expected}, got {got}"
            said = {
                "cause": _FAILED_EXPECTATION_CAUSE,
                "message": message,
                "expected": expected,
                "got": got,
            }
        else:
            said = problem_json(problem, self.secrets)
        return said | {
            "line": _line_of(problem, result.test, failure),
            "phase": failure.phase,
            "step": failure.number or None,
            "stderr": self._stderr(failure),
            "command": self._command(result, failure),
        }

    def as_junit(self) -> bytes:
        return junit_xml("mcpprobe test", map(self._junit_case, self.results))

    def _junit_case(self, result: ScenarioResult) -> JunitCase:
        group, name = map(self.secrets.mask_given, (result.test.file, self._name(result)))
        if not result.failures:
            reason = result.test.skip and self.secrets.mask_given(result.test.skip)
            return JunitCase(group, name, skipped=reason, seconds=result.seconds)
        details = [line for each in result.failures for line in self._details(result, each)]
        first = self._problem_json(result.failures[0].problems[0], result, result.failures[0])
        message = " ".join(first["message"].split())
        return JunitCase(group, name, message, first["cause"], None, details, result.seconds)

    def _details(self, result: ScenarioResult, failure: StepResult) -> Iterator[str]:
        yield self.secrets.mask(_location(result.test, failure))
        for problem in failure.problems:
            said = self._problem_json(problem, result, failure)
            yield from [*said["message"].split("\n"), *filter(None, [said.get("hint")])]
        yield from (f"stderr: {line}" for line in self._stderr(failure))
        yield from filter(None, [self._command(result, failure)])

    def _stderr(self, failure: StepResult) -> list[str]:
        """Mask the step's stderr as one text, since a secret may span lines."""
        return self.secrets.mask("\n".join(failure.stderr)).split("\n") if failure.stderr else []

    def _command(self, result: ScenarioResult, failure: StepResult) -> str | None:
        """Return a command line that repeats the failed step, if there can be one."""
        if (step := failure.step) is None or not failure.can_be_repeated:
            return None
        own = map(self.secrets.mask_given, self._step_words(step))
        timeout = self.timeout if step.timeout is None else step.timeout
        limit = [] if timeout is None else ["--timeout", f"{timeout:g}"]
        revision = ["--protocol", result.asked_revision] if result.asked_revision else []
        return escape.line(quoting.join(["mcpprobe", *own, *limit, *revision, *self.server]))

    def _step_words(self, step: ScenarioStep) -> Iterator[str]:
        args = self._masked(step.args)
        meta = [
            word
            for key, value in self._masked(step.meta).items()
            for word in ("--meta", f"{key}:={escape.as_json(value)}")
        ]
        if step.kind in ("call", "prompt"):
            tool = self.tools.get(step.subject) if step.kind == "call" else None
            yield from request_words(step.kind, step.subject, args or {}, dig(tool, "inputSchema"))
            yield from ["--no-validate"] * (not step.validate and _can_be_positional(step.subject))
            yield from meta
        elif step.kind == "read" and _can_be_positional(step.subject):
            yield from ("read", step.subject, *meta)
        else:
            sent = replace(step, args={"uri": step.subject}) if step.kind == "read" else step
            params = self._masked(sent.params)
            yield from ("request", step.method)
            yield from [] if params is None else [escape.as_json(params)]
        for key, value in self._masked(step.answer).items():
            yield from ("--answer", f"{key}:={escape.as_json(value)}")
        yield from ("--elicit", step.elicit) if step.elicit else ()
        yield from () if step.sample is None else (f"--sample={step.sample}",)

    def _masked(self, value: Json) -> Json:
        return self.secrets.mask_given(value)

    def _safe(self, text: str) -> str:
        return escape.line(self.secrets.mask(text))


def _labelled(label: str, text: Text, stream: Stream) -> str:
    """Put the label in the margin, so that the wrapped lines of a long value stay aligned."""
    return f"  {label}".ljust(_MARGIN) + paragraphs([(_MARGIN, text)], stream)[_MARGIN:]


def _quotes_stderr(problem: FailedExpectation | Problem) -> bool:
    match problem.flaw if isinstance(problem, Problem) else None:
        case RpcError(stderr=stderr):
            return bool(stderr.strip())
        case Exited(output=output) | ClosedStdout(output=output) | SilentProcess(output=output):
            return bool(output.stderr.strip())
    return False


def _can_be_positional(name: str) -> bool:
    return name.isprintable() and not name.startswith("-")


def _line_of(problem: FailedExpectation | Problem, test: Scenario, failure: StepResult) -> int:
    return problem.line if isinstance(problem, FailedExpectation) else (failure.step or test).line


def _location(test: Scenario, failure: StepResult) -> str:
    place = f"{test.file}:{_line_of(failure.problems[0], test, failure)}"
    if (step := failure.step) is None:
        purpose = " for the teardown" if failure.phase == "teardown" else ""
        return f"{place}, while connecting{purpose}"
    label = "step" if failure.phase == "steps" else f"{failure.phase} step"
    return f"{place}, {label} {failure.number}: {step.kind} {words.clip(step.subject, 200)}"
