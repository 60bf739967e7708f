"""Decides which caller of a kept connection gets each frame, for its trace.

Every caller gets the connection's start and handshake, however late it attaches, and then its own
exchanges. A frame that names no request, such as a line of stderr, goes to a caller only if no
other caller's request can have caused it. Nothing here does I/O.
"""

from collections.abc import Callable, Hashable
from enum import Enum, auto

from mcpprobe.model.answerer import MAY_ASK
from mcpprobe.model.spec import GREETINGS, META_RELATED_TASK, META_SUBSCRIPTION
from mcpprobe.text.jsontext import Json, JsonObject, as_text, dig
from mcpprobe.wire.conversation import id_key
from mcpprobe.wire.frames import Frame, FrameKind
from mcpprobe.wire.messages import read_message

LISTEN_ID = "listen-"
"""The prefix of the ids that the holder gives to `subscriptions/listen`."""
_MAX_REMEMBERED, _MAX_OPENING_FRAMES = 10_000, 1000
_OF_THE_PROCESS = (
    FrameKind.START,
    FrameKind.NOT_STARTED,
    FrameKind.STDIN_CLOSED,
    FrameKind.STDOUT_CLOSED,
    FrameKind.EXIT,
)
_ENDS_A_CALL = (FrameKind.HTTP_END, FrameKind.HTTP_ERROR, FrameKind.OVERFLOW)


class _Recipients(Enum):
    NOBODY = auto()
    ATTACHED = auto()
    ALL = auto()
    """Those that attach later get the frame too."""


_Audience = _Recipients | frozenset[str]
"""A group, or the names of some callers."""
_Subject = tuple[str, str]
"""A kind of thing that messages refer to, and the id of one."""


