"""The SDK's `ClientSession`, on a dispatcher through which requests can go out untyped."""

from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import anyio
from mcp.client.session import ClientSession
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher
from mcp.shared.message import SessionMessage
from mcp_types import DiscoverResult, InitializeResult, JSONRPCNotification

from mcpprobe.model.protocol import MODERN


class Session:
    def __init__(self, read: Any, write: Any) -> None:
        self.dispatcher: JSONRPCDispatcher = JSONRPCDispatcher(read, write)
        self.dispatcher.notify_filter = _only_cancellations
        self.client = ClientSession(dispatcher=self.dispatcher)
        self._write = write

    async def write_verbatim(self, line: str) -> None:
        """Over stdio. The SDK's writer asks no more of a message than its JSON."""
        message: Any = SimpleNamespace(model_dump_json=lambda **_: line)
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            await self._write.send(SessionMessage(message))

    def adopt(self, revision: str) -> None:
        """Tell the session by which revision to read the server's own requests."""
        if revision == MODERN:
            self.client.adopt(DiscoverResult.model_construct(supported_versions=[revision]))
        else:
            self.client.adopt(InitializeResult.model_construct(protocol_version=revision))


def _only_cancellations(notification: JSONRPCNotification) -> JSONRPCNotification | None:
    """The record delivers notifications as sent, so the SDK need not parse them as well."""
    return notification if notification.method == "notifications/cancelled" else None
