"""Time `show` and `replay` on a large recording. Exits 1 if a target is missed."""

import json
import statistics
import sys
import tempfile
import timeit
from pathlib import Path

from benchmarks import measure
from benchmarks.measure import Command, Target

OLD_RECORDING = measure.ROOT / "tests" / "fixtures" / "recording-1.jsonl"


def record_a_call(home: Path) -> Path:
    mcpprobe, file = measure.find_mcpprobe(), home / "one-call.jsonl"
    recorder = [mcpprobe, "record", "-o", str(file), "--", sys.executable, "-m", "mcpprobe.hello"]
    measure.run(Command([mcpprobe, "call", "greet", "name=Ada", "--", *recorder], "Ada"), home)
    return file


def lengthen(recording: Path, file: Path, messages: int) -> Path:
    """Repeat the one call of a real session."""
    lines = [json.loads(line) for line in recording.read_text().splitlines()]
    *opening, call, reply = (line for line in lines if "message" in line or "pid" in line)
    with file.open("w") as stream:
        stream.writelines(json.dumps(line) + "\n" for line in opening)
        for number in range(messages // 2):
            for line in (call, reply):
                again = {name: line[name] for name in ("event", "connection", "format")}
                again["time"] = line["time"] + number / 100
                again["message"] = line["message"] | {"id": number + 100}
                stream.write(json.dumps(again) + "\n")
        for line in lines[lines.index(reply) + 1 :]:
            stream.write(json.dumps(line | {"time": line["time"] + messages / 200}) + "\n")
    return file


def ms_to_parse(file: Path) -> float:
    def parse() -> None:
        with file.open() as lines:
            for line in lines:
                json.loads(line)

    return statistics.median(timeit.repeat(parse, number=1, repeat=5)) * 1000


def targets(home: Path) -> list[Target]:
    mcpprobe, recording = measure.find_mcpprobe(), record_a_call(home)
    small = lengthen(recording, home / "small.jsonl", 10_000)
    large = lengthen(recording, home / "large.jsonl", 100_000)
    old = lengthen(OLD_RECORDING, home / "old.jsonl", 100_000)
    replay = [mcpprobe, "replay", str(large)]
    commands = {
        "small": Command([mcpprobe, "show", str(small)], "5,002 requests, no problems"),
        "large": Command([mcpprobe, "show", str(large)], "50,002 requests, no problems"),
        "old": Command([mcpprobe, "show", str(old)], "50,002 requests, no problems"),
        "replay": Command([mcpprobe, "call", "greet", "name=Ada", "--", *replay], "Hello, Ada"),
    }
    ms, parsing = measure.medians(commands, 3, home), ms_to_parse(large)
    memory = measure.peak_memory(commands["large"], home)
    return [
        Target("`show`, 100,000 messages / 10,000", ms["large"] / ms["small"], 12),
        Target("`show`, MB for 100,000 messages", memory, 200, strict=True),
        Target("`show` / `json.loads`", ms["large"] / parsing, 10),
        Target("`show` of format 1 / `json.loads`", ms["old"] / ms_to_parse(old), 10),
        Target("A call to `replay` / `json.loads`", ms["replay"] / parsing, 4),
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(measure.judge(targets(Path(scratch))))
