"""Subscribing to what a server announces, in either era."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from mcpprobe.connect.connection import Connection
from mcpprobe.diagnose.hints import explain
from mcpprobe.model.problem import Cause, Failure, Problem
from mcpprobe.model.spec import ACKNOWLEDGED, ALL_LIST_CHANGES, LOG_LEVELS, META_LOG_LEVEL
from mcpprobe.text.jsontext import JsonObject, as_list, as_object, as_text, dig

_SECONDS_BETWEEN_POLLS = 0.1
_SECONDS_BETWEEN_PINGS = 15
_SECONDS_TO_UNSUBSCRIBE = 1


def is_wanted(notification: JsonObject, uris: Sequence[str], least_level: str | None) -> bool:
    method, params = notification["method"], notification.get("params")
    if method == "notifications/resources/updated":
        return not uris or any(_is_within(as_text(dig(params, "uri")), uri) for uri in uris)
    if method == "notifications/message":
        too_low = LOG_LEVELS[: LOG_LEVELS.index(least_level)] if least_level else ()
        return dig(params, "level") not in too_low
    return bool(method.endswith("/list_changed"))


def _is_within(updated: str, uri: str) -> bool:
    """An update may be for a part of the resource that was subscribed to."""
    return updated == uri or updated.startswith(tuple(uri.rstrip("/") + mark for mark in "/?#"))


def refusal(notification: JsonObject, uris: Sequence[str]) -> Problem | None:
    """Return a warning if an acknowledgment of 2026-07-28 leaves out what was subscribed to."""
    if notification["method"] != ACKNOWLEDGED:
        return None
    taken = as_object(dig(notification, "params", "notifications"))
    if left_out := [uri for uri in uris if uri not in as_list(taken.get("resourceSubscriptions"))]:
        message = f"The server will send no updates of {', '.join(left_out)}."
    elif not any(taken.values()):
        message = "The server will announce no list changes."
    else:
        return None
    hint = "mcpprobe handshake shows its listChanged and subscribe flags."
    return Problem(Cause.CAPABILITY_UNDECLARED, message, hint, "subscriptions/listen")


@asynccontextmanager
async def subscribed(
    connection: Connection, uris: Sequence[str], level: str | None
) -> AsyncIterator["asyncio.Task[object]"]:
    """Gives a task that ends when the subscription does, with a Failure if it broke."""
    if connection.handshake.modern:
        wanted = ALL_LIST_CHANGES | ({"resourceSubscriptions": list(uris)} if uris else {})
        params = {"notifications": wanted, "_meta": {META_LOG_LEVEL: level} if level else {}}
        subscription: asyncio.Task[object] = asyncio.create_task(
            connection.request("subscriptions/listen", params, timeout=math.inf)
        )
    else:
        if not await connection.listen():
            message = "It refuses a GET stream, so nothing that it announces can be heard."
            connection.observer.warn(explain(Cause.NO_STREAM, message, "watch"))
        if level:
            await connection.request("logging/setLevel", {"level": level})
        for uri in uris:
            await connection.request("resources/subscribe", {"uri": uri})
        subscription = asyncio.create_task(_wait_for_end(connection))
    try:
        yield subscription
    finally:
        subscription.cancel()
        await asyncio.gather(subscription, return_exceptions=True)
        # Unsubscribe, or a kept connection would go on getting the updates.
        for uri in () if connection.handshake.modern else uris:
            with suppress(Failure):
                await connection.request(
                    "resources/unsubscribe", {"uri": uri}, timeout=_SECONDS_TO_UNSUBSCRIBE
                )


async def _wait_for_end(connection: Connection) -> None:
    """Raise Failure once the server is gone. Over HTTP only a request finds that out."""
    pinged = time.monotonic()
    while connection.ended is None:
        await asyncio.sleep(_SECONDS_BETWEEN_POLLS)
        # Under `--reload`, a ping would end the watch at an edit that breaks the server.
        if not connection.reloads and time.monotonic() - pinged > _SECONDS_BETWEEN_PINGS:
            pinged = time.monotonic()
            try:
                await connection.request("ping")
            except Failure as failure:
                if failure.rpc_code is None:
                    raise
    raise Failure(connection.ended.during("watch"))
