import copy
import json
import random
from collections import Counter

import jsonschema_rs
import pytest

from mcpprobe.diff.change import Impact
from mcpprobe.diff.constraints import Direction
from mcpprobe.diff.schemas import compare_schemas
from mcpprobe.schema.references import subschemas

STRING, INTEGER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}
FREE = {"type": "object", "additionalProperties": True}
PAIR = {"type": "array", "prefixItems": [INTEGER, INTEGER], "minItems": 2, "maxItems": 2}
SAFE = INTEGER | {"minimum": 1 - 2**53, "maximum": 2**53 - 1}


def obj(*required, closed=False, **properties):
    rest = {"additionalProperties": False} if closed else {}
    return {"type": "object", "properties": properties, "required": list(required), **rest}


def tree(value):
    node = obj(value=value, children={"type": "array", "items": {"$ref": "#/$defs/node"}})
    return {"$ref": "#/$defs/node", "$defs": {"node": node}}


def pet(kind, **properties):
    return obj("kind", kind={"const": kind}, **properties)


def described_twice(inner):
    return {"description": "outer", "$ref": "#/$defs/a", "$defs": {"a": {"description": inner}}}


def constants(*descriptions):
    return {"oneOf": [{"const": n, "description": each} for n, each in enumerate(descriptions)]}


def level(old, new, direction):
    changes = compare_schemas(old, new, direction, "")
    return max((change.level for change in changes), default=None)


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        (INTEGER, {"type": "number"}),
        (STRING, {"anyOf": [STRING, NULL]}),
        (STRING, {}),
        ({"enum": ["a"]}, {"enum": ["b", "a"]}),
        ({"const": 1}, INTEGER),
        ({"enum": ["a", "b"]}, {**STRING, "minLength": 1}),
        ({"const": 1}, {"enum": [1, True]}),
        ({**INTEGER, "exclusiveMinimum": 0}, {**INTEGER, "minimum": 0}),
        ({**STRING, "maxLength": 5}, STRING),
        ({**STRING, "pattern": "a"}, STRING),
        ({**INTEGER, "multipleOf": 4}, {**INTEGER, "multipleOf": 2}),
        ({"items": INTEGER, "uniqueItems": True}, {"items": {"type": "number"}}),
        (obj("a", a=STRING), obj(a=STRING)),
        (obj(closed=True), FREE),
        (obj(a=INTEGER), {"type": "object"}),
        (PAIR, {"type": "array", "items": INTEGER}),
        (PAIR, PAIR | {"prefixItems": [INTEGER, {"type": "number"}]}),
        ({"items": [STRING], "additionalItems": False}, {"items": STRING}),
        ({"propertyNames": {"enum": ["a"]}}, {"propertyNames": STRING}),
        (SAFE, INTEGER | {"maximum": 2**63}),
        ({"additionalProperties": STRING}, {}),
        (obj(a=obj(b=INTEGER)), obj(a=obj(b={"type": ["integer", "null"]}))),
        (tree(INTEGER), tree({"type": "number"})),
        ({"oneOf": [pet("cat"), pet("dog")]}, {"oneOf": [pet("eel"), pet("dog"), pet("cat")]}),
    ],
)
def test_inputs_and_outputs_mirror_each_other(narrow, wide):
    assert level(narrow, wide, Direction.INPUT) is Impact.COMPATIBLE
    assert level(wide, narrow, Direction.INPUT) is Impact.BREAKING
    assert level(narrow, wide, Direction.OUTPUT) is Impact.BREAKING
    assert level(wide, narrow, Direction.OUTPUT) is Impact.COMPATIBLE


