"""Keeps open the GET stream on which a server sends notifications, before 2026-07-28."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress

import httpx2

from mcpprobe.connect.http.clients import BodyTracingTransport, HttpClient, NoResponse, RemoteServer
from mcpprobe.wire.frames import FrameEmitter

_SECONDS_TO_RECONNECT, _MOST_SECONDS_TO_RECONNECT = 1, 30
_TRANSIENT_STATUSES = (429, 502, 503, 504)


class ListeningTransport(BodyTracingTransport):
    """Tries a GET for that stream until it opens, where the SDK would give up after two tries."""

    def __init__(self, remote: RemoteServer, emit: FrameEmitter) -> None:
        super().__init__(remote, emit)
        self.on_outage: Callable[[str], None] | None = None
        """Called once in each outage, with the reason why the stream did not open."""
        self.outage: str | None = None
        """The reason for the current outage, or None."""
        self._has_listened = False
        self._listener: asyncio.Task[object] | None = None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        # A GET with this header may instead resume a request's own stream, from another task.
        if request.method == "GET" and "last-event-id" not in request.headers:
            self._listener = asyncio.current_task()
        if request.method != "GET" or asyncio.current_task() is not self._listener:
            return await super().handle_async_request(request)
        seconds = _SECONDS_TO_RECONNECT
        while isinstance(outcome := await self._try_to_listen(request), str):
            if self.on_outage and not self.outage:
                self.on_outage(outcome)
            self.outage = outcome
            await asyncio.sleep(seconds)
            seconds = min(2 * seconds, _MOST_SECONDS_TO_RECONNECT)
        self.outage = None
        return outcome

    async def _try_to_listen(self, request: httpx2.Request) -> httpx2.Response | str:
        """Return the response, or why the request should be tried again."""
        try:
            response = await super().handle_async_request(request)
        except NoResponse as error:
            return str(error) or "no response"
        status = response.status_code
        if status == 200 and "text/event-stream" in response.headers.get("content-type", ""):
            self._has_listened = True
            return response
        # Retry unless the HTTP client can deal with it, by a redirect or a new token. Once a server
        # has given a stream, any other refusal is taken to be temporary.
        is_for_client = 300 <= status < 400 or (status == 401 and self.is_signed_in)
        if status in _TRANSIENT_STATUSES or (self._has_listened and not is_for_client):
            return "the answer was no event stream" if status < 300 else f"HTTP {status}"
        return response


async def keep_listening(client: HttpClient, url: str, headers: Mapping[str, str]) -> None:
    """Hold the stream open for a server with no session. Its events become frames."""
    headers = {**headers, "accept": "text/event-stream"}
    with suppress(httpx2.HTTPError, *client.sign_in_errors):
        while True:
            async with client.stream("GET", url, headers=headers) as response:
                if "text/event-stream" not in response.headers.get("content-type", ""):
                    return
                async for _ in response.aiter_bytes():
                    pass
            await asyncio.sleep(_SECONDS_TO_RECONNECT)
