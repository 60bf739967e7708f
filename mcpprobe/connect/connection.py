"""What a Client needs of a greeted server, whether this process holds it or a holder does."""

from typing import Protocol

from mcpprobe.connect.observer import Observer
from mcpprobe.model.problem import Problem
from mcpprobe.model.spec import Handshake
from mcpprobe.model.target import Settings
from mcpprobe.text.jsontext import JsonObject
from mcpprobe.wire.conversation import Exchange


class Connection(Protocol):
    handshake: Handshake
    observer: Observer
    settings: Settings

    @property
    def ended(self) -> Problem | None:
        """Why no request can be answered any more."""

    @property
    def tool_changes(self) -> int:
        """How often the server has said that its tools changed, or was restarted."""

    async def refresh(self) -> None:
        """Under `--reload`: return once the server runs what is on disk. Raises Failure."""

    async def request(
        self, method: str, params: JsonObject | None = None, *, timeout: float | None = None
    ) -> Exchange:
        """An exchange that has a result. Raises Failure."""

    async def listen(self) -> bool:
        """Before 2026-07-28: see to it that notifications can come, and say whether they can."""
