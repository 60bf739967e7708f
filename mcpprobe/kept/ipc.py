"""What a caller and a holder say to each other.

The caller opens with one line of JSON, and the holder replies with one. That much stays the same
in every version, so that any mcpprobe can tell another's holder, and close it. Between the same
versions, pickled messages follow: only their own user can reach the socket.
"""

import asyncio
import json
import pickle
import socket
import struct
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mcpprobe import __version__
from mcpprobe.client.answers import Answers
from mcpprobe.model.problem import Problem
from mcpprobe.model.spec import Handshake
from mcpprobe.model.target import Settings, Target
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text.jsontext import JsonObject

if TYPE_CHECKING:
    from mcpprobe.connect.reload.reloading import Reload

_LENGTH = struct.Struct("!Q")
_MOST_UNREAD = 2**28


@dataclass
class Plan:
    """From `open` to the holder that it starts."""

    name: str
    target: Target
    settings: Settings
    answers: Answers
    idle_seconds: float
    reload: "Reload | None" = None


@dataclass
class Welcome:
    handshake: Handshake
    answers: Answers
    secrets: Secrets
    warnings: list[Problem]
    """Those of the handshake, which a command would get on a connection of its own."""
    reloads: bool


class Mailbox:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def on(cls, connection: socket.socket) -> "Mailbox":
        return cls(*await asyncio.open_connection(sock=connection))

    def introduce(self, **more: object) -> None:
        self._writer.write(json.dumps({"version": __version__, **more}).encode() + b"\n")

    async def introduction(self) -> JsonObject:
        """Empty if the other side hung up, or is something else."""
        try:
            return dict(json.loads(await self._reader.readline()))
        except (OSError, ValueError, TypeError):
            return {}

    def send(self, kind: str, *parts: object) -> None:
        transport = self._writer.transport
        if transport.get_write_buffer_size() > _MOST_UNREAD:
            transport.abort()  # a stopped caller must not fill the holder's memory
        if not transport.is_closing():
            data = pickle.dumps((kind, *parts))
            self._writer.write(_LENGTH.pack(len(data)) + data)

    async def receive(self) -> tuple[Any, ...] | None:
        try:
            (length,) = _LENGTH.unpack(await self._reader.readexactly(_LENGTH.size))
            return tuple(pickle.loads(await self._reader.readexactly(length)))
        except (OSError, asyncio.IncompleteReadError):
            return None

    def close(self) -> None:
        self._writer.close()
