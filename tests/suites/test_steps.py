"""Setup, teardown, skip, variables, and a step's timeout and meta."""

import json
import signal
from xml.etree import ElementTree

import pytest

from tests.support.running import script, wait_until

SERVER = script("parrot.py")


def run_file(mcpprobe, text, *options, **keywords):
    (mcpprobe.folder / "t.yaml").write_text(text, "utf-8")
    return mcpprobe("test", "t.yaml", "--junit", "t.xml", *options, *SERVER, **keywords)


def places(test):
    return [(each["phase"], each["step"], each["cause"]) for each in test["problems"]]


def test_teardown_follows_every_ending_and_hides_no_failure(mcpprobe):
    text = """
    setup: [{call: echo, args: {id: 7}, save: {id: structuredContent.id}}]
    teardown:
      - {call: refuse}
      - {call: echo, args: {id: "${id}"}, expect: {text: x}}
    tests:
      - {name: passes, steps: [{call: echo}]}
      - {name: fails, steps: [{call: break}, {call: die}]}
      - {name: dies, steps: [{call: die}]}
      - {name: hangs, steps: [{request: hang, timeout: 0.2}]}
    """
    run = run_file(mcpprobe, text, "--json")
    teardown = [("teardown", number, "unexpected-result") for number in (1, 2)]
    firsts = [[("steps", 1, cause)] for cause in ("rpc-error", "server-exited", "timeout")]
    assert [places(test) for test in run.json["tests"]] == [
        first + teardown for first in [[], *firsts]
    ]
    assert all("id:=7" in test["problems"][-1]["command"] for test in run.json["tests"])
    assert "--timeout 0.2" in run.json["tests"][-1]["problems"][0]["command"]


def test_after_a_failed_setup_the_teardown_uses_what_was_saved(mcpprobe):
    text = """
    setup:
      - {call: refuse, args: {id: 7}, save: {a: structuredContent.id}}
      - {call: echo, save: {b: structuredContent}}
    teardown:
      - {call: echo, args: "${b}"}
      - {call: refuse, args: {id: "${a}"}}
    tests: [{name: t, steps: [{call: die}]}]
    """
    out = run_file(mcpprobe, text).out
    assert out.index("setup step 1") < out.index("not sent") < out.index("teardown step 2")
    assert "call die" not in out


def test_skipped_tests_are_no_passes(mcpprobe):
    text = "- {name: one, steps: [{call: echo}]}\n- {name: two, skip: later, steps: [{call: die}]}"
    run = run_file(mcpprobe, text, "--json")
    assert (run.status, run.json["summary"]["passed"], run.json["summary"]["skipped"]) == (0, 1, 1)
    assert run.json["tests"][1].items() >= {"status": "skipped", "reason": "later"}.items()
    run = run_file(mcpprobe, text, "-k", "two")
    assert (run.status, "nothing was tested" in run.out) == (2, True)
    suite = ElementTree.parse(mcpprobe.folder / "t.xml").find("testsuite")
    assert (suite.get("skipped"), suite.get("errors")) == ("1", "1")


@pytest.mark.parametrize("form", [["-v"], ["--json"]])
def test_a_credential_is_masked_from_the_first_test_on(mcpprobe, form):
    text = """
    - name: shown
      steps: [{call: refuse, args: {a: "${API_TOKEN}", b: "${B}", c: "${C}", d: "${CITY}"}}]
    - {name: passed, steps: [{call: echo, meta: {password: "${C}"}}]}
    """
    given = ["--var=API_TOKEN", "--var=B=ghp_a1B2c3D4e5F6", "--var=C=marmalade", "--var=CITY=Oslo"]
    run = run_file(mcpprobe, text, *given, *form, env={"API_TOKEN": "swordfish"})
    everything = run.out + run.err + (mcpprobe.folder / "t.xml").read_text()
    assert "d=Oslo" in everything
    assert not [each for each in ("swordfish", "a1B2c3", "marmalade") if each in everything]


def test_a_file_reads_only_the_variables_that_are_given(mcpprobe):
    text = "- {name: t, steps: [{read: '${PLACE}'}]}"
    unknown = run_file(mcpprobe, text, env={"PLACE": "a://b"})
    assert (unknown.status, "--var PLACE" in unknown.err) == (2, True)
    unset = run_file(mcpprobe, text, "--var", "PLACE")
    assert (unset.status, "not set" in unset.err) == (2, True)


