"""The background process that holds one connection and serves its callers."""

import asyncio
import itertools
import signal
import socket
import time
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from mcpprobe import __version__
from mcpprobe.client.calls import prepare_for
from mcpprobe.connect.connection import Connection, connect
from mcpprobe.diagnose.hints import explain
from mcpprobe.kept.names import Name
from mcpprobe.kept.wire import Plan, Welcome, Wire
from mcpprobe.model import words
from mcpprobe.model.answerer import MAY_ASK, Answerer
from mcpprobe.model.evidence import Event, Observer
from mcpprobe.model.jsontext import Json, JsonObject, dig
from mcpprobe.model.problem import Cause, Failure, Problem, UsageError
from mcpprobe.model.secrets import SECRETS, mask_url
from mcpprobe.model.target import HttpTarget

_SECONDS_BETWEEN_LOOKS = 0.1


@dataclass(eq=False)
class Caller:
    wire: Wire
    wants_events: bool
    requests: dict[int, "asyncio.Task[None]"] = field(default_factory=dict)
    questions: dict[int, "asyncio.Future[Json]"] = field(default_factory=dict)
    progress_tokens: list[Json] = field(default_factory=list)


class Holder(Observer, Answerer):
    _connection: Connection

    def __init__(self, plan: Plan, opener: Wire) -> None:
        self._plan, self._name = plan, Name(plan.name)
        self._opener = Caller(opener, wants_events=True)
        self._callers = {self._opener}
        self._asking: list[Caller] = []
        """Those whose requests the server may have a question about."""
        self._numbers = itertools.count()
        self._warnings: list[Problem] = []
        self._is_open = self._is_closing = False
        self._last_used = time.monotonic()
        self._closers: list[Wire] = []
        # A question of the older era does not say which request it belongs to.
        may_ask = {"elicitation", "sampling"} & plan.answers.capabilities.keys()
        self._turn: AbstractAsyncContextManager[Any] = asyncio.Lock() if may_ask else nullcontext()

    async def run(self) -> None:
        serving = asyncio.create_task(self._serve(self._opener))
        holding = asyncio.create_task(self._hold())
        serving.add_done_callback(lambda _: self._is_open or holding.cancel())
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self._close)
        try:
            await holding
        except Failure as failure:
            self._tell_all("ended", failure.problem)
        except Exception as bug:
            self._opener.wire.send("outcome", 0, RuntimeError(f"in the holder: {bug!r}"))

    async def _hold(self) -> None:
        if not self._name.claim():
            hint = f"Use -s {self._name}, or run mcpprobe close {self._name.text} first."
            raise UsageError(f"A connection called {self._name.text} is already open.", hint)
        settings = replace(self._plan.settings, answerer=self)
        async with connect(self._plan.target, settings, self) as self._connection:
            self._connection.channel.record.flush_warnings()
            self._name.note(_describe(self._connection))
            listener = await asyncio.start_unix_server(self._accept, sock=self._name.listen())
            self._is_open = True
            self._welcome(self._opener)
            ending = await self._until_over()
            # The word is left before the socket goes, so that no caller finds neither.
            if ending:
                said = {"message": ending.message, "evidence": ending.evidence}
                self._name.note({"ended": {"cause": ending.cause.name, **SECRETS.mask_json(said)}})
                self._name.socket.unlink(missing_ok=True)
            else:
                self._name.forget()
            listener.close()
            closed = explain(
                Cause.CONNECTION_FAILED, f"{self._name} was closed.", name=self._name.text
            )
            self._tell_all("ended", ending or closed)
            for caller in list(self._callers):
                await _cancel_requests(caller)

    async def _until_over(self) -> Problem | None:
        """Why the connection ends, unless it was asked to."""
        while not self._is_closing:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            if self._connection.ended:
                return self._connection.ended
            if self._callers:
                self._last_used = time.monotonic()
            if time.monotonic() - self._last_used > self._plan.idle_seconds:
                message = f"It was idle for {words.duration(self._plan.idle_seconds)}."
                return explain(Cause.CONNECTION_FAILED, message)
        return None

    def _close(self) -> None:
        self._is_closing = True

    async def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        wire = Wire(reader, writer)
        theirs = await wire.introduction()
        wire.introduce()
        if theirs.get("close"):
            self._closers.append(wire)  # it hears of the end when this process exits
            self._close()
        elif theirs.get("version") == __version__:
            caller = Caller(wire, bool(theirs.get("events")))
            self._connection.channel.record.forget_warnings()
            self._callers.add(caller)
            self._welcome(caller)
            await self._serve(caller)
        else:
            wire.close()

    def _welcome(self, caller: Caller) -> None:
        welcome = Welcome(self._connection.handshake, self._plan.answers, SECRETS, self._warnings)
        caller.wire.send("outcome", 0, self._connection.ended or welcome)

    async def _serve(self, caller: Caller) -> None:
        while message := await caller.wire.receive():
            match message:
                case "request", number, *request:
                    caller.requests[number] = asyncio.create_task(
                        self._relay(caller, number, *request)
                    )
                case "cancel", number if number in caller.requests:
                    caller.requests[number].cancel()
                case "answer", number, answer if number in caller.questions:
                    caller.questions.pop(number).set_result(answer)
        self._callers.discard(caller)
        self._last_used = time.monotonic()
        caller.wire.close()
        for question in caller.questions.values():
            question.set_result(None)
        await _cancel_requests(caller)

    async def _relay(
        self, caller: Caller, number: int, method: str, params: JsonObject | None, timeout: float
    ) -> None:
        if (token := dig(params, "_meta", "progressToken")) is not None:
            caller.progress_tokens.append(token)
        outcome: object
        try:
            await prepare_for(self._connection, method)
            if method in MAY_ASK and not self._connection.handshake.modern:
                outcome = await self._ask_in_turn(caller, method, params, timeout)
            else:
                outcome = await self._connection.request(method, params, timeout=timeout)
        except Failure as failure:
            outcome = failure.problem
        except Exception as bug:
            outcome = RuntimeError(f"in the holder: {bug!r}")
        finally:
            del caller.requests[number]
        self._connection.channel.record.flush_warnings()
        caller.wire.send("outcome", number, outcome)

    async def _ask_in_turn(
        self, caller: Caller, method: str, params: JsonObject | None, timeout: float
    ) -> JsonObject:
        async with self._turn:
            self._asking.append(caller)
            try:
                return await self._connection.request(method, params, timeout=timeout)
            finally:
                self._asking.remove(caller)

    @property
    def capabilities(self) -> JsonObject:
        return self._plan.answers.capabilities

    async def _answer(self, method: str, params: JsonObject) -> JsonObject | None:
        if len(self._asking) != 1:
            return await self._plan.answers.answer(method, params)
        caller, number = self._asking[0], next(self._numbers)
        answer = caller.questions[number] = asyncio.get_running_loop().create_future()
        caller.wire.send("question", number, method, params)
        answered: JsonObject | Problem | None = await asyncio.shield(answer)
        if isinstance(answered, Problem):
            raise Failure(answered)
        return answered

    def saw(self, event: Event) -> None:
        for caller in self._callers:
            if caller.wants_events:
                caller.wire.send("event", event)

    def notified(self, notification: JsonObject) -> None:
        token = dig(notification, "params", "progressToken")
        for caller in self._callers:
            if token is None or token in caller.progress_tokens:
                caller.wire.send("notification", notification)

    def warn(self, problem: Problem) -> None:
        if not self._is_open:
            self._warnings.append(problem)
        self._tell_all("warning", problem)

    def failing(self, problem: Problem) -> None:
        self._tell_all("ended", problem)

    def _tell_all(self, kind: str, problem: Problem) -> None:
        for caller in self._callers:
            caller.wire.send(kind, problem)


async def _cancel_requests(caller: Caller) -> None:
    requests = list(caller.requests.values())
    for request in requests:
        if not request.cancelling():
            request.cancel()
    await asyncio.gather(*requests, return_exceptions=True)


def _describe(connection: Connection) -> JsonObject:
    target = connection.target
    if isinstance(target, HttpTarget):
        return {"transport": target.transport or "http", "url": mask_url(target.url)}
    return {"transport": "stdio", "command": SECRETS.mask_command(target.command)}


async def hold(descriptor: int) -> None:
    """`descriptor` is a socket to the `open` command, which sends the plan."""
    opener = await Wire.on(socket.socket(fileno=descriptor))
    if message := await opener.receive():
        SECRETS.adopt(message[1].secrets)
        await Holder(message[1], opener).run()
