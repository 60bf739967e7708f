"""A connection that this process holds, and its handshake in either era of the protocol."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from mcpprobe.connect.observer import Observer, WarningCollector
from mcpprobe.connect.transport import RequestFailed, Transport
from mcpprobe.diagnose import results
from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.late_crash import late_crash
from mcpprobe.diagnose.paging import Pages
from mcpprobe.model.problem import Cause, Failure, Problem, UsageError
from mcpprobe.model.spec import (
    CLIENT_INFO,
    LEGACY,
    META_CAPABILITIES,
    META_CLIENT_INFO,
    META_VERSION,
    MODERN,
    TOOLS,
    Handshake,
)
from mcpprobe.model.target import HttpTarget, Settings, StdioTarget, Target
from mcpprobe.text.jsontext import JsonObject, as_list, as_object, dig
from mcpprobe.wire.conversation import Exchange
from mcpprobe.wire.stdio_conversation import StdioConversation

if TYPE_CHECKING:
    from mcpprobe.connect.failure_probes import FailureInvestigator
    from mcpprobe.connect.http.mcp_headers import McpHeaders

_SECONDS_FOR_ENDPOINT = 5
_CAUSES_THAT_SSE_EXPLAINS = (Cause.AUTH_REQUIRED, Cause.REDIRECT_REFUSED, Cause.TIMEOUT)

_Initialize = Callable[[str, float | None], Awaitable[Exchange]]
"""Sends `initialize` for a revision, with a timeout."""


class DirectConnection:
    """Agrees on a revision with a server, and adds what that revision needs to each request."""

    handshake: Handshake
    reloads = False

    def __init__(
        self, target: Target, settings: Settings, observer: Observer, *, investigates: bool = False
    ) -> None:
        self.observer = observer
        self._investigates = investigates
        """Whether time, and pings, are spent on finding out why a request failed."""
        self._experiment: Transport | None = None
        self._investigator: FailureInvestigator | None = None
        self.target, self.settings = target, settings
        self._client_info = settings.behaviour.client_info if settings.behaviour else CLIENT_INFO
        self._revision: str | None = None
        self._mcp_headers: McpHeaders | None = None
        self.transport = Transport(target, settings, observer)
        if isinstance(target, HttpTarget):
            from mcpprobe.connect.http import mcp_headers

            self._mcp_headers = mcp_headers.McpHeaders()

    @property
    def ended(self) -> Problem | None:
        return self.transport.ended

    @property
    def tool_changes(self) -> int:
        return self.transport.tool_changes

    def stop_investigating(self) -> None:
        self._investigates = False

    async def refresh(self) -> None:
        """This server is never restarted."""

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
        exchange = await self._investigated(
            self.transport.request(
                method, params, headers=headers, timeout=timeout, request_id=request_id
            )
        )
        if (
            mcp_headers
            and method == "tools/list"
            and (warning := mcp_headers.learn(exchange.result))
        ):
            self.observer.warn(warning)
        return exchange

    async def _investigated(self, request: Awaitable[Exchange]) -> Exchange:
        try:
            exchange = await request
        except RequestFailed as failure:
            if self._investigates and (investigator := self._stdio_investigator()):
                failure.problem = await investigator.explain(failure)
            raise
        is_tool_error = exchange.result.get("isError")
        if is_tool_error and self._investigates and (investigator := self._stdio_investigator()):
            await investigator.wait_for_stderr(exchange)
        return exchange

    def _stdio_investigator(self) -> "FailureInvestigator | None":
        if self._investigator is None and isinstance(self.target, StdioTarget):
            from mcpprobe.connect.failure_probes import FailureInvestigator

            self._investigator = FailureInvestigator(self.transport)
        return self._investigator

    async def listen(self) -> bool:
        return await self.transport.listen(self.add_metadata("", None)[1])

    async def _learn_headers(self) -> None:
        """List the tools, because a call's HTTP headers are made from its tool's schema."""
        pages, params = Pages(TOOLS, self.handshake), None
        with suppress(Failure):
            while cursor := pages.cursor_after((await self.request(TOOLS.method, params)).result):
                params = {"cursor": cursor}

    async def notify(self, method: str, params: JsonObject | None = None) -> None:
        await self.transport.notify(method, params, headers=self.add_metadata(method, params)[1])
        self._raise_if_refused_over_http()

    def _raise_if_refused_over_http(self) -> None:
        if isinstance(self.target, HttpTarget) and (problem := self.ended):
            raise Failure(problem)

    def add_metadata(
        self, method: str, params: JsonObject | None
    ) -> tuple[JsonObject | None, dict[str, str]]:
        """Return the params and the HTTP headers that a request needs in this revision."""
        if self._revision == MODERN:
            params = params or {}
            offered = self.settings.answerer.capabilities
            meta = {
                META_VERSION: MODERN,
                META_CLIENT_INFO: self._client_info,
                META_CAPABILITIES: offered,
            }
            params = {**params, "_meta": meta | as_object(params.get("_meta"))}
        if self._mcp_headers and self._revision:
            return params, self._mcp_headers.headers(self._revision, method, params or {})
        return params, {}

    def initialize_params(self, revision: str) -> JsonObject:
        offered = self.settings.answerer.capabilities
        return {
            "protocolVersion": revision,
            "capabilities": offered,
            "clientInfo": self._client_info,
        }

    def settle_on(self, revision: str) -> None:
        """Speak this revision from now on."""
        self._revision = revision
        self.transport.session.adopt(revision)

    async def perform_handshake(self) -> None:
        """Agree on a revision, and tell the server that requests will follow."""
        await self._negotiate(self._run_sdk_handshake)
        method = "server/discover" if self.handshake.modern else "initialize"
        if warning := results.check_result(method, self.handshake.result, self.handshake.revision):
            self.observer.warn(warning)
        await self._finish_handshake()

    async def greet(self, timeout: float | None = None) -> None:
        """Agree on a revision, and leave it to the caller to send `initialized`."""
        await self._negotiate(self._request_initialize, timeout)

    async def _run_sdk_handshake(self, asked: str, timeout: float | None) -> Exchange:
        return await self.transport.session.initialize(asked, self.settings.answerer.capabilities)

    async def _request_initialize(self, asked: str, timeout: float | None) -> Exchange:
        params = self.initialize_params(asked)
        return await self.transport.session.request_initialize(params, timeout)

    async def _finish_handshake(self) -> None:
        if self.handshake.modern:
            return
        if not self.transport.session.has_sent_initialized:
            await self.notify("notifications/initialized")
        self._raise_if_refused_over_http()

    async def _negotiate(self, initialize: _Initialize, timeout: float | None = None) -> None:
        """Find a revision and a transport that the server takes.

        `initialize` goes first, because `server/discover` kills some servers and locks others.
        """
        asked = self.settings.protocol or LEGACY[-1]
        try:
            await self._greet_with(asked, timeout, initialize)
        except Failure as failure:
            refusal = failure.problem
            if await self._greet_as_modern(refusal, asked):
                return
            if not await self._falls_back_to_sse(refusal):
                raise Failure(results.refused_greeting(refusal, asked)) from None
            await self._negotiate(initialize)

    async def _greet_as_modern(self, refusal: Problem, asked: str) -> bool:
        is_offered = MODERN in as_list(dig(refusal.evidence, "data", "supported"))
        if asked == MODERN and is_offered:  # The spec has clients retry with what is offered.
            await self._greet_with(MODERN)
            return True
        if self.settings.protocol or not results.may_be_modern_only(refusal, asked):
            return False
        await self._reopen(self.target)
        try:
            await self._greet_with(MODERN)
        except Failure:
            if is_offered:
                raise
            return False
        return True

    async def _falls_back_to_sse(self, refusal: Problem) -> bool:
        target = self.target
        if not isinstance(target, HttpTarget) or target.transport:
            return False
        may_be_sse = (
            results.may_be_sse(refusal) or refusal.evidence.get("status") in target.sse_after
        )
        return may_be_sse and await self._open_sse(target, refusal)

    async def _open_sse(self, target: HttpTarget, refusal: Problem) -> bool:
        await self._reopen(replace(target, transport="sse"))
        try:
            await self.transport.opened(min(self.settings.timeout, _SECONDS_FOR_ENDPOINT))
        except Failure as failure:
            # Any other failure only says that this is no SSE server either.
            if (
                failure.problem.cause in _CAUSES_THAT_SSE_EXPLAINS
                and refusal.evidence.get("status") != 400
            ):
                raise
            return False
        return True

    async def _reopen(self, target: Target) -> None:
        await self.transport.close()
        self.target, self._revision, self._investigator = target, None, None
        self.transport = Transport(target, self.settings, self.observer)

    async def _greet_with(
        self, asked: str, timeout: float | None = None, initialize: _Initialize | None = None
    ) -> None:
        await self._send_greeting(asked, timeout, initialize)
        self.settle_on(revision := self.handshake.revision)
        if self.settings.protocol not in (None, revision):
            message = f"Asked for {asked}, the server answered {revision}."
            self.observer.warn(explain(Cause.VERSION_DIFFERS, message, "initialize"))

    async def _send_greeting(
        self, asked: str, timeout: float | None = None, initialize: _Initialize | None = None
    ) -> None:
        started = time.time()
        await self.transport.opened()
        if asked == MODERN:
            self._revision = MODERN
            greeting = await self.request("server/discover", timeout=timeout)
        else:
            initialize = initialize or self._request_initialize
            greeting = await self._investigated(initialize(asked, timeout))
        revision = self._agreed_revision(greeting, asked)
        self.handshake = Handshake(revision, greeting.result, greeting.ended - started)
        self.transport.greeted_at = greeting.ended

    def _agreed_revision(self, greeting: Exchange, asked: str) -> str:
        return results.agreed_revision(greeting.method, greeting.result, asked)

    async def diagnose_failure(self, problem: Problem) -> Problem:
        """Sharpen the diagnosis of a failure, by means that end the connection."""
        # A task that does not end is a timeout too, but there no process was silent.
        is_silent = problem.cause is Cause.TIMEOUT and problem.evidence.get("running")
        if is_silent and (investigator := self._stdio_investigator()):
            return await investigator.close_and_explain(problem, self._new_experiment)
        return problem

    def _new_experiment(self) -> tuple[Transport, JsonObject]:
        transport = Transport(self.target, self.settings, WarningCollector(self.observer))
        self._experiment = transport
        return transport, self.initialize_params(LEGACY[-1])

    async def close(self) -> None:
        if self._experiment:
            await self._experiment.close()
        await self.transport.close()
        self.transport.flush_warnings()

    def warn_of_crash(self) -> None:
        """Once the connection is closed, warn of a crash that no request ran into."""
        conversation = self.transport.conversation
        if self.transport.exit_was_reported or not isinstance(conversation, StdioConversation):
            return
        if crash := late_crash(conversation):
            self.observer.warn(crash)
