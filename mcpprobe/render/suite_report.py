"""The results of test files: for people, for scripts and for CI."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rich.text import Text

from mcpprobe.model.problem import Problem
from mcpprobe.render import escape
from mcpprobe.render.example_commands import request_words
from mcpprobe.render.junit import JunitCase, junit_xml
from mcpprobe.render.problems import hint_text, message_lines, paragraphs, problem_json
from mcpprobe.render.terminal import Stream
from mcpprobe.secrets.registry import Secrets
from mcpprobe.suites.expectations import FailedExpectation
from mcpprobe.suites.runner import ScenarioResult
from mcpprobe.suites.scenario import ScenarioStep
from mcpprobe.text import quoting, words
from mcpprobe.text.jsontext import Json, JsonObject, dig

_FAILED_EXPECTATION_CAUSE = "unexpected-result"
_MARGIN = 12


@dataclass
class SuiteReport:
    server: Sequence[str]
    """The words that name the server in a line to paste."""
    secrets: Secrets
    tools: dict[str, JsonObject] = field(default_factory=dict)
    results: list[ScenarioResult] = field(default_factory=list)
    uncalled: Sequence[str] = ()

    @property
    def failed(self) -> int:
        return sum(bool(result.problems) for result in self.results)

    def result_text(self, result: ScenarioResult, stream: Stream) -> str:
        label = ("FAIL  ", "bold red") if result.problems else ("ok    ", "green")
        text = paragraphs([(0, Text.assemble(label, escape.line(result.test.name)))], stream)
        if not result.problems:
            return text
        text += paragraphs([(2, Text(self._safe(_location(result)), "dim"))], stream)
        for problem in result.problems:
            text += self._problem_text(problem, stream)
        if (lines := self._stderr(result)) and not any(map(_quotes_stderr, result.problems)):
            said = f"The server's stderr during the step:\n{words.quote(lines)}"
            text += paragraphs(message_lines(said, stream), stream)
        if command := self._command(result):
            alone = ", without the steps before it" if result.step_number > 1 else ""
            text += paragraphs([(2, Text(f"To repeat it{alone}:"))], stream)
            text += stream.render(Text(f"    {command}", "bold"), wrap=False)
        return text + "\n"

    def _problem_text(self, problem: FailedExpectation | Problem, stream: Stream) -> str:
        if isinstance(problem, FailedExpectation):
            expected = _labelled("expected", Text(self._safe(problem.expected), "green"), stream)
            return expected + _labelled("got", Text(self._safe(problem.got), "red"), stream)
        heading = Text.assemble((problem.cause.title, "bold"), (f" ({problem.cause.id})", "dim"))
        text = paragraphs([(2, heading), *message_lines(problem.message, stream)], stream)
        return text + hint_text(problem.hint, stream, 2) if problem.hint else text

    def summary_text(self, stream: Stream) -> str:
        counts = f"{len(self.results) - self.failed:,} passed, {self.failed:,} failed."
        rows = [(0, Text(counts, "bold red" if self.failed else "bold green"))]
        if self.uncalled:
            rows.append((0, Text(escape.line(f"No test called {', '.join(self.uncalled)}."))))
        return ("" if self.results[-1].problems else "\n") + paragraphs(rows, stream)

    def as_json(self) -> JsonObject:
        tests = [
            {
                "name": result.test.name,
                "file": result.test.file,
                "line": result.test.line,
                "status": "failed" if result.problems else "passed",
                "problems": [self._problem_json(each, result) for each in result.problems],
            }
            for result in self.results
        ]
        summary = {"tests": len(tests), "passed": len(tests) - self.failed, "failed": self.failed}
        return {"tests": tests, "summary": summary | {"uncalledTools": list(self.uncalled)}}

    def _problem_json(
        self, problem: FailedExpectation | Problem, result: ScenarioResult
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
            "line": _line_of(problem, result),
            "step": result.step_number or None,
            "stderr": self._stderr(result),
            "command": self._command(result),
        }

    def as_junit(self) -> bytes:
        return junit_xml("mcpprobe test", map(self._junit_case, self.results))

    def _junit_case(self, result: ScenarioResult) -> JunitCase:
        group, name = map(self.secrets.mask_output, (result.test.file, result.test.name))
        if not (problems := [self._problem_json(each, result) for each in result.problems]):
            return JunitCase(group, name, seconds=result.seconds)
        first = problems[0]
        details = [self.secrets.mask(_location(result))]
        for each in problems:
            details += [*each["message"].split("\n"), *filter(None, [each.get("hint")])]
        details += [f"stderr: {line}" for line in first["stderr"]]
        details += filter(None, [first["command"]])
        failure = " ".join(first["message"].split())
        return JunitCase(group, name, failure, first["cause"], None, details, result.seconds)

    def _stderr(self, result: ScenarioResult) -> list[str]:
        """Mask the step's stderr as one text, since a secret may span lines."""
        return self.secrets.mask("\n".join(result.stderr)).split("\n") if result.stderr else []

    def _command(self, result: ScenarioResult) -> str | None:
        """Return a command line that repeats the failed step, if there can be one."""
        if (step := result.step) is None or isinstance(step.args, str):
            return None
        own = map(self.secrets.mask_credentials, self._step_words(step))
        return escape.line(quoting.join(["mcpprobe", *own, *self.server]))

    def _step_words(self, step: ScenarioStep) -> Iterator[str]:
        args = self._masked(step.args)
        if step.kind in ("call", "prompt"):
            tool = self.tools.get(step.subject) if step.kind == "call" else None
            yield from request_words(step.kind, step.subject, args or {}, dig(tool, "inputSchema"))
            yield from ["--no-validate"] * (not step.validate and _can_be_positional(step.subject))
        elif step.kind == "read" and _can_be_positional(step.subject):
            yield from ("read", step.subject)
        else:
            params = {"uri": step.subject} if step.kind == "read" else args
            yield from ("request", step.method)
            yield from [] if params is None else [escape.as_json(params)]
        for key, value in self._masked(step.answer).items():
            yield from ("--answer", f"{key}:={escape.as_json(value)}")
        yield from ("--elicit", step.elicit) if step.elicit else ()
        yield from () if step.sample is None else (f"--sample={step.sample}",)

    def _masked(self, value: Json) -> Json:
        return self.secrets.mask_json(value, is_output=True)

    def _safe(self, text: str) -> str:
        return escape.line(self.secrets.mask(text))


def _labelled(label: str, text: Text, stream: Stream) -> str:
    """Put the label in the margin, so that the wrapped lines of a long value stay aligned."""
    return f"  {label}".ljust(_MARGIN) + paragraphs([(_MARGIN, text)], stream)[_MARGIN:]


def _quotes_stderr(problem: FailedExpectation | Problem) -> bool:
    return isinstance(problem, Problem) and bool(problem.evidence.get("stderr"))


def _can_be_positional(name: str) -> bool:
    return name.isprintable() and not name.startswith("-")


def _line_of(problem: FailedExpectation | Problem, result: ScenarioResult) -> int:
    return (
        problem.line
        if isinstance(problem, FailedExpectation)
        else (result.step or result.test).line
    )


def _location(result: ScenarioResult) -> str:
    if not result.test.steps:
        return result.test.file
    place = f"{result.test.file}:{_line_of(result.problems[0], result)}"
    if (step := result.step) is None:
        return f"{place}, while connecting"
    return f"{place}, step {result.step_number}: {step.kind} {words.clip(step.subject, 200)}"
