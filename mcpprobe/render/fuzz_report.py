"""Renders what `fuzz` found as text, JSON or JUnit XML."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.text import Text

from mcpprobe.fuzz.campaign import FuzzReport, Reproducer, ToolTally
from mcpprobe.model.problem import Cause
from mcpprobe.render import escape
from mcpprobe.render.example_commands import repeat_line
from mcpprobe.render.junit import JunitCase, junit_xml
from mcpprobe.render.terminal import Stream
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject

_NOT_REPEATED = "The same call did not fail again, so it may depend on earlier ones."


@dataclass
class FuzzView:
    report: FuzzReport
    server: Sequence[str]
    """The words that name the server at the end of a command line."""
    timeout: float
    secrets: Secrets

    def json(self) -> JsonObject:
        report = self.report
        failures = [
            {
                "tool": tally.name,
                "arguments": found.arguments,
                "cause": found.crash.cause,
                "message": "\n".join(self._explanation(found)),
                "command": self._command(tally, found),
            }
            for tally, found in report.failures
        ]
        summary = {
            "tools": sum(tally.calls > 0 for tally in report.tools),
            "calls": report.calls,
            "failures": len(failures),
            "restarts": report.restarts,
            "stopped": report.stopped,
            "leftOut": [{"tool": t.name, "reason": t.left_out} for t in report.tools if t.left_out],
            "called": [
                {"tool": t.name, "calls": t.calls, "answered": t.answered, "cutShort": t.cut_short}
                for t in report.tools
                if not t.left_out
            ],
        }
        return {"seed": report.seed, "failures": failures, "summary": summary}

    def text(self, stream: Stream) -> str:
        """Return the report without wrapping its lines, so that a command can be copied."""
        return "".join(
            stream.render(Text(escape.line(line), style), wrap=False)
            for line, style in self._lines()
        )

    def junit(self) -> bytes:
        return junit_xml("mcpprobe fuzz", (c for t in self.report.tools for c in self._cases(t)))

    def _lines(self) -> Iterator[tuple[str, str]]:
        report = self.report
        for tally, found in report.failures:
            yield f"{tally.name} {words.brief(found.arguments, 100)}: {found.crash.cause}", "red"
            yield from ((f"  {line}", "") for line in self._explanation(found))
            yield from ((f"  {self._command(tally, found)}", "cyan"), ("", ""))
        width = min(max(len(tally.name) for tally in report.tools), 40)
        for tally in sorted(report.tools, key=lambda tally: bool(tally.left_out)):
            style = "red" if tally.failures else "" if tally.answered else "yellow"
            yield f"{tally.name:<{width}}  {_outcome(tally)}", style
        yield "", ""
        if report.stopped:
            yield report.stopped, "yellow"
        failures = words.count(len(report.failures), "failure")
        calls = words.count(report.calls, "call")
        yield f"{failures} in {calls}. --seed {report.seed} repeats this run.", "bold"

    def _cases(self, tally: ToolTally) -> Iterator[JunitCase]:
        name, seed = self.secrets.mask_credentials(tally.name), f"Seed: {self.report.seed}"
        for number, found in enumerate(tally.failures, 1):
            lines = [*self._explanation(found), self._command(tally, found), seed]
            numbered = name if number == 1 else f"{name} ({number})"
            yield JunitCase("fuzz", numbered, lines[0], found.crash.cause, details=lines)
        if not tally.failures:
            outcome = self.secrets.mask(_outcome(tally))
            yield JunitCase(
                "fuzz", name, skipped=None if tally.calls else outcome, details=[outcome]
            )

    def _explanation(self, found: Reproducer) -> list[str]:
        lines = [found.crash.message]
        if found.crash.stderr:
            lines += ["Its stderr ends:", words.quote(found.crash.stderr)]
        lines += [] if found.repeats else [_NOT_REPEATED]
        return self.secrets.mask("\n".join(lines)).expandtabs(4).split("\n")

    def _command(self, tally: ToolTally, found: Reproducer) -> str:
        wait = ["--timeout", f"{self.timeout:g}"] * (found.crash.cause == Cause.TIMEOUT.id)
        line = repeat_line(tally.tool, found.arguments, [*wait, *self.server])
        return self.secrets.mask_credentials(line)


def _outcome(tally: ToolTally) -> str:
    if tally.left_out:
        return f"left out: {tally.left_out}"
    parts = [words.count(tally.calls, "call"), f"{tally.answered or 'none'} answered"]
    parts += [words.count(len(tally.failures), "failure")] if tally.failures else []
    return "; ".join(filter(None, [", ".join(parts), tally.cut_short]))
