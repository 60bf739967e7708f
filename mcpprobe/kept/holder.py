"""The background process that holds one connection and serves its callers."""

import asyncio
import itertools
import signal
import socket
import sys
import time
from collections import deque
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace

from mcpprobe import __version__
from mcpprobe.connect.direct import DirectConnection, connect
from mcpprobe.connect.observer import Observer
from mcpprobe.connect.reload.reloading import ReloadingConnection, reloading
from mcpprobe.connect.shared import SECONDS_AFTER_REFUSAL, Turn, Turns
from mcpprobe.diagnose.hints import explain
from mcpprobe.kept.ipc import Mailbox, Plan, Welcome
from mcpprobe.kept.names import Name
from mcpprobe.model.answerer import MAY_ASK, ROOTS, Answerer
from mcpprobe.model.problem import Cause, Failure, Problem, UsageError
from mcpprobe.model.spec import LOG_LEVELS, META_SUBSCRIPTION, Handshake
from mcpprobe.model.target import HttpTarget, Settings
from mcpprobe.secrets.registry import mask_url
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, dig
from mcpprobe.wire.conversation import Exchange, Side
from mcpprobe.wire.frames import Frame

assert sys.platform != "win32"

_SECONDS_BETWEEN_LOOKS = 0.1
_MOST_TAGS = 1000


@dataclass(eq=False)
class Caller:
    mailbox: Mailbox
    wants_frames: bool
    has_answers: bool = False
    log_level: str | None = None
    requests: dict[int, "asyncio.Task[None]"] = field(default_factory=dict)
    questions: dict[int, "asyncio.Future[Json]"] = field(default_factory=dict)
    tags: deque[Json] = field(default_factory=lambda: deque(maxlen=_MOST_TAGS))
    """The progress tokens and subscription ids that mark a notification as this caller's."""
    uris: list[Json] = field(default_factory=list)
    """The resources that it has subscribed to, before 2026-07-28."""


