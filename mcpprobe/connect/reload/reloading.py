"""A connection whose server is started again after an edit, for `--reload PATH`.

    reload = Reload.of(paths, target, ignored=[trace_file])  # raises UsageError
    async with reloading(target, settings, observer, reload, on_restart) as connection:
        client = Client(connection)
        await connection.refresh()  # before each command, so that it sees the new tools

`on_restart` gets the new Handshake, or the Problem that kept the new code from starting. It is a
plain function: to make requests, it starts a task. A first start that fails raises, as `connect`
does. Later, `refresh` and `request` raise that Problem until an edit mends it, and `ended` stays
None. Each restart adds to `tool_changes`, and renews subscriptions and the log level.
"""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from mcpprobe.connect.direct import DirectConnection
from mcpprobe.connect.observer import Observer
from mcpprobe.connect.opening import new_connection
from mcpprobe.connect.reload.outputs import output_inodes
from mcpprobe.diagnose.hints import explain
from mcpprobe.model.answerer import MAY_ASK
from mcpprobe.model.problem import Cause, Failure, Problem, UsageError
from mcpprobe.model.spec import Handshake
from mcpprobe.model.target import Settings, StdioTarget, Target
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_object, as_text, dig
from mcpprobe.wire.conversation import Exchange

_SECONDS_OF_QUIET, _SECONDS_OF_QUIET_IN_DOUBT = 0.05, 0.5
_POLL_SECONDS = 0.02
_SECONDS_TO_FOLLOW_UP = 2
_MAX_STARTS = 5
_FOLLOW_UP_PARAMS = {"requestState", "inputResponses", "taskId", "cursor"}

OnRestart = Callable[[Handshake | Problem], None]


@dataclass(frozen=True)
class Reload:
    paths: tuple[str, ...]
    ignored: tuple[str, ...] = ()
    """Files that mcpprobe itself writes."""
    outputs: tuple[int, ...] = ()
    """The inodes of the files that mcpprobe has open for writing."""

    @classmethod
    def of(
        cls, paths: Sequence[str], target: Target, ignored: Sequence[str | None] = ()
    ) -> "Reload":
        if not isinstance(target, StdioTarget):
            message = "--reload restarts a server that mcpprobe starts, and this one has a URL."
            raise UsageError(message, "Give the server's command after --.")
        for path in paths:
            if not os.path.exists(path):
                raise UsageError(f"--reload takes a file or a folder, and there is no {path}.")
        return cls(tuple(paths), tuple(filter(None, ignored)), tuple(output_inodes()))


