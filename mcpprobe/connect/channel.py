"""One SDK transport with a `ClientSession` on it, and requests that never hang."""

import asyncio
import itertools
import logging
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any

from mcpprobe.diagnose.record import Exchange, Record
from mcpprobe.diagnose.stdio import StdioRecord
from mcpprobe.model.evidence import Observer
from mcpprobe.model.jsontext import JsonObject
from mcpprobe.model.problem import Failure, Problem
from mcpprobe.model.target import Settings, Target

if TYPE_CHECKING:
    from mcpprobe.connect.session import Session

_REVIEW_EVERY = 0.1
_SECONDS_TO_CANCEL = 0.5
_NEVER_CANCELLED = ("initialize", "server/discover")

# The SDK logs a traceback for each fault that the record explains in words.
logging.disable()


class Channel:
    """The SDK's context managers live in a task of their own, so any task may close them."""

    session: "Session"

    def __init__(self, target: Target, settings: Settings, observer: Observer) -> None:
        self._settings = settings
        self._ids = itertools.count(1)
        self._closing = asyncio.Event()
        self._ready = asyncio.Event()
        self.record, transport = _transport(target, settings, observer)
        self._holder = asyncio.create_task(self._hold(transport))

    async def _hold(self, transport: AbstractAsyncContextManager[tuple[Any, Any]]) -> None:
        try:
            async with transport as (read, write):
                # Imported only now, while the server starts up on another core.
                from mcpprobe.connect.session import Session

                self.session = Session(read, write)
                async with self.session.client:
                    self._ready.set()
                    await self._closing.wait()
        except Failure as failure:
            self.record.end(failure.problem)
        finally:
            self._ready.set()

    async def opened(self) -> None:
        await self._ready.wait()
        if self._holder.done():
            self._holder.result()  # raises a bug, if one ended it
            if self.record.ended:
                raise Failure(self.record.ended)

    async def close(self) -> None:
        self._closing.set()
        await asyncio.shield(self._holder)

    async def request(
        self,
        method: str,
        params: JsonObject | None,
        *,
        headers: Mapping[str, str],
        timeout: float | None = None,
        request_id: int | str | None = None,
    ) -> JsonObject:
        loop = asyncio.get_running_loop()
        outcome: asyncio.Future[JsonObject | Problem] = loop.create_future()
        request_id = next(self._ids) if request_id is None else request_id
        exchange = Exchange(request_id, method, outcome.set_result)
        self.record.expect(exchange)
        sending = loop.create_task(self._send(exchange, params, headers))
        self.record.observer.awaiting(method)
        seconds = self._settings.timeout if timeout is None else timeout
        deadline = loop.time() + seconds
        try:
            while not outcome.done():
                if (left := deadline - loop.time()) <= 0:
                    raise Failure(self.record.silence(method, seconds))
                await asyncio.wait([outcome], timeout=min(left, _REVIEW_EVERY))
                if not outcome.done():
                    self.record.review(exchange)
        finally:
            self.record.observer.awaiting(None)
            if not outcome.done():
                await self._give_up(exchange)
            sending.cancel()
        if isinstance(result := outcome.result(), Problem):
            raise Failure(result)
        return result

    async def notify(
        self, method: str, params: JsonObject | None = None, *, headers: Mapping[str, str] = {}
    ) -> None:
        self.record.notification_sent(method)
        await self.session.dispatcher.notify(method, params, {"headers": dict(headers)})

    async def _send(
        self, exchange: Exchange, params: JsonObject | None, headers: Mapping[str, str]
    ) -> None:
        try:
            await self.session.dispatcher.send_raw_request(
                exchange.method,
                params,
                {"request_id": exchange.id, "headers": dict(headers), "cancel_on_abandon": False},
            )
        except Exception as error:
            self.record.sdk_gave_up(exchange, error)

    async def _give_up(self, exchange: Exchange) -> None:
        self.record.abandon(exchange)
        if exchange.method not in _NEVER_CANCELLED:
            params = {"requestId": exchange.id, "reason": "The client stopped waiting."}
            cancelling = asyncio.create_task(self.notify("notifications/cancelled", params))
            await asyncio.wait([cancelling], timeout=_SECONDS_TO_CANCEL)
            cancelling.cancel()


def _transport(
    target: Target, settings: Settings, observer: Observer
) -> tuple[Record, AbstractAsyncContextManager[tuple[Any, Any]]]:
    from mcpprobe.connect.stdio import open_stdio

    record = StdioRecord(target, settings.max_message_size, observer)
    return record, open_stdio(record)
