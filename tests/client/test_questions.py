"""A server's questions, and tasks, in both eras."""

import json
import signal
import time

import pytest

from tests.support.running import script, wait_until
from tests.support.terminal import OnTerminal

MODERN = ["--protocol", "2026-07-28", *script("asking.py")]
TASKING = script("tasking.py", "tasking")


def tool_names(run):
    return {tool["name"] for tool in run.json["tools"]}


@pytest.mark.slow
def test_a_capability_is_declared_only_with_its_option(mcpprobe, published):
    server = published("everything")
    plain = tool_names(mcpprobe("tools", "--json", *server))
    options = ["--elicit", "decline", "--sample", "x", "--root", "."]
    more = tool_names(mcpprobe("tools", "--json", *options, *server)) - plain
    assert {"trigger-elicitation-request", "trigger-sampling-request", "get-roots-list"} <= more
    terminal = OnTerminal(mcpprobe, "tools", *server)
    assert (terminal.finish(), f"{len(plain)} tools" in terminal.screen) == (0, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (
            ["trigger-elicitation-request", "--answer=name=007", "--answer=integer=7"],
            ['"007"', '"integer": 7', "3.14"],
        ),
        (["trigger-elicitation-request", "--elicit=decline"], ["declined"]),
        (["trigger-sampling-request", "prompt=Hi", "--sample=Good day"], ["Good day"]),
        (["get-roots-list", "--root=home"], ["file:///", "/home"]),
        (["simulate-research-query", "topic=otters"], ["Research Report: otters"]),
    ],
)
def test_server_everything(mcpprobe, published, arguments, said):
    run = mcpprobe("call", *arguments, *published("everything"))
    assert (run.status, run.err) == (0, "")
    assert all(text in run.out for text in said), run.out


@pytest.mark.slow
def test_a_required_field_with_no_answer(mcpprobe, published):
    run = mcpprobe(
        "call", "trigger-elicitation-request", "--elicit=accept", "--json", *published("everything")
    )
    assert (run.status, run.error["cause"]) == (2, "input-required")
    assert "--answer name=VALUE" in run.error["hint"]


def test_a_question_that_comes_though_nothing_was_declared(mcpprobe):
    run = mcpprobe(
        "call", "echo", "--json", *mcpprobe.logged(), *script("respelled.py", "asks-anyway")
    )
    assert (run.status, run.error["cause"], run.error["phase"]) == (
        2,
        "input-required",
        "tools/call",
    )
    assert "Are you sure?" in run.error["message"]
    assert "notifications/cancelled" in mcpprobe.methods()


@pytest.mark.slow
def test_progress_is_a_bar_on_a_terminal(mcpprobe, published):
    arguments = ["call", "trigger-long-running-operation", "duration=2", "steps=2"]
    terminal = OnTerminal(mcpprobe, *arguments, *published("everything"))
    assert (terminal.finish(), " 50%" in terminal.screen) == (0, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "answer"),
    [
        (["question=form", "rounds=2", "--answer=age=7"], {"content": {"colour": "red", "age": 7}}),
        (["question=page", "--elicit=accept"], {"action": "accept"}),
        (["question=model", "--sample=Hi"], {"content": {"type": "text", "text": "Hi"}}),
        (["question=roots", "--root=/"], {"roots": [{"uri": "file:///", "name": ""}]}),
    ],
)
def test_rounds_of_input(mcpprobe, arguments, answer):
    run = mcpprobe("call", "ask", *arguments, *MODERN, env={"BROWSER": "touch opened %s"})
    assert answer.items() <= run.json.items()
    assert ("https://pay.invalid/1" in run.err) == ("question=page" in arguments)
    assert not (mcpprobe.folder / "opened").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["question=form"], "Who are you?"),
        (["question=form", "--answer=age=old"], '"old" is not of type'),
        (["question=form", "rounds=99", "--answer=age=7"], "10 rounds"),
    ],
)
def test_nobody_to_answer(mcpprobe, arguments, said):
    run = mcpprobe("call", "ask", "--json", *arguments, *MODERN)
    assert (run.status, run.error["cause"]) == (2, "input-required")
    assert said in run.error["message"]


