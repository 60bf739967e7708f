"""Turns the frames of a recording into a timeline of messages, exchanges and problems.

`server_checks` and `client_checks` find the problems of each side, and `triage` decides which of
them are shown. Nothing here does I/O or reads a clock.
"""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from mcpprobe.model.problem import Cause
from mcpprobe.model.spec import (
    HANDSHAKES,
    META_CAPABILITIES,
    META_CLIENT_INFO,
    META_SERVER_INFO,
    META_VERSION,
)
from mcpprobe.show.client_checks import ClientChecks, unanswered_question
from mcpprobe.show.masked import was_broken_by_masking
from mcpprobe.show.server_checks import MIN_TIMEOUT_SECONDS, CheckedEvent, ServerChecks
from mcpprobe.show.timeline import (
    ExchangeEnd,
    ExchangeStatus,
    Gap,
    PeerIdentity,
    ProblemEvent,
    ReportPolicy,
    TimelineEntry,
    TimelineEvent,
)
from mcpprobe.show.triage import ConnectionFacts, ProblemQueue, policy_for
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, as_object, as_text, dig
from mcpprobe.wire import flaws
from mcpprobe.wire.conversation import PROBE_ID, Exchange, Message, Side, id_key
from mcpprobe.wire.frames import Frame, FrameKind, decode_for_display
from mcpprobe.wire.recordings.migration import MIXED

_STATES_TIMEOUT = re.compile(r"(?i)(?<!not )(?<!not a )(?<!no )(timed? ?out|deadline.?exceeded)")
_NO_END = Gap("no-end", "The recording has no end, and nothing is writing it any more.")
_ALWAYS_SHOWN = (
    FrameKind.START,
    FrameKind.STDERR,
    FrameKind.STDIN_CLOSED,
    FrameKind.SIGNAL,
    FrameKind.EXIT,
)


class Analyzer:
    """Analyzes a whole recording, whose connections may be interleaved."""

    def __init__(self) -> None:
        self._connections: dict[str, _ConnectionAnalyzer] = {}
        self._problems = ProblemQueue()
        self._now = 0.0
        self._lost_lines: list[Gap] = []

    def feed(self, frame: Frame) -> Iterator[TimelineEntry]:
        if "experiment" in frame.detail:  # a second try of ours, and not the user's own
            return
        self._now, name = frame.at, frame.connection
        yield from self._problems.release_timeouts(frame.at)
        yield from self._release_lost_lines()
        if frame.detail.get(MIXED):
            yield TimelineEntry(name, frame.at, frame)
            return
        if name not in self._connections:
            self._connections[name] = _ConnectionAnalyzer(frame)
        yield from self._entries(name, self._connections[name].feed(frame))

    def note_lost_line(self, message: str) -> None:
        """Stop blaming either side for messages that seem to be missing."""
        self._lost_lines.append(Gap("damaged", message))
        for connection in self._connections.values():
            connection.note_gap()

    def _release_lost_lines(self) -> Iterator[TimelineEntry]:
        while self._lost_lines:
            yield TimelineEntry("", self._now, self._lost_lines.pop(0))

    def tick(self, now: float) -> Iterator[TimelineEntry]:
        """Let time pass while a recording that is still being written has no new frame."""
        yield from self._release_lost_lines()
        for name, connection in self._connections.items():
            yield from self._entries(name, connection.tick(now))
        yield from self._problems.release_all(now)

    def finish(self, *, is_abandoned: bool = False) -> Iterator[TimelineEntry]:
        """With `is_abandoned`, it is known that no recorder is writing the file."""
        yield from self._release_lost_lines()
        for name, connection in self._connections.items():
            if is_abandoned and connection.lacks_end:
                connection.note_gap(is_at_end=True)
                yield TimelineEntry(name, self._now, _NO_END)
            yield from self._entries(name, connection.finish())
        yield from self._problems.release_all(math.inf)

    def _entries(self, connection: str, events: Iterable[TimelineEvent]) -> Iterator[TimelineEntry]:
        entries = (TimelineEntry(connection, self._now, event) for event in events)
        server = self._connections[connection].server
        return (entry for entry in entries if self._problems.admit(entry, server))


