"""Rewrites the stored traces from live runs: `python -m tests.show.retrace`."""

import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.diagnose.test_faults import FAULTS
from tests.servers import faulty
from tests.support.running import MCPPROBE, SERVERS, scratch_environment

TRACES = Path(__file__).with_name("traces")
STORED = [each for each in FAULTS if each.mode in faulty.FAULTS.keys() - {"none", "paged"}]


def retrace(fault):
    (trace := TRACES / f"{fault.mode}.jsonl").unlink(missing_ok=True)
    options = ["--trace-file", trace, "--max-message-size=4k"]
    command = [MCPPROBE, *fault.command, *options, "--", "python", "faulty.py", fault.mode]
    with tempfile.TemporaryDirectory() as home:
        run = subprocess.run(
            command, cwd=SERVERS, env=scratch_environment(home), capture_output=True, text=True
        )
    assert f"({fault.cause})" in run.stderr, (fault.mode, run.stderr)
    # Tracebacks hold the path of this checkout, which must not be stored.
    trace.write_text(trace.read_text().replace(f"{SERVERS}/", ""))


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(retrace, STORED))
