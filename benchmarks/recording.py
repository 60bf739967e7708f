"""What `record` adds to a connection over stdio, beside mcp-cassette.

`python -m benchmarks.recording [PATH_OF_MCP_CASSETTE]`. With no path it is installed, which takes
Python 3.12 or later.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import measure
from benchmarks.measure import Command, Target
from tests.support.published import python_with

PEER = "mcp-cassette"
SERVER = [sys.executable, str(measure.ROOT / "tests" / "servers" / "faulty.py")]
GREETING = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench"}}
ROUNDS, CALLS = 7, 500


def request(number: int, method: str, params: dict) -> bytes:
    message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
    return json.dumps(message, ensure_ascii=False).encode() + b"\n"


def call(number: int, text: str = "hello") -> bytes:
    return request(number, "tools/call", {"name": "echo", "arguments": {"text": text}})


def converse(command: list[str], home: Path) -> tuple[float, float]:
    """Return the ms until the handshake is answered, and the mean ms of a call after that."""
    pipe, environment = subprocess.PIPE, measure.environment(home)
    began = time.perf_counter()
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, cwd=home, env=environment
    ) as process:

        def ask(line: bytes) -> float:
            process.stdin.write(line)
            process.stdin.flush()
            if b'"result"' not in process.stdout.readline():
                sys.exit(f"{command[0]} gave no result.")
            return time.perf_counter()

        greeted = ask(request(0, "initialize", GREETING))
        *_, done = (ask(call(number + 1)) for number in range(CALLS))
        process.communicate()
    return (greeted - began) * 1000, (done - greeted) * 1000 / CALLS


def peak_memory(sent: bytes, home: Path) -> float:
    """Return the recorder's peak in MB while `cat` echoes this, all of which must be recorded."""
    (source := home / "sent").write_bytes(sent)
    (output := home / "memory.jsonl").unlink(missing_ok=True)
    argv = [measure.find_mcpprobe(), "record", "-o", str(output), "--", "cat"]
    peak = measure.peak_memory(Command(argv, "tools/call", stdin=source), home)
    if output.read_bytes().count(b"tools/call") < 2 * sent.count(b"\n"):
        sys.exit("The recording lacks messages.")
    return peak


def main() -> int:
    peer = sys.argv[1] if sys.argv[1:] else str(python_with(f"{PEER}==0.4.0").with_name(PEER))
    commands = {
        "direct": SERVER,
        "mcpprobe record": [measure.find_mcpprobe(), "record", "--", *SERVER],
        PEER: [peer, "record", "--cassette", "cassette.json", "--", *SERVER],
    }
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        rounds = [[converse(each, home) for each in commands.values()] for _ in range(1 + ROUNDS)]
        few, many = (
            peak_memory(b"".join(map(call, range(count // 2))), home) for count in (10_000, 100_000)
        )
        large = peak_memory(call(1, "\N{ROCKET}" + "word " * 4_000_000), home)
    direct, ours, theirs = figures = [
        [statistics.median(each) for each in zip(*runs, strict=True)]
        for runs in zip(*rounds[1:], strict=True)
    ]
    rows = zip(commands, figures, strict=True)
    measure.print_table(
        ["Connection", "First reply, ms", "A call, ms"],
        [[name, f"{first:.0f}", f"{each:.3f}"] for name, (first, each) in rows],
    )
    start_up, per_call = ((ours[n] - direct[n]) / (theirs[n] - direct[n]) for n in range(2))
    return measure.judge(
        [
            Target(f"Added start-up, over {PEER}'s", start_up, 1, strict=True),
            Target(f"Added time a call, over {PEER}'s", per_call, 1, strict=True),
            Target("Memory for 100,000 messages, over that for 10,000", many / few, 1.2),
            Target("MB with a message of 20 MB each way", large, 100, strict=True),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
