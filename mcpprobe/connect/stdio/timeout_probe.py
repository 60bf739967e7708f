"""Looks into why a process has not replied. It sends only pings and a greeting, never a call."""

import asyncio
import os
import time
from typing import TYPE_CHECKING

from mcpprobe.connect.dispatcher import cancellation
from mcpprobe.model.spec import GREETINGS, META_VERSION
from mcpprobe.text.jsontext import JsonObject, as_object, dig, dump
from mcpprobe.wire.conversation import PROBE_ID, TICK, Exchange, Side, key_of
from mcpprobe.wire.flaws import Cancelled, Ping, TimeoutFindings
from mcpprobe.wire.stdio_conversation import StdioConversation

if TYPE_CHECKING:
    from mcpprobe.connect.transport import Transport

_SECONDS_FOR_PING = 0.4
_SECONDS_TO_START, _SECONDS_FOR_GREETING = 3, 0.8
_MOST_CHARACTERS = 2000


async def investigate(transport: "Transport", silent: Exchange) -> TimeoutFindings:
    """For a request that was just given up on. The connection stays usable."""
    talk, gauge = transport.conversation, transport.stdin
    is_greeting = silent.method in GREETINGS
    probe = _ping(silent)
    ours = _size(probe) + (0 if is_greeting else _size(cancellation(silent)))
    is_answered = await _is_answered(transport, probe)
    if talk.ended:
        return TimeoutFindings()
    if (Side.CLIENT, key_of(silent.id)) not in talk.owed:
        return TimeoutFindings(Ping.ANSWERED if is_answered else None, late=True)

    unread = await gauge.unread()
    if is_answered:
        ping, unread = Ping.ANSWERED, 0
    else:
        ping = Ping.UNANSWERED if unread is None else Ping.UNREAD if unread else Ping.READ
    unread = max(0, (unread or 0) - ours)
    characters = "" if unread else _beyond_ascii(silent)
    if characters and is_answered and await _is_answered(transport, _ping(silent, characters)):
        characters = ""
    child = gauge.child_since(transport.greeted_at) if transport.greeted_at else None
    return TimeoutFindings(ping, unread, child, non_ascii=bool(characters))


async def header_in_reply(transport: "Transport", method: str, params: JsonObject | None) -> str:
    """Greet a fresh process as the Language Server Protocol would. Empty unless it does so too."""
    await transport.opened()
    request = _request(method, params)
    for line in f"Content-Length: {_size(request)}\r", "\r":
        transport.write_verbatim(line)
    deadline = time.monotonic() + _SECONDS_TO_START
    await asyncio.sleep(TICK)
    while await transport.stdin.unread() and time.monotonic() < deadline:
        await asyncio.sleep(TICK)
    exchange, talk = await _send(transport, request, _SECONDS_FOR_GREETING), transport.conversation
    reply = talk.framed_reply(exchange) if isinstance(talk, StdioConversation) else None
    return reply.before if reply else ""


def _beyond_ascii(exchange: Exchange) -> str:
    characters = sorted(each for each in set(dump(exchange.params)) if not each.isascii())
    return "".join(characters[:_MOST_CHARACTERS])


def _ping(silent: Exchange, text: str = "") -> JsonObject:
    """2026-07-28 has no ping, so there it is `server/discover`."""
    given = as_object(dig(silent.params, "_meta"))
    is_modern = META_VERSION in given and silent.method not in GREETINGS
    meta = {key: given[key] for key in given if is_modern and key.startswith("io.modelcontext")}
    meta |= {"mcpprobe/text": text} if text else {}
    return _request("server/discover" if is_modern else "ping", {"_meta": meta} if meta else None)


def _request(method: str, params: JsonObject | None) -> JsonObject:
    request = {"jsonrpc": "2.0", "id": PROBE_ID + os.urandom(3).hex(), "method": method}
    return request | ({"params": params} if params else {})


def _size(message: JsonObject) -> int:
    return len(dump(message, compact=True).encode()) + 1


async def _is_answered(transport: "Transport", ping: JsonObject) -> bool:
    """An error is an answer too."""
    exchange = await _send(transport, ping, _SECONDS_FOR_PING)
    return not isinstance(exchange.outcome, Cancelled)


async def _send(transport: "Transport", request: JsonObject, seconds: float) -> Exchange:
    talk, deadline = transport.conversation, time.monotonic() + seconds
    exchange = talk.expect(Side.CLIENT, request, time.time())
    transport.write_verbatim(dump(request, compact=True))
    try:
        while exchange.outcome is None and time.monotonic() < deadline:
            await asyncio.sleep(TICK / 5)
            transport.catch_up()
    finally:
        talk.fail(exchange, Cancelled(seconds))
    return exchange
