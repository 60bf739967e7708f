"""Nothing waits without end, and nothing is left behind."""

import json
import os
import signal

import psutil
import pytest

from tests.connect.test_processes import STUBBORN, survivors
from tests.support.running import script, wait_until

KEPT = ["-s", "@it"]


@pytest.fixture
def closed(mcpprobe):
    yield
    mcpprobe("close", "it")


def test_a_delete_that_is_answered_without_end(mcpprobe, web):
    def serve(request):
        if request.command != "DELETE":
            return request.as_mcp(mcp_session_id="s")
        request.start(200)
        while not request.server.stopping.wait(0.05):
            request.wfile.write(b": still here\n\n")
        return None

    site = web(serve)
    assert mcpprobe("call", "count", "-s", site.url).out == "1\n"
    assert site.requests[-1].command == "DELETE"


@pytest.mark.slow
@pytest.mark.usefixtures("closed")
def test_a_holder_that_is_stopped_during_a_call_and_before_one(mcpprobe):
    server = script("respelled.py", "answers-cancellation")
    mcpprobe("open", "it", "--trace-file=trace", *mcpprobe.logged(), *server)
    start = json.loads((mcpprobe.folder / "trace").read_text().splitlines()[0])
    holder = next(
        x for x in psutil.Process(start["pid"]).parents() if "mcpprobe.kept" in x.cmdline()
    )
    during = mcpprobe.start("call", "echo", "--timeout=2", *KEPT)
    wait_until(lambda: "tools/call" in mcpprobe.methods())
    holder.suspend()
    try:
        runs = [mcpprobe("tools", "--timeout=1", *KEPT), mcpprobe.finish(during)]
    finally:
        holder.resume()
    assert [(run.status, "may be stopped" in run.err) for run in runs] == [(3, True)] * 2
    assert mcpprobe("tools", *KEPT).status == 0


@pytest.mark.usefixtures("closed")
def test_an_expired_session_ends_a_kept_connection(mcpprobe, web):
    def serve(request):
        if request.rpc == "ping":
            return request.respond(404, "No such session", "text/plain")
        return request.as_mcp(mcp_session_id="s")

    mcpprobe("open", "it", "-s", web(serve).url)
    assert [mcpprobe(command, *KEPT).status for command in ("ping", "tools")] == [3, 3]


@pytest.mark.usefixtures("closed")
def test_a_second_watcher_does_not_raise_the_firsts_level(mcpprobe):
    mcpprobe("open", "it", *mcpprobe.logged(), *mcpprobe.canned({"logging/setLevel": {}}))
    first = mcpprobe.start("watch", "--log-level=info", *KEPT)
    wait_until(lambda: "logging/setLevel" in mcpprobe.methods())
    mcpprobe("watch", "--log-level=critical", "--for=0.1", *KEPT)
    first.terminate()
    mcpprobe.finish(first)
    asked = [each for each in mcpprobe.received() if each["method"] == "logging/setLevel"]
    assert {each["params"]["level"] for each in asked} == {"info"}


@pytest.mark.slow
@pytest.mark.parametrize(("duration", "status"), [("0.2", 1), ("0", 143)])
def test_a_watch_that_nobody_reads(mcpprobe, duration, status):
    server = script("respelled.py", "announces-much")
    with mcpprobe.start("watch", "--log-level=info", f"--for={duration}", *server) as process:
        try:
            assert process.stdout.read(1)
            if status == 143:
                process.terminate()
            assert process.wait(20) == status
        finally:
            process.kill()


@pytest.mark.slow
def test_a_hangup_of_the_whole_group(mcpprobe):
    words = ["call", "echo", *mcpprobe.logged(), *STUBBORN]
    process = mcpprobe.start(*words, start_new_session=True)
    wait_until(lambda: "tools/call" in mcpprobe.methods())
    os.killpg(process.pid, signal.SIGHUP)
    assert mcpprobe.finish(process).status == 129
    wait_until(lambda: survivors(mcpprobe) == [])
