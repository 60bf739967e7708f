"""Tells which connection an HTTP request belongs to, when many clients share one proxy."""

import itertools
from collections.abc import Callable, Hashable
from typing import TypeVar

import httpx2

from mcpprobe.connect.observer import FrameSource
from mcpprobe.model.spec import HANDSHAKES, SESSION_HEADER
from mcpprobe.wire.conversation import id_key
from mcpprobe.wire.frames import Frame
from mcpprobe.wire.http_parts import HttpCall

_MOST_REMEMBERED = 4096
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class ProxySession:
    """The calls of one client, which make one connection in the recording."""

    def __init__(self, on_frame: Callable[[Frame], None]) -> None:
        self.emit, self.call_numbers = FrameSource(on_frame), itertools.count(1)
        self.request_ids: dict[str, None] = {}
        self.accepts_handshake = True
        """Whether the latest call, if any, was `server/discover` or a failed `initialize`."""
        self.awaits_get = False
        """Whether `initialize` has succeeded, and the client has not yet opened its GET stream."""
        self.has_identifier = False
        """Whether it has a session id or an SSE endpoint, by which its requests are known."""

    def note_request(self, call: HttpCall) -> None:
        self.accepts_handshake = False
        if call.method == "GET":
            self.awaits_get = False
        if call.rpc_id is not None:
            _remember(self.request_ids, id_key(call.rpc_id), None)

    def note_response(self, call: HttpCall, status: int) -> None:
        is_initialized = call.rpc_method == "initialize" and status < 300
        self.awaits_get |= is_initialized
        self.accepts_handshake = call.rpc_method in HANDSHAKES and not is_initialized
        if status >= 300:  # the client may repeat the id after a sign-in or a redirect
            self.request_ids.pop(id_key(call.rpc_id), None)


class SessionRouter:
    """Routes a call by its session id or SSE endpoint, or else by its socket or user agent."""

    def __init__(self, on_frame: Callable[[Frame], None]) -> None:
        self._on_frame = on_frame
        self._sessions: dict[Hashable, ProxySession] = {}
        self.non_mcp = ProxySession(on_frame)
        """The session for all calls that are not MCP, such as those of a sign-in."""

    def assign(self, name: str | httpx2.URL, session: ProxySession) -> None:
        """Requests with this session id, or to this endpoint, belong to the session."""
        _remember(self._sessions, name, session)
        session.has_identifier = True

    def session_for(self, call: HttpCall, peer: Hashable) -> ProxySession:
        if session_id := call.headers.get(SESSION_HEADER):
            session = self._sessions.get(session_id) or ProxySession(self._on_frame)
            self.assign(session_id, session)
        elif call.method == "POST" and (known := self._sessions.get(httpx2.URL(call.url))):
            session = known
        else:
            agent = call.headers.get("user-agent")
            keys = [(agent, peer), (agent,)]
            earlier = filter(None, map(self._sessions.get, keys))
            session = next((c for c in earlier if _continues(call, c)), None) or ProxySession(
                self._on_frame
            )
            for key in keys:
                _remember(self._sessions, key, session)
        session.note_request(call)
        return session


def _continues(call: HttpCall, session: ProxySession) -> bool:
    """Whether a call that names no session could be this session's next one."""
    if call.rpc_method in HANDSHAKES:
        return session.accepts_handshake
    if call.method == "GET":  # any other GET opens a new session of the SSE transport
        return (
            session.awaits_get and not session.has_identifier
        ) or "mcp-protocol-version" in call.headers
    return call.rpc_id is None or id_key(call.rpc_id) not in session.request_ids


def _remember(recent: dict[_Key, _Value], key: _Key, value: _Value) -> None:
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > _MOST_REMEMBERED:
        del recent[next(iter(recent))]
