"""The command that measures round-trip times."""

import math
import time
from typing import Annotated

from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.options import text_option
from mcpprobe.model.problem import UsageError
from mcpprobe.model.spec import ping_method
from mcpprobe.text import words


async def ping(
    context: CommandContext,
    count: Annotated[int, text_option("--count", "-c", metavar="N", help="How many.")] = 5,
) -> None:
    """Measure round-trip times.

    Under 2026-07-28, which has no ping, it sends server/discover.

    Examples:
      mcpprobe ping -c 20 -s https://example.com/mcp
    """
    if count < 1:
        raise UsageError("--count takes 1 or more.")
    async with context.connect() as client:
        method, times = ping_method(client.handshake.revision), []
        for _ in range(count):
            started = time.perf_counter()
            await client.connection.request(method)
            times.append((time.perf_counter() - started) * 1000)
        figures = percentiles(times)
        if context.reporter.json:
            context.terminal.output_json(
                {"count": count} | {f"{k}Ms": v for k, v in figures.items()}
            )
        else:
            said = ", ".join(f"{name} {ms:.2f} ms" for name, ms in figures.items())
            context.terminal.output(f"{words.count(count, 'round trip')} of {method}: {said}\n")


def percentiles(times: list[float]) -> dict[str, float]:
    """Return percentiles by nearest rank, so that each figure is a time that was measured."""
    ranks = {"min": 0, "median": 50, "p95": 95, "max": 100}
    ordered = sorted(times)
    return {
        name: round(ordered[max(1, math.ceil(percent * len(ordered) / 100)) - 1], 3)
        for name, percent in ranks.items()
    }
