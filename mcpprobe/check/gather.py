"""Probes a server in a legacy revision and in the modern one, each on its own connections.

The modules for HTTP are imported where they are used, so a check over stdio never loads them.
"""

from contextlib import AbstractAsyncContextManager, aclosing
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from mcpprobe.check import probes
from mcpprobe.check.app_probes import declaring_apps, may_have_apps, probe_apps
from mcpprobe.check.facts import UNKNOWN_VERSION, Facts, Reply
from mcpprobe.check.prober import Prober
from mcpprobe.connect.observer import Observer
from mcpprobe.diagnose.refused_handshake import offered_revisions
from mcpprobe.model.problem import Cause, ExitStatus, Failure, Reason
from mcpprobe.model.spec import LEGACY, MODERN, TOOLS, V2024_11
from mcpprobe.model.target import HttpTarget, Settings, StdioTarget, Target
from mcpprobe.text.jsontext import as_text, dig
from mcpprobe.wire.messages import MISFRAMED

# A handshake that fails in one of these ways breaks a rule, so it makes a report and not an error.
_BREAKS_A_RULE = (*MISFRAMED, Cause.INVALID_JSON, Cause.INVALID_MESSAGE, Cause.WRONG_ID)
_SECONDS_FOR_INITIALIZE = 10


