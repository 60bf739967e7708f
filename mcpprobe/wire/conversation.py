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
from mcpprobe.wire.messages import ParsedMessage, envelope_flaw, error_in, request_flaw

TICK = 0.1
"""How often, in seconds, the open requests are checked for a reply that looks broken."""
# A server that logs its replies prints something like a broken reply just before the true one, so a
# request is not failed at once. The wait is longer for a missing newline, which is often a separate
# write.
_GRACE_SECONDS, _GRACE_SECONDS_FOR_NEWLINE = 0.3, 1.0
_PLACEHOLDER_IDS = (None, 0, -1, "")
_MOST_REPLIED, _MOST_UNANSWERED = 1000, 10_000
PROBE_ID = "mcpprobe-after-timeout-"
"""The prefix of the ids of requests that are sent only to diagnose a timeout."""


class Side(StrEnum):
    CLIENT = "client"
    SERVER = "server"

    @property
    def other(self) -> "Side":
        return Side.SERVER if self is Side.CLIENT else Side.CLIENT


@dataclass(slots=True)
class Exchange:
    """A request and what became of it. It is given as an event when it is settled."""

    asker: Side
    id: Json
    method: str
    params: Json
    began: float
    sent: float = 0
    """When it went out, which over HTTP is a moment after it was made."""
    ended: float = 0
    outcome: JsonObject | Flaw | None = None
    stderr: list[bytes] = field(default_factory=list)
    """The last lines that the server wrote to stderr while the request was open."""
    stray: Flaw | None = None
    """The flaw of a reply that came while this request was open, and matched no request."""
    looks_broken_since: tuple[object, float] | None = field(default=None, compare=False)
    """The kind of flaw that its reply seems to have, and the time when that first showed."""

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


class FlawWarning(NamedTuple):
    """A flaw that fails no request, because the other side can carry on."""

    flaw: Flaw
    phase: str | None = None
    side: Side = Side.SERVER


class Delivered(NamedTuple):
    """The sending of a notification is over, whether or not the server accepted it."""

    method: str


class Ended(NamedTuple):
    """No request can be answered any more."""

    flaw: Flaw
    phase: str | None = None


Event = Exchange | Message | FlawWarning | Delivered | Ended


class _Notification(NamedTuple):
    """Something that the client sent, and that needs no reply."""

    method: str | None
    """None if it was not a valid notification."""


def id_key(request_id: Json) -> str:
    """Return the key of an id. `1`, `1.0` and `"1"` are one id, as in the official clients."""
    return str(request_id).removesuffix(".0")


