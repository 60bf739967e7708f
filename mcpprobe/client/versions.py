"""Which revisions a server speaks, each tried on a fresh connection."""

import time
from dataclasses import dataclass, replace

from mcpprobe.connect.observer import Observer
from mcpprobe.connect.open import connect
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


async def try_revisions(target: Target, settings: Settings, observer: Observer) -> list[Attempt]:
    """Try each revision. Raise Failure if the first fails for a reason other than refusal."""
    attempts: list[Attempt] = []
    for revision in (*reversed(LEGACY), MODERN):
        began = time.monotonic()
        settings = replace(settings, protocol=revision)
        if attempts:  # Later refusals are expected, so they need no experiments.
            settings = replace(settings, run_experiments=None)
        try:
            async with connect(target, settings, observer) as connection:
                attempts.append(Attempt(revision, connection.handshake))
                # A server may ignore a revision that it lacks, so limit later waits by its pace.
                seconds = 3 + 3 * (time.monotonic() - began)
                settings = replace(settings, timeout=min(settings.timeout, seconds))
        except Failure as failure:
            if not attempts and failure.problem.cause not in REFUSALS:
                raise
            attempts.append(Attempt(revision, problem=failure.problem))
    return sorted(attempts, key=lambda attempt: attempt.requested)
