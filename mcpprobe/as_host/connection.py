"""A connection that performs a host's handshake, and gives up where that host would."""

import asyncio
import time
from dataclasses import replace

from mcpprobe.as_host.settings import HostSettings
from mcpprobe.as_host.wire import HostWire, progress_token
from mcpprobe.connect.fallback import is_an_sse_servers_failure
from mcpprobe.connect.observer import Observer
from mcpprobe.connect.open import DirectConnection
from mcpprobe.connect.wire import NotOpened
from mcpprobe.diagnose import results
from mcpprobe.diagnose.refused_handshake import describe_refusal, supported_revisions
from mcpprobe.hosts.behaviour import TimeLimit
from mcpprobe.hosts.list_faults import intolerable_faults
from mcpprobe.model.problem import Cause, Failure, Problem
from mcpprobe.model.spec import LEGACY, MODERN, ErrorCode
from mcpprobe.model.target import HttpTarget, Target
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_text
from mcpprobe.wire.conversation import Exchange

_NEVER_REACHED = (Cause.COMMAND_NOT_FOUND, Cause.NOT_EXECUTABLE, Cause.TLS_FAILED)


def new_host_connection(
    settings: HostSettings, target: Target, observer: Observer
) -> DirectConnection:
    if settings.protocol:  # `versions` and `check` choose the revision themselves.
        return DirectConnection(target, settings, observer, HostWire)
    return HostConnection(target, settings, observer)


