"""The background process that holds one connection and serves its callers."""

import asyncio
import itertools
import signal
import socket
import sys
import time
from collections import deque
from collections.abc import Awaitable

from mcpprobe import __version__
from mcpprobe.connect.observer import Observer
from mcpprobe.connect.open import DirectConnection
from mcpprobe.connect.open_files import MOST_REQUESTS, make_room_for_requests
from mcpprobe.connect.shared import Caller, SharedConnection
from mcpprobe.diagnose.hints import explain, restate
from mcpprobe.kept.frame_router import FrameRouter
from mcpprobe.kept.ipc import ATTACH_REQUEST, Channel, ConnectionInfo
from mcpprobe.kept.names import ConnectionName
from mcpprobe.kept.open_close import HolderConfig
from mcpprobe.model.problem import Cause, Failure, Problem, UsageError
from mcpprobe.model.restart import Restart
from mcpprobe.model.spec import LOG_LEVELS, META_SUBSCRIPTION
from mcpprobe.model.target import HttpTarget
from mcpprobe.secrets.registry import mask_url
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, dig
from mcpprobe.wire.conversation import Exchange, Side
from mcpprobe.wire.frames import Frame

assert sys.platform != "win32"

_POLL_SECONDS = 0.1
_MAX_TAGS = 1000


class SocketCaller(Caller):
    """A command that is attached to the holder. Its questions go to it over the socket."""

    def __init__(self, channel: Channel, header: JsonObject) -> None:
        self.process = str(header.get("process"))
        """A shell and its lines attach separately, but are one process with one trace."""
        self.channel, self.wants_frames = channel, bool(header.get("frames"))
        self.has_answers, self.is_tracing = bool(header.get("answers")), bool(header.get("traces"))
        self.log_level: str | None = None
        self.requests: dict[int, asyncio.Task[None]] = {}
        self.questions: dict[int, asyncio.Future[JsonObject | Problem | None]] = {}
        self.tags: deque[Json] = deque(maxlen=_MAX_TAGS)
        """The progress tokens and subscription ids that mark a notification as this caller's."""
        self.uris: list[Json] = []
        """The resources that it has subscribed to, before 2026-07-28."""
        self._question_numbers = itertools.count()

    async def answer(self, method: str, params: JsonObject) -> JsonObject | None:
        number = next(self._question_numbers)
        pending = self.questions[number] = asyncio.get_running_loop().create_future()
        self.channel.send("question", number, method, params)
        answer: JsonObject | Problem | None = await asyncio.shield(pending)
        if isinstance(answer, Problem):
            raise Failure(answer)
        return answer

    async def cancel_requests(self) -> None:
        requests = list(self.requests.values())
        for request in requests:
            if not request.cancelling():
                request.cancel()
        await asyncio.gather(*requests, return_exceptions=True)


