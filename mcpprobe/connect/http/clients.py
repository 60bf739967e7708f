"""The HTTP client and its transports, which limit what they read and report it as frames."""

import asyncio
import itertools
import time
from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

import httpx2

from mcpprobe import __version__
from mcpprobe.connect.http import tls
from mcpprobe.connect.http.proxies import Proxy, proxy_for
from mcpprobe.connect.observer import FrameSource, Observer
from mcpprobe.diagnose.network import network_error_facts
from mcpprobe.model.target import HttpTarget, Settings
from mcpprobe.secrets.masks import MASK
from mcpprobe.secrets.names import mentions_credential
from mcpprobe.secrets.registry import mask_url
from mcpprobe.text.jsontext import JsonObject, as_object, dump
from mcpprobe.wire.flaws import Unreachable
from mcpprobe.wire.frames import FrameEmitter
from mcpprobe.wire.http_framer import HttpFramer
from mcpprobe.wire.http_parts import HttpCall, HttpResponse, is_same_origin
from mcpprobe.wire.messages import read_message

USER_AGENT = {"User-Agent": f"mcpprobe/{__version__}"}

_SECONDS_FOR_ERROR_BODY = 1
_SECONDS_TO_END_SESSION = 2
_HEADERS_NEEDED_FOR_DIAGNOSIS = {"content-type", "location", "www-authenticate"}
_CONNECTION_ERRORS = (httpx2.TransportError, OSError, ValueError, ImportError)
_ENCODING_HEADERS = ("content-encoding", "content-length", "transfer-encoding")


class RemoteServer(NamedTuple):
    """An HTTP server, with the settings and the observer of the command that talks to it."""

    target: HttpTarget
    settings: Settings
    observer: Observer


class NoResponse(httpx2.ConnectError):
    def __init__(self, flaw: Unreachable, request: httpx2.Request) -> None:
        super().__init__(flaw.facts["said"], request=request)
        self.flaw = flaw


def rpc_call_of(request: httpx2.Request) -> HttpCall:
    message = as_object(read_message(request.content).message)
    rpc_id = message.get("id") if "method" in message else None
    return HttpCall(request.method, str(request.url), {}, message.get("method"), rpc_id)


class HttpClient(httpx2.AsyncClient):
    sign_in_errors: tuple[type[Exception], ...] = ()
    """The errors that signing in may raise, besides those of httpx2."""

    def build_request(self, *arguments: Any, **options: Any) -> httpx2.Request:
        """Send a `json` given as bytes unchanged, since encoding it again could lose digits."""
        if isinstance(options.get("json"), bytes):
            options["content"], options["json"] = options["json"], None
            options["headers"] = {"content-type": "application/json"} | (
                options.get("headers") or {}
            )
        return super().build_request(*arguments, **options)


