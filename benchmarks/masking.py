"""How fast masking is, and which real files it changes.

`python -m benchmarks.masking [FILESYSTEM_SERVER_SCRIPT FOLDER...]` reads files from the folders
through `@modelcontextprotocol/server-filesystem`, and lists those that replay changed.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from benchmarks import measure
from mcpprobe.secrets.masks import NumberedMasks, mask_pattern
from mcpprobe.secrets.redactor import Redactor

KINDS = ("package.json", "*lock*", "README*", "METADATA", "*.py", "*.js", "*.ts", "*.y*ml")
FILES_OF_A_KIND, LARGEST_FILE = 60, 300_000


def rate(rows: int) -> float:
    """Return the MB a second for a result whose rows each hold a new secret."""
    table = [{"Key": f"logs/{uuid.uuid4()}.json", "secret": uuid.uuid4().hex} for _ in range(rows)]
    message = json.dumps({"result": {"content": [{"type": "text", "text": json.dumps(table)}]}})
    began = time.process_time()
    Redactor(NumberedMasks().new).redact(message)
    return len(message) / 1e6 / (time.process_time() - began)


def sample(folders: list[Path]) -> list[Path]:
    chosen: set[Path] = set()
    for kind in KINDS:
        found = sorted(each for folder in folders for each in folder.rglob(kind) if each.is_file())
        found = [each for each in found if each.stat().st_size <= LARGEST_FILE]
        chosen.update(random.Random(0).sample(found, min(FILES_OF_A_KIND, len(found))))
    return sorted(chosen)


def read(files: list[Path], server: list[str]) -> list[str]:
    calls = [{"name": "read_text_file", "arguments": {"path": str(each)}} for each in files]
    given = "".join(json.dumps({"method": "tools/call", "params": each}) + "\n" for each in calls)
    command = [measure.find_mcpprobe(), "batch", "--", *server]
    lines = subprocess.run(command, input=given.encode(), capture_output=True).stdout.splitlines()
    return [json.loads(each)["result"]["content"][0]["text"] for each in lines]


def list_changed(script: str, folders: list[Path]) -> None:
    files, mcpprobe = sample(folders), measure.find_mcpprobe()
    with tempfile.TemporaryDirectory() as scratch:
        output = f"{scratch}/files.jsonl"
        server = ["node", script, *map(str, folders)]
        live = read(files, [mcpprobe, "record", "-o", output, "--", *server])
        replayed = read(files, [mcpprobe, "replay", output])
    texts = zip(files, live, replayed, strict=True)
    changed = [(file, after) for file, before, after in texts if before != after]
    print(f"{len(changed)} of {len(files)} files replayed changed.")
    for file, text in changed:
        print(file)
        for mask in list(mask_pattern(text).finditer(text))[:3]:
            print(f"    {text[max(0, mask.start() - 50) : mask.end() + 20]!r}")


if __name__ == "__main__":
    for count in (10_000, 100_000):
        print(f"{count:,} rows: {rate(count):.1f} MB a second")
    if sys.argv[1:]:
        list_changed(sys.argv[1], [Path(each).resolve() for each in sys.argv[2:]])
