"""The life of one SDK transport, with a session on it."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any

from mcpprobe.connect.dispatcher import Dispatcher
from mcpprobe.connect.observer import Observer
from mcpprobe.connect.stdio.stdin_pipe import StdinGauge
from mcpprobe.diagnose.wording import to_problem
from mcpprobe.model.problem import Cause, Failure, Problem
from mcpprobe.model.target import HttpTarget, Settings, Target
from mcpprobe.wire import flaws
from mcpprobe.wire.conversation import TICK, Exchange
from mcpprobe.wire.frames import FrameKind
from mcpprobe.wire.http_conversation import HttpConversation
from mcpprobe.wire.stdio_conversation import StdioConversation

_SECONDS_TO_DRAIN = 0.5
_SECONDS_FOR_STREAM = 1
_SECONDS_FOR_STDERR = 0.025
# So that a long batch of failures is not slowed, those waits get a share of the time and no more.
_FREE_SECONDS, _SHARE_OF_TIME = 0.2, 0.02


class Transport(Dispatcher):
    """The SDK's context managers live in a task of their own, so any task may close them."""

    def __init__(
        self, target: Target, settings: Settings, observer: Observer, *, investigates: bool = False
    ) -> None:
        """`investigates` spends time, and pings, on a request that fails."""
        self.stdin = StdinGauge()
        self.greeted_at: float | None = None
        self.end_was_told = False
        self._investigates = investigates
        self._born, self._seconds_for_stderr = time.monotonic(), 0.0
        self._is_http = isinstance(target, HttpTarget)
        conversation = HttpConversation() if self._is_http else StdioConversation()
        super().__init__(conversation, target, settings, observer)
        self._may_hang = isinstance(target, HttpTarget) and target.transport == "sse"
        self._closing = asyncio.Event()
        self._listening: asyncio.Task[None] | None = None
        self._life = asyncio.create_task(self._live())
        self._life.add_done_callback(lambda _: self.session_ready.set())

    def _streams(self) -> AbstractAsyncContextManager[tuple[Any, Any]]:
        if isinstance(self._target, HttpTarget):
            from mcpprobe.connect.http.clients import Remote, TappedNetwork
            from mcpprobe.connect.http.sdk_transports import http_client, open_http

            remote = Remote(self._target, self._settings, self._observer)
            self.http = http_client(remote, TappedNetwork(remote, self.emit), self)
            return open_http(self._target, self.http)
        from mcpprobe.connect.stdio.launch import open_stdio

        return open_stdio(
            self._target, self._settings.max_message_size, self.pipes, self.emit, self.stdin
        )

    async def _look_into(self, exchange: Exchange, problem: Problem, seconds: float) -> Problem:
        self.end_was_told |= problem.cause is Cause.SERVER_EXITED
        talk, flaw = self.conversation, exchange.outcome
        if not (self._investigates and isinstance(talk, StdioConversation)):
            return problem
        if isinstance(flaw, flaws.RpcError):
            await self._await_stderr(exchange)
            flaw = flaw._replace(stderr=b"\n".join(exchange.stderr))
        elif isinstance(flaw, flaws.Cancelled) and problem.cause is Cause.TIMEOUT:
            from mcpprobe.connect.stdio.timeout_probe import investigate

            flaw = talk.unanswered(exchange, seconds)
            flaw = flaw._replace(findings=await investigate(self, exchange))
            self.emit(FrameKind.FINDINGS, request=exchange.id, **flaw.findings._asdict())
        else:
            return problem
        return to_problem(flaw, self._target, exchange.method)

    async def _await_stderr(self, exchange: Exchange) -> None:
        if not isinstance(talk := self.conversation, StdioConversation):
            return
        allowed = _FREE_SECONDS + _SHARE_OF_TIME * (time.monotonic() - self._born)
        if self._investigates and self._seconds_for_stderr < allowed:
            self._seconds_for_stderr += _SECONDS_FOR_STDERR
            talk.just_failed.append(exchange)
            try:
                await asyncio.sleep(_SECONDS_FOR_STDERR)
            finally:
                talk.just_failed.remove(exchange)
        talk.forget_stderr()

    async def _live(self) -> None:
        try:
            async with self._streams() as streams:
                # Imported only now, while the server starts up on another core.
                from mcpprobe.connect.session import Session

                self.session = Session(streams, self, is_http=self._is_http)
                async with self.session.client:
                    self.session_ready.set()
                    await self._closing.wait()
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self.session.drain(), _SECONDS_TO_DRAIN)
        except Exception:
            # The SDK has its own word for a flaw that is known, and trips over messages that
            # arrive while it closes.
            if self.ended is None and not self._closing.is_set():
                raise

    async def opened(self, timeout: float | None = None) -> None:
        """Wait until requests can be sent. Only the SSE transport needs the server for that."""
        seconds = timeout or self._settings.timeout
        deadline = time.monotonic() + seconds
        while not self.session_ready.is_set():
            if self._may_hang and (self.ended or time.monotonic() > deadline):
                raise Failure((self.ended or self.silence("connect", seconds)).during("connect"))
            with suppress(TimeoutError):
                await asyncio.wait_for(self.session_ready.wait(), TICK)
        if self._life.done():
            self._life.result()  # raises what ended it
            if self.ended:
                raise Failure(self.ended.during("connect"))

    async def listen(self, headers: Mapping[str, str]) -> bool:
        if not isinstance(talk := self.conversation, HttpConversation):
            return True
        if not (
            talk.has_session or talk.is_sse or self._listening
        ):  # the SDK's GET needs a session
            from mcpprobe.connect.http.sdk_transports import keep_listening

            self._listening = asyncio.create_task(
                keep_listening(self.http, talk.final_url, headers)
            )
        deadline = time.monotonic() + _SECONDS_FOR_STREAM
        while talk.is_listening is None and time.monotonic() < deadline:
            await asyncio.sleep(TICK / 5)
        return talk.is_listening is not False  # headers may be held back until the first event

    async def close(self) -> None:
        is_first = not (self._closing.is_set() or self._life.done())
        self._closing.set()
        if self._listening:
            self._listening.cancel()
        if self._may_hang and not self.session_ready.is_set():
            self._life.cancel()
        await asyncio.wait([self._life])
        if is_first and not self._life.cancelled():
            self._life.result()
