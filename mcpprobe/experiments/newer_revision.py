"""Finds out whether a server that answered `initialize` also speaks 2026-07-28."""

from dataclasses import replace

from mcpprobe.connect.observer import Observer
from mcpprobe.connect.open import connect
from mcpprobe.experiments.runner import FrameMarker
from mcpprobe.model.problem import Failure
from mcpprobe.model.spec import MODERN
from mcpprobe.model.target import Settings, Target
from mcpprobe.text.jsontext import as_list


async def speaks_modern(
    target: Target, settings: Settings, observer: Observer, seconds_to_connect: float
) -> bool:
    """Ask on a new connection, since a connection keeps the revision of its handshake.

    An older server may never answer, so the timeout is based on how long it took to connect before.
    """
    settings = settings.with_timeout(min(settings.timeout, 1 + 2 * seconds_to_connect))
    settings = replace(settings, protocol=MODERN, run_experiments=None)
    try:
        async with connect(
            target, settings, FrameMarker(observer, f"under {MODERN}")
        ) as connection:
            return MODERN in as_list(connection.handshake.result.get("supportedVersions"))
    except Failure:
        return False