@pytest.mark.parametrize(
    ("old", "new", "as_input", "as_output"),
    [
        (obj(), obj(a=STRING), "compatible", "compatible"),
        (obj(closed=True), obj(closed=True, a=STRING), "compatible", "breaking"),
        (FREE, obj(a=STRING), "breaking", "compatible"),
        (obj(a=STRING), obj(closed=True, a=STRING), "compatible", "compatible"),
        (
            obj(a=STRING),
            obj(a=STRING) | {"unevaluatedProperties": False},
            "compatible",
            "compatible",
        ),
        (obj(closed=True, a=STRING), obj(a=STRING), "compatible", "breaking"),
        (obj("a"), obj("a", closed=True), "breaking", "compatible"),
        (obj(), obj("a", a={"default": 1}), "review", "compatible"),
        (INTEGER, SAFE, "compatible", "compatible"),
        (SAFE, INTEGER, "compatible", "compatible"),
        (PAIR, {"type": "array", "items": STRING}, "breaking", "breaking"),
        ({"prefixItems": [INTEGER]}, {"items": {"type": "number"}}, "compatible", "breaking"),
        (obj(), obj("a", a=STRING), "breaking", "compatible"),
        (obj(a=STRING), obj(), "breaking", "breaking"),
        (obj("a", a=STRING), obj(a={**STRING, "default": ""}), "compatible", "breaking"),
        ({"pattern": "a"}, {"pattern": "b"}, "review", "review"),
        ({"default": 1}, {"default": True}, "review", "review"),
        ({"not": INTEGER}, {"not": {"type": "number"}}, "review", "review"),
        ({"$ref": "https://a.invalid"}, {"$ref": "https://b.invalid"}, "review", "review"),
        ({"oneOf": [INTEGER, STRING]}, {"oneOf": [INTEGER, {}]}, "review", "breaking"),
        ({"$ref": "#"}, {"$ref": "#", "type": "string"}, "review", "review"),
        ({"description": "a"}, {"description": "b"}, "text", "text"),
        (described_twice("a"), described_twice("b"), "text", "text"),
        (constants("a", "b"), constants("b", "a"), "text", "text"),
        ({"enum": ["a", "bb"]}, {**STRING, "minLength": 2}, "breaking", "breaking"),
    ],
)
def test_verdicts(old, new, as_input, as_output):
    assert [str(level(old, new, each)) for each in Direction] == [as_input, as_output]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (obj("a", "b", a=STRING, b=NULL), {"$schema": "x", **obj("b", "a", b=NULL, a=STRING)}),
        (obj(a=STRING), {**obj(a={"$ref": "#/definitions/s"}), "definitions": {"s": STRING}}),
        (STRING, {"allOf": [{"$ref": "#/$defs/s"}], "$defs": {"s": STRING}}),
        (
            {"type": ["string", "null"], "maxLength": 3},
            {"anyOf": [NULL, {**STRING, "maxLength": 3}]},
        ),
        ({"enum": ["a", "b"]}, {**STRING, "oneOf": [{"const": "b"}, {"const": "a"}]}),
        ({**INTEGER, "minimum": 1.0}, {**INTEGER, "exclusiveMinimum": 0}),
        ({"type": "array"}, {"type": "array", "items": {}, "minItems": 0, "uniqueItems": False}),
        ({"type": "object"}, {**obj(), "additionalProperties": True}),
        (FREE, FREE | {"propertyNames": STRING}),
        (PAIR, {"type": "array", "items": [INTEGER] * 2, "additionalItems": False, "minItems": 2}),
        (tree(STRING), obj(value=STRING, children={"type": "array", "items": {"$ref": "#"}})),
        ({"anyOf": [obj(a=STRING), obj(b=NULL)]}, {"anyOf": [obj(b=NULL), obj(a=STRING)]}),
    ],
)
def test_spelling_is_no_change(one, other):
    for direction in Direction:
        assert level(one, other, direction) is level(other, one, direction) is None


def test_references_that_multiply_are_compared_quickly():
    def doubling(last):
        links = {str(n): obj(**{k: {"$ref": f"#/$defs/{n + 1}"} for k in "ab"}) for n in range(60)}
        return {"$ref": "#/$defs/0", "$defs": links | {"60": last}}

    assert level(doubling(STRING), doubling(INTEGER), Direction.INPUT) is Impact.BREAKING


SCALARS = [None, True, False, -1, 0, 1, 2, 3, 4, 1.5, "", "a", "b", "ab", "abc"]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]


