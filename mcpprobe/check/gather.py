"""Gathers the facts of each era that a server speaks, each on its own connections."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

from mcpprobe.check import probes
from mcpprobe.check.facts import UNKNOWN_VERSION, Facts, Listing, Reply
from mcpprobe.check.line import Line
from mcpprobe.diagnose.results import offered_revisions
from mcpprobe.model.evidence import Observer
from mcpprobe.model.jsontext import as_text, dig
from mcpprobe.model.problem import Cause, Failure, Problem, Status
from mcpprobe.model.protocol import (
    LEGACY,
    META_CLIENT_INFO,
    META_SERVER_INFO,
    MODERN,
    TOOLS,
)
from mcpprobe.model.target import HttpTarget, Settings, Target

# A greeting that fails in one of these ways breaks a rule, so it makes a report and not an error.
_BREAKS_A_RULE = (
    Cause.TEXT_BEFORE_MESSAGE,
    Cause.BYTE_ORDER_MARK,
    Cause.MULTILINE_JSON,
    Cause.CONTENT_LENGTH_FRAMING,
    Cause.MISSING_NEWLINE,
    Cause.INVALID_JSON,
    Cause.INVALID_MESSAGE,
    Cause.WRONG_ID,
)


@dataclass
class Gatherer:
    target: Target
    settings: Settings
    observer: Observer
    deep: bool = False
    authorization_only: bool = False
    """Whether a server that refuses us can still be judged."""

    _seconds_to_greet: float | None = None

    async def gather(self) -> list[Facts]:
        """Raises Failure if the server cannot be checked at all."""
        asked = self.settings.protocol
        greeting, legacy = await self._legacy(LEGACY[-1] if asked in (None, MODERN) else str(asked))
        if not asked and (older := greeting.evidence.get("works")) in LEGACY:
            greeting, legacy = await self._legacy(older)
        is_refused = greeting.code is not None
        if greeting.problem and not is_refused and not legacy:
            raise Failure(greeting.problem)
        eras = [legacy] if legacy else []
        may_be_modern = asked == MODERN or (
            not asked and (is_refused or greeting.result is not None)
        )
        if may_be_modern and (modern := await self._modern(greeting)):
            eras.append(modern)
        if not eras and greeting.problem:
            raise Failure(greeting.problem)
        return eras

    @asynccontextmanager
    async def _line(
        self, revision: str, *, greet: bool = True, timeout: float | None = None
    ) -> AsyncIterator[tuple[Line, Reply]]:
        line = Line(self.target, self.settings, self.observer, revision)
        try:
            yield line, await line.open(greet=greet, timeout=timeout)
        finally:
            await line.close()

    async def _legacy(self, revision: str) -> tuple[Reply, Facts | None]:
        async with self._line(revision) as (line, greeting):
            if greeting.result is None:
                return greeting, await self._without_a_greeting(line, greeting)
            self.target = line.target
            self._seconds_to_greet = line.connection.handshake.seconds
            if self.settings.protocol == MODERN:
                return greeting, None
            for warning in line.transcript.warnings:
                if warning.cause is Cause.VERSION_DIFFERS and self.settings.protocol:
                    self.observer.warn(warning)
            facts = await self._examine(line, greeting)
        facts.problems += _noise(line)
        facts.replies[f"asking for {revision}"] = greeting
        offered = await self._ask_for(UNKNOWN_VERSION, facts)
        for version in {offered, facts.revision} - {revision}:
            if version in LEGACY:
                await self._ask_for(version, facts)
        return greeting, facts

    async def _ask_for(self, version: str, facts: Facts) -> str:
        """Ask a fresh connection for a version, and give back the one that it answers."""
        async with self._line(LEGACY[-1], greet=False) as (line, opened):
            if opened.problem:
                return ""
            params = line.connection.initialize_params(version)
            reply = await line.request("initialize", params, headers={}, timeout=self._patience)
        facts.replies[f"asking for {version}"] = reply
        return as_text(dig(reply.result, "protocolVersion"))

    @property
    def _patience(self) -> float | None:
        """A server may meet the other era with silence. Its known pace says how long to wait."""
        known = self._seconds_to_greet
        return None if known is None else min(self.settings.timeout, 1.5 + 3 * known)

    async def _modern(self, legacy_greeting: Reply) -> Facts | None:
        if getattr(self.target, "transport", None) == "sse" and not self.settings.protocol:
            return None
        refusal = legacy_greeting.problem
        is_claimed = refusal is not None and MODERN in offered_revisions(refusal, LEGACY[-1])
        async with self._line(MODERN, timeout=self._patience) as (line, greeting):
            is_spoken = greeting.result is not None and (
                refusal or "supportedVersions" in greeting.result
            )
            if not (is_spoken or is_claimed):
                if self.settings.protocol == MODERN and greeting.problem:
                    raise Failure(greeting.problem)
                if self.settings.protocol != MODERN:
                    return None
            line.follow_up = "server/discover" if is_spoken else TOOLS.method
            facts = await self._examine(line, greeting, legacy_greeting)
        facts.problems += _noise(line)
        await self._ask_afresh(facts)
        return facts

    async def _ask_afresh(self, facts: Facts) -> None:
        """List on a new connection, with nothing before it and no clientInfo."""
        kind = probes.first_declared(facts)
        async with self._line(MODERN, greet=False) as (line, opened):
            if opened.problem:
                return
            method = kind.method if kind else "server/discover"
            params, headers = line.connection.dress(method, None)
            del dig(params, "_meta")[META_CLIENT_INFO]
            facts.replies["first request"] = reply = await line.request(
                method, params, headers=headers
            )
            if kind and reply.result is not None:
                is_whole = "nextCursor" not in reply.result
                whole = Listing(kind, [reply.result]) if is_whole else await line.list_all(kind)
                facts.second_listings["connection"] = whole
        facts.outlived_stdin = line.outlived_stdin

    def _facts(self, line: Line, greeting: Reply) -> Facts:
        info = dig(greeting.result, "serverInfo") or dig(greeting.result, "_meta", META_SERVER_INFO)
        facts = Facts(
            line.revision, "stdio", greeting, self.deep, server_name=as_text(dig(info, "name"))
        )
        if isinstance(line.target, HttpTarget):
            from mcpprobe.connect.web import is_loopback

            facts.transport = line.target.transport or "http"
            facts.is_loopback = is_loopback(urlsplit(line.target.url).hostname or "")
        return facts

    async def _without_a_greeting(self, line: Line, greeting: Reply) -> Facts | None:
        assert greeting.problem
        problem, facts = greeting.problem, self._facts(line, greeting)
        is_locked = problem.cause.status is Status.AUTHORIZATION and self.authorization_only
        lacks_endpoint = problem.phase == "connect" and problem.evidence.get("status") == 200
        is_mislabelled = "is not labelled" in problem.message
        if not (problem.cause in _BREAKS_A_RULE or is_locked or lacks_endpoint or is_mislabelled):
            return None
        if is_locked and isinstance(self.target, HttpTarget):
            from mcpprobe.check.http_probes import probe_authorization

            facts.revision = self.settings.protocol or facts.revision
            await probe_authorization(line, self.target, facts, self.observer)
        facts.transport = "sse" if lacks_endpoint else facts.transport
        facts.is_usable = False
        facts.messages, facts.problems = line.transcript.messages, [problem]
        return facts

    async def _examine(self, line: Line, greeting: Reply, legacy: Reply | None = None) -> Facts:
        facts = self._facts(line, greeting)
        facts.legacy_greeting = legacy
        await probes.list_everything(line, facts)
        if self.deep:
            await probes.probe_handlers(line, facts)
        await probes.probe_protocol(line, facts)
        line.connection.channel.record.flush_warnings()
        facts.messages, facts.problems = line.transcript.take()
        if isinstance(line.target, HttpTarget):
            from mcpprobe.check import http_probes

            await http_probes.probe_transport(
                line, line.target, facts, self.observer, deep=self.deep
            )
            if facts.transport == "http":
                await http_probes.probe_authorization(line, line.target, facts, self.observer)
        if facts.transport == "stdio":
            await probes.probe_with_junk(line, facts)
            line.connection.channel.record.flush_warnings()
            line.transcript.take()
        return facts


def _noise(line: Line) -> list[Problem]:
    """What the server printed as it exited."""
    return [each for each in line.transcript.warnings if each.cause is Cause.STDOUT_NOISE]
