"""The SDK's two HTTP transports, on a client that turns their traffic into frames."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

import httpx2

from mcpprobe.connect.http.clients import USER_AGENT, HttpClient, RemoteServer, TracingTransport
from mcpprobe.connect.http.sign_in_store import SignIn
from mcpprobe.model.target import HttpTarget

if TYPE_CHECKING:
    from mcpprobe.connect.http.oauth import LapseHandler


def http_client(
    remote: RemoteServer,
    http_transport: TracingTransport,
    on_lapse: "LapseHandler | None" = None,
    *,
    signed_in: bool = True,
) -> HttpClient:
    """A client with the user's headers or, failing an Authorization header, the stored sign-in."""
    target = remote.target
    headers = httpx2.Headers(USER_AGENT, encoding="utf-8")
    headers.update(httpx2.Headers(target.headers, encoding="utf-8"))
    options: dict[str, Any] = {"headers": headers, "transport": http_transport, "timeout": None}
    signed_in &= target.uses_sign_in and "authorization" not in headers
    if signed_in and (sign_in := SignIn.load(target.url)):
        from mcpprobe.connect.http.oauth import SignedInClient

        http_transport.is_signed_in = True
        return SignedInClient(remote, sign_in, on_lapse, **options)
    return HttpClient(**options)


@asynccontextmanager
async def open_http(target: HttpTarget, client: HttpClient) -> AsyncIterator[tuple[Any, Any]]:
    if target.transport != "sse":
        from mcp.client.streamable_http import streamable_http_client

        transport = streamable_http_client(
            target.url,
            http_client=client,
            max_sse_event_size=None,  # Our own client enforces the limit.
            keep_open_on_network_error=True,
        )
        async with client, transport as streams:
            yield streams
        return

    from mcp.client.sse import sse_client

    def client_factory(*_: object, **__: object) -> httpx2.AsyncClient:
        return client

    async with sse_client(
        target.url, httpx_client_factory=client_factory, max_sse_event_size=None
    ) as streams:
        yield streams
