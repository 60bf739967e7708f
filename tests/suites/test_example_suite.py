"""The suite in examples/ passes over both transports."""

import subprocess
import sys

import pytest

from tests.support.running import ROOT, scratch_environment, wait_until
from tests.support.serving import _is_listening, free_port

SERVER = [sys.executable, str(ROOT / "examples/expenses.py")]
SUITE = ["test", ROOT / "examples/expenses.yaml", "--var", "ADMIN_TOKEN"]
TOKEN = {"ADMIN_TOKEN": "open-sesame"}


@pytest.mark.slow
def test_over_stdio(mcpprobe):
    database = f"EXPENSES_DB={mcpprobe.folder / 'expenses.db'}"
    run = mcpprobe(*SUITE, "-e", "ADMIN_TOKEN", "-e", database, "--", *SERVER, env=TOKEN)
    assert (run.status, run.out.splitlines()[-1]) == (0, "2 passed, 0 failed."), run.out + run.err


@pytest.mark.slow
def test_over_http(mcpprobe, tmp_path):
    port, env = free_port(), scratch_environment(tmp_path) | TOKEN
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen([*SERVER, str(port)], env=env, **quiet) as process:
        try:
            wait_until(lambda: _is_listening(port), 60)
            run = mcpprobe(*SUITE, "-s", f"http://127.0.0.1:{port}/mcp", env=TOKEN)
        finally:
            process.kill()
    assert (run.status, run.out.splitlines()[-1]) == (0, "2 passed, 0 failed."), run.out + run.err