class Holder(Observer, Answerer):
    seconds_after_refusal = SECONDS_AFTER_REFUSAL
    _connection: DirectConnection | ReloadingConnection
    _turns: Turns[Caller]

    def __init__(self, plan: Plan, opener: Mailbox) -> None:
        self._plan, self._name = plan, Name(plan.name)
        self._opener = Caller(opener, wants_frames=True)
        self._callers = {self._opener}
        self._numbers = itertools.count()
        self._warnings: list[Problem] = []
        self._new_warnings: list[Problem] = []
        """Those of a server that is starting, which `_warnings` will be once it has."""
        self._is_open = self._is_closing = False
        self._last_used = time.monotonic()
        self._session_lost: Problem | None = None
        self._closers: list[Mailbox] = []

    async def run(self) -> None:
        serving = asyncio.create_task(self._serve(self._opener))
        holding = asyncio.create_task(self._hold())
        serving.add_done_callback(lambda _: self._is_open or holding.cancel())
        for number in (signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self._close)
        self._give_sign_of_life()
        try:
            await holding
        except Failure as failure:
            self._tell_all("ended", failure.problem)
        except Exception as bug:
            self._opener.mailbox.send("outcome", 0, RuntimeError(f"in the holder: {bug!r}"))

    async def _hold(self) -> None:
        if not self._name.claim():
            hint = f"Use -s {self._name}, or run mcpprobe close {self._name.text} first."
            raise UsageError(f"A connection called {self._name.text} is already open.", hint)
        settings = replace(self._plan.settings, answerer=self)
        async with self._connect(settings) as self._connection:
            self._fresh.transport.flush_warnings()
            self._turns = Turns()
            self._name.note(_describe(self._fresh))
            listener = await asyncio.start_unix_server(self._accept, sock=self._name.listen())
            self._is_open = True
            self._warnings, self._new_warnings = self._new_warnings, []
            self._welcome(self._opener)
            ending = await self._until_over()
            # The word is left before the socket goes, so that no caller finds neither.
            if ending:
                said = {"message": ending.message, "evidence": ending.evidence}
                self._name.note(
                    {"ended": {"cause": ending.cause.name, **settings.secrets.mask_json(said)}}
                )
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

    def _connect(
        self, settings: Settings
    ) -> AbstractAsyncContextManager[DirectConnection | ReloadingConnection]:
        if reload := self._plan.reload:
            return reloading(self._plan.target, settings, self, reload, self._restarted)
        return connect(self._plan.target, settings, self)

    @property
    def _fresh(self) -> DirectConnection:
        connection = self._connection
        return connection.fresh if isinstance(connection, ReloadingConnection) else connection

    @property
    def _is_starting(self) -> bool:
        return not self._is_open or (
            isinstance(self._connection, ReloadingConnection) and self._connection.is_starting
        )

    def _restarted(self, outcome: Handshake | Problem) -> None:
        self._warnings, self._new_warnings = self._new_warnings, []
        for caller in self._callers:
            caller.mailbox.send("restarted", outcome)

    async def _refresh(self, timeout: float) -> Problem | None:
        try:
            if isinstance(self._connection, ReloadingConnection):
                await self._connection.refresh(timeout)
        except Failure as failure:
            return failure.problem
        return None

    async def _until_over(self) -> Problem | None:
        """Why the connection ends, unless it was asked to or nobody can reach it any more."""
        while not self._is_closing and self._name.socket.exists():
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            if ending := self._connection.ended or self._session_lost:
                return ending
            if self._callers:
                self._last_used = time.monotonic()
            if time.monotonic() - self._last_used > self._plan.idle_seconds:
                message = f"It was idle for {words.duration(self._plan.idle_seconds)}."
                return explain(Cause.CONNECTION_FAILED, message)
        return None

    def _give_sign_of_life(self) -> None:
        for caller in self._callers:
            caller.mailbox.send("alive")
        asyncio.get_running_loop().call_later(1, self._give_sign_of_life)

    def _close(self) -> None:
        self._is_closing = True

    async def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        mailbox = Mailbox(reader, writer)
        theirs = await mailbox.introduction()
        mailbox.introduce()
        if theirs.get("close"):
            self._closers.append(mailbox)  # it hears of the end when this process exits
            self._close()
        elif theirs.get("version") == __version__:
            caller = Caller(mailbox, bool(theirs.get("frames")), bool(theirs.get("answers")))
            self._callers.add(caller)
            if isinstance(self._connection, ReloadingConnection):
                self._connection.ignore_outputs(theirs.get("outputs", ()))
            problem = await self._refresh(theirs.get("timeout", 0))
            self._fresh.transport.warned.clear()
            self._welcome(caller, problem)
            await self._serve(caller)
        else:
            mailbox.close()

    def _welcome(self, caller: Caller, problem: Problem | None = None) -> None:
        welcome = Welcome(
            self._connection.handshake,
            self._plan.answers,
            self._plan.settings.secrets,
            self._warnings,
            reloads=bool(self._plan.reload),
        )
        problem = problem or self._connection.ended or self._session_lost
        caller.mailbox.send("outcome", 0, problem or welcome)

    async def _serve(self, caller: Caller) -> None:
        while message := await caller.mailbox.receive():
            match message:
                case "request", number, *request:
                    caller.requests[number] = asyncio.create_task(
                        self._relay(caller, number, *request)
                    )
                case "refresh", number, timeout:
                    caller.requests[number] = asyncio.create_task(
                        self._relay_refresh(caller, number, timeout)
                    )
                case "listen", number:
                    caller.mailbox.send("outcome", number, await self._connection.listen())
                case "cancel", number if number in caller.requests:
                    caller.requests[number].cancel()
                case "answer", number, answer if number in caller.questions:
                    caller.questions.pop(number).set_result(answer)
        self._callers.discard(caller)
        self._last_used = time.monotonic()
        caller.mailbox.close()
        for question in caller.questions.values():
            question.set_result(None)
        await _cancel_requests(caller)

    async def _relay_refresh(self, caller: Caller, number: int, timeout: float) -> None:
        try:
            caller.mailbox.send("outcome", number, await self._refresh(timeout))
        finally:
            del caller.requests[number]

    async def _relay(
        self, caller: Caller, number: int, method: str, params: JsonObject | None, timeout: float
    ) -> None:
        outcome: object
        try:
            outcome = await self._request(caller, method, params, timeout)
        except Failure as failure:
            outcome = problem = failure.problem
            if problem.cause is Cause.SESSION_LOST:  # and the server's state with it
                evidence = problem.evidence | {"name": self._name.text}
                outcome = explain(Cause.CONNECTION_FAILED, problem.message, method, **evidence)
                self._session_lost = outcome
        except Exception as bug:
            outcome = RuntimeError(f"in the holder: {bug!r}")
        finally:
            del caller.requests[number]
        self._fresh.transport.flush_warnings()
        caller.mailbox.send("outcome", number, outcome)

    async def _request(
        self, caller: Caller, method: str, params: JsonObject | None, timeout: float
    ) -> Exchange:
        connection, uri, request_id = self._connection, dig(params, "uri"), None
        if (token := dig(params, "_meta", "progressToken")) is not None:
            caller.tags.append(token)
        if method == "subscriptions/listen":
            caller.tags.append(request_id := f"listen-{next(self._numbers)}")
        elif method == "logging/setLevel" and dig(params, "level") in LOG_LEVELS:
            # The server has one level, so it must be the lowest that any caller wants.
            caller.log_level = dig(params, "level")
            levels = [each.log_level for each in self._callers if each.log_level]
            params = {**(params or {}), "level": min(levels, key=LOG_LEVELS.index)}
        elif method == "resources/subscribe":
            caller.uris.append(uri)
        elif method == "resources/unsubscribe":
            caller.uris = [each for each in caller.uris if each != uri]
            if any(uri in other.uris for other in self._callers):
                # The server sees one subscriber, which the last to leave ends.
                return Exchange(Side.CLIENT, None, method, params, 0, outcome={})
        if method in MAY_ASK and not connection.handshake.modern:
            turn = Turn(caller, caller.has_answers, dig(params, "taskId"))
            async with self._turns.take(turn, timeout):
                return await connection.request(method, params, timeout=timeout)
        return await connection.request(method, params, timeout=timeout, request_id=request_id)

    @property
    def capabilities(self) -> JsonObject:
        return self._plan.answers.capabilities

    async def _answer(self, method: str, params: JsonObject) -> JsonObject | None:
        if method == ROOTS or self._is_starting:
            return await self._plan.answers.answer(method, params)
        turns = self._turns.claimants(params, self._fresh.transport.conversation)
        if not turns:
            return self._turns.refuse(method, params, self._plan.answers.action, self._name.text)
        if len({turn.caller for turn in turns}) > 1:  # they all rely on the answers of `open`
            return await self._plan.answers.answer(method, params)
        caller = turns[0].caller
        number = next(self._numbers)
        answer = caller.questions[number] = asyncio.get_running_loop().create_future()
        caller.mailbox.send("question", number, method, params)
        answered: JsonObject | Problem | None = await asyncio.shield(answer)
        if isinstance(answered, Problem):
            raise Failure(answered)
        return answered

    def on_frame(self, frame: Frame) -> None:
        for caller in self._callers:
            if caller.wants_frames:
                caller.mailbox.send("frame", frame)

    def on_notification(self, notification: JsonObject) -> None:
        params = notification.get("params")
        tags = [dig(params, "progressToken"), dig(params, "_meta", META_SUBSCRIPTION)]
        if notification["method"] == "notifications/cancelled":
            if self._is_starting:
                return  # a subscription goes on with the new server
            tags.append(dig(params, "requestId"))
        for caller in self._callers:
            if all(tag is None or tag in caller.tags for tag in tags):
                caller.mailbox.send("notification", notification)

    def warn(self, problem: Problem) -> None:
        if self._is_starting:
            self._new_warnings.append(problem)
        self._tell_all("warning", problem)

    def on_failure(self, problem: Problem) -> None:
        self._tell_all("ended", problem)

    def _tell_all(self, kind: str, problem: Problem) -> None:
        for caller in self._callers:
            caller.mailbox.send(kind, problem)


async def _cancel_requests(caller: Caller) -> None:
    requests = list(caller.requests.values())
    for request in requests:
        if not request.cancelling():
            request.cancel()
    await asyncio.gather(*requests, return_exceptions=True)


def _describe(connection: DirectConnection) -> JsonObject:
    target = connection.target
    if isinstance(target, HttpTarget):
        return {"transport": target.transport or "http", "url": mask_url(target.url)}
    return {
        "transport": "stdio",
        "command": connection.settings.secrets.mask_command(target.command),
    }


async def hold(descriptor: int) -> None:
    """`descriptor` is a socket to the `open` command, which sends the plan."""
    opener = await Mailbox.on(socket.socket(fileno=descriptor))
    if message := await opener.receive():
        await Holder(message[1], opener).run()