class TracingTransport(httpx2.AsyncBaseTransport):
    """Sends each request directly or by proxy, and traces it without its body."""

    def __init__(self, remote: RemoteServer, emit: FrameEmitter | None = None) -> None:
        self.emit = emit or FrameSource(remote.observer.on_frame)
        self.is_signed_in = False
        self._target, self._settings = remote.target, remote.settings
        if remote.target.cacert is not None:
            tls.anonymous_context(remote.target)  # a bad file is refused before any request
        self._numbers = itertools.count(1)
        self._transports: dict[tuple[Proxy | None, bool, bool], httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        for name, value in parse_qsl((await request.aread()).decode(errors="replace")):
            if name in ("refresh_token", "token", "code", "client_secret"):
                self._settings.secrets.add(value)  # the server may repeat it in an error
        return await self._send(request, self._new_framer())

    async def aclose(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()

    async def send_untraced(self, request: httpx2.Request) -> httpx2.Response:
        """Send the request unchanged, and make no frames. Raises NoResponse."""
        if proxy := proxy_for(request.url):
            self._settings.secrets.add_setting("", proxy.url)
        try:
            response = await self._transport_for(request.url, proxy).handle_async_request(request)
        except _CONNECTION_ERRORS as error:
            facts = self._connection_error_facts(error, request.url, proxy)
            raise NoResponse(Unreachable(str(request.url), facts), request) from None
        response.request = request
        return response

    def _new_framer(self) -> HttpFramer:
        return HttpFramer(self.emit, next(self._numbers), self._settings.max_message_size)

    async def _send(
        self, request: httpx2.Request, framer: HttpFramer, traced_body: bytes = b""
    ) -> httpx2.Response:
        self._settings.secrets.add(request.headers.get("authorization", "").partition(" ")[2])
        with suppress(*_CONNECTION_ERRORS):  # Its slow first use must not count as the server's.
            self._transport_for(request.url, proxy_for(request.url))
        headers = self.masked_headers(request.headers)
        framer.request(request.method, str(request.url), headers, is_signed_in=self.is_signed_in)
        framer.request_body(traced_body)
        try:
            response = await self.send_untraced(request)
        except NoResponse as error:
            framer.failed(error.flaw.facts)
            raise
        framer.response(response.status_code, self.masked_headers(response.headers))
        return response

    def _connection_error_facts(
        self, error: Exception, url: httpx2.URL, proxy: Proxy | None
    ) -> JsonObject:
        facts = network_error_facts(error)
        if proxy:
            facts |= {"proxy": mask_url(proxy.url), "variable": proxy.variable}
        if url.scheme == "https":
            given = "given" if self._target.cert else "none"
            facts["clientCertificate"] = given if self._is_the_server(url) else "withheld"
        return facts

    def _is_the_server(self, url: httpx2.URL) -> bool:
        return is_same_origin(str(httpx2.URL(self._target.url)), str(url))

    def masked_headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        """Return the headers for a frame, with secret values and the user's own masked."""
        private = {
            *self._target.headers,
            *filter(mentions_credential, headers),
        } - _HEADERS_NEEDED_FOR_DIAGNOSIS
        return {name: MASK if name in private else value for name, value in headers.items()}

    def _transport_for(self, url: httpx2.URL, proxy: Proxy | None) -> httpx2.AsyncHTTPTransport:
        is_secure = url.scheme == "https"
        shows_certificate = bool(self._target.cert) and self._is_the_server(url)
        if (key := (proxy, is_secure, shows_certificate)) not in self._transports:
            context = tls.identified_context if shows_certificate else tls.anonymous_context
            # Loading the system's certificates takes longer than a request on loopback.
            self._transports[key] = httpx2.AsyncHTTPTransport(
                verify=is_secure and context(self._target),
                proxy=proxy and self._proxy_settings(proxy),
                limits=httpx2.Limits(max_connections=None),  # each open stream holds one
            )
        return self._transports[key]

    def _proxy_settings(self, proxy: Proxy) -> httpx2.Proxy:
        """A proxy that serves TLS is always verified, since it may be sent a password."""
        if httpx2.URL(proxy.url).scheme != "https":
            return httpx2.Proxy(proxy.url)
        context = tls.anonymous_context(replace(self._target, insecure=False))
        return httpx2.Proxy(proxy.url, ssl_context=context)


class BodyTracingTransport(TracingTransport):
    """An HTTP transport that also traces bodies and events, before the SDK gets them."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await request.aread()
        framer, ends_session = self._new_framer(), request.method == "DELETE"
        async with asyncio.timeout(_SECONDS_TO_END_SESSION if ends_session else None):
            response = await self._send(request, framer, request.content)
        call, status = rpc_call_of(request), response.status_code
        framer.begin_body(
            HttpResponse(call, status, response.headers),
            time.monotonic(),
            wants_events=not ends_session,
            wants_reply=call.rpc_id is not None,
        )
        headers = [
            each
            for each in response.headers.raw
            if each[0].lower().decode() not in _ENCODING_HEADERS
        ]
        if framer.is_event_stream:
            for_sdk = httpx2.Response(status, headers=headers, stream=_SdkEvents(response, framer))
            for_sdk.encoding = "utf-8"  # the SSE standard says so, whatever the header says
            return for_sdk
        body = await _read_body(response, framer)
        if self._settings.drops_byte_order_mark:
            body = body.removeprefix(BOM_UTF8)
        framer.ended(body)
        return httpx2.Response(status, headers=headers, content=body)


async def _read_body(response: httpx2.Response, framer: HttpFramer) -> bytes:
    """Read all of a reply, or as much of any other body as comes quickly."""
    try:
        async with asyncio.timeout(None if framer.is_reply else _SECONDS_FOR_ERROR_BODY):
            async for chunk in response.aiter_bytes():
                framer.feed_body(chunk)
                if framer.is_past_limit:
                    break
    except (TimeoutError, httpx2.RequestError) as error:
        if framer.is_reply:
            framer.failed(body_error_facts(error, response))
    finally:
        await response.aclose()
    return framer.take_body()


def body_error_facts(error: Exception, response: httpx2.Response) -> JsonObject:
    """Describe why the body of a response could not be read."""
    if isinstance(error, httpx2.DecodingError):
        encoding = response.headers.get("content-encoding")
        return {"failed": "decoding", "said": str(error), "encoding": encoding}
    return network_error_facts(error) | {"failed": "body"}


class _SdkEvents(httpx2.AsyncByteStream):
    """The event stream that the SDK reads. Each event has become a frame before it gets there."""

    def __init__(self, response: httpx2.Response, framer: HttpFramer) -> None:
        self._response, self._framer = response, framer

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._response.aiter_bytes():
                for event in self._framer.feed_events(chunk, time.monotonic()):
                    yield _encode_for_sdk(event)
                if self._framer.has_overflowed:
                    raise httpx2.SSEError("The event is too large.")
        except httpx2.DecodingError as error:
            self._framer.failed(body_error_facts(error, self._response))
        except httpx2.RequestError:
            self._framer.stream_broke(time.monotonic())
            return
        self._framer.ended()

    async def aclose(self) -> None:
        if not self._response.is_closed:
            self._framer.stream_closed_by_client()
        await self._response.aclose()


def _encode_for_sdk(event: dict[str, bytes]) -> bytes:
    """Encode only an event's reply, as the SDK would hang up on a batch or a malformed request."""
    data = event.pop("data", b"")
    may_hold_more = data.lstrip().startswith(b"[") or b'"method"' in data
    if may_hold_more and (messages := read_message(data).objects):
        replies = (each for each in messages if "method" not in each)
        data = next((dump(each).encode(errors="replace") for each in replies), b"")
    head = b"".join(b"%s: %s\n" % (name.encode(), each) for name, each in event.items())
    return head + b"data: " + data.replace(b"\n", b"\ndata: ") + b"\n\n"
