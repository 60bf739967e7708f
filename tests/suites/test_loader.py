"""What a test file may say, and that the schema for editors says the same."""

import json
from importlib.resources import files

import jsonschema_rs
import pytest

from mcpprobe.model.problem import UsageError
from mcpprobe.suites import expect_loader, loader
from mcpprobe.suites.ineffective_checks import missed_members
from mcpprobe.suites.yaml_nodes import read_yaml
from mcpprobe.text.jsontext import dump
from tests.support.running import ROOT

SCHEMA = json.loads(files("mcpprobe.suites").joinpath("test-file.schema.json").read_bytes())


def step(*lines):
    return "- name: a\n  steps:\n  - call: t\n" + "".join(f"    {line}\n" for line in lines)


def fits_the_schema(text):
    return jsonschema_rs.is_valid(SCHEMA, json.loads(dump(read_yaml(text).value())))


BOMB = [f"  k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 9)}]" for n in range(30)]
REFUSED_BY_BOTH = [
    ("# nothing\n", 1, "no test"),
    ("[]", 1, "no test"),
    ("name: a", 1, "not a list"),
    ("- name: a", 1, "no steps"),
    ("- name: a\n  steps: []", 2, "one step or more"),
    ("- name: a\n  steps: [{args: {}}]", 2, "needs one of"),
    (step("read: u"), 4, "both call and read"),
    (step("expect:", "  contain: x"), 5, "Did you mean contains?"),
    (step("expect:"), 4, "cannot fail"),
    (step("expect: {}"), 4, "cannot fail"),
    (step("expect: {contains: ''}"), 4, "cannot fail"),
    (step("expect:", "  contains: # 1"), 5, "takes text"),
    (step("expect: {structured: }"), 4, "no value"),
    (step("expect: {schema: {}}"), 4, "cannot fail"),
    (step("expect: {error: yes}"), 4, "takes true"),
    (step("validate: no"), 4, "true or false"),
    (step("elicit: acept"), 4, "Did you mean accept?"),
    (step("args: [1]"), 4, "mapping"),
    (step("save: {}"), 4, "empty"),
    (step("expect: {contains: []}"), 4, "cannot fail"),
    (step("expect: {json: [{a: {$approx: x}}]}"), 4, "$approx"),
    (step("expect: {structured: {a: {$includes: []}}}"), 4, "cannot fail"),
    (step("timeout: -1"), 4, "number of seconds"),
    (step("timeout: 5s"), 4, "number of seconds"),
    (step("meta: [a]"), 4, "mapping"),
    (step() + "  skip: false", 4, "takes a reason"),
    ("setup: [{call: t}]", 1, "no test"),
    ("setup: []\ntests:\n" + step(), 1, "one step or more"),
    ("teardwn: [{call: t}]\ntests:\n" + step(), 1, "Did you mean teardown?"),
]
REFUSED_BY_LOADER = [
    ("teardown: [{read: '${a}'}]\ntests:\n" + step("save: {a: b}") + step(), 1, "No earlier step"),
    (step("call: u"), 4, "twice"),
    (step("elicit: decline", "answer: {a: 1}"), 4, "sends no answer"),
    (step() + "  - request: notifications/a", 4, "gets no reply"),
    (step() + "  - {read: a, expect: {error: true}}", 4, "Only a tool's result"),
    (step() + "  - read: ' '", 4, "read is empty"),
    (step("timeout: ${a}"), 4, "number of seconds"),
    (step("save: {a b: c}"), 4, "not a name"),
    (step("args: {[a]: 1}"), 4, "must be text"),
    (step("args: {<<: 1}"), 4, "<< takes a mapping"),
    (step("expect: {json: {$length: {$gt: 1}}}"), 4, "$gt is no matcher"),
    (step("expect: {schema: {then: {required: [a]}}}"), 4, "nothing without if"),
    (step("expect: {schema: {properties: {a: {pattern: '('}}}}"), 4, "not a regular expression"),
    (step("expect: {schema: {type: [object, string], allOf: [true]}}"), 4, "cannot fail"),
    (step("expect: {schema: {anyOf: [{required: [a]}, {}]}}"), 4, "cannot fail"),
    (step("expect: {schema: {additionalProperties: {}, if: {required: [a]}}}"), 4, "cannot fail"),
    (step("expect:", "  schema:", "    allOf:", "    - required: [a]", "    - typ: a"), 8, "type?"),
    pytest.param("#" * 1_000_001, 1, "over 1,000,000 characters", id="too long"),
    (step() + "---\n" + step(), 5, "second YAML document"),
    (step("expect: {matches: '('}"), 4, "not a regular expression"),
    (step("expect: {matches: 'a|'}"), 4, "cannot fail"),
    (step("expect: {matches: '^.*'}"), 4, "cannot fail"),
    (step("expect: {schema: {type: object, minItems: 1}}"), 4, "cannot fail"),
    (step("expect: {schema: {type: objet}}"), 4, "not valid"),
    (step("expect: {schema: {$ref: '#/no'}}"), 4, "not in this schema"),
    (step("expect:", "  schema:", "    not: {requierd: [a]}"), 6, "Did you mean required?"),
    (step("save: {a: b..c}"), 4, "needs a path"),
    (step("save: {a: b}", "args: {x: '${a}'}"), 5, "No earlier step"),
    (step("save: {a: b}") + step("args: {x: '${a}'}"), 8, "No earlier step"),
    (step("save: {note: b}") + "  - read: ${not}", 5, "Did you mean note?"),
    (step("args: {x: '${a'}"), 4, "never closed"),
    (step("args: {x: .nan}"), 4, "not a number"),
    (step("args: !!python/object/apply:os.getcwd []"), 4, "not allowed"),
    (step("args: &a {x: *a}"), 4, "No anchor"),
    (step("args:", "  k0: &k0 x", *BOMB), 11, "aliases stand for"),
    (step("args: " + "[" * 500), 4, "levels deep"),
    (step("args: {x: \0}"), 4, "U+0000"),
    ("- name: a\n\tsteps: []", 2, "not YAML"),
    (step("sample: " + "é" * 50, "args: {x: \0}", *["# more"] * 9), 5, "U+0000"),
    ("- name: [a", 1, "not YAML"),
    (step("args: {a: [?x]}"), 4, "needs quotes"),
    ("%YAML 1.3\n---\n" + step(), 1, "not YAML"),
    (step("sample: ééé😀", "expect:", "  contains: Made issue #42"), 6, "#42 for a comment"),
    (step(r'sample: "\ud83d\ude00"', "args:", "  to: the #general room"), 6, "for a comment"),
    (step("args:", "  colour: #fff", "  size: 1"), 5, "#fff for a comment"),
    (step("args:", "  tags:", "  - #a"), 6, "#a for a comment"),
    (step("expect:", "  text: #42"), 5, "#42 for a comment"),
    (step("expect:", r"  matches: ^5 \$$"), 5, "two ways"),
    (step("expect:", r"  matches: (5\$$|none)"), 5, "two ways"),
    (step("expect:", "  matches: 5$$"), 5, "two ways"),
    (step("save: {n: a}") + r"  - {call: t, expect: {matches: '\${n}'}}", 5, "two ways"),
]


