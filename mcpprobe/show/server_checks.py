"""Judges the frames of one connection as a live command would have."""

import shlex
import signal
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, TypeVar

from mcpprobe.diagnose import results
from mcpprobe.diagnose.hazards import result_hazards
from mcpprobe.diagnose.hints import advised
from mcpprobe.diagnose.host_faults import flawed_message
from mcpprobe.diagnose.late_crash import late_crash
from mcpprobe.diagnose.paging import Pages, unserved
from mcpprobe.diagnose.silence import SECONDS_TO_FLUSH, came_at_close
from mcpprobe.diagnose.wording import recorded_problem
from mcpprobe.model.problem import Cause, Failure, Problem
from mcpprobe.model.spec import (
    GREETINGS,
    LEGACY,
    LIST_KIND_BY_METHOD,
    META_VERSION,
    MODERN,
    TOOLS,
    ErrorCode,
    Handshake,
)
from mcpprobe.model.target import HttpTarget, StdioTarget, Target
from mcpprobe.schema.validate import TooCostly, Validator
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, as_text, dig
from mcpprobe.wire import flaws
from mcpprobe.wire.conversation import (
    PROBE_ID,
    Conversation,
    Ended,
    Exchange,
    Message,
    Side,
    Warned,
    key_of,
)
from mcpprobe.wire.frames import Frame, FrameKind, visible
from mcpprobe.wire.http_conversation import HttpConversation
from mcpprobe.wire.stdio_conversation import StdioConversation

FAIR_WAIT = 1.0
"""Seconds. Whoever leaves sooner after asking has not waited for a reply."""
_MOST_TIMEOUTS = 100
_STOPPED = (-signal.SIGTERM, 128 + signal.SIGTERM)
_Value = TypeVar("_Value")


class Judgement(NamedTuple):
    problem: Problem
    is_error: bool
    side: Side = Side.SERVER
    about: Exchange | None = None


Item = Exchange | Message | Judgement