class HostConnection(DirectConnection):
    settings: HostSettings
    wire: HostWire

    def __init__(self, target: Target, settings: HostSettings, observer: Observer) -> None:
        super().__init__(target, settings, observer, HostWire)
        self._behaviour = settings.behaviour
        limit = self._behaviour.start_limit.seconds
        self._seconds = (
            settings.timeout if settings.is_timeout_chosen else min(settings.timeout, limit)
        )
        self._may_have_been_starting = False

    async def open(self, *, is_partial: bool = False, timeout: float | None = None) -> None:
        """Shake hands as the host does.

        Only `check` gives the arguments, and it never gets here.
        """
        began = time.monotonic()
        if not await self._discover():
            await self._initialize()
        if not self.handshake.modern:
            self._check_result("initialize", self.handshake.result, self.handshake.revision)
        await self.finish_handshake()
        if (limit := self._behaviour.seconds_to_be_listed) and time.monotonic() - began > limit:
            message = (
                f"It took over {words.duration(limit)} to start. {self._behaviour.title} waits "
                "for it, but by default its mcp list shows it as disconnected."
            )
            hint = "Make it start sooner, or give its entry a timeout."
            self.observer.warn(Problem(Cause.HOST_ENVIRONMENT, message, hint, "initialize"))
        if self._behaviour.always_opens_stream and not self.handshake.modern:
            await self.listen()

    async def request(
        self,
        method: str,
        params: JsonObject | None = None,
        *,
        timeout: float | None = None,
        request_id: str | None = None,
    ) -> Exchange:
        limit = self.settings.host_limit_for(method) if timeout is None else None
        timeout = limit.seconds if limit else timeout
        token = progress_token(params) if limit and limit.restarts_on_progress else None
        (tokens := self.wire.restarting_tokens).append(token)
        try:
            return await super().request(method, params, timeout=timeout, request_id=request_id)
        except Failure as failure:
            if limit and (problem := failure.problem).cause is Cause.TIMEOUT:
                message = f"{self._describe(limit, 'for a call')} {problem.message}"
                hint = f"{_advice_on(limit)} {problem.hint or ''}".strip()
                failure.problem = replace(problem, message=message, hint=hint)
            raise
        finally:
            tokens.remove(token)

    def _describe(self, limit: TimeLimit, what_for: str) -> str:
        waits = (
            f"By default {self._behaviour.title} waits {words.duration(limit.seconds)} {what_for}"
        )
        return f"{waits}, which {limit.setting} changes." if limit.setting else f"{waits}."

    async def _discover(self) -> bool:
        """Try `server/discover`, and return whether it worked. If not, `initialize` may follow."""
        seconds = self._behaviour.seconds_for_discover
        if seconds is None or self._is_sse:
            return False
        await self.start()
        needs_reopening = isinstance(self.target, HttpTarget)
        try:
            async with asyncio.timeout(min(seconds, self._seconds / 2)):
                await self.shake_hands(MODERN)
            return True
        except TimeoutError:
            self._may_have_been_starting = True
        except Failure as failure:
            problem = failure.problem
            if problem.cause in _NEVER_REACHED or _offers_only_later(problem):
                raise Failure(describe_refusal(problem, MODERN)) from None
            has_ended = problem.cause is not Cause.RPC_ERROR and self.ended is not None
            if has_ended and not (needs_reopening or self._behaviour.restarts_after_discover):
                raise
            needs_reopening |= has_ended
        if needs_reopening:
            await self.start_over(self.target)
        return False

    async def _initialize(self) -> None:
        asked = self._behaviour.asks_for
        try:
            await self.shake_hands(asked, is_partial=True, timeout=self._seconds)
        except Failure as failure:
            refusal = failure.problem
            if await self._falls_back(refusal):
                await self._initialize()
            elif not (await self._discovers_after(refusal)):
                problem = self._in_host_terms(describe_refusal(refusal, asked))
                raise Failure(problem) from None

    async def _discovers_after(self, refusal: Problem) -> bool:
        should_retry = self._may_have_been_starting and refusal.cause is Cause.RPC_ERROR
        return should_retry and await self._discover()

    def agreed_revision(self, exchange: Exchange, asked: str) -> str:
        answered = exchange.result.get("protocolVersion")
        is_unknown = isinstance(answered, str) and answered not in LEGACY
        takes_it = is_unknown and self._behaviour.accepts_any_revision
        revision = asked if takes_it else super().agreed_revision(exchange, asked)
        # Check it at once, while a bad result can still fall back to `initialize`.
        if asked == MODERN:
            self._check_result(exchange.method, exchange.result, revision)
        return revision

    async def _falls_back(self, refusal: Problem) -> bool:
        is_fallback_status = refusal.http_status in self._behaviour.sse_after
        if not isinstance(self.target, HttpTarget) or self._is_sse or not is_fallback_status:
            return False
        if not self._behaviour.sse_needs_bare_url:
            return await self._open_sse(self.target, refusal)
        if self.target.transport or not await self._open_sse(self.target, refusal):
            return False
        message = (
            f"This is an SSE server. A session of {self._behaviour.title} falls back to that, "
            "but its mcp list shows the server as disconnected."
        )
        hint = 'Give its entry "type": "sse".'
        self.observer.warn(Problem(Cause.HOST_ENVIRONMENT, message, hint, "initialize"))
        return True

    async def _open_sse(self, target: HttpTarget, refusal: Problem) -> bool:
        await self.start_over(replace(target, transport="sse"))
        try:
            await self.start()
        except NotOpened as failure:
            if is_an_sse_servers_failure(failure.problem, refusal):
                raise
            return False
        return True

    @property
    def _is_sse(self) -> bool:
        return isinstance(self.target, HttpTarget) and self.target.transport == "sse"

    def _check_result(self, method: str, result: JsonObject, revision: str) -> None:
        if faults := intolerable_faults(self._behaviour, method, result, revision):
            raise Failure(results.refused_by_host(self._behaviour.title, method, faults))

    def _in_host_terms(self, problem: Problem) -> Problem:
        title = self._behaviour.title
        if problem.other_revision == MODERN and self._behaviour.seconds_for_discover is None:
            message = f"{title} does not speak {MODERN}. {problem.message}"
            problem = replace(problem, message=message)
        if problem.cause is Cause.UNSUPPORTED_VERSION:
            hint = f"Have the server answer initialize with {self._behaviour.asks_for}."
            return replace(problem, hint=hint)
        if problem.cause is Cause.TIMEOUT and self._seconds < self.settings.timeout:
            return replace(
                problem, hint=self._describe(self._behaviour.start_limit, "for a server to start")
            )
        return problem


def _advice_on(limit: TimeLimit) -> str:
    if limit.restarts_on_progress:
        return "Each report of progress starts that time again."
    return "Progress does not extend that time."


def _offers_only_later(refusal: Problem) -> bool:
    offered = supported_revisions(refusal)
    lists_versions = refusal.code == ErrorCode.UNSUPPORTED_VERSION and bool(offered)
    return lists_versions and all(as_text(each) > MODERN for each in offered)
