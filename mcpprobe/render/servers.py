"""Configured servers, and what `doctor` found."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from rich.console import RenderableType
from rich.text import Text

from mcpprobe.doctor.entry_report import EntryReport, Health, HostTotal, ServerSummary
from mcpprobe.render.junit import JunitCase, junit_xml
from mcpprobe.render.problems import hint_text, message_lines, paragraphs, problem_json
from mcpprobe.render.tables import Columns, cell
from mcpprobe.render.terminal import Stream
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text import quoting, words
from mcpprobe.text.jsontext import JsonObject

NONE_TRIED = "No server was tried, so --strict fails this run."
_NO_TOOL_CALLED = (
    "No tool was called. If one fails in its host, run mcpprobe call TOOL -s NAME --as HOST, "
    "or capture the host's session with mcpprobe record."
)
_STYLES = {
    Health.OK: "green",
    Health.WARNING: "yellow",
    Health.FAILED: "bold red",
    Health.SKIPPED: "dim",
}


def _from_home(file: str) -> str:
    is_at_home = Path(file).is_relative_to(Path.home())
    return str("~" / Path(file).relative_to(Path.home())) if is_at_home else file


def _heading(host: str, file: str) -> Text:
    return Text.assemble(cell(host, "bold"), "  ", cell(_from_home(file), "dim"))


def servers_table(rows: Sequence[JsonObject]) -> Iterator[RenderableType]:
    for (host, file), group in groupby(rows, lambda row: (row["host"], row["file"])):
        yield Columns((), [(_heading(host, file) if file else cell(host, "bold"),)])
        yield Columns((), [_server_row(row) for row in group])
        yield ""
    yield Text(words.count(len(rows), "server"), "dim")


def _server_row(row: JsonObject) -> tuple[Text, ...]:
    what = cell(row.get("url") or quoting.join(row.get("command", ())))
    state = Text("disabled ", "yellow") if row.get("disabled") else Text()
    return cell(f"  {row['name']}", "cyan"), Text(f"{row['transport']!s:5}"), state + what


def doctor_report(
    reports: Sequence[EntryReport], totals: Sequence[HostTotal], stream: Stream
) -> Iterator[str]:
    names = [report.entry.name for report in reports if report.entry]
    width = min(24, max((cell(name).cell_len for name in names), default=0))
    for location, group in groupby(reports, lambda report: report.location):
        yield stream.render(_heading(location.host.name, str(location.file)), wrap=False)
        shown: list[object] = []
        for report in group:
            yield stream.render(_summary(report, width), wrap=False)
            # A fault of the whole file is in the report of each entry, and is shown once.
            for problem in report.problems:
                if not any(problem is each for each in shown):
                    yield paragraphs(message_lines(problem.message, stream, indent=4), stream)
                    yield hint_text(problem.hint, stream, indent=4)
                    shown.append(problem)
            for note in report.notes:
                yield paragraphs(message_lines(f"note: {note.message}", stream, indent=4), stream)
                yield hint_text(note.hint, stream, indent=4)
        yield "\n"
    yield paragraphs([(0, _total_line(total)) for total in totals if total.servers], stream)
    healths = [report.health for report in reports]
    counts = [f"{healths.count(health)} {health}" for health in _STYLES if health in healths]
    yield ", ".join(counts) + "\n" if counts else "No servers are configured.\n"
    if any(report.server for report in reports):
        yield paragraphs([(0, Text(_NO_TOOL_CALLED, "dim"))], stream)


def _summary(report: EntryReport, width: int) -> Text:
    name = cell(_name(report), "cyan")
    name.pad_right(max(0, width - name.cell_len))
    if server := report.server:
        about = f"{server.revision}, {words.count(len(server.tools), 'tool')}, "
        about += f"~{server.estimated_tokens:,} tokens, "
        about += words.duration(server.handshake_ms / 1000)
    else:
        causes = dict.fromkeys(problem.cause.id for problem in report.problems)
        about = report.skip_reason or ", ".join(causes)
    health = report.health
    return Text.assemble("  ", (f"{health:7}", _STYLES[health]), "  ", name, "  ", about)


def _name(report: EntryReport) -> str:
    return report.entry.name if report.entry else "(the file)"


def _total_line(total: HostTotal) -> Text:
    line = f"{total.host} gets {words.count(total.tools, 'tool')}, ~{total.tokens:,} tokens, "
    line += f"from {words.count(total.servers, 'server')}"
    line += f"; {total.uncounted:,} more not counted." if total.uncounted else "."
    if total.is_deferred:
        line += " It defers tools, so its model pays only for those that it looks up."
    return Text(line)


def total_json(total: HostTotal) -> JsonObject:
    return {
        "host": total.host,
        "servers": total.servers,
        "tools": total.tools,
        "estimatedTokens": total.tokens,
        "defersTools": total.is_deferred,
        "notCounted": total.uncounted,
    }


def entry_json(report: EntryReport, secrets: Secrets) -> JsonObject:
    return {
        "status": report.health.value,
        "problems": [problem_json(each, secrets) for each in report.problems],
        "notes": [problem_json(each, secrets) for each in report.notes],
        **({"reason": report.skip_reason} if report.skip_reason else _server_json(report.server)),
    }


def _server_json(server: ServerSummary | None) -> JsonObject:
    if server is None:
        return {}
    return {
        "protocolVersion": server.revision,
        "serverVersion": server.server_version,
        "tools": len(server.tools),
        "estimatedTokens": server.estimated_tokens,
        "answerMs": server.handshake_ms,
    }


def doctor_junit(
    reports: Sequence[EntryReport], secrets: Secrets, *, is_strict: bool, fails_as_untried: bool
) -> bytes:
    """One test case for each entry. It fails if the entry fails the run."""
    cases = [_case(report, secrets, is_strict) for report in reports]
    if fails_as_untried:
        cases.append(JunitCase("doctor", "a server was tried", failure=NONE_TRIED))
    return junit_xml("mcpprobe doctor", cases)


def _case(report: EntryReport, secrets: Secrets, is_strict: bool) -> JunitCase:
    shown = [
        f"{each.cause.id}: {each.message}\nhint: {each.hint}"
        for each in (*report.problems, *report.notes)
    ]
    case = JunitCase(
        report.location.host.name,
        secrets.mask_given(f"{_name(report)} in {_from_home(str(report.location.file))}"),
        skipped=report.skip_reason and secrets.mask(report.skip_reason),
        details=secrets.mask("\n".join(shown)).splitlines(),
    )
    has_failed = report.health is Health.FAILED
    if not (has_failed or (is_strict and report.has_warning)):
        return case
    causes = ", ".join(dict.fromkeys(problem.cause.id for problem in report.problems))
    return replace(case, failure=causes, failure_type="error" if has_failed else "warning")