@dataclass
class FactGatherer:
    target: Target
    settings: Settings
    observer: Observer
    deep: bool = False
    authorization_only: bool = False
    """Whether only the rules for authorization were chosen, which need no signed-in client."""

    notes: list[str] = field(default_factory=list)
    _legacy_revision: str | None = None
    _seconds_to_start: float = 0
    _initialize_after_discover: Reply | None = None

    async def gather(self) -> list[Facts]:
        """Return the facts of each era. Raise Failure if the server cannot be checked at all."""
        eras = await self._gather_eras()
        sdk = next((sdk for facts in eras for sdk in facts.recognised_sdks()), None)
        for facts in eras:
            facts.sdk = sdk
        return eras

    async def _gather_eras(self) -> list[Facts]:
        asked = self.settings.protocol
        if asked == MODERN:
            modern = await self._gather_modern(await self._try_initialize())
            return [modern] if modern else []
        handshake_reply, legacy = await self._gather_legacy(asked or LEGACY[-1])
        older = handshake_reply.problem.other_revision if handshake_reply.problem else None
        if not asked and older in LEGACY:
            handshake_reply, legacy = await self._gather_legacy(older)
        is_refused = handshake_reply.code is not None or handshake_reply.http_status == 400
        may_be_modern = not asked and (is_refused or handshake_reply.result is not None)
        modern = await self._gather_modern(handshake_reply) if may_be_modern else None
        eras = [facts for facts in (legacy, modern) if facts]
        if not eras and handshake_reply.problem:
            raise Failure(handshake_reply.problem)
        if legacy:
            legacy.initialize_after_discover = self._initialize_after_discover
        return eras

    async def _try_initialize(self) -> Reply:
        """Find out whether `initialize` works too, which some rules of 2026-07-28 depend on."""
        timeout = min(self.settings.timeout, _SECONDS_FOR_INITIALIZE)
        async with self._prober(LEGACY[-1]) as prober:
            return await prober.open(timeout=timeout)

    def _prober(
        self, revision: str, *, with_apps: bool = False, unbuffered: bool = False
    ) -> AbstractAsyncContextManager[Prober]:
        settings = declaring_apps(self.settings) if with_apps else self.settings
        target = self.target
        # Python holds back a print() until 8 KB have gathered, so a short run may never show it.
        # The main connection stays buffered, or it would hide a reply that is not flushed.
        if unbuffered and isinstance(target, StdioTarget):
            target = replace(target, env={"PYTHONUNBUFFERED": "1", **target.env})
        prober = Prober(target, settings, self.observer, revision)
        prober.seconds_to_start = self._seconds_to_start
        return aclosing(prober)

    async def _gather_legacy(self, revision: str) -> tuple[Reply, Facts | None]:
        async with self._prober(revision) as prober:
            handshake_reply = await _open_and_diagnose(prober)
            if handshake_reply.result is None:
                return handshake_reply, await self._facts_of_failed_handshake(
                    prober, handshake_reply
                )
            self.target, self._seconds_to_start = prober.target, prober.seconds_to_start
            self._legacy_revision = prober.revision
            for warning in prober.transcript.warnings:
                if warning.cause is Cause.VERSION_DIFFERS and self.settings.protocol:
                    self.observer.warn(warning)
            facts = await self._run_probes(prober, handshake_reply)
        _add_shutdown_facts(prober, facts)
        facts.version_replies[revision] = handshake_reply
        # One launch serves two probes. If it fails, the extension may be why, so it is repeated.
        offered = await self._ask_for_version(UNKNOWN_VERSION, facts, with_apps=True)
        offered = offered or await self._ask_for_version(UNKNOWN_VERSION, facts)
        for version in sorted({offered, facts.revision} - {revision}):
            if version in LEGACY:
                await self._ask_for_version(version, facts)
        if facts.apps is None and may_have_apps(facts):
            async with self._prober(facts.revision, with_apps=True) as prober:
                if not (await prober.open()).problem:
                    await probe_apps(prober, facts)
        return handshake_reply, facts

    async def _ask_for_version(self, version: str, facts: Facts, *, with_apps: bool = False) -> str:
        """Ask for a version on a new connection, and return the one that the server chose."""
        async with self._prober(LEGACY[-1], with_apps=with_apps, unbuffered=True) as prober:
            if (await prober.open(shakes_hands=False)).problem:
                return ""
            reply = facts.version_replies[version] = await prober.initialize(version)
            chosen = as_text(dig(reply.result, "protocolVersion"))
            if with_apps and chosen == facts.revision and may_have_apps(facts):
                await prober.finish_handshake(chosen)
                await probe_apps(prober, facts)
        facts.shutdowns += prober.shutdowns
        _add_unbuffered_output(prober, facts)
        return chosen

    async def _discover(self, prober: Prober) -> Reply:
        if self._legacy_revision is None or isinstance(self.target, HttpTarget):
            return await _open_and_diagnose(prober)
        handshake_reply, self._initialize_after_discover = await prober.open_with_fallback(
            self._legacy_revision
        )
        return handshake_reply

    async def _gather_modern(self, initialize_reply: Reply) -> Facts | None:
        is_sse = isinstance(self.target, HttpTarget) and self.target.transport == "sse"
        if is_sse and not self.settings.protocol:
            return None
        refusal = initialize_reply.problem
        is_claimed = refusal is not None and MODERN in offered_revisions(refusal, LEGACY[-1])
        async with self._prober(MODERN) as prober:
            handshake_reply = await self._discover(prober)
            is_spoken = handshake_reply.result is not None and (
                refusal or "supportedVersions" in handshake_reply.result
            )
            if not (is_spoken or is_claimed):
                if self.settings.protocol and handshake_reply.problem:
                    if facts := await self._facts_of_failed_handshake(prober, handshake_reply):
                        return facts
                    raise Failure(handshake_reply.problem)
                if handshake_reply.is_unanswered or handshake_reply.server_exited:
                    self.notes.append(
                        f"{MODERN} was not checked: server/discover got {handshake_reply}."
                    )
                if not self.settings.protocol:
                    return None
            prober.liveness_method = "server/discover" if is_spoken else TOOLS.method
            facts = await self._run_probes(prober, handshake_reply, initialize_reply)
        _add_shutdown_facts(prober, facts)
        await self._probe_first_requests(facts, prober.liveness_method)
        return facts

    async def _probe_first_requests(self, facts: Facts, fallback: str) -> None:
        """Send the probes that must be the first request of a connection."""
        kind = probes.first_served_list(facts)
        method = kind.method if kind else fallback
        async with self._prober(MODERN, unbuffered=True) as prober:
            if (await prober.open(shakes_hands=False)).problem:
                return
            refusal = facts.replies["unknown version"] = await probes.probe_version(prober, method)
            # Reusing the connection after a refusal saves a launch. If the next probe fails,
            # the refusal may be why, so that probe is repeated on a new connection.
            is_done = (
                refusal.code is not None
                and (await probes.probe_statelessness(prober, facts, method)).result is not None
            )
            if is_done:
                await _probe_modern_apps(prober, facts)
        _add_unbuffered_output(prober, facts)
        if not is_done:
            async with self._prober(MODERN) as prober:
                if not (await prober.open(shakes_hands=False)).problem:
                    await probes.probe_statelessness(prober, facts, method)
                    await _probe_modern_apps(prober, facts)
        facts.shutdowns += prober.shutdowns

    def _initial_facts(self, prober: Prober, handshake_reply: Reply) -> Facts:
        facts = Facts(max(prober.revision, V2024_11), "stdio", handshake_reply, self.deep)
        facts.seconds_to_start = prober.seconds_to_start
        facts.server_name = as_text(dig(facts.server_info, "name"))
        if isinstance(prober.target, HttpTarget):
            from mcpprobe.connect.http.proxies import is_loopback

            facts.transport = prober.target.transport or "http"
            facts.url = prober.target.url
            facts.is_loopback = is_loopback(urlsplit(prober.target.url).hostname or "")
        return facts

    async def _facts_of_failed_handshake(
        self, prober: Prober, handshake_reply: Reply
    ) -> Facts | None:
        """Return what a failed handshake shows, or None if no rule is about that failure."""
        assert handshake_reply.problem
        problem, facts = handshake_reply.problem, self._initial_facts(prober, handshake_reply)
        is_locked = problem.cause.status is ExitStatus.AUTHORIZATION and self.authorization_only
        lacks_endpoint = problem.phase == "connect" and problem.http_status == 200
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

    async def _run_probes(
        self, prober: Prober, handshake_reply: Reply, initialize_reply: Reply | None = None
    ) -> Facts:
        facts = self._initial_facts(prober, handshake_reply)
        facts.initialize_reply = initialize_reply
        await probes.list_everything(prober, facts)
        await probes.probe_protocol(prober, facts)
        facts.message_count_before_deep = len(prober.transcript.messages)
        if self.deep:
            await probes.probe_handlers(prober, facts)
        prober.connection.wire.flush_warnings()
        facts.messages, facts.problems = prober.transcript.take()
        if isinstance(prober.target, HttpTarget):
            from mcpprobe.check import http_probes

            await prober.aclose()  # Some servers allow only one session at a time.
            await http_probes.probe_transport(prober, prober.target, facts, self.observer)
            if facts.transport == "http":
                await http_probes.probe_authorization(prober, prober.target, facts, self.observer)
        if facts.transport == "stdio":
            await probes.probe_raw_messages(prober, facts)
            prober.connection.wire.flush_warnings()
            prober.transcript.take()
        return facts


