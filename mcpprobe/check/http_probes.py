"""The probes of the HTTP rules, which need requests that no client would send."""

import asyncio
import itertools
from base64 import b64encode
from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import replace
from urllib.parse import urlsplit

from mcpprobe.check import probes
from mcpprobe.check.facts import BUSY_STATUSES, FUTURE_VERSION, UNKNOWN_VERSION, Facts, Reply
from mcpprobe.check.prober import Prober
from mcpprobe.connect.http.clients import RemoteServer
from mcpprobe.connect.http.raw_requests import RawHttpClient, RawResponse
from mcpprobe.connect.observer import Observer
from mcpprobe.model.spec import (
    CLIENT_INFO,
    META_CAPABILITIES,
    META_VERSION,
    MODERN,
    SESSION_HEADER,
    TOOLS,
)
from mcpprobe.model.target import HttpTarget
from mcpprobe.text.jsontext import JsonObject, as_list, as_text, dig, dump
from mcpprobe.wire.http_conversation import HttpConversation
from mcpprobe.wire.http_parts import is_same_origin

_POST_HEADERS = {
    "accept": "application/json, text/event-stream",
    "content-type": "application/json",
}
_STREAM_HEADERS = {"accept": "text/event-stream"}
_JSON_HEADERS = {"accept": "application/json"}
_FOREIGN_ORIGIN = {"origin": "http://mcpprobe-check.invalid"}
_VERSION_HEADER = "mcp-protocol-version"
_SECONDS_ON_A_STREAM = 0.5


class _RequestSender:
    """Sends raw HTTP requests, and keeps each response in the facts under its probe's name."""

    def __init__(self, http: RawHttpClient, facts: Facts, prober: Prober) -> None:
        self.http, self.facts = http, facts
        self.seconds = prober.quick_timeout
        self.stream_seconds = min(
            self.seconds, _SECONDS_ON_A_STREAM + 3 * prober.slowest_list_seconds
        )
        self._ids = itertools.count(1)

    async def send(
        self,
        name: str,
        method: str,
        headers: Mapping[str, str],
        body: str = "",
        url: str | None = None,
        *,
        is_endless: bool = False,
        must_end: bool = False,
    ) -> RawResponse | None:
        """Use `is_endless` for a stream that stays open, and `must_end` for one that should not."""
        seconds = self.stream_seconds if is_endless else self.seconds
        response = await self.http.send(method, headers, body, seconds=seconds, url=url)
        # A busy machine can use up the short wait, so either bad outcome is tried once more.
        if is_endless and response is None:
            response = await self.http.send(method, headers, body, seconds=5 * seconds, url=url)
        elif must_end and response and response.replies and not response.ended:
            response = await self.http.send(method, headers, body, seconds=seconds, url=url)
        self.facts.responses[name] = response
        return response

    async def post(
        self,
        name: str,
        method: str,
        headers: Mapping[str, str],
        params: JsonObject | None = None,
        *,
        is_endless: bool = False,
        must_end: bool = False,
    ) -> RawResponse | None:
        message: JsonObject = {"jsonrpc": "2.0", "method": method}
        if not method.startswith("notifications/"):
            message["id"] = next(self._ids)
        if self.facts.revision == MODERN:
            params = {**(params or {}), "_meta": {META_VERSION: MODERN, META_CAPABILITIES: {}}}
        body = dump({**message, "params": params} if params else message)
        return await self.send(
            name,
            "POST",
            {**_POST_HEADERS, **headers},
            body,
            is_endless=is_endless,
            must_end=must_end,
        )

    async def send_handshake(self, name: str, headers: Mapping[str, str]) -> dict[str, str]:
        """Send the handshake, and return the headers that later requests of its session need."""
        revision = self.facts.revision
        if revision == MODERN:
            await self.post(name, "server/discover", {**_mcp_headers("server/discover"), **headers})
            return {}
        params = {"protocolVersion": revision, "capabilities": {}, "clientInfo": CLIENT_INFO}
        response = await self.post(name, "initialize", headers, params)
        session = response and response.headers.get(SESSION_HEADER)
        return {_VERSION_HEADER: revision, **({SESSION_HEADER: session} if session else {})}

    async def handshake_and_close(self, name: str, headers: Mapping[str, str]) -> None:
        """Send the handshake, and end the session if it began one."""
        if SESSION_HEADER in (session := await self.send_handshake(name, headers)):
            await self.http.send("DELETE", {**headers, **session}, seconds=self.seconds)