class SchemaGenerator:
    """Small random schemas, one-step changes to them, and values that use their own properties."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def keyword(self, depth):
        r = self.random
        simple = {
            "type": lambda: r.choice([r.choice(TYPES), r.sample(TYPES, 2)]),
            "enum": lambda: r.sample(SCALARS, 4),
            "const": lambda: r.choice(SCALARS),
            "pattern": lambda: r.choice(["a", "^.$"]),
            "multipleOf": lambda: r.choice([1, 2, 4]),
            "uniqueItems": lambda: r.random() < 0.5,
            "required": lambda: r.sample("xyz", r.randrange(2)),
            **dict.fromkeys(
                ["minimum", "exclusiveMinimum", "maximum"], lambda: r.choice([0, 1, 1.5, 3])
            ),
            **dict.fromkeys(
                ["minLength", "maxLength", "minItems", "maxItems"], lambda: r.randrange(3)
            ),
        }
        nested = {
            "properties": lambda: {k: self.schema(depth - 1) for k in r.sample("xyz", 2)},
            "$ref": lambda: "#/$defs/shared",
            "additionalProperties": lambda: r.choice([False, self.schema(depth - 1)]),
            **dict.fromkeys(["items", "not"], lambda: self.schema(depth - 1)),
            **dict.fromkeys(
                ["anyOf", "oneOf", "allOf"], lambda: [self.schema(depth - 1) for _ in range(2)]
            ),
        }
        makers = nested if depth > 0 and r.random() < 0.6 else simple
        name = r.choice(list(makers))
        return name, makers[name]()

    def schema(self, depth):
        return dict(self.keyword(depth) for _ in range(self.random.randrange(1, 4)))

    def root(self):
        shared = {**self.schema(0), "items": {"$ref": "#/$defs/shared"}}
        return {**obj(x=self.schema(2), y=self.schema(1)), "$defs": {"shared": shared}}

    def changed(self, root):
        root = copy.deepcopy(root)
        path, node = self.random.choice(list(subschemas(root))[1:])
        if node and self.random.random() < 0.4:
            del node[self.random.choice(list(node))]
        else:
            node.update([self.keyword(0 if "$defs" in path else 1)])
        return root

    def value(self, schemas, depth=3):
        """`schemas` are those that apply here. An object gets only names that they all list."""
        r = self.random
        applying = list(schemas)
        for each in applying:
            applying += [part for k in ("anyOf", "oneOf", "allOf") for part in each.get(k, ())]
        if depth == 0 or r.random() < 0.6:
            return r.choice(SCALARS)
        if r.random() < 0.4:
            items = [each.get("items", {}) for each in applying]
            return [self.value(items, depth - 1) for _ in range(r.randrange(3))]
        return self.members(applying, depth)

    def members(self, applying, depth):
        listings = [each.get("properties", {}) for each in applying]
        names = [name for name in "xyz" if listings and all(name in each for each in listings)]
        return {
            name: self.value([each[name] for each in listings], depth - 1)
            for name in names
            if self.random.random() < 0.6
        }


@pytest.mark.slow
@pytest.mark.parametrize("direction", Direction)
def test_what_is_called_compatible_satisfies_a_real_validator(direction):
    generator, tally = SchemaGenerator(direction.name), Counter()
    for _ in range(1500):
        old = generator.root()
        new = generator.changed(old)
        verdict = level(old, new, direction)
        tally[verdict] += 1
        if verdict in (Impact.BREAKING, Impact.REVIEW):
            continue
        source, target = (old, new) if direction is Direction.INPUT else (new, old)
        was_valid, is_valid = (jsonschema_rs.validator_for(s).is_valid for s in (source, target))
        for value in filter(was_valid, (generator.members([source], 3) for _ in range(80))):
            tally["values"] += 1
            assert is_valid(value), json.dumps([old, new, value])
    assert min(tally[Impact.COMPATIBLE], tally[Impact.BREAKING]) > 100
    assert tally["values"] > 10_000
