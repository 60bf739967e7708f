"""Plays a recording to one client. It has no I/O: each message comes with a way to answer it."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from mcpprobe.model.spec import META_SUBSCRIPTION, ErrorCode
from mcpprobe.replay import matching
from mcpprobe.replay.exchanges import PROGRESS, RecordedExchange
from mcpprobe.replay.index import Gist, Matches, Miss, ReplayIndex
from mcpprobe.text import jsontext, words
from mcpprobe.text.jsontext import Json, JsonObject, as_object, as_text, dig
from mcpprobe.wire.conversation import Exchange, key_of
from mcpprobe.wire.messages import request_flaw

Say = Callable[[JsonObject], None]
_Performance = Generator[JsonObject, JsonObject | None, None]
"""Yields the messages for one request, and is sent the answer to each question among them."""


class _Paused(NamedTuple):
    request: str
    performance: _Performance
    say: Say


class Player:
    def __init__(self, repertoire: ReplayIndex) -> None:
        self._repertoire = repertoire
        self._turns: Counter[Gist] = Counter()
        self._question_ids = count(1)
        self._paused: dict[str, _Paused] = {}
        self._task_answers: set[tuple[str, str]] = set()

    def hear(self, message: JsonObject, say: Say) -> None:
        """All that belongs to a request goes to the `say` that came with it, now or later."""
        if is_request(message):
            self._proceed(_Paused(key_of(message["id"]), self._perform(message), say), None)
        elif message.get("method") == "notifications/cancelled":
            request = key_of(dig(message, "params", "requestId"))
            self._paused = {k: each for k, each in self._paused.items() if each.request != request}
        elif paused := self._paused.pop(key_of(message.get("id")), None):
            self._proceed(paused, message)

    def _proceed(self, call: _Paused, answer: JsonObject | None) -> None:
        with suppress(StopIteration):
            while not is_request(message := call.performance.send(answer)):
                call.say(message)
            self._paused[key_of(message["id"])] = call
            call.say(message)

    def _perform(self, request: JsonObject) -> _Performance:
        params = as_object(request.get("params"))
        try:
            if request_flaw(request):
                raise Miss(ErrorCode.INVALID_REQUEST, "This is not a valid JSON-RPC request.")
            repeats = self._repertoire.find(request["method"], params)
            take = yield from self._asides(self._take_turn(repeats, params), repeats, request)
        except Miss as miss:
            yield {"jsonrpc": "2.0", "id": request["id"], "error": miss.error}
            return
        if take.reply:
            reply = {name: _subscribed(each, request) for name, each in take.reply.items()}
            yield {"jsonrpc": "2.0", "id": request["id"], **reply}

    def _take_turn(self, repeats: Matches, params: JsonObject) -> RecordedExchange:
        take = repeats.takes[min(self._turns[repeats.gist], len(repeats.takes) - 1)]
        task = as_text(params.get("taskId"))
        self._task_answers |= {(task, name) for name in as_object(params.get("inputResponses"))}
        asked = {(task, name) for name in as_object(take.result.get("inputRequests"))}
        if take.method != "tasks/get" or asked <= self._task_answers:  # else the task waits
            self._turns[repeats.gist] += 1
        return take

    def _asides(
        self, take: RecordedExchange, repeats: Matches, request: JsonObject
    ) -> Generator[JsonObject, JsonObject | None, RecordedExchange]:
        """Gives the take that the answers lead to, which may be another of the repeats."""
        token, place = dig(request, "params", "_meta", "progressToken"), 0
        answers: list[Json] = []
        while place < len(take.asides):
            aside, place = take.asides[place], place + 1
            if aside.opens:
                answer = yield aside.body | {"id": next(self._question_ids)}
                answers.append(dig(answer, "result"))
                take = _answered_so([take, *repeats.takes], answers)
                place = _questions(take)[len(answers) - 1][0] + 1
            elif aside.body["method"] == PROGRESS:
                if token is not None:
                    params = as_object(aside.body.get("params")) | {"progressToken": token}
                    yield aside.body | {"params": params}
            else:
                yield {name: _subscribed(each, request) for name, each in aside.body.items()}
        return take


def is_request(message: JsonObject) -> bool:
    return "id" in message and "method" in message


def decoded(data: bytes) -> JsonObject:
    """Raises Miss for anything but one message."""
    try:
        message = jsontext.parse(data.decode())
    except ValueError as error:
        raise Miss(ErrorCode.PARSE_ERROR, f"This is not JSON: {error}.") from None
    if not isinstance(message, dict) or not message.keys() & {"method", "result", "error"}:
        raise Miss(ErrorCode.INVALID_REQUEST, "This is not a single JSON-RPC message.")
    return message


def encoded(message: JsonObject) -> bytes:
    # A lone surrogate becomes the JSON escape that it was read from.
    return jsontext.dump(message, compact=True).encode(errors="backslashreplace")


def refusal(miss: Miss) -> JsonObject:
    return {"jsonrpc": "2.0", "id": None, "error": miss.error}


def play_lines(
    repertoire: ReplayIndex, lines: Iterable[bytes], write: Callable[[bytes], None]
) -> None:
    """Serve over stdio."""
    player = Player(repertoire)

    def say(message: JsonObject) -> None:
        write(encoded(message) + b"\n")

    for line in filter(bytes.strip, lines):
        try:
            player.hear(decoded(line), say)
        except Miss as miss:
            say(refusal(miss))


def _subscribed(part: Json, request: JsonObject) -> Json:
    """A subscription is known by the id of the request that opened it."""
    if dig(part, "_meta", META_SUBSCRIPTION) is None:
        return part
    return part | {"_meta": part["_meta"] | {META_SUBSCRIPTION: request["id"]}}


def _questions(take: RecordedExchange) -> list[tuple[int, Exchange]]:
    return [(place, aside.opens) for place, aside in enumerate(take.asides) if aside.opens]


def _answered_so(takes: list[RecordedExchange], answers: list[Json]) -> RecordedExchange:
    """The first in which the same questions got these answers."""
    asked = [question for _, question in _questions(takes[0])[: len(answers)]]
    for take in takes:
        recorded = [question for _, question in _questions(take)[: len(answers)]]
        if len(recorded) == len(answers) and all(map(_agrees, recorded, asked, answers)):
            return take
    nearest = matching.of_answer(asked[-1].result)
    shown = words.brief(nearest, 500) if nearest else "none"
    message = f"This answer to {asked[-1].method} is not in the recording. The nearest is {shown}"
    raise Miss(ErrorCode.INVALID_PARAMS, message, nearest=nearest)


def _agrees(recorded: Exchange, asked: Exchange, answer: Json) -> bool:
    is_same = recorded.method == asked.method and (
        dig(recorded.params, "message") == dig(asked.params, "message")
    )
    return is_same and matching.fits(
        matching.of_answer(recorded.result), matching.of_answer(answer)
    )
