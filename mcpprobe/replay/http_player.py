"""Serves a recording over Streamable HTTP, as an ASGI app."""

import asyncio
from collections.abc import Callable
from functools import partial
from uuid import uuid4

from mcpprobe.connect.http.local_server import Receive, Scope, Send, send_text_response
from mcpprobe.model.spec import LEGACY, MODERN, SESSION_HEADER, ErrorCode
from mcpprobe.replay.http_validation import validate_request
from mcpprobe.replay.index import ReplayError, ReplayIndex
from mcpprobe.replay.player import Player, decode_message, encode_message, error_reply, is_request
from mcpprobe.replay.revisions import request_revision
from mcpprobe.text.jsontext import JsonObject, as_object, as_text, dig

_Headers = dict[str, str]
_STATUS_BY_CODE = {ErrorCode.MISSING_CAPABILITY: 400, ErrorCode.UNSUPPORTED_VERSION: 400}
_MODERN_STATUS_BY_CODE = _STATUS_BY_CODE | {ErrorCode.METHOD_NOT_FOUND: 404}
_STREAM_HEADERS = {"content-type": "text/event-stream", "x-accel-buffering": "no"}


class HttpPlayer:
    """Gives each session a Player of its own. Requests with no session share one Player."""

    def __init__(self, index: ReplayIndex, note: Callable[[str], None]) -> None:
        self._new_player = partial(Player, index, note)
        self._players = {"": self._new_player()}
        served = [each for each in index.exchanges if each.result]
        agreed = (each.result for each in served if each.method == "initialize")
        self._legacy = {"", *LEGACY, *(as_text(each.get("protocolVersion")) for each in agreed)}
        self._modern = sorted({MODERN, *(request_revision(each.params) for each in served)} - {""})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = {
            name.decode("latin-1"): text.decode("latin-1") for name, text in scope["headers"]
        }
        session = "" if self._is_stateless(headers) else headers.get(SESSION_HEADER, "")
        if scope["path"].rstrip("/") != "/mcp":
            await send_text_response(send, 404, "The recording is served at /mcp.")
        elif session not in self._players:
            await send_text_response(send, 404, "There is no such session.")
        elif scope["method"] == "POST":
            await self._post(self._players[session], headers, receive, send)
        elif scope["method"] == "DELETE" and session:
            del self._players[session]
            await _respond(send, 200, {})
        else:
            await _respond(send, 405, {"allow": "POST"})

    def _is_stateless(self, headers: _Headers) -> bool:
        return headers.get("mcp-protocol-version", "") not in self._legacy

    def _validate(self, request: JsonObject, headers: _Headers) -> None:
        is_stateless = self._is_stateless(headers) and request["method"] != "initialize"
        if is_stateless or request_revision(as_object(request.get("params"))):
            validate_request(request, headers, self._modern)

    async def _post(
        self, player: Player, request_headers: _Headers, receive: Receive, send: Send
    ) -> None:
        message: JsonObject = {}
        try:
            if is_request(message := decode_message(await _read_body(receive))):
                self._validate(message, request_headers)
        except ReplayError as failure:
            await _respond(send, 400, {}, error_reply(failure, message.get("id")))
            return
        headers: _Headers = {}
        if message.get("method") == "initialize":
            headers[SESSION_HEADER] = session = uuid4().hex
            player = self._players[session] = self._new_player()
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
    """Return a reply's HTTP status. A 400 for `server/discover` has a client try `initialize`."""
    if "error" not in reply:
        return 200
    if request["method"] == "server/discover":
        return 400
    is_modern = request_revision(as_object(request.get("params")))
    statuses = _MODERN_STATUS_BY_CODE if is_modern else _STATUS_BY_CODE
    return statuses.get(dig(reply, "error", "code"), 200)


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
    await _send_head(send, 200, headers | _STREAM_HEADERS)
    while message:
        event = b"event: message\ndata: %s\n\n" % encode_message(message)
        await send({"type": "http.response.body", "body": event, "more_body": True})
        message = await rest.get() if "method" in message else None
    await send({"type": "http.response.body"})
