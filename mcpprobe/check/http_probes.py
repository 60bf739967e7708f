"""The probes of the HTTP rules, which need requests that no client would send."""

import asyncio
import itertools
from base64 import b64encode
from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import replace
from urllib.parse import urlsplit

from mcpprobe.check import probes
from mcpprobe.check.facts import FUTURE_VERSION, UNKNOWN_VERSION, Facts, Reply
from mcpprobe.check.prober import Prober
from mcpprobe.connect.direct import CLIENT_INFO
from mcpprobe.connect.http.clients import Remote
from mcpprobe.connect.http.raw_requests import PlainHttp, PlainResponse
from mcpprobe.connect.observer import Observer
from mcpprobe.model.spec import (
    META_CAPABILITIES,
    META_VERSION,
    MODERN,
    SESSION_HEADER,
    TOOLS,
)
from mcpprobe.model.target import HttpTarget
from mcpprobe.text.jsontext import JsonObject, dump
from mcpprobe.wire.http_parts import is_same_origin

_POSTING = {"accept": "application/json, text/event-stream", "content-type": "application/json"}
_LISTENING = {"accept": "text/event-stream"}
_FOREIGN = {"origin": "http://mcpprobe-check.invalid"}
_VERSION = "mcp-protocol-version"
_SECONDS_ON_A_STREAM = 0.5


class _HttpProber:
    def __init__(self, http: PlainHttp, facts: Facts, prober: Prober) -> None:
        self.http, self.facts = http, facts
        self.seconds = prober.patience
        self.stream_seconds = min(self.seconds, _SECONDS_ON_A_STREAM + 3 * prober.pace)
        self._ids = itertools.count(1)

    async def send(
        self,
        name: str,
        method: str,
        headers: Mapping[str, str],
        body: str = "",
        url: str | None = None,
    ) -> PlainResponse | None:
        is_endless = name in ("get", "listen", "origin on sse")
        seconds = self.stream_seconds if is_endless else self.seconds
        response = await self.http.send(method, headers, body, seconds=seconds, url=url)
        # Both of these rest on a short wait, which a busy machine can use up. So ask once more.
        if is_endless and response is None:
            response = await self.http.send(method, headers, body, seconds=5 * seconds, url=url)
        elif name == "request" and response and response.replies and not response.ended:
            response = await self.http.send(method, headers, body, seconds=seconds, url=url)
        self.facts.responses[name] = response
        return response

    async def post(
        self, name: str, method: str, headers: Mapping[str, str], params: JsonObject | None = None
    ) -> PlainResponse | None:
        message: JsonObject = {"jsonrpc": "2.0", "method": method}
        if not method.startswith("notifications/"):
            message["id"] = next(self._ids)
        if self.facts.revision == MODERN:
            params = {**(params or {}), "_meta": {META_VERSION: MODERN, META_CAPABILITIES: {}}}
        body = dump({**message, "params": params} if params else message)
        return await self.send(name, "POST", {**_POSTING, **headers}, body)

    async def greet(self, name: str, headers: Mapping[str, str]) -> dict[str, str]:
        """The headers for later requests."""
        revision = self.facts.revision
        if revision == MODERN:
            await self.post(name, "server/discover", {**_routing("server/discover"), **headers})
            return {}
        params = {"protocolVersion": revision, "capabilities": {}, "clientInfo": CLIENT_INFO}
        response = await self.post(name, "initialize", headers, params)
        session = response and response.headers.get(SESSION_HEADER)
        return {_VERSION: revision, **({SESSION_HEADER: session} if session else {})}

    async def visit(self, name: str, headers: Mapping[str, str]) -> None:
        """Greet, and leave no session behind."""
        if SESSION_HEADER in (session := await self.greet(name, headers)):
            await self.http.send("DELETE", {**headers, **session}, seconds=self.seconds)


def _routing(method: str) -> dict[str, str]:
    return {_VERSION: MODERN, "mcp-method": method}


def _client(
    prober: Prober, target: HttpTarget, observer: Observer, *, signed_in: bool = True
) -> PlainHttp:
    return PlainHttp(Remote(target, prober.settings, observer), signed_in=signed_in)


async def probe_transport(
    prober: Prober, target: HttpTarget, facts: Facts, observer: Observer
) -> None:
    # The rules are about the endpoint, not about the redirect in front of it.
    target = replace(
        target, url=getattr(prober.connection.transport.conversation, "final_url", "") or target.url
    )
    async with aclosing(_client(prober, target, observer)) as http:
        asker = _HttpProber(http, facts, prober)
        if facts.transport == "sse":
            await asker.send("origin on sse", "GET", _LISTENING | _FOREIGN)
            return
        await asker.visit("origin", _FOREIGN)
        if facts.revision == MODERN:
            headers = await _probe_modern(asker)
            await _send_junk(asker, headers)
        else:
            await _probe_session(asker, prober.follow_up)


