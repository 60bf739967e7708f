"""Opens a connection to a server. `open_session` is the heart of every command.

`connect` is the way in. It calls `DirectConnection.open`, which calls `open_session`. The rest is
added around that function, and is loaded only when it is needed:

- `fallback` tries another revision or transport after a refusal.
- `failure_probes` looks into a request that failed.
- `Settings.run_experiments` runs the experiments after a failure.
- The package `as_host` puts a host's handshake in the place of this one.
"""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import singledispatch
from typing import TYPE_CHECKING

from mcpprobe.connect.observer import Observer
from mcpprobe.connect.wire import RequestFailed, Wire
from mcpprobe.diagnose import results
from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.late_crash import late_crash
from mcpprobe.diagnose.paging import Pages
from mcpprobe.model.problem import Cause, Failure, Problem, UsageError
from mcpprobe.model.spec import (
    LEGACY,
    META_CAPABILITIES,
    META_CLIENT_INFO,
    META_VERSION,
    MODERN,
    TOOLS,
    Handshake,
)
from mcpprobe.model.target import HttpTarget, Settings, StdioTarget, Target
from mcpprobe.text.jsontext import JsonObject, as_object
from mcpprobe.wire.conversation import Exchange
from mcpprobe.wire.flaws import SilentProcess

if TYPE_CHECKING:
    from mcpprobe.connect.dispatcher import Dispatcher
    from mcpprobe.connect.failure_probes import FailureInvestigator
    from mcpprobe.connect.http.mcp_headers import McpHeaders

_SECONDS_FOR_OTHER_TRANSPORT = 5


async def open_session(wire: Wire, offer: JsonObject | None) -> "Dispatcher":
    """Start or reach the server, open the SDK's session on it, and run `initialize`.

    `offer` holds the params of `initialize`. Without one, the handshake is left to the caller.
    `wire.enter` is an `async with` that lasts until the wire is closed.
    """
    if isinstance(wire.target, StdioTarget):
        tap = await wire.enter(wire.tap(wire.target))
        # The SDK is imported only now, while the server starts up on another core.
        from mcp.client.stdio import stdio_client

        streams = await wire.enter(stdio_client(tap.parameters, tap.errlog))
        await tap.wait_for_launch()
    else:
        streams = await wire.enter(wire.http_transport(wire.target))

    from mcp.client.session import ClientSession

    from mcpprobe.connect.dispatcher import Dispatcher

    dispatcher = Dispatcher(streams, wire, offer)
    session = await wire.enter(ClientSession(dispatcher=dispatcher, **dispatcher.session_options))
    dispatcher.session = session
    if offer:
        # A result that the SDK refuses is still shown as it was sent, and judged by our checks.
        with dispatcher.ignoring_sdk_verdict():
            await session.initialize()
    return dispatcher


@asynccontextmanager
async def connect(
    target: Target, settings: Settings, observer: Observer
) -> AsyncIterator["DirectConnection"]:
    """Yield a connection that has made its handshake. A failure is diagnosed before it closes."""
    connection = new_connection(settings, target, observer)
    try:
        await connection.open()
        yield connection
    except Failure as failure:
        connection.wire.flush_warnings()
        failure.problem = await connection.diagnose_failure(failure.problem)
        observer.on_failure(failure.problem)
        raise
    finally:
        await connection.close()
    if not connection.wire.exit_was_reported and (
        crash := late_crash(connection.wire.conversation)
    ):
        observer.warn(crash)


@singledispatch
def new_connection(settings: Settings, target: Target, observer: Observer) -> "DirectConnection":
    """Make a connection that is not open yet.

    The settings come first because their type picks the function: `as_host` registers its own.
    """
    return DirectConnection(target, settings, observer)


