"""The one place where a reply is paired with its request, whichever side asked.

Invariants:
- No I/O, no clock and no role. Frames and ticks go in, and events come out, so a live connection
  and a file get the same verdicts.
- No input makes it raise.
- An exchange is settled once: by its reply, or by a flaw. A reply after that is only noted.

The SDK's own pairing would not do: its parser accepts NaN, refuses a lone surrogate, waits on in
silence after a wrong id and, over HTTP, overwrites ids.
"""

from abc import ABC, abstractmethod
from collections import OrderedDict
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from mcpprobe.model.problem import Cause
from mcpprobe.model.spec import V2025_03
from mcpprobe.text.jsontext import Json, JsonObject, as_object, dig
from mcpprobe.wire import flaws
from mcpprobe.wire.flaws import Flaw
from mcpprobe.wire.frames import Frame
from mcpprobe.wire.messages import Reading, envelope_flaw, error_in, request_flaw

TICK = 0.1
"""The seconds between looks at replies that seem broken."""
# Seconds for which the true reply may still follow something that looks like a broken one,
# as it does when a server logs its replies. A newline may be slower: it is often its own write.
_PATIENCE, _PATIENCE_FOR_NEWLINE = 0.3, 1.0
_IDS_OF_NOTHING = (None, 0, -1, "")
_MOST_REMEMBERED, _MOST_OWED = 1000, 10_000
PROBE_ID = "mcpprobe-after-timeout-"
"""How the id begins of a request that only looks into a timeout."""


class Side(StrEnum):
    CLIENT = "client"
    SERVER = "server"

    @property
    def other(self) -> "Side":
        return Side.SERVER if self is Side.CLIENT else Side.CLIENT


@dataclass(slots=True)
class Exchange:
    """A request and what became of it. As an event, it has just been settled."""

    asker: Side
    id: Json
    method: str
    params: Json
    began: float
    ended: float = 0
    outcome: JsonObject | Flaw | None = None
    stderr: list[bytes] = field(default_factory=list)
    """The last lines that the server wrote meanwhile."""
    stray: Flaw | None = None
    """A reply that came meanwhile and belongs to no request."""
    suspicion: tuple[object, float] | None = field(default=None, compare=False)

    @property
    def result(self) -> JsonObject:
        return as_object(self.outcome)


class Message(NamedTuple):
    sender: Side
    body: JsonObject
    at: float
    reply_to: str | None = None
    """For a reply, the method of its request."""
    opens: Exchange | None = None
    in_batch: bool = False

    @property
    def is_notification(self) -> bool:
        return "id" not in self.body and isinstance(self.body.get("method"), str)


class Warned(NamedTuple):
    """A flaw that the other side survives."""

    flaw: Flaw
    phase: str | None = None
    side: Side = Side.SERVER


class Delivered(NamedTuple):
    """It is known what became of a notification."""

    method: str


class Ended(NamedTuple):
    """No request can be answered any more."""

    flaw: Flaw
    phase: str | None = None


Event = Exchange | Message | Warned | Delivered | Ended


def key_of(request_id: Json) -> str:
    """`1`, `1.0` and `"1"` are one id, as they are to the official clients."""
    return str(request_id).removesuffix(".0")


