"""What a Client needs from a connection, whether it is this process's own or a kept one."""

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
        """The reason why no more requests can be answered, or None while they can."""

    @property
    def tool_changes(self) -> int:
        """How often the server has said that its tools changed, or was restarted."""

    @property
    def reloads(self) -> bool:
        """Whether the server is restarted after an edit, so that its exit does not end this."""

    def stop_investigating(self) -> None:
        """Report each later failure at once, with no wait for the server's log and no ping."""

    async def refresh(self) -> None:
        """Under `--reload`, wait until the server runs the code on disk, or raise Failure."""

    async def request(
        self, method: str, params: JsonObject | None = None, *, timeout: float | None = None
    ) -> Exchange:
        """Send a request and return its exchange. Raises Failure unless it got a result."""

    async def listen(self) -> bool:
        """Before 2026-07-28, open the stream for notifications, and say whether there is one."""
