"""Time `doctor` and `servers` on large configs. Exits 1 if a target is missed."""

import json
import sys
import tempfile
from pathlib import Path

import psutil

from benchmarks import measure
from benchmarks.measure import Command, Target


def targets(home: Path) -> list[Target]:
    mcpprobe = measure.find_mcpprobe()
    commands = [measure.mock("hang" if n % 4 == 0 else "none") for n in range(20)]
    servers = {f"s{n}": {"command": c[0], "args": c[1:]} for n, c in enumerate(commands)}
    past = {"history": [{"display": "Why is this test flaky? " * 4, "pasted": {}}] * 40}
    projects = {f"/projects/{n}": past for n in range(1000)}
    config = home / ".claude.json"
    config.write_text(json.dumps({"projects": projects, "mcpServers": servers}, indent=2))

    listing = measure.medians({"": Command([mcpprobe, "servers", "--json"], "s19")}, 5, home)[""]
    doctor = measure.run(
        Command([mcpprobe, "doctor", "--timeout", "3"], "15 ok, 5 failed", 1), home
    )
    processes = psutil.process_iter(["cwd"])
    left = sum(process.info["cwd"] == str(home.resolve()) for process in processes)
    return [
        Target(
            f"`servers`, {config.stat().st_size / 1e6:.0f} MB file, ms", listing, 1000, strict=True
        ),
        Target("`doctor --timeout 3`, 20 entries, 5 hung, s", doctor / 1000, 15, strict=True),
        Target("Processes left by `doctor`", left, 0),
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(measure.judge(targets(Path(scratch))))