class Holder(Observer):
    """Serves a shared connection on a socket, and passes what happens on it to the callers."""

    def __init__(self, config: HolderConfig, opener: Channel) -> None:
        self._config, self._name = config, ConnectionName(config.name)
        self._shared = SharedConnection(
            config.answers, config.answers.action, answers_at_start=True, kept_name=self._name.text
        )
        self._opener = SocketCaller(opener, {"process": "opener", "frames": True})
        self._callers = [self._opener]
        self._frames = FrameRouter(self._send_frame)
        self._frames.add(self._opener.process)
        self._numbers = itertools.count()
        self._warnings: list[Problem] = []
        """The warnings from the start of the server that runs now. Each new caller gets them."""
        self._new_warnings: list[Problem] = []
        """The warnings of a server that is still starting."""
        self._is_open = self._is_closing = False
        self._last_used = time.monotonic()
        self._session_lost: Problem | None = None
        self._unreported_restart: Restart | None = None
        """The latest restart, if no caller was there to be told of it."""
        self._closers: list[Channel] = []
        """The channels of `close` commands stay open, so that they see this process exit."""

    async def run(self) -> None:
        serving = asyncio.create_task(self._serve(self._opener))
        holding = asyncio.create_task(self._hold())
        serving.add_done_callback(lambda _: self._is_open or holding.cancel())
        for number in (signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self._close)
        self._send_heartbeat()
        try:
            await holding
        except Failure as failure:
            self._broadcast("ended", failure.problem)
        except Exception as bug:
            self._opener.channel.send(
                "outcome", ATTACH_REQUEST, RuntimeError(f"in the holder: {bug!r}")
            )

    async def _hold(self) -> None:
        if not self._name.claim():
            hint = f"Use -s {self._name}, or run mcpprobe close {self._name.text} first."
            raise UsageError(f"A connection called {self._name.text} is already open.", hint)
        config, settings = self._config, self._config.settings
        # `bench` may open many requests through this connection.
        if isinstance(config.target, HttpTarget):
            make_room_for_requests(MOST_REQUESTS)
        async with self._shared.open(
            config.target, settings, self, config.reload, self._on_restart
        ):
            self._name.write_record(_describe(self._shared.current))
            listener = await asyncio.start_unix_server(self._accept, sock=self._name.listen())
            self._is_open = True
            self._warnings, self._new_warnings = self._new_warnings, []
            self._send_info(self._opener)
            ending = await self._wait_for_end()
            # The record is written before the socket goes, so that a caller always finds one.
            if ending:
                details = {"message": ending.message, "evidence": ending.evidence}
                self._name.write_record(
                    {"ended": {"cause": ending.cause.name, **settings.secrets.mask(details)}}
                )
                self._name.socket.unlink(missing_ok=True)
            else:
                self._name.remove_files()
            listener.close()
            closed = explain(
                Cause.CONNECTION_FAILED, f"{self._name} was closed.", name=self._name.text
            )
            self._broadcast("ended", ending or closed)
            for caller in list(self._callers):
                await caller.cancel_requests()

    @property
    def _is_starting(self) -> bool:
        return not self._is_open or self._shared.is_starting

    def on_new_secrets(self) -> None:
        self._broadcast("secrets", self._config.settings.secrets)

    def _on_restart(self, restart: Restart) -> None:
        self._warnings, self._new_warnings = self._new_warnings, []
        self._unreported_restart = None if self._callers else restart
        self._broadcast("restarted", restart)

    async def _refresh(self, timeout: float) -> Problem | None:
        try:
            if self._shared.reloading:
                await self._shared.reloading.refresh(timeout)
        except Failure as failure:
            return failure.problem
        return None

    async def _wait_for_end(self) -> Problem | None:
        """Return why the connection ends, or None if it was closed or its socket was deleted."""
        while not self._is_closing and self._name.socket.exists():
            await asyncio.sleep(_POLL_SECONDS)
            if ending := self._shared.connection.ended or self._session_lost:
                return ending
            if self._callers:
                self._last_used = time.monotonic()
            if time.monotonic() - self._last_used > self._config.idle_seconds:
                message = f"It was idle for {words.duration(self._config.idle_seconds)}."
                return explain(Cause.CONNECTION_FAILED, message)
        return None

    def _send_heartbeat(self) -> None:
        for caller in self._callers:
            caller.channel.send("alive")
        asyncio.get_running_loop().call_later(1, self._send_heartbeat)

    def _close(self) -> None:
        self._is_closing = True

    async def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        channel = Channel(reader, writer)
        header = await channel.read_header()
        channel.send_header()
        if header.get("close"):
            self._closers.append(channel)
            self._close()
        elif header.get("version") == __version__:
            caller = SocketCaller(channel, header)
            self._callers.append(caller)
            attached_at = time.time()
            if self._shared.reloading:
                self._shared.reloading.ignore_outputs(
                    header["outputs"], header["pid"], header["planned"]
                )
                channel.send("secrets", self._config.settings.secrets)
            if restart := self._unreported_restart:
                self._unreported_restart = None
                channel.send("restarted", restart)
            problem = await self._refresh(header.get("timeout", 0))
            self._shared.repeat_warnings()
            is_usable = self._send_info(caller, problem)
            # A caller that is refused gets no secrets, and so could not mask the frames.
            if caller.wants_frames and is_usable:
                self._frames.add(caller.process, attached_at)
            await self._serve(caller)
        else:
            channel.close()

    def _send_info(self, caller: SocketCaller, problem: Problem | None = None) -> bool:
        """Send the info or else why the connection cannot be used, and say whether it can."""
        info = ConnectionInfo(
            self._shared.connection.handshake,
            self._config.answers,
            self._config.settings.secrets,
            self._warnings,
            reloads=bool(self._config.reload),
        )
        problem = problem or self._shared.connection.ended or self._session_lost
        caller.channel.send("outcome", ATTACH_REQUEST, problem or info)
        return problem is None

    async def _serve(self, caller: SocketCaller) -> None:
        while message := await caller.channel.receive():
            match message:
                case "request", number, *request:
                    work = self._request(caller, *request)
                    caller.requests[number] = asyncio.create_task(self._relay(caller, number, work))
                case "refresh", number, timeout:
                    relaying = self._relay(caller, number, self._refresh(timeout))
                    caller.requests[number] = asyncio.create_task(relaying)
                case "listen", number:
                    caller.channel.send("outcome", number, await self._shared.connection.listen())
                case "cancel", number if number in caller.requests:
                    caller.requests[number].cancel()
                case "answer", number, answer if number in caller.questions:
                    caller.questions.pop(number).set_result(answer)
        self._callers.remove(caller)
        if not any(each.process == caller.process for each in self._callers):
            self._frames.remove(caller.process)
        self._last_used = time.monotonic()
        caller.channel.close()
        for question in caller.questions.values():
            question.set_result(None)
        await caller.cancel_requests()

    async def _relay(self, caller: SocketCaller, number: int, work: Awaitable[object]) -> None:
        outcome: object
        try:
            outcome = await work
        except Failure as failure:
            outcome = problem = failure.problem
            if problem.cause is Cause.SESSION_LOST:  # The server's state is lost with the session.
                name = self._name.text
                outcome = restate(problem, Cause.CONNECTION_FAILED, problem.message, name=name)
                self._session_lost = outcome
        except Exception as bug:
            outcome = RuntimeError(f"in the holder: {bug!r}")
        finally:
            del caller.requests[number]
        self._shared.flush_warnings()
        caller.channel.send("outcome", number, outcome)

    async def _request(
        self, caller: SocketCaller, method: str, params: JsonObject | None, timeout: float | None
    ) -> Exchange:
        uri, request_id = dig(params, "uri"), None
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
                # The server sees one subscription, which ends when the last caller leaves it.
                return Exchange(Side.CLIENT, None, method, params, 0, outcome={})
        return await self._shared.request(caller, method, params, timeout, request_id)

    def on_frame(self, frame: Frame) -> None:
        if self._is_starting:
            self._frames.route_opening(frame)
            return
        caller, conversation = self._shared.sole_caller, self._shared.current.wire.conversation
        process = caller.process if isinstance(caller, SocketCaller) else None
        self._frames.route(frame, process, conversation.unanswered_methods)

    def _send_frame(self, process: str, frame: Frame) -> None:
        for caller in self._callers:
            if caller.process == process and caller.wants_frames:
                caller.channel.send("frame", frame)
                return

    def on_notification(self, notification: JsonObject) -> None:
        params = notification.get("params")
        tags = [dig(params, "progressToken"), dig(params, "_meta", META_SUBSCRIPTION)]
        if notification["method"] == "notifications/cancelled":
            if self._is_starting:
                return  # The subscription goes on with the new server.
            tags.append(dig(params, "requestId"))
        told = [c for c in self._callers if all(tag is None or tag in c.tags for tag in tags)]
        if notification["method"] != "notifications/message":  # A log may be about any request.
            for process in {caller.process for caller in told}:
                self._frames.share_latest(process)
        for caller in told:
            caller.channel.send("notification", notification)

    def warn(self, problem: Problem) -> None:
        if self._is_starting:
            self._new_warnings.append(problem)
        self._broadcast("warning", problem)

    def on_failure(self, problem: Problem) -> None:
        self._broadcast("ended", problem)

    def _broadcast(self, kind: str, content: object) -> None:
        for caller in self._callers:
            caller.channel.send(kind, content)


def _describe(connection: DirectConnection) -> JsonObject:
    target = connection.target
    if isinstance(target, HttpTarget):
        return {"transport": target.transport or "http", "url": mask_url(target.url)}
    return {
        "transport": "stdio",
        "command": connection.settings.secrets.mask_command(target.command),
    }


async def hold(descriptor: int) -> None:
    """Run a holder. `descriptor` is a socket on which the `open` command sends the config."""
    opener = await Channel.open(socket.socket(fileno=descriptor))
    if message := await opener.receive():
        await Holder(message[1], opener).run()
