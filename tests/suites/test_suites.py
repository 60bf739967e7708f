"""mcpprobe test, against servers. The docs' tests run examples/notes.yaml."""

import json
import shlex
from xml.etree import ElementTree

import pytest

from tests.support.running import ROOT, script

PARROT = script("parrot.py")
FIXTURE = ROOT / "tests/fixtures/test-file-1.yaml"
FAILING = {
    "{call: echo, args: {a: 1}, expect: {structured: {a: true}}}": "structuredContent.a = 1",
    "{call: echo, args: {a: 1}, expect: {structured: {a: '1'}}}": "structuredContent.a = 1",
    "{call: echo, args: {a: [1, 2]}, expect: {structured: {a: [1]}}}": "a[1] = 2",
    "{call: echo, expect: {structured: {a: null}}}": "no a in {}",
    "{call: echo, expect: {contains: x}}": 'text with "x"',
    "{call: echo, expect: {matches: x+}}": "matches x+",
    "{call: echo, expect: {schema: {required: [x]}}}": "fits the schema",
    "{call: echo, expect: {error: true}}": "expected a tool error",
    "{call: echo, save: {a: structuredContnt.a}}": "Did you mean structuredContent?",
    "{call: refuse}": "got a tool error",
    "{call: break}": "-32601",
    "{call: break, expect: {error: true}}": "got JSON-RPC error -32601",
    "{call: ecko, expect: {error: true}}": "Did you mean echo?",
    "{call: ecko, validate: false, expect: {error: -32601}}": "Did you mean echo?",
    "{prompt: gret, validate: false}": "Did you mean greet?",
    "{call: echo, args: {a: x}, expect: {schema: {properties: {a: {type: number}}}}}": "no a at",
    "{call: echo, answer: {sure: true}}": "a form that asks for sure",
    "{prompt: greet, answer: {sure: true, why: x}}": "a form without it",
    "{prompt: greet, elicit: decline}, {call: echo, elicit: decline}": "a question to decline",
    "{call: echo, sample: ''}": "a sampling request",
    "{call: misfit}": "refuse this one",
    "{request: tools/call, args: {name: misfit, arguments: {}}}": "refuse this one",
    "{call: die}": "out of crackers",
}


def write(mcpprobe, *steps):
    tests = "".join(f"- name: t{n}\n  steps: [{step}]\n" for n, step in enumerate(steps))
    (mcpprobe.folder / "t.yaml").write_text(tests, "utf-8")
    return "t.yaml"


def test_a_stored_file_passes(mcpprobe):
    run = mcpprobe("test", FIXTURE, *PARROT)
    assert (run.status, run.err) == (0, ""), run.out
    assert run.out.endswith("2 passed, 0 failed.\nNo test called refuse, break, die, misfit.\n")


def test_a_mistake_in_a_step_is_shown_without_its_cause(mcpprobe):
    run = mcpprobe("test", write(mcpprobe, "{call: ecko}"), *PARROT)
    assert run.status == 1
    assert "Did you mean echo?" in run.out
    assert "(usage)" not in run.out


def test_each_kind_of_failure_fails_its_own_test(mcpprobe):
    file = write(mcpprobe, *FAILING, "{call: echo}")
    run = mcpprobe("test", file, "--json", "--junit", "t.xml", *PARROT)
    *failed, last = run.json["tests"]
    assert (run.status, last["status"]) == (1, "passed")
    for test, said in zip(failed, FAILING.values(), strict=True):
        assert said in test["problems"][0]["message"]
    suite = ElementTree.parse(mcpprobe.folder / "t.xml").find("testsuite")
    assert suite.get("failures") == str(len(FAILING))


def test_a_failure_shows_where_what_and_the_stderr_of_its_step(mcpprobe):
    file = write(mcpprobe, "{call: refuse, expect: {error: true}}, {call: echo, expect: {text: x}}")
    out = mcpprobe("test", file, *PARROT).out
    assert 'FAIL  t0\n  t.yaml:2, step 2: call echo\n  expected  "x"\n  got       "{}"\n' in out
    assert "    calling echo\n" in out


def test_the_line_repeats_the_call(mcpprobe):
    args = """{a: "it's $(x)\\n", n: '7', m: 1.10, o: {p: [é]}, key: red1, i: 9fceb02d0ae598e9}"""
    file = write(mcpprobe, f"{{call: echo, args: {args}, expect: {{text: x}}}}")
    [problem] = mcpprobe("test", file, "--json", *PARROT).json["tests"][0]["problems"]
    again = mcpprobe(*shlex.split(problem["command"])[1:])
    assert "***" not in problem["command"]
    assert again.out.strip() == json.loads(problem["got"])


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_no_report_holds_a_secret(mcpprobe, form):
    file = write(mcpprobe, "{call: refuse, args: {password: tr0ub4dor-horse, a: k3y-9f8e7d6c5b4a}}")
    run = mcpprobe("test", file, *form, "--junit", "t.xml", "-eAPI_KEY=k3y-9f8e7d6c5b4a", *PARROT)
    everything = run.out + run.err + (mcpprobe.folder / "t.xml").read_text()
    assert "mcpprobe call refuse" in everything
    assert "tr0ub4dor" not in everything
    assert "9f8e7d" not in everything


def test_a_root_need_not_be_asked_for(mcpprobe):
    assert mcpprobe("test", write(mcpprobe, "{call: echo}"), "--root", ".", *PARROT).status == 0


def test_k_picks_by_name(mcpprobe):
    assert mcpprobe("test", FIXTURE, "-k", "OTHER", "--json", *PARROT).json["summary"]["tests"] == 1
    assert mcpprobe("test", FIXTURE, "-k", "nothing", *PARROT).status == 2


def test_a_run_needs_tests_and_a_server(mcpprobe):
    assert mcpprobe("test", "home", *PARROT).status == 2
    assert mcpprobe("test", FIXTURE).status == 2
    assert mcpprobe("test", FIXTURE, "--json", "--", "./none").error["cause"] == "command-not-found"
