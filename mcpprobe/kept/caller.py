"""The caller's side: a connection like any other, whose requests go through a holder."""

import asyncio
import itertools
import socket
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, cast

from mcpprobe import __version__
from mcpprobe.connect.observer import Observer
from mcpprobe.connect.reload.outputs import output_inodes
from mcpprobe.diagnose.hints import explain
from mcpprobe.kept.ipc import Mailbox, Plan, Welcome
from mcpprobe.kept.names import Name, known_names
from mcpprobe.model.problem import Cause, Failure, Problem, UsageError
from mcpprobe.model.spec import TOOLS_CHANGED, Handshake
from mcpprobe.model.target import Settings
from mcpprobe.text.jsontext import JsonObject
from mcpprobe.wire.conversation import Exchange

_WELCOME = 0
"""The number under which the welcome is awaited. Requests count on from it."""
_SECONDS_TO_CLOSE = 15
_MOST_SILENT_SECONDS, _SLACK = 12, 3


class KeptConnection:
    handshake: Handshake
    welcome: Welcome
    tool_changes = 0

    def __init__(
        self, name: Name, mailbox: Mailbox, settings: Settings, observer: Observer
    ) -> None:
        self.settings, self.observer = settings, observer
        self.ended: Problem | None = None
        self.on_restart: Callable[[Handshake | Problem], None] = lambda _: None
        self._name, self._mailbox = name, mailbox
        self._numbers = itertools.count(_WELCOME + 1)
        self._welcomed = asyncio.get_running_loop().create_future()
        self._awaited = {_WELCOME: self._welcomed}
        self._warned: set[Cause] = set()
        self._answering: set[asyncio.Task[None]] = set()
        self._silent_seconds = 0
        asyncio.get_running_loop().call_later(1, self._mind_the_holder)
        self.listening = asyncio.create_task(self._listen())

    async def welcomed(self) -> None:
        self.welcome = _unwrap(await self._welcomed)
        self.handshake = self.welcome.handshake
        self.settings = replace(self.settings, behaviour=self.welcome.answers.behaviour)
        self.settings.secrets.adopt(self.welcome.secrets)
        for warning in self.welcome.warnings:
            self._warn(warning)

    async def request(
        self, method: str, params: JsonObject | None = None, *, timeout: float | None = None
    ) -> Exchange:
        seconds = timeout or self.settings.timeout
        return cast(Exchange, await self._have_done(method, "request", method, params, seconds))

    async def refresh(self) -> None:
        if self.welcome.reloads:
            await self._have_done("connect", "refresh", self.settings.timeout)

    async def until_ended(self) -> None:
        """Raises Failure once the holder is gone."""
        await asyncio.wait([self.listening])
        _unwrap(self.ended, "watch")

    async def listen(self) -> bool:
        return bool(await self._have_done("watch", "listen"))

    async def _have_done(self, method: str, kind: str, *parts: object) -> Any:
        if self.ended:
            raise Failure(self.ended.during(method))
        number = next(self._numbers)
        outcome = self._awaited[number] = asyncio.get_running_loop().create_future()
        self._mailbox.send(kind, number, *parts)
        self.observer.on_wait(method)
        try:
            return _unwrap(await outcome, method)
        except asyncio.CancelledError:
            self._mailbox.send("cancel", number)
            raise
        finally:
            self.observer.on_wait(None)
            del self._awaited[number]

    def _mind_the_holder(self) -> None:
        """It gives a sign of life each second. Looks are counted, since we may be suspended too."""
        self._silent_seconds += 1
        if self._silent_seconds > min(self.settings.timeout, _MOST_SILENT_SECONDS) + _SLACK:
            self._end(self._name.stopped())
        else:
            asyncio.get_running_loop().call_later(1, self._mind_the_holder)

    async def _listen(self) -> None:
        while message := await self._mailbox.receive():
            self._silent_seconds = 0
            match message:
                case "outcome", number, outcome:
                    if (awaited := self._awaited.get(number)) and not awaited.done():
                        awaited.set_result(outcome)
                case "frame", frame:
                    self.observer.on_frame(frame)
                case "notification", notification:
                    self.tool_changes += notification["method"] == TOOLS_CHANGED
                    self.observer.on_notification(notification)
                case "warning", problem:
                    self._warn(problem)
                case "question", number, method, params:
                    self._answering.add(asyncio.create_task(self._answer(number, method, params)))
                case "restarted", outcome:
                    self.tool_changes += 1
                    if isinstance(outcome, Handshake):
                        self.handshake = outcome
                    self.on_restart(outcome)
                case "ended", problem:
                    self._end(problem)
        self._end(_holder_gone(self._name))

    async def _answer(self, number: int, method: str, params: JsonObject) -> None:
        try:
            self._mailbox.send(
                "answer", number, await self.settings.answerer.answer(method, params)
            )
        except Failure as failure:
            self._mailbox.send("answer", number, failure.problem)

    def _warn(self, problem: Problem) -> None:
        if problem.cause not in self._warned:
            self._warned.add(problem.cause)
            self.observer.warn(problem)

    def _end(self, problem: Problem) -> None:
        self.ended = self.ended or problem
        for awaited in self._awaited.values():
            if not awaited.done():
                awaited.set_result(self.ended)