@pytest.mark.parametrize(("text", "line", "said"), REFUSED_BY_BOTH + REFUSED_BY_LOADER)
def test_it_is_refused_with_its_line(text, line, said):
    with pytest.raises(UsageError) as refusal:
        loader.parse_tests(text, "t.yaml")
    assert refusal.value.problem.message.startswith(f"t.yaml, line {line}: ")
    assert said in refusal.value.problem.message


@pytest.mark.parametrize("text", [text for text, _, _ in REFUSED_BY_BOTH])
def test_the_schema_refuses_the_same_shapes(text):
    assert not fits_the_schema(text)


@pytest.mark.parametrize(
    "text",
    [
        (ROOT / "tests/fixtures/test-file-1.yaml").read_text(),
        (ROOT / "examples/notes.yaml").read_text(),
        step("expect: {contains: [a, 1], json: {$type: x, a: {$type: null}, b: {$absent: true}}}"),
        (ROOT / "examples/expenses.yaml").read_text().replace("${ADMIN_TOKEN}", "a"),
        step("validate: false #why", "sample: 'a' #why", "args: #why", "  a: hi # why"),
        step(r"expect: {matches: '\$$5|[$]$|\$$$'}"),
        "---\n" + step("expect: {text: '', matches: '^$', error: false}") + "---\n",
        step("save: {n: a}") + "  - {call: t, expect: {schema: {minProperties: '${n}'}}}",
    ],
)
def test_the_loader_and_the_schema_accept_valid_files(text):
    assert loader.parse_tests(text, "t.yaml")
    assert fits_the_schema(text.removesuffix("---\n"))


