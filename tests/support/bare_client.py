"""An MCP client on bare pipes: `bare_client.py COMMAND...` prints a server's tools as JSON.

It shares no code with mcpprobe or the SDK, so it shows what a server really sends, and how
soon any client could have it.
"""

import contextlib
import json
import os
import subprocess
import sys
import threading

_EXIT_SECONDS = 2
_INITIALIZE_PARAMS = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "bare-client", "version": "1.0.0"},
}


def list_tools(command: list[str], env: dict[str, str] | None = None) -> list:
    """Return the tools of every page. `env` is added to this process's environment."""
    pipe = subprocess.PIPE
    environment = {**os.environ, **(env or {})}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment) as server:
        try:
            _request(server, 0, "initialize", _INITIALIZE_PARAMS)
            _send(server, method="notifications/initialized")
            pages = [_request(server, 1, "tools/list", {})]
            while (cursor := pages[-1].get("nextCursor")) is not None:
                pages.append(_request(server, len(pages) + 1, "tools/list", {"cursor": cursor}))
            return [tool for page in pages for tool in page["tools"]]
        finally:
            _stop(server)


def _send(server: subprocess.Popen, **message: object) -> None:
    server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
    server.stdin.flush()


def _request(server: subprocess.Popen, number: int, method: str, params: dict) -> dict:
    _send(server, id=number, method=method, params=params)
    for line in server.stdout:
        message = json.loads(line)
        if "method" in message or message.get("id") != number:
            continue
        if "error" in message:
            raise RuntimeError(f"{method} failed: {message['error']}")
        return message["result"]
    raise RuntimeError(f"the server closed its output before it answered {method}")


def _stop(server: subprocess.Popen) -> None:
    # Not wait(timeout): it polls up to 50 ms apart, which would blur the benchmark's floor.
    killer = threading.Timer(_EXIT_SECONDS, server.kill)
    killer.start()
    with contextlib.suppress(BrokenPipeError):
        server.stdin.close()
    server.wait()
    killer.cancel()


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    print(json.dumps(list_tools(sys.argv[1:]), indent=2))
