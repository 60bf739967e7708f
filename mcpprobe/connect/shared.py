"""One connection that several callers use: a shell's lines, or the commands that name `@NAME`.

Before 2026-07-28, a server's question does not say which request it is about, and an answer must
never go to the wrong one. So a caller that brings answers of its own has the server to itself
while its request runs. So does a caller that traces, since a line of stderr names no request
either. All other callers run side by side.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace

from mcpprobe.connect.connection import Connection
from mcpprobe.connect.observer import Observer
from mcpprobe.connect.open import DirectConnection, connect
from mcpprobe.connect.reload.reloading import OnRestart, Reload, ReloadingConnection, reloading
from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.questions import unanswered
from mcpprobe.model.answerer import ELICITATION, MAY_ASK, ROOTS, Answerer
from mcpprobe.model.problem import Cause, Failure, Problem, Reason
from mcpprobe.model.spec import META_RELATED_TASK, Handshake
from mcpprobe.model.target import Settings, Target
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, dig
from mcpprobe.wire.conversation import Exchange, Side

_Send = Callable[..., Awaitable[Exchange]]


class Caller:
    """One user of a shared connection. It gets the questions that are about its requests."""

    has_answers = False
    is_tracing = False

    async def answer(self, method: str, params: JsonObject) -> JsonObject | None:
        raise NotImplementedError

    async def answer_in_doubt(self, question: JsonObject) -> JsonObject | None:
        """Answer a form that may belong to another request. Only a person can do that."""
        return None


@dataclass(eq=False)
class _RunningRequest:
    caller: Caller
    may_ask: bool
    """Whether the server may ask a question that does not say that it is about this request."""
    task_id: object
    """The task whose result the request waits for, if there is one."""

    def must_wait_for(self, other: "_RunningRequest") -> bool:
        callers = (self.caller, other.caller)
        could_mix_answers = self.may_ask and other.may_ask and any(c.has_answers for c in callers)
        is_traced = any(caller.is_tracing for caller in callers)
        return self.caller is not other.caller and (could_mix_answers or is_traced)


class SharedConnection(Answerer):
    """Sends each caller's requests, and takes each question to the caller that it is about."""

    # A cancelled request may never get a reply, which would leave every later question in doubt.
    seconds_after_refusal = 0.5
    connection: DirectConnection | ReloadingConnection
    _first_server: DirectConnection

    def __init__(
        self,
        defaults: Answerer,
        default_action: str | None,
        *,
        answers_at_start: bool = False,
        kept_name: str | None = None,
    ) -> None:
        """With `answers_at_start`, the defaults answer whatever a server asks while it starts."""
        self._defaults, self._default_action = defaults, default_action
        self._answers_at_start, self._kept_name = answers_at_start, kept_name
        self.reloading: ReloadingConnection | None = None
        self._is_open = False
        self._running: list[_RunningRequest] = []
        self._latest_caller: Caller | None = None
        self._request_ended = asyncio.Event()

    @asynccontextmanager
    async def open(
        self,
        target: Target,
        settings: Settings,
        observer: Observer,
        reload: Reload | None,
        on_restart: OnRestart,
    ) -> AsyncIterator[None]:
        settings = replace(settings, answerer=self)
        async with AsyncExitStack() as stack:
            if reload:
                self.connection = self.reloading = await stack.enter_async_context(
                    reloading(target, settings, observer, reload, on_restart)
                )
            else:
                self.connection = self._first_server = await stack.enter_async_context(
                    connect(target, settings, observer)
                )
            self.flush_warnings()
            self._is_open = True
            yield

    @property
    def current(self) -> DirectConnection:
        """The connection to the server that runs now, which `--reload` replaces."""
        return self.reloading.current if self.reloading else self._first_server

    @property
    def is_starting(self) -> bool:
        return not self._is_open or bool(self.reloading and self.reloading.is_starting)

    @property
    def sole_caller(self) -> Caller | None:
        """The only caller with requests running, or the latest caller if none is.

        Otherwise None.
        """
        if not (callers := {each.caller for each in self._running}):
            return self._latest_caller
        return callers.pop() if len(callers) == 1 else None

    @property
    def _may_be_asked_about(self) -> list[_RunningRequest]:
        return [each for each in self._running if each.may_ask]

    def repeat_warnings(self) -> None:
        """Let a new caller get the warnings that earlier callers have had already."""
        self.current.wire.warned.clear()

    def flush_warnings(self) -> None:
        self.current.wire.flush_warnings()

    async def request(
        self,
        caller: Caller,
        method: str,
        params: JsonObject | None,
        timeout: float | None,
        request_id: str | None = None,
    ) -> Exchange:
        connection = self.connection
        may_ask = method in MAY_ASK and not connection.handshake.modern
        request = _RunningRequest(caller, may_ask, dig(params, "taskId"))
        await self._wait_for_turn(request, timeout or connection.settings.timeout)
        self._latest_caller = caller
        if method == "subscriptions/listen":  # It never ends, so nobody may wait for it.
            return await connection.request(method, params, timeout=timeout, request_id=request_id)
        self._running.append(request)
        try:
            return await connection.request(method, params, timeout=timeout)
        finally:
            self._running.remove(request)
            self._latest_caller = caller
            self._request_ended.set()

    async def _wait_for_turn(self, request: _RunningRequest, seconds: float) -> None:
        try:
            async with asyncio.timeout(seconds):
                while any(map(request.must_wait_for, self._running)):
                    self._request_ended.clear()
                    await self._request_ended.wait()
        except TimeoutError:
            message = f"Another caller had the connection for {words.duration(seconds)}."
            hint = "A command that traces or has answers takes turns with others. Raise --timeout."
            raise Failure(Problem(Cause.TIMEOUT, f"{message} Nothing was sent.", hint)) from None

    @property
    def capabilities(self) -> JsonObject:
        return self._defaults.capabilities

    async def _answer(self, method: str, params: JsonObject) -> JsonObject | None:
        if method == ROOTS or (self._answers_at_start and self.is_starting):
            return await self._defaults.answer(method, params)
        if not self._may_be_asked_about:
            return self._refuse(method, params)
        callers = self._callers_asked(params)
        if len(callers) > 1:  # Callers run side by side only if they all rely on the defaults.
            return await self._defaults.answer(method, params)
        if callers:
            return await callers.pop().answer(method, params)
        waiting = self._may_be_asked_about[0].caller
        if method == ELICITATION and (answer := await waiting.answer_in_doubt(params)):
            return answer
        return self._refuse(method, params)

    def _callers_asked(self, question: JsonObject) -> set[Caller]:
        """Return the callers that a question may be for: none, if an abandoned call may ask it."""
        # The server may work on an abandoned request until it replies, however late that is.
        conversation = self.current.wire.conversation
        owed = conversation.unanswered_methods
        if conversation.unanswered_overflowed or any(
            side is Side.CLIENT and owed[side, key] in MAY_ASK for side, key in owed
        ):
            return set()
        # A task outlives the call that made it, but its questions name it.
        task_id = dig(question, "_meta", META_RELATED_TASK, "taskId")
        return {each.caller for each in self._may_be_asked_about if task_id in (None, each.task_id)}

    def _refuse(self, method: str, question: JsonObject) -> JsonObject:
        """Decline or cancel if every waiting caller would, and else raise. Nothing is accepted."""
        all_use_defaults = not any(each.caller.has_answers for each in self._may_be_asked_about)
        action = self._default_action
        if method == ELICITATION and action in ("decline", "cancel") and all_use_defaults:
            return {"action": action}
        why = "It may be about an earlier request that was given up on, so it was refused."
        message = unanswered(method, question, why).message
        raise Failure(explain(Reason.UNCLAIMED_QUESTION, message, name=self._kept_name))


class ConnectionView:
    """An open connection, used with another timeout, other answers or another observer."""

    def __init__(
        self,
        connection: Connection,
        settings: Settings,
        observer: Observer,
        send: _Send | None = None,
    ) -> None:
        """`send` takes the place of the connection's own `request`, for a caller that shares it."""
        self._connection, self.settings, self.observer = connection, settings, observer
        self._send = send or connection.request
        self.handshake: Handshake = connection.handshake

    @property
    def ended(self) -> Problem | None:
        return self._connection.ended

    @property
    def tool_changes(self) -> int:
        return self._connection.tool_changes

    @property
    def reloads(self) -> bool:
        return self._connection.reloads

    def stop_investigating(self) -> None:
        """Other callers share the connection, and still want their failures looked into."""

    async def refresh(self) -> None:
        await self._connection.refresh()

    async def listen(self) -> bool:
        return await self._connection.listen()

    async def request(
        self, method: str, params: JsonObject | None = None, *, timeout: float | None = None
    ) -> Exchange:
        return await self._send(
            method, params, timeout=timeout or self.settings.timeout_for(method)
        )
