"""What commands need of a connection, wherever it is held."""

from collections.abc import Mapping
from typing import Protocol

from mcpprobe.model.evidence import Observer
from mcpprobe.model.jsontext import JsonObject
from mcpprobe.model.protocol import Handshake


class Link(Protocol):
    handshake: Handshake
    observer: Observer

    async def request(
        self,
        method: str,
        params: JsonObject | None = None,
        *,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> JsonObject:
        """The result, as sent. Raises Failure."""
