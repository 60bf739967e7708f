"""HTTP clients whose traffic is bounded, and turned into frames."""

import asyncio
import itertools
import time
from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

import httpx2

from mcpprobe import __version__
from mcpprobe.connect.http import loopback, tls
from mcpprobe.connect.http.proxies import Proxy, is_loopback, proxy_for
from mcpprobe.connect.observer import FrameSource, Observer
from mcpprobe.diagnose.network import facts_of
from mcpprobe.model.target import HttpTarget, Settings
from mcpprobe.secrets.registry import MASK, is_secret_name, mask_url
from mcpprobe.text.jsontext import JsonObject, as_object, dump
from mcpprobe.wire.flaws import Unreachable
from mcpprobe.wire.frames import Emit, FrameKind
from mcpprobe.wire.http_parts import (
    EventStream,
    HttpCall,
    HttpResponse,
    event_detail,
    is_same_origin,
)
from mcpprobe.wire.messages import read_message

USER_AGENT = {"User-Agent": f"mcpprobe/{__version__}"}

ERROR_BODY_BYTES = 2**16
_SECONDS_FOR_ERROR_BODY = 1
_SECONDS_TO_END_SESSION = 2
_JUDGED_HEADERS = {"content-type", "location", "www-authenticate"}
_ENCODING_HEADERS = ("content-encoding", "content-length", "transfer-encoding")


class Remote(NamedTuple):
    target: HttpTarget
    settings: Settings
    observer: Observer


class NoResponse(httpx2.ConnectError):
    def __init__(self, flaw: Unreachable, request: httpx2.Request) -> None:
        super().__init__(flaw.facts["said"], request=request)
        self.flaw = flaw


def call_of(request: httpx2.Request) -> HttpCall:
    message = as_object(read_message(request.content).message)
    rpc_id = message.get("id") if "method" in message else None
    return HttpCall(request.method, str(request.url), {}, message.get("method"), rpc_id)


class HttpClient(httpx2.AsyncClient):
    sign_in_errors: tuple[type[Exception], ...] = ()
    """What it may raise besides the errors of httpx2."""

    def build_request(self, *arguments: Any, **options: Any) -> httpx2.Request:
        """A `json` that is bytes has been written already, with every digit."""
        if isinstance(options.get("json"), bytes):
            options["content"], options["json"] = options["json"], None
            options["headers"] = {"content-type": "application/json"} | (
                options.get("headers") or {}
            )
        return super().build_request(*arguments, **options)


