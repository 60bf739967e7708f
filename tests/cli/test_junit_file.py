"""The file of `--junit` tells how the run ended."""

import sys
from xml.etree import ElementTree

import pytest

from mcpprobe.cli.context import Invocation
from mcpprobe.cli.junit_file import run_with_junit
from mcpprobe.model.problem import ExitStatus
from mcpprobe.render.junit import JunitCase, junit_xml
from mcpprobe.render.reporter import Reporter
from mcpprobe.render.terminal import Terminal

GREEN = junit_xml("old", [JunitCase("a", "passed")])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("test missing.yaml", "usage"),
        ("fuzz", "server-exited"),
        ("doctor", "usage"),
        ("fuzz --sed 1", "usage"),
        ("fuzz --seed 1 --seed 2", "usage"),
    ],
)
def test_a_failure_replaces_the_last_report(mcpprobe, words, cause):
    (file := mcpprobe.folder / "r.xml").write_bytes(GREEN)
    run = mcpprobe(*words.split(), "--junit", "r.xml", "--", sys.executable, "-c", "exit(1)")
    suite = ElementTree.parse(file).getroot()[0]
    assert run.status
    assert (suite.get("tests"), suite.get("errors")) == ("1", "1")
    assert suite.find("*/error").get("type") == cause


@pytest.mark.parametrize("status", list(ExitStatus))
def test_only_a_run_that_passed_is_green(tmp_path, status):
    (file := tmp_path / "r.xml").write_bytes(GREEN)
    invocation = Invocation(["test"], None, Reporter(Terminal(), json=False))

    def run():
        assert b'errors="1"' in file.read_bytes()  # This is what a killed process leaves.
        invocation.render_junit = lambda: GREEN
        return status

    assert run_with_junit(str(file), invocation, run) is status
    assert b'name="passed"' in file.read_bytes()
    assert (b'errors="0"' in file.read_bytes()) == (status is ExitStatus.OK)


def test_cases_have_distinct_keys():
    cases = [JunitCase("g", name) for name in ("a", "a", "a (2)", "a")] + [JunitCase("h", "a")]
    names = [case.get("name") for case in ElementTree.fromstring(junit_xml("s", cases))[0]]
    assert names == ["a", "a (3)", "a (2)", "a (4)", "a"]


def test_a_line_that_cannot_be_parsed_replaces_only_a_report(mcpprobe):
    (tests := mcpprobe.folder / "t.yaml").write_text("- name: a")
    (report := mcpprobe.folder / "r.xml").write_bytes(GREEN)
    assert mcpprobe("test", "--junit=r.xml", "--junit", "t.yaml").status == 2
    assert tests.read_text() == "- name: a"
    assert ElementTree.parse(report).find("*/*/error").get("type") == "usage"