class Conversation(ABC):
    """Turns the frames of one connection into events. Each transport has a subclass."""

    def __init__(self) -> None:
        self.ended: Ended | None = None
        self.waiting: dict[Side, dict[str, Exchange]] = {side: {} for side in Side}
        """Each side's open requests, by the key of their id."""
        self.unanswered_methods: OrderedDict[tuple[Side, str], str] = OrderedDict()
        """The methods of requests that failed with no reply, and may still be running."""
        self.unanswered_overflowed = False
        """Whether `unanswered_methods` grew too long, and lost its oldest."""
        self.any_reply = False
        self._replied_at = 0.0
        self._replied: OrderedDict[tuple[Side, str], str] = OrderedDict()
        self._events: list[Event] = []
        self._now = self._last_tick_at = self._last_frame_at = 0.0
        self._last_notification: _Notification | None = None
        """The client's latest notification.

        A reply with an id such as null is taken to answer it.
        """
        self._has_replied_since_notification = self._allows_batches = False

    def feed(self, frame: Frame) -> None:
        if frame.at - self._last_tick_at >= TICK:
            self.tick(frame.at)
        self._now = self._last_frame_at = frame.at
        self._take_frame(frame)

    def tick(self, now: float) -> None:
        """Settle each request whose reply has looked broken for long enough."""
        self._now = self._last_tick_at = now
        for exchange in list(self.waiting[Side.CLIENT].values()):
            if (flaw := self._apparent_flaw(exchange)) is None:
                exchange.looks_broken_since = None
                continue
            flaw_type = flaw.cause if isinstance(flaw, flaws.Misframed) else type(flaw)
            if (
                exchange.looks_broken_since is None
                or exchange.looks_broken_since[0] is not flaw_type
            ):
                exchange.looks_broken_since = flaw_type, self._last_frame_at
            needs_longer = flaw_type in (Cause.MISSING_NEWLINE, flaws.ClosedStdout)
            if now - exchange.looks_broken_since[1] >= (
                _GRACE_SECONDS_FOR_NEWLINE if needs_longer else _GRACE_SECONDS
            ):
                self._fail_as_broken(exchange, flaw)

    def fail_broken_replies(self, now: float) -> None:
        """Fail each request whose reply looks broken, without waiting for a better one."""
        self._now = now
        for exchange in list(self.waiting[Side.CLIENT].values()):
            if flaw := self._apparent_flaw(exchange):
                self._fail_as_broken(exchange, flaw)

    def events(self) -> list[Event]:
        """Return the events since the last call."""
        events, self._events = self._events, []
        return events

    def expect(self, asker: Side, request: JsonObject, at: float) -> Exchange:
        """Open the exchange for a request. A sender may call this before the request's frame."""
        waiting, key = self.waiting[asker], id_key(request["id"])
        if key in waiting:
            return waiting[key]
        if self._has_replied_since_notification and asker is Side.CLIENT:
            self._last_notification = None
        exchange = Exchange(asker, request["id"], request["method"], request.get("params"), at)
        waiting[key] = exchange
        if self.ended:
            self.fail(exchange, self.ended.flaw)
        return exchange

    def fail(self, exchange: Exchange, flaw: Flaw) -> None:
        if exchange.outcome is None:
            self.unanswered_methods[exchange.asker, id_key(exchange.id)] = exchange.method
            if len(self.unanswered_methods) > _MOST_UNANSWERED:
                self.unanswered_methods.popitem(last=False)
                self.unanswered_overflowed = True
            self._settle(exchange, flaw)

    def end(self, flaw: Flaw, phase: str | None = None) -> None:
        if not self.ended:
            self.ended = Ended(flaw, phase)
            self._events.append(self.ended)
        self._fail_all(self.ended.flaw)

    def flush(self) -> None:
        """Release the warnings that were held back so that their repeats could be counted."""

    @abstractmethod
    def silence(self, seconds: float) -> Flaw:
        """Describe the connection after the server has been silent for this long."""

    def unanswered(self, exchange: Exchange, seconds: float) -> Flaw:
        """Describe the connection after this request has had no reply for this long."""
        return self.silence(seconds)

    @abstractmethod
    def _take_frame(self, frame: Frame) -> None: ...

    def _apparent_flaw(self, exchange: Exchange) -> Flaw | None:
        """Return what seems wrong with the reply so far. A later frame may yet clear it."""
        return exchange.stray

    def _fail_as_broken(self, exchange: Exchange, flaw: Flaw) -> None:
        self.fail(exchange, flaw)

    def _fail_all(self, flaw: Flaw) -> None:
        for exchange in list(self.waiting[Side.CLIENT].values()):
            self.fail(exchange, flaw)

    def _settle(self, exchange: Exchange, outcome: JsonObject | Flaw) -> None:
        del self.waiting[exchange.asker][id_key(exchange.id)]
        exchange.outcome, exchange.ended = outcome, self._now
        self._events.append(exchange)

    def _take_parsed(self, sender: Side, parsed: ParsedMessage) -> None:
        if parsed.flaw and parsed.message is None and sender is Side.SERVER:
            self._fail_all(parsed.flaw)
        elif parsed.flaw:
            self._events.append(FlawWarning(parsed.flaw, side=sender))
        for body in parsed.objects:
            if "result" in body or "error" in body or "method" not in body:
                self._take_reply(sender, body, in_array=body is not parsed.message)
                continue
            if "id" in body and (flaw := request_flaw(body)):
                self._events.append(FlawWarning(flaw, side=sender))
            if "id" in body and isinstance(body["method"], str):
                exchange = self.expect(sender, body, self._now)
                exchange.sent = exchange.sent or self._now
                self._events.append(Message(sender, body, self._now, opens=exchange))
            else:
                self._take_notification(sender, body)
        if parsed.message is None and sender is Side.CLIENT:
            self._last_notification = _Notification(None)
            self._has_replied_since_notification = False

    def _take_notification(self, sender: Side, body: JsonObject) -> None:
        self._events.append(message := Message(sender, body, self._now))
        if sender is Side.CLIENT:
            self._last_notification = _Notification(
                body["method"] if message.is_notification else None
            )
            self._has_replied_since_notification = False
        named = self.waiting[sender].get(id_key(dig(body, "params", "requestId")))
        if named and body["method"] == "notifications/cancelled":
            self.fail(named, flaws.Cancelled(self._now - named.began))

    def _take_reply(self, sender: Side, reply: JsonObject, *, in_array: bool) -> None:
        asker, key = place = sender.other, id_key(reply.get("id"))
        exchange, late = self.waiting[asker].get(key), self.unanswered_methods.pop(place, None)
        method = exchange.method if exchange else late or self._replied.get(place)
        self._events.append(Message(sender, reply, self._now, method, in_batch=in_array))
        if method:
            self._replied[place] = method
            if len(self._replied) > _MOST_REPLIED:
                self._replied.popitem(last=False)
        if exchange is None:
            if not late:
                self._take_stray(sender, reply)
            return
        if sender is Side.SERVER:
            self.any_reply = self._has_replied_since_notification = True
            self._replied_at = self._now
        if exchange.stray:
            self._events.append(FlawWarning(exchange.stray, method, sender))
        if (reply_id := reply.get("id")) != exchange.id:
            self._events.append(FlawWarning(flaws.IdRetyped(exchange.id, reply_id), method, sender))
        if method == "initialize":
            self._allows_batches = dig(reply, "result", "protocolVersion") == V2025_03
        if in_array and not self._allows_batches:
            self._settle(exchange, flaws.InvalidReply(reply, None, "it stands in an array"))
        elif flaw := envelope_flaw(reply):
            self._settle(exchange, flaw)
        elif "error" not in reply:
            self._settle(exchange, reply["result"])
        elif method != "ping" and self._replied.get((sender, key)) == method:
            # Both sides may send a ping, but any other request that comes back is an echo.
            self._settle(exchange, flaws.Echoed(exchange.method))
        else:
            self._settle(exchange, flaws.RpcError(reply["error"], b"\n".join(exchange.stderr)))

    def _take_stray(self, sender: Side, reply: JsonObject) -> None:
        """Take a reply whose id matches no request."""
        is_placeholder = reply.get("id") in _PLACEHOLDER_IDS and not reply.get("result")
        if self._last_notification and is_placeholder and sender is Side.SERVER:
            flaw = flaws.NotificationAnswered(self._last_notification.method, reply)
            self._events.append(FlawWarning(flaw))
            return
        # An error with no id is JSON-RPC's reply to a request that could not be read.
        error = error_in(reply) if reply.get("id") is None else None
        for exchange in self.waiting[sender.other].values():
            exchange.stray = flaws.RpcError(error) if error else flaws.WrongId(exchange.id, reply)