def _mcp_headers(method: str) -> dict[str, str]:
    return {_VERSION_HEADER: MODERN, "mcp-method": method}


def _client(
    prober: Prober, target: HttpTarget, observer: Observer, *, signed_in: bool = True
) -> RawHttpClient:
    return RawHttpClient(RemoteServer(target, prober.settings, observer), signed_in=signed_in)


async def probe_transport(
    prober: Prober, target: HttpTarget, facts: Facts, observer: Observer
) -> None:
    # The rules are about the endpoint, not about the redirect in front of it.
    conversation = prober.connection.wire.conversation
    if isinstance(conversation, HttpConversation) and conversation.final_url:
        target = replace(target, url=conversation.final_url)
    async with aclosing(_client(prober, target, observer)) as http:
        sender = _RequestSender(http, facts, prober)
        if facts.transport == "sse":
            await sender.send(
                "origin on sse", "GET", _STREAM_HEADERS | _FOREIGN_ORIGIN, is_endless=True
            )
            return
        await sender.handshake_and_close("origin", _FOREIGN_ORIGIN)
        if facts.revision == MODERN:
            await _probe_modern(sender)
            await _send_raw_messages(sender, _mcp_headers("ping"))
        else:
            await _probe_session(sender, prober.liveness_method)


async def _probe_session(sender: _RequestSender, method: str) -> None:
    session = await sender.send_handshake("handshake", {})
    handshake_reply = sender.facts.responses["handshake"]
    if handshake_reply is None or handshake_reply.status != 200:
        sender.facts.responses["refused handshake"] = sender.facts.responses.pop("handshake")
        return
    await sender.post("notification", "notifications/initialized", session)
    await asyncio.gather(
        sender.send("get", "GET", _STREAM_HEADERS | session, is_endless=True),
        sender.post("request", method, session, must_end=True),
    )
    listing = (probes.first_served_list(sender.facts) or TOOLS).method
    await sender.post("unknown version", listing, session | {_VERSION_HEADER: UNKNOWN_VERSION})
    await _send_raw_messages(sender, session)
    if SESSION_HEADER in session:
        await sender.post("no session", listing, {_VERSION_HEADER: session[_VERSION_HEADER]})
        await sender.send("delete", "DELETE", session)
        await sender.post("ended session", method, session)
        await _probe_two_sessions(sender, method)


async def _probe_two_sessions(sender: _RequestSender, method: str) -> None:
    first = await sender.send_handshake("second handshake", {})
    if SESSION_HEADER not in first:
        return
    await sender.post("first of two ready", "notifications/initialized", first)
    second = await sender.send_handshake("second of two", {})
    await sender.post("first of two", method, first)
    for session in first, second:
        if SESSION_HEADER in session:
            await sender.http.send("DELETE", session, seconds=sender.seconds)


