"""Drives a Conversation live: gives it frames and time, and wakes whoever awaits its events."""

import asyncio
import itertools
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mcpprobe.connect.observer import FrameSource, Observer
from mcpprobe.diagnose.questions import unanswered
from mcpprobe.diagnose.wording import to_problem
from mcpprobe.model.answerer import MAY_ASK, ROOTS
from mcpprobe.model.problem import Failure, Problem, UsageError
from mcpprobe.model.spec import GREETINGS, TOOLS_CHANGED
from mcpprobe.model.target import Settings, Target
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, as_object, dump
from mcpprobe.wire import flaws
from mcpprobe.wire.conversation import (
    TICK,
    Conversation,
    Delivered,
    Ended,
    Exchange,
    Message,
    Side,
    Warned,
    key_of,
)
from mcpprobe.wire.frames import Frame, FrameKind, Pipes
from mcpprobe.wire.stdio_conversation import StdioConversation

if TYPE_CHECKING:
    from mcpprobe.connect.session import Session

_SECONDS_TO_CANCEL = 0.5
_REPLY_MEMBERS = {"jsonrpc", "id", "result", "error"}


@dataclass(slots=True)
class _Waiter:
    exchange: Exchange
    seconds: float
    deadline: float
    """On a clock that stands still while the server waits for our answers."""
    woken: "asyncio.Future[Problem | None]"
    refused: Problem | None = None
    """Why a question about it went unanswered."""


