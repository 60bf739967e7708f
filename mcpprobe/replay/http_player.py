"""A Player behind Streamable HTTP, as an ASGI app."""

import asyncio
from uuid import uuid4

from mcpprobe.connect.http.listener import Receive, Scope, Send, answer_plainly
from mcpprobe.model.spec import SESSION_HEADER, ErrorCode
from mcpprobe.replay.index import Miss, ReplayIndex
from mcpprobe.replay.player import Player, decoded, encoded, is_request, refusal
from mcpprobe.text.jsontext import JsonObject, dig

_Headers = dict[str, str]
_BAD_REQUESTS = (ErrorCode.MISSING_CAPABILITY, ErrorCode.UNSUPPORTED_VERSION)


class WebPlayer:
    """Each session starts from the top. Requests with no session share one place."""

    def __init__(self, repertoire: ReplayIndex) -> None:
        self._repertoire = repertoire
        self._players = {"": Player(repertoire)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        session = dict(scope["headers"]).get(SESSION_HEADER.encode(), b"").decode("latin-1")
        if scope["path"].rstrip("/") != "/mcp":
            await answer_plainly(send, 404, "The recording is served at /mcp.")
        elif session not in self._players:
            await answer_plainly(send, 404, "There is no such session.")
        elif scope["method"] == "POST":
            await self._post(self._players[session], receive, send)
        elif scope["method"] == "DELETE" and session:
            del self._players[session]
            await _respond(send, 200, {})
        else:
            await _respond(send, 405, {"allow": "POST"})

    async def _post(self, player: Player, receive: Receive, send: Send) -> None:
        try:
            message = decoded(await _body(receive))
        except Miss as miss:
            await _respond(send, 400, {}, refusal(miss))
            return
        headers: _Headers = {}
        if message.get("method") == "initialize":
            headers[SESSION_HEADER] = session = uuid4().hex
            player = self._players[session] = Player(self._repertoire)
        said: asyncio.Queue[JsonObject | None] = asyncio.Queue()
        player.hear(message, said.put_nowait)
        if not is_request(message):
            await _respond(send, 202, {})
            return
        hang_up = asyncio.ensure_future(receive())
        hang_up.add_done_callback(lambda _: said.put_nowait(None))
        try:
            first = await said.get()
            if first and "method" not in first:
                await _respond(send, _status(message, first), headers, first)
            else:
                await _stream(send, headers, first, said)
        finally:
            hang_up.cancel()


def _status(request: JsonObject, reply: JsonObject) -> int:
    """A client takes a 400 for `server/discover` as the sign to try `initialize`."""
    is_undiscovered = request["method"] == "server/discover" and "error" in reply
    return 400 if is_undiscovered or dig(reply, "error", "code") in _BAD_REQUESTS else 200


async def _body(receive: Receive) -> bytes:
    parts = [await receive()]
    while parts[-1].get("more_body"):
        parts.append(await receive())
    return b"".join(part.get("body", b"") for part in parts)


async def _start(send: Send, status: int, headers: _Headers) -> None:
    pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": status, "headers": pairs})


async def _respond(
    send: Send, status: int, headers: _Headers, message: JsonObject | None = None
) -> None:
    body = encoded(message) if message else b""
    media = {"content-type": "application/json"} if message else {}
    await _start(send, status, headers | media | {"content-length": str(len(body))})
    await send({"type": "http.response.body", "body": body})


async def _stream(
    send: Send,
    headers: _Headers,
    message: JsonObject | None,
    rest: asyncio.Queue[JsonObject | None],
) -> None:
    """Until the reply has been sent, or the client has gone."""
    await _start(send, 200, headers | {"content-type": "text/event-stream"})
    while message:
        event = b"event: message\ndata: %s\n\n" % encoded(message)
        await send({"type": "http.response.body", "body": event, "more_body": True})
        message = await rest.get() if "method" in message else None
    await send({"type": "http.response.body"})
