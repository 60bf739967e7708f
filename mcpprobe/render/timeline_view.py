"""Renders the timeline of a recording, as lines for people and as JSON for scripts."""

import shutil
import textwrap
import time
from collections.abc import Iterator

from mcpprobe.diagnose.process import describe_exit
from mcpprobe.model.spec import HANDSHAKES, LIST_KIND_BY_METHOD
from mcpprobe.render import escape
from mcpprobe.render.problems import problem_json, problem_text
from mcpprobe.render.reporter import describe_notification
from mcpprobe.render.terminal import Stream
from mcpprobe.secrets.registry import Secrets
from mcpprobe.show.timeline import (
    ExchangeEnd,
    ExchangeStatus,
    Gap,
    PeerIdentity,
    ProblemEvent,
    ReportPolicy,
    TimelineEntry,
)
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, as_text, dig, dump
from mcpprobe.wire import flaws
from mcpprobe.wire.conversation import Exchange, Message, Side
from mcpprobe.wire.frames import Frame, FrameKind, decode_for_display
from mcpprobe.wire.http_parts import status_line
from mcpprobe.wire.recordings.migration import MIXED

_MARKS = {Side.CLIENT: (">", "cyan"), Side.SERVER: ("<", "green")}
_NO_REPLY = {
    ExchangeStatus.CANCELLED: "was cancelled after",
    ExchangeStatus.UNANSWERED: "was never answered; waited",
    ExchangeStatus.OPEN: "has no reply yet; waited",
    ExchangeStatus.UNKNOWN: "has no reply in what is left of the file; waited",
}
_MARGIN = " " * 10
_YEAR_2001, _YEAR_3000 = 10**9, 32 * 10**9


class TimelineView:
    def __init__(self, stream: Stream, *, full: bool) -> None:
        self._stream, self._full = stream, full
        self._width = max(40, shutil.get_terminal_size().columns)
        self._connection_numbers: dict[str, int] = {}
        self._connection: str | None = None
        self._start_times: dict[str, float] = {}

    def render(self, entry: TimelineEntry) -> str:
        if isinstance(entry.event, Gap):
            # A damaged line is in no connection, and has had its warning on stderr.
            said = self._styled(entry.event.message, "yellow")
            return self._heading(entry) + said if entry.connection else ""
        return self._heading(entry) + "".join(self._lines(entry))

    def note_start_time(self, entry: TimelineEntry) -> None:
        """Note when a connection began, even if a filter hides its first entry."""
        self._start_times.setdefault(entry.connection, entry.at if _has_date(entry) else 0)

    def _heading(self, entry: TimelineEntry) -> str:
        is_mixed = isinstance(entry.event, Frame) and MIXED in entry.event.detail
        connection = MIXED if is_mixed else entry.connection
        if connection == self._connection:
            return ""
        gap, self._connection = "" if self._connection is None else "\n", connection
        if is_mixed:
            text = "One of several servers. This file does not say which, so nothing is judged."
        elif connection in self._connection_numbers:
            text = f"Connection {self._connection_numbers[connection]}, continued"
        else:
            number = self._connection_numbers[connection] = len(self._connection_numbers) + 1
            text = f"Connection {number}"
            if _has_date(entry):
                text += time.strftime(
                    ", %Y-%m-%d %H:%M:%S", time.localtime(self._start_times[connection])
                )
        return gap + self._styled(text, "bold")

    def _lines(self, entry: TimelineEntry) -> Iterator[str]:
        def row(mark: str, style: str, text: str, *, whole: bool = False) -> str:
            line = f"{entry.at - self._start_times[entry.connection]:7.3f} {mark} {text}"
            return self._styled(line if whole or self._full else self._clipped(line), style)

        match entry.event:
            case Frame() as frame:
                yield row(*_frame_row(frame), whole=frame.kind is FrameKind.STDERR)
            case PeerIdentity() as peer:
                yield row("*", "yellow", _identity(peer))
                for line in self._wrapped(f"declares {_capabilities(peer.capabilities)}"):
                    yield self._styled(line, "yellow")
            case Message(sender, body) as message:
                yield row(*_MARKS[sender], _message_summary(message, label_only=self._full))
                yield self._full_json(body.get("params") if "method" in body else body)
            case ExchangeEnd(exchange, status) if status in _NO_REPLY:
                waited = words.duration(_seconds(exchange))
                style = "red" if status is ExchangeStatus.UNANSWERED else "dim"
                yield row("*", style, f"{_label(exchange)} {_NO_REPLY[status]} {waited}")
            case ExchangeEnd(exchange, status):
                mark, style = _MARKS[exchange.asker.other]
                is_bad = status is ExchangeStatus.FAILED or exchange.result.get("isError")
                text = f"{_label(exchange)} ({words.duration(_seconds(exchange))})"
                yield row(
                    mark, "red" if is_bad else style, f"{text} {_reply_summary(exchange)}".rstrip()
                )
                yield self._full_json(next(iter(_reply(exchange).values()), None))
            case ProblemEvent(problem, policy=ReportPolicy.NOTE_UNLESS_RETRIED):
                cause = problem.cause
                yield row("*", "yellow", f"note: {entry.method}: {cause.title} ({cause.id})")
            case ProblemEvent(problem):
                yield f"\n{problem_text(problem, self._stream)}\n"

    def _full_json(self, value: Json) -> str:
        if not self._full or value in (None, {}):
            return ""
        return "".join(
            f"{_MARGIN}{line}\n" for line in escape.as_json(value, indent=True).split("\n")
        )

    def _wrapped(self, text: str) -> list[str]:
        return textwrap.wrap(text, self._width, initial_indent=_MARGIN, subsequent_indent=_MARGIN)

    def _clipped(self, line: str) -> str:
        line = escape.line(line[: 2 * self._width])
        if line.isascii():
            return words.clip(line, self._width)
        from rich.cells import cell_len, set_cell_size

        fits = cell_len(line) <= self._width
        return line if fits else set_cell_size(line, self._width - 3) + "..."

    def _styled(self, line: str, style: str) -> str:
        if not self._stream.is_terminal:
            return escape.line(line) + "\n"
        from rich.text import Text

        return self._stream.render(Text(escape.line(line), style), wrap=False)


