"""Serves an ASGI app to the programs of this machine, and not to the pages in its browser."""

import asyncio
import os
import re
import socket
from collections.abc import Awaitable, Callable, MutableMapping
from types import FrameType
from typing import Any

import uvicorn

from mcpprobe.model.problem import UsageError

Scope = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[MutableMapping[str, Any]]]
Send = Callable[[MutableMapping[str, Any]], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]

HANG_UP = "mcpprobe.hang_up"
"""The key, in a scope, of a function that closes the connection with the response unfinished."""

_ADDRESS = "127.0.0.1"
_THIS_MACHINE = rb"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?"
_ALLOWED = {b"host": _THIS_MACHINE, b"origin": rb"https?://" + _THIS_MACHINE}


def listen(app: App, port: int, announce: Callable[[str], None], path: str = "/mcp") -> None:
    """Announce the URL, and serve until Ctrl-C or SIGTERM raises SystemExit. Port 0 picks one."""
    raise SystemExit(asyncio.run(serve_until_signal(app, port, announce, path)))


async def serve_until_signal(
    app: App, port: int, announce: Callable[[str], None], path: str
) -> int:
    """Serve the app, and return the exit status for the signal that stopped it."""
    try:
        listener = socket.create_server((_ADDRESS, port))
    except (OSError, OverflowError) as error:
        number = getattr(error, "errno", None)
        reason = os.strerror(number) if number else "There is no such port"
        hint = "Give another port, or 0 to have a free one picked."
        raise UsageError(f"Cannot listen on port {port}. {reason}.", hint) from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        url = f"http://{_ADDRESS}:{listener.getsockname()[1]}{path}"
        server = _LocalOnlyServer(app, lambda: announce(url))
        await server.serve([listener])
    return server.status


async def send_text_response(send: Send, status: int, text: str) -> None:
    body = f"{text}\n".encode(errors="replace")
    headers = [
        (b"content-type", b"text/plain; charset=utf-8"),
        (b"content-length", b"%d" % len(body)),
    ]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def _foreign_header(scope: Scope) -> str | None:
    """Name the header that gives a foreign web page away: Origin or, after DNS rebinding, Host."""
    for name, value in scope["headers"]:
        if name in _ALLOWED and not re.fullmatch(_ALLOWED[name], value.lower()):
            return str(name.decode().title())
    return None


class _LocalOnlyServer(uvicorn.Server):
    def __init__(self, app: App, on_ready: Callable[[], None]) -> None:
        config = uvicorn.Config(
            self._serve_if_local,
            interface="asgi3",
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            proxy_headers=False,
            server_header=False,
            date_header=False,
            timeout_keep_alive=600,  # longer than clients keep an idle connection
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)
        self._app, self._on_ready, self.status = app, on_ready, 0

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()  # an event stream would never end by itself
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Uvicorn's handler would raise the signal again, before the caller closes its files."""
        self.should_exit, self.status = True, 128 + sig

    async def _serve_if_local(self, scope: Any, receive: Any, send: Any) -> None:
        if name := _foreign_header(scope):
            await send_text_response(send, 403, f"The {name} header does not name this machine.")
        else:
            await self._app(scope | {HANG_UP: lambda: self._hang_up(scope)}, receive, send)

    def _hang_up(self, scope: Scope) -> None:
        for connection in list(self.server_state.connections):
            if connection.transport.get_extra_info("peername") == scope["client"]:
                connection.transport.close()