class Network(httpx2.AsyncBaseTransport):
    """Sends each request directly or by proxy, and traces it without its body."""

    def __init__(self, remote: Remote, emit: Emit | None = None) -> None:
        self.emit = emit or FrameSource(remote.observer.on_frame)
        self.is_signed_in = False
        self._target, self._settings = remote.target, remote.settings
        if remote.target.cacert is not None:
            tls.anonymous_context(remote.target)  # a bad file is refused before any request
        self._numbers = itertools.count(1)
        self._routes: dict[tuple[Proxy | None, bool, bool], httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        for name, value in parse_qsl((await request.aread()).decode(errors="replace")):
            if name in ("refresh_token", "token", "code", "client_secret"):
                self._settings.secrets.add(value)  # the server may repeat it in an error
        return await self._send(request, next(self._numbers), b"")

    async def aclose(self) -> None:
        for route in self._routes.values():
            await route.aclose()

    async def deliver(self, request: httpx2.Request) -> httpx2.Response:
        """Send it just as it is, with no frames. Raises NoResponse."""
        if proxy := proxy_for(request.url):
            self._settings.secrets.add_setting("", proxy.url)
        try:
            response = await self._route(request.url, proxy).handle_async_request(request)
        except (httpx2.TransportError, OSError, ValueError, ImportError) as error:
            facts = await self._facts(error, request.url, proxy)
            raise NoResponse(Unreachable(str(request.url), facts), request) from None
        response.request = request
        return response

    async def _send(self, request: httpx2.Request, call: int, body: bytes) -> httpx2.Response:
        url = str(request.url)
        self._settings.secrets.add(request.headers.get("authorization", "").partition(" ")[2])
        head = {"method": request.method, "url": url, "headers": self.shown(request.headers)}
        self.emit(FrameKind.HTTP_REQUEST, call=call, signedIn=self.is_signed_in, **head)
        if body:
            self.emit(FrameKind.SENT, body, call=call)
        try:
            response = await self.deliver(request)
        except NoResponse as error:
            self.emit(FrameKind.HTTP_ERROR, call=call, facts=error.flaw.facts)
            raise
        headers = self.shown(response.headers)
        self.emit(FrameKind.HTTP_RESPONSE, call=call, status=response.status_code, headers=headers)
        return response

    async def _facts(self, error: Exception, url: httpx2.URL, proxy: Proxy | None) -> JsonObject:
        facts = facts_of(error)
        if proxy:
            facts |= {"proxy": mask_url(proxy.url), "variable": proxy.variable}
        if url.scheme == "https":
            given = "given" if self._target.cert else "none"
            facts["clientCertificate"] = given if self._is_the_server(url) else "withheld"
        may_be_elsewhere = facts["failed"] == "listener" and is_loopback(url.host)
        if may_be_elsewhere and self._is_the_server(url):
            other = await loopback.other_family(httpx2.URL(self._target.url), facts["addresses"])
            facts |= {"listening": mask_url(other)} if other else {}
        return facts

    def _is_the_server(self, url: httpx2.URL) -> bool:
        return is_same_origin(str(httpx2.URL(self._target.url)), str(url))

    def shown(self, headers: Mapping[str, str]) -> dict[str, str]:
        """A frame has the headers of the protocol, but no value that the user gave."""
        private = {*self._target.headers, *filter(is_secret_name, headers)} - _JUDGED_HEADERS
        return {name: MASK if name in private else value for name, value in headers.items()}

    def _route(self, url: httpx2.URL, proxy: Proxy | None) -> httpx2.AsyncHTTPTransport:
        is_secure = url.scheme == "https"
        is_identified = bool(self._target.cert) and self._is_the_server(url)
        if (way := (proxy, is_secure, is_identified)) not in self._routes:
            context = tls.identified_context if is_identified else tls.anonymous_context
            # Loading the system's certificates takes longer than a request on loopback.
            self._routes[way] = httpx2.AsyncHTTPTransport(
                verify=is_secure and context(self._target),
                proxy=proxy and proxy.url,
                limits=httpx2.Limits(max_connections=None),  # each open stream holds one
            )
        return self._routes[way]


class TappedNetwork(Network):
    """Also makes frames of bodies and events, decompressed and bounded, before the SDK has them."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await request.aread()
        number, limit = next(self._numbers), self._settings.max_message_size
        async with asyncio.timeout(_SECONDS_TO_END_SESSION if request.method == "DELETE" else None):
            response = await self._send(request, number, request.content)
        head = HttpResponse(call_of(request), response.status_code, response.headers)
        headers = [
            each
            for each in response.headers.raw
            if each[0].lower().decode() not in _ENCODING_HEADERS
        ]
        if head.is_stream and request.method != "DELETE":  # whose body nobody needs
            events = _Events(response, number, limit, self.emit)
            passed_on = httpx2.Response(head.status, headers=headers, stream=events)
            passed_on.encoding = "utf-8"  # as the SSE standard has it, whatever the header says
            return passed_on
        try:
            body = await self._read(response, head, number)
        finally:
            await response.aclose()
        if self._settings.behaviour:  # the hosts read a body with fetch, which drops the mark
            body = body.removeprefix(BOM_UTF8)
        if body:
            self.emit(FrameKind.RECEIVED, body, call=number, status=head.status)
        self.emit(FrameKind.HTTP_END, call=number)
        return httpx2.Response(head.status, headers=headers, content=body)

    async def _read(self, response: httpx2.Response, head: HttpResponse, number: int) -> bytes:
        may_be_reply = head.call.rpc_id is not None and head.media_type == "application/json"
        is_wanted = may_be_reply and response.is_success
        limit = self._settings.max_message_size if may_be_reply else ERROR_BODY_BYTES
        body = bytearray()
        try:
            async with asyncio.timeout(None if is_wanted else _SECONDS_FOR_ERROR_BODY):
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > limit:
                        break
        except (TimeoutError, httpx2.RequestError) as error:
            if is_wanted:
                self.emit(FrameKind.HTTP_ERROR, call=number, facts=body_facts(error, response))
        if is_wanted and len(body) > limit:
            self.emit(FrameKind.OVERFLOW, bytes(body[:1000]), call=number, limit=limit)
            return b""
        return bytes(body)


def body_facts(error: Exception, response: httpx2.Response) -> JsonObject:
    """Why a response that had begun could not be read."""
    if isinstance(error, httpx2.DecodingError):
        encoding = response.headers.get("content-encoding")
        return {"failed": "decoding", "said": str(error), "encoding": encoding}
    return facts_of(error) | {"failed": "body"}


class _Events(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, call: int, limit: int, emit: Emit) -> None:
        self._response, self._call, self._limit, self._emit = response, call, limit, emit

    async def __aiter__(self) -> AsyncIterator[bytes]:
        events, last_heard = EventStream(), time.monotonic()
        ending: JsonObject = {}
        try:
            async for chunk in self._response.aiter_bytes():
                last_heard = time.monotonic()
                for event in events.feed(chunk):
                    yield self._pass_on(event)
                self._bound(events.unfinished_size)
        except httpx2.DecodingError as error:
            self._emit(
                FrameKind.HTTP_ERROR, call=self._call, facts=body_facts(error, self._response)
            )
        except httpx2.RequestError:
            ending = {"cutAfter": round(time.monotonic() - last_heard, 1)}
        self._emit(FrameKind.HTTP_END, call=self._call, **ending)

    def _pass_on(self, event: dict[str, bytes]) -> bytes:
        self._bound(len(data := event.pop("data", b"")))
        self._emit(FrameKind.RECEIVED, data, call=self._call, **event_detail(event))
        # The SDK needs only the reply, and would hang up on a batch or a malformed request.
        may_be_other = data.lstrip().startswith(b"[") or b'"method"' in data
        if may_be_other and (messages := read_message(data).objects):
            replies = (each for each in messages if "method" not in each)
            data = next((dump(each).encode(errors="replace") for each in replies), b"")
        head = b"".join(b"%s: %s\n" % (name.encode(), each) for name, each in event.items())
        return head + b"data: " + data.replace(b"\n", b"\ndata: ") + b"\n\n"

    def _bound(self, size: int) -> None:
        if size > self._limit:
            self._emit(FrameKind.OVERFLOW, call=self._call, limit=self._limit)
            raise httpx2.SSEError("The event is too large.")

    async def aclose(self) -> None:
        if not self._response.is_closed:
            self._emit(FrameKind.HTTP_END, call=self._call, byClient=True)
        await self._response.aclose()
