"""Time `show` as a recording grows, and take its memory. Exits 1 if a target is missed."""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks import measure
from benchmarks.measure import Command, Target

RECORDING = measure.ROOT / "tests" / "fixtures" / "recording-1.jsonl"


def write_recording(file: Path, messages: int) -> None:
    """A real session, with its one call made again and again."""
    lines = [json.loads(line) for line in RECORDING.read_text().splitlines()]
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


def targets(home: Path) -> list[Target]:
    commands = {}
    for messages in (10_000, 100_000):
        write_recording(file := home / f"{messages}.jsonl", messages)
        summary = f"{messages // 2 + 2:,} requests, no problems"
        commands[str(messages)] = Command([measure.find_mcpprobe(), "show", str(file)], summary)
    ms = measure.medians(commands, 3, home)
    memory = measure.peak_memory(commands["100000"], home)
    return [
        Target("`show`, 100,000 messages / 10,000", ms["100000"] / ms["10000"], 12),
        Target("`show`, MB for 100,000 messages", memory, 200, strict=True),
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(measure.judge(targets(Path(scratch))))
