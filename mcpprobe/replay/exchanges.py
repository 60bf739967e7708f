"""Reads each request from a recording, with all that the server sent in response."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from mcpprobe.model.answerer import ROOTS
from mcpprobe.model.spec import (
    HANDSHAKES,
    LIST_KIND_BY_METHOD,
    META_LOG_LEVEL,
    META_RELATED_TASK,
    META_SUBSCRIPTION,
    META_VERSION,
    ErrorCode,
)
from mcpprobe.replay.masked_values import MaskPattern
from mcpprobe.secrets.masks import mask_pattern
from mcpprobe.text.jsontext import JsonObject, as_object, as_text, canonical, dig
from mcpprobe.wire import flaws
from mcpprobe.wire.conversation import PROBE_ID, Conversation, Exchange, Message, Side, id_key
from mcpprobe.wire.frames import Frame, FrameKind, decode_for_display
from mcpprobe.wire.http_conversation import HttpConversation
from mcpprobe.wire.messages import error_in, read_message
from mcpprobe.wire.stdio_conversation import StdioConversation

LISTEN, PROGRESS, SET_LEVEL = "subscriptions/listen", "notifications/progress", "logging/setLevel"
LOG = "notifications/message"
_ROUTINE_METHODS = (*HANDSHAKES, *LIST_KIND_BY_METHOD, "ping", SET_LEVEL)
_TASK_RESULT = "tasks/result"
_NEVER_REPLAYED = ("ping", "notifications/cancelled")


@dataclass(slots=True)
class RecordedExchange:
    """One request of the client's, with all that the server sent for it."""

    method: str
    params: JsonObject
    connection: str = ""
    server_messages: list[Message] = field(default_factory=list)
    """The server's notifications and requests that came before the reply."""
    reply: JsonObject | None = None
    """The reply's `result` or `error` member, or None if no readable reply came."""
    request_masks: MaskPattern = None
    answer_masks: dict[str, MaskPattern] = field(default_factory=dict)
    """For the client's answer to each question, by the key of the question's id."""
    has_masked_output: bool = False
    unattributed_question: str | None = None
    """The method of a question that may belong to this request, or to another that was open."""

    @property
    def result(self) -> JsonObject:
        return as_object(dig(self.reply, "result"))

    @property
    def outcome(self) -> str:
        """All that a client would get, less the ids and tokens that replay replaces."""
        messages = [
            [each.body["method"], as_object(each.body.get("params")) | {"progressToken": None}]
            for each in self.server_messages
        ]
        return canonical([self.reply, messages, self.unattributed_question])


def read_exchanges(frames: Iterable[Frame]) -> list[RecordedExchange]:
    """Return the exchanges of every connection, in the order of their requests."""
    exchanges: list[RecordedExchange] = []
    connections: dict[str, _ExchangeCollector] = {}
    for frame in frames:
        if frame.connection not in connections:
            conversation = (
                HttpConversation() if frame.kind is FrameKind.HTTP_REQUEST else StdioConversation()
            )
            connections[frame.connection] = _ExchangeCollector(
                frame.connection, conversation, exchanges
            )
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


def _masks_of(frame: Frame) -> MaskPattern:
    return mask_pattern(decode_for_display(frame.data)) if frame.is_masked else None


