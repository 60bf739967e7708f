"""Put `record` and `replay` before the real hosts and the MCP Inspector. Exits 1 if one fails.

    python -m tests.hosts.real.relay

It runs as `ask` does: scratch homes, empty environments, and a network with only loopback.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tests.hosts.real.ask import ask
from tests.hosts.real.isolation import is_isolated, run_isolated
from tests.hosts.real.pinned import PINNED
from tests.hosts.real.scenes_configs import claude, opencode
from tests.hosts.real.stage import entry, local
from tests.support.published import SERVERS, npm_install
from tests.support.running import MCPPROBE, scratch_environment
from tests.support.serving import serving

INSPECTOR = "@modelcontextprotocol/inspector@2.19.0"
OTHER = {"claude-code": "opencode", "opencode": "claude-code"}
EVERYTHING = SERVERS["everything"]


@contextmanager
def listening(home, *arguments):
    command = [MCPPROBE, *map(str, arguments), "--listen", "0"]
    with subprocess.Popen(
        command, env=scratch_environment(home), stdout=subprocess.PIPE
    ) as process:
        try:
            yield process.stdout.readline().decode().strip()
        finally:
            process.terminate()


def run(home, *command):
    env = scratch_environment(home)
    done = subprocess.run(command, env=env, cwd=home, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def connect(host, stdio, urls):
    """One run of the host, with an entry for the command and one for each URL."""
    if host == "claude-code":
        remote = {name: {"type": kind, "url": url} for name, (kind, url) in urls.items()}
        scene = claude("relay", {"stdio": entry(stdio), **remote})
    else:
        remote = {name: {"type": "remote", "url": url} for name, (_, url) in urls.items()}
        scene = opencode("relay", {"stdio": local(stdio), **remote})
    found, said = ask(scene, "")
    assert found == dict.fromkeys(["stdio", *urls], True), said


def record_host(host, home, urls):
    file = {way: home / f"{host}-{way}.jsonl" for way in ("stdio", "http", "sse")}
    with (
        listening(home, "record", "-o", file["http"], "-s", urls["http"]) as http,
        listening(home, "record", "-o", file["sse"], "-s", urls["sse"]) as sse,
    ):
        stdio = [MCPPROBE, "record", "-o", str(file["stdio"]), "--", *EVERYTHING.command(home)]
        connect(host, stdio, {"http": ("http", http), "sse": ("sse", sse)})
    for each in file.values():
        assert_tools_were_listed(each)
        assert_shows_no_problem(home, each)


def replay_to_host(host, home):
    """It is recorded again, since a host may call a server connected whose list it did not get."""
    stdio, http = (str(home / f"{OTHER[host]}-{way}.jsonl") for way in ("stdio", "http"))
    again = [home / f"{host}-replayed-{way}.jsonl" for way in ("stdio", "http")]
    with (
        listening(home, "replay", http) as mock,
        listening(home, "record", "-o", again[1], "-s", mock) as url,
    ):
        command = [MCPPROBE, "record", "-o", str(again[0]), "--", MCPPROBE, "replay", stdio]
        connect(host, command, {"http": ("http", url)})
    for each in again:
        assert_tools_were_listed(each)
        assert_shows_no_problem(home, each)


def assert_tools_were_listed(recording):
    messages = [json.loads(line).get("message", {}) for line in recording.read_text().splitlines()]
    tools = [tool["name"] for each in messages for tool in each.get("result", {}).get("tools", [])]
    assert "echo" in tools, f"{recording.name} has no list of tools: {messages}"


def assert_shows_no_problem(home, recording):
    shown = map(json.loads, run(home, MCPPROBE, "show", "--json", recording).splitlines())
    assert not [each for each in shown if each["type"] == "problem"], recording.name


def replay_to_inspector(home):
    file = str(home / "mcpprobe.jsonl")
    server = ["--", MCPPROBE, "record", "-o", file, "--", *EVERYTHING.command(home)]
    listed = run(home, MCPPROBE, "tools", "--json", *server)
    run(home, MCPPROBE, "call", "echo", "message=hello", *server)
    script = "@modelcontextprotocol/inspector/clients/launcher/build/index.js"
    inspector = [shutil.which("node"), npm_install(INSPECTOR) / script, "--cli"]
    call = ["--method", "tools/call", "--tool-name", "echo", "--tool-arg", "message=hello"]
    with listening(home, "replay", file) as url:
        for mock in ([MCPPROBE, "replay", file], [url, "--transport", "http"]):
            tools = json.loads(run(home, *inspector, *mock, "--method", "tools/list"))["tools"]
            assert len(tools) >= EVERYTHING.tools, tools
            assert all(json.dumps(tool["name"]) in listed for tool in tools), tools
            assert "Echo: hello" in run(home, *inspector, *mock, *call)


def passes(title, check):
    try:
        check()
    except (AssertionError, OSError, subprocess.TimeoutExpired) as error:
        print(f"FAILED {title}: {error}", flush=True)
        return False
    print(f"ok {title}", flush=True)
    return True


def check_all(home):
    with serving("everything", "http", home) as http, serving("everything", "sse", home) as sse:
        urls = {"http": http, "sse": sse}
        records = {f"{h} through record": partial(record_host, h, home, urls) for h in OTHER}
        replays = {f"{h} to replay": partial(replay_to_host, h, home) for h in OTHER}
        replays["the Inspector to replay"] = partial(replay_to_inspector, home)
        with ThreadPoolExecutor(2) as pool:
            return [
                ok for step in (records, replays) for ok in pool.map(passes, step, step.values())
            ]


def main():
    if not is_isolated():
        for spec in (INSPECTOR, *EVERYTHING.specs):
            npm_install(spec)
        for host in OTHER:
            PINNED[host].install()
        return run_isolated(__spec__.name)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        return int(not all(check_all(Path(home))))


if __name__ == "__main__":
    sys.exit(main())
