"""A server that has been greeted, in either era of the protocol."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from mcpprobe import __version__
from mcpprobe.connect.channel import Channel
from mcpprobe.diagnose import results
from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.stdio import StdioRecord, unflushed
from mcpprobe.model.evidence import Observer
from mcpprobe.model.jsontext import JsonObject, as_object
from mcpprobe.model.problem import Cause, Failure, Problem, UsageError
from mcpprobe.model.protocol import (
    LEGACY,
    META_CAPABILITIES,
    META_CLIENT_INFO,
    META_VERSION,
    MODERN,
    Handshake,
)
from mcpprobe.model.target import Settings, Target

CLIENT_INFO = {"name": "mcpprobe", "version": __version__}

_SECONDS_TO_ANSWER_CANCELLATION = 0.2
_SECONDS_TO_FLUSH_AND_EXIT = 0.6


class Connection:
    handshake: Handshake

    def __init__(self, target: Target, settings: Settings, observer: Observer) -> None:
        self.observer = observer
        self._target, self._settings = target, settings
        self._revision: str | None = None
        self.channel = Channel(target, settings, observer)

    async def request(
        self,
        method: str,
        params: JsonObject | None = None,
        *,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> JsonObject:
        _check_sendable(method, params)
        if self._revision == MODERN:
            params = params or {}
            meta = {META_VERSION: MODERN, META_CLIENT_INFO: CLIENT_INFO, META_CAPABILITIES: {}}
            params = {**params, "_meta": meta | as_object(params.get("_meta"))}
        return await self.channel.request(method, params, headers=headers or {}, timeout=timeout)

    async def greet(self) -> None:
        """`initialize` goes first: `server/discover` kills some servers, and locks others."""
        asked = self._settings.protocol or LEGACY[-1]
        try:
            await self._greet_with(asked)
        except Failure as refusal:
            problem = results.refused_greeting(refusal.problem, asked)
            if self._settings.protocol or not results.may_be_modern_only(refusal.problem, asked):
                raise Failure(problem) from None
            await self.channel.close()
            self.channel = Channel(self._target, self._settings, self.observer)
            try:
                await self._greet_with(MODERN)
            except Failure:
                if MODERN in results.offered_revisions(refusal.problem, asked):
                    raise
                raise Failure(problem) from None

    async def _greet_with(self, asked: str) -> None:
        started = time.monotonic()
        await self.channel.opened()
        if asked == MODERN:
            self._revision, method, params = MODERN, "server/discover", None
        else:
            method = "initialize"
            params = {"protocolVersion": asked, "capabilities": {}, "clientInfo": CLIENT_INFO}
        result = await self.request(method, params)
        self._revision = revision = results.agreed_revision(method, result, asked)
        self.handshake = Handshake(revision, result, time.monotonic() - started)
        results.vetted(self, method, result)
        self.channel.session.adopt(revision)
        if revision != MODERN:
            await self.channel.notify("notifications/initialized")
        if self._settings.protocol not in (None, revision):
            message = f"Asked for {asked}, the server answered {revision}."
            self.observer.warn(explain(Cause.VERSION_DIFFERS, message, method))

    async def post_mortem(self, problem: Problem) -> Problem:
        """Sharpen the diagnosis of a failure, by means that end the connection."""
        record = self.channel.record
        if problem.cause is not Cause.TIMEOUT or not isinstance(record, StdioRecord):
            return problem
        late_replies = record.late_replies
        await asyncio.sleep(_SECONDS_TO_ANSWER_CANCELLATION)
        if record.late_replies > late_replies or record.ended:
            return problem
        closing = asyncio.create_task(self.channel.close())
        await asyncio.wait([closing], timeout=_SECONDS_TO_FLUSH_AND_EXIT)
        return unflushed(problem) if record.late_replies > late_replies else problem

    async def close(self) -> None:
        await self.channel.close()
        self.channel.record.flush_warnings()


def _check_sendable(method: str, params: JsonObject | None) -> None:
    """The SDK's writer would die of these, or send something else."""
    if params and not isinstance(params.get("_meta", {}), dict):
        raise UsageError("_meta must be a JSON object.")
    try:
        json.dumps([method, params], ensure_ascii=False, allow_nan=False).encode()
    except UnicodeEncodeError:
        raise UsageError("The request holds text that is not valid Unicode.") from None
    except ValueError:
        raise UsageError("The request holds a number that is too large to send.") from None


@asynccontextmanager
async def connect(
    target: Target, settings: Settings, observer: Observer
) -> AsyncIterator[Connection]:
    connection = Connection(target, settings, observer)
    try:
        await connection.greet()
        yield connection
    except Failure as failure:
        connection.channel.record.flush_warnings()
        failure.problem = await connection.post_mortem(failure.problem)
        observer.failing(failure.problem)
        raise
    finally:
        await connection.close()