class _ExchangeCollector:
    def __init__(
        self, connection: str, conversation: Conversation, exchanges: list[RecordedExchange]
    ) -> None:
        self._connection, self._conversation, self._exchanges = connection, conversation, exchanges
        self._open: dict[str, RecordedExchange] = {}
        self._cancelled: dict[str, RecordedExchange] = {}
        """Requests that the client cancelled. The server may still send questions for them."""
        self._id_by_http_call: dict[int | None, str] = {}
        self._masks_by_http_call: dict[int | None, MaskPattern] = {}
        self._owner_by_question: dict[str, RecordedExchange] = {}
        self._next_task_results: dict[str, RecordedExchange] = defaultdict(
            lambda: RecordedExchange(_TASK_RESULT, {}, connection)
        )
        """Holds what a task sent while no `tasks/result` for it was open, until one is."""

    def feed(self, frame: Frame) -> None:
        self._conversation.feed(frame)
        call, masks = frame.detail.get("call"), _masks_of(frame)
        # The messages of an HTTP body come out only with the frame that ends the response.
        if frame.kind is FrameKind.RECEIVED:
            self._masks_by_http_call[call] = masks
        elif frame.kind is FrameKind.HTTP_END:
            masks = self._masks_by_http_call.pop(call, None)
        for event in self._conversation.events():
            match event:
                case Message(Side.CLIENT, opens=Exchange() as request):
                    self._begin(request, call, masks)
                case Message(Side.SERVER) if event.opens or event.is_notification:
                    self._attribute(event, call, masks)
                case Message(Side.SERVER):
                    self._cancelled.pop(id_key(event.body.get("id")), None)
                case Exchange(Side.CLIENT) if exchange := self._open.pop(id_key(event.id), None):
                    if isinstance(event.outcome, flaws.Cancelled):
                        self._cancelled[id_key(event.id)] = exchange
                    exchange.reply = _reply_of(event)
                    exchange.has_masked_output |= masks is not None
                case Exchange(Side.SERVER):
                    if owner := self._owner_by_question.pop(id_key(event.id), None):
                        owner.answer_masks[id_key(event.id)] = masks

    def _begin(self, request: Exchange, call: int | None, masks: MaskPattern) -> None:
        if (key := id_key(request.id)).startswith(PROBE_ID):
            return
        exchange = RecordedExchange(
            request.method, params := as_object(request.params), self._connection
        )
        if request.method == _TASK_RESULT:
            exchange = self._next_task_results.pop(as_text(params.get("taskId")), exchange)
        exchange.params, exchange.request_masks = params, masks
        self._open[key] = exchange
        self._exchanges.append(exchange)
        if call is not None:
            self._id_by_http_call[call] = key

    def _attribute(self, message: Message, call: int | None, masks: MaskPattern) -> None:
        """Give a server's message to its request, but only if no other request may own it."""
        owners = self._possible_owners(message.body, call)
        if len(owners) == 1:
            owners[0].server_messages.append(message)
            owners[0].has_masked_output |= masks is not None
            if message.opens:
                self._owner_by_question[id_key(message.opens.id)] = owners[0]
        # Replay accepts any roots, so a question for them need not belong to a request.
        elif message.opens and message.opens.method != ROOTS:
            for owner in owners:
                owner.unattributed_question = message.opens.method

    def _possible_owners(self, message: JsonObject, call: int | None) -> list[RecordedExchange]:
        """Return the request that a message names or whose stream it is on, or else all open."""
        method, meta = message["method"], dig(message, "params", "_meta")
        if method in _NEVER_REPLAYED:
            return []
        if (subscription := dig(meta, META_SUBSCRIPTION)) is not None:
            return self._open_with_id(id_key(subscription))
        if method == PROGRESS:
            token = dig(message, "params", "progressToken")
            return [
                each
                for each in self._open.values()
                if token is not None and dig(each.params, "_meta", "progressToken") == token
            ]
        if task := as_text(dig(meta, META_RELATED_TASK, "taskId")):
            return [self._result_request_of(task)]
        if call in self._id_by_http_call:
            candidates = self._open_with_id(self._id_by_http_call[call])
        else:
            running = [*self._open.values(), *self._cancelled.values()]
            candidates = [each for each in running if each.method != LISTEN]
        if method == LOG:
            return [each for each in candidates if _may_log(each)]
        # A `list_changed` that came with each list would have a client list for ever.
        return [each for each in candidates if each.method not in _ROUTINE_METHODS]

    def _open_with_id(self, key: str) -> list[RecordedExchange]:
        return [self._open[key]] if key in self._open else []

    def _result_request_of(self, task: str) -> RecordedExchange:
        for each in self._open.values():
            if each.method == _TASK_RESULT and each.params.get("taskId") == task:
                return each
        return self._next_task_results[task]


def _may_log(exchange: RecordedExchange) -> bool:
    """From 2026-07-28 on, only a request that names a log level gets logs."""
    meta = as_object(exchange.params.get("_meta"))
    return META_VERSION not in meta or META_LOG_LEVEL in meta
