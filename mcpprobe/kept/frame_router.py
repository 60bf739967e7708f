"""Decides which caller of a kept connection gets each frame, for its trace.

Every caller gets the connection's start and handshake, however late it attaches. A later frame
goes to the caller that has the connection to itself, as one that traces always does while its
request runs. Nothing here does I/O.
"""

from collections.abc import Callable, Container

from mcpprobe.text.jsontext import Json
from mcpprobe.wire.conversation import Side, id_key
from mcpprobe.wire.frames import Frame, FrameKind
from mcpprobe.wire.messages import read_message

_MOST_OPENING_FRAMES = 1000
_ENDS_THE_PROCESS = (FrameKind.STDIN_CLOSED, FrameKind.STDOUT_CLOSED, FrameKind.EXIT)
_ENDS_AN_HTTP_CALL = (FrameKind.HTTP_END, FrameKind.HTTP_ERROR, FrameKind.OVERFLOW)

_HttpCall = tuple[str, Json]
"""The connection and the number that all frames of one HTTP request and its response share."""


class FrameRouter:
    def __init__(self, send: Callable[[str, Frame], None]) -> None:
        self._send = send
        self._request_ids: dict[str, set[str]] = {}
        """Each caller that wants frames, with the ids of its requests that have no reply yet."""
        self._opening: list[Frame] = []
        self._posts: dict[_HttpCall, str | None] = {}
        """The caller of each open POST. Its response may outlast that caller's turn."""
        self._streams: dict[_HttpCall, list[Frame]] = {}
        """The frames that opened each GET stream since the handshake. It serves all callers."""
        self._latest: tuple[Frame, str | None] | None = None
        """The last frame and who got it, unless it was part of a POST."""

    def add(self, caller: str, attached_at: float = 0) -> None:
        """Send a new caller the frames of the launch and the handshake, without older stderr."""
        if caller in self._request_ids:
            return
        self._request_ids[caller] = set()
        for frames in (self._opening, *self._streams.values()):
            for frame in frames:
                if frame.kind is not FrameKind.STDERR or frame.at >= attached_at:
                    self._send(caller, frame)

    def remove(self, caller: str) -> None:
        self._request_ids.pop(caller, None)

    def route_opening(self, frame: Frame) -> None:
        """Take a frame that came while the server was being started."""
        if frame.kind in (FrameKind.START, FrameKind.NOT_STARTED):
            self._opening = []
        is_flooded = len(self._opening) >= _MOST_OPENING_FRAMES
        if not is_flooded or frame.kind is FrameKind.SENT or _is_a_reply(frame):
            self._opening.append(frame)
        self._latest = None
        self._send_to_all(frame)

    def route(
        self, frame: Frame, sole_caller: str | None, abandoned: Container[tuple[Side, str]]
    ) -> None:
        """Take a later frame. `abandoned` has the requests that were given up on."""
        call, self._latest = (frame.connection, frame.detail.get("call")), None
        if frame.kind is FrameKind.HTTP_REQUEST and frame.detail["method"] == "GET":
            self._streams[call] = []
        elif frame.kind is FrameKind.HTTP_REQUEST:
            self._posts[call] = sole_caller

        if call in self._posts:
            self._deliver(frame, self._posts[call], abandoned)
        elif frame.kind in _ENDS_THE_PROCESS:
            self._send_to_all(frame)
        elif "call" in frame.detail and frame.kind is not FrameKind.RECEIVED:
            self._streams.get(call, self._opening).append(frame)
            self._send_to_all(frame)
        else:
            self._latest = frame, sole_caller
            self._deliver(frame, sole_caller, abandoned)

        if frame.kind in _ENDS_AN_HTTP_CALL:
            self._posts.pop(call, None)
            self._streams.pop(call, None)

    def share_latest(self, caller: str) -> None:
        """Send the last frame to this caller too.

        A `watch` has no request running, so only this gets its notifications into its trace.
        """
        if self._latest and self._latest[1] != caller and caller in self._request_ids:
            self._send(caller, self._latest[0])

    def _deliver(
        self, frame: Frame, caller: str | None, abandoned: Container[tuple[Side, str]]
    ) -> None:
        """Send a frame, unless it is the late reply to a request that another caller gave up."""
        if caller not in self._request_ids:
            return
        own = self._request_ids[caller]
        is_message = frame.kind in (FrameKind.SENT, FrameKind.RECEIVED)
        for body in read_message(frame.data).objects if is_message else ():
            key = id_key(body.get("id"))
            if frame.kind is FrameKind.SENT and "method" in body:
                own.add(key)
            elif frame.kind is FrameKind.RECEIVED and "method" not in body:
                if key not in own and (Side.CLIENT, key) in abandoned:
                    return
                own.discard(key)
        self._send(caller, frame)

    def _send_to_all(self, frame: Frame) -> None:
        for caller in self._request_ids:
            self._send(caller, frame)


def _is_a_reply(frame: Frame) -> bool:
    return any("id" in body for body in read_message(frame.data).objects)
