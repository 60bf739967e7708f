import os
import signal
import subprocess

import psutil
import pytest

from mcpprobe.schema import validate, worker
from mcpprobe.schema.validate import (
    TooCostly,
    Validator,
    is_known_invalid,
    schema_fault,
    violations,
)
from mcpprobe.text.jsontext import parse
from tests.support import costly
from tests.support.costly import STRING, record, ref
from tests.support.running import wait_until

# Each text backtracks for a while, and then fits.
SLOW = {"items": {"pattern": r"^(?:(a|aa)+(?!b)$|a+!)"}}, ["a" * 22 + "!"] * 50_000


@pytest.mark.parametrize("force_subprocess", [{}, {"unevaluatedItems": True}])
@pytest.mark.parametrize(
    ("schema", "value", "fits"),
    [
        ('{"type": "integer"}', "18014398509481985.25", False),
        ('{"type": "integer"}', "1e400", True),
        ('{"exclusiveMinimum": 0}', "1e-400", True),
        ('{"maximum": 0.1}', "0.10000000000000000001", False),
        ('{"maximum": 1e400}', "2e400", False),
        ('{"enum": [1.10]}', "1.1", True),
        ('{"multipleOf": 0.01}', "19.990", True),
        ('{"maximum": 5}', "1e999999999999", False),
    ],
)
def test_numbers_are_judged_by_their_digits(schema, value, fits, force_subprocess):
    assert (violations(parse(value), parse(schema) | force_subprocess) == []) == fits


@pytest.mark.slow
@pytest.mark.parametrize(("build", "size"), [(costly.filters, 30), (costly.chain, 60)])
def test_a_verdict_is_given_where_the_reasons_would_multiply(build, size, monkeypatch):
    monkeypatch.setattr(validate, "MOST_MEGABYTES", 100)
    schema, right = build(size, "text")
    validator = Validator(schema)
    assert validator.violations(right) == []
    assert validator.violations(build(size, 5)[1])
    assert validator.violations(right) == []


def test_ordinary_schemas_need_no_process(monkeypatch):
    monkeypatch.delattr(subprocess, "Popen")
    tree = record(name={"pattern": "^[a-z]+$"}, children={"items": {"$ref": "#"}})
    assert violations({"children": [{"children": [{"name": "a"}] * 50}]}, tree) == []
    assert violations(*reversed(costly.filters(2, "text"))) == []
    [fault] = violations({"a": [1]}, record(a={"items": STRING}))
    assert fault == 'a[0]: 1 is not of type "string"'


def test_one_process_serves_every_value_and_ends_with_its_validator():
    before = psutil.Process().children()
    validator = Validator({"items": {"pattern": r"^(?!\.)\S+@"}})
    assert validator.violations(["a@b"]) == []
    [process] = set(psutil.Process().children()) - set(before)
    assert [each[:4] for each in validator.violations([".a@b", "a@b", ""])] == ["[0]:", "[2]:"]
    assert process.is_running()
    del validator
    assert not process.is_running()


def test_a_pattern_that_gives_up_is_no_mismatch():
    schema, value = costly.backtracking(60)
    for each in (schema, {"anyOf": [schema, STRING]}):
        with pytest.raises(TooCostly):
            violations(value, each)
    assert not is_known_invalid(value, schema)


def test_time_is_bounded(monkeypatch):
    monkeypatch.setattr(validate, "MOST_SECONDS", 0.2)
    with pytest.raises(TooCostly, match=r"0\.2 s"):
        violations(SLOW[1], SLOW[0])


@pytest.mark.slow
@pytest.mark.parametrize("length", [990, 30_000])
def test_a_long_chain_of_references_does_not_crash(length):
    links = {str(n): ref(n + 1) for n in range(length)} | {str(length): STRING}
    assert not is_known_invalid("text", ref(0) | {"$defs": links})


def test_running_out_of_memory_keeps_the_first_reason(monkeypatch):
    monkeypatch.setenv("RUST_BACKTRACE", "1")
    monkeypatch.setattr(validate, "MOST_MEGABYTES", 100)
    rows = [{"a": 1, "n": n} for n in range(200_000)]
    assert violations(rows, {"items": record(a=STRING)})[0].startswith("[0].a: 1 is not")


def test_a_fault_deep_in_a_schema_is_still_reported():
    schema = {"type": 5}
    assert schema_fault(schema)[0] == ("type",)
    for _ in range(100):
        schema = {"items": schema}
    assert schema_fault(schema)[0] == ()


def test_a_broken_schema_judges_nothing():
    for schema in ({"type": "text"}, ref("absent"), {"pattern": "("}):
        assert violations(1, schema, otherwise=["unknown"]) == ["unknown"]


def workers_of(pid):
    # Another child may exit while it is read, which process_iter allows for.
    return [
        each
        for each in psutil.process_iter(["ppid", "cmdline"])
        if each.info["ppid"] == pid and worker.__file__ in (each.info["cmdline"] or [])
    ]


@pytest.mark.slow
def test_an_interrupt_ends_the_check_and_calls_nothing(mcpprobe):
    schema, value = SLOW
    tool = {"name": "t", "inputSchema": record(x=schema)}
    (mcpprobe.folder / "x").write_text(str(value).replace("'", '"'))
    server = mcpprobe.canned({"tools/list": {"tools": [tool]}})
    process = mcpprobe.start("call", "t", "x@=x", *mcpprobe.logged(), *server)
    [checker] = wait_until(lambda: workers_of(process.pid))
    wait_until(lambda: checker.cpu_times().user > 0.2)  # It is at work, and past its start.
    os.kill(process.pid, signal.SIGINT)
    assert mcpprobe.finish(process).status == 130
    assert "tools/call" not in mcpprobe.methods()
    assert not checker.is_running()
