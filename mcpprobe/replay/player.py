"""Plays a recording to one client. It does no I/O: callers pass in a function that sends."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from mcpprobe.model.spec import META_SUBSCRIPTION, ErrorCode
from mcpprobe.replay import request_matching
from mcpprobe.replay.exchanges import PROGRESS, RecordedExchange
from mcpprobe.replay.index import MatchingExchanges, ReplayError, ReplayIndex, RequestKey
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
    def __init__(self, index: ReplayIndex) -> None:
        self._index = index
        self._times_served: Counter[RequestKey] = Counter()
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
            exchange = yield from self._play_server_messages(exchange, matches, request)
        except ReplayError as failure:
            yield {"jsonrpc": "2.0", "id": request["id"], "error": failure.error}
            return
        if exchange.reply:
            reply = {
                name: _with_subscription_id(each, request) for name, each in exchange.reply.items()
            }
            yield {"jsonrpc": "2.0", "id": request["id"], **reply}

    def _next_exchange(self, matches: MatchingExchanges, params: JsonObject) -> RecordedExchange:
        """Serve the matches in their recorded order, and then repeat the last."""
        last = len(matches.exchanges) - 1
        exchange = matches.exchanges[min(self._times_served[matches.key], last)]
        task = as_text(params.get("taskId"))
        self._task_answers |= {(task, name) for name in as_object(params.get("inputResponses"))}
        asked = {(task, name) for name in as_object(exchange.result.get("inputRequests"))}
        # Polling a task gives the same reply until its questions have been answered.
        if exchange.method != "tasks/get" or asked <= self._task_answers:
            self._times_served[matches.key] += 1
        return exchange

    def _play_server_messages(
        self, exchange: RecordedExchange, matches: MatchingExchanges, request: JsonObject
    ) -> Generator[JsonObject, JsonObject | None, RecordedExchange]:
        """Return the exchange whose reply is due. Answers may lead to another of the matches."""
        token, position = dig(request, "params", "_meta", "progressToken"), 0
        answers: list[Json] = []
        while position < len(exchange.server_messages):
            server_message, position = exchange.server_messages[position], position + 1
            if server_message.opens:
                answer = yield server_message.body | {"id": next(self._question_ids)}
                answers.append(dig(answer, "result"))
                exchange = _exchange_with_answers([exchange, *matches.exchanges], answers)
                position = _questions(exchange)[len(answers) - 1][0] + 1
            elif server_message.body["method"] == PROGRESS:
                if token is not None:
                    params = as_object(server_message.body.get("params")) | {"progressToken": token}
                    yield server_message.body | {"params": params}
            else:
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
    return message


def encode_message(message: JsonObject) -> bytes:
    # A lone surrogate becomes the JSON escape that it was read from.
    return jsontext.dump(message, compact=True).encode(errors="backslashreplace")


def error_reply(failure: ReplayError) -> JsonObject:
    return {"jsonrpc": "2.0", "id": None, "error": failure.error}


def play_lines(index: ReplayIndex, lines: Iterable[bytes], write: Callable[[bytes], None]) -> None:
    """Serve a client that sends one message a line, as over stdio."""
    player = Player(index)

    def send(message: JsonObject) -> None:
        write(encode_message(message) + b"\n")

    for line in filter(bytes.strip, lines):
        try:
            player.receive(decode_message(line), send)
        except ReplayError as failure:
            send(error_reply(failure))


def _with_subscription_id(part: Json, request: JsonObject) -> Json:
    """A subscription is known by the id of the request that opened it."""
    if dig(part, "_meta", META_SUBSCRIPTION) is None:
        return part
    return part | {"_meta": part["_meta"] | {META_SUBSCRIPTION: request["id"]}}


def _questions(exchange: RecordedExchange) -> list[tuple[int, Exchange]]:
    return [
        (position, server_message.opens)
        for position, server_message in enumerate(exchange.server_messages)
        if server_message.opens
    ]


def _exchange_with_answers(
    exchanges: list[RecordedExchange], answers: list[Json]
) -> RecordedExchange:
    """Find the first exchange in which the same questions got these answers."""
    asked = [question for _, question in _questions(exchanges[0])[: len(answers)]]
    for exchange in exchanges:
        recorded = [question for _, question in _questions(exchange)[: len(answers)]]
        if len(recorded) == len(answers) and all(map(_is_same_answer, recorded, asked, answers)):
            return exchange
    nearest = request_matching.normalize_answer(asked[-1].result)
    shown = words.brief(nearest, 500) if nearest else "none"
    message = f"This answer to {asked[-1].method} is not in the recording. The nearest is {shown}"
    raise ReplayError(ErrorCode.INVALID_PARAMS, message, nearest=nearest)


def _is_same_answer(recorded: Exchange, asked: Exchange, answer: Json) -> bool:
    is_same = recorded.method == asked.method and (
        dig(recorded.params, "message") == dig(asked.params, "message")
    )
    return is_same and request_matching.fits(
        request_matching.normalize_answer(recorded.result),
        request_matching.normalize_answer(answer),
    )
