"""Sends single HTTP requests that the SDK would never send, and returns all that comes back."""

import asyncio
from collections.abc import Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass, field

import httpx2

from mcpprobe.connect.http.clients import RemoteServer, TracingTransport
from mcpprobe.connect.http.sdk_transports import http_client
from mcpprobe.text.jsontext import Json, JsonObject
from mcpprobe.wire.http_parts import EventStream, HttpCall, HttpResponse
from mcpprobe.wire.messages import read_message

_SECONDS_FOR_STREAM_TO_END = 0.5
_MOST_BYTES = 2**20


@dataclass
class RawResponse(HttpResponse):
    ended: bool = False
    """Whether the server ended the body before the time or size limit was reached."""
    events: list[dict[str, bytes]] = field(default_factory=list)

    @property
    def replies(self) -> list[JsonObject]:
        bodies = [each.get("data", b"") for each in self.events] or [self.body]
        messages = (each for body in bodies for each in read_message(body).objects)
        return [each for each in messages if "method" not in each]

    @property
    def code(self) -> Json:
        errors = (reply.get("error") for reply in self.replies)
        return next((error.get("code") for error in errors if isinstance(error, dict)), None)


class RawHttpClient:
    def __init__(self, remote: RemoteServer, *, signed_in: bool = True) -> None:
        self.url = remote.target.url
        self._client = http_client(remote, TracingTransport(remote), signed_in=signed_in)

    async def aclose(self) -> None:
        await self._client.aclose()

    async def send(
        self,
        method: str,
        headers: Mapping[str, str],
        body: str = "",
        *,
        seconds: float,
        url: str | None = None,
    ) -> RawResponse | None:
        """Return as much of the response as came in time, or None if not even a status did."""
        response = None
        # ValueError is for a header that the server made up and HTTP cannot carry.
        with suppress(TimeoutError, httpx2.HTTPError, ValueError, *self._client.sign_in_errors):
            async with asyncio.timeout(seconds) as deadline:
                request = self._client.build_request(
                    method, url or self.url, headers=headers, content=body.encode()
                )
                async with aclosing(await self._client.send(request, stream=True)) as raw:
                    call = HttpCall(method, str(request.url), request.headers)
                    response = RawResponse(call, raw.status_code, raw.headers)
                    await self._read(raw, response, deadline)
        return response

    async def _read(
        self, raw: httpx2.Response, response: RawResponse, deadline: asyncio.Timeout
    ) -> None:
        now = asyncio.get_running_loop().time
        is_winding_down, events = False, EventStream()
        async for chunk in raw.aiter_bytes():
            response.body += chunk
            if len(response.body) > _MOST_BYTES:
                return
            if response.is_stream:
                response.events += events.feed(chunk)
                if response.replies and not is_winding_down:
                    is_winding_down = True
                    deadline.reschedule(now() + _SECONDS_FOR_STREAM_TO_END)
        response.ended = True