async def _probe_modern(sender: _RequestSender) -> None:
    method = (probes.first_served_list(sender.facts) or TOOLS).method
    right = _mcp_headers(method)
    await sender.post("request", "server/discover", _mcp_headers("server/discover"), must_end=True)
    cancellation = "notifications/cancelled"
    await sender.post("notification", cancellation, _mcp_headers(cancellation), {"requestId": 0})
    await sender.post("no Mcp-Method", method, {_VERSION_HEADER: MODERN})
    await sender.post("another Mcp-Method", method, _mcp_headers("server/discover"))
    await sender.post(
        "another MCP-Protocol-Version", method, right | {_VERSION_HEADER: FUTURE_VERSION}
    )
    await sender.post("stray parameter", method, right | {f"mcp-param-{probes.random_name()}": "x"})
    listen = "subscriptions/listen"
    await sender.post(
        "listen", listen, _mcp_headers(listen), {"notifications": {}}, is_endless=True
    )
    if not sender.facts.speaks_legacy:
        await sender.post("no MCP-Protocol-Version", method, {"mcp-method": method})
        await sender.send(
            "get", "GET", _STREAM_HEADERS | {_VERSION_HEADER: MODERN}, is_endless=True
        )
        await sender.send("delete", "DELETE", {_VERSION_HEADER: MODERN})
        await sender.post("stray session", method, right | {SESSION_HEADER: probes.random_name()})
    if sender.facts.is_deep:
        name, routing = probes.random_name(), _mcp_headers("prompts/get")
        encoded = f"=?base64?{b64encode(name.encode()).decode()}?="
        for probe, headers in {
            "plain Mcp-Name": routing | {"mcp-name": name},
            "no Mcp-Name": routing,
            "another Mcp-Name": routing | {"mcp-name": "another"},
            "base64 Mcp-Name": routing | {"mcp-name": encoded},
            "upper-case names": {k.upper(): v for k, v in (routing | {"mcp-name": name}).items()},
        }.items():
            await sender.post(probe, "prompts/get", headers, {"name": name})


async def _send_raw_messages(sender: _RequestSender, headers: Mapping[str, str]) -> None:
    for name, text in probes.raw_messages(sender.facts).items():
        response = await sender.send(name, "POST", {**_POST_HEADERS, **headers}, text)
        if response and response.status not in BUSY_STATUSES:
            sender.facts.replies[name] = Reply({})
            sender.facts.messages_after[name] = response.replies


async def probe_authorization(
    prober: Prober, target: HttpTarget, facts: Facts, observer: Observer
) -> None:
    """Ask with no token and with a bad one, then fetch the OAuth metadata."""
    target = target.without_authorization()
    async with aclosing(_client(prober, target, observer, signed_in=False)) as http:
        sender = _RequestSender(http, facts, prober)
        await sender.handshake_and_close("no token", {})
        refusal = facts.responses["no token"]
        if refusal is None or refusal.status < 400:
            return
        await sender.handshake_and_close(
            "bad token", {"authorization": f"Bearer {probes.random_name()}"}
        )
        address = urlsplit(target.url)
        known = f"{address.scheme}://{address.netloc}/.well-known"
        documents = {
            "metadata at the path": f"{known}/oauth-protected-resource{address.path.rstrip('/')}",
            "metadata at the root": f"{known}/oauth-protected-resource",
            "server metadata": f"{known}/oauth-authorization-server",
        }
        named = refusal.challenge("resource_metadata") or ""
        if named.startswith("http") and is_same_origin(target.url, named):
            documents["named metadata"] = named
        for name, url in documents.items():
            await sender.send(name, "GET", _JSON_HEADERS, url=url)
    resource = facts.oauth_metadata("named metadata", *documents)
    if issuers := as_list(dig(resource, "authorization_servers")):
        await _fetch_issuer_metadata(prober, target, facts, observer, as_text(issuers[0]))


async def _fetch_issuer_metadata(
    prober: Prober, target: HttpTarget, facts: Facts, observer: Observer, issuer: str
) -> None:
    """Fetch the issuer's metadata. If it is on another origin, send none of the user's headers."""
    from mcpprobe.connect.http.oauth import metadata_urls

    if not (urls := metadata_urls(issuer, target.url)):
        return
    if not is_same_origin(target.url, issuer):
        target = replace(target, headers={})
    async with aclosing(_client(prober, target, observer, signed_in=False)) as http:
        sender = _RequestSender(http, facts, prober)
        for url in urls:
            await sender.send("issuer metadata", "GET", _JSON_HEADERS, url=url)
            if not facts.responses["issuer metadata"] or facts.oauth_metadata("issuer metadata"):
                return