class Dispatcher:
    session: "Session"

    def __init__(
        self, conversation: Conversation, target: Target, settings: Settings, observer: Observer
    ) -> None:
        self.conversation, self.emit = conversation, FrameSource(self._take)
        self.pipes = Pipes(self.emit)
        self.ended: Problem | None = None
        self.session_ready = asyncio.Event()
        self.tool_changes = 0
        self.is_hurried = False
        """Whether a failure is told at once, with no time spent on finding out more."""
        self.warned: set[type] = set()
        """Each kind of flaw is told once."""
        self._target, self._settings, self._observer = target, settings, observer
        self._loop = asyncio.get_running_loop()
        self._ids = itertools.count(1)
        self._waiters: dict[str, _Waiter] = {}
        self._receipts: dict[str, asyncio.Event] = {}
        self._serving: dict[str, asyncio.Task[None]] = {}
        self._ticker: asyncio.TimerHandle | None = None

    async def request(
        self,
        method: str,
        params: JsonObject | None,
        *,
        headers: Mapping[str, str],
        timeout: float | None = None,
        request_id: int | str | None = None,
    ) -> Exchange:
        """Never hangs: it ends with a result, or raises Failure."""
        request_id = next(self._ids) if request_id is None else request_id
        request: JsonObject = {"jsonrpc": "2.0", "id": request_id, "method": method}
        request |= {} if params is None else {"params": params}
        line, seconds = _encode(request), self._settings.timeout if timeout is None else timeout
        exchange = self.conversation.expect(Side.CLIENT, request, time.time())
        waiter = _Waiter(exchange, seconds, self._clock() + seconds, self._loop.create_future())
        self._waiters[key_of(request_id)] = waiter
        self._observer.on_wait(method)
        try:
            self._send(request, line, headers)
            self._ticker = self._ticker or self._loop.call_later(min(TICK, seconds), self._tick)
            problem = await waiter.woken
        finally:
            del self._waiters[key_of(request_id)]
            self._observer.on_wait(None)
            if exchange.outcome is None:
                await self._give_up(exchange)
        if problem:
            if not (waiter.refused or (self.is_hurried and not self.ended)):
                problem = await self._look_into(exchange, problem, seconds)
            raise Failure(problem.during(method))
        if exchange.result.get("isError") and not self.is_hurried:
            await self._await_stderr(exchange)
        return exchange

    async def _look_into(self, exchange: Exchange, problem: Problem, seconds: float) -> Problem:
        """A request has failed. A transport may find out more."""
        return problem

    async def _await_stderr(self, exchange: Exchange) -> None:
        """Let what the server logs just after a bad reply reach its exchange."""

    async def notify(
        self, method: str, params: JsonObject | None = None, *, headers: Mapping[str, str] = {}
    ) -> None:
        """Send a notification and, over HTTP, wait for its status."""
        receipt = self._receipts.setdefault(method, asyncio.Event())
        message = {"jsonrpc": "2.0", "method": method} | ({"params": params} if params else {})
        self._send(message, _encode(message), headers)
        try:
            if not (self.ended or receipt.is_set()):
                await asyncio.wait_for(receipt.wait(), self._settings.timeout)
        except TimeoutError:
            raise Failure(self.silence(method, self._settings.timeout)) from None

    def write_verbatim(self, line: str) -> None:
        """Over stdio, send what need not be a valid message."""
        self._send({}, line.encode(), {})

    def silence(self, phase: str, seconds: float) -> Problem:
        self.pipes.report_stalls(time.time())
        return to_problem(self.conversation.silence(seconds), self._target, phase)

    def warn(self, flaw: flaws.Flaw, phase: str | None = None) -> None:
        if type(flaw) not in self.warned:
            self.warned |= {type(flaw)} - {flaws.Noise}  # which counts afresh
            self._observer.warn(to_problem(flaw, self._target, phase))

    def flush_warnings(self) -> None:
        self.conversation.flush()
        self.deliver()

    def transport_gave_up(self, request_id: Json) -> None:
        """The SDK's HTTP transport has an error for this request, so no reply will follow."""
        if exchange := self.conversation.waiting[Side.CLIENT].get(key_of(request_id)):
            self.conversation.fail(exchange, exchange.stray or flaws.StreamEnded(False, False))
            self.deliver()

    def deliver(self) -> None:
        for event in self.conversation.events():
            match event:
                case Message():
                    self._hear(event)
                case Exchange(asker=Side.CLIENT, outcome=outcome) if outcome is not None:
                    is_result = isinstance(outcome, dict)
                    self._wake(event, None if is_result else self._word(event))
                case Exchange(outcome=flaws.Cancelled()) if key_of(event.id) in self._serving:
                    self._serving[key_of(event.id)].cancel()
                case Warned(flaw, phase, Side.SERVER):
                    self.warn(flaw, phase)
                case Delivered(method) if method in self._receipts:
                    self._receipts.pop(method).set()
                case Ended(flaw, phase):
                    self.ended = to_problem(flaw, self._target, phase)
                    while self._receipts:
                        self._receipts.popitem()[1].set()

    def _take(self, frame: Frame) -> None:
        self._observer.on_frame(frame)
        self.conversation.feed(frame)
        self.deliver()

    def _send(self, message: JsonObject, line: bytes, headers: Mapping[str, str]) -> None:
        if not self.conversation.ended:
            self.session.send(message, line, headers)
            if isinstance(self.conversation, StdioConversation):  # over HTTP the request has it
                self.emit(FrameKind.SENT, line)
        self.deliver()

    def _hear(self, message: Message) -> None:
        self._observer.on_message(message)
        if message.sender is Side.CLIENT:
            return
        if (asked := message.opens) and (key := key_of(asked.id)) not in self._serving:
            self._serving[key] = self._loop.create_task(self._serve(asked))
            self._serving[key].add_done_callback(lambda _: self._serving.pop(key))
        elif message.is_notification:
            self.tool_changes += message.body["method"] == TOOLS_CHANGED
            self._observer.on_notification(message.body)
        elif message.reply_to and self._settings.behaviour:
            self._refuse_as_a_host(message, self._settings.behaviour.title)

    def _refuse_as_a_host(self, reply: Message, host: str) -> None:
        """To the TypeScript SDK, on which the hosts are built, these replies are no messages."""
        body = reply.body
        if extra := min(body.keys() - _REPLY_MEMBERS, default=None):
            how = f"{host} reads no reply that has a member {words.brief(extra)}"
        elif reply.in_batch and isinstance(self.conversation, StdioConversation):
            how = f"{host} reads no batch over stdio"
        else:
            return
        if waiter := self._waiters.get(key_of(body.get("id"))):
            flaw = flaws.InvalidReply(body, extra, how)
            self._wake(waiter.exchange, to_problem(flaw, self._target, waiter.exchange.method))

    def _word(self, exchange: Exchange) -> Problem:
        assert isinstance(exchange.outcome, tuple)
        return to_problem(exchange.outcome, self._target, exchange.method)

    def _wake(self, exchange: Exchange, problem: Problem | None) -> None:
        waiter = self._waiters.get(key_of(exchange.id))
        if waiter and waiter.exchange is exchange and not waiter.woken.done():
            waiter.woken.set_result(waiter.refused or problem)

    def _clock(self) -> float:
        return self._loop.time() - self._settings.answerer.seconds_spent

    def catch_up(self) -> None:
        """Tell the Conversation what time it is."""
        self.pipes.report_stalls(time.time() - TICK / 2)
        self.conversation.tick(time.time())
        self.deliver()

    def _tick(self) -> None:
        self.catch_up()
        pauses = []
        for waiter in list(self._waiters.values()):
            if (left := waiter.deadline - self._clock()) > 0:
                pauses.append(left)
            else:
                self.pipes.report_stalls(time.time())
                flaw = self.conversation.unanswered(waiter.exchange, waiter.seconds)
                self._wake(waiter.exchange, to_problem(flaw, self._target, waiter.exchange.method))
        self._ticker = self._loop.call_later(min(TICK, *pauses), self._tick) if pauses else None

    async def _give_up(self, exchange: Exchange) -> None:
        self.conversation.fail(exchange, flaws.Cancelled(time.time() - exchange.began))
        if exchange.method not in GREETINGS:
            message = cancellation(exchange)
            with suppress(TimeoutError, Failure):
                async with asyncio.timeout(_SECONDS_TO_CANCEL):
                    await self.notify(message["method"], message["params"])

    async def _serve(self, asked: Exchange) -> None:
        await self.session_ready.wait()
        outcome = await self.session.serve(asked, self._answer)
        reply = {"jsonrpc": "2.0", "id": asked.id, **outcome}
        self._send(reply, dump(reply, compact=True).encode(errors="backslashreplace"), {})

    async def _answer(self, asked: Exchange) -> JsonObject | None:
        """Many servers ask for roots on the off chance, and do without. Other questions matter."""
        method, params = asked.method, as_object(asked.params)
        try:
            answer = await self._settings.answerer.answer(method, params)
            if answer is not None or method == ROOTS:
                return answer
            problem = unanswered(method, params)
        except Failure as failure:
            problem = failure.problem
        # Fail the request that the question is about, where only one can be meant.
        meant = [each for each in self._waiters.values() if each.exchange.method in MAY_ASK]
        if len(meant) == 1:
            meant[0].refused = meant[0].refused or problem
            patience = self._settings.answerer.seconds_after_refusal
            self._loop.call_later(patience, self._wake, meant[0].exchange, problem)
        return None


def cancellation(exchange: Exchange) -> JsonObject:
    params = {"requestId": exchange.id, "reason": "The client stopped waiting."}
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}


def _encode(message: JsonObject) -> bytes:
    try:
        return dump(message, compact=True).encode()
    except UnicodeEncodeError:
        raise UsageError("The request holds text that is not valid Unicode.") from None
