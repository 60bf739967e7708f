"""Which revisions a server speaks, each tried on a fresh connection."""

from dataclasses import dataclass, replace

from mcpprobe.connect.observer import Observer
from mcpprobe.connect.opening import connect
from mcpprobe.model.problem import Cause, Failure, Problem
from mcpprobe.model.spec import LEGACY, MODERN, Handshake
from mcpprobe.model.target import Settings, Target

REFUSALS = (Cause.UNSUPPORTED_VERSION, Cause.RPC_ERROR)


@dataclass(frozen=True)
class Attempt:
    requested: str
    handshake: Handshake | None = None
    problem: Problem | None = None

    @property
    def negotiated(self) -> str | None:
        return self.handshake.revision if self.handshake else None

    @property
    def accepted(self) -> bool:
        return self.negotiated == self.requested


def with_shorter_timeout(handshake: Handshake, settings: Settings) -> Settings:
    """A server may meet the other era with silence. Its known pace says how long to wait."""
    return replace(settings, timeout=min(settings.timeout, 3 + 3 * handshake.seconds))


async def try_revisions(target: Target, settings: Settings, observer: Observer) -> list[Attempt]:
    """Try each revision. Raise Failure if the first fails for a reason other than refusal."""
    attempts = []
    for revision in (*reversed(LEGACY), MODERN):
        try:
            async with connect(
                target, replace(settings, protocol=revision), observer
            ) as connection:
                attempts.append(Attempt(revision, connection.handshake))
                settings = with_shorter_timeout(connection.handshake, settings)
        except Failure as failure:
            if not attempts and failure.problem.cause not in REFUSALS:
                raise
            attempts.append(Attempt(revision, problem=failure.problem))
    return sorted(attempts, key=lambda attempt: attempt.requested)
