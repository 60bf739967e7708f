"""Time `diff` on two files of 1,000 tools. Exits 1 if a target is missed."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import measure
from benchmarks.measure import Command, Target


def targets(home: Path) -> list[Target]:
    mcpprobe = measure.find_mcpprobe()
    old = subprocess.check_output(
        [mcpprobe, "snapshot", "--", *measure.mock("large 1000")], text=True
    )
    (home / "old").write_text(old)
    (home / "changed").write_text(old.replace("a few", "some").replace('"string"', '"integer"'))
    (home / "renamed").write_text(old.replace('"name": "t', '"name": "new_t'))
    commands = {
        name: Command([mcpprobe, "diff", "old", name], "breaking", status=1)
        for name in ("changed", "renamed")
    }
    return [
        Target(f"`diff`, 1,000 tools, all {name}, ms", ms, 1000, strict=True)
        for name, ms in measure.medians(commands, 5, home).items()
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(measure.judge(targets(Path(scratch))))
