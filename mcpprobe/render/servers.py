"""Configured servers, and what `doctor` found."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.text import Text

from mcpprobe.render.junit import JunitCase, junit_xml
from mcpprobe.render.problems import hint_text, message_lines, paragraphs, problem_json
from mcpprobe.render.tables import Columns, cell
from mcpprobe.render.terminal import Stream
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text import quoting, words
from mcpprobe.text.jsontext import JsonObject

if TYPE_CHECKING:
    from mcpprobe.doctor.adoption import Assessment, HostTotal
    from mcpprobe.doctor.checkup import Checkup

NONE_TRIED = "No server was tried, so --strict fails this run."
_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red", "skipped": "dim"}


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
    reviews: "Sequence[Assessment]", totals: "Sequence[HostTotal]", stream: Stream
) -> Iterator[str]:
    checkups = [review.checkup for review in reviews]
    names = [checkup.entry.name for checkup in checkups if checkup.entry]
    width = min(24, max((cell(name).cell_len for name in names), default=0))
    for location, group in groupby(reviews, lambda review: review.checkup.location):
        yield stream.render(_heading(location.host.name, str(location.file)), wrap=False)
        said: list[object] = []
        for review in group:
            checkup = review.checkup
            yield stream.render(_summary(checkup, width), wrap=False)
            # A fault of the whole file is told once.
            for problem in checkup.problems:
                if not any(problem is each for each in said):
                    yield paragraphs(message_lines(problem.message, stream, indent=4), stream)
                    yield hint_text(problem.hint, stream, indent=4)
                    said.append(problem)
            for note in review.notes:
                yield paragraphs(message_lines(f"note: {note.message}", stream, indent=4), stream)
                yield hint_text(note.hint, stream, indent=4)
        yield "\n"
    yield paragraphs([(0, _total_line(total)) for total in totals if total.servers], stream)
    healths = [checkup.health.value for checkup in checkups]
    counts = [f"{healths.count(health)} {health}" for health in _STYLES if health in healths]
    yield ", ".join(counts) + "\n" if counts else "No servers are configured.\n"


def _summary(checkup: "Checkup", width: int) -> Text:
    name = cell(_name(checkup), "cyan")
    name.pad_right(max(0, width - name.cell_len))
    facts = checkup.facts
    if facts:
        about = f"{facts['protocolVersion']}, {words.count(facts['tools'], 'tool')}, "
        about += f"~{facts['estimatedTokens']:,} tokens, {words.duration(facts['answerMs'] / 1000)}"
    else:
        causes = dict.fromkeys(problem.cause.id for problem in checkup.problems)
        about = checkup.skipped or ", ".join(causes)
    health = checkup.health.value
    return Text.assemble("  ", (f"{health:7}", _STYLES[health]), "  ", name, "  ", about)


def _name(checkup: "Checkup") -> str:
    return checkup.entry.name if checkup.entry else "(the file)"


def _total_line(total: "HostTotal") -> Text:
    line = f"{total.host} gets {words.count(total.tools, 'tool')}, ~{total.tokens:,} tokens, "
    line += f"from {words.count(total.servers, 'server')}"
    return Text(line + (f"; {total.uncounted:,} more not counted." if total.uncounted else "."))


def total_json(total: "HostTotal") -> JsonObject:
    return {
        "host": total.host,
        "servers": total.servers,
        "tools": total.tools,
        "estimatedTokens": total.tokens,
        "notCounted": total.uncounted,
    }


def review_json(review: "Assessment", secrets: Secrets) -> JsonObject:
    checkup = review.checkup
    return {
        "status": checkup.health.value,
        "problems": [problem_json(each, secrets) for each in checkup.problems],
        "notes": [problem_json(each, secrets) for each in review.notes],
        **({"reason": checkup.skipped} if checkup.skipped else checkup.facts),
    }


def doctor_junit(
    reviews: "Sequence[Assessment]", secrets: Secrets, *, is_strict: bool, is_in_vain: bool
) -> bytes:
    """One test case for each entry. It fails if the entry fails the run."""
    cases = [_case(review, secrets, is_strict) for review in reviews]
    if is_in_vain:
        cases.append(JunitCase("doctor", "a server was tried", failure=NONE_TRIED))
    return junit_xml("mcpprobe doctor", cases)


def _case(review: "Assessment", secrets: Secrets, is_strict: bool) -> JunitCase:
    checkup = review.checkup
    said = [
        f"{each.cause.id}: {each.message}\nhint: {each.hint}"
        for each in (*checkup.problems, *review.notes)
    ]
    case = JunitCase(
        checkup.location.host.name,
        secrets.mask_credentials(f"{_name(checkup)} in {_from_home(str(checkup.location.file))}"),
        skipped=checkup.skipped and secrets.mask(checkup.skipped),
        details=secrets.mask("\n".join(said)).splitlines(),
    )
    has_failed = checkup.health.value == "failed"
    if not (has_failed or (is_strict and review.is_warning)):
        return case
    causes = ", ".join(dict.fromkeys(problem.cause.id for problem in checkup.problems))
    return replace(case, failure=causes, failure_type="error" if has_failed else "warning")
