"""Finds the problems that a live command would have reported on one recorded connection."""

import shlex
import signal
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

from mcpprobe.diagnose import results
from mcpprobe.diagnose.calls import ToolCall, explained_error, result_problems
from mcpprobe.diagnose.flaw_descriptions import recorded_problem
from mcpprobe.diagnose.hazards import host_hazards, result_hazards
from mcpprobe.diagnose.hints import with_hint
from mcpprobe.diagnose.host_faults import flawed_message
from mcpprobe.diagnose.late_crash import late_crash
from mcpprobe.diagnose.paging import Pages, unserved_list
from mcpprobe.diagnose.refused_handshake import describe_refusal
from mcpprobe.diagnose.silence import SECONDS_TO_FLUSH, reply_came_at_close
from mcpprobe.model.problem import Cause, Failure, Problem
from mcpprobe.model.spec import (
    HANDSHAKES,
    LEGACY,
    LIST_KIND_BY_METHOD,
    META_CAPABILITIES,
    META_VERSION,
    MODERN,
    TOOLS,
    ErrorCode,
    Handshake,
)
from mcpprobe.model.target import HttpTarget, StdioTarget, Target
from mcpprobe.schema.validate import TooCostly, Validator
from mcpprobe.show.masked import Masks
from mcpprobe.show.timeline import ProblemEvent
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, as_text, dig
from mcpprobe.wire import flaws
from mcpprobe.wire.conversation import (
    PROBE_ID,
    Conversation,
    Ended,
    Exchange,
    FlawWarning,
    Message,
    Side,
    id_key,
)
from mcpprobe.wire.frames import Frame, FrameKind, decode_for_display
from mcpprobe.wire.http_conversation import HttpConversation
from mcpprobe.wire.stdio_conversation import StdioConversation

MIN_TIMEOUT_SECONDS = 1.0
"""A side that leaves sooner than this after a request has not waited for the reply."""
_MAX_REMEMBERED_TIMEOUTS = 100
_SIGTERM_STATUSES = (-signal.SIGTERM, 128 + signal.SIGTERM)
_Value = TypeVar("_Value")


CheckedEvent = Exchange | Message | ProblemEvent


