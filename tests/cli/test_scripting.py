import json

from mcpprobe.cli.commands.ping import percentiles
from tests.support.running import faulty, script

COUNT = b'{"method": "tools/call", "params": {"name": "count"}}\n'


def test_batch_goes_on_past_bad_lines_and_failed_requests(mcpprobe):
    lines = [
        b"\xef\xbb\xbf" + COUNT,
        b"\r\n",
        b"{oops\n",
        b'{"method": "nonesuch", "id": "mine"}\r\n',
    ]
    lines += [b"[]\n", b"\xff\n", b"x" * 200_000 + b"\n", COUNT.strip()]
    run = mcpprobe("batch", "--max-message-size=100k", *faulty(), stdin=b"".join(lines))
    replies = [json.loads(line) for line in run.out.splitlines()]
    said = [
        r["error"]["cause"] if "error" in r else r["result"]["content"][0]["text"] for r in replies
    ]
    assert (run.status, said) == (1, ["1", "usage", "rpc-error", "usage", "usage", "usage", "2"])
    assert (replies[2]["id"], replies[2]["error"]["code"]) == ("mine", -32601)


def test_batch_works_as_a_coprocess(mcpprobe):
    process = mcpprobe.start("batch", *faulty("modern-only"))
    for expected in "12":
        process.stdin.write(COUNT)
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["result"]["content"][0]["text"] == expected
    assert mcpprobe.finish(process).status == 0


def test_ping_in_both_eras(mcpprobe):
    for mode in ("none", "modern-only"):
        times = mcpprobe("ping", "-c", "3", "--json", *mcpprobe.logged(), *faulty(mode)).json
        assert times.pop("count") == 3
        assert list(times) == ["minMs", "medianMs", "p95Ms", "maxMs"]
    assert (mcpprobe.methods().count("ping"), mcpprobe.methods().count("server/discover")) == (3, 4)


def test_percentiles_are_by_nearest_rank():
    assert percentiles([*range(20, 0, -1)]) == {"min": 1, "median": 10, "p95": 19, "max": 20}


def test_watch_shows_logs_from_a_level_up(mcpprobe):
    run = mcpprobe("watch", "--log-level=error", "--count=1", *script("respelled.py", "logs"))
    assert (run.status, run.out[9:]) == (0, "log error: loud\n")


def test_watch_ends_after_its_time_or_with_its_server(mcpprobe):
    assert mcpprobe("watch", "--for", "0.2", *faulty()).status == 0
    assert mcpprobe("watch", "--log-level=debug", *script("respelled.py", "logs")).status == 3


def test_watch_masks_secrets_in_json_too(mcpprobe):
    options = ["--json", "--log-level=error", "--count=1", "-eAPI_KEY=sk-0123456789"]
    run = mcpprobe("watch", *options, *script("respelled.py", "logs"))
    assert run.json["params"]["data"] == "***"


def test_watch_tells_of_a_subscription_that_is_refused_and_ended(mcpprobe):
    run = mcpprobe("watch", "x://a", "--strict", *script("respelled.py", "takes-no-subscription"))
    assert (run.status, "no updates of x://a" in run.err, "ended" in run.err) == (1, True, True)