def test_the_form_on_a_terminal(mcpprobe):
    terminal = OnTerminal(mcpprobe, "call", "ask", "question=form", *MODERN)
    steps = [
        ("age*: ", "-1"),
        ("less than the minimum", "41"),
        ("colour: ", ""),
        ("Send this?", ""),
    ]
    for shown, typed in steps:
        terminal.expect(shown)
        terminal.type(f"{typed}\n")
    assert terminal.finish() == 0
    assert '"content":{"age":41,"colour":"red"}' in "".join(terminal.screen.split())


@pytest.mark.slow
def test_a_person_may_take_longer_than_the_timeout_and_may_cancel(mcpprobe):
    terminal = OnTerminal(
        mcpprobe, "call", "echo", "--timeout=1.5", *script("respelled.py", "asks-anyway")
    )
    terminal.expect("sure: ")
    time.sleep(2)
    terminal.type("\x04")
    assert (terminal.finish(), '"action": "cancel"' in terminal.screen) == (0, True)


def test_a_task_of_the_extension(mcpprobe):
    assert mcpprobe("call", "echo", "text=asks", "--sample=Done", *TASKING).out == "Done\n"
    error = mcpprobe("call", "echo", "text=fails", "--json", *TASKING).error
    assert (error["cause"], error["evidence"]["code"]) == ("rpc-error", 7)


def test_a_task_is_cancelled_on_ctrl_c(mcpprobe):
    process = mcpprobe.start("call", "echo", "text=endless", *mcpprobe.logged(), *TASKING)
    wait_until(lambda: "tasks/get" in mcpprobe.methods())
    process.send_signal(signal.SIGINT)
    assert (mcpprobe.finish(process).status, mcpprobe.methods()[-1]) == (130, "tasks/cancel")


@pytest.mark.slow
def test_a_task_is_cancelled_at_the_timeout(mcpprobe):
    run = mcpprobe("call", "echo", "text=endless", "--timeout=2", *mcpprobe.logged(), *TASKING)
    assert (run.status, mcpprobe.methods()[-1]) == (5, "tasks/cancel")


def asking_for(**properties):
    form = json.dumps({"type": "object", "properties": properties})
    server = script("respelled.py", "asks-later")
    return ["echo", "--no-validate", "seconds:=0", f"form:={form}", *server]


def test_a_mistyped_answer_is_not_dropped(mcpprobe):
    question = asking_for(name={"type": "string"}, force={"type": "boolean", "default": True})
    run = mcpprobe("call", "--answer=name=a", "--answer=forse=false", *question)
    assert (run.status, "no field forse" in run.err) == (2, True)


def test_the_form_shows_titles(mcpprobe):
    choices = [{"const": "1", "title": "Staging"}, {"const": "2", "title": "Production"}]
    question = asking_for(to={"type": "string", "title": "Target", "oneOf": choices})
    terminal = OnTerminal(mcpprobe, "call", *question)
    for shown in ("Target", "2: Production", "to: "):
        terminal.expect(shown)
    terminal.type("2\ny\n")
    assert (terminal.finish(), '"to": "2"' in terminal.screen) == (0, True)


def asking_for_a_visit(mcpprobe):
    visit = {"mode": "url", "url": "https://host.invalid/a", "message": "Sign in"}
    asks = {"visit": {"method": "elicitation/create", "params": visit}}
    discovered = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
    result = {"resultType": "input_required", "inputRequests": asks}
    server = mcpprobe.canned({"server/discover": discovered, "tools/call": result})
    return ["call", "echo", "text=a", "--protocol", "2026-07-28", *mcpprobe.logged(), *server]


def test_a_page_to_visit_is_named(mcpprobe):
    run = mcpprobe(*asking_for_a_visit(mcpprobe))
    assert (run.status, "https://host.invalid/a" in run.err) == (2, True)


@pytest.mark.slow
def test_a_person_is_asked_whether_they_will_visit_a_page(mcpprobe):
    terminal = OnTerminal(mcpprobe, *asking_for_a_visit(mcpprobe))
    terminal.expect("Will you visit it?")
    terminal.type("n\n")
    wait_until(lambda: mcpprobe.methods().count("tools/call") == 2)
    terminal.process.terminate()
    terminal.finish()
    answers = [each.get("params", {}).get("inputResponses") for each in mcpprobe.received()]
    assert {"visit": {"action": "decline"}} in answers
