"""Plays a recording to one client. It does no I/O: callers pass in a function that sends."""

from collections import Counter
from collections.abc import Callable, Generator
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from mcpprobe.model.spec import META_SUBSCRIPTION, ErrorCode
from mcpprobe.replay import request_matching, revisions
from mcpprobe.replay.exchanges import PROGRESS, RecordedExchange
from mcpprobe.replay.index import (
    MatchingExchanges,
    RecordedRequest,
    ReplayError,
    ReplayIndex,
    connections_disagree,
    have_same_outcome,
)
from mcpprobe.replay.masked_values import ValueIndex
from mcpprobe.text import jsontext, words
from mcpprobe.text.jsontext import Json, JsonObject, as_object, as_text, dig
from mcpprobe.wire.conversation import Exchange, id_key
from mcpprobe.wire.messages import request_flaw

SendMessage = Callable[[JsonObject], None]
_Playback = Generator[JsonObject, JsonObject | None, None]
"""Yields the messages for one request, and is sent the answer to each question among them."""


class _RequestPlayback(NamedTuple):
    request_id: str
    playback: _Playback
    send: SendMessage


class Player:
    """Answers one client, and remembers how often it has served each recorded request."""

    def __init__(self, index: ReplayIndex, note: Callable[[str], None]) -> None:
        self._index, self._note = index, note
        self._times_served: Counter[RecordedRequest | None] = Counter()
        self._question_ids = count(1)
        self._paused: dict[str, _RequestPlayback] = {}
        self._task_answers: set[tuple[str, str]] = set()

    def receive(self, message: JsonObject, send: SendMessage) -> None:
        """Handle a client's message. All output for a request goes to that request's `send`."""
        if is_request(message):
            self._advance(_RequestPlayback(id_key(message["id"]), self._play(message), send), None)
        elif message.get("method") == "notifications/cancelled":
            cancelled_id = id_key(dig(message, "params", "requestId"))
            self._paused = {
                k: each for k, each in self._paused.items() if each.request_id != cancelled_id
            }
        elif paused := self._paused.pop(id_key(message.get("id")), None):
            self._advance(paused, message)

    def _advance(self, call: _RequestPlayback, answer: JsonObject | None) -> None:
        """Send messages until the request is done, or must wait for the client's answer."""
        with suppress(StopIteration):
            while not is_request(message := call.playback.send(answer)):
                call.send(message)
            self._paused[id_key(message["id"])] = call
            call.send(message)

    def _play(self, request: JsonObject) -> _Playback:
        params = as_object(request.get("params"))
        try:
            if request_flaw(request):
                raise ReplayError(
                    ErrorCode.INVALID_REQUEST, "This is not a valid JSON-RPC request."
                )
            matches = self._index.find(request["method"], params)
            exchange = self._next_exchange(matches, params)
            if question := exchange.unattributed_question:
                raise ReplayError(
                    ErrorCode.INVALID_PARAMS,
                    f"The server sent {question} while this request and others were open, and the "
                    "recording does not show which one asked. Record these calls one at a time.",
                )
            exchange = yield from self._play_server_messages(exchange, matches, request)
        except ReplayError as failure:
            yield error_reply(failure, request["id"])
            return
        if exchange.has_masked_output:
            self._note(
                "A reply has masked values. For an exact mock, use mcpprobe record --no-mask."
            )
        if exchange.reply:
            reply = {
                name: _with_subscription_id(each, request) for name, each in exchange.reply.items()
            }
            yield {"jsonrpc": "2.0", "id": request["id"], **reply}

    def _next_exchange(self, matches: MatchingExchanges, params: JsonObject) -> RecordedExchange:
        """Serve the matches in their recorded order, and then repeat the last."""
        last = len(matches.exchanges) - 1
        exchange = matches.exchanges[min(self._times_served[matches.request], last)]
        if not self._times_served[matches.request] and connections_disagree(matches.exchanges):
            subject = " ".join([exchange.method, as_text(params.get("name") or params.get("uri"))])
            self._note(
                f"Connections in the file disagree on {subject.strip()}, and the oldest reply "
                "comes first. record -o appends, so delete the file before you record afresh."
            )
        task = as_text(params.get("taskId"))
        self._task_answers |= {(task, name) for name in as_object(params.get("inputResponses"))}
        asked = {(task, name) for name in as_object(exchange.result.get("inputRequests"))}
        # Polling a task gives the same reply until its questions have been answered.
        if exchange.method != "tasks/get" or asked <= self._task_answers:
            self._times_served[matches.request] += 1
        return exchange

    def _play_server_messages(
        self, exchange: RecordedExchange, matches: MatchingExchanges, request: JsonObject
    ) -> Generator[JsonObject, JsonObject | None, RecordedExchange]:
        """Return the exchange whose reply is due. Answers may lead to another of the matches."""
        token, position = dig(request, "params", "_meta", "progressToken"), 0
        candidates, answered = matches.exchanges, 0
        while position < len(exchange.server_messages):
            server_message, position = exchange.server_messages[position], position + 1
            if server_message.opens:
                answer = yield server_message.body | {"id": next(self._question_ids)}
                candidates = _with_answer(exchange, candidates, answered, dig(answer, "result"))
                exchange = candidates[0]
                position, answered = _questions(exchange)[answered][0] + 1, answered + 1
            elif server_message.body["method"] == PROGRESS:
                if token is not None:
                    params = as_object(server_message.body.get("params")) | {"progressToken": token}
                    yield server_message.body | {"params": params}
            elif revisions.is_wanted(server_message.body, as_object(request.get("params"))):
                yield {
                    name: _with_subscription_id(each, request)
                    for name, each in server_message.body.items()
                }
        return exchange