def entry_json(entry: TimelineEntry, secrets: Secrets) -> JsonObject | None:
    """Return None unless the entry is an exchange, a notification, a problem or a gap."""
    where = {"connection": entry.connection, "time": round(entry.at, 6)}
    match entry.event:
        case ExchangeEnd(exchange, status):
            return {
                "type": "exchange",
                **where,
                "time": round(exchange.began, 6),
                "from": exchange.asker.value,
                "id": exchange.id,
                "method": exchange.method,
                "params": exchange.params,
                "status": status.value,
                "durationMs": round(_seconds(exchange) * 1000, 3),
                **_reply(exchange),
            }
        case Message(sender, body) as message if message.is_notification:
            content = {"method": body["method"], "params": body.get("params")}
            return {"type": "notification", **where, "from": sender.value, **content}
        case Gap(reason, said):
            return {"type": "incomplete", **where, "reason": reason, "message": said}
        case ProblemEvent(problem, side) if entry.is_problem:
            return {
                "type": "problem",
                **where,
                "side": side.value,
                "level": problem.severity.value,
                **problem_json(problem, secrets, with_evidence=True),
            }
    return None


def _has_date(entry: TimelineEntry) -> bool:
    """The oldest trace files count time from zero, so they give no date."""
    return _YEAR_2001 < entry.at < _YEAR_3000


def _seconds(exchange: Exchange) -> float:
    if isinstance(exchange.outcome, flaws.Cancelled):
        return exchange.outcome.seconds
    return max(0, exchange.ended - exchange.began)


def _reply(exchange: Exchange) -> JsonObject:
    if isinstance(exchange.outcome, flaws.RpcError):
        return {"error": exchange.outcome.error}
    return {"result": exchange.outcome} if isinstance(exchange.outcome, dict) else {}


