"""A connection for probing: it keeps all that it hears, and outlives its server."""

import asyncio
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace

from mcpprobe.check.facts import Heard, Listing, Reply
from mcpprobe.connect.direct import DirectConnection
from mcpprobe.connect.observer import Observer, WarningCollector
from mcpprobe.diagnose.paging import Pages
from mcpprobe.model.problem import Cause, Failure, Problem
from mcpprobe.model.spec import MODERN, Handshake, ListKind
from mcpprobe.model.target import Settings, Target
from mcpprobe.text.jsontext import JsonObject
from mcpprobe.wire.conversation import Message, Side
from mcpprobe.wire.stdio_conversation import StdioConversation

_SECONDS_FOR_EARLY_REQUESTS = 0.1
_SECONDS_BEFORE_FOLLOW_UP = 0.2
_SECONDS_AFTER_FOLLOW_UP = 0.5
_FOLLOW_UPS = 3
_MOST_MESSAGES = 100_000
_OWN_LIMITS = (Cause.MESSAGE_TOO_LARGE, Cause.MESSAGE_TOO_DEEP)


class Transcript(WarningCollector):
    def __init__(self, observer: Observer) -> None:
        super().__init__(observer)
        self.messages: list[Heard] = []
        self.news = asyncio.Event()
        self._connection, self._is_early = 0, True

    def begin(self) -> None:
        self._connection += 1
        self._is_early = True

    def take(self) -> tuple[list[Heard], list[Problem]]:
        """All that was heard since the last call."""
        taken, self.messages, self.warnings = (self.messages, self.warnings), [], []
        return taken

    def on_message(self, message: Message) -> None:
        if message.sender is Side.CLIENT:
            self._is_early &= message.body.get("method") != "notifications/initialized"
        elif len(self.messages) < _MOST_MESSAGES:
            heard = Heard(message.body, message.reply_to, self._is_early, self._connection)
            self.messages.append(heard)
            self.news.set()

    def since(self, count: int) -> list[JsonObject]:
        return [message.body for message in self.messages[count:]]