def _unwrap(outcome: object, phase: str = "connect") -> Any:
    if isinstance(outcome, Problem):
        raise Failure(outcome.during(phase))
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _holder_gone(name: Name) -> Problem:
    message = f"The process that held {name} is gone, and the server's state with it."
    return explain(Cause.CONNECTION_FAILED, message, name=name.text)


def _why_absent(name: Name) -> Failure:
    if ending := name.noted().get("ended"):
        message = f"{name} has ended, and was not restarted. {ending['message']}"
        hint = f"Start afresh with: mcpprobe open {name.text} ..."
        return Failure(
            Problem(Cause[ending["cause"]], message, hint, "connect", ending["evidence"])
        )
    if name.socket.exists():
        return Failure(_holder_gone(name).during("connect"))
    hint = "mcpprobe servers lists the open ones, and mcpprobe open makes one."
    return UsageError(f"No connection called {name.text} is open.", hint)


async def _introduce(
    name: Name, connection: socket.socket, seconds: float, **more: object
) -> tuple[Mailbox, JsonObject]:
    mailbox = await Mailbox.on(connection)
    mailbox.introduce(**more)
    try:
        return mailbox, await asyncio.wait_for(mailbox.introduction(), seconds)
    except TimeoutError:
        raise Failure(name.stopped().during("connect")) from None


@asynccontextmanager
async def attach(
    name: Name, settings: Settings, observer: Observer, *, with_frames: bool, has_answers: bool
) -> AsyncIterator[KeptConnection]:
    if (connection := name.dial()) is None:
        raise _why_absent(name)
    wishes: JsonObject = {"frames": with_frames, "answers": has_answers, "outputs": output_inodes()}
    wishes["timeout"] = settings.timeout
    mailbox, theirs = await _introduce(name, connection, settings.timeout, **wishes)
    try:
        if not theirs:
            raise _why_absent(name)
        if (version := theirs.get("version")) != __version__:
            message = f"{name} is held by mcpprobe {version}, and this is {__version__}."
            raise UsageError(message, f"Run mcpprobe close {name.text}, and open it again.")
        kept = KeptConnection(name, mailbox, settings, observer)
        await kept.welcomed()
        yield kept
    finally:
        mailbox.close()


async def open_connection(plan: Plan, observer: Observer) -> Handshake:
    """Start a holder, and stay until its server has shaken hands or is gone again."""
    import subprocess

    ours, theirs = socket.socketpair()
    with theirs:
        # It holds none of our streams, so that `$(mcpprobe open ...)` returns.
        subprocess.Popen(
            [sys.executable, "-P", "-m", "mcpprobe.kept"],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    mailbox = await Mailbox.on(ours)
    mailbox.send("plan", plan)
    kept = KeptConnection(Name(plan.name), mailbox, plan.settings, observer)
    observer.on_wait("the handshake")
    try:
        await kept.welcomed()
    except Failure as failure:
        observer.on_failure(failure.problem)
        await asyncio.wait([kept.listening], timeout=_SECONDS_TO_CLOSE)
        raise
    finally:
        observer.on_wait(None)
        mailbox.close()
    return kept.handshake


async def close_all() -> None:
    """One holder that does not answer keeps no other from being closed."""
    closings = map(close_connection, known_names())
    for outcome in await asyncio.gather(*closings, return_exceptions=True):
        if isinstance(outcome, BaseException) and not isinstance(outcome, UsageError):
            raise outcome  # a UsageError says only that it has ended meanwhile


async def close_connection(name: Name) -> None:
    """Return once the server and the holder are gone."""
    if (connection := name.dial()) is None:
        if not (name.noted() or name.socket.exists()):
            raise _why_absent(name)
        name.claim()  # which clears what was left, unless a new holder has the name by now
        return
    mailbox, _ = await _introduce(name, connection, _SECONDS_TO_CLOSE, close=True)
    try:
        await asyncio.wait_for(mailbox.receive(), _SECONDS_TO_CLOSE)
    except TimeoutError:
        raise Failure(name.stopped()) from None
