"""The traffic of one session: what is sent, and the Conversation that follows it.

Everything that passes becomes a frame and goes to the Conversation. The Conversation's events
then wake whoever waits for a reply, and start the answers to the server's own requests.
"""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from mcpprobe.connect.observer import FrameSource, Observer
from mcpprobe.connect.stdio.launch import Tap, start_tap
from mcpprobe.connect.stdio.stdin_pipe import StdinPipe
from mcpprobe.model.answerer import MAY_ASK, ROOTS
from mcpprobe.model.problem import Cause, Failure, Problem, UsageError
from mcpprobe.model.spec import HANDSHAKES, TOOLS_CHANGED
from mcpprobe.model.target import HttpTarget, Settings, StdioTarget, Target
from mcpprobe.text.jsontext import Json, JsonObject, as_object, dump
from mcpprobe.wire import flaws
from mcpprobe.wire.conversation import (
    TICK,
    Conversation,
    Delivered,
    Ended,
    Exchange,
    FlawWarning,
    Message,
    Side,
    id_key,
)
from mcpprobe.wire.frames import Frame, FrameKind, PipeFramer
from mcpprobe.wire.http_conversation import HttpConversation
from mcpprobe.wire.stdio_conversation import StdioConversation

if TYPE_CHECKING:
    from mcpprobe.wire.http_parts import HttpCall

_T = TypeVar("_T")
Streams = tuple[Any, Any]
"""The reading and the writing stream of one of the SDK's transports."""
Answer = Callable[[Exchange], Awaitable[JsonObject | None]]

_SECONDS_TO_CANCEL = 0.5
_SECONDS_TO_DRAIN = 0.5
_SECONDS_FOR_STREAM = 1


class NotOpened(Failure):
    """The transport did not open, so no request was sent."""


class RequestFailed(Failure):
    """A failure that comes with its exchange, so that a caller can look into it."""

    def __init__(self, problem: Problem, exchange: Exchange, timeout: float) -> None:
        super().__init__(problem)
        self.exchange, self.timeout = exchange, timeout


class SdkDispatcher(Protocol):
    """What a wire asks of the SDK. `dispatcher.py` has it, and is loaded once the server runs."""

    def send(self, message: JsonObject, line: bytes, headers: Mapping[str, str]) -> None: ...

    async def drain(self) -> None: ...

    async def serve(self, asked: Exchange, answer: Answer) -> JsonObject: ...


class _PendingRequest:
    def __init__(self, exchange: Exchange, timeout: float, now: float) -> None:
        self.exchange, self.timeout, self.deadline = exchange, timeout, now + timeout
        self.done: asyncio.Future[Problem | None] = asyncio.get_running_loop().create_future()
        self.unanswered_question: Problem | None = None


