"""What each matcher holds for, what its failure says, and which ones are refused."""

from itertools import permutations
from random import Random

import pytest

from mcpprobe.model.problem import UsageError
from mcpprobe.suites.expect_loader import read_expect
from mcpprobe.suites.expectations import StepReply, failed_expectations
from mcpprobe.suites.loader import parse_tests
from mcpprobe.suites.matcher_syntax import build_matcher
from mcpprobe.suites.matchers import Members
from mcpprobe.suites.scenario import ScenarioStep
from mcpprobe.suites.yaml_nodes import read_yaml

SAVED = {"id": "a.c", "n": 2, "none": [], "data": {"$type": "string"}, "blank": ""}


def failures(expect, text):
    step = ScenarioStep("call", "t", 1, expect=read_expect(read_yaml(f"expect: {expect}")))
    failed = failed_expectations(step, StepReply({}, text, False), SAVED)
    return "\n".join(f"{each.expected} / {each.got}" for each in failed)


@pytest.mark.parametrize(
    ("expected", "good", "bad", "said"),
    [
        ("[{a: 1}]", '[{"a": 1.0, "b": 2}]', '[{"a": true}]', "json[0].a = 1 / json[0].a = true"),
        ("[1, 2]", "[1, 2]", "[1]", "2 items in json, and json[1] = 2 / 1 item"),
        ("{$unordered: [{$type: number}, 1]}", "[1, 2]", "[true, 2]", "json[0] = true"),
        ("{$unordered: [1]}", "[1]", "[1, 7]", "no partner for json[1] = 7"),
        ("[1, 2]", "[1, 2]", "[2]", "2 items in json, and json[0] = 1 / 1 item, and json[0] = 2"),
        ("[1]", "[1]", "1", "json = [1] / json = 1"),
        ("{$unordered: [[1], [2]]}", "[[2], [1]]", "[[2], [1, 1]]", "an item [1] in json"),
        ("{$includes: [1, 2]}", "[2, 1]", "[1]", "no item is left over"),
        ("a" * 300 + "b", f'"{"a" * 300}b"', f'"{"a" * 300}c"', f'= ...{"a" * 40}c"'),
        ("{$unordered: []}", "[]", "{}", "json = {}"),
        ("{$includes: [1, 1]}", "[1, 2, 1]", "[1, 2]", "only 1 such item"),
        (
            "{$includes: [{a: 1, b: 2}]}",
            '[0, {"a": 1, "b": 2, "c": 3}]',
            '[0, {"a": 5, "b": 5}, {"a": 1, "b": 3}]',
            "The nearest has json[2].b = 3 (expected json[2].b = 2)",
        ),
        ("{$matches: 007}", '"x007"', "1007", "json = 1007"),
        ("{$matches: '^${id}[$]$'}", '"a.c$"', '"abc$"', '"abc$"'),
        ("{$approx: -100}", "-100.0001", "-100.00011", '{"$approx": -100}'),
        ("{$approx: 1}", "1", "true", "json = true"),
        ("{$approx: 1e400}", "1.0000001e400", "2e400", "2e400"),
        ("{$approx: '${n}'}", "2.000001", '"2"', '{"$approx": 2}'),
        ("{$between: [1, 2.5]}", "2.5", "2.50001", "json = 2.50001"),
        ("{$between: [null, '${n}']}", "-1e400", '"1"', '{"$between": [null, 2]}'),
        ("{$between: [0, null]}", "0", "true", "json = true"),
        ("{$length: 2}", '"ab"', "[1]", "$length"),
        ("{$length: {$between: [1, null]}}", '{"a": 1}', "7", "json = 7"),
        ("{a: {$except: null}}", '{"a": 0}', "{}", "no a"),
        ("{$except: {$includes: [1]}}", "[2]", "[2, 1]", "json = [2, 1]"),
        ("{$gt: 1}", '{"$gt": 1}', "2", "$gt is no matcher. The matchers are $unordered"),
        ("{$type: integer}", "1.0", "true", "json = true"),
        ("{$type: null}", "null", "0", "json = 0"),
        ("{a: {$absent: true}}", "{}", '{"a": null}', "no json.a / json.a = null"),
        ("{errors: {}}", '{"errors": {}, "a": 1}', '{"errors": {"a": 1}}', "no json.errors.a"),
        ("{$exactly: [{a: {}}]}", '[{"a": {}}]', '[{"a": {"b": 1}}]', "no json[0].a.b"),
        ("{$exactly: {a: {$type: string}}}", '{"a": ""}', '{"a": "", "b": 1}', "no json.b"),
        ("{$$type: string}", '{"$type": "string"}', '"x"', 'json = "x"'),
        ("{$type: a, b: $$1}", '{"$type": "a", "b": "$1"}', '{"b": "$1"}', "no $type"),
        ("{$includes: ['${data}']}", '[{"$type": "string"}]', '["x"]', 'json[0] = "x"'),
        ("{a: 1}", '{"a": 1}', "Done.", "text that is JSON"),
    ],
)
def test_a_matcher_holds_and_fails(expected, good, bad, said):
    assert failures(f"{{json: {expected}}}", good) == ""
    assert said in failures(f"{{json: {expected}}}", bad)