async def _probe_session(asker: _HttpProber, method: str) -> None:
    session = await asker.greet("greeting", {})
    greeting = asker.facts.responses["greeting"]
    if greeting is None or greeting.status != 200:
        asker.facts.responses["refused greeting"] = asker.facts.responses.pop("greeting")
        return
    await asker.post("notification", "notifications/initialized", session)
    await asyncio.gather(
        asker.send("get", "GET", _LISTENING | session), asker.post("request", method, session)
    )
    listing = (probes.first_declared(asker.facts) or TOOLS).method
    await asker.post("unknown version", listing, session | {_VERSION: UNKNOWN_VERSION})
    await _send_junk(asker, session)
    if SESSION_HEADER in session:
        await asker.post("no session", listing, {_VERSION: session[_VERSION]})
        await asker.send("delete", "DELETE", session)
        await asker.post("ended session", method, session)
        await _probe_two_sessions(asker, method)


async def _probe_two_sessions(asker: _HttpProber, method: str) -> None:
    first = await asker.greet("second greeting", {})
    if SESSION_HEADER not in first:
        return
    await asker.post("first of two ready", "notifications/initialized", first)
    second = await asker.greet("second of two", {})
    await asker.post("first of two", method, first)
    for session in first, second:
        if SESSION_HEADER in session:
            await asker.http.send("DELETE", session, seconds=asker.seconds)


async def _probe_modern(asker: _HttpProber) -> dict[str, str]:
    method = (probes.first_declared(asker.facts) or TOOLS).method
    right = _routing(method)
    await asker.greet("request", {})
    cancellation = "notifications/cancelled"
    await asker.post("notification", cancellation, _routing(cancellation), {"requestId": 0})
    await asker.post("no Mcp-Method", method, {_VERSION: MODERN})
    await asker.post("another Mcp-Method", method, _routing("server/discover"))
    await asker.post("another MCP-Protocol-Version", method, right | {_VERSION: FUTURE_VERSION})
    await asker.post("stray parameter", method, right | {f"mcp-param-{probes.made_up()}": "x"})
    listen = "subscriptions/listen"
    await asker.post("listen", listen, _routing(listen), {"notifications": {}})
    if not asker.facts.speaks_legacy:
        await asker.post("no MCP-Protocol-Version", method, {"mcp-method": method})
        await asker.send("get", "GET", _LISTENING | {_VERSION: MODERN})
        await asker.send("delete", "DELETE", {_VERSION: MODERN})
        await asker.post("stray session", method, right | {SESSION_HEADER: probes.made_up()})
    if asker.facts.is_deep:
        name, routing = probes.made_up(), _routing("prompts/get")
        encoded = f"=?base64?{b64encode(name.encode()).decode()}?="
        for probe, headers in {
            "plain Mcp-Name": routing | {"mcp-name": name},
            "no Mcp-Name": routing,
            "another Mcp-Name": routing | {"mcp-name": "another"},
            "base64 Mcp-Name": routing | {"mcp-name": encoded},
            "upper-case names": {k.upper(): v for k, v in (routing | {"mcp-name": name}).items()},
        }.items():
            await asker.post(probe, "prompts/get", headers, {"name": name})
    return _routing("ping")


async def _send_junk(asker: _HttpProber, headers: Mapping[str, str]) -> None:
    for name, text in probes.junk(asker.facts).items():
        response = await asker.send(name, "POST", {**_POSTING, **headers}, text)
        if response and response.status != 429:
            asker.facts.replies[name] = Reply({})
            asker.facts.aftermath[name] = response.replies


async def probe_authorization(
    prober: Prober, target: HttpTarget, facts: Facts, observer: Observer
) -> None:
    """Nothing is fetched from another origin, whatever the server names."""
    headers = {name: value for name, value in target.headers.items() if name != "authorization"}
    anonymous = _client(prober, replace(target, headers=headers), observer, signed_in=False)
    async with aclosing(anonymous) as http:
        asker = _HttpProber(http, facts, prober)
        await asker.visit("no token", {})
        refusal = facts.responses["no token"]
        if refusal is None or refusal.status < 400:
            return
        await asker.visit("bad token", {"authorization": f"Bearer {probes.made_up()}"})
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
            await asker.send(name, "GET", {"accept": "application/json"}, url=url)
