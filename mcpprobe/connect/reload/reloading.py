"""A connection whose server is started again after an edit, for `--reload PATH`.

    async with reloading(target, settings, observer, reload, on_restart) as connection:
        client = Client(connection)
        await connection.refresh()  # before each command, so that it sees the new tools

`on_restart` gets the changed files, and the new Handshake or the Problem that came instead. It is a
plain function: to make requests, it starts a task. A first start that fails raises, as `connect`
does. Later, `refresh` and `request` raise that Problem until an edit fixes it, and `ended` stays
None. Each restart adds to `tool_changes`, and renews subscriptions and the log level.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from mcpprobe.connect.observer import Observer
from mcpprobe.connect.open import DirectConnection, new_connection
from mcpprobe.connect.reload.env_files import EnvFiles
from mcpprobe.diagnose.hints import explain
from mcpprobe.model.problem import Cause, Failure, Problem, UsageError
from mcpprobe.model.restart import Restart
from mcpprobe.model.spec import Handshake
from mcpprobe.model.target import Settings, StdioTarget, Target
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_object, as_text, dig
from mcpprobe.wire.conversation import Exchange

_POLL_SECONDS = 0.02
_SECONDS_TO_FOLLOW_UP = 2
_FOLLOW_UP_PARAMS = {"requestState", "inputResponses", "taskId", "cursor"}

OnRestart = Callable[[Restart], None]


@dataclass(frozen=True)
class Reload:
    paths: tuple[str, ...]
    env_files: EnvFiles
    ignored: tuple[str, ...]
    """The folders in which mcpprobe keeps its own files."""
    outputs: tuple[int, ...]
    """The inodes of the files that the command with `--reload` has open for writing."""
    pid: int
    """The id of that command's process."""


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
        from mcpprobe.connect.reload.builds import BuiltPrograms
        from mcpprobe.connect.reload.changes import Changes
        from mcpprobe.connect.reload.source_tree import SourceTree

        assert isinstance(target, StdioTarget)
        self.settings, self.observer = settings, observer
        self._target, self._on_restart = target, on_restart
        self._env_files = reload.env_files
        tree = SourceTree((*reload.paths, *reload.env_files.paths), target, reload.ignored)
        self._changes = Changes(tree, observer.warn)
        self._builds = BuiltPrograms(target, reload.paths)
        self._is_restart_requested = False
        self.ignore_outputs = self._changes.ignore_outputs
        self.ignore_written = self._changes.ignore_written
        self.ignore_outputs(reload.outputs, reload.pid)
        self._start_problem: Problem | None = None
        self._restart: asyncio.Task[None] | None = None
        self._earlier_tool_changes = self._in_flight = 0
        self._follow_ups: dict[str, float] = {}
        """For each unfinished task or call, how long a restart waits for its next request."""
        self._repeated_requests: dict[tuple[str, str], JsonObject | None] = {}
        """The subscriptions and the log level, which each new server is sent again."""
        self._listen_requests: set[asyncio.Task[Exchange]] = set()
        self.is_starting = False
        self.current = new_connection(settings, target, observer)

    @property
    def tool_changes(self) -> int:
        return self._earlier_tool_changes + self.current.tool_changes

    def stop_investigating(self) -> None:
        self.current.stop_investigating()

    async def refresh(self, timeout: float | None = None) -> None:
        """Return once the server runs what is on disk now. Raises Failure if it does not run."""
        self._changes.on_command()
        seconds = timeout or self.settings.timeout
        deadline = time.monotonic() + seconds
        # One restart is enough, or a server that writes as it starts would never be ready.
        generation = self._changes.generation
        is_stale = bool(self._changes.pending())
        while self._restart or is_stale:
            restart = self._restart_soon()
            while not (await asyncio.wait([restart], timeout=0.1))[0]:
                if not self.is_starting and time.monotonic() > deadline:
                    waited = words.duration(seconds)
                    message = f"The restart waited {waited} for an earlier call to finish."
                    raise Failure(explain(Cause.TIMEOUT, f"{message} Nothing was sent."))
            restart.result()
            is_stale = self._changes.generation == generation and bool(self._changes.pending())
        if problem := self._start_problem or self.current.ended:
            raise Failure(problem.during("connect"))

    def request_restart(self) -> None:
        """Start the server again even if no file has changed. `refresh` waits for that."""
        self._is_restart_requested = True
        self._restart_soon()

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
        """Send `subscriptions/listen` to each new server. A restart does not wait for it to end."""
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
        async for _ in self._changes.possible_changes(stop):
            while self._restart or self._in_flight:
                await asyncio.sleep(_POLL_SECONDS)
            if self._changes.should_restart_while_idle():
                self._restart_soon()

    def _restart_soon(self) -> "asyncio.Task[None]":
        self._restart = self._restart or asyncio.create_task(self._replace_server())
        return self._restart

    async def _replace_server(self) -> None:
        try:
            while self._in_flight or time.monotonic() < max(self._follow_ups.values(), default=0):
                await asyncio.sleep(_POLL_SECONDS)
            changed = self._changes.pending()
            if not (changed or self._is_restart_requested):  # A new file has gone again.
                return
            self.is_starting = True
            self._follow_ups.clear()
            for listen in self._listen_requests:
                listen.cancel()
            await asyncio.gather(*self._listen_requests, return_exceptions=True)
            await self.current.close()
            changed = await self._changes.take() or changed
            self._start_problem = self._renew_connection() or await self.start()
        finally:
            self._restart, self.is_starting = None, False
            self._is_restart_requested = False
        outcome, stale = self._start_problem or self.handshake, self._builds.stale_program(changed)
        self._on_restart(Restart(tuple(sorted(changed)), outcome, stale))

    def _renew_connection(self) -> Problem | None:
        try:
            env = self._env_files.environment(self.settings.secrets)
        except UsageError as failure:
            return failure.problem
        self.observer.on_new_secrets()
        self._earlier_tool_changes = self.tool_changes + 1
        self.current = new_connection(self.settings, replace(self._target, env=env), self.observer)
        return None

    async def start(self) -> Problem | None:
        problem = await self._handshake()
        self._changes.on_started()
        return problem

    async def _handshake(self) -> Problem | None:
        try:
            await self.current.open()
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
        self.current.wire.flush_warnings()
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
