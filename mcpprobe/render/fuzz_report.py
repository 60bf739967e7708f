"""Renders what `fuzz` found as text, JSON or JUnit XML."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.text import Text

from mcpprobe.fuzz.report import FuzzReport, Recurrence, Reproducer, ToolTally
from mcpprobe.model.problem import Cause
from mcpprobe.render import escape
from mcpprobe.render.example_commands import repeat_line
from mcpprobe.render.junit import JunitCase, junit_xml
from mcpprobe.render.terminal import Stream
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject

_HINT_TO_HOLD = "To get past a refusal, give a real value: mcpprobe fuzz TOOL key=value"
_RECURRENCE_NOTES = {
    Recurrence.PASSED: "The same call did not fail by itself, so it depends on earlier calls.",
    Recurrence.UNTRIED: "mcpprobe could not try this call on a fresh server.",
}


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
                "arguments": self._arguments(found),
                "cause": found.crash.cause,
                "message": "\n".join(self._explanation(found)),
                "command": self._command(tally, found),
                "alsoIn": found.also_in,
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
                {
                    "tool": t.name,
                    "calls": t.calls,
                    "answered": t.answered,
                    "refused": t.refused,
                    "failed": t.failed,
                    "commonestRefusal": self._excerpt(t.commonest_refusal),
                    "onlyReply": self._excerpt(t.only_reply),
                    "cutShort": t.cut_short,
                }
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
            yield f"{self._heading(tally, found)}: {found.crash.cause}", "red"
            yield from ((f"  {line}", "") for line in self._explanation(found))
            if command := self._command(tally, found):
                yield f"  {command}", "cyan"
            yield "", ""
        called = [tally for tally in report.tools if not tally.left_out]
        width = min(max((len(tally.name) for tally in called), default=0), 40)
        for group in report.called_groups():
            for tally in group:
                style = "red" if tally.failed else "" if tally.answered else "yellow"
                yield f"{tally.name:<{width}}  {_counts(tally)}", style
            yield from ((f"  {note}", "dim") for note in self._notes(group[0], len(group)))
        yield "", ""
        yield from ((line, "yellow") for line in left_out_lines(report))
        if report.stopped:
            yield self.secrets.mask(report.stopped), "yellow"
        if any(tally.refused and not tally.answered for tally in called):
            yield _HINT_TO_HOLD, "yellow"
        yield _verdict(report), "bold"
        yield f"--seed {report.seed} repeats this run.", ""

    def _notes(self, tally: ToolTally, group_size: int = 1) -> Iterator[str]:
        if tally.commonest_refusal is not None:
            whose = f" of these {group_size} tools" if group_size > 1 else ""
            said = self._excerpt(tally.commonest_refusal) or "(no text)"
            yield f"Commonest refusal{whose}: {said}"
        if tally.only_reply is not None:
            which = "Every reply" if tally.answered == tally.calls else "Every successful reply"
            yield f"{which} was the same: {self._excerpt(tally.only_reply)}"
        if tally.fails_like:
            yield f"It fails in the same way as {tally.fails_like}."
        if tally.cut_short:
            yield f"Not all arguments were tried, because {tally.cut_short}."

    def _cases(self, tally: ToolTally) -> Iterator[JunitCase]:
        name, seed = self.secrets.mask_given(tally.name), f"Seed: {self.report.seed}"
        for number, found in enumerate(tally.failures, 1):
            call = self._command(tally, found) or self._heading(tally, found)
            lines = [*self._explanation(found), call, seed]
            numbered = name if number == 1 else f"{name} ({number})"
            yield JunitCase("fuzz", numbered, lines[0], found.crash.cause, details=lines)
        if tally.left_out:
            yield JunitCase(
                "fuzz", name, skipped=self.secrets.mask(f"Not called: {tally.left_out}")
            )
        elif not tally.failures:
            lines = [_counts(tally), *self._notes(tally)]
            skipped = None if tally.answered else ". ".join(lines[:2])
            yield JunitCase("fuzz", name, skipped=skipped, details=lines)

    def _heading(self, tally: ToolTally, found: Reproducer) -> str:
        return f"{tally.name} {words.brief(self._arguments(found), 100)}"

    def _arguments(self, found: Reproducer) -> Json:
        return self.secrets.mask_given(found.arguments)

    def _excerpt(self, text: str | None) -> str | None:
        return text and words.clip(" ".join(self.secrets.mask(text[:2000]).split()), 240)

    def _explanation(self, found: Reproducer) -> list[str]:
        lines = [found.crash.message]
        if found.crash.stderr:
            lines += ["Its stderr ends:", words.quote(found.crash.stderr)]
        if found.also_in:
            others = ", ".join(found.also_in)
            lines.append(f"The arguments made no difference. The same error came from: {others}")
        if note := _RECURRENCE_NOTES.get(found.recurrence):
            lines.append(note)
        return self.secrets.mask("\n".join(lines)).expandtabs(4).split("\n")

    def _command(self, tally: ToolTally, found: Reproducer) -> str | None:
        if found.recurrence is Recurrence.PASSED:
            return None
        wait = ["--timeout", f"{self.timeout:g}"] * (found.crash.cause == Cause.TIMEOUT.id)
        line = repeat_line(tally.tool, self._arguments(found), [*wait, *self.server])
        return self.secrets.mask_given(line)


def left_out_lines(report: FuzzReport) -> list[str]:
    """Return one line for each reason why tools were not called."""
    names: dict[str, list[str]] = {}
    for tally in report.tools:
        if tally.left_out:
            names.setdefault(tally.left_out, []).append(tally.name)
    return [f"Not called ({reason}): {', '.join(each)}" for reason, each in names.items()]


def _counts(tally: ToolTally) -> str:
    unfinished = tally.calls - tally.answered - tally.refused - tally.failed
    others = {"refused": tally.refused, "failed": tally.failed, "unfinished": unfinished}
    parts = [f"{tally.answered or 'none'} succeeded", *(f"{n} {w}" for w, n in others.items() if n)]
    return f"{words.count(tally.calls, 'call')}: {', '.join(parts)}"


def _verdict(report: FuzzReport) -> str:
    called = sum(tally.calls > 0 for tally in report.tools)
    tested = sum(tally.answered > 0 for tally in report.tools)
    calls = words.count(report.calls, "call")
    if not (tested or report.failures):
        return f"Nothing was tested: none of the {calls} succeeded."
    found = words.count(len(report.failures), "distinct failure")
    coverage = f"{tested} of {words.count(called, 'tool')} succeeded at least once."
    return f"Found {found if report.failures else 'no failure'} in {calls}. {coverage}"
