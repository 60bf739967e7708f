"""Time `check` and `tools --full` as the tool list grows. Exits 1 if a target is missed."""

import sys
import tempfile
from pathlib import Path

from benchmarks import measure
from benchmarks.measure import Command, Target
from tests.support.published import SERVERS


def targets(home: Path) -> list[Target]:
    mcpprobe, everything = measure.find_mcpprobe(), SERVERS["everything"].command(home)
    commands = {
        "tools": Command([mcpprobe, "tools", "--", *everything], "13 tools"),
        "check": Command([mcpprobe, "check", "--", *everything], "0 errors"),
        "1000": Command([mcpprobe, "check", "--", *measure.mock("large 1000")], "0 errors"),
        "json": Command([mcpprobe, "tools", "--json", "--", *measure.mock("large 1000")], "t999"),
        "full": Command([mcpprobe, "tools", "--full", "--", *measure.mock("large 1000")], "t999"),
        "10000": Command([mcpprobe, "check", "--", *measure.mock("large 10000")], "0 errors"),
    }
    ms = measure.medians(commands, 3, home)
    return [
        Target("`check` / `tools`, server-everything", ms["check"] / ms["tools"], 5),
        Target("`check`, 10,000 tools / 1,000", ms["10000"] / ms["1000"], 10),
        Target("`check` / `tools --json`, 1,000 tools", ms["1000"] / ms["json"], 4),
        Target("`tools --full` / `tools --json`, 1,000 tools", ms["full"] / ms["json"], 4),
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(measure.judge(targets(Path(scratch))))
