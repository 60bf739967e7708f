import math
import signal
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcpprobe.bench.stats import Latencies
from tests.support.running import faulty, script, wait_until
from tests.support.terminal import OnTerminal

PACED = script("paced.py")


def bench(mcpprobe, line, *more):
    return mcpprobe("bench", "work", "--json", *line.split(), *more, *PACED)


def warned(run):
    return {each["cause"]: each["message"] for each in run.warnings}


@pytest.mark.slow
def test_errors_are_counted_apart_and_stay_out_of_the_latencies(mcpprobe):
    run = bench(mcpprobe, "ms=20 refuse=4 reject=10 --calls 100 --concurrency 10")
    counts = [run.json[name] for name in ("calls", "ok", "toolErrors", "errors")]
    assert (run.status, counts) == (0, [100, 70, 20, 10])
    figures = list(run.json["latencyMs"].values())
    assert figures == sorted(figures)
    assert figures[0] >= 20
    causes = [each["cause"] for each in run.warnings]
    assert causes.count("tool-error") == causes.count("rpc-error") == 1
    assert "refused" in warned(run)["tool-error"]


def test_a_pipe_gets_each_kind_of_error_and_no_histogram(mcpprobe):
    out = mcpprobe("bench", "work", "reject=2", "--calls", 6, *PACED).out
    assert "3 (50.0%): 3 of rpc-error -32603" in out
    assert "<=" not in out


@pytest.mark.parametrize("failing", ["refuse=1", "reject=1"])
def test_it_fails_if_every_call_does(mcpprobe, failing):
    run = bench(mcpprobe, f"{failing} --calls 3")
    assert (run.status, run.json["calls"], run.json["latencyMs"]["p95"]) == (1, 3, None)


@pytest.mark.parametrize(("most", "status"), [(5, 1), (60_000, 0)])
def test_the_threshold(mcpprobe, most, status):
    assert bench(mcpprobe, f"ms=10 --calls 2 --max-p95 {most}").status == status


def test_failed_calls_count_against_the_threshold(mcpprobe):
    run = bench(mcpprobe, "refuse=2 --calls 4 --max-p95 60000")
    threshold = run.json["threshold"]
    assert (run.status, threshold["passed"], threshold["p95Ms"]) == (1, False, None)
    assert "2 of 4 calls failed" in threshold["message"]


def test_at_a_rate_time_runs_from_when_a_call_was_due(mcpprobe):
    run = bench(mcpprobe, "ms=30 --calls 10 --rate 100 --concurrency 1")
    assert run.json["latencyMs"]["max"] >= 10 * 30 - 9 * 10
    assert "load-limited" in warned(run)


def test_the_rate_is_not_exceeded(mcpprobe):
    figures = bench(mcpprobe, "--rate 20 --for 250ms").json
    assert figures["calls"] <= 5
    assert figures["perSecond"] <= 20


def test_a_death_ends_the_run_with_its_cause(mcpprobe):
    run = bench(mcpprobe, "die=5 --calls 1000")
    assert (run.status, run.json["ok"], run.json["errors"]) == (3, 4, 1)
    assert "out of widgets" in run.err.splitlines()[-1]
    assert "server-exited" not in warned(run)


@pytest.mark.parametrize("line", ["ms=soon", "--calls 0", "--rate 0", "--concurrency 0", "--for x"])
def test_nothing_is_called_after_bad_usage(mcpprobe, line):
    assert bench(mcpprobe, line, *mcpprobe.logged()).status == 2
    assert "tools/call" not in mcpprobe.methods()


def test_it_needs_a_server(mcpprobe):
    assert "No server is named" in mcpprobe("bench", "greet").err


def test_the_default_is_short(mcpprobe):
    assert 0 < mcpprobe("bench", "echo", "--json", *faulty()).json["ok"] <= 1000


def test_a_terminal_gets_progress_and_after_ctrl_c_a_histogram(mcpprobe):
    words = ["bench", "work", "ms=20", "--calls", "2000", *mcpprobe.logged(), *PACED]
    terminal = OnTerminal(mcpprobe, *words)
    terminal.expect(" ok, 0 failed")
    wait_until(lambda: mcpprobe.methods().count("tools/call") > 2)
    terminal.process.send_signal(signal.SIGINT)
    assert terminal.finish() == 130
    assert "p95" in terminal.screen
    assert "■" in terminal.screen


@given(st.lists(st.floats(1e-6, 1e3), min_size=1))
def test_percentiles_are_within_half_a_percent(times):
    latencies = Latencies()
    for each in times:
        latencies.add(each)
    assert (latencies.least, latencies.most) == (min(times), max(times))
    for percent in 50, 95, 99:
        exact = sorted(times)[math.ceil(percent * len(times) / 100) - 1]
        assert latencies.percentile(percent) == pytest.approx(exact, rel=0.005)
    rows = latencies.histogram(10)
    assert len(rows) <= 10
    assert sum(count for _, count in rows) == len(times)


@pytest.mark.slow
@pytest.mark.parametrize(("limit", "status", "said"), [("-Sn", 0, ""), ("-n", 2, "ulimit -n")])
def test_a_low_limit_on_open_files_is_raised_or_named(mcpprobe, web, limit, status, said):
    all_came = threading.Barrier(100, timeout=30)

    def together(request):
        if request.rpc == "tools/call":
            all_came.wait()
        request.as_mcp()

    server = web(together)
    server.socket.listen(200)
    line = f"mcpprobe bench echo text=a --calls 100 --concurrency 100 --json -s {server.url}"
    run = mcpprobe.shell(f"ulimit {limit} 80; {line}")
    assert (run.returncode, said in run.stderr) == (status, True)
    assert status or not all_came.broken


def test_a_flaw_of_every_reply_is_told_once(mcpprobe):
    run = mcpprobe("bench", "echo", "--calls", 5, "--json", *faulty("breaks-output-schema"))
    causes = [each["cause"] for each in run.warnings]
    assert (run.json["ok"], causes) == (5, ["output-schema-mismatch"])