class Review:
    def __init__(self, first: Frame) -> None:
        self.conversation: Conversation
        self._target: Target
        if first.kind is FrameKind.HTTP_REQUEST:
            self.conversation, self._target = HttpConversation(), HttpTarget(first.detail["url"])
        else:
            self.conversation, self._target = StdioConversation(), StdioTarget(_command(first))
        self.handshake = Handshake(LEGACY[-1], {}, 0)
        self._pages: dict[str, Pages] = {}
        self._output_schemas: dict[str, Validator] = {}
        self._tools: dict[str, JsonObject] = {}
        self._timeouts: dict[str, Judgement] = {}
        self._silences: dict[str, tuple[flaws.Flaw, Exchange]] = {}
        self._variables = [as_text(name) for name in as_list(first.detail.get("variables"))]
        self.was_signalled = False
        self.hung_up_first = False
        """Whether the server closed its stdout before the client began to stop it."""
        self._now, self._closed_at = first.at, 0.0
        self._was_asked = self._end_was_told = False

    def feed(self, frame: Frame) -> Iterator[Item]:
        self._now = frame.at
        self.hung_up_first |= frame.kind is FrameKind.STDOUT_CLOSED and not self._closed_at
        if frame.kind in (FrameKind.STDIN_CLOSED, FrameKind.SIGNAL) and not self.hung_up_first:
            self._give_up(FAIR_WAIT)
            yield from self._items()
            self._closed_at = self._closed_at or frame.at
            self.was_signalled |= frame.kind is FrameKind.SIGNAL
        if frame.kind is FrameKind.EXIT and self._was_asked and self._variables:
            # opencode signals the server's own process, so no signal passes through `record`.
            is_idle = not self.conversation.waiting[Side.CLIENT]
            self.was_signalled |= is_idle and frame.detail.get("status") in _STOPPED
        self.conversation.feed(frame)
        if frame.kind is FrameKind.FINDINGS:
            yield from self._take_findings(frame)
        yield from self._items()

    def tick(self, now: float) -> Iterator[Item]:
        """No frame has come for a while, but more may."""
        self.conversation.tick(now)
        if not self.conversation.waiting[Side.CLIENT]:
            self.conversation.flush()
        yield from self._items()

    def finish(self) -> Iterator[Item]:
        """No more frames will come."""
        self._give_up(0)
        self.conversation.flush()
        yield from self._items()
        talk, is_explained = self.conversation, self._end_was_told or self.was_signalled
        if isinstance(talk, StdioConversation) and not is_explained and (crash := late_crash(talk)):
            self._end_was_told = True
            yield Judgement(self._advised(crash), is_error=False)

    def _word(self, flaw: flaws.Flaw, phase: str | None) -> Problem:
        return recorded_problem(flaw, self._target, phase, self._variables)

    def _advised(self, problem: Problem) -> Problem:
        return advised(problem, in_config=bool(self._variables), is_recorded=True)

    def _time_out(self, silence: flaws.Flaw, exchange: Exchange) -> Judgement:
        timeout = Judgement(self._word(silence, exchange.method), True, about=exchange)
        _remember(self._silences, key_of(exchange.id), (silence, exchange))
        _remember(self._timeouts, key_of(exchange.id), timeout)
        return timeout

    def _take_findings(self, frame: Frame) -> Iterator[Item]:
        """They sharpen the timeout that was judged before."""
        key = key_of(frame.detail.get("request"))
        if greeting := self.conversation.waiting[Side.CLIENT].get(key):  # which is never cancelled
            self.conversation.fail(greeting, flaws.Cancelled(self._now - greeting.began))
            yield from self._items()
        flaw, exchange = self._silences.get(key, (None, None))
        if exchange and isinstance(flaw, flaws.SilentProcess):
            known = frame.detail.keys() & flaws.TimeoutFindings._fields
            findings = flaws.TimeoutFindings(**{name: frame.detail[name] for name in known})
            yield self._time_out(flaw._replace(findings=findings), exchange)

    def _give_up(self, least_wait: float) -> None:
        self.conversation.lose_patience(self._now)
        for exchange in list(self.conversation.waiting[Side.CLIENT].values()):
            if (waited := max(0, self._now - exchange.began)) >= least_wait:
                self.conversation.fail(exchange, flaws.Cancelled(waited))

    def _items(self) -> Iterator[Item]:
        for event in self.conversation.events():
            match event:
                case Message():
                    yield event
                    self._was_asked |= event.sender is Side.CLIENT and event.opens is not None
                    key = key_of(event.body.get("id"))
                    timeout = self._timeouts.pop(key, None) if event.reply_to else None
                    if timeout and event.at - self._closed_at < SECONDS_TO_FLUSH:
                        yield timeout._replace(
                            problem=self._advised(came_at_close(timeout.problem))
                        )
                case Exchange():
                    yield event
                    if event.asker is Side.CLIENT:
                        yield from (each._replace(about=event) for each in self._judge(event))
                case Warned(flaw, phase, Side.SERVER):
                    yield Judgement(self._word(flaw, phase), is_error=False)
                case Warned(flaw) if not isinstance(flaw, flaws.WrongId | flaws.RpcError):
                    yield Judgement(flawed_message(flaw), False, Side.CLIENT)
                case Ended(flaw, phase) if phase or not (self._was_asked or self._was_ended(flaw)):
                    # No request is there to take the blame.
                    yield Judgement(self._word(flaw, phase), is_error=True)

    def _was_ended(self, flaw: flaws.Flaw) -> bool:
        """Whether it only did as the client wished."""
        has_crashed = isinstance(flaw, flaws.Exited) and flaw.status > 0
        return self.was_signalled or bool(self._closed_at and not has_crashed)

    def _judge(self, exchange: Exchange) -> Iterator[Judgement]:
        method, outcome = exchange.method, exchange.outcome
        asked = as_text(dig(exchange.params, "protocolVersion")) or MODERN
        if key_of(exchange.id).startswith(PROBE_ID):
            talk = self.conversation
            if isinstance(talk, StdioConversation) and (framed := talk.framed_reply(exchange)):
                yield Judgement(self._word(framed, method), is_error=True)
        elif isinstance(outcome, flaws.Cancelled):
            yield self._time_out(self.conversation.unanswered(exchange, outcome.seconds), exchange)
        elif isinstance(outcome, tuple):
            problem = self._word(outcome, method)
            self._end_was_told |= problem.cause is Cause.SERVER_EXITED
            kind = LIST_KIND_BY_METHOD.get(method)
            is_declared = kind and self.handshake.declares(kind.capability)
            if kind and is_declared and problem.evidence.get("code") == ErrorCode.METHOD_NOT_FOUND:
                yield Judgement(unserved(kind, problem, declared=True), is_error=False)
            elif method in GREETINGS:
                yield Judgement(results.refused_greeting(problem, asked), is_error=True)
            else:
                yield Judgement(problem, is_error=True)
        else:
            try:
                for each in filter(None, self._vet(exchange, asked)):
                    yield Judgement(self._advised(each), is_error=False)
            except Failure as failure:
                yield Judgement(self._advised(failure.problem), is_error=True)

    def _vet(self, exchange: Exchange, asked: str) -> Iterator[Problem | None]:
        method, result = exchange.method, exchange.result
        if dig(exchange.params, "_meta", META_VERSION) == MODERN and not self.handshake.result:
            self.handshake = Handshake(MODERN, {}, 0)
        if method in GREETINGS:
            self.handshake = Handshake(results.agreed_revision(method, result, asked), result, 0)
        if kind := LIST_KIND_BY_METHOD.get(method):
            if method not in self._pages or dig(exchange.params, "cursor") is None:
                self._pages[method] = Pages(kind, self.handshake)
            (pages := self._pages[method]).add(result)
            self._learn(result[kind.key] if kind is TOOLS else [])
            if pages.cursor_after(result) is None:
                for warning in self._pages.pop(method).warnings():
                    # With no greeting in the frames, what it declares is not known.
                    if self.handshake.result or warning.cause is not Cause.CAPABILITY_UNDECLARED:
                        yield warning
        elif result.get("resultType") not in ("input_required", "task") and "task" not in result:
            yield results.check_result(method, result, self.handshake.revision)
            if method == "tools/call":
                name = as_text(dig(exchange.params, "name"))
                yield from result_hazards(self._tools.get(name, {}), result)
                with suppress(TooCostly):
                    if schema := self._output_schemas.get(name):
                        yield results.output_mismatch(schema, result)

    def _learn(self, tools: list[Json]) -> None:
        for tool in tools:
            self._output_schemas.pop(name := as_text(dig(tool, "name")), None)
            self._tools[name] = as_object(tool)
            if isinstance(schema := dig(tool, "outputSchema"), dict):
                self._output_schemas[name] = Validator(schema)


def _remember(recent: dict[str, _Value], key: str, value: _Value) -> None:
    recent[key] = value
    if len(recent) > _MOST_TIMEOUTS:
        del recent[next(iter(recent))]


def _command(start: Frame) -> tuple[str, ...]:
    with suppress(ValueError):
        return tuple(shlex.split(visible(start.data))) or ("?",)
    return ("?",)
