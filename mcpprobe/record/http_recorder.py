"""Records one HTTP call that the proxy relays, as the frames that a live command would make.

Calls that are not MCP, such as those of a sign-in, are recorded without their bodies.
"""

import time
import zlib
from collections.abc import Callable, Hashable, Iterator
from functools import partial, wraps
from typing import Concatenate, NamedTuple, ParamSpec

import httpx2

from mcpprobe.connect.http.clients import TracingTransport, body_error_facts
from mcpprobe.model.spec import SESSION_HEADER
from mcpprobe.model.target import Settings
from mcpprobe.record import web_secrets
from mcpprobe.record.session_router import SessionRouter
from mcpprobe.record.writer import SecretsUpdate
from mcpprobe.text.jsontext import Json, JsonObject, as_object, as_text
from mcpprobe.wire.frames import FrameKind, decode_for_display
from mcpprobe.wire.http_framer import ERROR_BODY_BYTES, HttpFramer
from mcpprobe.wire.http_parts import HttpCall, HttpResponse
from mcpprobe.wire.messages import read_message

_DECOMPRESSED_PIECE_BYTES = 2**16
_LARGEST_PARSED_REQUEST = 2**20
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_Arguments = ParamSpec("_Arguments")


class ProxyState(NamedTuple):
    """What all the calls through one proxy share."""

    router: SessionRouter
    network: TracingTransport
    settings: Settings
    update_secrets: Callable[[SecretsUpdate], None]
    relays_sign_in: bool
    """Whether signing in is left to the client, as it is without `--signed-in`."""


def _never_raises(
    step: Callable[Concatenate["CallRecorder", _Arguments], None],
) -> Callable[Concatenate["CallRecorder", _Arguments], None]:
    """An error in the decorated step ends the recording of this call, but not the call itself."""

    @wraps(step)
    def guarded(
        recorder: "CallRecorder", /, *arguments: _Arguments.args, **options: _Arguments.kwargs
    ) -> None:
        try:
            if not recorder.is_done:
                step(recorder, *arguments, **options)
        except Exception:
            recorder.is_done = True

    return guarded


