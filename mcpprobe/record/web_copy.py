"""Turns a copy of one relayed HTTP call into the frames that a live command would have made."""

import time
import zlib
from collections.abc import Callable, Hashable, Iterator
from functools import partial, wraps
from typing import Concatenate, NamedTuple, ParamSpec

import httpx2

from mcpprobe.connect.http.clients import ERROR_BODY_BYTES, Network, body_facts
from mcpprobe.model.spec import SESSION_HEADER
from mcpprobe.model.target import Settings
from mcpprobe.record import web_secrets
from mcpprobe.record.session_router import Switchboard
from mcpprobe.record.writer import Lesson
from mcpprobe.text.jsontext import JsonObject, as_object, as_text
from mcpprobe.wire.frames import FrameKind, visible
from mcpprobe.wire.http_parts import EventStream, HttpCall, HttpResponse, event_detail
from mcpprobe.wire.messages import read_message

_PIECE = 2**16
_LARGEST_PARSED = 2**20
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_Given = ParamSpec("_Given")


class Desk(NamedTuple):
    """What the copies of one proxy share."""

    switchboard: Switchboard
    network: Network
    settings: Settings
    learn: Callable[[Lesson], None]


def _harmless(
    step: Callable[Concatenate["CallCopy", _Given], None],
) -> Callable[Concatenate["CallCopy", _Given], None]:
    """A fault ends the copy of this call, and never the call."""

    @wraps(step)
    def guarded(copy: "CallCopy", /, *arguments: _Given.args, **options: _Given.kwargs) -> None:
        try:
            if not copy.is_over:
                step(copy, *arguments, **options)
        except Exception:
            copy.is_over = True

    return guarded


