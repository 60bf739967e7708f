"""Gathers the facts of each era that a server speaks, each on its own connections."""

from contextlib import AbstractAsyncContextManager, aclosing
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from mcpprobe.check import probes
from mcpprobe.check.facts import UNKNOWN_VERSION, Facts, Reply
from mcpprobe.check.prober import Prober
from mcpprobe.connect.observer import Observer
from mcpprobe.diagnose.results import offered_revisions
from mcpprobe.model.problem import Cause, ExitStatus, Failure, Reason
from mcpprobe.model.spec import (
    LEGACY,
    MODERN,
    TOOLS,
    V2024_11,
)
from mcpprobe.model.target import HttpTarget, Settings, Target
from mcpprobe.text.jsontext import as_text, dig
from mcpprobe.wire.messages import MISFRAMED

# A greeting that fails in one of these ways breaks a rule, so it makes a report and not an error.
_BREAKS_A_RULE = (*MISFRAMED, Cause.INVALID_JSON, Cause.INVALID_MESSAGE, Cause.WRONG_ID)
_SECONDS_FOR_INITIALIZE = 10


@dataclass
class Gatherer:
    target: Target
    settings: Settings
    observer: Observer
    deep: bool = False
    authorization_only: bool = False
    """Whether a server that refuses us can still be judged."""

    remarks: list[str] = field(default_factory=list)
    _legacy_revision: str | None = None
    _seconds_to_start: float = 0
    _after_discovery: Reply | None = None

    async def gather(self) -> list[Facts]:
        """Raises Failure if the server cannot be checked at all."""
        eras = await self._each_era()
        sdk = next((sdk for facts in eras for sdk in facts.signs_of_sdks()), None)
        for facts in eras:
            facts.sdk = sdk
        return eras

    async def _each_era(self) -> list[Facts]:
        asked = self.settings.protocol
        if asked == MODERN:
            return list(filter(None, [await self._modern(await self._try_initialize())]))
        greeting, legacy = await self._legacy(asked or LEGACY[-1])
        if not asked and (older := greeting.evidence.get("works")) in LEGACY:
            greeting, legacy = await self._legacy(older)
        is_refused = greeting.code is not None or greeting.evidence.get("status") == 400
        may_be_modern = not asked and (is_refused or greeting.result is not None)
        eras = list(filter(None, [legacy, await self._modern(greeting) if may_be_modern else None]))
        if not eras and greeting.problem:
            raise Failure(greeting.problem)
        if legacy:
            legacy.after_discovery = self._after_discovery
        return eras

    async def _try_initialize(self) -> Reply:
        """Some rules of the modern revision depend on whether the older ones are spoken too."""
        patience = min(self.settings.timeout, _SECONDS_FOR_INITIALIZE)
        async with self._prober(LEGACY[-1]) as prober:
            return await prober.open(timeout=patience)

    def _prober(self, revision: str) -> AbstractAsyncContextManager[Prober]:
        prober = Prober(self.target, self.settings, self.observer, revision)
        prober.seconds_to_start = self._seconds_to_start
        return aclosing(prober)

    async def _legacy(self, revision: str) -> tuple[Reply, Facts | None]:
        async with self._prober(revision) as prober:
            greeting = await _greet(prober)
            if greeting.result is None:
                return greeting, await self._without_a_greeting(prober, greeting)
            self.target, self._seconds_to_start = prober.target, prober.seconds_to_start
            self._legacy_revision = prober.revision
            for warning in prober.transcript.warnings:
                if warning.cause is Cause.VERSION_DIFFERS and self.settings.protocol:
                    self.observer.warn(warning)
            facts = await self._examine(prober, greeting)
        _note_the_exit(prober, facts)
        facts.replies[f"asking for {revision}"] = greeting
        offered = await self._ask_for(UNKNOWN_VERSION, facts)
        for version in {offered, facts.revision} - {revision}:
            if version in LEGACY:
                await self._ask_for(version, facts)
        return greeting, facts

    async def _ask_for(self, version: str, facts: Facts) -> str:
        """Ask a fresh connection for a version, and give back the one that it answers."""
        async with self._prober(LEGACY[-1]) as prober:
            if (await prober.open(greet=False)).problem:
                return ""
            reply = facts.replies[f"asking for {version}"] = await prober.initialize(version)
        facts.outlived_stdin += prober.outlived_stdin
        return as_text(dig(reply.result, "protocolVersion"))

    async def _discover(self, prober: Prober) -> Reply:
        if self._legacy_revision is None or isinstance(self.target, HttpTarget):
            return await _greet(prober)
        greeting, self._after_discovery = await prober.open_in_doubt(self._legacy_revision)
        return greeting

    async def _modern(self, legacy_greeting: Reply) -> Facts | None:
        if getattr(self.target, "transport", None) == "sse" and not self.settings.protocol:
            return None
        refusal = legacy_greeting.problem
        is_claimed = refusal is not None and MODERN in offered_revisions(refusal, LEGACY[-1])
        async with self._prober(MODERN) as prober:
            greeting = await self._discover(prober)
            is_spoken = greeting.result is not None and (
                refusal or "supportedVersions" in greeting.result
            )
            if not (is_spoken or is_claimed):
                if self.settings.protocol and greeting.problem:
                    if facts := await self._without_a_greeting(prober, greeting):
                        return facts
                    raise Failure(greeting.problem)
                if greeting.is_silence or greeting.is_death:
                    self.remarks.append(
                        f"{MODERN} was not checked: server/discover got {greeting}."
                    )
                if not self.settings.protocol:
                    return None
            prober.follow_up = "server/discover" if is_spoken else TOOLS.method
            facts = await self._examine(prober, greeting, legacy_greeting)
        _note_the_exit(prober, facts)
        await self._ask_afresh(facts, prober.follow_up)
        return facts

    async def _ask_afresh(self, facts: Facts, fallback: str) -> None:
        """The probes that need a connection on which nothing has been served."""
        kind = probes.first_declared(facts)
        method = kind.method if kind else fallback
        async with self._prober(MODERN) as prober:
            if (await prober.open(greet=False)).problem:
                return
            refusal = facts.replies["unknown version"] = await probes.probe_version(prober, method)
            # A refusal should leave no trace, which saves a launch. Only a success is trusted.
            is_done = (
                refusal.code is not None
                and (await probes.probe_statelessness(prober, facts, method)).result is not None
            )
        if not is_done:
            async with self._prober(MODERN) as prober:
                if not (await prober.open(greet=False)).problem:
                    await probes.probe_statelessness(prober, facts, method)
        facts.outlived_stdin += prober.outlived_stdin

    def _facts(self, prober: Prober, greeting: Reply) -> Facts:
        facts = Facts(max(prober.revision, V2024_11), "stdio", greeting, self.deep)
        facts.seconds_to_start = prober.seconds_to_start
        facts.server_name = as_text(dig(facts.server_info, "name"))
        if isinstance(prober.target, HttpTarget):
            from mcpprobe.connect.http.proxies import is_loopback

            facts.transport = prober.target.transport or "http"
            facts.url = prober.target.url
            facts.is_loopback = is_loopback(urlsplit(prober.target.url).hostname or "")
        return facts

    async def _without_a_greeting(self, prober: Prober, greeting: Reply) -> Facts | None:
        assert greeting.problem
        problem, facts = greeting.problem, self._facts(prober, greeting)
        is_locked = problem.cause.status is ExitStatus.AUTHORIZATION and self.authorization_only
        lacks_endpoint = problem.phase == "connect" and problem.evidence.get("status") == 200
        is_mislabelled = problem.reason is Reason.MISLABELLED
        if not (problem.cause in _BREAKS_A_RULE or is_locked or lacks_endpoint or is_mislabelled):
            return None
        if is_locked and isinstance(self.target, HttpTarget):
            from mcpprobe.check.http_probes import probe_authorization

            facts.revision = self.settings.protocol or facts.revision
            await probe_authorization(prober, self.target, facts, self.observer)
        facts.transport = "sse" if lacks_endpoint else facts.transport
        facts.is_usable = False
        facts.messages, facts.problems = prober.transcript.messages, [problem]
        return facts

    async def _examine(self, prober: Prober, greeting: Reply, legacy: Reply | None = None) -> Facts:
        facts = self._facts(prober, greeting)
        facts.legacy_greeting = legacy
        await probes.list_everything(prober, facts)
        await probes.probe_protocol(prober, facts)
        facts.heard_before_handlers = len(prober.transcript.messages)
        if self.deep:
            await probes.probe_handlers(prober, facts)
        prober.connection.transport.flush_warnings()
        facts.messages, facts.problems = prober.transcript.take()
        if isinstance(prober.target, HttpTarget):
            from mcpprobe.check import http_probes

            await prober.aclose()  # some servers allow only one session at a time
            await http_probes.probe_transport(prober, prober.target, facts, self.observer)
            if facts.transport == "http":
                await http_probes.probe_authorization(prober, prober.target, facts, self.observer)
        if facts.transport == "stdio":
            await probes.probe_with_junk(prober, facts)
            prober.connection.transport.flush_warnings()
            prober.transcript.take()
        return facts


async def _greet(prober: Prober) -> Reply:
    """A failure of this greeting may be all that the user is told, so it is looked into."""
    greeting = await prober.open()
    if greeting.problem:
        return Reply(problem=await prober.connection.diagnose_failure(greeting.problem))
    return greeting


def _note_the_exit(prober: Prober, facts: Facts) -> None:
    printed = (each for each in prober.transcript.warnings if each.cause is Cause.STDOUT_NOISE)
    facts.problems += printed
    facts.outlived_stdin += prober.outlived_stdin