class DirectConnection:
    """A connection that this process holds. It agrees on a revision, and then speaks it."""

    handshake: Handshake
    _sdk: "Dispatcher"
    reloads = False

    def __init__(
        self,
        target: Target,
        settings: Settings,
        observer: Observer,
        new_wire: Callable[[Target, Settings, Observer], Wire] = Wire,
    ) -> None:
        self.target, self.settings, self.observer = target, settings, observer
        self.named_target, self.began = target, time.monotonic()
        self._new_wire = new_wire
        self.wire = new_wire(target, settings, observer)
        self._revision: str | None = None
        self._investigates = isinstance(target, StdioTarget)
        self._investigator: FailureInvestigator | None = None
        self._mcp_headers: McpHeaders | None = None
        if isinstance(target, HttpTarget):
            from mcpprobe.connect.http import mcp_headers

            self._mcp_headers = mcp_headers.McpHeaders()

    # The handshake

    async def open(self, *, is_partial: bool = False, timeout: float | None = None) -> None:
        """Make the handshake. If `is_partial`, the caller checks its result and sends
        `initialized`.

        `initialize` goes first: on `server/discover`, some servers exit and others then refuse it.
        """
        asked = self.settings.protocol or LEGACY[-1]
        try:
            await self.shake_hands(asked, is_partial=is_partial, timeout=timeout)
        except Failure as refusal:
            from mcpprobe.connect.fallback import fall_back

            async def retry(target: Target, revision: str) -> None:
                await self.start_over(target)
                await self.shake_hands(revision, is_partial=is_partial)

            await fall_back(refusal.problem, asked, self.target, self.settings, retry)
        if not is_partial:
            handshake = self.handshake
            method = "server/discover" if handshake.modern else "initialize"
            if warning := results.check_result(method, handshake.result, handshake.revision):
                self.observer.warn(warning)
            await self.finish_handshake()

    async def shake_hands(
        self, asked: str, *, is_partial: bool = False, timeout: float | None = None
    ) -> None:
        """Ask for one revision on the current wire, with no fallback."""
        try:
            if asked != MODERN and not is_partial:
                self._sdk = await open_session(self.wire, self.initialize_params(asked))
                exchange = self._sdk.handshake
            else:
                exchange = await self._request_handshake(asked, timeout)
        except RequestFailed as failure:
            raise await self._investigated(failure) from None
        revision = self.agreed_revision(exchange, asked)
        self.handshake = Handshake(revision, exchange.result, exchange.ended - exchange.sent)
        self.wire.handshake_ended_at = exchange.ended
        self.settle_on(revision)
        if self.settings.protocol not in (None, revision):
            message = f"Asked for {asked}, the server answered {revision}."
            self.observer.warn(explain(Cause.VERSION_DIFFERS, message, "initialize"))

    async def _request_handshake(self, asked: str, timeout: float | None) -> Exchange:
        await self.start()
        if asked != MODERN:
            offer = self.initialize_params(asked)
            return await self._sdk.send_initialize(offer, timeout)
        self._revision = MODERN
        params, headers = self.add_metadata("server/discover", None)
        return await self.wire.request("server/discover", params, headers=headers, timeout=timeout)

    def agreed_revision(self, exchange: Exchange, asked: str) -> str:
        return results.agreed_revision(exchange.method, exchange.result, asked)

    async def finish_handshake(self) -> None:
        """Send `initialized`, unless the SDK has. It does not after refusing the result."""
        if self.handshake.modern:
            return
        if not self._sdk.has_sent_initialized:
            await self.notify("notifications/initialized")
        self._raise_if_refused_over_http()

    async def start(self) -> None:
        """Open the session with no handshake, unless it is open."""
        if not self.wire.is_open:
            self._sdk = await open_session(self.wire, None)

    async def start_over(self, target: Target) -> None:
        """Close the wire, and make a new one for another try at the handshake."""
        await self.wire.close()
        self.wire = self._new_wire(target, self.settings, self.observer)
        if target != self.target:
            self.wire.seconds_to_open = min(self.settings.timeout, _SECONDS_FOR_OTHER_TRANSPORT)
        self.target, self._revision, self._investigator = target, None, None

    def settle_on(self, revision: str) -> None:
        """Speak this revision from now on."""
        self._revision = revision
        self._sdk.adopt(revision)

    def initialize_params(self, revision: str) -> JsonObject:
        return {
            "protocolVersion": revision,
            "capabilities": self.settings.answerer.capabilities,
            "clientInfo": self.settings.client_info,
        }

    # Requests

    async def request(
        self,
        method: str,
        params: JsonObject | None = None,
        *,
        timeout: float | None = None,
        request_id: str | None = None,
    ) -> Exchange:
        if method.startswith("notifications/"):
            raise UsageError(f"{method} is a notification, which gets no reply. Send a request.")
        if params and not isinstance(params.get("_meta", {}), dict):
            raise UsageError("_meta must be a JSON object.")
        mcp_headers = self._mcp_headers if self._revision == MODERN else None
        if mcp_headers and mcp_headers.schemas is None and method == "tools/call":
            await self._learn_headers()
        params, headers = self.add_metadata(method, params)
        try:
            exchange = await self.wire.request(
                method, params, headers=headers, timeout=timeout, request_id=request_id
            )
        except RequestFailed as failure:
            raise await self._investigated(failure) from None
        if exchange.result.get("isError") and self._investigates:
            await self._load_investigator().wait_for_stderr(exchange)
        is_list = method == TOOLS.method
        if mcp_headers and is_list and (warning := mcp_headers.learn(exchange.result)):
            self.observer.warn(warning)
        return exchange

    async def notify(self, method: str, params: JsonObject | None = None) -> None:
        await self.wire.notify(method, params, headers=self.add_metadata(method, params)[1])
        self._raise_if_refused_over_http()

    async def listen(self) -> bool:
        return await self.wire.listen(self.add_metadata("", None)[1])

    def add_metadata(
        self, method: str, params: JsonObject | None
    ) -> tuple[JsonObject | None, dict[str, str]]:
        """Return the params and the HTTP headers that a request needs, in the agreed revision."""
        if self._revision == MODERN:
            params = params or {}
            meta = {
                META_VERSION: MODERN,
                META_CLIENT_INFO: self.settings.client_info,
                META_CAPABILITIES: self.settings.answerer.capabilities,
            }
            params = {**params, "_meta": meta | as_object(params.get("_meta"))}
        if self._mcp_headers and self._revision:
            return params, self._mcp_headers.headers(self._revision, method, params or {})
        return params, {}

    async def _learn_headers(self) -> None:
        """List the tools, because a call's HTTP headers are made from its tool's schema."""
        pages, params = Pages(TOOLS, self.handshake), None
        with suppress(Failure):
            while cursor := pages.cursor_after((await self.request(TOOLS.method, params)).result):
                params = {"cursor": cursor}

    def _raise_if_refused_over_http(self) -> None:
        if isinstance(self.target, HttpTarget) and (problem := self.ended):
            raise Failure(problem)

    @property
    def ended(self) -> Problem | None:
        return self.wire.ended

    @property
    def tool_changes(self) -> int:
        return self.wire.tool_changes

    async def refresh(self) -> None:
        """This server is never restarted."""

    # Failures

    def stop_investigating(self) -> None:
        self._investigates = False

    async def _investigated(self, failure: RequestFailed) -> RequestFailed:
        if self._investigates:
            failure.problem = await self._load_investigator().explain(failure)
        return failure

    async def diagnose_failure(self, problem: Problem) -> Problem:
        """Improve the diagnosis of a failure. This may end the connection."""
        if isinstance(problem.flaw, SilentProcess):
            problem = await self._load_investigator().close_and_explain(problem, problem.flaw)
        run_experiments = self.settings.run_experiments
        return await run_experiments(problem, self) if run_experiments else problem

    def _load_investigator(self) -> "FailureInvestigator":
        from mcpprobe.connect.failure_probes import FailureInvestigator

        self._investigator = self._investigator or FailureInvestigator(self.wire)
        return self._investigator

    async def close(self) -> None:
        await self.wire.close()
        self.wire.flush_warnings()
