"""The messages between a caller and a holder.

Each side first sends a header, which is one line of JSON. That stays the same in every version,
so that any mcpprobe can recognise another version's holder, and close it. If the versions match,
pickled messages follow. That is safe because only their own user can reach the socket.
"""

import asyncio
import json
import pickle
import socket
import struct
from dataclasses import dataclass
from typing import Any

from mcpprobe import __version__
from mcpprobe.client.preset_answers import Answers
from mcpprobe.model.problem import Problem
from mcpprobe.model.spec import Handshake
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text.jsontext import JsonObject

_LENGTH = struct.Struct("!Q")
_MAX_UNREAD_BYTES = 2**28
ATTACH_REQUEST = 0
"""The number of the outcome that holds the ConnectionInfo. Requests are numbered from 1."""


@dataclass
class ConnectionInfo:
    """What a holder sends to each caller that attaches."""

    handshake: Handshake
    answers: Answers
    secrets: Secrets
    warnings: list[Problem]
    """The handshake's warnings, which a command would also get on a connection of its own."""
    reloads: bool


class Channel:
    """One end of the socket between a caller and a holder."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def open(cls, connection: socket.socket) -> "Channel":
        return cls(*await asyncio.open_connection(sock=connection))

    def send_header(self, **fields: object) -> None:
        self._writer.write(json.dumps({"version": __version__, **fields}).encode() + b"\n")

    async def read_header(self) -> JsonObject:
        """Return the header, which is empty if the other side hung up or is not mcpprobe."""
        try:
            return dict(json.loads(await self._reader.readline()))
        except (OSError, ValueError, TypeError):
            return {}

    def send(self, kind: str, *parts: object) -> None:
        transport = self._writer.transport
        if transport.get_write_buffer_size() > _MAX_UNREAD_BYTES:
            transport.abort()  # A stopped caller must not fill the holder's memory.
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
