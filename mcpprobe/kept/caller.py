"""The caller's side: a connection like any other, whose requests go through a holder."""

import asyncio
import itertools
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, cast

from mcpprobe import __version__, files
from mcpprobe.connect.observer import Observer
from mcpprobe.connect.reload.outputs import output_inodes
from mcpprobe.diagnose.hints import explain
from mcpprobe.kept.ipc import ATTACH_REQUEST, Channel, ConnectionInfo
from mcpprobe.kept.names import ConnectionName
from mcpprobe.model.problem import Cause, Failure, Problem, UsageError
from mcpprobe.model.spec import TOOLS_CHANGED, Handshake
from mcpprobe.model.target import Settings
from mcpprobe.text.jsontext import JsonObject
from mcpprobe.wire.conversation import Exchange

_MAX_SILENT_SECONDS, _SECONDS_OF_GRACE = 12, 3
_PROCESS_TAG = os.urandom(8).hex()
"""A process id alone may be used again, or be that of a process in another container."""


class KeptConnection:
    """Sends a command's requests to a holder, and passes on the events that come back."""

    handshake: Handshake
    info: ConnectionInfo
    tool_changes = 0

    def __init__(
        self, name: ConnectionName, channel: Channel, settings: Settings, observer: Observer
    ) -> None:
        self.settings, self.observer = settings, observer
        self.ended: Problem | None = None
        self._name, self._channel = name, channel
        self._numbers = itertools.count(ATTACH_REQUEST + 1)
        self._attached = asyncio.get_running_loop().create_future()
        self._pending = {ATTACH_REQUEST: self._attached}
        self._warned: set[Cause] = set()
        self._answering: set[asyncio.Task[None]] = set()
        self._silent_seconds = 0
        asyncio.get_running_loop().call_later(1, self._check_heartbeat)
        self.receiving = asyncio.create_task(self._receive_messages())

    async def wait_until_attached(self) -> None:
        self.info = _unwrap(await self._attached)
        self.handshake = self.info.handshake
        if behaviour := self.info.answers.behaviour:
            from mcpprobe.as_host import HostSettings

            self.settings = HostSettings.of(behaviour, self.settings)
        for warning in self.info.warnings:
            self._warn(warning)

    async def request(
        self, method: str, params: JsonObject | None = None, *, timeout: float | None = None
    ) -> Exchange:
        seconds = timeout or self.settings.timeout_for(method)
        return cast(Exchange, await self._ask_holder(method, "request", method, params, seconds))

    @property
    def reloads(self) -> bool:
        return self.info.reloads

    def stop_investigating(self) -> None:
        """Other callers share the connection, and still want their failures looked into."""

    async def refresh(self) -> None:
        if self.reloads:
            await self._ask_holder("connect", "refresh", self.settings.timeout)

    async def listen(self) -> bool:
        return bool(await self._ask_holder("watch", "listen"))

    async def _ask_holder(self, method: str, kind: str, *parts: object) -> Any:
        if self.ended:
            raise Failure(self.ended.during(method))
        number = next(self._numbers)
        outcome = self._pending[number] = asyncio.get_running_loop().create_future()
        self._channel.send(kind, number, *parts)
        self.observer.on_wait(method)
        try:
            return _unwrap(await outcome, method)
        except asyncio.CancelledError:
            self._channel.send("cancel", number)
            raise
        finally:
            self.observer.on_wait(None)
            del self._pending[number]

    def _check_heartbeat(self) -> None:
        """The holder sends a heartbeat each second. We count checks, as we too may be suspended."""
        self._silent_seconds += 1
        limit = min(self.settings.timeout, _MAX_SILENT_SECONDS) + _SECONDS_OF_GRACE
        if self._silent_seconds > limit:
            self._end(self._name.unresponsive())
        else:
            asyncio.get_running_loop().call_later(1, self._check_heartbeat)

    async def _receive_messages(self) -> None:
        while message := await self._channel.receive():
            self._silent_seconds = 0
            match message:
                case "outcome", number, outcome:
                    if isinstance(outcome, ConnectionInfo):  # The next frames need its secrets.
                        self.settings.secrets.adopt(outcome.secrets)
                    if (pending := self._pending.get(number)) and not pending.done():
                        pending.set_result(outcome)
                case "frame", frame:
                    self.observer.on_frame(frame)
                case "notification", notification:
                    self.tool_changes += notification["method"] == TOOLS_CHANGED
                    self.observer.on_notification(notification)
                case "warning", problem:
                    self._warn(problem)
                case "question", number, method, params:
                    self._answering.add(asyncio.create_task(self._answer(number, method, params)))
                case "secrets", secrets:
                    self.settings.secrets.adopt(secrets)
                case "restarted", restart:
                    self.tool_changes += 1
                    if isinstance(restart.outcome, Handshake):
                        self.handshake = restart.outcome
                    self.observer.on_restart(restart)
                case "ended", problem:
                    self._end(problem)
        self._end(_holder_gone(self._name))

    async def _answer(self, number: int, method: str, params: JsonObject) -> None:
        try:
            self._channel.send(
                "answer", number, await self.settings.answerer.answer(method, params)
            )
        except Failure as failure:
            self._channel.send("answer", number, failure.problem)

    def _warn(self, problem: Problem) -> None:
        if problem.cause not in self._warned:
            self._warned.add(problem.cause)
            self.observer.warn(problem)

    def _end(self, problem: Problem) -> None:
        self.ended = self.ended or problem
        for pending in self._pending.values():
            if not pending.done():
                pending.set_result(self.ended)