def test_meta_is_sent_and_a_variable_takes_its_parameters_type(mcpprobe):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}, "s": {"type": "string"}}}
    results = {
        "tools/list": {"tools": [{"name": "t", "inputSchema": schema}]},
        "tools/call": {"content": []},
        "ping": {},
    }
    meta = {"a.b/c": "${N}"}
    steps = [{"call": "t", "args": {"n": "${N}", "s": "${N}"}}, {"request": "ping"}]
    tests = [{"name": "t", "steps": [step | {"meta": meta} for step in steps]}]
    (mcpprobe.folder / "t.yaml").write_text(json.dumps(tests))
    run = mcpprobe("test", "t.yaml", "--var", "N=5", *mcpprobe.logged(), *mcpprobe.canned(results))
    assert run.status == 0, run.out
    call, ping = (each["params"] for each in mcpprobe.received()[-3:-1])
    assert call["arguments"] == {"n": 5, "s": "5"}
    assert call["_meta"]["a.b/c"] == ping["_meta"]["a.b/c"] == "5"


def test_a_crash_is_no_refusal_unless_the_step_expects_its_text(mcpprobe):
    crash = {"isError": True, "content": [{"type": "text", "text": "list index out of range"}]}
    tools = {"tools": [{"name": "t", "inputSchema": {"type": "object"}}]}
    (mcpprobe.folder / "t.yaml").write_text("""
    - {name: bare, steps: [{call: t, expect: {error: true}}]}
    - {name: raw, steps: [{request: tools/call, args: {name: t}, expect: {error: true}}]}
    - {name: meant, steps: [{call: t, expect: {error: true, contains: out of range}}]}
    """)
    server = mcpprobe.canned({"tools/list": tools, "tools/call": crash})
    tests = mcpprobe("test", "t.yaml", "--json", *server).json["tests"]
    assert [test["status"] for test in tests] == ["failed", "failed", "passed"]
    assert "uncaught-exception" in tests[0]["problems"][0]["got"]


def test_a_prompt_gets_a_saved_number_as_text(mcpprobe):
    results = {
        "ping": {"id": 7},
        "prompts/list": {"prompts": [{"name": "p", "arguments": [{"name": "id"}]}]},
        "prompts/get": {"messages": []},
    }
    steps = '[{request: ping, save: {id: id}}, {prompt: p, args: {id: "${id}"}}]'
    (mcpprobe.folder / "t.yaml").write_text(f"- {{name: a, steps: {steps}}}")
    assert mcpprobe("test", "t.yaml", *mcpprobe.logged(), *mcpprobe.canned(results)).status == 0
    [sent] = [each for each in mcpprobe.received() if each.get("method") == "prompts/get"]
    assert sent["params"]["arguments"] == {"id": "7"}


@pytest.mark.parametrize(
    ("options", "server", "untested"),
    [
        ([], script("exemplary.py"), "2026-07-28"),
        (["--protocol", "2025-11-25"], script("exemplary.py"), None),
        ([], SERVER, None),
    ],
)
def test_the_summary_names_a_newer_revision_that_was_not_tested(
    mcpprobe, options, server, untested
):
    (mcpprobe.folder / "t.yaml").write_text("- {name: a, steps: [{request: tools/list}]}")
    report = mcpprobe("test", "t.yaml", "--json", *options, *server).json
    assert report["tests"][0]["protocol"] == "2025-11-25"
    assert report["summary"]["untestedProtocol"] == untested


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "teardown", "is_complete"),
    [
        ("{request: hang}", "{call: echo}", True),
        ("{call: block}", "{call: echo}", True),
        ("{request: hang}", "{request: hang}", False),
    ],
)
def test_ctrl_c_runs_the_teardown_or_says_what_is_left(mcpprobe, step, teardown, is_complete):
    tests = f"[{{name: a, steps: [{step}, {{call: die}}]}}]"
    (mcpprobe.folder / "t.yaml").write_text(f"teardown: [{teardown}]\ntests: {tests}")
    trace = mcpprobe.folder / "trace"
    process = mcpprobe.start("test", "t.yaml", "--trace-file", trace, *script("parrot.py", "block"))
    wait_until(lambda: trace.exists() and '"id": 3' in trace.read_text())
    process.send_signal(signal.SIGINT)
    run = mcpprobe.finish(process)
    assert (run.status, "teardown-incomplete" not in run.err) == (130, is_complete)
    assert ("calling echo" in trace.read_text()) == is_complete
    assert "calling die" not in trace.read_text()


@pytest.mark.slow
def test_ctrl_c_during_a_teardown_repeats_no_step_and_keeps_the_failure(mcpprobe):
    (mcpprobe.folder / "t.yaml").write_text("""
    teardown: [{request: hang, timeout: 2}, {call: echo}]
    tests: [{name: a, steps: [{call: refuse}]}]
    """)
    trace = mcpprobe.folder / "trace"
    process = mcpprobe.start("test", "t.yaml", "--trace-file", trace, *SERVER)
    wait_until(lambda: trace.exists() and '"hang"' in trace.read_text())
    process.send_signal(signal.SIGINT)
    run = mcpprobe.finish(process)
    assert (run.status, "step 1: call refuse" in run.out) == (130, True)
    assert (trace.read_text().count('"hang"'), "calling echo" in trace.read_text()) == (1, True)