class Wire:
    """Sends messages to one server, and waits for each reply until its deadline."""

    _sdk: SdkDispatcher

    def __init__(self, target: Target, settings: Settings, observer: Observer) -> None:
        self.target, self._settings, self._observer = target, settings, observer
        self._is_http = isinstance(target, HttpTarget)
        self._is_sse = isinstance(target, HttpTarget) and target.transport == "sse"
        self.conversation: Conversation = (
            HttpConversation() if self._is_http else StdioConversation()
        )
        self.emit = FrameSource(self._on_frame)
        self.stdin = StdinPipe()
        self.handshake_ended_at: float | None = None
        self.seconds_to_open = settings.timeout
        self.tool_changes = 0
        self.exit_was_reported = False
        self.warned: set[type] = set()
        """The kinds of flaw that have been warned of, since each is told once."""
        self._pipes = PipeFramer(self.emit)
        self._ended: Problem | None = None
        self._loop = asyncio.get_running_loop()
        self._ids = itertools.count(1)
        self._pending: dict[str, _PendingRequest] = {}
        self._deliveries: dict[str, asyncio.Event] = {}
        self._answering: dict[str, asyncio.Task[None]] = {}
        self._ticker: asyncio.TimerHandle | None = None
        self._listening: asyncio.Task[None] | None = None
        self._opened = asyncio.Event()
        self._contexts = AsyncExitStack()
        self._closing: asyncio.Task[None] | None = None

    @property
    def ended(self) -> Problem | None:
        """Why no request can be answered any more.

        It is worded lazily, as a clean close needs none.
        """
        if self._ended is None and (end := self.conversation.ended):
            self._ended = self.to_problem(end.flaw, end.phase)
        return self._ended

    def to_problem(self, flaw: flaws.Flaw, phase: str | None) -> Problem:
        from mcpprobe.diagnose.flaw_descriptions import to_problem

        return to_problem(flaw, self.target, phase)

    # Opening and closing

    def tap(self, target: StdioTarget) -> AbstractAsyncContextManager[Tap]:
        """The server's process, behind a tap that reports to this wire."""
        limit = self._settings.max_message_size
        return start_tap(target, limit, self._pipes, self.emit, self.stdin)

    def http_transport(self, target: HttpTarget) -> AbstractAsyncContextManager[Streams]:
        """The SDK's transport for a URL, on an HTTP client that reports to this wire."""
        from mcpprobe.connect.http.clients import BodyTracingTransport, RemoteServer
        from mcpprobe.connect.http.listening import ListeningTransport
        from mcpprobe.connect.http.sdk_transports import http_client, open_http

        remote = RemoteServer(target, self._settings, self._observer)
        self._listener = ListeningTransport(remote, self.emit)
        transport = BodyTracingTransport(remote, self.emit) if self._is_sse else self._listener
        self.http = http_client(remote, transport, self._on_lapse)
        return open_http(target, self.http)

    async def enter(self, context: AbstractAsyncContextManager[_T]) -> _T:
        """Enter a context until `close`.

        The SDK's contexts must be left by the task that entered them. Each gets a task of its own,
        so that any task may close the wire, and so that a failure finds it still open.
        """
        entered: asyncio.Future[_T] = self._loop.create_future()
        may_leave = asyncio.Event()

        async def stay() -> None:
            try:
                async with context as value:
                    entered.set_result(value)
                    await may_leave.wait()
            except Exception:
                # The SDK raises for flaws that the Conversation has already found, and for
                # messages that arrive while it closes.
                if not (self.conversation.ended or self._closing):
                    raise

        async def leave() -> None:
            may_leave.set()
            if self._is_sse and not entered.done():
                staying.cancel()
            await (staying if entered.done() else asyncio.wait([staying]))

        staying: asyncio.Future[Any] = asyncio.create_task(stay())
        self._contexts.push_async_callback(leave)
        deadline = time.monotonic() + self.seconds_to_open
        while not entered.done():
            # Only the SSE transport needs the server in order to open.
            is_given_up = self._is_sse and (self.ended or time.monotonic() > deadline)
            if staying.done():
                staying.result()  # This raises whatever ended it.
            if is_given_up or staying.done():
                problem = self.ended or self._silence("connect", self.seconds_to_open)
                raise NotOpened(problem.during("connect"))
            await asyncio.wait([entered, staying], timeout=TICK, return_when="FIRST_COMPLETED")
        return entered.result()

    def attach(self, sdk: SdkDispatcher) -> None:
        """The session is running, so messages can be sent."""
        self._sdk = sdk
        self._opened.set()

    @property
    def is_open(self) -> bool:
        return self._opened.is_set()

    async def listen(self, headers: Mapping[str, str]) -> bool:
        """Open the stream for notifications, if one is needed, and say whether they can come."""
        if not isinstance(conversation := self.conversation, HttpConversation):
            return True
        self._listener.on_outage = self._warn_of_outage
        if self._listener.outage:
            self._warn_of_outage(self._listener.outage)
        # The SDK opens that stream itself, but only if the server gave it a session.
        if not (conversation.has_session or conversation.is_sse or self._listening):
            from mcpprobe.connect.http.listening import keep_listening

            listening = keep_listening(self.http, conversation.final_url, headers)
            self._listening = asyncio.create_task(listening)
        deadline = time.monotonic() + _SECONDS_FOR_STREAM
        while conversation.is_listening is None and time.monotonic() < deadline:
            await asyncio.sleep(TICK / 5)
        # A server may hold back its headers until the first event, so no answer counts as open.
        return conversation.is_listening is not False or bool(self._listener.outage)

    def _warn_of_outage(self, why: str) -> None:
        message = f"The GET stream did not open ({why}), so nothing is heard until it does."
        self._observer.warn(Problem(Cause.NO_STREAM, message, "mcpprobe keeps trying.", "watch"))

    async def close(self) -> None:
        self._closing = self._closing or asyncio.create_task(self._leave_contexts())
        await asyncio.shield(self._closing)

    async def _leave_contexts(self) -> None:
        if self._listening:
            self._listening.cancel()
        if self.is_open:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._sdk.drain(), _SECONDS_TO_DRAIN)
        await self._contexts.aclose()

    # Sending

    async def request(
        self,
        method: str,
        params: JsonObject | None,
        *,
        headers: Mapping[str, str],
        timeout: float | None = None,
        request_id: int | str | None = None,
    ) -> Exchange:
        """Return an exchange that has a result, or raise Failure. It never hangs."""
        request_id = next(self._ids) if request_id is None else request_id
        request: JsonObject = {"jsonrpc": "2.0", "id": request_id, "method": method}
        request |= {} if params is None else {"params": params}
        line = _encode(request)
        timeout = self._settings.timeout if timeout is None else timeout
        exchange = self.conversation.expect(Side.CLIENT, request, time.time())
        pending = _PendingRequest(exchange, timeout, self._clock())
        self._pending[id_key(request_id)] = pending
        self._observer.on_wait(method)
        try:
            self._send(request, line, headers)
            self._ticker = self._ticker or self._loop.call_later(min(TICK, timeout), self._tick)
            problem = await pending.done
        finally:
            del self._pending[id_key(request_id)]
            self._observer.on_wait(None)
            if exchange.outcome is None:
                await self._cancel(exchange)
        if problem is None:
            return exchange
        if pending.unanswered_question:
            raise Failure(problem.during(method))
        self.exit_was_reported |= problem.cause is Cause.SERVER_EXITED
        raise RequestFailed(problem.during(method), exchange, timeout)

    async def notify(
        self, method: str, params: JsonObject | None = None, *, headers: Mapping[str, str] = {}
    ) -> None:
        """Send a notification and, over HTTP, wait for its status."""
        delivered = self._deliveries.setdefault(method, asyncio.Event())
        message = {"jsonrpc": "2.0", "method": method} | ({"params": params} if params else {})
        self._send(message, _encode(message), headers)
        try:
            if not (self.conversation.ended or delivered.is_set()):
                await asyncio.wait_for(delivered.wait(), self._settings.timeout)
        except TimeoutError:
            raise Failure(self._silence(method, self._settings.timeout)) from None

    def write_verbatim(self, line: str) -> None:
        """Send a line over stdio that need not be a valid message."""
        self._send({}, line.encode(), {})

    def _send(self, message: JsonObject, line: bytes, headers: Mapping[str, str]) -> None:
        if not self.conversation.ended:
            self._sdk.send(message, line, headers)
            if not self._is_http:  # The HTTP client makes its own frames.
                self.emit(FrameKind.SENT, line)
        self._dispatch_events()

    async def _cancel(self, exchange: Exchange) -> None:
        self.conversation.fail(exchange, flaws.Cancelled(time.time() - exchange.began))
        if exchange.method not in HANDSHAKES:
            message = cancellation(exchange)
            with suppress(TimeoutError, Failure):
                async with asyncio.timeout(_SECONDS_TO_CANCEL):
                    await self.notify(message["method"], message["params"])

    # Receiving

    def warn(self, flaw: flaws.Flaw, phase: str | None = None) -> None:
        if type(flaw) not in self.warned:
            # Only noise is reported again, since each time it quotes other output.
            self.warned |= {type(flaw)} - {flaws.Noise}
            self._observer.warn(self.to_problem(flaw, phase))

    def flush_warnings(self) -> None:
        self.conversation.flush()
        self._dispatch_events()

    def abandon(self, request_id: Json) -> None:
        """Fail a request for which the SDK's HTTP transport will bring no reply."""
        if exchange := self.conversation.waiting[Side.CLIENT].get(id_key(request_id)):
            self.conversation.fail(exchange, exchange.stray or flaws.StreamEnded(False, False))
            self._dispatch_events()

    def _on_lapse(self, call: "HttpCall", reason: str, flaw: flaws.Unreachable | None) -> None:
        """Fail a call because the stored sign-in could not be used or renewed."""
        assert isinstance(self.conversation, HttpConversation)
        self.conversation.fail_call(
            call, flaw or flaws.SignInLapsed(self.conversation.refusal, reason)
        )
        self._dispatch_events()

    def _on_frame(self, frame: Frame) -> None:
        self._observer.on_frame(frame)
        self.conversation.feed(frame)
        self._dispatch_events()

    def _dispatch_events(self) -> None:
        for event in self.conversation.events():
            match event:
                case Message():
                    self._on_message(event)
                case Exchange(asker=Side.CLIENT, outcome=dict()):
                    self._finish(event, None)
                case Exchange(asker=Side.CLIENT, outcome=tuple() as flaw):
                    self._fail(event, flaw)
                case Exchange(outcome=flaws.Cancelled()) if id_key(event.id) in self._answering:
                    self._answering[id_key(event.id)].cancel()
                case FlawWarning(flaw, phase, Side.SERVER):
                    self.warn(flaw, phase)
                case Delivered(method) if method in self._deliveries:
                    self._deliveries.pop(method).set()
                case Ended():
                    while self._deliveries:
                        self._deliveries.popitem()[1].set()

    def _on_message(self, message: Message) -> None:
        self._observer.on_message(message)
        if message.sender is Side.CLIENT:
            return
        if (asked := message.opens) and (key := id_key(asked.id)) not in self._answering:
            self._answering[key] = self._loop.create_task(self._reply_to(asked))
            self._answering[key].add_done_callback(lambda _: self._answering.pop(key))
        elif message.is_notification:
            self.tool_changes += message.body["method"] == TOOLS_CHANGED
            self._observer.on_notification(message.body)

    def _fail(self, exchange: Exchange, flaw: flaws.Flaw) -> None:
        if id_key(exchange.id) in self._pending:
            self._finish(exchange, self.to_problem(flaw, exchange.method))

    def _finish(self, exchange: Exchange, problem: Problem | None) -> None:
        pending = self._pending.get(id_key(exchange.id))
        if pending and pending.exchange is exchange and not pending.done.done():
            pending.done.set_result(pending.unanswered_question or problem)

    # Timeouts

    def catch_up(self) -> None:
        """Tell the Conversation what time it is."""
        self._pipes.report_stalls(time.time() - TICK / 2)
        self.conversation.tick(time.time())
        self._dispatch_events()

    def _clock(self) -> float:
        """The time for deadlines, which stands still while the server waits for our answers."""
        return self._loop.time() - self._settings.answerer.seconds_spent

    def _tick(self) -> None:
        self.catch_up()
        remaining = []
        for pending in list(self._pending.values()):
            if (left := pending.deadline - self._clock()) > 0:
                remaining.append(left)
            else:
                self._pipes.report_stalls(time.time())
                flaw = self.conversation.unanswered(pending.exchange, pending.timeout)
                self._fail(pending.exchange, flaw)
        self._ticker = None
        if remaining:
            self._ticker = self._loop.call_later(min(TICK, *remaining), self._tick)

    def _silence(self, phase: str, seconds: float) -> Problem:
        self._pipes.report_stalls(time.time())
        return self.to_problem(self.conversation.silence(seconds), phase)

    # The server's own requests

    async def _reply_to(self, asked: Exchange) -> None:
        await self._opened.wait()
        outcome = await self._sdk.serve(asked, self._answer)
        reply = {"jsonrpc": "2.0", "id": asked.id, **outcome}
        self._send(reply, dump(reply, compact=True).encode(errors="backslashreplace"), {})

    async def _answer(self, asked: Exchange) -> JsonObject | None:
        from mcpprobe.diagnose.questions import unanswered

        method, params = asked.method, as_object(asked.params)
        try:
            answer = await self._settings.answerer.answer(method, params)
            # Many servers ask for roots just in case, and do without them.
            if answer is not None or method == ROOTS:
                return answer
            problem = unanswered(method, params)
        except Failure as failure:
            problem = failure.problem
        # Fail the request that the question is about, where only one can be meant.
        meant = [each for each in self._pending.values() if each.exchange.method in MAY_ASK]
        if len(meant) == 1:
            meant[0].unanswered_question = meant[0].unanswered_question or problem
            delay = self._settings.answerer.seconds_after_refusal
            self._loop.call_later(delay, self._finish, meant[0].exchange, problem)
        return None


def cancellation(exchange: Exchange) -> JsonObject:
    params = {"requestId": exchange.id, "reason": "The client stopped waiting."}
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}


def _encode(message: JsonObject) -> bytes:
    try:
        return dump(message, compact=True).encode()
    except UnicodeEncodeError:
        raise UsageError("The request holds text that is not valid Unicode.") from None