class CallRecorder:
    def __init__(
        self, proxy: ProxyState, request: httpx2.Request, peer: Hashable, is_mcp: bool
    ) -> None:
        self.is_done = False
        self._proxy, self._request, self._peer, self._is_mcp = proxy, request, peer, is_mcp
        self._update_secrets, self._limit = proxy.update_secrets, proxy.settings.max_message_size
        self._call = HttpCall(request.method, str(request.url), request.headers)
        self._request_body = bytearray()
        self._response: httpx2.Response | None = None
        self._bytes_received = 0

    @_never_raises
    def request_grew(self, chunk: bytes) -> None:
        if len(self._request_body) <= self._limit:
            self._request_body += chunk

    @_never_raises
    def request_ended(self) -> None:
        """Make the request's frames. They wait until now, since its body decides its session."""
        body, self._request_body = bytes(self._request_body), bytearray()
        self._choose_session(body)
        self._framer = HttpFramer(self._emit, next(self._session.call_numbers), self._limit)
        headers = self._request.headers
        self._update_secrets(partial(web_secrets.learn_request, self._request.url, headers))
        self._framer.request(self._call.method, self._call.url, web_secrets.shown(headers))
        if not self._is_mcp:
            self._update_secrets(partial(web_secrets.learn_sign_in, body[:ERROR_BODY_BYTES]))
        elif len(body) > self._limit:
            self.is_done = True
            self._framer.overflow(body)
        else:
            self._framer.request_body(body)

    @_never_raises
    def failed(self, facts: JsonObject) -> None:
        self.is_done = True
        self._framer.failed(facts)

    @_never_raises
    def response_began(self, response: httpx2.Response) -> None:
        self._response, status, headers = response, response.status_code, response.headers
        self._session.note_response(self._call, status)
        if self._is_mcp and (session_id := headers.get(SESSION_HEADER)):
            self._proxy.router.assign(session_id, self._session)
        self._update_secrets(partial(web_secrets.learn_response, headers))
        self._framer.response(status, self._proxy.network.masked_headers(headers))
        self._framer.begin_body(
            HttpResponse(self._call, status, headers),
            time.monotonic(),
            wants_events=self._is_mcp,
            wants_reply=self._is_mcp,
        )
        is_compressed = headers.get("content-encoding", "identity").lower() != "identity"
        self._decompressor = zlib.decompressobj(_GZIP_OR_ZLIB) if is_compressed else None

    @_never_raises
    def response_grew(self, chunk: bytes) -> None:
        assert self._response
        self._bytes_received += len(chunk)
        try:
            for piece in self._decompressed(chunk):
                if self._framer.is_event_stream:
                    list(self._framer.feed_events(piece, time.monotonic()))
                else:
                    self._framer.feed_body(piece)
                if self._framer.is_past_limit:
                    self._end()
                    return
        except zlib.error as error:
            self.failed(body_error_facts(httpx2.DecodingError(str(error)), self._response))

    @_never_raises
    def response_broke(self, error: httpx2.RequestError) -> None:
        assert self._response
        if self._framer.is_event_stream:
            self.is_done = True
            self._framer.stream_broke(time.monotonic())
        elif self._framer.is_reply:
            self.failed(body_error_facts(error, self._response))
        else:
            self._end()

    @_never_raises
    def response_ended(self) -> None:
        self._end()

    @_never_raises
    def client_left(self) -> None:
        """End the call.

        A reply that the client abandoned is omitted, since it would look broken.
        """
        if not self._response:
            return
        is_whole = self._response.headers.get("content-length") == str(self._bytes_received)
        if self._framer.is_event_stream:
            self.is_done = True
            self._framer.stream_closed_by_client()
        elif is_whole or not self._framer.is_reply:
            self._end()

    def _choose_session(self, body: bytes) -> None:
        call, router = self._call, self._proxy.router
        is_parsed = len(body) < _LARGEST_PARSED_REQUEST
        message = as_object(read_message(body).message if is_parsed else None)
        if "method" in message:
            call.rpc_method, call.rpc_id = as_text(message["method"]), message.get("id")
        is_form = "x-www-form-urlencoded" in call.headers.get("content-type", "")
        self._is_mcp &= call.method in ("GET", "POST", "DELETE") and not is_form
        self._is_mcp |= bool(message) or "text/event-stream" in call.headers.get("accept", "")
        self._session = router.session_for(call, self._peer) if self._is_mcp else router.non_mcp

    def _decompressed(self, chunk: bytes) -> Iterator[bytes]:
        """Yield the chunk in pieces, since a small one may decompress to any size."""
        if not self._decompressor:
            yield chunk
            return
        while piece := self._decompressor.decompress(chunk, _DECOMPRESSED_PIECE_BYTES):
            yield piece
            chunk = self._decompressor.unconsumed_tail

    def _emit(
        self, kind: FrameKind, data: bytes = b"", at: float | None = None, /, **detail: Json
    ) -> None:
        if kind is FrameKind.HTTP_REQUEST:
            detail["relaysSignIn"] = self._proxy.relays_sign_in
        if detail.get("sseEvent") == "endpoint":  # its secrets must be known before it is written
            self._register_endpoint(decode_for_display(data))
        self._session.emit(kind, data, at, **detail)

    def _register_endpoint(self, endpoint: str) -> None:
        try:
            url = self._request.url.join(endpoint)
        except (httpx2.InvalidURL, ValueError):
            return
        self._update_secrets(lambda secrets: secrets.add_url(str(url)))
        self._proxy.router.assign(url, self._session)

    def _end(self) -> None:
        self.is_done, body = True, self._framer.take_body()
        if not self._is_mcp:
            self._update_secrets(partial(web_secrets.learn_sign_in, body))
        elif not self._framer.has_overflowed:
            self._framer.ended(body)