class ServerChecks:
    """Feeds frames to a Conversation, and yields its events with the problems that they show."""

    def __init__(self, first: Frame) -> None:
        self.conversation: Conversation
        self._target: Target
        if first.kind is FrameKind.HTTP_REQUEST:
            self.conversation, self._target = HttpConversation(), HttpTarget(first.detail["url"])
        else:
            self.conversation, self._target = StdioConversation(), StdioTarget(_command(first))
        self.handshake = Handshake(LEGACY[-1], {}, 0)
        self.masks = Masks()
        self._pages: dict[str, Pages] = {}
        self._output_schemas: dict[str, Validator] = {}
        self._input_schemas: dict[str, Validator] = {}
        self._tools_with_masks: set[str] = set()
        self._tools: dict[str, JsonObject] = {}
        self._are_tools_stale = False
        self._client_capabilities: Json = None
        self._timeouts: dict[str, ProblemEvent] = {}
        self._silences: dict[str, tuple[flaws.Flaw, Exchange]] = {}
        self._variable_names = [as_text(name) for name in as_list(first.detail.get("variables"))]
        self.was_signalled = False
        self.closed_stdout_first = False
        """Whether the server closed its stdout before the client began to stop it."""
        self._now, self._closed_at = first.at, 0.0
        self._saw_client_request = self._exit_was_reported = False

    def feed(self, frame: Frame) -> Iterator[CheckedEvent]:
        self._now = frame.at
        self.masks.note(frame)
        self.closed_stdout_first |= frame.kind is FrameKind.STDOUT_CLOSED and not self._closed_at
        if (
            frame.kind in (FrameKind.STDIN_CLOSED, FrameKind.SIGNAL)
            and not self.closed_stdout_first
        ):
            self._cancel_open_requests(MIN_TIMEOUT_SECONDS)
            yield from self._checked_events()
            self._closed_at = self._closed_at or frame.at
            self.was_signalled |= frame.kind is FrameKind.SIGNAL
        if frame.kind is FrameKind.EXIT and self._saw_client_request and self._variable_names:
            # opencode signals the server's own process, so no signal passes through `record`.
            is_idle = not self.conversation.waiting[Side.CLIENT]
            self.was_signalled |= is_idle and frame.detail.get("status") in _SIGTERM_STATUSES
        self.conversation.feed(frame)
        if frame.kind is FrameKind.FINDINGS:
            yield from self._apply_probe_findings(frame)
        yield from self._checked_events()

    def tick(self, now: float) -> Iterator[CheckedEvent]:
        """Let time pass while no frame comes, though more may."""
        self.conversation.tick(now)
        if not self.conversation.waiting[Side.CLIENT]:
            self.conversation.flush()
        yield from self._checked_events()

    def finish(self) -> Iterator[CheckedEvent]:
        """End the open requests, because no more frames will come."""
        self._cancel_open_requests(0)
        self.conversation.flush()
        yield from self._checked_events()
        conversation = self.conversation
        is_explained = self._exit_was_reported or self.was_signalled
        if (
            isinstance(conversation, StdioConversation)
            and not is_explained
            and (crash := late_crash(conversation))
        ):
            self._exit_was_reported = True
            yield ProblemEvent(self._with_hint(crash).as_warning())

    def tool_call(self, request: Exchange) -> ToolCall:
        """Gather what is known of a call. Its tool is empty unless a current list has it."""
        name, arguments = as_text(dig(request.params, "name")), dig(request.params, "arguments")
        is_unknown = self._are_tools_stale or self.masks.are_in(name)
        tool = {} if is_unknown else self._tools.get(name, {})
        offered = dig(request.params, "_meta", META_CAPABILITIES) or self._client_capabilities
        return ToolCall(
            tool,
            {} if arguments is None else arguments,
            as_object(offered),
            is_recorded=True,
            is_masked=name in self._tools_with_masks or self.masks.may_hide(arguments),
        )

    def has_fitting_arguments(self, request: Exchange) -> bool:
        """Whether the arguments fit the tool's schema: a quick test before the slow diagnosis."""
        name, arguments = as_text(dig(request.params, "name")), dig(request.params, "arguments")
        if name not in self._tools:
            return False
        if name not in self._input_schemas:
            self._input_schemas[name] = Validator(self._tools[name].get("inputSchema"))
        with suppress(TooCostly):
            return not self._input_schemas[name].violations({} if arguments is None else arguments)
        return False

    def _describe(self, flaw: flaws.Flaw, phase: str | None) -> Problem:
        return recorded_problem(flaw, self._target, phase, self._variable_names)

    def _with_hint(self, problem: Problem) -> Problem:
        return with_hint(problem, in_config=bool(self._variable_names), is_recorded=True)

    def _report_timeout(self, silence: flaws.Flaw, exchange: Exchange) -> ProblemEvent:
        timeout = ProblemEvent(
            self._describe(silence, exchange.method).as_error(), request=exchange
        )
        _remember(self._silences, id_key(exchange.id), (silence, exchange))
        _remember(self._timeouts, id_key(exchange.id), timeout)
        return timeout

    def _apply_probe_findings(self, frame: Frame) -> Iterator[CheckedEvent]:
        """Report a timeout again, with what mcpprobe's probe found out about it."""
        key = id_key(frame.detail.get("request"))
        # A handshake may not be cancelled, so it is still open after its timeout.
        if handshake_request := self.conversation.waiting[Side.CLIENT].get(key):
            self.conversation.fail(
                handshake_request, flaws.Cancelled(self._now - handshake_request.began)
            )
            yield from self._checked_events()
        flaw, exchange = self._silences.get(key, (None, None))
        if exchange and isinstance(flaw, flaws.SilentProcess):
            known = frame.detail.keys() & flaws.TimeoutFindings._fields
            findings = flaws.TimeoutFindings(**{name: frame.detail[name] for name in known})
            yield self._report_timeout(flaw._replace(findings=findings), exchange)

    def _cancel_open_requests(self, least_wait: float) -> None:
        self.conversation.fail_broken_replies(self._now)
        for exchange in list(self.conversation.waiting[Side.CLIENT].values()):
            if (waited := max(0, self._now - exchange.began)) >= least_wait:
                self.conversation.fail(exchange, flaws.Cancelled(waited))

    def _checked_events(self) -> Iterator[CheckedEvent]:
        for event in self.conversation.events():
            match event:
                case Message():
                    yield event
                    self._saw_client_request |= (
                        event.sender is Side.CLIENT and event.opens is not None
                    )
                    if event.body.get("method") == "notifications/tools/list_changed":
                        self._are_tools_stale = True
                    elif event.opens and event.opens.method == "initialize":
                        self._client_capabilities = dig(event.opens.params, "capabilities")
                    key = id_key(event.body.get("id"))
                    timeout = self._timeouts.pop(key, None) if event.reply_to else None
                    if timeout and event.at - self._closed_at < SECONDS_TO_FLUSH:
                        yield timeout._replace(
                            problem=self._with_hint(reply_came_at_close(timeout.problem)).as_error()
                        )
                case Exchange():
                    yield event
                    if event.asker is Side.CLIENT:
                        for problem in self._check_exchange(event):
                            yield ProblemEvent(problem, request=event)
                case FlawWarning(flaws.RepeatedKeys(keys)) if all(map(self.masks.are_in, keys)):
                    pass  # Different keys may have been masked alike.
                case FlawWarning(flaw, phase, Side.SERVER):
                    yield ProblemEvent(self._describe(flaw, phase).as_warning())
                case FlawWarning(flaw) if not isinstance(flaw, flaws.WrongId | flaws.RpcError):
                    yield ProblemEvent(flawed_message(flaw).as_warning(), Side.CLIENT)
                case Ended(flaw, phase) if phase or not (
                    self._saw_client_request or self._ended_at_client_request(flaw)
                ):
                    # No failed request reports this ending, so it is reported by itself.
                    yield ProblemEvent(self._describe(flaw, phase).as_error())

    def _ended_at_client_request(self, flaw: flaws.Flaw) -> bool:
        has_crashed = isinstance(flaw, flaws.Exited) and flaw.status > 0
        return self.was_signalled or bool(self._closed_at and not has_crashed)

    def _check_exchange(self, exchange: Exchange) -> Iterator[Problem]:
        method, outcome = exchange.method, exchange.outcome
        requested_revision = as_text(dig(exchange.params, "protocolVersion")) or MODERN
        if id_key(exchange.id).startswith(PROBE_ID):
            conversation = self.conversation
            if isinstance(conversation, StdioConversation) and (
                framed := conversation.framed_reply(exchange)
            ):
                yield self._describe(framed, method).as_error()
        elif isinstance(outcome, flaws.Cancelled):
            silence = self.conversation.unanswered(exchange, outcome.seconds)
            yield self._report_timeout(silence, exchange).problem
        elif isinstance(outcome, tuple):
            problem = self._describe(outcome, method)
            self._exit_was_reported |= problem.cause is Cause.SERVER_EXITED
            kind = LIST_KIND_BY_METHOD.get(method)
            is_declared = kind and self.handshake.declares(kind.capability)
            if kind and is_declared and problem.code == ErrorCode.METHOD_NOT_FOUND:
                yield unserved_list(kind, problem, declared=True).as_warning()
            elif method in HANDSHAKES:
                yield describe_refusal(problem, requested_revision).as_error()
            elif method == "tools/call":
                yield explained_error(self.tool_call(exchange), problem).as_error()
            else:
                yield problem.as_error()
        else:
            try:
                for each in filter(None, self._check_result(exchange, requested_revision)):
                    yield self._with_hint(each).as_warning()
            except Failure as failure:
                yield self._with_hint(failure.problem).as_error()

    def _check_result(
        self, exchange: Exchange, requested_revision: str
    ) -> Iterator[Problem | None]:
        """Yield the warnings about a result, and raise Failure for an error."""
        method, result = exchange.method, exchange.result
        if dig(exchange.params, "_meta", META_VERSION) == MODERN and not self.handshake.result:
            self.handshake = Handshake(MODERN, {}, 0)
        if method in HANDSHAKES:
            versions = [result.get("protocolVersion"), result.get("supportedVersions")]
            answer = {} if self.masks.are_in(versions) else result
            revision = results.agreed_revision(method, answer, requested_revision)
            self.handshake = Handshake(revision, result, 0)
        result = self.masks.with_allowed_words(method, result, self.handshake.revision)
        if kind := LIST_KIND_BY_METHOD.get(method):
            if method not in self._pages or dig(exchange.params, "cursor") is None:
                self._pages[method] = Pages(kind, self.handshake)
            (pages := self._pages[method]).add(result)
            self._remember_tools(result[kind.key] if kind is TOOLS else [])
            is_cursor_masked = self.masks.are_in(result.get("nextCursor"))
            if not is_cursor_masked and pages.cursor_after(result) is None:
                for warning in self._pages.pop(method).warnings():
                    # Without a recorded handshake, the server's capabilities are unknown.
                    if self.handshake.result or warning.cause is not Cause.CAPABILITY_UNDECLARED:
                        yield warning
        elif result.get("resultType") not in ("input_required", "task") and "task" not in result:
            yield results.check_result(method, result, self.handshake.revision)
            if method == "tools/call":
                name = as_text(dig(exchange.params, "name"))
                known_parts = self.masks.without_masked_text(result)
                yield from result_hazards(known_parts)
                yield from result_problems(self.tool_call(exchange), result, exchange.stderr)
                is_masked = self.masks.are_in([name, result])
                yield from host_hazards(self._tools.get(name, {}), known_parts, is_masked=is_masked)
                with suppress(TooCostly):
                    yield self._output_mismatch(name, result)

    def _output_mismatch(self, tool: str, result: JsonObject) -> Problem | None:
        if tool not in self._output_schemas:
            return None
        judged = [tool, self._tools[tool]["outputSchema"], result.get("structuredContent")]
        if self.masks.may_hide(judged):
            return None
        return results.output_mismatch(self._output_schemas[tool], result)

    def _remember_tools(self, tools: list[Json]) -> None:
        for tool in tools:
            self._are_tools_stale = False
            self._output_schemas.pop(name := as_text(dig(tool, "name")), None)
            self._input_schemas.pop(name, None)
            self._tools[name] = as_object(tool)
            self._tools_with_masks.discard(name)
            if self.masks.may_hide(dig(tool, "inputSchema")):
                self._tools_with_masks.add(name)
            if isinstance(schema := dig(tool, "outputSchema"), dict):
                self._output_schemas[name] = Validator(schema)


def _remember(recent: dict[str, _Value], key: str, value: _Value) -> None:
    recent[key] = value
    if len(recent) > _MAX_REMEMBERED_TIMEOUTS:
        del recent[next(iter(recent))]


def _command(start: Frame) -> tuple[str, ...]:
    with suppress(ValueError):
        return tuple(shlex.split(decode_for_display(start.data))) or ("?",)
    return ("?",)