def is_request(message: JsonObject) -> bool:
    return "id" in message and "method" in message


def decode_message(data: bytes) -> JsonObject:
    """Raise ReplayError unless the data is exactly one message."""
    try:
        message = jsontext.parse(data.decode())
    except ValueError as error:
        raise ReplayError(ErrorCode.PARSE_ERROR, f"This is not JSON: {error}.") from None
    if not isinstance(message, dict) or not message.keys() & {"method", "result", "error"}:
        raise ReplayError(ErrorCode.INVALID_REQUEST, "This is not a single JSON-RPC message.")
    if "id" not in message and not isinstance(message.get("method", ""), str):
        raise ReplayError(ErrorCode.INVALID_REQUEST, "The method is not a string.")
    return message


def encode_message(message: JsonObject) -> bytes:
    # A lone surrogate becomes the JSON escape that it was read from.
    return jsontext.dump(message, compact=True).encode(errors="backslashreplace")


def error_reply(failure: ReplayError, request_id: Json = None) -> JsonObject:
    return {"jsonrpc": "2.0", "id": request_id, "error": failure.error}


def _with_subscription_id(part: Json, request: JsonObject) -> Json:
    """Put in the live request's id, since a subscription is known by the id that opened it."""
    if dig(part, "_meta", META_SUBSCRIPTION) is None:
        return part
    return part | {"_meta": part["_meta"] | {META_SUBSCRIPTION: request["id"]}}


def _questions(exchange: RecordedExchange) -> list[tuple[int, Exchange]]:
    return [
        (position, server_message.opens)
        for position, server_message in enumerate(exchange.server_messages)
        if server_message.opens
    ]


def _with_answer(
    current: RecordedExchange, candidates: list[RecordedExchange], number: int, answer: Json
) -> list[RecordedExchange]:
    """Keep the exchanges in which this question got this answer, with the current one first."""
    asked, entries = _questions(current)[number][1], []
    for exchange in (current, *(each for each in candidates if each is not current)):
        for _, question in _questions(exchange)[number : number + 1]:
            if _is_same_question(question, asked) and not exchange.unattributed_question:
                masks = exchange.answer_masks.get(id_key(question.id))
                entries.append(
                    (request_matching.normalize_answer(question.result), masks, exchange)
                )
    fitting = ValueIndex(entries).find(request_matching.normalize_answer(answer))
    exchanges = [exchange for each in fitting for exchange in each.items]
    if len(fitting) == 1 or (exchanges and have_same_outcome(exchanges)):
        return exchanges
    nearest = request_matching.normalize_answer(asked.result)
    if fitting:
        problem = (
            f"fits {len(fitting)} recorded ones with different outcomes, and masks hide what tells "
            "them apart. Record with --no-mask to replay them."
        )
    else:
        shown = words.brief(nearest, 500) if nearest else "none"
        problem = f"is not in the recording. The nearest is {shown}"
    message = f"This answer to {asked.method} {problem}"
    raise ReplayError(ErrorCode.INVALID_PARAMS, message, nearest=nearest)


def _is_same_question(one: Exchange, other: Exchange) -> bool:
    return one.method == other.method and dig(one.params, "message") == dig(other.params, "message")
