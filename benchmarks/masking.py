"""How fast masking is, and which real files it changes.

It installs two published servers, reads the files of their packages through
`@modelcontextprotocol/server-filesystem`, and lists those that replay changed.
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from benchmarks import measure
from mcpprobe.secrets.masks import NumberedMasks, mask_pattern
from mcpprobe.secrets.redactor import Redactor
from tests.support.published import CACHE, SERVERS, npm_install, python_with

KINDS = ("package.json", "*lock*", "README*", "METADATA", "*.py", "*.js", "*.ts", "*.y*ml")
FILES_OF_A_KIND, LARGEST_FILE = 60, 300_000
LEAST_MB_A_SECOND, ROUNDS = 10, 5


def rate(rows: int) -> float:
    """Return the median MB a second for a result whose rows each hold a new secret."""
    table = [{"Key": f"logs/{uuid.uuid4()}.json", "secret": uuid.uuid4().hex} for _ in range(rows)]
    message = json.dumps({"result": {"content": [{"type": "text", "text": json.dumps(table)}]}})
    seconds = []
    for _ in range(ROUNDS):
        began = time.process_time()
        Redactor(NumberedMasks()).redact(message)
        seconds.append(time.process_time() - began)
    return len(message) / 1e6 / statistics.median(seconds)


def sample(folders: list[Path]) -> list[Path]:
    chosen: set[Path] = set()
    for kind in KINDS:
        found = sorted(each for folder in folders for each in folder.rglob(kind) if each.is_file())
        found = [each for each in found if each.stat().st_size <= LARGEST_FILE]
        chosen.update(random.Random(0).sample(found, min(FILES_OF_A_KIND, len(found))))
    return sorted(chosen)


def read(files: list[Path], server: list[str], home: Path) -> list[str]:
    """Return each file's text as the server gives it."""
    calls = [{"name": "read_text_file", "arguments": {"path": str(each)}} for each in files]
    given = "".join(json.dumps({"method": "tools/call", "params": each}) + "\n" for each in calls)
    done = subprocess.run(
        [measure.find_mcpprobe(), "batch", "--", *server],
        input=given.encode(),
        capture_output=True,
        cwd=home,
        env=measure.environment(home),
    )
    if done.returncode:
        sys.exit(f"Reading the files failed:\n{done.stderr.decode(errors='replace')[-2000:]}")
    return [json.loads(each)["result"]["content"][0]["text"] for each in done.stdout.splitlines()]


def list_changed() -> None:
    """Record the files of published packages being read, and list those that replay changed."""
    filesystem, mcpprobe = SERVERS["filesystem"], measure.find_mcpprobe()
    node_packages = npm_install(*filesystem.specs)
    python_packages = python_with(*SERVERS["time"].specs).parents[1]
    files = sample([node_packages, python_packages])
    server = filesystem.command(CACHE)
    with tempfile.TemporaryDirectory() as scratch:
        home, output = Path(scratch), f"{scratch}/files.jsonl"
        live = read(files, [mcpprobe, "record", "-o", output, "--", *server], home)
        replayed = read(files, [mcpprobe, "replay", output], home)
    texts = zip(files, live, replayed, strict=True)
    changed = [(file, after) for file, before, after in texts if before != after]
    print(f"{len(changed)} of {len(files)} files replayed changed.")
    for file, text in changed:
        print(file.relative_to(CACHE))
        for mask in list(mask_pattern(text).finditer(text))[:3]:
            print(f"    {text[max(0, mask.start() - 50) : mask.end() + 20]!r}")
    print()


def main() -> int:
    list_changed()
    rates = {f"{rows:,} rows": rate(rows) for rows in (10_000, 100_000)}
    measure.print_table(["Result", "MB a second"], [[n, f"{r:.1f}"] for n, r in rates.items()])
    limit = 1000 / LEAST_MB_A_SECOND
    return measure.judge(
        [measure.Target(f"{name}, ms for each MB", 1000 / r, limit) for name, r in rates.items()]
    )


if __name__ == "__main__":
    sys.exit(main())