class _ConnectionAnalyzer:
    def __init__(self, first: Frame) -> None:
        self._server_checks = ServerChecks(first)
        self._conversation = self._server_checks.conversation
        self.client_checks = ClientChecks(
            self._server_checks, has_every_frame=first.kind is FrameKind.START
        )
        self._facts = ConnectionFacts(first, self._server_checks, self.client_checks)
        accepted_types = first.detail.get("headers", {}).get("accept", "")
        self._facts.is_other_http = (
            self._facts.is_http and "text/event-stream" not in accepted_types
        )
        self._now = first.at
        self._open_requests: set[tuple[Side, str]] = set()
        self._ids_open_twice: set[str] = set()
        self._reported_questions: set[tuple[str, float]] = set()
        self._cancellation: Json = None
        """If the current frame holds a cancellation, these are its params."""
        self._ignored_timeout: ProblemEvent | None = None
        self._is_finished = False
        self.server = self._facts.server
        # Only `record` lists the variables, and only its files must have an end: a trace of a kept
        # connection has none.
        self.lacks_end = first.kind is FrameKind.START and "variables" in first.detail

    def note_gap(self, *, is_at_end: bool = False) -> None:
        if self._is_finished:
            return
        self._facts.has_gap |= not is_at_end
        self.client_checks.has_every_frame = False
        for waiting in self._conversation.waiting.values():
            self._facts.open_at_a_gap |= {id(each): each for each in waiting.values()}

    def feed(self, frame: Frame) -> Iterator[TimelineEvent]:
        facts = self._facts
        self._now, self._cancellation = frame.at, None
        if frame.kind in (FrameKind.SENT, FrameKind.RECEIVED) and was_broken_by_masking(frame):
            self.note_gap()
            yield Gap("damaged", "A large message is left out, since masking may have broken it.")
            return
        facts.is_other_http &= frame.kind is not FrameKind.SENT
        if self._is_shown(frame):
            yield frame
        self.lacks_end &= frame.kind not in (FrameKind.EXIT, FrameKind.NOT_STARTED, FrameKind.CUT)
        if frame.kind is FrameKind.CUT:
            self.note_gap(is_at_end=True)
            said = decode_for_display(frame.data) or "The recording stops here."
            yield Gap(as_text(frame.detail.get("reason")) or "cut", said)
        if frame.kind in (FrameKind.STDIN_CLOSED, FrameKind.SIGNAL) and not facts.client_has_left:
            yield from self._on_client_leaving()
        self.client_checks.sequence.note_frame(frame)
        events = list(self._server_checks.feed(frame))
        is_data = frame.kind in (FrameKind.SENT, FrameKind.RECEIVED)
        if is_data and not any(isinstance(event, Message) for event in events):
            yield from self._on_unreadable_data(frame)
        yield from self._on_events(events)
        if frame.kind is FrameKind.HTTP_END and "byClient" in frame.detail:
            yield from self._on_http_hang_up()
        if frame.kind in (FrameKind.EXIT, FrameKind.CUT):
            yield from self.finish()

    def tick(self, now: float) -> Iterator[TimelineEvent]:
        yield from self.client_checks.flush()
        yield from self._on_events(self._server_checks.tick(now))

    def finish(self) -> Iterator[TimelineEvent]:
        self._is_finished, self._cancellation = True, None
        yield from self.client_checks.flush()
        for question in self._open_questions():
            self._conversation.fail(question, flaws.Cancelled(self._now - question.began))
        yield from self._on_events(self._server_checks.finish())

    def _is_shown(self, frame: Frame) -> bool:
        if frame.kind in (FrameKind.HTTP_REQUEST, FrameKind.HTTP_RESPONSE):
            return self._facts.is_other_http or frame is self._facts.first_frame
        return frame.kind in _ALWAYS_SHOWN

    def _on_unreadable_data(self, frame: Frame) -> Iterator[Frame]:
        if not self._facts.is_http:
            yield frame
        # An HTTP body that does not begin as JSON may be a form, which is no fault.
        is_meant_as_message = frame.data[:1] in b"{[" or "call" not in frame.detail
        if frame.kind is FrameKind.SENT and is_meant_as_message:
            self.client_checks.add_unreadable_line(frame)

    def _on_client_leaving(self) -> Iterator[ProblemEvent]:
        self._facts.client_has_left = True
        yield from self.client_checks.flush()
        blocks_a_request = bool(self._conversation.waiting[Side.CLIENT])
        least_wait = 0 if blocks_a_request else MIN_TIMEOUT_SECONDS
        yield from self._report_unanswered(
            [each for each in self._open_questions() if self._now - each.began >= least_wait]
        )

    def _open_questions(self) -> list[Exchange]:
        return list(self._conversation.waiting[Side.SERVER].values())

    def _report_unanswered(self, questions: list[Exchange]) -> Iterator[ProblemEvent]:
        questions = [each for each in questions if not self._facts.may_have_lost_reply(each)]
        self._facts.server_awaits_answer = any(each.outcome is None for each in questions)
        for question in questions:
            if (key := (id_key(question.id), question.began)) not in self._reported_questions:
                self._reported_questions.add(key)
                yield unanswered_question(question, self._now)

    def _on_http_hang_up(self) -> Iterator[TimelineEvent]:
        """Take a hang-up during `initialize` for a timeout, since it cannot be cancelled."""
        for request in list(self._conversation.waiting[Side.CLIENT].values()):
            waited = self._now - request.began
            if request.method == "initialize" and waited >= MIN_TIMEOUT_SECONDS:
                self._conversation.fail(request, flaws.Cancelled(waited))
                self._facts.timed_out = request
                yield from self._on_events(self._server_checks.tick(self._now))

    def _on_events(self, events: Iterable[CheckedEvent]) -> Iterator[TimelineEvent]:
        for event in events:
            if isinstance(event, Message):
                yield from self._on_message(event)
            elif isinstance(event, Exchange):
                yield from self._on_exchange_end(event)
            elif (policy := policy_for(event, self._facts)) is not ReportPolicy.IGNORE:
                yield self._with_stated_reason(event)._replace(policy=policy)
            elif event.problem.cause is Cause.TIMEOUT:
                self._ignored_timeout = event

    def _with_stated_reason(self, event: ProblemEvent) -> ProblemEvent:
        """Add the reason that the host gave for cancelling, if that is why we call it a timeout."""
        reason, problem = as_text(dig(self._cancellation, "reason")), event.problem
        if problem.cause is not Cause.TIMEOUT or not _STATES_TIMEOUT.search(reason):
            return event
        said = f"The host cancelled it, and gave this reason:\n{words.quote([words.clip(reason)])}"
        return event._replace(problem=replace(problem, message=f"{problem.message}\n{said}"))

    def _on_message(self, message: Message) -> Iterator[TimelineEvent]:
        body, request = message.body, message.opens
        key = message.sender if request else message.sender.other, id_key(body.get("id"))
        id_was_open = "id" in body and key in self._open_requests
        if request:
            self._open_requests.add(key)
            if message.sender is Side.CLIENT:
                yield from self._on_client_request(request, id_was_open=id_was_open)
        elif body.get("method") == "notifications/cancelled":
            self._cancellation = as_object(body.get("params"))
            if message.sender is Side.CLIENT:
                self._facts.cancelled_ids.add(id_key(self._cancellation.get("requestId")))
        # The reply to an open request is shown as the end of its exchange instead.
        if "method" in body or not id_was_open:
            yield message
        yield from self.client_checks.check_message(message, id_was_open=id_was_open)

    def _on_client_request(
        self, request: Exchange, *, id_was_open: bool
    ) -> Iterator[TimelineEvent]:
        request_id = id_key(request.id)
        self._facts.cancelled_ids.discard(request_id)
        if id_was_open:
            self._ids_open_twice.add(request_id)
        else:
            self.client_checks.invalid_request_ids.discard(request_id)
        client = _client_identity(request)
        if client.revision and client != self._facts.client:
            self._facts.client = client
            yield client
        timeout, self._ignored_timeout = self._ignored_timeout, None
        if request_id.startswith(PROBE_ID) and timeout and timeout.request:
            # mcpprobe sends a probe only after a timeout, so the ignored one was real.
            self._facts.timed_out = timeout.request
            yield timeout._replace(policy=ReportPolicy.REPORT_AFTER_PROBE)

    def _on_exchange_end(self, exchange: Exchange) -> Iterator[TimelineEvent]:
        request_id = id_key(exchange.id)
        self._open_requests.discard((exchange.asker, request_id))
        if exchange.asker is Side.CLIENT and request_id in self._ids_open_twice:
            # Two requests had this id, so a second reply is no fault of the server's.
            self._ids_open_twice.remove(request_id)
            self._conversation.unanswered_methods[exchange.asker, request_id] = exchange.method
        yield ExchangeEnd(exchange, self._status(exchange))
        if exchange.method in HANDSHAKES and exchange.asker is Side.CLIENT and exchange.result:
            yield _server_identity(exchange)
        yield from self.client_checks.check_exchange(exchange)
        is_cancelled = isinstance(exchange.outcome, flaws.Cancelled)
        if is_cancelled and _STATES_TIMEOUT.search(as_text(dig(self._cancellation, "reason"))):
            self._facts.timed_out = exchange
            questions = [exchange] if exchange.asker is Side.SERVER else self._open_questions()
            yield from self._report_unanswered(questions)

    def _status(self, exchange: Exchange) -> ExchangeStatus:
        has_closed = self._facts.client_has_left or self._conversation.ended
        match exchange.outcome:
            case dict():
                return ExchangeStatus.ANSWERED
            case flaws.Cancelled() if self._cancellation is not None:
                return ExchangeStatus.CANCELLED
            case flaws.Cancelled() if self._is_finished and not has_closed:
                return ExchangeStatus.OPEN
            case _ if self._facts.may_have_lost_reply(exchange):
                return ExchangeStatus.UNKNOWN
            case flaws.Cancelled() | flaws.Exited() | flaws.ClosedStdout():
                return ExchangeStatus.UNANSWERED
        return ExchangeStatus.FAILED


def _client_identity(request: Exchange) -> PeerIdentity:
    if request.method == "initialize":
        declared, names = request.params, ("clientInfo", "protocolVersion", "capabilities")
    else:
        declared = dig(request.params, "_meta")
        names = META_CLIENT_INFO, META_VERSION, META_CAPABILITIES
    return PeerIdentity(Side.CLIENT, *(dig(declared, name) for name in names))


def _server_identity(handshake: Exchange) -> PeerIdentity:
    result = handshake.result
    info = result.get("serverInfo") or dig(result, "_meta", META_SERVER_INFO)
    revision = result.get("protocolVersion") or dig(handshake.params, "_meta", META_VERSION)
    return PeerIdentity(Side.SERVER, info, revision, result.get("capabilities"))
