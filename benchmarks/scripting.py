"""Time a kept call, a long `batch` and many tests. Exits 1 if a target is missed."""

import json
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks import measure
from benchmarks.measure import ROOT, Command, Target
from benchmarks.startup import FAULTY, inspector_client

SERVER = [sys.executable, str(FAULTY), "none"]
NOTES = [sys.executable, str(ROOT / "examples" / "notes.py")]
MCPDO = "MCP Inspector 2.19.0 `mcpdo`"


def warm_call(home: Path) -> list[Target]:
    mcpprobe, mcpdo = [measure.find_mcpprobe()], inspector_client("mcpdo/build/mcp-bin.js")
    calls = {
        MCPDO: [*mcpdo, "--format", "json", "@bench", "tools/call", "echo", "text:=warm"],
        "mcpprobe": [*mcpprobe, "call", "echo", "text=warm", "--json", "-s", "@bench"],
    }

    def run(*argv: str) -> None:
        measure.run(Command(argv, ""), home)

    with ExitStack() as opened:
        run(*mcpprobe, "open", "bench", "--", *SERVER)
        opened.callback(run, *mcpprobe, "close", "bench")
        run(*mcpdo, "--connection", "bench", "connect", "--", *SERVER)
        opened.callback(run, *mcpdo, "daemon", "stop")
        ms = measure.medians(
            {name: Command(argv, "warm") for name, argv in calls.items()}, 15, home
        )
    measure.print_table(["Client", "A warm call, ms"], [[k, f"{v:.0f}"] for k, v in ms.items()])
    return [Target("Warm call / `mcpdo`", ms["mcpprobe"] / ms[MCPDO], 0.25)]


def calling(argv: list[str], tool: str, key: str, calls: int, home: Path) -> Command:
    file = home / f"{tool}-{calls}.jsonl"
    with file.open("w") as lines:
        for number in range(1, calls + 1):
            params = {"name": tool, "arguments": {key: f"call {number}"}}
            print(json.dumps({"method": "tools/call", "params": params}), file=lines)
    return Command(argv, expect=f"call {calls}", stdin=file)


def long_batch(home: Path) -> list[Target]:
    clients = {
        "plain": [sys.executable, str(ROOT / "benchmarks" / "plain_loop.py")],
        "batch": [measure.find_mcpprobe(), "batch", "--"],
    }
    cases = {
        "1,000 to an SDK server": (NOTES, "add_note", "title", 1_000),
        "1,000 to faulty.py": (SERVER, "echo", "text", 1_000),
        "10,000 to faulty.py": (SERVER, "echo", "text", 10_000),
    }
    rows, ratios, peaks = [], [], []
    for case, (server, *calls) in cases.items():
        commands = {k: calling([*argv, *server], *calls, home) for k, argv in clients.items()}
        ms = measure.medians(commands, 5, home)
        ratios.append(ms["batch"] / ms["plain"])
        peaks.append(measure.peak_memory(commands["batch"], home))
        times = (f"{taken:.0f}" for taken in ms.values())
        rows.append([case, *times, f"{ratios[-1]:.2f}", f"{peaks[-1]:.0f}"])
    measure.print_table(
        ["Calls", "Plain SDK loop, ms", "`batch`, ms", "Ratio", "`batch`, MB"], rows
    )
    return [
        Target("`batch` / plain loop, 10,000 calls", ratios[-1], 1),
        Target("`batch` memory, 10,000 calls / 1,000", peaks[-1] / peaks[-2], 1.05),
    ]


def many_tests(home: Path) -> list[Target]:
    commands = {}
    for count in (1, 200):
        tests = [
            {
                "name": f"adds {number}",
                "steps": [{"call": "add_note", "args": {"title": f"n{number}"}}],
            }
            for number in range(count)
        ]
        (file := home / f"{count}.yaml").write_text(json.dumps(tests))
        argv = [measure.find_mcpprobe(), "test", str(file), "--reuse", "--", *NOTES]
        commands[str(count)] = Command(argv, f"{count} passed")
    ms = measure.medians(commands, 5, home)
    return [Target("`test --reuse`, 200 tests / 1", ms["200"] / ms["1"], 3)]


def main() -> int:
    with tempfile.TemporaryDirectory() as home:
        parts = warm_call, long_batch, many_tests
        return measure.judge([target for part in parts for target in part(Path(home))])


if __name__ == "__main__":
    sys.exit(main())
