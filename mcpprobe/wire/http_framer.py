"""Turns one HTTP call into frames, for the live client and for `record`'s proxy alike.

The framer has no I/O and no clock: its caller reads and decompresses the body, and tells it the
time. It masks nothing either. Headers go into frames as the caller gives them.

It holds at most one message, and stops taking bytes once that has passed its limit.
"""

from collections.abc import Iterator, Mapping
from functools import partial

from mcpprobe.text.jsontext import Json, JsonObject
from mcpprobe.wire.frames import FrameEmitter, FrameKind, decode_for_display
from mcpprobe.wire.http_parts import EventStream, HttpResponse

ERROR_BODY_BYTES = 2**16
"""The limit for a body that cannot be a JSON-RPC reply, such as a gateway's error page."""

_BYTES_KEPT_OF_AN_OVERFLOW = 1000


class HttpFramer:
    """Makes the frames of one HTTP call, from its request to the end of its response."""

    def __init__(self, emit: FrameEmitter, call_number: int, max_message_size: int) -> None:
        self.is_event_stream = False
        self.is_reply = False
        """Whether the body should be a JSON-RPC reply, which is of no use unless it is whole."""
        self.is_past_limit = False
        """Whether the caller should stop feeding the body."""
        self.has_overflowed = False
        """Whether a message was too large, and an overflow frame has taken its place."""
        self._emit = partial(emit, call=call_number)
        self._max_message_size = self._body_limit = max_message_size
        self._has_ended = False
        self._status, self._last_chunk_at = 0, 0.0
        self._body, self._events = bytearray(), EventStream()

    def request(
        self, method: str, url: str, headers: Mapping[str, str], *, is_signed_in: bool = False
    ) -> None:
        self._emit(
            FrameKind.HTTP_REQUEST, signedIn=is_signed_in, method=method, url=url, headers=headers
        )

    def request_body(self, body: bytes) -> None:
        if body:
            self._emit(FrameKind.SENT, body)

    def response(self, status: int, headers: Mapping[str, str]) -> None:
        self._status = status
        self._emit(FrameKind.HTTP_RESPONSE, status=status, headers=headers)

    def begin_body(
        self, response: HttpResponse, now: float, *, wants_events: bool, wants_reply: bool
    ) -> None:
        """Choose how the body is read, by its media type and by what the request was for."""
        may_be_reply = wants_reply and response.media_type == "application/json"
        self.is_event_stream = wants_events and response.is_stream
        self.is_reply = may_be_reply and 200 <= response.status < 300
        self._body_limit = self._max_message_size if may_be_reply else ERROR_BODY_BYTES
        self._last_chunk_at = now

    def feed_body(self, chunk: bytes) -> None:
        """Take the next bytes of a body that is not an event stream."""
        self._body += chunk
        self.is_past_limit = len(self._body) > self._body_limit
        if self.is_past_limit and self.is_reply:
            self.overflow(self._body)

    def feed_events(self, chunk: bytes, now: float) -> Iterator[dict[str, bytes]]:
        """Take the next bytes of an event stream, and yield each event after its frame is made."""
        self._last_chunk_at = now
        for event in self._events.feed(chunk):
            if len(data := event.get("data", b"")) > self._max_message_size:
                self.overflow()
                return
            detail = {"sseEvent": decode_for_display(event.get("event") or b"message")}
            if event.get("id"):
                detail["sseId"] = decode_for_display(event["id"])
            self._emit(FrameKind.RECEIVED, data, **detail)
            yield event
        if self._events.unfinished_size > self._max_message_size:
            self.overflow()

    def take_body(self) -> bytes:
        """Return the body so far, and stop holding it."""
        body, self._body = bytes(self._body), bytearray()
        return body

    def overflow(self, message: bytes | bytearray = b"") -> None:
        """Give up on a message that is too large. Only its start goes into the frame."""
        start = bytes(message[:_BYTES_KEPT_OF_AN_OVERFLOW])
        self.is_past_limit = self.has_overflowed = True
        self._body, self._events = bytearray(), EventStream()
        self._emit(FrameKind.OVERFLOW, start, limit=self._max_message_size)

    def failed(self, facts: JsonObject) -> None:
        """Note that no response came, or that its body could not be read."""
        self._emit(FrameKind.HTTP_ERROR, facts=facts)

    def ended(self, body: bytes = b"") -> None:
        if body:
            self._emit(FrameKind.RECEIVED, body, status=self._status)
        self._end()

    def stream_broke(self, now: float) -> None:
        self._end(cutAfter=round(now - self._last_chunk_at, 1))

    def stream_closed_by_client(self) -> None:
        self._end(byClient=True)

    def _end(self, **detail: Json) -> None:
        """Emit the end only once, though a stream that broke is also closed afterwards."""
        if not self._has_ended:
            self._has_ended = True
            self._emit(FrameKind.HTTP_END, **detail)
