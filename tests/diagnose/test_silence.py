"""What is found out about a request that fails, on a fresh connection, a kept one and a trace."""

import json
import sys

import pytest

from mcpprobe.wire.recordings.format import from_json
from tests.support.running import said, script
from tests.support.trace_problems import server_problems

TROUBLED = script("respelled.py", "troubled")
SHORT_TIMEOUT = ("--json", "--timeout=1")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows a pipe's state")


@pytest.fixture
def kept(mcpprobe):
    mcpprobe("open", "it", *mcpprobe.logged(), *TROUBLED)
    yield ("-s", "@it")
    mcpprobe("close", "it")


@pytest.mark.slow
@on_linux
@pytest.mark.parametrize(
    ("text", "found", "advice"),
    [
        ("child", {"ping": "read", "child": "wc"}, "own stdin"),
        ("block", {"ping": "unread"}, "blocking call"),
        ("ignore", {"ping": "answered"}, "never replies"),
        ("na\u00efve", {"ping": "answered", "non_ascii": True}, "UTF-8"),
    ],
)
def test_findings(mcpprobe, text, found, advice):
    behind_a_launcher = ["--", "sh", "-c", '"$@"; exit', "sh", *TROUBLED[1:]]
    run = mcpprobe(
        "call", "echo", f"text={text}", *SHORT_TIMEOUT, "--trace-file=t", *behind_a_launcher
    )
    evidence, names = run.error["evidence"], {"ping", "child", "non_ascii", "unread", "late"}
    assert run.error["cause"] == "timeout"
    assert {name: evidence[name] for name in names & evidence.keys()} == found
    assert advice in run.error["hint"]
    lines = (mcpprobe.folder / "t").read_text().splitlines()
    replayed = server_problems([from_json(json.loads(line), 0) for line in lines])
    assert advice in replayed[-1].problem.hint


@on_linux
def test_a_slow_greeting_is_not_called_unflushed(mcpprobe):
    run = mcpprobe("tools", *SHORT_TIMEOUT, *script("respelled.py", "slow-greeter"))
    assert run.error["cause"] == "timeout"


@pytest.mark.slow
@on_linux
def test_a_request_that_is_not_read(mcpprobe):
    server = script("respelled.py", "stops-reading")
    run = mcpprobe("call", "echo", "text@=-", *SHORT_TIMEOUT, *server, stdin=b"x" * 200_000)
    assert "has not read the request" in run.error["message"]


@pytest.mark.slow
def test_a_kept_connection_is_investigated_and_lives_on(mcpprobe, kept):
    assert mcpprobe("call", "echo", "text=first", *kept).status == 0
    problem = mcpprobe("call", "echo", "text=\u4e16", *SHORT_TIMEOUT, *kept).error
    assert "UTF-8" in problem["hint"]
    assert "doing first" not in said(problem)
    assert "doing refuse" in mcpprobe("call", "echo", "text=refuse", *kept).err
    assert mcpprobe.methods().count("tools/call") == 3


def test_each_failure_in_a_batch_quotes_its_own_stderr(mcpprobe):
    texts = ["fine", "refuse"] * 50 + ["fine", "die"]
    calls = ({"name": "echo", "arguments": {"text": text}} for text in texts)
    lines = "\n".join(json.dumps({"method": "tools/call", "params": each}) for each in calls)
    run = mcpprobe("batch", *TROUBLED, stdin=lines.encode())
    errors = [json.loads(line)["error"] for line in run.out.splitlines()[1::2]]
    assert [each["evidence"]["stderr"] for each in errors] == [f"doing {x}" for x in texts[1::2]]
    assert "late-crash" not in run.err
