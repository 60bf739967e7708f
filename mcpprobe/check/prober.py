"""The connection on which probes are sent.

It keeps every message from the server, returns failures as values, and starts the server again
when a probe has made it exit or hang.
"""

import asyncio
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace

from mcpprobe.check.facts import Listing, Reply, Shutdown
from mcpprobe.check.scheduling import seconds_held_up
from mcpprobe.check.transcript import Transcript
from mcpprobe.connect.observer import Observer
from mcpprobe.connect.open import DirectConnection, new_connection
from mcpprobe.diagnose.paging import Pages
from mcpprobe.model.problem import Cause, Failure
from mcpprobe.model.spec import MODERN, Handshake, ListKind, ping_method
from mcpprobe.model.target import Settings, Target
from mcpprobe.text.jsontext import JsonObject
from mcpprobe.wire.stdio_conversation import StdioConversation

_SECONDS_FOR_EARLY_REQUESTS = 0.1
_SECONDS_BEFORE_LIVENESS_REQUEST = 0.2
_SECONDS_AFTER_LIVENESS_REQUEST = 0.5
_LIVENESS_REQUESTS = 3
_MAX_SECONDS_HELD_UP = 0.4
_OWN_LIMITS = (Cause.MESSAGE_TOO_LARGE, Cause.MESSAGE_TOO_DEEP)


