"""What the benchmarks share: timing, peak memory, tables and targets."""

import contextlib
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]

_RUN_SECONDS = 120
_NODE_MAJOR = 22


@dataclass(frozen=True)
class Command:
    """A command, and a text that its output must hold: a quick failure is not a result."""

    argv: Sequence[str]
    expect: str
    status: int = 0
    stdin: Path = Path(os.devnull)


def medians(commands: Mapping[str, Command], rounds: int, home: Path) -> dict[str, float]:
    """Return each command's median wall time in ms, after one round of warm-up.

    The commands take turns, so that a busy spell on the machine slows them all.
    """
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(1 + rounds):
        for name, command in commands.items():
            times[name].append(run(command, home))
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}


def run(command: Command, home: Path, watch: Callable[[int], None] | None = None) -> float:
    """Run a command in a scratch home and return its wall time in ms. Exit if it fails.

    `watch` is called with the process id every millisecond or so while the command runs.
    """
    # Files, not pipes: a child that outlives the command must not keep the clock running.
    with (
        command.stdin.open("rb") as stdin,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
    ):
        start = time.perf_counter()
        with subprocess.Popen(
            command.argv,
            stdin=stdin,
            stdout=out,
            stderr=err,
            cwd=home,
            env=environment(home),
        ) as process:
            # Not wait(timeout), which polls up to 50 ms apart.
            killer = threading.Timer(_RUN_SECONDS, process.kill)
            killer.daemon = True
            killer.start()
            while watch and process.poll() is None:
                watch(process.pid)
                time.sleep(0.001)
            status = process.wait()
            elapsed = time.perf_counter() - start
            killer.cancel()
        out.seek(0)
        err.seek(0)
        output, errors = (file.read().decode(errors="replace") for file in (out, err))
    if status != command.status or command.expect not in (errors + output if status else output):
        problem = f"exited with status {status}; {command.expect[:80]!r} was expected"
        sys.exit(f"{shlex.join(command.argv)}\n{problem}:\n{output[-2000:]}\n{errors[-2000:]}")
    return elapsed * 1000


def environment(home: Path) -> dict[str, str]:
    """Return an environment in which no client finds the user's settings, servers or proxy."""
    kept = {name: os.environ[name] for name in ("PATH", "LANG", "SYSTEMROOT") if name in os.environ}
    # A scratch home alone does not keep the Inspector out of the user's keychain.
    kept["MCP_INSPECTOR_SECRET_STORE"] = "memory"
    return {**kept, "HOME": str(home), "USERPROFILE": str(home)}


def peak_memory(command: Command, home: Path) -> float:
    """Return the peak resident memory in MB of the command's own process.

    Sampled, because `getrusage` would report the server's peak whenever that is the larger.
    """
    samples: list[int] = []

    def watch(pid: int) -> None:
        with contextlib.suppress(OSError, psutil.Error):  # It may have just exited.
            samples.append(_resident_bytes(pid))

    run(command, home, watch)
    return max(samples) / 1e6


def _resident_bytes(pid: int) -> int:
    if sys.platform == "linux":  # Its high-water mark also catches a peak between samples.
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) * 1024
    return int(psutil.Process(pid).memory_info().rss)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a Markdown table with labels on the left and figures aligned right."""
    lines = [header, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *(":".rjust(width, "-") for width in widths[1:])])
    for label, *figures in lines:
        cells = [label.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]
        print(f"| {' | '.join(cells)} |")
    print()


@dataclass(frozen=True)
class Target:
    """A figure that must be at most its limit, or under it if `strict`."""

    name: str
    value: float
    limit: float
    strict: bool = False

    @property
    def met(self) -> bool:
        return self.value < self.limit if self.strict else self.value <= self.limit


def judge(targets: Sequence[Target]) -> int:
    """Print whether each target is met, and return the exit status: 1 on any miss."""
    rows = [
        [
            target.name,
            f"{target.value:.3f}" if target.value < 10 else f"{target.value:.0f}",
            f"{'under' if target.strict else 'at most'} {round(target.limit, 3):g}",
            "met" if target.met else "MISSED",
        ]
        for target in targets
    ]
    print_table(["Figure", "Measured", "Target", "Result"], rows)
    return 0 if all(target.met for target in targets) else 1


def mock(mode: str) -> list[str]:
    """Return the command of a test server, given its mode and any arguments."""
    return [sys.executable, str(ROOT / "tests" / "servers" / "respelled.py"), *mode.split()]


def find_mcpprobe() -> str:
    """Return the console script that is installed beside this interpreter."""
    if script := shutil.which("mcpprobe", path=Path(sys.executable).parent):
        return script
    sys.exit(f"mcpprobe is not installed beside {sys.executable}. Run `pip install -e .` first.")


def find_node() -> str:
    """Return the first Node on PATH that is new enough for MCP Inspector."""
    for folder in os.get_exec_path():
        if node := shutil.which("node", path=folder):
            version = subprocess.check_output([node, "--version"], text=True)
            if int(version.removeprefix("v").split(".")[0]) >= _NODE_MAJOR:
                return node
    sys.exit(f"This benchmark needs Node {_NODE_MAJOR} or newer on PATH, for MCP Inspector.")