def _unwrap(outcome: object, phase: str = "connect") -> Any:
    if isinstance(outcome, Problem):
        raise Failure(outcome.during(phase))
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _holder_gone(name: ConnectionName) -> Problem:
    message = f"The process that held {name} is gone, and the server's state with it."
    return explain(Cause.CONNECTION_FAILED, message, name=name.text)


def not_open_failure(name: ConnectionName) -> Failure:
    if ending := name.read_record().get("ended"):
        message = f"{name} has ended, and was not restarted. {ending['message']}"
        hint = f"Start afresh with: mcpprobe open {name.text} ..."
        return Failure(
            Problem(Cause[ending["cause"]], message, hint, "connect", ending["evidence"])
        )
    if name.socket.exists():
        return Failure(_holder_gone(name).during("connect"))
    hint = "mcpprobe servers lists the open ones, and mcpprobe open makes one."
    return UsageError(f"No connection called {name.text} is open.", hint)


async def exchange_headers(
    name: ConnectionName, connection: socket.socket, seconds: float, **fields: object
) -> tuple[Channel, JsonObject]:
    channel = await Channel.open(connection)
    channel.send_header(**fields)
    try:
        return channel, await asyncio.wait_for(channel.read_header(), seconds)
    except TimeoutError:
        raise Failure(name.unresponsive().during("connect")) from None


@asynccontextmanager
async def attach(
    name: ConnectionName,
    settings: Settings,
    observer: Observer,
    *,
    with_frames: bool = False,
    is_tracing: bool = False,
    has_answers: bool = False,
) -> AsyncIterator[KeptConnection]:
    if (connection := name.connect()) is None:
        raise not_open_failure(name)
    header: JsonObject = {"frames": with_frames, "traces": is_tracing, "answers": has_answers}
    header |= {"pid": os.getpid(), "outputs": output_inodes(), "planned": files.planned_outputs}
    header |= {"timeout": settings.timeout, "process": f"{os.getpid()}-{_PROCESS_TAG}"}
    channel, holder_header = await exchange_headers(name, connection, settings.timeout, **header)
    try:
        if not holder_header:
            raise not_open_failure(name)
        if (version := holder_header.get("version")) != __version__:
            message = f"{name} is held by mcpprobe {version}, and this is {__version__}."
            raise UsageError(message, f"Run mcpprobe close {name.text}, and open it again.")
        kept = KeptConnection(name, channel, settings, observer)
        await kept.wait_until_attached()
        yield kept
    finally:
        channel.close()
