"""Tells what happened on one connection, and which of the review's findings are problems.

A live command fails on any request that fails. A host takes much of that in its stride.
"""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from mcpprobe.model.problem import Cause, Problem
from mcpprobe.model.spec import (
    GREETINGS,
    LIST_KIND_BY_METHOD,
    META_CAPABILITIES,
    META_CLIENT_INFO,
    META_SERVER_INFO,
    META_VERSION,
    TOOLS,
    ErrorCode,
)
from mcpprobe.show.client_checks import Conduct
from mcpprobe.show.server_checks import FAIR_WAIT, Item, Judgement, Review
from mcpprobe.text.jsontext import Json, as_object, as_text, dig
from mcpprobe.wire import flaws
from mcpprobe.wire.conversation import PROBE_ID, Exchange, Message, Side, key_of
from mcpprobe.wire.frames import Frame, FrameKind

_OF_A_TIMEOUT = re.compile(r"(?i)timed? ?out|deadline")
_LASTING = ("subscriptions/listen", "tasks/result")
_TOLD = (
    FrameKind.START,
    FrameKind.STDERR,
    FrameKind.STDIN_CLOSED,
    FrameKind.SIGNAL,
    FrameKind.EXIT,
    FrameKind.CUT,
)


class Party(NamedTuple):
    """Who one side says that it is."""

    side: Side
    info: Json
    revision: Json
    capabilities: Json


class Fate(Enum):
    ANSWERED = "answered"
    FAILED = "failed"
    CANCELLED = "cancelled"
    UNANSWERED = "unanswered"
    OPEN = "open"
    """The frames end, and the connection does not."""


class Settled(NamedTuple):
    exchange: Exchange
    fate: Fate


class Standing(Enum):
    FIRM = auto()
    UNLESS_SHARPENED = auto()
    """A timeout, which the next moments may explain."""
    UNLESS_OVERCOME = auto()
    """A refusal that hosts get past, by signing in or by greeting in another way."""
    NOTE = auto()
    """The same, but no problem even if the frames end there."""


class Charge(NamedTuple):
    judgement: Judgement
    standing: Standing = Standing.FIRM


Happening = Frame | Party | Message | Settled | Charge