class Conversation(ABC):
    def __init__(self) -> None:
        self.ended: Ended | None = None
        self.waiting: dict[Side, dict[str, Exchange]] = {side: {} for side in Side}
        """Each side's open requests."""
        self.owed: OrderedDict[tuple[Side, str], str] = OrderedDict()
        """The method of each request that was settled with no reply. It may still be at work."""
        self.owes_more = False
        """Whether `owed` grew too long, and lost its oldest."""
        self.any_reply = False
        self._replied_at = 0.0
        self._replied: OrderedDict[tuple[Side, str], str] = OrderedDict()
        self._events: list[Event] = []
        self._now = self._ticked = self._heard = 0.0
        self._needs_no_reply: tuple[str | None] | None = None
        self._that_is_past = self._takes_batches = False

    def feed(self, frame: Frame) -> None:
        if frame.at - self._ticked >= TICK:
            self.tick(frame.at)
        self._now = self._heard = frame.at
        self._take_frame(frame)

    def tick(self, now: float) -> None:
        """Settle each request whose reply has looked broken for long enough."""
        self._now = self._ticked = now
        for exchange in list(self.waiting[Side.CLIENT].values()):
            if (flaw := self._suspect(exchange)) is None:
                exchange.suspicion = None
                continue
            sort = flaw.cause if isinstance(flaw, flaws.Misframed) else type(flaw)
            if exchange.suspicion is None or exchange.suspicion[0] is not sort:
                exchange.suspicion = sort, self._heard
            is_slow = sort in (Cause.MISSING_NEWLINE, flaws.ClosedStdout)
            if now - exchange.suspicion[1] >= (_PATIENCE_FOR_NEWLINE if is_slow else _PATIENCE):
                self._convict(exchange, flaw)

    def lose_patience(self, now: float) -> None:
        """Settle each request whose reply looks broken now."""
        self._now = now
        for exchange in list(self.waiting[Side.CLIENT].values()):
            if flaw := self._suspect(exchange):
                self._convict(exchange, flaw)

    def events(self) -> list[Event]:
        """All that has happened since the last call."""
        events, self._events = self._events, []
        return events

    def expect(self, asker: Side, request: JsonObject, at: float) -> Exchange:
        """Open an exchange. One who is about to send it need not wait for its frame."""
        waiting, key = self.waiting[asker], key_of(request["id"])
        if key in waiting:
            return waiting[key]
        if self._that_is_past and asker is Side.CLIENT:
            self._needs_no_reply = None
        exchange = Exchange(asker, request["id"], request["method"], request.get("params"), at)
        waiting[key] = exchange
        if self.ended:
            self.fail(exchange, self.ended.flaw)
        return exchange

    def fail(self, exchange: Exchange, flaw: Flaw) -> None:
        if exchange.outcome is None:
            self.owed[exchange.asker, key_of(exchange.id)] = exchange.method
            if len(self.owed) > _MOST_OWED:
                self.owed.popitem(last=False)
                self.owes_more = True
            self._settle(exchange, flaw)

    def end(self, flaw: Flaw, phase: str | None = None) -> None:
        if not self.ended:
            self.ended = Ended(flaw, phase)
            self._events.append(self.ended)
        self._fail_all(self.ended.flaw)

    def flush(self) -> None:
        """Give the warnings that were held back to be counted."""

    @abstractmethod
    def silence(self, seconds: float) -> Flaw:
        """What is known when no reply has come in this time."""

    def unanswered(self, exchange: Exchange, seconds: float) -> Flaw:
        """The same, of one request."""
        return self.silence(seconds)

    @abstractmethod
    def _take_frame(self, frame: Frame) -> None: ...

    def _suspect(self, exchange: Exchange) -> Flaw | None:
        return exchange.stray

    def _convict(self, exchange: Exchange, flaw: Flaw) -> None:
        self.fail(exchange, flaw)

    def _fail_all(self, flaw: Flaw) -> None:
        for exchange in list(self.waiting[Side.CLIENT].values()):
            self.fail(exchange, flaw)

    def _settle(self, exchange: Exchange, outcome: JsonObject | Flaw) -> None:
        del self.waiting[exchange.asker][key_of(exchange.id)]
        exchange.outcome, exchange.ended = outcome, self._now
        self._events.append(exchange)

    def _take(self, sender: Side, reading: Reading) -> None:
        if reading.flaw and reading.message is None and sender is Side.SERVER:
            self._fail_all(reading.flaw)
        elif reading.flaw:
            self._events.append(Warned(reading.flaw, side=sender))
        for body in reading.objects:
            if "result" in body or "error" in body or "method" not in body:
                self._take_reply(sender, body, in_array=body is not reading.message)
                continue
            if "id" in body and (flaw := request_flaw(body)):
                self._events.append(Warned(flaw, side=sender))
            if "id" in body and isinstance(body["method"], str):
                exchange = self.expect(sender, body, self._now)
                self._events.append(Message(sender, body, self._now, opens=exchange))
            else:
                self._take_notification(sender, body)
        if reading.message is None and sender is Side.CLIENT:
            self._needs_no_reply, self._that_is_past = (None,), False

    def _take_notification(self, sender: Side, body: JsonObject) -> None:
        self._events.append(message := Message(sender, body, self._now))
        if sender is Side.CLIENT:
            self._needs_no_reply = (body["method"] if message.is_notification else None,)
            self._that_is_past = False
        named = self.waiting[sender].get(key_of(dig(body, "params", "requestId")))
        if named and body["method"] == "notifications/cancelled":
            self.fail(named, flaws.Cancelled(self._now - named.began))

    def _take_reply(self, sender: Side, reply: JsonObject, *, in_array: bool) -> None:
        asker, key = place = sender.other, key_of(reply.get("id"))
        exchange, late = self.waiting[asker].get(key), self.owed.pop(place, None)
        method = exchange.method if exchange else late or self._replied.get(place)
        self._events.append(Message(sender, reply, self._now, method, in_batch=in_array))
        if method:
            self._replied[place] = method
            if len(self._replied) > _MOST_REMEMBERED:
                self._replied.popitem(last=False)
        if exchange is None:
            if not late:
                self._take_stray(sender, reply)
            return
        if sender is Side.SERVER:
            self.any_reply = self._that_is_past = True
            self._replied_at = self._now
        if exchange.stray:
            self._events.append(Warned(exchange.stray, method, sender))
        if (reply_id := reply.get("id")) != exchange.id:
            self._events.append(Warned(flaws.IdRetyped(exchange.id, reply_id), method, sender))
        if method == "initialize":
            self._takes_batches = dig(reply, "result", "protocolVersion") == V2025_03
        if in_array and not self._takes_batches:
            self._settle(exchange, flaws.InvalidReply(reply, None, "it stands in an array"))
        elif flaw := envelope_flaw(reply):
            self._settle(exchange, flaw)
        elif "error" not in reply:
            self._settle(exchange, reply["result"])
        elif method != "ping" and self._replied.get((sender, key)) == method:
            self._settle(exchange, flaws.Echoed(exchange.method))  # only a ping goes both ways
        else:
            self._settle(exchange, flaws.RpcError(reply["error"], b"\n".join(exchange.stderr)))

    def _take_stray(self, sender: Side, reply: JsonObject) -> None:
        is_of_nothing = reply.get("id") in _IDS_OF_NOTHING and not reply.get("result")
        if self._needs_no_reply and is_of_nothing and sender is Side.SERVER:
            self._events.append(Warned(flaws.NotificationAnswered(*self._needs_no_reply, reply)))
            return
        # An error with no id is JSON-RPC's reply to a request that could not be read.
        error = error_in(reply) if reply.get("id") is None else None
        for exchange in self.waiting[sender.other].values():
            exchange.stray = flaws.RpcError(error) if error else flaws.WrongId(exchange.id, reply)
