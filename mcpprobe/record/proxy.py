"""`record` over HTTP: relays each call to the one server as it comes, and records a copy."""

import asyncio
from collections.abc import AsyncIterator, Callable

import anyio
import httpx2

from mcpprobe.connect.http.clients import NoResponse, RemoteServer, TracingTransport
from mcpprobe.connect.http.local_server import (
    HANG_UP,
    Receive,
    Scope,
    Send,
    send_text_response,
    serve_until_signal,
)
from mcpprobe.connect.observer import Observer
from mcpprobe.model.target import HttpTarget, Settings
from mcpprobe.record import web_secrets
from mcpprobe.record.http_recorder import CallRecorder, ProxyState
from mcpprobe.record.session_router import SessionRouter
from mcpprobe.record.url_rewriter import EndpointRewriter, UrlRewriter, end_to_end_headers
from mcpprobe.record.writer import RecordingWriter
from mcpprobe.secrets.registry import Secrets
from mcpprobe.wire.frames import Frame, decode_for_display


def serve(
    target: HttpTarget, port: int, recording: RecordingWriter, announce: Callable[[str], None]
) -> None:
    """Runs until Ctrl-C or SIGTERM raises SystemExit."""
    settings, urls = Settings(), UrlRewriter(target)
    network = TracingTransport(RemoteServer(target, settings, Observer()))
    recording.update_secrets(lambda secrets: secrets.adopt(settings.secrets))

    def write(frame: Frame) -> None:
        recording.write(frame)
        recording.throttle(len(frame.data))

    proxy = ProxyState(SessionRouter(write), network, settings, recording.update_secrets)

    async def relay(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            call = _RelayedCall(urls, proxy, scope, receive, send)
        except (httpx2.InvalidURL, ValueError):
            await send_text_response(send, 400, "This proxy takes only paths on its one server.")
        else:
            await call.run()

    async def run() -> int:
        async with network:
            return await serve_until_signal(relay, port, announce, urls.announced_path)

    raise SystemExit(asyncio.run(run()))


class _RelayedCall(httpx2.AsyncByteStream):
    """One call through the proxy. httpx2 iterates over it to get the body of the request."""

    def __init__(
        self, urls: UrlRewriter, proxy: ProxyState, scope: Scope, receive: Receive, send: Send
    ) -> None:
        self._urls, self._proxy = urls, proxy
        self._receive, self._send, self._hang_up = receive, send, scope[HANG_UP]
        url = urls.url_for(scope["raw_path"], scope["query_string"])
        host = decode_for_display(dict(scope["headers"]).get(b"host", b"")) or "{}:{}".format(
            *scope["server"]
        )
        self._proxy_url = httpx2.URL(f"http://{host}").copy_with(raw_path=scope["raw_path"])
        self._request = httpx2.Request(
            scope["method"],
            url,
            headers=urls.headers_for(url, scope["method"], scope["headers"]),
            stream=self,
            extensions={"timeout": {"connect": proxy.settings.timeout}},
        )
        self._recorder = CallRecorder(proxy, self._request, scope["client"], urls.is_for_mcp(url))
        self._request_is_read, self._tasks = asyncio.Event(), anyio.create_task_group()

    async def run(self) -> None:
        try:
            async with self._tasks:
                self._tasks.start_soon(self._wait_for_client_to_leave)
                await self._forward()
        finally:
            self._recorder.client_left()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while not self._request_is_read.is_set():
            message = await self._receive()
            if message["type"] == "http.disconnect":  # half a body must not pass for a whole one
                self._tasks.cancel_scope.cancel()
                await anyio.sleep_forever()
            self._recorder.request_grew(message["body"])
            if not message["more_body"]:
                self._request_is_read.set()
                asyncio.get_running_loop().call_soon(self._recorder.request_ended)
            yield message["body"]

    async def _wait_for_client_to_leave(self) -> None:
        """ASGI also reports a disconnect once the response is complete, so this always ends."""
        await self._request_is_read.wait()
        await self._receive()
        self._tasks.cancel_scope.cancel()

    async def _forward(self) -> None:
        try:
            response = await self._proxy.network.send_untraced(self._request)
        except NoResponse as error:
            await self._finish_reading_request()
            secrets = Secrets()
            secrets.adopt(self._proxy.settings.secrets)  # which by now has those of a web proxy
            web_secrets.learn_request(self._request.url, self._request.headers, secrets)
            self._recorder.failed(secrets.mask_json(error.flaw.facts))
            said = secrets.mask(str(error))
            await send_text_response(
                self._send, 502, f"mcpprobe got no response from the server: {said}"
            )
            return
        try:
            await self._finish_reading_request()
            await self._relay_response(response)
        finally:
            with anyio.CancelScope(shield=True):
                await response.aclose()

    async def _finish_reading_request(self) -> None:
        """Read what the server did not take, so that the recording has the whole request."""
        async for _ in self:
            pass
        await asyncio.sleep(0)  # lets the request's frames be made before the response's

    async def _relay_response(self, response: httpx2.Response) -> None:
        here = (self._request.url, self._proxy_url)
        headers = [
            (
                name,
                self._urls.rewrite_reference(value, *here)
                if name.lower() == b"location"
                else value,
            )
            for name, value in end_to_end_headers(response.headers.raw)
        ]
        rewriter = None
        is_stream = "text/event-stream" in response.headers.get("content-type", "").lower()
        if (
            self._request.method == "GET"
            and is_stream
            and "content-encoding" not in response.headers
        ):
            rewriter = EndpointRewriter(self._urls, *here)
            headers = [each for each in headers if each[0].lower() != b"content-length"]
        status = response.status_code
        await self._send({"type": "http.response.start", "status": status, "headers": headers})
        self._recorder.response_began(response)
        try:
            async for chunk in response.aiter_raw():
                await self._send_body(rewriter.feed(chunk) if rewriter else chunk)
                self._recorder.response_grew(chunk)
        except httpx2.RequestError as error:
            self._recorder.response_broke(error)
            self._hang_up()
        else:
            await self._send_body(rewriter.held_back if rewriter else b"", more=False)
            self._recorder.response_ended()

    async def _send_body(self, body: bytes, *, more: bool = True) -> None:
        await self._send({"type": "http.response.body", "body": body, "more_body": more})