class Analyzer:
    def __init__(self, first: Frame) -> None:
        self._review = Review(first)
        self._talk = self._review.conversation
        self._conduct = Conduct(self._review, is_from_the_start=first.kind is FrameKind.START)
        self._first, self._now = first, first.at
        self._headers = first.detail.get("headers", {})
        accepts_events = "text/event-stream" in self._headers.get("accept", "")
        self._is_aside = first.kind is FrameKind.HTTP_REQUEST and not accepts_events
        """Whether it is HTTP that has held no MCP so far, such as a sign-in."""
        self._open: set[tuple[Side, str]] = set()
        self._twice: set[str] = set()
        self._cancelled: set[str] = set()
        self._blamed: set[tuple[str, float]] = set()
        self._client: Party | None = None
        self._cancellation: Json = None
        """The params of the cancellation that the latest message is."""
        self._timed_out: Exchange | None = None
        self._excused: Judgement | None = None
        """The latest silence that was taken for no fault."""
        self._has_left = self._is_over = self._waits_on_host = False

    def feed(self, frame: Frame) -> Iterator[Happening]:
        self._now, self._cancellation = frame.at, None
        self._is_aside &= frame.kind is not FrameKind.SENT
        is_told = self._is_aside or frame is self._first
        if frame.kind in _TOLD or (
            is_told and frame.kind in (FrameKind.HTTP_REQUEST, FrameKind.HTTP_RESPONSE)
        ):
            yield frame
        if frame.kind in (FrameKind.STDIN_CLOSED, FrameKind.SIGNAL) and not self._has_left:
            self._has_left = True
            yield from self._leave()
        items = list(self._review.feed(frame))
        if frame.kind in (FrameKind.SENT, FrameKind.RECEIVED) and not any(
            type(i) is Message for i in items
        ):
            if self._first.kind is not FrameKind.HTTP_REQUEST:
                yield frame
            if frame.kind is FrameKind.SENT and (
                frame.data[:1] in b"{[" or "call" not in frame.detail
            ):
                self._conduct.saw_no_message(frame)
        yield from self._tell(items)
        if frame.kind is FrameKind.HTTP_END and "byClient" in frame.detail:
            yield from self._abandon_greeting()
        if frame.kind in (FrameKind.EXIT, FrameKind.CUT):
            yield from self.finish()

    def note_gap(self) -> None:
        self._conduct.is_whole = False

    def tick(self, now: float) -> Iterator[Happening]:
        yield from map(Charge, self._conduct.flush())
        yield from self._tell(self._review.tick(now))

    def finish(self) -> Iterator[Happening]:
        self._is_over, self._cancellation = True, None
        yield from map(Charge, self._conduct.flush())
        for question in self._questions():
            self._talk.fail(question, flaws.Cancelled(self._now - question.began))
        yield from self._tell(self._review.finish())

    def _leave(self) -> Iterator[Charge]:
        yield from map(Charge, self._conduct.flush())
        holds_up_a_call = bool(self._talk.waiting[Side.CLIENT])
        least_wait = 0 if holds_up_a_call else FAIR_WAIT
        yield from self._blame_host(
            [each for each in self._questions() if self._now - each.began >= least_wait]
        )

    def _questions(self) -> list[Exchange]:
        return list(self._talk.waiting[Side.SERVER].values())

    def _blame_host(self, questions: list[Exchange]) -> Iterator[Charge]:
        self._waits_on_host = any(each.outcome is None for each in questions)
        for question in questions:
            if (place := (key_of(question.id), question.began)) not in self._blamed:
                self._blamed.add(place)
                yield Charge(self._conduct.left_unanswered(question, self._now))

    def _abandon_greeting(self) -> Iterator[Happening]:
        """Over HTTP a host gives up on one by hanging up, since it may not be cancelled."""
        for request in list(self._talk.waiting[Side.CLIENT].values()):
            if request.method == "initialize" and self._now - request.began >= FAIR_WAIT:
                self._talk.fail(request, flaws.Cancelled(self._now - request.began))
                self._timed_out = request
                yield from self._tell(self._review.tick(self._now))

    def _tell(self, items: Iterable[Item]) -> Iterator[Happening]:
        for item in items:
            if isinstance(item, Message):
                yield from self._tell_message(item)
            elif isinstance(item, Exchange):
                yield from self._tell_exchange(item)
            elif standing := self._standing(item):
                yield Charge(item, standing)
            elif item.problem.cause is Cause.TIMEOUT:
                self._excused = item

    def _tell_message(self, message: Message) -> Iterator[Happening]:
        body, request = message.body, message.opens
        place = message.sender if request else message.sender.other, key_of(body.get("id"))
        is_awaited = "id" in body and place in self._open
        if request:
            self._open.add(place)
            if message.sender is Side.CLIENT:
                if is_awaited:
                    self._twice.add(place[1])
                else:
                    self._conduct.at_fault.discard(place[1])
                yield from self._introduce_client(request)
                if place[1].startswith(PROBE_ID) and self._excused and self._excused.about:
                    # mcpprobe is the client, and looks into what was a timeout after all.
                    self._timed_out = self._excused.about
                    yield Charge(self._excused, Standing.UNLESS_SHARPENED)
                self._excused = None
        elif body.get("method") == "notifications/cancelled":
            self._cancellation = as_object(body.get("params"))
            if message.sender is Side.CLIENT:
                self._cancelled.add(key_of(self._cancellation.get("requestId")))
        if "method" in body or not is_awaited:  # an awaited reply is told with its request
            yield message
        yield from map(Charge, self._conduct.saw_message(message, is_awaited=is_awaited))

    def _introduce_client(self, request: Exchange) -> Iterator[Party]:
        if request.method == "initialize":
            said, names = request.params, ("clientInfo", "protocolVersion", "capabilities")
        else:
            said = dig(request.params, "_meta")
            names = META_CLIENT_INFO, META_VERSION, META_CAPABILITIES
        party = Party(Side.CLIENT, *(dig(said, name) for name in names))
        if party.revision and party != self._client:
            self._client = party
            yield party

    def _tell_exchange(self, exchange: Exchange) -> Iterator[Happening]:
        place = exchange.asker, key_of(exchange.id)
        self._open.discard(place)
        if exchange.asker is Side.CLIENT and place[1] in self._twice:
            self._twice.remove(place[1])
            self._talk.owed[place] = exchange.method  # so its second reply is no stray
        yield Settled(exchange, self._fate(exchange))
        if exchange.method in GREETINGS and exchange.asker is Side.CLIENT and exchange.result:
            result = exchange.result
            info = result.get("serverInfo") or dig(result, "_meta", META_SERVER_INFO)
            revision = result.get("protocolVersion") or dig(exchange.params, "_meta", META_VERSION)
            yield Party(Side.SERVER, info, revision, result.get("capabilities"))
        yield from map(Charge, self._conduct.saw_settled(exchange))
        is_cancelled = isinstance(exchange.outcome, flaws.Cancelled)
        if is_cancelled and _OF_A_TIMEOUT.search(as_text(dig(self._cancellation, "reason"))):
            self._timed_out = exchange
            questions = [exchange] if exchange.asker is Side.SERVER else self._questions()
            yield from self._blame_host(questions)

    def _fate(self, exchange: Exchange) -> Fate:
        match exchange.outcome:
            case dict():
                return Fate.ANSWERED
            case flaws.Cancelled() if self._cancellation is not None:
                return Fate.CANCELLED
            case flaws.Cancelled() if self._is_over and not (self._has_left or self._talk.ended):
                return Fate.OPEN
            case flaws.Cancelled() | flaws.Exited() | flaws.ClosedStdout():
                return Fate.UNANSWERED
        return Fate.FAILED

    def _standing(self, judgement: Judgement) -> Standing | None:
        """None for what is no fault at all."""
        if (request := judgement.about) is None:
            return self._standing_with_no_request(judgement.problem)
        outcome, cause = request.outcome, judgement.problem.cause
        if isinstance(outcome, flaws.Refused) and outcome.response.is_challenge:
            is_signed_in = "authorization" in outcome.response.call.headers
            return Standing.UNLESS_OVERCOME if is_signed_in else Standing.NOTE
        is_refused = isinstance(outcome, flaws.RpcError | flaws.Refused)
        if is_refused and key_of(request.id) in self._conduct.at_fault:
            return None
        is_silent = isinstance(outcome, flaws.Cancelled)
        if (is_refused or is_silent) and self._is_a_probe(request):
            return None
        if is_silent and (self._waits_on_host or not self._was_waited_for(judgement, request)):
            return None
        if isinstance(outcome, flaws.Exited | flaws.ClosedStdout) and self._was_stopped():
            return None
        if request.method == "server/discover" and (is_refused or is_silent):
            return Standing.UNLESS_OVERCOME if self._is_ours else Standing.NOTE
        if is_silent:
            return Standing.UNLESS_SHARPENED
        is_lost = cause is Cause.SESSION_LOST
        may_retry = is_lost or (is_refused and request.method in GREETINGS)
        return Standing.UNLESS_OVERCOME if may_retry else Standing.FIRM

    def _standing_with_no_request(self, problem: Problem) -> Standing | None:
        is_provoked = problem.cause is Cause.NOTIFICATION_ANSWERED and self._conduct.has_garbled
        if is_provoked or self._is_aside:
            return None
        if problem.cause is Cause.AUTH_REQUIRED and "authorization" not in self._headers:
            return Standing.NOTE
        return Standing.UNLESS_OVERCOME if problem.phase == "connect" else Standing.FIRM

    @property
    def _is_ours(self) -> bool:
        return bool(dig(self._client and self._client.info, "name") == "mcpprobe")

    def _is_a_probe(self, request: Exchange) -> bool:
        kind, handshake = LIST_KIND_BY_METHOD.get(request.method), self._review.handshake
        is_undeclared = kind and handshake.result and not handshake.declares(kind.capability)
        outcome = request.outcome
        is_lacking = (
            isinstance(outcome, flaws.RpcError)
            and outcome.error["code"] == ErrorCode.METHOD_NOT_FOUND
        )
        # Whoever lists tools means it, and so does a command of ours, whatever it lists.
        is_idle = kind is not TOOLS and not self._is_ours
        return bool(is_undeclared and (is_lacking or is_idle))

    def _was_waited_for(self, judgement: Judgement, request: Exchange) -> bool:
        """Whether the host gave up, rather than changed its mind or is waiting still."""
        if request.method in _LASTING:
            return False
        if request is self._timed_out or judgement.problem.evidence.get("ping"):
            return True
        has_waited = judgement.problem.evidence.get("seconds", 0) >= FAIR_WAIT
        if key_of(request.id) in self._cancelled:
            # Over HTTP, mcpprobe leaves no other sign of a timeout.
            return bool(has_waited and self._is_ours and self._first.kind is FrameKind.HTTP_REQUEST)
        return bool(has_waited and self._has_left)

    def _was_stopped(self) -> bool:
        if self._review.hung_up_first:
            return False
        flaw = self._talk.ended and self._talk.ended.flaw
        is_clean = not isinstance(flaw, flaws.Exited) or flaw.status == 0
        return self._review.was_signalled or (self._has_left and is_clean and self._talk.any_reply)
