"""Finds out why a request to a process failed. It sends pings and a handshake, never a call."""

import asyncio
import os
import time

from mcpprobe.connect.wire import RequestFailed, Wire, cancellation
from mcpprobe.diagnose import silence
from mcpprobe.model.problem import Cause, Problem
from mcpprobe.model.spec import HANDSHAKES, META_VERSION
from mcpprobe.text.jsontext import JsonObject, as_object, dig, dump
from mcpprobe.wire.conversation import PROBE_ID, TICK, Exchange, Side, id_key
from mcpprobe.wire.flaws import Cancelled, PingOutcome, RpcError, SilentProcess, TimeoutFindings
from mcpprobe.wire.frames import FrameKind
from mcpprobe.wire.stdio_conversation import StdioConversation

_SECONDS_FOR_PING = 0.4
_SECONDS_TO_START, _SECONDS_FOR_HANDSHAKE = 3, 0.8
_SECONDS_TO_ANSWER_CANCELLATION = 0.1
_MOST_CHARACTERS = 2000
_SECONDS_FOR_STDERR = 0.025
# The waits for stderr get only a share of the time, so that a long batch of failures is not slowed.
_FREE_SECONDS, _SHARE_OF_TIME = 0.2, 0.02


class FailureInvestigator:
    def __init__(self, wire: Wire) -> None:
        assert isinstance(wire.conversation, StdioConversation)
        self._wire, self._conversation = wire, wire.conversation
        self._started, self._seconds_for_stderr = time.monotonic(), 0.0

    async def explain(self, failure: RequestFailed) -> Problem:
        """Add the server's log to an error, or a ping's outcome to a timeout.

        The connection stays open.
        """
        exchange, flaw = failure.exchange, failure.exchange.outcome
        if isinstance(flaw, RpcError):
            await self.wait_for_stderr(exchange)
            flaw = flaw._replace(stderr=b"\n".join(exchange.stderr))
        elif isinstance(flaw, Cancelled) and failure.problem.cause is Cause.TIMEOUT:
            flaw = self._conversation.unanswered(exchange, failure.timeout)
            flaw = flaw._replace(findings=await _probe_silence(self._wire, exchange))
            self._wire.emit(FrameKind.FINDINGS, request=exchange.id, **flaw.findings._asdict())
        else:
            return failure.problem
        return self._wire.to_problem(flaw, exchange.method)

    async def wait_for_stderr(self, exchange: Exchange) -> None:
        """Wait a moment for stderr that belongs to a failed request but comes after its reply."""
        allowed = _FREE_SECONDS + _SHARE_OF_TIME * (time.monotonic() - self._started)
        if self._seconds_for_stderr < allowed:
            self._seconds_for_stderr += _SECONDS_FOR_STDERR
            self._conversation.recently_failed.append(exchange)
            try:
                await asyncio.sleep(_SECONDS_FOR_STDERR)
            finally:
                self._conversation.recently_failed.remove(exchange)
        self._conversation.forget_stderr()

    async def close_and_explain(self, timeout: Problem, flaw: SilentProcess) -> Problem:
        """See whether the reply comes once stdin is closed."""
        owed = self._conversation.unanswered_methods
        owed_before = {request for request in owed if not request[1].startswith(PROBE_ID)}
        if flaw.findings.ping is None:  # If a ping was sent, that has taken long enough.
            await asyncio.sleep(_SECONDS_TO_ANSWER_CANCELLATION)
        if owed_before - owed.keys() or self._conversation.ended or flaw.findings.late:
            return timeout
        closing = asyncio.create_task(self._wire.close())
        await asyncio.wait([closing], timeout=silence.SECONDS_TO_FLUSH)
        if owed_before - owed.keys():
            return silence.reply_came_at_close(timeout)
        return timeout


async def _probe_silence(wire: Wire, silent: Exchange) -> TimeoutFindings:
    """Ping a process that has just let a request time out, and look at its stdin."""
    conversation, stdin = wire.conversation, wire.stdin
    is_handshake = silent.method in HANDSHAKES
    probe = _ping(silent)
    own_bytes = _size(probe) + (0 if is_handshake else _size(cancellation(silent)))
    is_answered = await _is_answered(wire, probe)
    if conversation.ended:
        return TimeoutFindings()
    if (Side.CLIENT, id_key(silent.id)) not in conversation.unanswered_methods:
        return TimeoutFindings(PingOutcome.ANSWERED if is_answered else None, late=True)

    unread = await stdin.unread()
    if is_answered:
        ping, unread = PingOutcome.ANSWERED, 0
    elif unread is None:
        ping = PingOutcome.UNANSWERED
    else:
        ping = PingOutcome.UNREAD if unread else PingOutcome.READ
    unread = max(0, (unread or 0) - own_bytes)
    characters = "" if unread else _beyond_ascii(silent)
    if characters and is_answered and await _is_answered(wire, _ping(silent, characters)):
        characters = ""
    child = stdin.child_since(wire.handshake_ended_at) if wire.handshake_ended_at else None
    return TimeoutFindings(ping, unread, child, non_ascii=bool(characters))


async def initialize_with_header(wire: Wire, params: JsonObject) -> str:
    """Send `initialize` as the Language Server Protocol does, and return the reply's header."""
    request = _request("initialize", params)
    for line in f"Content-Length: {_size(request)}\r", "\r":
        wire.write_verbatim(line)
    deadline = time.monotonic() + _SECONDS_TO_START
    await asyncio.sleep(TICK)
    while await wire.stdin.unread() and time.monotonic() < deadline:
        await asyncio.sleep(TICK)
    exchange = await _send(wire, request, _SECONDS_FOR_HANDSHAKE)
    assert isinstance(wire.conversation, StdioConversation)
    reply = wire.conversation.framed_reply(exchange)
    return reply.before if reply else ""


def _beyond_ascii(exchange: Exchange) -> str:
    characters = sorted(each for each in set(dump(exchange.params)) if not each.isascii())
    return "".join(characters[:_MOST_CHARACTERS])


def _ping(silent: Exchange, text: str = "") -> JsonObject:
    """Build a ping. Under 2026-07-28, which has none, `server/discover` serves as one."""
    given = as_object(dig(silent.params, "_meta"))
    is_modern = META_VERSION in given and silent.method not in HANDSHAKES
    meta = {key: given[key] for key in given if is_modern and key.startswith("io.modelcontext")}
    meta |= {"mcpprobe/text": text} if text else {}
    return _request("server/discover" if is_modern else "ping", {"_meta": meta} if meta else None)


def _request(method: str, params: JsonObject | None) -> JsonObject:
    request = {"jsonrpc": "2.0", "id": PROBE_ID + os.urandom(3).hex(), "method": method}
    return request | ({"params": params} if params else {})


def _size(message: JsonObject) -> int:
    return len(dump(message, compact=True).encode()) + 1


async def _is_answered(wire: Wire, ping: JsonObject) -> bool:
    """Send the ping, and say whether a reply came. An error is a reply too."""
    exchange = await _send(wire, ping, _SECONDS_FOR_PING)
    return not isinstance(exchange.outcome, Cancelled)


async def _send(wire: Wire, request: JsonObject, seconds: float) -> Exchange:
    conversation, deadline = wire.conversation, time.monotonic() + seconds
    exchange = conversation.expect(Side.CLIENT, request, time.time())
    wire.write_verbatim(dump(request, compact=True))
    try:
        while exchange.outcome is None and time.monotonic() < deadline:
            await asyncio.sleep(TICK / 5)
            wire.catch_up()
    finally:
        conversation.fail(exchange, Cancelled(seconds))
    return exchange