def _name_or_uri(params: Json) -> str:
    return as_text(dig(params, "name")) or as_text(dig(params, "uri"))


def _label(exchange: Exchange) -> str:
    return _request_label(exchange.id, exchange.method, exchange.params)


def _request_label(request_id: Json, method: str, params: Json) -> str:
    number = words.clip(as_text(request_id) or dump(request_id), 12)
    return f"#{number} {method} {words.clip(_name_or_uri(params), 40)}".rstrip()


def _message_summary(message: Message, *, label_only: bool) -> str:
    body, params = message.body, as_object(message.body.get("params"))
    if "method" not in body:
        what = f"a late reply to {message.reply_to}" if message.reply_to else "a reply to nothing"
        return what if label_only else f"{what}: {dump(body)}"
    method = as_text(body["method"]) or dump(body["method"])
    if method == "notifications/message" and not label_only:
        return describe_notification(message.body)
    label = _request_label(body["id"], method, params) if message.opens else method
    shown = ("_meta", "name", "uri") if message.opens else ("_meta",)
    rest = params.get("arguments", {key: params[key] for key in params if key not in shown})
    return label if label_only or not rest or method == "initialize" else f"{label} {dump(rest)}"


def _reply_summary(exchange: Exchange) -> str:
    match exchange.outcome:
        case flaws.RpcError(error):
            return f"error {error['code']}: {words.clip(error['message'], 200)}"
        case flaws.Refused(response) | flaws.NonMcpBody(response) | flaws.Redirected(response):
            return f"HTTP {status_line(response.status)}"
        case tuple():
            return "no usable reply"
    result, kind = exchange.result, LIST_KIND_BY_METHOD.get(exchange.method)
    if kind:
        names = [as_text(dig(each, kind.identity)) for each in as_list(result.get(kind.key))]
        listed = words.clip(", ".join(names), 200)
        return f"{words.count(len(names), kind.noun)}: {listed}".removesuffix(": ")
    if exchange.method in HANDSHAKES or not result:
        return "ok"
    blocks = as_list(result.get("content", result.get("contents")))
    parts = (
        as_text(dig(each, "text")) or f"[{as_text(dig(each, 'type')) or 'data'}]" for each in blocks
    )
    content = words.clip(" ".join(parts) or dump(result), 200)
    return f"tool error: {content}" if result.get("isError") else content


def _identity(peer: PeerIdentity) -> str:
    who = " ".join(filter(None, (as_text(dig(peer.info, key)) for key in ("name", "version"))))
    return f"the {peer.side} is {who or 'unnamed'}, on {as_text(peer.revision) or 'no version'}"


def _capabilities(declared: Json) -> str:
    def described(name: str, options: Json) -> str:
        on = [key for key, value in as_object(options).items() if value is not False]
        return f"{name} ({', '.join(on)})" if on else name

    return ", ".join(described(*each) for each in as_object(declared).items()) or "nothing"


def _frame_row(frame: Frame) -> tuple[str, str, str]:
    """Return the mark, the style and the text of the frame's row."""
    text, detail = decode_for_display(frame.data).rstrip("\r"), frame.detail
    match frame.kind:
        case FrameKind.STDERR:
            return "!", "dim", words.uncoloured(text)
        case FrameKind.SENT:
            return *_MARKS[Side.CLIENT], text
        case FrameKind.RECEIVED:
            return *_MARKS[Side.SERVER], text
        case FrameKind.START:
            text = f"started {text}" + (f" in {detail['cwd']}" if "cwd" in detail else "")
        case FrameKind.HTTP_REQUEST:
            text = f"{detail['method']} {detail['url']}"
        case FrameKind.HTTP_RESPONSE:
            text = f"HTTP {status_line(detail['status'])}"
        case FrameKind.STDIN_CLOSED:
            text = "the client closed the server's stdin"
        case FrameKind.SIGNAL:
            text = f"the client sent {detail.get('signal', 'a signal')}"
        case FrameKind.EXIT:
            text = f"the server {describe_exit(detail['status'])}"
    return "*", "yellow", text
