"""Real servers over HTTP, on loopback. The benchmarks use this module too."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.published import SERVERS as PUBLISHED
from tests.support.running import SERVERS, wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _is_listening(port):
    with socket.socket() as attempt:
        return attempt.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(name, transport, home):
    """Yield the URL of `sdk-2`, `fastmcp-1` or `everything`, over `http` or `sse`."""
    port = free_port()
    if name == "everything":
        node, server = PUBLISHED[name].command(home)
        preload = Path(__file__).with_name("on_loopback.cjs")
        command = [node, "-r", preload, server, "sse" if transport == "sse" else "streamableHttp"]
    else:
        start = PUBLISHED[name].command(home) if name in PUBLISHED else None
        command = start or [sys.executable, SERVERS / "sdk_web.py"]
        command += ["sse" if transport == "sse" else "streamable-http", str(port)]
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "PORT": str(port)}
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(command, env=env, **quiet) as process:
        try:
            wait_until(lambda: _is_listening(port), 60)
            yield f"http://127.0.0.1:{port}/{'sse' if transport == 'sse' else 'mcp'}"
        finally:
            process.kill()