class Prober:
    connection: DirectConnection

    def __init__(
        self, target: Target, settings: Settings, observer: Observer, revision: str
    ) -> None:
        self.target, self.revision = target, revision
        self.settings = replace(settings, protocol=revision)
        self.transcript = Transcript(observer)
        self.liveness_method = ping_method(revision)
        """A method that the server is known to answer, which shows whether it still responds."""
        self.slowest_list_seconds = 0.0
        self.seconds_to_start = 0.0
        """How long the server took to answer its latest handshake, here or on an earlier prober."""
        self.shutdowns: list[Shutdown] = []
        self._is_stuck = False

    async def open(self, *, shakes_hands: bool = True, timeout: float | None = None) -> Reply:
        """Start the server, and return its reply to the handshake even if that is invalid."""
        started = time.monotonic()
        self.transcript.begin_connection()
        self._is_stuck = False
        self.connection = new_connection(self.settings, self.target, self.transcript)
        self.connection.stop_investigating()
        # Requests of the modern revision may be sent with no handshake, so an empty one stands in.
        self.connection.handshake = Handshake(self.revision, {}, 0)
        try:
            if not shakes_hands:
                await self.connection.start()
                self.connection.settle_on(self.revision)
                return Reply({})
            await self.connection.open(is_partial=True, timeout=timeout)
            self.seconds_to_start = time.monotonic() - started
            self.target, self.revision = self.connection.target, self.connection.handshake.revision
            if self.revision != MODERN:
                await asyncio.sleep(_SECONDS_FOR_EARLY_REQUESTS)
                await self.connection.notify("notifications/initialized")
        except Failure as failure:
            return Reply(problem=failure.problem)
        return Reply(self.connection.handshake.result)

    async def open_with_fallback(self, legacy: str) -> tuple[Reply, Reply]:
        """Send `server/discover` to a server that speaks `legacy`, and may never answer it.

        Return the reply to it, and the reply to an `initialize` sent after it. If discovery
        succeeds, both are its reply.
        """
        seconds = 1 + 2 * self.seconds_to_start
        opening = asyncio.create_task(self.open())
        try:
            await asyncio.wait([opening], timeout=seconds)
            if opening.done() and opening.result().result is not None:
                return opening.result(), opening.result()
            fallback = await self.initialize(legacy)
            await asyncio.wait([opening], timeout=_SECONDS_AFTER_LIVENESS_REQUEST + seconds)
            handshake_reply = opening.result() if opening.done() else Reply()
        finally:
            opening.cancel()
            await asyncio.wait([opening])
        if handshake_reply.result is None:
            return handshake_reply, fallback
        # The server was only slow. It has now received both handshakes, so it is started again.
        await self.aclose()
        self.transcript.take()
        handshake_reply = await self.open()
        return handshake_reply, handshake_reply

    def use_settings(self, settings: Settings) -> None:
        """Send further requests with these settings, also after a restart."""
        self.settings = self.connection.settings = settings

    async def initialize(self, version: str) -> Reply:
        params = self.connection.initialize_params(version)
        return await self.request("initialize", params, headers={}, timeout=self.quick_timeout)

    async def finish_handshake(self, revision: str) -> None:
        """Go on in the revision that the server chose in its reply to `initialize`."""
        self.revision, self.settings = revision, replace(self.settings, protocol=revision)
        self.connection.settle_on(revision)
        with suppress(Failure):
            await self.connection.notify("notifications/initialized")

    async def aclose(self) -> None:
        was_answering = not (self._is_stuck or self.connection.ended)
        conversation = self.connection.wire.conversation
        if not (was_answering and isinstance(conversation, StdioConversation)):
            await self.connection.close()
            return
        closing = asyncio.create_task(self.connection.close())
        try:
            seconds = await seconds_held_up(self.transcript.server_pid, until=closing)
        finally:
            await closing
        if not conversation.was_stopped:
            self.shutdowns.append(Shutdown.EXITED)
        elif seconds > _MAX_SECONDS_HELD_UP:
            self.shutdowns.append(Shutdown.HELD_UP)
        else:
            self.shutdowns.append(Shutdown.RAN_ON)

    @property
    def quick_timeout(self) -> float:
        """The seconds allowed for a trivial request, which grow with a slow server or machine."""
        return min(
            self.settings.timeout, 5 + 5 * (self.seconds_to_start + self.slowest_list_seconds)
        )

    async def restart_if_needed(self) -> None:
        """Start the server again if an earlier probe made it exit or hang."""
        if self._is_stuck or self.connection.ended:
            await self.aclose()
            await self.open(
                shakes_hands=self.revision != MODERN or self.liveness_method == "server/discover"
            )

    async def ask(
        self,
        method: str,
        params: JsonObject | None = None,
        *,
        request_id: int | str | None = None,
        headers: Mapping[str, str] | None = None,
        is_slow: bool = False,
    ) -> Reply:
        """Send a request, and give up on it once the server has answered several later ones.

        With `is_slow`, wait longer. With `headers`, no metadata is added to the request.
        """
        await self.restart_if_needed()
        asking = self.start_request(method, params, request_id, headers)
        is_liveness_request = (method, params, request_id) == (self.liveness_method, None, None)
        try:
            is_answering = is_liveness_request or await self.wait_while_responsive(asking.done)
            if is_answering and (is_liveness_request or is_slow):
                await self._wait(asking.done, self.quick_timeout)
            return asking.result() if asking.done() else Reply()
        finally:
            asking.cancel()
            await asyncio.wait([asking])

    def start_request(
        self,
        method: str,
        params: JsonObject | None,
        request_id: int | str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> "asyncio.Task[Reply]":
        asking = asyncio.create_task(self.request(method, params, request_id, headers))
        asking.add_done_callback(lambda _: self.transcript.changed.set())
        return asking

    async def wait_while_responsive(self, has_arrived: Callable[[], bool]) -> bool:
        """Wait until `has_arrived` is true, or the server has answered several later requests.

        A timeout alone cannot tell an ignored request from a busy machine. Return whether the
        server still responds.
        """
        await self._wait(
            has_arrived, _SECONDS_BEFORE_LIVENESS_REQUEST + 3 * self.slowest_list_seconds
        )
        for _ in range(_LIVENESS_REQUESTS):
            if has_arrived():
                break
            started = time.monotonic()
            if (reply := await self.round_trip()).is_unanswered or reply.server_exited:
                return False
            await self._wait(
                has_arrived, _SECONDS_AFTER_LIVENESS_REQUEST + time.monotonic() - started
            )
        return True

    async def _wait(self, has_arrived: Callable[[], bool], seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not has_arrived():
                    self.transcript.changed.clear()
                    await self.transcript.changed.wait()

    async def ask_invalid(
        self, method: str, params: JsonObject, headers: Mapping[str, str] | None = None
    ) -> Reply:
        """Send a request that is invalid on purpose, and mark the messages that follow it."""
        await self.restart_if_needed()
        messages = self.transcript.messages
        earlier_count = len(messages)
        reply = await self.ask(method, params, headers=headers)
        messages[earlier_count:] = [
            each._replace(follows_invalid_request=True) for each in messages[earlier_count:]
        ]
        return reply

    async def call_handler(self, method: str, params: JsonObject) -> Reply:
        """Send a request that reaches the server's own code, and allow it the whole timeout."""
        await self.restart_if_needed()
        return await self.request(method, params)

    async def round_trip(self) -> Reply:
        """Make one round trip, so that the server has handled all that was sent before."""
        reply = await self.request(self.liveness_method, None, timeout=self.quick_timeout)
        self._is_stuck = reply.is_unanswered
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
            exchange = await self.connection.wire.request(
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
        """Fetch every page of a list. `first` is the reply for the first page, if there is one."""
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
        await self.restart_if_needed()
        started = time.monotonic()
        reply = await self.request(kind.method, params)
        self._is_stuck = reply.is_unanswered
        if reply.result is not None:
            self.slowest_list_seconds = max(self.slowest_list_seconds, time.monotonic() - started)
        return reply

    async def notify(self, method: str, params: JsonObject) -> Reply:
        """Send a notification, and return the reply to a round trip made after it."""
        await self.restart_if_needed()
        with suppress(Failure):
            await self.connection.notify(method, params)
        return await self.round_trip()

    async def send_raw(self, text: str, ids: Collection[str]) -> tuple[Reply, list[JsonObject]]:
        """Write text as it is, and wait for the replies that have these ids.

        Return the reply to a round trip made afterwards, and all the messages that came meanwhile.
        """
        await self.restart_if_needed()
        earlier_count = len(self.transcript.messages)

        def has_replies() -> bool:
            return all(
                any(body.get("id") == each for body in self.transcript.since(earlier_count))
                for each in ids
            )

        self.connection.wire.write_verbatim(text)
        if (reply := await self.round_trip()).result is not None:
            await self.wait_while_responsive(has_replies)
            # The first round trip may have finished before the text caused an error or an exit.
            reply = await self.round_trip()
        return reply, self.transcript.since(earlier_count)

    def _failed(self, failure: Failure) -> Reply:
        if failure.problem.cause in _OWN_LIMITS:
            raise failure
        self.transcript.warnings.append(failure.problem)
        return Reply(problem=failure.problem)
