"""A server that this process has greeted, in either era of the protocol."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from mcpprobe import __version__
from mcpprobe.connect.observer import Observer, WarningCollector
from mcpprobe.connect.transport import Transport
from mcpprobe.diagnose import results, silence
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
from mcpprobe.model.target import HttpTarget, Settings, Target
from mcpprobe.text.jsontext import JsonObject, as_list, as_object, dig
from mcpprobe.wire.conversation import PROBE_ID, Exchange
from mcpprobe.wire.stdio_conversation import StdioConversation

if TYPE_CHECKING:
    from mcpprobe.connect.http.mcp_headers import McpHeaders

CLIENT_INFO = {"name": "mcpprobe", "version": __version__}

_SECONDS_FOR_ENDPOINT = 5
_TELLING_OF_SSE = (Cause.AUTH_REQUIRED, Cause.REDIRECT_REFUSED, Cause.TIMEOUT)
_SECONDS_TO_ANSWER_CANCELLATION = 0.1


class DirectConnection:
    handshake: Handshake

    def __init__(
        self, target: Target, settings: Settings, observer: Observer, *, investigates: bool = False
    ) -> None:
        self.observer, self._investigates = observer, investigates
        self._experiment: Transport | None = None
        self.target, self.settings = target, settings
        self._client_info = settings.behaviour.client_info if settings.behaviour else CLIENT_INFO
        self._revision: str | None = None
        self._mcp_headers: McpHeaders | None = None
        self.transport = Transport(target, settings, observer, investigates=investigates)
        if isinstance(target, HttpTarget):
            from mcpprobe.connect.http import mcp_headers

            self._mcp_headers = mcp_headers.McpHeaders()

    @property
    def ended(self) -> Problem | None:
        return self.transport.ended

    @property
    def tool_changes(self) -> int:
        return self.transport.tool_changes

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
        exchange = await self.transport.request(
            method, params, headers=headers, timeout=timeout, request_id=request_id
        )
        if (
            mcp_headers
            and method == "tools/list"
            and (warning := mcp_headers.learn(exchange.result))
        ):
            self.observer.warn(warning)
        return exchange

    async def listen(self) -> bool:
        return await self.transport.listen(self.add_metadata("", None)[1])

    async def _learn_headers(self) -> None:
        """A call's HTTP headers are made from its tool's schema."""
        pages, params = Pages(TOOLS, self.handshake), None
        with suppress(Failure):
            while cursor := pages.cursor_after((await self.request(TOOLS.method, params)).result):
                params = {"cursor": cursor}

    async def notify(self, method: str, params: JsonObject | None = None) -> None:
        await self.transport.notify(method, params, headers=self.add_metadata(method, params)[1])
        if self._mcp_headers and (problem := self.ended):
            raise Failure(problem)

    def add_metadata(
        self, method: str, params: JsonObject | None
    ) -> tuple[JsonObject | None, dict[str, str]]:
        """The params and the headers that a request needs in this revision."""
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
        self._revision, self.transport.greeted_at = revision, time.time()
        self.transport.session.adopt(revision)

    async def perform_handshake(self) -> None:
        await self.greet()
        method = "server/discover" if self.handshake.modern else "initialize"
        if warning := results.check_result(method, self.handshake.result, self.handshake.revision):
            self.observer.warn(warning)
        if not self.handshake.modern:
            await self.notify("notifications/initialized")

    async def greet(self, timeout: float | None = None) -> None:
        """Agree on a revision.

        `initialize` goes first, because `server/discover` kills some servers and locks others.
        """
        asked = self.settings.protocol or LEGACY[-1]
        try:
            await self._greet_with(asked, timeout)
        except Failure as failure:
            refusal = failure.problem
            if not (
                await self._greet_as_modern(refusal, asked) or await self._greet_over_sse(refusal)
            ):
                raise Failure(results.refused_greeting(refusal, asked)) from None

    async def _greet_as_modern(self, refusal: Problem, asked: str) -> bool:
        is_offered = MODERN in as_list(dig(refusal.evidence, "data", "supported"))
        if asked == MODERN and is_offered:  # the spec has clients retry with what is offered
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

    async def _greet_over_sse(self, refusal: Problem) -> bool:
        target = self.target
        if (
            not isinstance(target, HttpTarget)
            or target.transport
            or not results.may_be_sse(refusal)
        ):
            return False
        if is_open := await self._open_sse(target, refusal):
            await self.greet()
        return is_open

    async def _open_sse(self, target: HttpTarget, refusal: Problem) -> bool:
        await self._reopen(replace(target, transport="sse"))
        try:
            await self.transport.opened(min(self.settings.timeout, _SECONDS_FOR_ENDPOINT))
        except Failure as failure:
            # Any other failure only says that this is no SSE server either.
            if failure.problem.cause in _TELLING_OF_SSE and refusal.evidence.get("status") != 400:
                raise
            return False
        return True

    async def _reopen(self, target: Target) -> None:
        await self.transport.close()
        self.target, self._revision = target, None
        self.transport = Transport(
            target, self.settings, self.observer, investigates=self._investigates
        )

    async def _greet_with(self, asked: str, timeout: float | None = None) -> None:
        started = time.monotonic()
        await self.transport.opened()
        if asked == MODERN:
            self._revision, method, params = MODERN, "server/discover", None
        else:
            method, params = "initialize", self.initialize_params(asked)
        result = (await self.request(method, params, timeout=timeout)).result
        revision = results.agreed_revision(method, result, asked)
        self.handshake = Handshake(revision, result, time.monotonic() - started)
        self.settle_on(revision)
        if self.settings.protocol not in (None, revision):
            message = f"Asked for {asked}, the server answered {revision}."
            self.observer.warn(explain(Cause.VERSION_DIFFERS, message, method))

    async def diagnose_failure(self, problem: Problem) -> Problem:
        """Sharpen the diagnosis of a failure, by means that end the connection."""
        if problem.cause is not Cause.TIMEOUT or not problem.evidence.get("running"):
            return problem  # no process was silent, as with a task that does not end
        owed = self.transport.conversation.owed
        before = {place for place in owed if not place[1].startswith(PROBE_ID)}
        if "ping" not in problem.evidence:  # which has given it that time
            await asyncio.sleep(_SECONDS_TO_ANSWER_CANCELLATION)
        if before - owed.keys() or self.ended or problem.evidence.get("late"):
            return problem
        closing = asyncio.create_task(self.transport.close())
        await asyncio.wait([closing], timeout=silence.SECONDS_TO_FLUSH)
        if before - owed.keys():
            return silence.came_at_close(problem)
        if silence.may_want_a_header(problem) and (header := await self._try_with_header()):
            return silence.wants_a_header(problem, header)
        return problem

    async def _try_with_header(self) -> str:
        from mcpprobe.connect.stdio.timeout_probe import header_in_reply

        self._experiment = Transport(self.target, self.settings, WarningCollector(self.observer))
        params = self.initialize_params(LEGACY[-1])
        with suppress(Failure):
            return await header_in_reply(self._experiment, "initialize", params)
        return ""

    async def close(self) -> None:
        if self._experiment:
            await self._experiment.close()
        await self.transport.close()
        self.transport.flush_warnings()

    def warn_of_crash(self) -> None:
        """Once closed: of a crash that no request was there to meet."""
        talk = self.transport.conversation
        if self.transport.end_was_told or not isinstance(talk, StdioConversation):
            return
        if crash := late_crash(talk):
            self.observer.warn(crash)


def new_connection(target: Target, settings: Settings, observer: Observer) -> DirectConnection:
    if settings.behaviour and not settings.protocol:
        from mcpprobe.connect.as_host import HostConnection

        return HostConnection(target, settings, observer, settings.behaviour)
    return DirectConnection(target, settings, observer, investigates=True)


@asynccontextmanager
async def connect(
    target: Target, settings: Settings, observer: Observer
) -> AsyncIterator[DirectConnection]:
    connection = new_connection(target, settings, observer)
    try:
        await connection.perform_handshake()
        yield connection
    except Failure as failure:
        connection.transport.flush_warnings()
        failure.problem = await connection.diagnose_failure(failure.problem)
        observer.on_failure(failure.problem)
        raise
    finally:
        await connection.close()
    connection.warn_of_crash()
