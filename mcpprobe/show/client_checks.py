"""Finds what the client does wrong on one recorded connection.

Live commands have no such checks, because there mcpprobe itself is the client.
"""

from collections.abc import Iterator

from mcpprobe.diagnose import host_faults
from mcpprobe.diagnose.calls import invalid_arguments
from mcpprobe.model.problem import Problem
from mcpprobe.model.spec import LIST_KIND_BY_METHOD, META_VERSION, V2025_03, ErrorCode
from mcpprobe.show.sequence_checks import SequenceChecks
from mcpprobe.show.server_checks import ServerChecks
from mcpprobe.show.timeline import ProblemEvent
from mcpprobe.text.jsontext import JsonObject, as_object, dig
from mcpprobe.wire import flaws
from mcpprobe.wire.conversation import PROBE_ID, Exchange, Message, Side, id_key
from mcpprobe.wire.frames import Frame

_SERVER_CAPABILITY_BY_METHOD = {
    "tools/call": "tools",
    "prompts/get": "prompts",
    "resources/read": "resources",
    "resources/subscribe": "resources.subscribe",
    "logging/setLevel": "logging",
    "completion/complete": "completions",
}
_CLIENT_CAPABILITY_BY_METHOD = {
    "roots/list": "roots",
    "sampling/createMessage": "sampling",
    "elicitation/create": "elicitation",
}
_MAX_UNREADABLE_LINES = 10_000


class ClientChecks:
    def __init__(self, server_checks: ServerChecks, *, has_every_frame: bool) -> None:
        self._server_checks = server_checks
        self.has_every_frame = has_every_frame
        """Whether the frames are sure to hold exactly one session, from its start."""
        self._client_capabilities: JsonObject | None = None
        self.sequence = SequenceChecks()
        self._used_ids: set[str] = set()
        self._listed_capabilities: set[str] = set()
        self._unreadable_lines: list[bytes] = []
        self._has_newline = True
        self.invalid_request_ids: set[str] = set()
        """The ids of open requests that the server may rightly refuse."""
        self.saw_unreadable_line = False

    def add_unreadable_line(self, frame: Frame) -> None:
        self._has_newline = "unfinished" not in frame.detail
        if frame.data.strip() and len(self._unreadable_lines) < _MAX_UNREADABLE_LINES:
            self._unreadable_lines.append(frame.data)
            self.saw_unreadable_line = True

    def flush(self) -> Iterator[ProblemEvent]:
        """Report the unreadable lines that came in a row as one problem."""
        lines, self._unreadable_lines = self._unreadable_lines, []
        if lines:
            yield _client_error(host_faults.unreadable_lines(lines, has_newline=self._has_newline))

    def check_message(self, message: Message, *, id_was_open: bool) -> Iterator[ProblemEvent]:
        request = message.opens
        if message.sender is Side.SERVER:
            if request and (missing := self._missing_client_capability(request.method)):
                warning = host_faults.undeclared_question(request.method, missing).as_warning()
                yield ProblemEvent(warning)
            return
        if request and id_key(request.id).startswith(PROBE_ID):
            # After a timeout, mcpprobe sends a Content-Length header on purpose.
            self._unreadable_lines.clear()
            return
        yield from self.flush()
        if request and (problem := self._check_request(message, id_was_open)):
            self.invalid_request_ids.add(id_key(request.id))
            yield _client_error(problem, request)
        elif "method" not in message.body and not message.reply_to and self.has_every_frame:
            yield _client_error(host_faults.stray_answer(message.body))

    def check_exchange(self, exchange: Exchange) -> Iterator[ProblemEvent]:
        method, outcome = exchange.method, exchange.outcome
        if exchange.asker is Side.CLIENT:
            if (kind := LIST_KIND_BY_METHOD.get(method)) and exchange.result.get(kind.key):
                self._listed_capabilities.add(kind.capability)
            yield from self._check_ended_request(exchange)
        elif isinstance(outcome, dict | flaws.InvalidReply):
            if problem := host_faults.invalid_answer(method, outcome):
                yield _client_error(problem, exchange)
        elif (
            isinstance(outcome, flaws.RpcError)
            and outcome.error["code"] == ErrorCode.METHOD_NOT_FOUND
        ):
            capability = _CLIENT_CAPABILITY_BY_METHOD.get(method, "")
            if dig(self._client_capabilities, capability) is not None:
                yield _client_error(host_faults.refused_answer(method, capability), exchange)

    def _check_ended_request(self, request: Exchange) -> Iterator[ProblemEvent]:
        """Report the faults that are errors if the server refuses them, and else warnings."""
        server, outcome = self._server_checks, request.outcome
        explains_refusal = isinstance(outcome, flaws.RpcError | flaws.Refused)
        problem = self.sequence.check(request)
        if (
            not problem
            and request.method == "tools/call"
            and not server.has_fitting_arguments(request)
        ):
            problem = invalid_arguments(server.tool_call(request))
            explains_refusal = (
                isinstance(outcome, flaws.RpcError)
                and outcome.error["code"] == ErrorCode.INVALID_PARAMS
            )
        if not problem:
            return
        if explains_refusal:
            self.invalid_request_ids.add(id_key(request.id))
        if request.result and not request.result.get("isError"):
            problem = problem.as_warning()
        yield ProblemEvent(problem, Side.CLIENT, request)

    def _missing_client_capability(self, method: str) -> str | None:
        capability = _CLIENT_CAPABILITY_BY_METHOD.get(method)
        if not capability or self._client_capabilities is None:
            return None
        return capability if dig(self._client_capabilities, capability) is None else None

    def _check_request(self, message: Message, id_was_open: bool) -> Problem | None:
        body, handshake = message.body, self._server_checks.handshake
        method, params = body["method"], as_object(body.get("params"))
        is_modern = dig(params, "_meta", META_VERSION) is not None
        if method == "initialize":
            self._client_capabilities = as_object(params.get("capabilities"))
            self._used_ids = {id_key(body["id"])}
            return host_faults.incomplete_initialize(params)
        if self.has_every_frame:
            # From 2026-07-28 on, an id is free again once it is answered.
            if id_was_open or (not is_modern and id_key(body["id"]) in self._used_ids):
                return host_faults.reused_id(method, body["id"])
            if not is_modern:
                self._used_ids.add(id_key(body["id"]))
            is_exempt = is_modern or method in ("ping", "server/discover")
            if self._client_capabilities is None and not is_exempt:
                return host_faults.early_request(method)
        capability = _SERVER_CAPABILITY_BY_METHOD.get(method)
        if not capability or not handshake.result or capability in self._listed_capabilities:
            return None
        if capability == "completions" and handshake.revision < V2025_03:
            return None  # Completion needed no capability before that revision.
        if dig(handshake.capabilities, *capability.split(".")) in (None, False):
            return host_faults.undeclared_request(method, capability)
        return None


def unanswered_question(question: Exchange, now: float) -> ProblemEvent:
    return _client_error(host_faults.no_answer(question.method, now - question.began), question)


def _client_error(problem: Problem, request: Exchange | None = None) -> ProblemEvent:
    return ProblemEvent(problem.as_error(), Side.CLIENT, request)
