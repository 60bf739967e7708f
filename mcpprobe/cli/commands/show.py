"""The command that explains a recording."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Annotated

import typer

from mcpprobe import files
from mcpprobe.cli.context import Invocation
from mcpprobe.cli.options import JsonFlag, text_option
from mcpprobe.model.problem import Cause, ExitStatus, Problem, UsageError
from mcpprobe.text import words

if TYPE_CHECKING:
    from mcpprobe.show.analyzer import Analyzer
    from mcpprobe.show.timeline import TimelineEntry

_ENTRIES_PER_WRITE = 200


@dataclass
class TimelineFilter:
    method: Annotated[
        list[str] | None,
        text_option("--method", metavar="NAME", help="Only this method; * matches anything."),
    ] = None
    tool: Annotated[
        list[str] | None, text_option("--tool", metavar="NAME", help="Only calls of this tool.")
    ] = None
    problems: Annotated[bool, typer.Option("--problems", help="Only what went wrong.")] = False

    def includes(self, entry: "TimelineEntry") -> bool:
        return (
            (not self.problems or entry.is_problem)
            and (not self.method or any(fnmatchcase(entry.method, each) for each in self.method))
            and (not self.tool or entry.tool in self.tool)
        )


def show(
    invocation: Invocation,
    timeline_filter: TimelineFilter,
    file: Annotated[
        str | None, typer.Argument(metavar="FILE", help="By default, the latest recording.")
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Show new entries as they come, until Ctrl-C.")
    ] = False,
    full: Annotated[bool, typer.Option("--full", help="Show every message whole.")] = False,
    json: JsonFlag = False,
) -> ExitStatus:
    """Explain a recording or a trace file.

    Exits 1 if it shows a problem, of the server's or of the host's.

    Examples:
      mcpprobe show
      mcpprobe show --follow --problems
      mcpprobe show session.jsonl --tool add_note --full
    """
    from mcpprobe.render.timeline_view import TimelineView, entry_json
    from mcpprobe.show.analyzer import Analyzer
    from mcpprobe.show.timeline import ExchangeEnd, Gap

    terminal = invocation.reporter.terminal
    view, unwritten = TimelineView(terminal.stdout, full=full), list[str]()
    analyzer, requests, problems = Analyzer(), 0, 0
    is_incomplete = False
    try:
        for entry in _entries(invocation, file, analyzer, follow=follow):
            if entry:
                view.note_start_time(entry)
                requests += isinstance(entry.event, ExchangeEnd)
                is_incomplete |= isinstance(entry.event, Gap)
            if entry and (isinstance(entry.event, Gap) or timeline_filter.includes(entry)):
                problems += entry.is_problem
                if not json:
                    unwritten.append(view.render(entry))
                elif line := entry_json(entry, terminal.secrets):
                    unwritten.append(terminal.stdout.json(line))
            if not entry or len(unwritten) >= _ENTRIES_PER_WRITE:
                text, unwritten = "".join(unwritten), []
                terminal.output(text)
    finally:
        terminal.output("".join(unwritten))
    if not json:
        found = words.count(problems, "problem") if problems else "no problems"
        among = " among those chosen" if timeline_filter.method or timeline_filter.tool else ""
        if is_incomplete:
            found = f"{found}{among}, and " if problems else "but "
            found, among = f"{found}the recording is incomplete", ""
        terminal.output(f"{words.count(requests, 'request')}, {found}{among}\n")
    return ExitStatus.FAILED if problems else ExitStatus.OK


def _entries(
    invocation: Invocation, file: str | None, analyzer: "Analyzer", *, follow: bool
) -> Iterator["TimelineEntry | None"]:
    """A None means that the reader is waiting for more."""
    from mcpprobe.show import following
    from mcpprobe.wire.recordings import reader, store
    from mcpprobe.wire.recordings.redaction import FrameRedactor

    note = invocation.reporter.note
    # A file from `record --no-mask`, or an older trace file, may hold credentials.
    redact = FrameRedactor(invocation.reporter.terminal.secrets).redact_unless_scanned

    def skipped(number: int) -> None:
        message = f"Line {number} is cut off or damaged, and is left out."
        analyzer.note_lost_line(message)
        invocation.reporter.warn(Problem(Cause.USAGE, message))

    if follow:
        if file == files.STDIN:
            raise UsageError("--follow needs a file, not stdin.")
        note(f"Following {file or store.folder()}. Ctrl-C stops.")
        for frame in following.follow(file, skipped):
            yield from (
                analyzer.feed(redact(frame)) if frame else [*analyzer.tick(time.time()), None]
            )
    if file is None:
        if (latest := store.latest()) is None:
            raise UsageError(
                "There is no recording yet.",
                "Put mcpprobe record -- before the server's command in your editor's config.",
            )
        note(f"Showing {(file := str(latest))}")
    # A recorder may end or begin while the file is read, so its lock is tried before and after.
    was_abandoned = following.is_abandoned(file)
    for frame in reader.read_frames(file, skipped):
        yield from analyzer.feed(redact(frame))
    yield from analyzer.finish(is_abandoned=was_abandoned and following.is_abandoned(file))