def test_any_comment_may_follow_a_name():
    [test] = loader.parse_tests("- name: a\n  steps:\n  - call: t #why", "t.yaml")
    assert test.steps[0].subject == "t"


def test_the_loader_and_the_schema_know_the_same_keys():
    keys = {
        name: tuple(part["properties"])
        for name, part in SCHEMA["definitions"].items()
        if name in ("file", "test", "step", "expect")
    }
    assert keys == {
        "file": loader.FILE_KEYS,
        "test": loader.TEST_KEYS,
        "step": loader.STEP_KEYS,
        "expect": expect_loader.EXPECT_KEYS,
    }


def test_scalars_follow_yaml_1_2_and_keep_their_digits():
    read = read_yaml("[NO, 2026-01-31, 1:30, 1_0, 1.10, 1e400, 010, 0, -.5, 0x1F, ~, !!str 1]")
    assert dump(read.value()) == (
        '["NO", "2026-01-31", "1:30", "1_0", 1.10, 1e400, 10, 0, -0.5, 31, null, "1"]'
    )


def test_a_file_from_windows_reads_the_same(tmp_path):
    text = step("expect:", "  text: |", "    a", "    b", "  contains: 007")
    (tmp_path / "t.YML").write_text(text, "utf-8-sig", newline="\r\n")
    [test] = loader.load_tests([str(tmp_path), str(tmp_path / "t.YML")])
    assert test.steps[0].expect == {"text": ("a\nb\n", 5), "contains": ("007", 8)}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        pytest.param("a: 1\t# one", {"a": 1}, id="a tab before a comment"),
        pytest.param("|\n  \n    x\n", "\nx\n", id="a blank, indented first line"),
        pytest.param("[&a 1, *a, &a 2, *a]", [1, 1, 2, 2], id="an anchor's name used again"),
        pytest.param("[&a {x: 1, y: 1}, {y: 2, <<: *a}]", [{"x": 1, "y": 1}, {"x": 1, "y": 2}]),
    ],
)
def test_valid_yaml_is_read(text, value):
    assert read_yaml(text).value() == value


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (json.dumps({"😀": ["😀", 1]}, indent="\t"), {"😀": ["😀", 1]}),
        ("[&x.y 1, *x.y]", [1, 1]),
        ("a: &x:y b", {"a": "b"}),
        ("[:y]", [":y"]),
        ("{a:}", {"a:": None}),
        ("a: x\u2028y", {"a": "x\u2028y"}),
    ],
)
def test_what_only_the_first_parser_took_reads_as_it_did(text, value):
    assert read_yaml(text).value() == value


@pytest.mark.parametrize(
    ("schema", "missed"),
    [
        ({"properties": {"content": {}, "temp": {}}}, ["temp"]),
        ({"$ref": "#/$defs/a", "$defs": {"a": {"properties": {"wind": {}}}}}, ["wind"]),
        ({"not": {"required": ["temp"]}}, ["temp"]),
        ({"not": {"required": ["wind"]}}, []),
        ({"properties": {"isError": {"const": False}}}, []),
        ({"properties": {"structuredContent": {"properties": {"temp": {}}}}}, []),
    ],
)
def test_a_schema_for_the_wrong_level_is_found(schema, missed):
    assert missed_members(schema, {"content": [], "structuredContent": {"temp": 1}}) == missed


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("- name: a\n\xa0 steps: []", "no-break space"),
        (step("args: {a: ${b}}"), "in quotes"),
        (step("args: {a: 1,", "expect: {text: a}", "save: {b: c}"), "from line 4"),
    ],
)
def test_broken_yaml_gets_a_hint(text, hint):
    with pytest.raises(UsageError) as refusal:
        loader.parse_tests(text, "t.yaml")
    assert hint in refusal.value.problem.hint
