"""Serves a recording over Streamable HTTP, as an ASGI app."""

import asyncio
from uuid import uuid4

from mcpprobe.connect.http.listener import Receive, Scope, Send, send_text_response
from mcpprobe.model.spec import SESSION_HEADER, ErrorCode
from mcpprobe.replay.index import ReplayError, ReplayIndex
from mcpprobe.replay.player import Player, decode_message, encode_message, error_reply, is_request
from mcpprobe.text.jsontext import JsonObject, dig

_Headers = dict[str, str]
_CODES_WITH_STATUS_400 = (ErrorCode.MISSING_CAPABILITY, ErrorCode.UNSUPPORTED_VERSION)


class HttpPlayer:
    """Gives each session a Player of its own. Requests with no session share one Player."""

    def __init__(self, index: ReplayIndex) -> None:
        self._index = index
        self._players = {"": Player(index)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        session = dict(scope["headers"]).get(SESSION_HEADER.encode(), b"").decode("latin-1")
        if scope["path"].rstrip("/") != "/mcp":
            await send_text_response(send, 404, "The recording is served at /mcp.")
        elif session not in self._players:
            await send_text_response(send, 404, "There is no such session.")
        elif scope["method"] == "POST":
            await self._post(self._players[session], receive, send)
        elif scope["method"] == "DELETE" and session:
            del self._players[session]
            await _respond(send, 200, {})
        else:
            await _respond(send, 405, {"allow": "POST"})

    async def _post(self, player: Player, receive: Receive, send: Send) -> None:
        try:
            message = decode_message(await _read_body(receive))
        except ReplayError as failure:
            await _respond(send, 400, {}, error_reply(failure))
            return
        headers: _Headers = {}
        if message.get("method") == "initialize":
            headers[SESSION_HEADER] = session = uuid4().hex
            player = self._players[session] = Player(self._index)
        outgoing: asyncio.Queue[JsonObject | None] = asyncio.Queue()
        player.receive(message, outgoing.put_nowait)
        if not is_request(message):
            await _respond(send, 202, {})
            return
        hang_up = asyncio.ensure_future(receive())
        hang_up.add_done_callback(lambda _: outgoing.put_nowait(None))
        try:
            first = await outgoing.get()
            if first and "method" not in first:
                await _respond(send, _status(message, first), headers, first)
            else:
                await _stream(send, headers, first, outgoing)
        finally:
            hang_up.cancel()


def _status(request: JsonObject, reply: JsonObject) -> int:
    """A client takes a 400 for `server/discover` as the sign to try `initialize`."""
    is_failed_discovery = request["method"] == "server/discover" and "error" in reply
    return (
        400 if is_failed_discovery or dig(reply, "error", "code") in _CODES_WITH_STATUS_400 else 200
    )


async def _read_body(receive: Receive) -> bytes:
    parts = [await receive()]
    while parts[-1].get("more_body"):
        parts.append(await receive())
    return b"".join(part.get("body", b"") for part in parts)


async def _send_head(send: Send, status: int, headers: _Headers) -> None:
    pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": status, "headers": pairs})


async def _respond(
    send: Send, status: int, headers: _Headers, message: JsonObject | None = None
) -> None:
    body = encode_message(message) if message else b""
    media = {"content-type": "application/json"} if message else {}
    await _send_head(send, status, headers | media | {"content-length": str(len(body))})
    await send({"type": "http.response.body", "body": body})


async def _stream(
    send: Send,
    headers: _Headers,
    message: JsonObject | None,
    rest: asyncio.Queue[JsonObject | None],
) -> None:
    """Send messages as events until the reply has been sent or the client has gone."""
    await _send_head(send, 200, headers | {"content-type": "text/event-stream"})
    while message:
        event = b"event: message\ndata: %s\n\n" % encode_message(message)
        await send({"type": "http.response.body", "body": event, "more_body": True})
        message = await rest.get() if "method" in message else None
    await send({"type": "http.response.body"})