class ReloadingConnection:
    handshake: Handshake
    """The handshake of the last server that started."""
    current: DirectConnection
    """The connection to the server that runs now."""
    ended: Problem | None = None
    reloads = True

    def __init__(
        self,
        target: Target,
        settings: Settings,
        observer: Observer,
        reload: Reload,
        on_restart: OnRestart,
    ) -> None:
        from mcpprobe.connect.reload.edits import Edits
        from mcpprobe.connect.reload.source_tree import SourceTree

        assert isinstance(target, StdioTarget)
        self.settings, self.observer = settings, observer
        self._target, self._on_restart = target, on_restart
        self._edits = Edits(SourceTree(reload.paths, target, reload.ignored), observer.warn)
        self.ignore_outputs = self._edits.ignore_outputs
        self.ignore_outputs(reload.outputs)
        self._start_problem: Problem | None = None
        self._restart: asyncio.Task[None] | None = None
        self._earlier_tool_changes = self._in_flight = 0
        self._follow_ups: dict[str, float] = {}
        """For each unfinished task or call, how long a restart waits for its next request."""
        self._repeated_requests: dict[tuple[str, str], JsonObject | None] = {}
        """The subscriptions and the log level, which each new server is sent again."""
        self._listen_requests: set[asyncio.Task[Exchange]] = set()
        self.is_starting = False
        self.current = new_connection(target, settings, observer)

    @property
    def tool_changes(self) -> int:
        return self._earlier_tool_changes + self.current.tool_changes

    def stop_investigating(self) -> None:
        self.current.stop_investigating()

    async def refresh(self, timeout: float | None = None) -> None:
        """Return once the server runs what is on disk now. Raises Failure if it does not run."""
        self._edits.on_command()
        seconds = timeout or self.settings.timeout
        deadline = time.monotonic() + seconds
        while self._restart or self._edits.pending():
            restart = self._restart_soon()
            while not (await asyncio.wait([restart], timeout=0.1))[0]:
                if not self.is_starting and time.monotonic() > deadline:
                    message = f"A call on the old code ran for another {words.duration(seconds)}."
                    raise Failure(explain(Cause.TIMEOUT, f"{message} Nothing was sent."))
            restart.result()
            if self._edits.pending() and time.monotonic() > deadline:
                message = "The files under --reload change faster than the server starts."
                raise Failure(explain(Cause.TIMEOUT, f"{message} Nothing was sent."))
        if problem := self._start_problem or self.current.ended:
            raise Failure(problem.during("connect"))

    async def listen(self) -> bool:
        return True

    async def request(
        self,
        method: str,
        params: JsonObject | None = None,
        *,
        timeout: float | None = None,
        request_id: str | None = None,
    ) -> Exchange:
        if method == "subscriptions/listen":
            return await self._keep_listening(params, timeout, request_id)
        if method == "resources/unsubscribe":
            self._repeated_requests.pop(("resources/subscribe", as_text(dig(params, "uri"))), None)
        if (
            self.is_starting
            or self._start_problem
            or not _FOLLOW_UP_PARAMS & as_object(params).keys()
        ):
            await self.refresh(timeout)
        self._follow_ups.pop(as_text(dig(params, "taskId")), None)
        self._in_flight += 1
        try:
            exchange = await self.current.request(
                method, params, timeout=timeout, request_id=request_id
            )
        finally:
            self._in_flight -= 1
            if method in MAY_ASK or method.startswith("tasks/"):
                self._edits.on_call_ended()
        if method in ("resources/subscribe", "logging/setLevel"):
            self._repeated_requests[method, as_text(dig(params, "uri"))] = params
        self._expect_follow_up(exchange.result)
        return exchange

    def _expect_follow_up(self, result: JsonObject) -> None:
        task = as_object(result.get("task")) or result
        is_unfinished = "taskId" in task and task.get("status") in ("working", "input_required")
        if is_unfinished or result.get("resultType") == "input_required":
            ms = task.get("pollIntervalMs") or task.get("pollInterval")
            seconds = _SECONDS_TO_FOLLOW_UP + (min(ms, 60_000) / 1000 if type(ms) is int else 0)
            self._follow_ups[as_text(task.get("taskId"))] = time.monotonic() + seconds

    async def _keep_listening(
        self, params: JsonObject | None, timeout: float | None, request_id: str | None
    ) -> Exchange:
        """This request never ends, so no restart waits for it. Each new server gets it."""
        await self.refresh()
        while True:
            current = self.current
            request = asyncio.create_task(
                current.request(
                    "subscriptions/listen", params, timeout=timeout, request_id=request_id
                )
            )
            self._listen_requests.add(request)
            try:
                await asyncio.wait([request])
            finally:
                self._listen_requests.discard(request)
                request.cancel()
                await asyncio.wait([request])
            if not request.cancelled() and not (request.exception() and current.ended):
                return request.result()
            while self.current is current or self.is_starting or self._start_problem:
                await asyncio.sleep(_POLL_SECONDS)

    async def follow_edits(self, stop: asyncio.Event) -> None:
        async for _ in self._edits.possible_changes(stop):
            while self._restart or self._in_flight:
                await asyncio.sleep(_POLL_SECONDS)
            if self._edits.should_restart():
                self._restart_soon()

    def _restart_soon(self) -> "asyncio.Task[None]":
        self._restart = self._restart or asyncio.create_task(self._replace_server())
        return self._restart

    async def _replace_server(self) -> None:
        try:
            while self._in_flight or time.monotonic() < max(self._follow_ups.values(), default=0):
                await asyncio.sleep(_POLL_SECONDS)
            if not self._edits.pending():  # The call that just ended made the change.
                return
            self.is_starting = True
            self._follow_ups.clear()
            for listen in self._listen_requests:
                listen.cancel()
            await asyncio.gather(*self._listen_requests, return_exceptions=True)
            await self._reset_connection(_SECONDS_OF_QUIET)
            self._start_problem = await self.start()
        finally:
            self._restart, self.is_starting = None, False
        self._on_restart(self._start_problem or self.handshake)

    async def _reset_connection(self, seconds_of_quiet: float) -> None:
        await self.current.close()
        await self._edits.settle(seconds_of_quiet)
        self._earlier_tool_changes = self.tool_changes + 1
        self.current = new_connection(self._target, self.settings, self.observer)

    async def start(self) -> Problem | None:
        """Start the server, and start it again if a file was saved in the meantime."""
        changes_by_start: list[set[str]] = []
        while True:
            problem = await self._handshake()
            changed = self._edits.changed_during_start(changes_by_start)
            changes_by_start.append(changed)
            if not changed or len(changes_by_start) == _MAX_STARTS:
                return problem
            await self._reset_connection(_SECONDS_OF_QUIET_IN_DOUBT)

    async def _handshake(self) -> Problem | None:
        try:
            await self.current.perform_handshake()
        except Failure as failure:
            problem = await self.current.diagnose_failure(failure.problem)
            await self.current.close()
            return problem
        self.handshake = self.current.handshake
        for (method, _), params in list(self._repeated_requests.items()):
            try:
                await self.current.request(method, params)
            except Failure as failure:
                self.observer.warn(failure.problem)
        self.current.transport.flush_warnings()
        return None

    async def close(self) -> None:
        if restart := self._restart:
            restart.cancel()
            await asyncio.wait([restart])
        await self.current.close()


@asynccontextmanager
async def reloading(
    target: Target, settings: Settings, observer: Observer, reload: Reload, on_restart: OnRestart
) -> AsyncIterator[ReloadingConnection]:
    connection = ReloadingConnection(target, settings, observer, reload, on_restart)
    try:
        if problem := await connection.start():
            observer.on_failure(problem)
            raise Failure(problem)
        stop = asyncio.Event()
        following = asyncio.create_task(connection.follow_edits(stop))
        try:
            yield connection
        finally:
            stop.set()  # Cancelling alone would wait seconds for the watcher's thread.
            following.cancel()
            await asyncio.wait([following])
    finally:
        await connection.close()
