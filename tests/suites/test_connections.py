"""Which connections `test` makes: --reuse, -s @NAME and several revisions."""

from tests.suites.test_suites import PARROT, write
from tests.support.running import faulty

INFO = {"name": "it", "version": "1"}
COUNTS = [f"{{call: count, expect: {{text: '{number}'}}}}" for number in (1, 2, 3)]


def test_only_reuse_shares_the_servers_state(mcpprobe):
    file = write(mcpprobe, *COUNTS)
    assert "1 passed, 2 failed" in mcpprobe("test", file, *faulty()).out
    assert "3 passed, 0 failed" in mcpprobe("test", file, "--reuse", *faulty()).out


def test_reuse_connects_again_after_a_death_and_not_after_a_failure(mcpprobe):
    file = write(mcpprobe, "{call: break}", "{call: die}", "{call: echo}", "{call: echo}")
    options = ["--reuse", "--json", "--protocol", "2025-11-25", "--trace-file", "trace"]
    run = mcpprobe("test", file, *options, *PARROT)
    assert [test["status"] for test in run.json["tests"]] == ["failed"] * 2 + ["passed"] * 2
    assert (mcpprobe.folder / "trace").read_text().count('"event": "start"') == 2


def test_each_step_keeps_its_own_answers_on_a_shared_connection(mcpprobe):
    steps = "{call: echo}", "{prompt: greet, answer: {sure: true}, sample: x}", "{prompt: greet}"
    run = mcpprobe("test", write(mcpprobe, *steps), "--reuse", "--json", *PARROT)
    assert [test["status"] for test in run.json["tests"]] == ["passed", "passed", "failed"]


def test_a_kept_connection_is_used_and_stays_open(mcpprobe):
    file = write(mcpprobe, *COUNTS)
    assert mcpprobe("open", "it", *faulty()).status == 0
    try:
        assert "3 passed, 0 failed" in mcpprobe("test", file, "-s", "@it").out
        assert mcpprobe("call", "count", "-s", "@it").out == "4\n"
        assert mcpprobe("test", file, "-s", "@it", "--protocol", "2025-06-18").status == 2
    finally:
        mcpprobe("close", "it")


def test_each_test_runs_under_each_revision(mcpprobe):
    revisions = ["2025-03-26", "2025-11-25"]
    words = ["test", write(mcpprobe, "{call: echo}"), *(f"--protocol={r}" for r in revisions)]
    assert [
        test["protocol"] for test in mcpprobe(*words, "--json", *PARROT).json["tests"]
    ] == revisions
    assert "t0 [2025-03-26]" in mcpprobe(*words, *PARROT).out


def test_a_revision_that_the_server_lacks_is_named_and_stops_no_other(mcpprobe):
    handshake = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": INFO}
    revisions = (f"--protocol={each}" for each in ("2026-07-28", "2025-06-18", "2025-11-25"))
    file, server = write(mcpprobe, "{request: tools/list}"), {"initialize": handshake}
    run = mcpprobe("test", file, *revisions, *mcpprobe.canned(server))
    assert run.status == 1
    assert "FAIL  t0 [2026-07-28]" in run.out
    assert "ok    t0 [2025-11-25, not 2025-06-18]\nok    t0 [2025-11-25]\n" in run.out
