"""`record` over HTTP: relays each call to the one server as it comes, and records a copy."""

import asyncio
from collections.abc import AsyncIterator, Callable
from secrets import token_hex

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
from mcpprobe.connect.http.sign_in_store import SignIn
from mcpprobe.connect.observer import Observer
from mcpprobe.model.problem import Problem
from mcpprobe.model.target import HttpTarget, Settings
from mcpprobe.record import web_secrets
from mcpprobe.record.http_recorder import CallRecorder, ProxyState
from mcpprobe.record.session_router import SessionRouter
from mcpprobe.record.sign_in import ProxyTokens, SignInNotice
from mcpprobe.record.url_rewriter import EndpointRewriter, UrlRewriter, end_to_end_headers
from mcpprobe.record.writer import RecordingWriter
from mcpprobe.secrets.registry import Secrets
from mcpprobe.wire.frames import Frame, decode_for_display


def serve(
    target: HttpTarget,
    port: int,
    recording: RecordingWriter,
    sign_in: SignIn | None,
    announce: Callable[[str], None],
    warn: Callable[[Problem], None],
) -> None:
    """Run the proxy until Ctrl-C or SIGTERM, and then raise SystemExit."""
    # Whoever reaches a signed-in proxy acts as the user, so its URL must not be guessed.
    path_secret = token_hex(16) if sign_in else None
    settings, urls = Settings(), UrlRewriter(target, path_secret)
    settings.secrets.add(path_secret or "")
    remote = RemoteServer(target, settings, Observer())
    network, notice = TracingTransport(remote), SignInNotice(target, warn)
    tokens = ProxyTokens(remote, sign_in, warn) if sign_in else None
    recording.update_secrets(lambda secrets: secrets.adopt(settings.secrets))

    def write(frame: Frame) -> None:
        recording.write(tokens.removed_from(frame) if tokens else frame)
        recording.throttle(len(frame.data))

    proxy = ProxyState(
        SessionRouter(write), network, settings, recording.update_secrets, relays_sign_in=not tokens
    )

    async def relay(scope: Scope, receive: Receive, send: Send) -> None:
        if not urls.admits(scope["raw_path"]):
            await send_text_response(send, 404, "Use the whole URL that mcpprobe record printed.")
            return
        try:
            call = _RelayedCall(urls, proxy, tokens or notice, scope, receive, send)
        except (httpx2.InvalidURL, ValueError):
            await send_text_response(send, 400, "This proxy takes only paths on its one server.")
        else:
            await call.run()

    async def run() -> int:
        async with network:
            status = await serve_until_signal(relay, port, announce, urls.announced_path)
        notice.flush()
        return status

    raise SystemExit(asyncio.run(run()))


class _RelayedCall(httpx2.AsyncByteStream):
    """One call through the proxy. httpx2 iterates over it to get the body of the request."""

    def __init__(
        self,
        urls: UrlRewriter,
        proxy: ProxyState,
        sign_in: ProxyTokens | SignInNotice,
        scope: Scope,
        receive: Receive,
        send: Send,
    ) -> None:
        self._urls, self._proxy, self._sign_in = urls, proxy, sign_in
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
        """Cancel the call when the client leaves. ASGI reports that after any full response too."""
        await self._request_is_read.wait()
        await self._receive()
        self._tasks.cancel_scope.cancel()

    async def _forward(self) -> None:
        try:
            response = await self._ask_server()
        except NoResponse as error:
            await self._finish_reading_request()
            secrets = Secrets()
            secrets.adopt(self._proxy.settings.secrets)  # which by now has those of a web proxy
            web_secrets.learn_request(self._request.url, self._request.headers, secrets)
            self._recorder.failed(secrets.mask(error.flaw.facts))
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

    async def _ask_server(self) -> httpx2.Response:
        is_for_mcp = self._urls.is_for_mcp(self._request.url)
        if is_for_mcp and isinstance(self._sign_in, ProxyTokens):
            return await self._ask_with_token(self._sign_in)
        response = await self._proxy.network.send_untraced(self._request)
        if is_for_mcp and isinstance(self._sign_in, SignInNotice):
            self._sign_in.note(self._request, response)
        return response

    async def _ask_with_token(self, tokens: ProxyTokens) -> httpx2.Response:
        """Send the request with our token. If that is refused, renew it and send once more."""
        request, network = self._request, self._proxy.network
        self._authorize(token := await tokens.get())
        await request.aread()  # The body is kept, since it may be sent twice.
        response = await network.send_untraced(request)
        if token and response.status_code == 401 and (renewed := await tokens.get(response)):
            await response.aclose()
            self._authorize(renewed)
            response = await network.send_untraced(request)
        return response

    def _authorize(self, token: str | None) -> None:
        if token:
            self._proxy.update_secrets(lambda secrets: secrets.add(token))
            self._request.headers["authorization"] = f"Bearer {token}"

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
