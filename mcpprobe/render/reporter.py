"""Tells the user, on stderr, what happens while a command runs."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, BinaryIO

from mcpprobe import __version__
from mcpprobe.connect.observer import Observer
from mcpprobe.model.problem import Cause, Problem, WriteFailed
from mcpprobe.model.restart import Restart
from mcpprobe.render import escape
from mcpprobe.render.problems import problem_json, problem_text
from mcpprobe.render.terminal import Terminal
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_object, as_text, dump
from mcpprobe.wire.frames import Frame, FrameKind, decode_for_display

if TYPE_CHECKING:
    from mcpprobe.diagnose.entry_terms import EntryTerms
    from mcpprobe.wire.recordings.redaction import FrameRedactor

_SECONDS_BEFORE_SPINNER = 0.5


@dataclass
class Wait:
    label: str
    fraction: float | None = None
    detail: str = ""
    since: float = field(default_factory=time.monotonic)


class Reporter(Observer):
    def __init__(self, terminal: Terminal, *, json: bool) -> None:
        self.terminal = terminal
        self.json = json
        self.verbose = self.quiet = False
        self.trace = False
        self.trace_file: BinaryIO | None = None
        self.warned = False
        self.entry: EntryTerms | None = None
        self.wait: Wait | None = None
        self.notification_listener: Callable[[JsonObject], None] | None = None
        self._is_following_task = False
        self._last_stderr = ""
        self._has_failed = False
        self._origin: float | None = None
        self._redactor: FrameRedactor | None = None

    def reset(self) -> None:
        """Forget the last command, before the next runs on the same connection."""
        self.warned = self._has_failed = self._is_following_task = False
        self.wait, self._last_stderr = None, ""

    @property
    def _writes_json_lines(self) -> bool:
        return self.json and not self.terminal.stderr.is_terminal

    def on_frame(self, frame: Frame) -> None:
        self._origin = self._origin or frame.at
        if self.trace or self.trace_file:
            self._trace(frame, self._origin)
        if frame.kind is FrameKind.STDERR and (self.verbose or self.terminal.stderr.is_terminal):
            line = words.uncoloured(decode_for_display(frame.data)).rstrip("\r")
            self._last_stderr = line.strip() or self._last_stderr
            if self.verbose and not self.trace:
                self.terminal.note(f"stderr: {line}")

    def _trace(self, frame: Frame, origin: float) -> None:
        from mcpprobe.render.trace import describe_frame, trace_lines
        from mcpprobe.wire.recordings.format import to_json
        from mcpprobe.wire.recordings.redaction import FrameRedactor

        self._redactor = self._redactor or FrameRedactor(self.terminal.secrets)
        frame = self._redactor.redact(frame)
        if self.trace_file:
            entry = to_json(frame, origin) | (
                {"text": said} if (said := describe_frame(frame)) else {}
            )
            try:
                self.trace_file.write(escape.as_json(entry).encode() + b"\n")
                self.trace_file.flush()
            except OSError as error:
                self.trace_file = None
                self.warn(WriteFailed("the rest of the trace file", error).problem)
        for line, style in trace_lines(frame, origin) if self.trace else ():
            self.terminal.note(line, style)

    def on_notification(self, notification: JsonObject) -> None:
        params = as_object(notification.get("params"))
        if self.notification_listener:
            self.notification_listener(notification)
        if notification["method"] == "notifications/progress" and self.wait:
            done, total = params.get("progress"), params.get("total")
            self.wait.detail = as_text(params.get("message"))
            if (
                isinstance(done, int | float)
                and isinstance(total, int | float)
                and 0 < total < 1e300
            ):
                self.wait.fraction = 1.0 if done >= total else max(done, 0) / total
            elif not self.wait.detail:
                self.wait.detail = f"progress {words.brief(done)}"
        elif notification["method"] == "notifications/message" and self.verbose and not self.trace:
            self.terminal.note(describe_notification(notification))

    def on_wait(self, method: str | None) -> None:
        if not self._is_following_task:
            is_wait = method not in (None, "subscriptions/listen")
            self.wait = Wait(f"Waiting for the reply to {method}") if is_wait else None

    def on_experiment(self, change: str) -> None:
        self.wait = self.wait or Wait("Looking for the cause")
        self.wait.detail = f"trying it {change}"
        if self.trace:
            self.terminal.note(f"Trying it {change}")

    def on_task_status(self, status: str | None) -> None:
        if not self._is_following_task or status is None:
            self.wait = None if status is None else Wait("Following the task")
        self._is_following_task = status is not None
        if self.wait and status:
            self.wait.detail = status

    def on_restart(self, restart: Restart) -> None:
        self.note(str(restart))

    def warn(self, problem: Problem) -> None:
        self.warned = True
        self._report(problem.as_warning())

    def on_failure(self, problem: Problem) -> None:
        # The error must be the last line, so it waits if more lines may come.
        if not (self.trace or self.verbose):
            self.fail(problem)

    def warn_of_withheld_variable(self, error: str) -> None:
        """Warn if a configured server's error asks for a variable that it was not passed."""
        if self.entry:
            from mcpprobe.diagnose.missing_variables import withheld_variable

            if problem := withheld_variable(error, self.entry.target):
                self.warn(problem)

    def fail(self, problem: Problem) -> None:
        if problem.cause is Cause.RPC_ERROR:
            self.warn_of_withheld_variable(problem.message)
        self._report(problem.as_error())
        self._has_failed = True

    def report_bug(self) -> None:
        """Report the exception that is being handled, which is a bug."""
        import traceback

        report = f"{traceback.format_exc()}This is a bug in mcpprobe {__version__}.\n"
        self.terminal.tell(escape.block(self.terminal.secrets.mask(report)))

    def note(self, text: str, for_scripts: JsonObject | None = None) -> None:
        """Write a remark. Where stderr holds JSON lines, write `for_scripts` instead, if any."""
        if not (self._writes_json_lines or self.quiet):
            self.terminal.note(text)
        elif self._writes_json_lines and for_scripts:
            self.terminal.tell(self.terminal.stderr.json(for_scripts))

    def advise(self, problem: Problem) -> None:
        """Write a note that the user asked for. Scripts get it too, and `--strict` ignores it."""
        document = problem_json(problem, self.terminal.secrets)
        self.note(f"{problem.message} {problem.hint}".strip(), {"note": document})

    def remark(self, text: str) -> None:
        """Write a remark for people that is already escaped and styled."""
        if not self._writes_json_lines:
            self.terminal.tell(text)

    def quote_stderr(self, lines: list[str]) -> None:
        """Show what the server wrote during a call, unless it was shown as it came."""
        if not lines or self.verbose or self.trace:
            return
        # Masked as one text, since a secret may span lines.
        lines = self.terminal.secrets.mask("\n".join(lines)).split("\n")
        if self._writes_json_lines:
            self.terminal.tell(self.terminal.stderr.json({"stderr": lines}))
            return
        self.terminal.note("During the call, the server wrote to stderr:")
        for line in lines:
            self.terminal.note(f"  {line.expandtabs(4)}", "cyan")

    def animate(self) -> None:
        """Draw one frame of the spinner, if a wait has grown long."""
        if self.terminal.is_prompting or self.quiet:
            return
        waited = time.monotonic() - self.wait.since if self.wait else 0
        if self.wait is None or waited < _SECONDS_BEFORE_SPINNER:
            if self.terminal.spinner:
                self.terminal.spinner.clear()
            return
        if self.terminal.spinner is None:
            from mcpprobe.render.spinner import Spinner

            self.terminal.spinner = Spinner(self.terminal.stderr.console, self.terminal.secrets)
        label = f"{self.wait.label} ({waited:.0f} s)"
        self.terminal.spinner.draw(label, self.wait.detail or self._last_stderr, self.wait.fraction)

    def _report(self, problem: Problem) -> None:
        stderr = self.terminal.stderr
        if self._has_failed:
            return
        if self.entry:
            problem = self.entry.reword(problem)
        if self._writes_json_lines:
            document = problem_json(problem, self.terminal.secrets, with_evidence=problem.is_error)
            self.terminal.tell(stderr.json({problem.severity.value: document}))
        else:
            self.terminal.tell(problem_text(problem, stderr))


def describe_notification(notification: JsonObject) -> str:
    topic = notification["method"].removeprefix("notifications/")
    params = as_object(notification.get("params"))
    if topic == "resources/updated":
        return f"updated: {as_text(params.get('uri'))}"
    if topic.endswith("/list_changed"):
        return f"list changed: {topic.removesuffix('/list_changed')}"
    if topic != "message":
        return f"{topic}: {words.brief(params)}"
    source = " ".join(filter(None, (as_text(params.get("level")), as_text(params.get("logger")))))
    return f"log {source}: {as_text(params.get('data')) or dump(params.get('data'))}"
