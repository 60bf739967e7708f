import re
from itertools import islice
from random import Random

import jsonschema_rs
import pytest

from mcpprobe.fuzz.argument_plan import ArgumentPlan, NoArguments

TREE = {"type": "object", "properties": {"kids": {"type": "array", "items": {"$ref": "#/$defs/t"}}}}
TERM = {"$ref": "#/$defs/sum"}
SUM = {"type": "object", "properties": {"a": TERM, "b": TERM}, "required": ["a", "b"]}
DEFS = {"t": TREE, "sum": {"anyOf": [SUM, {"type": "integer"}]}}


def values(own, name="x"):
    schema = {"type": "object", "properties": {name: own}, "required": [name], "$defs": DEFS}
    plan = ArgumentPlan(schema, Random(1))
    made = [*plan.boundaries(), *islice(plan.generated(), 30)]
    assert all(map(jsonschema_rs.validator_for(schema, validate_formats=True).is_valid, made))
    return [each[name] for each in made]


@pytest.mark.parametrize(
    ("own", "wanted"),
    [
        ({"type": "integer", "minimum": -77, "maximum": 9999}, [-77, 0, 9999]),
        ({"type": "integer", "exclusiveMaximum": 600, "multipleOf": 3}, [597]),
        ({"type": "number", "exclusiveMinimum": 0}, [5e-324, 2**63]),
        ({"enum": list(range(500))}, list(range(500))),
        ({"type": ["string", "null"], "maxLength": 77}, ["", None, "é", "a" * 77]),
        ({"type": "string"}, ["é" * 200, "a,,b", "a=b=c"]),
        ({"type": "array", "items": {"const": 1}, "maxItems": 9}, [[], [1] * 9]),
        ({"prefixItems": [{"const": 1}, {"type": "boolean"}], "items": False}, [[1, True]]),
        ({"type": "object", "additionalProperties": {"type": "integer"}}, [{}, {"abc": 0}]),
        ({"type": "string", "format": "date"}, ["2024-02-29"]),
        ({"type": "string", "pattern": r"^[A-Z]{2}\.json$"}, ["AA.json"]),
        ({"$ref": "#/$defs/t"}, [{}, {"kids": [{"kids": []}]}]),
        ({"$ref": "#/$defs/sum"}, [0]),
    ],
)
def test_boundaries(own, wanted):
    made = values(own)
    assert [each for each in wanted if each not in made] == []


@pytest.mark.parametrize("name", ["x", "baseUrl", "host", "command", "path"])
@pytest.mark.parametrize("more", [{}, {"format": "uri"}, {"format": "email"}, {"pattern": "^.+$"}])
def test_values_name_nothing_real(name, more):
    own = {"type": "string", "default": "/real", "examples": ["real.org"]} | more
    for text in values(own, name):
        rest = re.sub(r"(?i)(^\w+://)?[\w.-]*\.invalid", "a", text)
        assert not re.search(r"real|^[/\\~]|\.\.|://|\w\.[a-z]{2}|[`$;|]", rest), text


@pytest.mark.parametrize(
    ("own", "why"),
    [
        ({"type": "string", "pattern": "^/srv/"}, "no harmless value was found that fits x"),
        ({"$ref": "#"}, "fits x"),
        ({"type": "whole"}, "its schema is invalid"),
    ],
)
def test_a_tool_for_which_no_arguments_are_found(own, why):
    with pytest.raises(NoArguments, match=why):
        values(own)


@pytest.mark.parametrize(
    ("name", "own", "tool_description"),
    [
        ("repoName", {"type": "string"}, ""),
        ("repo", {"type": "string", "pattern": r"^[\w.-]+/[\w.-]+$"}, ""),
        ("x", {"type": "string", "description": "As owner/name"}, ""),
        ("x", {"anyOf": [{"type": "string"}], "description": "The host to ping"}, ""),
        ("x", {"type": "array", "items": {"type": "string"}, "description": "URLs"}, ""),
        ("source", {"type": "string"}, "Packs it.\nArgs:\n  source: a GitHub project"),
    ],
)
def test_an_address_cannot_resolve(name, own, tool_description):
    schema = {"properties": {name: own, "n": {"type": "integer"}}, "required": [name]}
    plan = ArgumentPlan(schema, Random(1), None, tool_description)
    made = [each[name] for each in [*plan.boundaries(), *islice(plan.generated(), 30)]]
    texts = [text for each in made for text in (each if isinstance(each, list) else [each]) if text]
    assert texts
    assert [t for t in texts if not re.match(r"(?i)(\w+://)?[\w.-]+\.invalid([:/]|$)", t)] == []


def test_members_that_depend_on_each_other():
    members = {"a": {"type": "integer"}, "b": {"type": "boolean"}, "c": {"type": "string"}}
    schema = {"properties": members, "dependentRequired": {"a": ["b"]}}
    assert any(each.get("a") == 2**63 for each in ArgumentPlan(schema, Random(1)).boundaries())


def test_an_object_has_only_the_keys_of_its_own_schema():
    objects = {key: {"type": "object", "properties": {key: {"type": "integer"}}} for key in "abc"}
    plan = ArgumentPlan({"type": "object", "properties": objects}, Random(1))
    made = list(islice(plan.generated(), 200))
    assert len(made) == 200
    assert all(set(inner) <= {key} for arguments in made for key, inner in arguments.items())
