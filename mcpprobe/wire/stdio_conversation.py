"""A Conversation with a process: adds framing, stderr and the end of the process."""

import re

from mcpprobe.model.problem import Cause
from mcpprobe.text.jsontext import dump
from mcpprobe.wire import flaws
from mcpprobe.wire.conversation import Conversation, Delivered, Exchange, FlawWarning, Side
from mcpprobe.wire.flaws import Flaw
from mcpprobe.wire.frames import Frame, FrameKind, decode_for_display
from mcpprobe.wire.messages import NO_MESSAGE, NonMessageLines, ParsedMessage, message_in

_KEPT_BYTES, _KEPT_OF_THE_START = 16_384, 4096
_KEPT_LINES, _KEPT_OF_A_LINE = 200, 2000
_SECONDS_TO_DIE, _SAME_INSTANT = 0.5, 0.01
# How Python, Go, Rust, Node, Java and .NET report an error that nothing caught.
UNCAUGHT_ERROR = (
    r"(?m)Traceback \(most recent call last\)|^panic: |^fatal error: |^thread .* panicked at"
    r"|^Node\.js v\d|^Exception in thread|^Unhandled exception"
)


class StdioConversation(Conversation):
    def __init__(self) -> None:
        super().__init__()
        self.was_stopped = False
        """Whether the server had to be signalled, because it ran on after its stdin was closed."""
        self.saw_stdin_close = False
        """Whether the server's stdin was closed while it still ran."""
        self.recently_failed: list[Exchange] = []
        """Settled exchanges that still take stderr, since a server may reply first and log then."""
        self._non_messages = NonMessageLines()
        self._unfinished = dict.fromkeys((FrameKind.RECEIVED, FrameKind.STDERR), b"")
        self._stderr_tail, self._stderr_tail_since = bytearray(), 0.0
        """The server's stderr since a reply, and the time of that reply."""
        self._stderr_at = 0.0
        self._stdout_head = b""
        self._stdout_closed = False
        self._broken_replies: dict[str, Flaw | None] = {}

    def flush(self) -> None:
        if noise := self._non_messages.take_noise():
            self._events.append(FlawWarning(noise))

    def silence(self, seconds: float) -> Flaw:
        return self._silent_process(seconds, None)

    def unanswered(self, exchange: Exchange, seconds: float) -> flaws.SilentProcess:
        return self._silent_process(seconds, exchange)

    def _silent_process(self, seconds: float, during: Exchange | None) -> flaws.SilentProcess:
        unfinished = self._unfinished[FrameKind.RECEIVED][:1000]
        return flaws.SilentProcess(seconds, unfinished, self._output(during))

    def framed_reply(self, exchange: Exchange) -> flaws.Misframed | None:
        """Return the flaw if the server's first reply came after a Content-Length header."""
        if isinstance(outcome := exchange.outcome, flaws.Misframed):
            return outcome if outcome.cause is Cause.CONTENT_LENGTH_FRAMING else None
        header = re.search(rb"(?im)^content-length: *\d+", self._stdout_head)
        if header and isinstance(outcome, dict):
            body = dump({"id": exchange.id, "result": outcome})
            return flaws.Misframed(
                Cause.CONTENT_LENGTH_FRAMING, decode_for_display(header[0]), body, ""
            )
        return None

    def _output(self, during: Exchange | None = None) -> flaws.ProcessOutput:
        """Collect the output, with the stderr of one request or else all since the last reply."""
        if during and self.any_reply:
            lines = b"".join(line + b"\n" for line in during.stderr)
        else:
            lines = bytes(self._stderr_since_reply())
        stderr = lines[-_KEPT_BYTES:] + self._unfinished[FrameKind.STDERR][-_KEPT_BYTES:]
        stdout = self._stdout_head + self._unfinished[FrameKind.RECEIVED][:_KEPT_BYTES]
        return flaws.ProcessOutput(stderr, stdout, self.any_reply)

    def _take_frame(self, frame: Frame) -> None:
        match frame.kind:
            case kind if kind is FrameKind.STALLED or "unfinished" in frame.detail:
                self._unfinished[frame.detail.get("stream", kind)] = frame.data
                self._broken_replies.clear()
            case FrameKind.SENT:
                self._take_parsed(Side.CLIENT, parsed := message_in(frame))
                if parsed.objects and "id" not in (body := parsed.objects[0]):
                    self._events.append(Delivered(str(body.get("method"))))
            case FrameKind.RECEIVED:
                self._take_line(frame.data, message_in(frame))
            case FrameKind.STDERR:
                self._take_stderr(frame.data)
            case FrameKind.STDIN_CLOSED:
                self.saw_stdin_close = not self.ended
            case FrameKind.STDOUT_CLOSED:
                self._stdout_closed = True
            case FrameKind.OVERFLOW:
                self._unfinished[FrameKind.RECEIVED] = b""
                self.end(flaws.LargeMessage(frame.detail["limit"], frame.data))
            case FrameKind.NOT_STARTED:
                self.end(flaws.NotStarted(frame.detail["errno"], frame.detail["strerror"]))
            case FrameKind.EXIT:
                self.was_stopped = frame.detail.get("stopped", False)
                self._take_exit(frame.detail["status"])

    def _take_line(self, line: bytes, parsed: ParsedMessage) -> None:
        self._unfinished[FrameKind.RECEIVED] = b""
        self._broken_replies.clear()
        if not self.any_reply and len(self._stdout_head) < _KEPT_BYTES:
            self._stdout_head += line[:_KEPT_BYTES] + b"\n"
        if parsed is NO_MESSAGE:
            self._non_messages.add(line)
        self._take_parsed(Side.SERVER, parsed)
        if not self.waiting[Side.CLIENT]:
            self._non_messages.dismiss()

    def _take_stderr(self, line: bytes) -> None:
        self._unfinished[FrameKind.STDERR] = b""
        self._stderr_since_reply().extend(line + b"\n")
        self._stderr_at = self._now
        if len(tail := self._stderr_tail) > _KEPT_BYTES:
            # At start-up the first lines stay too: a long dump may follow the error.
            head = 0 if self.any_reply else tail.rfind(b"\n", 0, _KEPT_OF_THE_START) + 1
            del tail[head : len(tail) - _KEPT_BYTES + head]
        for exchange in self.waiting[Side.CLIENT].values() or self.recently_failed:
            exchange.stderr.append(line[:_KEPT_OF_A_LINE])
            del exchange.stderr[:-_KEPT_LINES]

    def _stderr_since_reply(self) -> bytearray:
        if self._stderr_tail_since != self._replied_at:
            self._stderr_tail_since = self._replied_at
            # Two pipes have no order, so the report of a crash can overtake the reply before it.
            may_be_later = self._replied_at - self._stderr_at < _SAME_INSTANT
            if not (
                may_be_later and re.search(UNCAUGHT_ERROR, decode_for_display(self._stderr_tail))
            ):
                self._stderr_tail.clear()
        return self._stderr_tail

    def forget_stderr(self) -> None:
        """Drop the stderr so far, because it has been reported with a failed request."""
        self._stderr_tail.clear()

    def _take_exit(self, status: int) -> None:
        for exchange in list(self.waiting[Side.CLIENT].values()):
            if flaw := self._broken_reply(exchange):
                self._fail_as_broken(exchange, flaw)
        awaited = next(iter(self.waiting[Side.CLIENT].values()), None)
        # A request sent just after a reply may reach a server that has already logged its crash.
        was_already_dying = (
            awaited and not awaited.stderr and self._now - self._replied_at < _SECONDS_TO_DIE
        )
        output = self._output(None if was_already_dying else awaited)
        self.end(flaws.Exited(status, awaited.method if awaited else None, output))

    def _broken_reply(self, exchange: Exchange) -> Flaw | None:
        if (key := str(exchange.id)) not in self._broken_replies:
            unfinished = self._unfinished[FrameKind.RECEIVED]
            self._broken_replies[key] = self._non_messages.find_broken_reply(
                exchange.id, unfinished
            )
        return self._broken_replies[key] or exchange.stray

    def _apparent_flaw(self, exchange: Exchange) -> Flaw | None:
        flaw = self._broken_reply(exchange)
        return flaw or (flaws.ClosedStdout(self._output(exchange)) if self._stdout_closed else None)

    def _fail_as_broken(self, exchange: Exchange, flaw: Flaw) -> None:
        self._non_messages.dismiss(as_noise=flaw is exchange.stray)
        self.fail(exchange, flaw)
