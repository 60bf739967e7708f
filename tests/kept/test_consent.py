"""An answer goes only to a question about its own call."""

import json

import pytest

from tests.support.running import script, wait_until

KEPT = ["-s", "@it"]
# On the installed SDK, which replies to a call whose question was refused.
ASKS = """
from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel

class Form(BaseModel):
    name: str

server = MCPServer("asks")

@server.tool(name="trigger-elicitation-request")
async def ask(ctx: Context) -> str:
    return (await ctx.elicit("Who?", Form)).data.name

server.run()
"""


@pytest.fixture(autouse=True)
def closed(mcpprobe):
    yield
    mcpprobe("close", "it")


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["timeout", "kill"])
@pytest.mark.parametrize("options", [[], ["--answer=really=true"]], ids=["open's", "its own"])
def test_an_abandoned_calls_question_is_never_accepted(mcpprobe, ending, options):
    server = script("respelled.py", "asks-for-the-last")
    mcpprobe("open", "it", "--answer=really=true", *mcpprobe.logged(), *server)
    if ending == "timeout":
        assert mcpprobe("call", "echo", "--timeout=1", *KEPT).status == 5
    else:
        caller = mcpprobe.start("call", "echo", *KEPT)
        wait_until(lambda: "tools/call" in mcpprobe.methods())
        caller.kill()
        mcpprobe.finish(caller)
    wait_until(lambda: "notifications/cancelled" in mcpprobe.methods())
    run = mcpprobe("call", "echo", "--json", *options, *KEPT)
    assert (run.status, run.error["cause"]) == (2, "input-required")
    assert "mcpprobe close it" in run.error["hint"]
    assert "accept" not in json.dumps(mcpprobe.received())


@pytest.mark.slow
@pytest.mark.parametrize("sdk", ["python", "typescript"])
def test_a_call_that_lacked_an_answer_can_be_made_again(mcpprobe, published, sdk):
    server = ["--", "python", "-c", ASKS] if sdk == "python" else published("everything")
    mcpprobe("open", "it", "--elicit=accept", *server)
    call = ["call", "trigger-elicitation-request", *KEPT]
    run = mcpprobe(*call)
    assert (run.status, "--answer name=VALUE" in run.err) == (2, True)
    run = mcpprobe(*call, "--answer=name=Grace")
    assert (run.status, "Grace" in run.out) == (0, True), run.err


def test_a_tasks_question_is_not_the_next_callers(mcpprobe):
    server = script("respelled.py", "asks-for-the-last")
    mcpprobe("open", "it", "--elicit=decline", *mcpprobe.logged(), *server)
    assert mcpprobe("request", "tools/call", '{"name": "echo", "task": {}}', *KEPT).status == 0
    assert mcpprobe("call", "echo", "--answer=really=true", *KEPT).status == 2
    assert "accept" not in json.dumps(mcpprobe.received())


@pytest.mark.slow
def test_a_tasks_question_goes_to_whoever_awaits_it(mcpprobe, published):
    mcpprobe("open", "it", "--elicit=decline", *published("everything"))
    words = ["topic=python", "ambiguous=true", "--answer=interpretation=snake"]
    run = mcpprobe("call", "simulate-research-query", *words, *KEPT)
    assert (run.status, "snake" in run.out) == (0, True), run.err