async def _open_and_diagnose(prober: Prober) -> Reply:
    """Run the handshake and diagnose its failure, which may be all that the user is told."""
    handshake_reply = await prober.open()
    if handshake_reply.problem:
        return Reply(problem=await prober.connection.diagnose_failure(handshake_reply.problem))
    return handshake_reply


async def _probe_modern_apps(prober: Prober, facts: Facts) -> None:
    """Each modern request has its own capabilities, so an open connection can declare more."""
    if may_have_apps(facts):
        prober.use_settings(declaring_apps(prober.settings))
        await probe_apps(prober, facts)


def _add_unbuffered_output(prober: Prober, facts: Facts) -> None:
    """Add stray output that only this connection showed."""
    causes = (Cause.STDOUT_NOISE, Cause.TEXT_BEFORE_MESSAGE)
    if not any(each.cause in causes for each in facts.problems):
        facts.problems += (
            replace(each, message=f"With PYTHONUNBUFFERED=1: {each.message}")
            for each in prober.transcript.warnings
            if each.cause in causes
        )


def _add_shutdown_facts(prober: Prober, facts: Facts) -> None:
    """Add what is known only once the server has stopped: its last output, and how it ended."""
    printed = (each for each in prober.transcript.warnings if each.cause is Cause.STDOUT_NOISE)
    facts.problems += printed
    facts.shutdowns += prober.shutdowns