@pytest.mark.parametrize(
    "matcher", ["$includes: '${none}'", "$matches: '${blank}'", "$approx: '${id}'"]
)
def test_a_saved_value_that_does_not_suit_fails_the_step(matcher):
    assert "a usable value for each" in failures(f"{{json: {{{matcher}}}}}", "[]")


def test_contains_names_each_text_that_is_missing():
    assert failures("{contains: [a, 007, b]}", "a b") == 'text with "007" / "a b"'


@pytest.mark.parametrize(
    ("expect", "said"),
    [
        ("json: {a: {$includes: []}}", "cannot fail"),
        ("json: {$unordered: {a: 1}}", "takes a list"),
        ("json: [{$matches: ''}]", "cannot fail"),
        ("json: {$matches: .*}", "cannot fail"),
        ("json: {$matches: (}", "not a regular expression"),
        ("json: {$matches: 5$$}", "two ways"),
        ("json: {a: {$absent: false}}", "only true"),
        ("json: {$includes: [{$absent: true}]}", "value of a member"),
        ("structured: {$absent: true}", "value of a member"),
        ("json: {$type: strng}", "Did you mean string?"),
        ("json: {$approx: true}", "takes a number"),
        ("json: {$between: [2, 1]}", "lower number first"),
        ("json: {$between: [null, null]}", "two numbers"),
        ("json: {$length: -1}", "whole number"),
        ("json: {$except: {$gt: 1}}", "is no matcher"),
        ("json: {$except: {a: [{$lenght: 0}]}}", "$lenght is no matcher"),
        ("json: {$except: {$type: string, $length: 1}}", "the only key"),
        ("json: {$length: {$except: '1'}}", "whole number"),
        ("json: {$exactly: }", "no value"),
        ("json:", "no value"),
        ("result: {$type: object}", "cannot fail"),
        ("contains: []", "cannot fail"),
        ("contains: [a, '']", "cannot fail"),
    ],
)
def test_it_is_refused_with_its_line(expect, said):
    with pytest.raises(UsageError) as refusal:
        parse_tests(f"- name: a\n  steps:\n  - call: t\n    expect:\n      {expect}", "t.yaml")
    assert refusal.value.problem.message.startswith("t.yaml, line 5: ")
    assert said in refusal.value.problem.message


def test_pairing_agrees_with_trying_every_order():
    random = Random(1)
    for _ in range(400):
        items = [{"$matches": f"[{''.join(random.sample('abcde', 2))}]"} for _ in range(4)]
        rows = random.choices("abcde", k=random.choice([4, 5]))
        can_pair = any(
            all(row in item["$matches"] for item, row in zip(items, order, strict=True))
            for order in permutations(rows, 4)
        )
        assert build_matcher({"$includes": items}, {}).holds(rows) == can_pair


def test_an_item_is_not_tried_on_every_row(monkeypatch):
    tried, holds = [], Members.holds
    monkeypatch.setattr(Members, "holds", lambda *given: tried.append(1) or holds(*given))
    matcher = build_matcher({"$unordered": [{"x": {"$approx": n}} for n in range(1000)]}, {})
    assert matcher.holds([{"x": n} for n in reversed(range(1000))])
    assert len(tried) == 1000


def test_a_saved_text_that_is_empty_does_not_pass_for_contained():
    assert "which every text contains" in failures("{contains: '${blank}'}", "anything")
