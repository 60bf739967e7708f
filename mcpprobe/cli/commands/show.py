"""The command that explains a recording."""

import time
from collections.abc import Iterable, Iterator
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
    from mcpprobe.show.timeline import Moment, Timeline
    from mcpprobe.wire.frames import Frame

_MOMENTS_A_WRITE = 200


@dataclass
class Selection:
    method: Annotated[
        list[str] | None,
        text_option("--method", metavar="NAME", help="Only this method; * matches anything."),
    ] = None
    tool: Annotated[
        list[str] | None, text_option("--tool", metavar="NAME", help="Only calls of this tool.")
    ] = None
    problems: Annotated[bool, typer.Option("--problems", help="Only what went wrong.")] = False

    def takes(self, moment: "Moment") -> bool:
        return (
            (not self.problems or moment.is_problem)
            and (not self.method or any(fnmatchcase(moment.method, each) for each in self.method))
            and (not self.tool or moment.tool in self.tool)
        )


def show(
    invocation: Invocation,
    selection: Selection,
    file: Annotated[
        str | None, typer.Argument(metavar="FILE", help="Or else the latest recording.")
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on as it is written, until Ctrl-C.")
    ] = False,
    full: Annotated[bool, typer.Option("--full", help="Every message whole.")] = False,
    json: JsonFlag = False,
) -> ExitStatus:
    """Explain a recording or a trace file.

    Exits 1 if it shows a problem, of the server's or of the host's.

    Examples:
      mcpprobe show
      mcpprobe show --follow --problems
      mcpprobe show session.jsonl --tool add_note --full
    """
    from mcpprobe.render.timeline import TimelineView, moment_json
    from mcpprobe.show.analyzer import Settled
    from mcpprobe.show.timeline import Timeline

    terminal = invocation.reporter.terminal
    story, unwritten = TimelineView(terminal.stdout, full=full), list[str]()
    timeline, requests, problems = Timeline(), 0, 0
    try:
        for moment in _moments(timeline, _frames(invocation, file, timeline, follow=follow)):
            if moment:
                story.notice(moment)
                requests += isinstance(moment.what, Settled)
            if moment and selection.takes(moment):
                problems += moment.is_problem
                if not json:
                    unwritten.append(story.tell(moment))
                elif line := moment_json(moment, terminal.secrets):
                    unwritten.append(terminal.stdout.json(line))
            if not moment or len(unwritten) >= _MOMENTS_A_WRITE:
                text, unwritten = "".join(unwritten), []
                terminal.output(text)
    finally:
        terminal.output("".join(unwritten))
    if not json:
        found = words.count(problems, "problem") if problems else "no problems"
        among = " among those chosen" if selection.method or selection.tool else ""
        terminal.output(f"{words.count(requests, 'request')}, {found}{among}\n")
    return ExitStatus.FAILED if problems else ExitStatus.OK


def _frames(
    invocation: Invocation, file: str | None, timeline: "Timeline", *, follow: bool
) -> Iterable["Frame | None"]:
    from mcpprobe.show import following
    from mcpprobe.wire.recordings import reader, store

    note = invocation.reporter.note

    def skipped(number: int) -> None:
        timeline.note_gap()
        said = f"Line {number} is cut off or damaged, and is left out."
        invocation.reporter.warn(Problem(Cause.USAGE, said))

    if follow:
        if file == files.STDIN:
            raise UsageError("--follow needs a file, not stdin.")
        note(f"Following {file or store.folder()}. Ctrl-C stops.")
        return following.follow(file, skipped)
    if file is None:
        if (latest := store.latest()) is None:
            raise UsageError(
                "There is no recording yet.",
                "Put mcpprobe record -- before the server's command in your editor's config.",
            )
        note(f"Showing {(file := str(latest))}")
    return reader.read_frames(file, skipped)


def _moments(timeline: "Timeline", frames: Iterable["Frame | None"]) -> Iterator["Moment | None"]:
    """None stands for a pause, as it does among the frames."""
    for frame in frames:
        if frame:
            yield from timeline.feed(frame)
        else:
            yield from timeline.tick(time.time())
            yield None
    yield from timeline.finish()
