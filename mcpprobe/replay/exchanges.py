"""Reads each request from a recording, with all that the server sent in response."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from mcpprobe.model.spec import GREETINGS, LIST_KIND_BY_METHOD, META_SUBSCRIPTION, ErrorCode
from mcpprobe.text.jsontext import JsonObject, as_object, dig
from mcpprobe.wire import flaws
from mcpprobe.wire.conversation import PROBE_ID, Conversation, Exchange, Message, Side, id_key
from mcpprobe.wire.frames import Frame, FrameKind
from mcpprobe.wire.http_conversation import HttpConversation
from mcpprobe.wire.messages import error_in, read_message
from mcpprobe.wire.stdio_conversation import StdioConversation

LISTEN, PROGRESS, SET_LEVEL = "subscriptions/listen", "notifications/progress", "logging/setLevel"
_ROUTINE_METHODS = (*GREETINGS, *LIST_KIND_BY_METHOD, "ping", SET_LEVEL)
_NEVER_REPLAYED = ("ping", "notifications/cancelled")


@dataclass(slots=True)
class RecordedExchange:
    method: str
    params: JsonObject
    server_messages: list[Message] = field(default_factory=list)
    """The server's notifications and requests that came before the reply."""
    reply: JsonObject | None = None
    """The reply's `result` or `error` member, or None if no readable reply came."""

    @property
    def result(self) -> JsonObject:
        return as_object(dig(self.reply, "result"))


def read_exchanges(frames: Iterable[Frame]) -> list[RecordedExchange]:
    """Return the exchanges of every connection, in the order of their requests."""
    exchanges: list[RecordedExchange] = []
    connections: dict[str, _ExchangeCollector] = {}
    for frame in frames:
        if frame.connection not in connections:
            conversation = (
                HttpConversation() if frame.kind is FrameKind.HTTP_REQUEST else StdioConversation()
            )
            connections[frame.connection] = _ExchangeCollector(conversation, exchanges)
        connections[frame.connection].feed(frame)
    return exchanges


def _reply_of(exchange: Exchange) -> JsonObject | None:
    match exchange.outcome:
        case dict(result):
            return {"result": result}
        case flaws.RpcError(error):
            return {"error": error}
        case flaws.Refused(response) if response.status in (400, 404):
            body = read_message(response.body).message
            # Other refusals are about that one HTTP request, such as its session or headers.
            if (refusal := error_in(body)) and body.get("id") == exchange.id:
                return None if refusal["code"] == ErrorCode.HEADER_MISMATCH else {"error": refusal}
    return None


class _ExchangeCollector:
    def __init__(self, conversation: Conversation, exchanges: list[RecordedExchange]) -> None:
        self._conversation, self._exchanges = conversation, exchanges
        self._open: dict[str, RecordedExchange] = {}
        self._id_by_http_call: dict[int | None, str] = {}

    def feed(self, frame: Frame) -> None:
        self._conversation.feed(frame)
        call = frame.detail.get("call")
        for event in self._conversation.events():
            match event:
                case Message(Side.CLIENT, opens=Exchange() as request):
                    self._begin(request, call)
                case Message(Side.SERVER) if event.opens or event.is_notification:
                    if owner := self._owning_request(event.body, call):
                        owner.server_messages.append(event)
                case Exchange(Side.CLIENT) if exchange := self._open.pop(id_key(event.id), None):
                    exchange.reply = _reply_of(event)

    def _begin(self, request: Exchange, call: int | None) -> None:
        if not (key := id_key(request.id)).startswith(PROBE_ID):
            self._open[key] = RecordedExchange(request.method, as_object(request.params))
            self._exchanges.append(self._open[key])
            if call is not None:
                self._id_by_http_call[call] = key

    def _owning_request(
        self, server_message: JsonObject, call: int | None
    ) -> RecordedExchange | None:
        """Find the request that a server's message belongs to.

        That is the one that it names or whose stream it is on, or else the latest open one.
        """
        method, latest_first = server_message["method"], reversed(self._open.values())
        if method in _NEVER_REPLAYED:
            return None
        if (subscription := dig(server_message, "params", "_meta", META_SUBSCRIPTION)) is not None:
            return self._open.get(id_key(subscription))
        if method == PROGRESS:
            token = dig(server_message, "params", "progressToken")
            named = (
                each for each in latest_first if dig(each.params, "_meta", "progressToken") == token
            )
            return next(named, None)
        if call in self._id_by_http_call:
            candidates = (
                [exchange] if (exchange := self._open.get(self._id_by_http_call[call])) else []
            )
        else:
            candidates = [exchange for exchange in latest_first if exchange.method != LISTEN]
        # A `list_changed` that came with each list would have a client list for ever.
        non_routine = [
            exchange for exchange in candidates if exchange.method not in _ROUTINE_METHODS
        ]
        if non_routine:
            return non_routine[0]
        return candidates[0] if candidates and method == "notifications/message" else None
