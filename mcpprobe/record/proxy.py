"""`record` over HTTP: relays each call to the one server as it comes, and then copies it."""

import asyncio
from collections.abc import AsyncIterator, Callable

import anyio
import httpx2

from mcpprobe.connect.http.clients import Network, NoResponse, Remote
from mcpprobe.connect.http.listener import HANG_UP, Receive, Scope, Send, answer_plainly, listening
from mcpprobe.connect.observer import Observer
from mcpprobe.model.target import HttpTarget, Settings
from mcpprobe.record import web_secrets
from mcpprobe.record.session_router import Switchboard
from mcpprobe.record.url_rewriter import Detour, EndpointRewriter, end_to_end
from mcpprobe.record.web_copy import CallCopy, Desk
from mcpprobe.record.writer import Recording
from mcpprobe.secrets.registry import Secrets
from mcpprobe.wire.frames import Frame, visible


def serve(
    target: HttpTarget, port: int, recording: Recording, announce: Callable[[str], None]
) -> None:
    """Runs until Ctrl-C or SIGTERM raises SystemExit."""
    settings, detour = Settings(), Detour(target)
    network = Network(Remote(target, settings, Observer()))
    recording.learn(lambda secrets: secrets.adopt(settings.secrets))

    def write(frame: Frame) -> None:
        recording.write(frame)
        recording.keep_pace(len(frame.data))

    desk = Desk(Switchboard(write), network, settings, recording.learn)

    async def relay(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            call = _RelayedCall(detour, desk, scope, receive, send)
        except (httpx2.InvalidURL, ValueError):
            await answer_plainly(send, 400, "This proxy takes only paths on its one server.")
        else:
            await call.run()

    async def run() -> int:
        async with network:
            return await listening(relay, port, announce, detour.entrance)

    raise SystemExit(asyncio.run(run()))


class _RelayedCall(httpx2.AsyncByteStream):
    """Iterating over it gives the body of the request."""

    def __init__(
        self, detour: Detour, desk: Desk, scope: Scope, receive: Receive, send: Send
    ) -> None:
        self._detour, self._desk = detour, desk
        self._receive, self._send, self._hang_up = receive, send, scope[HANG_UP]
        url = detour.url_for(scope["raw_path"], scope["query_string"])
        host = visible(dict(scope["headers"]).get(b"host", b"")) or "{}:{}".format(*scope["server"])
        self._seen_as = httpx2.URL(f"http://{host}").copy_with(raw_path=scope["raw_path"])
        self._request = httpx2.Request(
            scope["method"],
            url,
            headers=detour.headers_for(url, scope["method"], scope["headers"]),
            stream=self,
            extensions={"timeout": {"connect": desk.settings.timeout}},
        )
        self._copy = CallCopy(desk, self._request, scope["client"], detour.is_for_mcp(url))
        self._is_read, self._tasks = asyncio.Event(), anyio.create_task_group()

    async def run(self) -> None:
        try:
            async with self._tasks:
                self._tasks.start_soon(self._wait_for_client_to_leave)
                await self._forward()
        finally:
            self._copy.client_left()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while not self._is_read.is_set():
            message = await self._receive()
            if message["type"] == "http.disconnect":  # half a body must not pass for a whole one
                self._tasks.cancel_scope.cancel()
                await anyio.sleep_forever()
            self._copy.request_grew(message["body"])
            if not message["more_body"]:
                self._is_read.set()
                asyncio.get_running_loop().call_soon(self._copy.request_ended)
            yield message["body"]

    async def _wait_for_client_to_leave(self) -> None:
        """A response that is complete counts as that too."""
        await self._is_read.wait()
        await self._receive()
        self._tasks.cancel_scope.cancel()

    async def _forward(self) -> None:
        try:
            response = await self._desk.network.deliver(self._request)
        except NoResponse as error:
            await self._read_the_rest()
            secrets = Secrets()
            secrets.adopt(self._desk.settings.secrets)  # which by now has those of a web proxy
            web_secrets.learn_request(self._request.url, self._request.headers, secrets)
            self._copy.failed(secrets.mask_json(error.flaw.facts))
            said = secrets.mask(str(error))
            await answer_plainly(
                self._send, 502, f"mcpprobe got no response from the server: {said}"
            )
            return
        try:
            await self._read_the_rest()
            await self._pass_on(response)
        finally:
            with anyio.CancelScope(shield=True):
                await response.aclose()

    async def _read_the_rest(self) -> None:
        """The recording has the request even if the server did not take it."""
        async for _ in self:
            pass
        await asyncio.sleep(0)  # its frames come first

    async def _pass_on(self, response: httpx2.Response) -> None:
        here = (self._request.url, self._seen_as)
        headers = [
            (name, self._detour.lead_back(value, *here) if name.lower() == b"location" else value)
            for name, value in end_to_end(response.headers.raw)
        ]
        rewriter = None
        is_stream = "text/event-stream" in response.headers.get("content-type", "").lower()
        if (
            self._request.method == "GET"
            and is_stream
            and "content-encoding" not in response.headers
        ):
            rewriter = EndpointRewriter(self._detour, *here)
            headers = [each for each in headers if each[0].lower() != b"content-length"]
        status = response.status_code
        await self._send({"type": "http.response.start", "status": status, "headers": headers})
        self._copy.response_began(response)
        try:
            async for chunk in response.aiter_raw():
                await self._send_body(rewriter.feed(chunk) if rewriter else chunk)
                self._copy.response_grew(chunk)
        except httpx2.RequestError as error:
            self._copy.response_broke(error)
            self._hang_up()
        else:
            await self._send_body(rewriter.held if rewriter else b"", more=False)
            self._copy.response_ended()

    async def _send_body(self, body: bytes, *, more: bool = True) -> None:
        await self._send({"type": "http.response.body", "body": body, "more_body": more})