class Prober:
    connection: DirectConnection

    def __init__(
        self, target: Target, settings: Settings, observer: Observer, revision: str
    ) -> None:
        self.target, self.revision = target, revision
        self.settings = replace(settings, protocol=revision)
        self.transcript = Transcript(observer)
        self.follow_up = "server/discover" if revision == MODERN else "ping"
        """A request that the server is known to answer."""
        self.pace = 0.0
        """The seconds that its slowest list took."""
        self.seconds_to_start = 0.0
        """Until its own greeting is answered, what an earlier one took."""
        self.outlived_stdin: list[bool] = []
        self._is_stuck = False

    async def open(self, *, greet: bool = True, timeout: float | None = None) -> Reply:
        """Start the server and give back what it said to the greeting, however wrong."""
        started = time.monotonic()
        self.transcript.begin()
        self._is_stuck = False
        self.connection = DirectConnection(self.target, self.settings, self.transcript)
        # Until a greeting says more. The modern revision's requests need none.
        self.connection.handshake = Handshake(self.revision, {}, 0)
        try:
            if not greet:
                await self.connection.transport.opened()
                self.connection.settle_on(self.revision)
                return Reply({})
            await self.connection.greet(timeout)
            self.seconds_to_start = time.monotonic() - started
            self.target, self.revision = self.connection.target, self.connection.handshake.revision
            if self.revision != MODERN:
                await asyncio.sleep(_SECONDS_FOR_EARLY_REQUESTS)
                await self.connection.notify("notifications/initialized")
        except Failure as failure:
            return Reply(problem=failure.problem)
        return Reply(self.connection.handshake.result)

    async def open_in_doubt(self, legacy: str) -> tuple[Reply, Reply]:
        """Greet a server that speaks `legacy`, and may meet `server/discover` with silence.

        Gives the greeting and, unless that is a result, what came of an `initialize` behind it.
        """
        seconds = 1 + 2 * self.seconds_to_start
        opening = asyncio.create_task(self.open())
        try:
            await asyncio.wait([opening], timeout=seconds)
            if opening.done() and opening.result().result is not None:
                return opening.result(), opening.result()
            fallback = await self.initialize(legacy)
            await asyncio.wait([opening], timeout=_SECONDS_AFTER_FOLLOW_UP + seconds)
            greeting = opening.result() if opening.done() else Reply()
        finally:
            opening.cancel()
            await asyncio.wait([opening])
        if greeting.result is None:
            return greeting, fallback
        await self.aclose()  # it was only slow, and now has heard both eras
        self.transcript.take()
        return (greeting := await self.open()), greeting

    async def initialize(self, version: str) -> Reply:
        params = self.connection.initialize_params(version)
        return await self.request("initialize", params, headers={}, timeout=self.patience)

    async def aclose(self) -> None:
        was_answering = not (self._is_stuck or self.connection.ended)
        await self.connection.close()
        talk = self.connection.transport.conversation
        if was_answering and isinstance(talk, StdioConversation):
            self.outlived_stdin.append(talk.was_stopped)

    @property
    def patience(self) -> float:
        """For what takes no work. It stretches with a slow server, and with a busy machine."""
        return min(self.settings.timeout, 5 + 5 * (self.seconds_to_start + self.pace))

    async def revive(self) -> None:
        """A server that died or froze under one probe is started again for the rest."""
        if self._is_stuck or self.connection.ended:
            await self.aclose()
            await self.open(greet=self.revision != MODERN or self.follow_up == "server/discover")

    async def ask(
        self,
        method: str,
        params: JsonObject | None = None,
        *,
        request_id: int | str | None = None,
        headers: Mapping[str, str] | None = None,
        is_slow: bool = False,
    ) -> Reply:
        """Send a probe. With `headers`, it goes out exactly as given."""
        await self.revive()
        asking = self.start(method, params, request_id, headers)
        is_the_follow_up = (method, params, request_id) == (self.follow_up, None, None)
        try:
            is_answering = is_the_follow_up or await self.outwait(asking.done)
            if is_answering and (is_the_follow_up or is_slow):
                await self._wait(asking.done, self.patience)
            return asking.result() if asking.done() else Reply()
        finally:
            asking.cancel()
            await asyncio.wait([asking])

    def start(
        self,
        method: str,
        params: JsonObject | None,
        request_id: int | str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> "asyncio.Task[Reply]":
        asking = asyncio.create_task(self.request(method, params, request_id, headers))
        asking.add_done_callback(lambda _: self.transcript.news.set())
        return asking

    async def outwait(self, has_come: Callable[[], bool]) -> bool:
        """Wait for something, or for the server to answer several later requests without it.

        A clock alone cannot tell silence from a busy machine. Says if the server still answers.
        """
        await self._wait(has_come, _SECONDS_BEFORE_FOLLOW_UP + 3 * self.pace)
        for _ in range(_FOLLOW_UPS):
            if has_come():
                break
            started = time.monotonic()
            if (reply := await self.catch_up()).is_silence or reply.is_death:
                return False
            await self._wait(has_come, _SECONDS_AFTER_FOLLOW_UP + time.monotonic() - started)
        return True

    async def _wait(self, has_come: Callable[[], bool], seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not has_come():
                    self.transcript.news.clear()
                    await self.transcript.news.wait()

    async def provoke(
        self, method: str, params: JsonObject, headers: Mapping[str, str] | None = None
    ) -> Reply:
        """Send a probe that is wrong on purpose."""
        await self.revive()
        messages = self.transcript.messages
        heard = len(messages)
        reply = await self.ask(method, params, headers=headers)
        messages[heard:] = [each._replace(is_provoked=True) for each in messages[heard:]]
        return reply

    async def work(self, method: str, params: JsonObject) -> Reply:
        """Send a probe that reaches a handler, which may rightly take its time."""
        await self.revive()
        return await self.request(method, params)

    async def catch_up(self) -> Reply:
        """Make one round trip, so that all that was sent before has been dealt with."""
        reply = await self.request(self.follow_up, None, timeout=self.patience)
        self._is_stuck = reply.is_silence
        return reply

    async def request(
        self,
        method: str,
        params: JsonObject | None,
        request_id: int | str | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Reply:
        if headers is None:
            params, headers = self.connection.add_metadata(method, params)
        try:
            exchange = await self.connection.transport.request(
                method,
                params,
                headers=headers,
                request_id=request_id,
                timeout=timeout or self.settings.timeout,
            )
        except Failure as failure:
            return self._failed(failure)
        return Reply(exchange.result)

    async def list_all(self, kind: ListKind, first: Reply | None = None) -> Listing:
        """`first` is what came of asking for the first page, if that has been done."""
        listing, pages = Listing(kind), Pages(kind, self.connection.handshake)
        reply = first or await self._page(kind, None)
        while reply.result is not None:
            listing.pages.append(reply.result)
            try:
                cursor = pages.cursor_after(reply.result)
            except Failure as failure:
                reply = self._failed(failure)
                break
            if cursor is None:
                break
            reply = await self._page(kind, {"cursor": cursor})
        listing.failure = reply if reply.result is None else None
        self.transcript.warnings += filter(None, [pages.empty_cursor])
        return listing

    async def _page(self, kind: ListKind, params: JsonObject | None) -> Reply:
        await self.revive()
        started = time.monotonic()
        reply = await self.request(kind.method, params)
        self._is_stuck = reply.is_silence
        if reply.result is not None:
            self.pace = max(self.pace, time.monotonic() - started)
        return reply

    async def notify(self, method: str, params: JsonObject) -> Reply:
        """Send a notification, and give back what came of the request behind it."""
        await self.revive()
        with suppress(Failure):
            await self.connection.notify(method, params)
        return await self.catch_up()

    async def write(self, text: str, ids: Collection[str]) -> tuple[Reply, list[JsonObject]]:
        """Send what is no request. Gives what came of a request behind it, and all else heard.

        `ids` are those of the replies to wait for.
        """
        await self.revive()
        heard = len(self.transcript.messages)

        def has_replies() -> bool:
            return all(
                any(body.get("id") == each for body in self.transcript.since(heard)) for each in ids
            )

        self.connection.transport.write_verbatim(text)
        if (reply := await self.catch_up()).result is not None:
            await self.outwait(has_replies)
            reply = await self.catch_up()  # the first may have overtaken an error, or an exit
        return reply, self.transcript.since(heard)

    def _failed(self, failure: Failure) -> Reply:
        if failure.problem.cause in _OWN_LIMITS:
            raise failure
        self.transcript.warnings.append(failure.problem)
        return Reply(problem=failure.problem)