class CallCopy:
    def __init__(self, desk: Desk, request: httpx2.Request, peer: Hashable, is_mcp: bool) -> None:
        self.is_over = False
        self._desk, self._request, self._peer, self._is_mcp = desk, request, peer, is_mcp
        self._learn, self._limit = desk.learn, desk.settings.max_message_size
        self._call = HttpCall(request.method, str(request.url), request.headers)
        self._head: HttpResponse | None = None
        self._body, self._events = bytearray(), EventStream()
        self._size, self._last_heard = 0, time.monotonic()

    @_harmless
    def request_grew(self, chunk: bytes) -> None:
        if len(self._body) <= self._limit:
            self._body += chunk

    @_harmless
    def request_ended(self) -> None:
        body, call, switchboard = self._take_body(), self._call, self._desk.switchboard
        message = as_object(read_message(body).message if len(body) < _LARGEST_PARSED else None)
        if "method" in message:
            call.rpc_method, call.rpc_id = as_text(message["method"]), message.get("id")
        is_form = "x-www-form-urlencoded" in call.headers.get("content-type", "")
        self._is_mcp &= call.method in ("GET", "POST", "DELETE") and not is_form
        self._is_mcp |= bool(message) or "text/event-stream" in call.headers.get("accept", "")
        self._circuit = (
            switchboard.circuit_for(call, self._peer) if self._is_mcp else switchboard.aside
        )
        self._emit = partial(self._circuit.emit, call=next(self._circuit.numbers))
        self._learn(partial(web_secrets.learn_request, self._request.url, self._request.headers))
        headers = web_secrets.shown(self._request.headers)
        head = {"method": call.method, "url": call.url, "headers": headers}
        self._emit(FrameKind.HTTP_REQUEST, signedIn=False, **head)
        if not self._is_mcp:
            self._learn(partial(web_secrets.learn_sign_in, body[:ERROR_BODY_BYTES]))
        elif len(body) > self._limit:
            self._overflow(body[:1000])
        elif body:
            self._emit(FrameKind.SENT, body)

    @_harmless
    def failed(self, facts: JsonObject) -> None:
        self.is_over = True
        self._emit(FrameKind.HTTP_ERROR, facts=facts)

    @_harmless
    def response_began(self, response: httpx2.Response) -> None:
        self._response, status = response, response.status_code
        self._head = HttpResponse(self._call, status, response.headers)
        self._circuit.note_response(self._call, status)
        if self._is_mcp and (session := response.headers.get(SESSION_HEADER)):
            self._desk.switchboard.assign(session, self._circuit)
        self._learn(partial(web_secrets.learn_response, response.headers))
        headers = self._desk.network.shown(response.headers)
        self._emit(FrameKind.HTTP_RESPONSE, status=status, headers=headers)
        is_packed = response.headers.get("content-encoding", "identity").lower() != "identity"
        self._unpacker = zlib.decompressobj(_GZIP_OR_ZLIB) if is_packed else None

    @_harmless
    def response_grew(self, chunk: bytes) -> None:
        assert self._head
        self._size, self._last_heard = self._size + len(chunk), time.monotonic()
        take = self._take_events if self._head.is_stream and self._is_mcp else self._take_piece
        try:
            for piece in self._unpacked(chunk):
                take(self._head, piece)
                if self.is_over:
                    break
        except zlib.error as error:
            self.failed(body_facts(httpx2.DecodingError(str(error)), self._response))

    @_harmless
    def response_broke(self, error: httpx2.RequestError) -> None:
        assert self._head
        if self._head.is_stream:
            self._end(cutAfter=round(time.monotonic() - self._last_heard, 1))
        elif self._is_reply(self._head):
            self.failed(body_facts(error, self._response))
        else:
            self._end()

    @_harmless
    def response_ended(self) -> None:
        self._end()

    @_harmless
    def client_left(self) -> None:
        """Half a reply is left out: it says nothing against the server."""
        if not (head := self._head):
            return
        if head.is_stream:
            self._end(byClient=True)
        elif not self._is_reply(head) or head.headers.get("content-length") == str(self._size):
            self._end()

    def _is_reply(self, head: HttpResponse) -> bool:
        return self._is_mcp and head.status == 200 and head.media_type == "application/json"

    def _unpacked(self, chunk: bytes) -> Iterator[bytes]:
        """In pieces, since a small chunk may unpack to any size."""
        if not self._unpacker:
            yield chunk
            return
        while piece := self._unpacker.decompress(chunk, _PIECE):
            yield piece
            chunk = self._unpacker.unconsumed_tail

    def _take_piece(self, head: HttpResponse, piece: bytes) -> None:
        self._body += piece
        if not self._is_reply(head) and len(self._body) > ERROR_BODY_BYTES:
            self._end()
        elif len(self._body) > self._limit:
            self._overflow(bytes(self._body[:1000]))

    def _take_events(self, head: HttpResponse, piece: bytes) -> None:
        for event in self._events.feed(piece):
            data = event.get("data", b"")
            if event.get("event") == b"endpoint":
                self._expect_posts(visible(data))
            self._emit(FrameKind.RECEIVED, data, **event_detail(event))
        if self._events.unfinished_size > self._limit:
            self._overflow(b"")

    def _expect_posts(self, endpoint: str) -> None:
        try:
            url = self._request.url.join(endpoint)
        except (httpx2.InvalidURL, ValueError):
            return
        self._learn(lambda secrets: secrets.add_url(str(url)))
        self._desk.switchboard.assign(url, self._circuit)

    def _overflow(self, start: bytes) -> None:
        self.is_over, self._body, self._events = True, bytearray(), EventStream()
        self._emit(FrameKind.OVERFLOW, start, limit=self._limit)

    def _end(self, **how: float) -> None:
        assert self._head
        self.is_over, body = True, self._take_body()
        if not self._is_mcp:
            self._learn(partial(web_secrets.learn_sign_in, body))
            return
        if body:
            self._emit(FrameKind.RECEIVED, body, status=self._head.status)
        self._emit(FrameKind.HTTP_END, **how)

    def _take_body(self) -> bytes:
        body, self._body = bytes(self._body), bytearray()
        return body
