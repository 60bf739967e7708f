"""What a recording holds for a mock: each request, with all that the server said for it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from mcpprobe.model.spec import GREETINGS, LIST_KIND_BY_METHOD, META_SUBSCRIPTION, ErrorCode
from mcpprobe.text.jsontext import JsonObject, as_object, dig
from mcpprobe.wire import flaws
from mcpprobe.wire.conversation import PROBE_ID, Conversation, Exchange, Message, Side, key_of
from mcpprobe.wire.frames import Frame, FrameKind
from mcpprobe.wire.http_conversation import HttpConversation
from mcpprobe.wire.messages import error_in, read_message
from mcpprobe.wire.stdio_conversation import StdioConversation

LISTEN, PROGRESS, SET_LEVEL = "subscriptions/listen", "notifications/progress", "logging/setLevel"
_ROUTINE = (*GREETINGS, *LIST_KIND_BY_METHOD, "ping", SET_LEVEL)
_OF_THE_MOMENT = ("ping", "notifications/cancelled")


@dataclass(slots=True)
class RecordedExchange:
    """One recorded request."""

    method: str
    params: JsonObject
    asides: list[Message] = field(default_factory=list)
    """The notifications and questions that came before the reply."""
    reply: JsonObject | None = None
    """Its `result` or `error` member. None if it got no reply that a client could read."""

    @property
    def result(self) -> JsonObject:
        return as_object(dig(self.reply, "result"))


def takes_in(frames: Iterable[Frame]) -> list[RecordedExchange]:
    """Those of every connection, in the order in which they were asked."""
    takes: list[RecordedExchange] = []
    connections: dict[str, _Collector] = {}
    for frame in frames:
        if frame.connection not in connections:
            talk = (
                HttpConversation() if frame.kind is FrameKind.HTTP_REQUEST else StdioConversation()
            )
            connections[frame.connection] = _Collector(talk, takes)
        connections[frame.connection].feed(frame)
    return takes


def reply_of(exchange: Exchange) -> JsonObject | None:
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


class _Collector:
    def __init__(self, conversation: Conversation, takes: list[RecordedExchange]) -> None:
        self._conversation, self._takes = conversation, takes
        self._open: dict[str, RecordedExchange] = {}
        self._by_http_call: dict[int | None, str] = {}

    def feed(self, frame: Frame) -> None:
        self._conversation.feed(frame)
        call = frame.detail.get("call")
        for event in self._conversation.events():
            match event:
                case Message(Side.CLIENT, opens=Exchange() as asked):
                    self._begin(asked, call)
                case Message(Side.SERVER) if event.opens or event.is_notification:
                    if owner := self._owner(event.body, call):
                        owner.asides.append(event)
                case Exchange(Side.CLIENT) if take := self._open.pop(key_of(event.id), None):
                    take.reply = reply_of(event)

    def _begin(self, asked: Exchange, call: int | None) -> None:
        if not (key := key_of(asked.id)).startswith(PROBE_ID):
            self._open[key] = RecordedExchange(asked.method, as_object(asked.params))
            self._takes.append(self._open[key])
            if call is not None:
                self._by_http_call[call] = key

    def _owner(self, aside: JsonObject, call: int | None) -> RecordedExchange | None:
        """The request that it names or whose stream it is on, or else the latest that is open."""
        method, latest_first = aside["method"], reversed(self._open.values())
        if method in _OF_THE_MOMENT:
            return None
        if (subscription := dig(aside, "params", "_meta", META_SUBSCRIPTION)) is not None:
            return self._open.get(key_of(subscription))
        if method == PROGRESS:
            token = dig(aside, "params", "progressToken")
            named = (t for t in latest_first if dig(t.params, "_meta", "progressToken") == token)
            return next(named, None)
        if call in self._by_http_call:
            candidates = [take] if (take := self._open.get(self._by_http_call[call])) else []
        else:
            candidates = [take for take in latest_first if take.method != LISTEN]
        # A `list_changed` that came with each list would have a client list for ever.
        at_work = [take for take in candidates if take.method not in _ROUTINE]
        return next(iter(at_work or candidates * (method == "notifications/message")), None)
