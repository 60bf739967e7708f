"""Measure time and memory at and past mcpprobe's limits. Exits 1 if a target is missed."""

import sys
import tempfile
from pathlib import Path

from benchmarks import measure
from benchmarks.measure import Command, Target

_AT_ONCE = ("glued", "pretty", "content-length", "no-newline", "nan", "wrong-id", "endless-line")
_TIMEOUT = 2
_ROUNDS = 3


def probe(*arguments: str, server: str, expect: str, status: int = 0) -> Command:
    return Command(
        [measure.find_mcpprobe(), *arguments, "--", *measure.mock(server)], expect, status
    )


def growth(home: Path, *arguments: str) -> list[Target]:
    sizes = {n: probe(*arguments, server=f"large {n}", expect="t999") for n in ("1000", "10000")}
    ms = measure.medians(sizes, _ROUNDS, home)
    name = f"`{' '.join(arguments)}`, 10,000 tools"
    return [
        Target(f"{name} / 1,000", ms["10000"] / ms["1000"], 10),
        Target(f"{name}, MB", measure.peak_memory(sizes["10000"], home), 400, strict=True),
    ]


def targets(home: Path) -> list[Target]:
    faults = {mode: probe("tools", server=mode, expect="hint:", status=4) for mode in _AT_ONCE}
    silent = {
        mode: probe("tools", "--timeout", str(_TIMEOUT), server=mode, expect="(timeout)", status=5)
        for mode in ("hang", "floods")
    }
    waits = measure.medians(silent, _ROUNDS, home)
    noisy = probe("tools", server="stderr-flood", expect="echo")
    large = probe("call", "echo", "count=20000000", server="large", expect="x" * 20_000_000)
    slowest = max(measure.medians(faults, _ROUNDS, home).values())
    return [
        Target("Slowest diagnosis that needs no timeout, ms", slowest, 2000),
        Target("Flood of notifications / silence", waits["floods"] / waits["hang"], 1.2),
        Target(
            "Endless line, MB", measure.peak_memory(faults["endless-line"], home), 250, strict=True
        ),
        Target("50 MB of stderr, MB", measure.peak_memory(noisy, home), 120, strict=True),
        Target("A whole 20 MB result, MB", measure.peak_memory(large, home), 400, strict=True),
        *growth(home, "tools", "--json"),
        *growth(home, "tools"),
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(measure.judge(targets(Path(scratch))))
