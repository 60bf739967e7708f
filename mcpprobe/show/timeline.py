"""All the connections of a file as one run of moments, with each problem told once."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mcpprobe.model.problem import Cause
from mcpprobe.model.spec import GREETINGS
from mcpprobe.show.analyzer import Analyzer, Charge, Happening, Settled, Standing
from mcpprobe.text.jsontext import as_text, dig
from mcpprobe.wire.conversation import Exchange, Message, Side
from mcpprobe.wire.frames import Frame
from mcpprobe.wire.recordings.migration import MIXED

_SECONDS_HELD = 5
_ONCE_A_CONNECTION = (Cause.ID_TYPE_CHANGED, Cause.HOST_EARLY_REQUEST, Cause.REDIRECTED)


class Moment(NamedTuple):
    connection: str
    at: float
    what: Happening

    @property
    def request(self) -> Exchange | None:
        match self.what:
            case Message(opens=request) | Settled(exchange=request):
                return request
            case Charge(judgement):
                return judgement.about
        return None

    @property
    def method(self) -> str:
        match self.what:
            case Message(body=body, reply_to=reply_to):
                return as_text(body.get("method")) or reply_to or ""
            case Charge(judgement) if judgement.about is None:
                return judgement.problem.phase or ""
        return self.request.method if self.request else ""

    @property
    def tool(self) -> str:
        is_call = (request := self.request) and request.method == "tools/call"
        return as_text(dig(request.params, "name")) if request and is_call else ""

    @property
    def is_problem(self) -> bool:
        return isinstance(self.what, Charge) and self.what.standing is not Standing.NOTE


class Timeline:
    def __init__(self) -> None:
        self._accounts: dict[str, Analyzer] = {}
        self._timeouts: dict[int, Moment] = {}
        """By the identity of their requests, oldest first."""
        self._refusals: list[Moment] = []
        self._told: set[int] = set()
        self._now = 0.0

    def feed(self, frame: Frame) -> Iterator[Moment]:
        self._now = frame.at
        if self._timeouts:
            yield from self._release_timeouts(frame.at - _SECONDS_HELD)
        if frame.detail.get(MIXED):
            yield Moment(frame.connection, frame.at, frame)
            return
        if frame.connection not in self._accounts:
            self._accounts[frame.connection] = Analyzer(frame)
        yield from self._enter(frame.connection, self._accounts[frame.connection].feed(frame))

    def note_gap(self) -> None:
        """A line was lost, so no host is blamed for what seems to be missing."""
        for account in self._accounts.values():
            account.note_gap()

    def tick(self, now: float) -> Iterator[Moment]:
        """For a file that is still being written."""
        for connection, account in self._accounts.items():
            yield from self._enter(connection, account.tick(now))
        yield from self._release(now - _SECONDS_HELD)

    def finish(self) -> Iterator[Moment]:
        for connection, account in self._accounts.items():
            yield from self._enter(connection, account.finish())
        yield from self._release(float("inf"))

    def _release(self, before: float) -> Iterator[Moment]:
        yield from self._release_timeouts(before)
        yield from (each for each in self._refusals if each.at < before)
        self._refusals = [each for each in self._refusals if each.at >= before]

    def _release_timeouts(self, before: float) -> Iterator[Moment]:
        while self._timeouts and self._timeouts[oldest := next(iter(self._timeouts))].at < before:
            yield self._timeouts.pop(oldest)

    def _enter(self, connection: str, happenings: Iterable[Happening]) -> Iterator[Moment]:
        for what in happenings:
            moment = Moment(connection, self._now, what)
            if isinstance(what, Settled) and what.exchange.result and self._refusals:
                self._forgive(what.exchange)
            if not isinstance(what, Charge):
                yield moment
            elif what.standing is Standing.UNLESS_SHARPENED:
                self._timeouts[id(moment.request)] = moment
            elif what.standing is not Standing.FIRM:
                # A fallback that fails too adds nothing to the refusal of `initialize`.
                is_fallback = moment.method == "server/discover" and any(
                    each.method == "initialize" for each in self._refusals[-1:]
                )
                self._refusals += [] if is_fallback else [moment]
            elif self._is_news(connection, what):
                yield moment

    def _forgive(self, success: Exchange) -> None:
        """A greeting overcomes any refusal, and another request that of its like."""
        if success.asker is Side.CLIENT:
            is_greeting = success.method in GREETINGS
            self._refusals = [
                each for each in self._refusals if not is_greeting and each.method != success.method
            ]

    def _is_news(self, connection: str, charge: Charge) -> bool:
        problem = charge.judgement.problem
        if problem.cause in _ONCE_A_CONNECTION:
            sign = hash((connection, problem.cause))
        elif charge.judgement.is_error:
            return True
        else:
            tool = dig(charge.judgement.about and charge.judgement.about.params, "name")
            sign = hash((connection, problem.message, as_text(tool)))
        is_news = sign not in self._told
        self._told.add(sign)
        return is_news
