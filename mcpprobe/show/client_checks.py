"""Watches the host's side of one connection, which a live command has no need to."""

from collections.abc import Iterator

from mcpprobe.diagnose import host_faults
from mcpprobe.model.problem import Problem
from mcpprobe.model.spec import LIST_KIND_BY_METHOD, META_VERSION, V2025_03, ErrorCode
from mcpprobe.show.server_checks import Judgement, Review
from mcpprobe.text.jsontext import JsonObject, as_object, dig
from mcpprobe.wire import flaws
from mcpprobe.wire.conversation import PROBE_ID, Exchange, Message, Side, key_of
from mcpprobe.wire.frames import Frame

_NEEDS_OF_THE_SERVER = {
    "tools/call": "tools",
    "prompts/get": "prompts",
    "resources/read": "resources",
    "resources/subscribe": "resources.subscribe",
    "logging/setLevel": "logging",
    "completion/complete": "completions",
}
_NEEDS_OF_THE_HOST = {
    "roots/list": "roots",
    "sampling/createMessage": "sampling",
    "elicitation/create": "elicitation",
}
_MOST_LINES = 10_000


class Conduct:
    def __init__(self, review: Review, *, is_from_the_start: bool) -> None:
        """With the start, the frames are sure to hold one session, and all of it."""
        self._review, self.is_whole = review, is_from_the_start
        self._declared: JsonObject | None = None
        self._ids: set[str] = set()
        self._listed: set[str] = set()
        self._unread: list[bytes] = []
        self._has_newline = True
        self.at_fault: set[str] = set()
        """The ids of open requests that the server may rightly refuse."""
        self.has_garbled = False

    def saw_no_message(self, frame: Frame) -> None:
        self._has_newline = "unfinished" not in frame.detail
        if frame.data.strip() and len(self._unread) < _MOST_LINES:
            self._unread.append(frame.data)
            self.has_garbled = True

    def flush(self) -> Iterator[Judgement]:
        lines, self._unread = self._unread, []
        if lines:
            yield _blame(host_faults.unreadable_lines(lines, has_newline=self._has_newline))

    def saw_message(self, message: Message, *, is_awaited: bool) -> Iterator[Judgement]:
        """`is_awaited` says that a request with its id was open."""
        request = message.opens
        if message.sender is Side.SERVER:
            if request and (lacking := self._host_lacks(request.method)):
                yield Judgement(host_faults.undeclared_question(request.method, lacking), False)
            return
        if request and key_of(request.id).startswith(PROBE_ID):
            self._unread.clear()  # mcpprobe tries a header on purpose
            return
        yield from self.flush()
        if request and (problem := self._fault_in(message, is_awaited)):
            self.at_fault.add(key_of(request.id))
            yield _blame(problem, request)
        elif "method" not in message.body and not message.reply_to and self.is_whole:
            yield _blame(host_faults.stray_answer(message.body))

    def saw_settled(self, exchange: Exchange) -> Iterator[Judgement]:
        method, outcome = exchange.method, exchange.outcome
        if exchange.asker is Side.CLIENT:
            if (kind := LIST_KIND_BY_METHOD.get(method)) and exchange.result.get(kind.key):
                self._listed.add(kind.capability)
        elif isinstance(outcome, dict | flaws.InvalidReply):
            if problem := host_faults.invalid_answer(method, outcome):
                yield _blame(problem, exchange)
        elif (
            isinstance(outcome, flaws.RpcError)
            and outcome.error["code"] == ErrorCode.METHOD_NOT_FOUND
        ):
            capability = _NEEDS_OF_THE_HOST.get(method, "")
            if dig(self._declared, capability) is not None:
                yield _blame(host_faults.refused_answer(method, capability), exchange)

    def left_unanswered(self, question: Exchange, now: float) -> Judgement:
        return _blame(host_faults.no_answer(question.method, now - question.began), question)

    def _host_lacks(self, method: str) -> str | None:
        capability = _NEEDS_OF_THE_HOST.get(method)
        is_known = capability and self._declared is not None
        return capability if is_known and dig(self._declared, capability or "") is None else None

    def _fault_in(self, message: Message, is_open: bool) -> Problem | None:
        body, handshake = message.body, self._review.handshake
        method, params = body["method"], as_object(body.get("params"))
        is_modern = dig(params, "_meta", META_VERSION) is not None
        if method == "initialize":
            self._declared = as_object(params.get("capabilities"))
            self._ids = {key_of(body["id"])}
            return host_faults.incomplete_greeting(params)
        if self.is_whole:
            # From 2026-07-28 on, an id is free again once it is answered.
            if is_open or (not is_modern and key_of(body["id"]) in self._ids):
                return host_faults.reused_id(method, body["id"])
            if not is_modern:
                self._ids.add(key_of(body["id"]))
            is_exempt = is_modern or method in ("ping", "server/discover")
            if self._declared is None and not is_exempt:
                return host_faults.early_request(method, "initialize")
        capability = _NEEDS_OF_THE_SERVER.get(method)
        if not capability or not handshake.result or capability in self._listed:
            return None
        if capability == "completions" and handshake.revision < V2025_03:
            return None  # it had no capability yet
        if dig(handshake.capabilities, *capability.split(".")) in (None, False):
            return host_faults.undeclared_request(method, capability)
        return None


def _blame(problem: Problem, about: Exchange | None = None) -> Judgement:
    return Judgement(problem, True, Side.CLIENT, about)