class FrameRouter:
    """Remembers whose each request is, and sends each frame to the callers that it concerns."""

    def __init__(self, send: Callable[[str, Frame], None]) -> None:
        self._send = send
        self._callers: set[str] = set()
        self._connection = ""
        """The connection that was started or greeted last. A sign-in has one of its own."""
        self._openings: dict[str, list[Frame]] = {}
        self._audiences: dict[_Subject, _Audience] = {}
        """Who gets what names a request, a question, a progress token, a task or a resource."""
        self._working_for: dict[str, _Audience] = {}
        """The requests that the server may be working on. A cancelled call may still run."""
        self._last_served: _Audience | None = None
        self._bodiless_posts: dict[Hashable, Frame] = {}
        self._calls: dict[Hashable, _Audience] = {}
        self._streams: set[Hashable] = set()
        """The open GETs, whose events may be for any caller."""

    def add(self, caller: str, attached_at: float = 0) -> None:
        """Send a caller the opening, with only the stderr that came after it attached."""
        if caller in self._callers:
            return
        self._callers.add(caller)
        for frame in self._openings.get(self._connection, ()):
            if frame.kind is not FrameKind.STDERR or frame.at >= attached_at:
                self._send(caller, frame)

    def remove(self, caller: str) -> None:
        self._callers.discard(caller)

    def claim(self, request_id: Json, caller: str) -> None:
        """Note whose request this is, before it is sent."""
        self._remember(("request", id_key(request_id)), frozenset([caller]))

    def route(self, frame: Frame, *, is_starting: bool) -> None:
        if frame.kind in (FrameKind.START, FrameKind.NOT_STARTED):
            self._connection, self._last_served = frame.connection, None
            self._openings, self._working_for, self._audiences = {}, {}, self._subscriptions()
        if "call" in frame.detail:
            self._route_http(frame, is_starting)
        else:
            self._deliver(frame, self._audience_of(frame, self._by_elimination(is_starting)))

    def _route_http(self, frame: Frame, is_starting: bool) -> None:
        call = frame.connection, frame.detail["call"]
        if frame.kind is FrameKind.HTTP_REQUEST:
            if frame.detail["method"] == "POST" and (
                is_starting or frame.connection == self._connection
            ):
                self._bodiless_posts[call] = frame  # Only its body says whose it is.
                return
            self._calls[call] = _Recipients.ALL
            self._streams.add(call)
        if request := self._bodiless_posts.pop(call, None):
            unnamed = _Recipients.ALL if is_starting else _Recipients.NOBODY
            audience = self._calls[call] = self._audience_of(frame, unnamed)
            self._deliver(request, audience)
        else:
            audience = self._calls.get(call, _Recipients.NOBODY)
            if frame.kind is FrameKind.RECEIVED and frame.detail.get("sseEvent") != "endpoint":
                if call in self._streams:
                    audience = self._audience_of(frame, self._by_elimination(is_starting))
                else:
                    self._audience_of(frame, audience)  # This notes the questions and replies.
        self._deliver(frame, audience)
        if frame.kind in _ENDS_A_CALL:
            self._calls.pop(call, None)
            if call in self._streams and not is_starting:
                opening = self._openings.get(frame.connection, [])
                opening[:] = [each for each in opening if each.detail.get("call") != call[1]]
            self._streams.discard(call)

    def _deliver(self, frame: Frame, audience: _Audience) -> None:
        if audience is _Recipients.NOBODY:
            return
        if audience is _Recipients.ALL:
            opening = self._openings.setdefault(frame.connection, [])
            if len(opening) < _MAX_OPENING_FRAMES or _is_essential(frame):
                opening.append(frame)
        for caller in (
            self._callers if isinstance(audience, _Recipients) else self._callers & audience
        ):
            self._send(caller, frame)

    def _by_elimination(self, is_starting: bool) -> _Audience:
        """Return who gets a frame that names no request. A server may log after its reply."""
        if self._last_served is None:
            return _Recipients.ALL if is_starting else _Recipients.ATTACHED
        return _sole_audience({*self._working_for.values()} or {self._last_served})

    def _audience_of(self, frame: Frame, unnamed: _Audience) -> _Audience:
        """Return who gets the frame. `unnamed` gets it if it names nothing that has an owner."""
        if frame.kind in _OF_THE_PROCESS:
            return _Recipients.ALL
        if frame.kind is FrameKind.FINDINGS:
            return self._audiences.get(("request", id_key(frame.detail.get("request"))), unnamed)
        if frame.kind is FrameKind.SENT:
            bodies = read_message(frame.data).objects
            if any(body.get("method") in GREETINGS and not self._last_served for body in bodies):
                self._connection = frame.connection
            return _sole_audience({self._take_sent(body) for body in bodies} or {unnamed})
        bodies = read_message(frame.data).objects if frame.kind is FrameKind.RECEIVED else []
        return _sole_audience({self._take_received(body, unnamed) for body in bodies} or {unnamed})

    def _take_sent(self, body: JsonObject) -> _Audience:
        method, params, key = body.get("method"), body.get("params"), id_key(body.get("id"))
        if method is None:
            return self._audiences.get(("question", key), _Recipients.NOBODY)
        if method == "notifications/cancelled":
            key = id_key(dig(params, "requestId"))
            if ("may-run-on", key) not in self._audiences:
                self._working_for.pop(key, None)
            return self._audiences.get(("request", key), _Recipients.NOBODY)
        if "id" not in body:
            return (
                _Recipients.ALL if method == "notifications/initialized" else _Recipients.ATTACHED
            )
        owner = self._audiences.get(("request", key))
        if not isinstance(owner, frozenset):
            # The holder's own requests are the handshake, and subscriptions that it renews.
            audience = _Recipients.ALL if method in GREETINGS else _Recipients.NOBODY
            self._remember(("request", key), audience)
            return audience
        self._note_request(key, as_text(method), params, owner)
        return owner

    def _note_request(self, key: str, method: str, params: Json, owner: frozenset[str]) -> None:
        if method != "subscriptions/listen":
            self._working_for[key] = self._last_served = owner
        if method in MAY_ASK:
            self._remember(("may-run-on", key), owner)
        if (token := dig(params, "_meta", "progressToken")) is not None:
            self._remember(("progress", id_key(token)), owner)
        if task_id := as_text(dig(params, "taskId")):
            self._remember(("task", id_key(task_id)), owner)
        if method == "resources/subscribe":
            resource = "resource", id_key(dig(params, "uri"))
            others = self._audiences.get(resource)
            self._remember(
                resource,
                owner | (others & self._callers) if isinstance(others, frozenset) else owner,
            )

    def _take_received(self, body: JsonObject, unnamed: _Audience) -> _Audience:
        key = id_key(body.get("id"))
        if "method" not in body:
            audience = self._audiences.get(("request", key), unnamed)
            if key in self._working_for:
                self._last_served = self._working_for.pop(key)
            if task_id := as_text(dig(body, "result", "task", "taskId")):
                self._remember(("task", id_key(task_id)), audience)
            return audience
        if names := _subjects_of(body):
            audience = next(filter(None, map(self._audiences.get, names)), _Recipients.NOBODY)
        elif as_text(body["method"]).endswith("/list_changed"):
            audience = _Recipients.ATTACHED
        else:
            audience = unnamed
        if "id" in body:
            self._remember(("question", key), audience)
        return audience

    def _subscriptions(self) -> dict[_Subject, _Audience]:
        """Return the audiences that outlive a restart."""
        return {
            name: audience for name, audience in self._audiences.items() if name[0] == "resource"
        }

    def _remember(self, name: _Subject, audience: _Audience) -> None:
        self._audiences[name] = audience
        if len(self._audiences) > _MAX_REMEMBERED:
            # A subscription may be far older than the requests around it, and still be in use.
            for old, owners in list(self._audiences.items())[: _MAX_REMEMBERED // 2]:
                del self._audiences[old]
                if self._is_lasting(old, owners):
                    self._audiences[old] = owners

    def _is_lasting(self, name: _Subject, owners: _Audience) -> bool:
        is_subscription = name[0] == "resource" or name[1].startswith(LISTEN_ID)
        is_in_use = is_subscription or name[1] in self._working_for
        return is_in_use and isinstance(owners, frozenset) and bool(owners & self._callers)


def _sole_audience(audiences: set[_Audience]) -> _Audience:
    """Return the one audience. If there are several, nobody gets the frame."""
    return audiences.pop() if len(audiences) == 1 else _Recipients.NOBODY


def _is_essential(frame: Frame) -> bool:
    """Whether the frame stays in an opening that a server has flooded with output."""
    is_reply = frame.kind is FrameKind.RECEIVED and b'"result"' in frame.data
    return is_reply or frame.kind is FrameKind.SENT or frame.kind in _OF_THE_PROCESS


def _subjects_of(body: JsonObject) -> list[_Subject]:
    """Return what a notification or a question of the server's says that it is about."""
    method, params = body["method"], body.get("params")
    names = [
        ("request", dig(params, "_meta", META_SUBSCRIPTION)),
        ("progress", dig(params, "progressToken")),
        ("task", dig(params, "_meta", META_RELATED_TASK, "taskId")),
        ("task", dig(params, "taskId")),
    ]
    if method == "notifications/resources/updated":
        names.append(("resource", dig(params, "uri")))
    if method == "notifications/cancelled":
        names += [("question", dig(params, "requestId")), ("request", dig(params, "requestId"))]
    return [(kind, id_key(value)) for kind, value in names if value is not None]
