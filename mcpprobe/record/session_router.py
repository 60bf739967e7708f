"""Tells which connection an HTTP request belongs to, when many clients share one proxy."""

import itertools
from collections.abc import Callable, Hashable
from typing import TypeVar

import httpx2

from mcpprobe.connect.observer import FrameSource
from mcpprobe.model.spec import GREETINGS, SESSION_HEADER
from mcpprobe.wire.conversation import key_of
from mcpprobe.wire.frames import Frame
from mcpprobe.wire.http_parts import HttpCall

_MOST_REMEMBERED = 4096
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Circuit:
    """One connection of a recording."""

    def __init__(self, take: Callable[[Frame], None]) -> None:
        self.emit, self.numbers = FrameSource(take), itertools.count(1)
        self.request_ids: dict[str, None] = {}
        self.may_greet = True
        """Whether nothing but greetings that failed, or only asked what there is, has passed."""
        self.may_listen = False
        """Whether it is greeted, and its GET is yet to come."""
        self.is_named = False
        """Whether it has a session id or an endpoint, which its requests then give."""

    def note_request(self, call: HttpCall) -> None:
        self.may_greet = False
        if call.method == "GET":
            self.may_listen = False
        if call.rpc_id is not None:
            _remember(self.request_ids, key_of(call.rpc_id), None)

    def note_response(self, call: HttpCall, status: int) -> None:
        is_greeted = call.rpc_method == "initialize" and status < 300
        self.may_listen |= is_greeted
        self.may_greet = call.rpc_method in GREETINGS and not is_greeted
        if status >= 300:  # it may come again, signed in or to another path
            self.request_ids.pop(key_of(call.rpc_id), None)


class Switchboard:
    """A session id or an SSE endpoint tells. Failing those, the socket or the user agent does."""

    def __init__(self, take: Callable[[Frame], None]) -> None:
        self._take = take
        self._circuits: dict[Hashable, Circuit] = {}
        self.aside = Circuit(take)
        """For what is not MCP, such as a sign-in."""

    def assign(self, name: str | httpx2.URL, circuit: Circuit) -> None:
        """Requests with this session id, or to this endpoint, belong to the circuit."""
        _remember(self._circuits, name, circuit)
        circuit.is_named = True

    def circuit_for(self, call: HttpCall, peer: Hashable) -> Circuit:
        if session := call.headers.get(SESSION_HEADER):
            circuit = self._circuits.get(session) or Circuit(self._take)
            self.assign(session, circuit)
        elif call.method == "POST" and (known := self._circuits.get(httpx2.URL(call.url))):
            circuit = known
        else:
            agent = call.headers.get("user-agent")
            keys = [(agent, peer), (agent,)]
            earlier = filter(None, map(self._circuits.get, keys))
            circuit = next((c for c in earlier if _continues(call, c)), None) or Circuit(self._take)
            for key in keys:
                _remember(self._circuits, key, circuit)
        circuit.note_request(call)
        return circuit


def _continues(call: HttpCall, circuit: Circuit) -> bool:
    if call.rpc_method in GREETINGS:
        return circuit.may_greet
    if call.method == "GET":  # or else it opens the transport of 2024-11-05
        return (
            circuit.may_listen and not circuit.is_named
        ) or "mcp-protocol-version" in call.headers
    return call.rpc_id is None or key_of(call.rpc_id) not in circuit.request_ids


def _remember(recent: dict[_Key, _Value], key: _Key, value: _Value) -> None:
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > _MOST_REMEMBERED:
        del recent[next(iter(recent))]
