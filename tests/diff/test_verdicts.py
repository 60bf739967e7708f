"""References, unions, shared definitions, exact numbers and the bound on work."""

import json

import pytest

from mcpprobe.diff.compare import compare_snapshots
from mcpprobe.diff.constraints import Direction
from mcpprobe.diff.schemas import compare_schemas
from mcpprobe.text.jsontext import parse
from tests.diff.test_schemas import INTEGER, NULL, SAFE, STRING, obj, pet


def reported(old, new, direction=Direction.INPUT):
    changes = compare_schemas(old, new, direction, "")
    return [f"{c.level} {' '.join((c.where, *c.other_places))}: {c.message}" for c in changes]


def levels(old, new, direction=Direction.INPUT):
    return {str(change.level) for change in compare_schemas(old, new, direction, "")}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def defining(schema, **definitions):
    return schema | {"$defs": definitions}


@pytest.mark.parametrize(
    "behind",
    [
        lambda end: defining(obj(x={"$dynamicRef": "#n"}), n={"$dynamicAnchor": "n", **end}),
        lambda end: defining(obj(x={"$ref": "#n"}), n={"$anchor": "n", **end}),
        lambda end: defining(obj(x={"$ref": "#n"}), n={"$id": "#n", **end}),
        lambda end: defining(
            obj(x={"$ref": "../n.json"}) | {"$id": "https://a.invalid/b/c.json"},
            n={"$id": "https://a.invalid/n.json", **end},
        ),
        lambda end: defining(obj(x=defining({"$id": "urn:x", **ref("n")}, n=end)), n=NULL),
    ],
)
def test_a_change_is_seen_behind_any_local_reference(behind):
    assert reported(behind(STRING), behind(INTEGER)) == [
        "breaking .x: type changed from string to integer"
    ]


@pytest.mark.parametrize("pointer", [{"$ref": "n.json"}, {"$dynamicRef": "#nowhere"}])
def test_definitions_that_change_behind_a_lost_reference_are_for_review(pointer):
    old, new = (defining(obj(x=pointer), n=each) for each in (STRING, INTEGER))
    assert levels(old, new) == {"review"}
    assert levels(old, old | {"title": "New"}) == {"text"}


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_shared_default_matters_where_the_argument_is_optional(order):
    old, new = (
        defining(obj("a", **dict.fromkeys(order, ref("d"))), d={"default": each}) for each in (1, 2)
    )
    assert reported(old, new) == ["review .b: default changed from 1 to 2"]


def discriminated(kinds, required):
    mapping = {kind: f"#/$defs/{kind}" for kind in kinds}
    union = {
        "oneOf": [*map(ref, kinds)],
        "discriminator": {"propertyName": "kind", "mapping": mapping},
    }
    return defining(union, **{kind: obj(*required, kind={"const": kind}) for kind in kinds})


@pytest.mark.slow
@pytest.mark.parametrize(
    "union",
    [
        lambda kinds: discriminated(kinds, ["kind"]),
        lambda kinds: discriminated(kinds, []),
        lambda kinds: {"oneOf": [{"const": kind} for kind in kinds]},
        lambda kinds: {"oneOf": [{"const": kind, "x-id": kind} for kind in kinds]},
        lambda kinds: {"oneOf": [obj(kind, closed=True, **{kind: STRING}) for kind in kinds]},
        lambda kinds: {"oneOf": [obj("k", k={"enum": [kind, kind.upper()]}) for kind in kinds]},
        lambda kinds: {"oneOf": [{"allOf": [obj(kind=STRING), pet(kind)]} for kind in kinds]},
        lambda kinds: {"anyOf": [obj(kind, **{kind: STRING}) for kind in kinds]},
    ],
)
@pytest.mark.parametrize("count", [2, 600])
def test_a_new_variant_is_compatible_in_an_input(union, count):
    kinds = [f"v{n}" for n in range(count)]
    fewer, more = union(kinds), union(["new", *kinds])
    assert levels(fewer, more) == {"compatible"}
    assert levels(more, fewer) == {"breaking"}


def test_a_new_variant_that_may_overlap_is_for_review():
    parts = [obj(name, **{name: STRING}) for name in "abc"]
    assert levels({"oneOf": parts[:2]}, {"oneOf": parts}) == {"review"}


def media(*kinds):
    return obj("type", "data", closed=True, type={**STRING, "enum": [*kinds]}, data=STRING)


def test_an_object_that_becomes_a_union_keeps_what_it_still_returns():
    resource = obj("type", "uri", closed=True, type={"const": "resource"}, uri=STRING)
    new = {"anyOf": [media("image", "audio"), resource]}
    assert sorted(reported(media("image", "audio", "blob"), new, Direction.OUTPUT)) == [
        'breaking : now also returns the object with type "resource"',
        'compatible : no longer returns the object with type "blob"',
    ]


@pytest.mark.parametrize("direction", Direction)
def test_dividing_an_object_by_its_tag_is_no_change(direction):
    whole, divided = media("a", "b"), {"anyOf": [media("b"), media("a")]}
    assert reported(whole, divided, direction) == reported(divided, whole, direction) == []


def test_a_value_that_another_alternative_covers_is_not_said_to_be_gone():
    assert reported({"anyOf": [{"const": "a"}, STRING]}, STRING, Direction.OUTPUT) == [
        'compatible : no longer has an alternative for "a"'
    ]


def test_twin_alternatives_that_stay_are_no_change():
    twins = {"anyOf": [obj(a=STRING), obj(a=STRING)]}
    assert levels(twins, twins | {"title": "New"}) == {"text"}


@pytest.mark.parametrize(
    "use", [ref("d"), {**ref("d"), "description": "It."}, {"anyOf": [ref("d"), NULL]}]
)
def test_a_shared_definition_is_reported_once_with_its_places(use):
    def schema(most):
        uses = obj(a=dict(use), b={"type": "array", "items": dict(use)})
        return defining(uses, d={**obj(n={**INTEGER, "maximum": most}), "maxProperties": most})

    assert reported(schema(9), schema(5)) == [
        "breaking .a .b[]: maxProperties changed from 9 to 5",
        "breaking .a.n .b[].n: maximum changed from 9 to 5",
    ]


def test_a_shared_definition_is_judged_again_under_not():
    old, new = (
        defining(obj(a=ref("d"), b={"not": ref("d")}), d={"maxLength": most}) for most in (1, 2)
    )
    assert levels(old, new) == {"compatible", "review"}


def hints(**stated):
    return {"annotations": {f"{name}Hint": value for name, value in stated.items()}}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"inputSchema": obj()}, {"inputSchema": {"properties": {}}}, ["breaking"]),
        ({"inputSchema": {}}, {"inputSchema": obj()}, ["compatible"]),
        ({"inputSchema": {"type": "object"}}, {"inputSchema": obj(a=STRING)}, ["compatible"]),
        ({"outputSchema": obj()}, {"outputSchema": {"allOf": [obj()]}}, ["review"]),
        ({}, hints(destructive=True), []),
        ({}, hints(destructive=False), ["compatible"]),
        (hints(destructive=False), {}, ["review"]),
        (hints(readOnly=True, destructive=False), hints(readOnly=True), []),
        (hints(readOnly=True), hints(destructive=False, idempotent=True), ["review"]),
    ],
)
def test_root_types_and_hints(old, new, expected):
    changes = compare_snapshots(*({"tools": [{"name": "t", **each}]} for each in (old, new)))
    assert [str(change.level) for change in changes] == expected


def test_a_new_schema_generator_is_told_once_and_fails_nothing(mcpprobe):
    for name, number, extra in ("old", INTEGER, {}), ("new", SAFE, hints(readOnly=True)):
        schemas = [obj(closed=name == "new", **{f"p{n}": number}) for n in range(9)]
        tools = [{"name": f"t{n}", "inputSchema": each, **extra} for n, each in enumerate(schemas)]
        (mcpprobe.folder / name).write_text(json.dumps({"tools": tools}))
    assert mcpprobe("diff", "old", "new").out.splitlines()[-1] == "4 changes: 4 compatible."
    assert len(mcpprobe("diff", "old", "new", "--json").json["changes"]) == 36


def test_what_many_tools_share_takes_one_entry(mcpprobe):
    def save(name, most, meta):
        schema = defining(obj(page=ref("d")), d={**INTEGER, "maximum": most})
        tools = [{"name": f"t{n}", "inputSchema": schema, **meta(n)} for n in range(9)]
        (mcpprobe.folder / name).write_text(json.dumps({"tools": tools}))

    save("old", 9, lambda n: {})
    save("new", 5, lambda n: {"_meta": {"needs": n}})
    lines = mcpprobe("diff", "old", "new").out.splitlines()
    assert lines[-1] == "2 changes: 1 breaking, 1 review."
    assert lines[5:7] == [
        "  tool t0  _meta.needs was added",
        "    also tool t1, tool t2, tool t3, tool t4, tool t5 and 3 more",
    ]
    assert len(mcpprobe("diff", "old", "new", "--json").json["changes"]) == 18


@pytest.mark.parametrize(
    ("template", "old", "new", "expected"),
    [
        ('{"maximum": %s}', "0.10000000000000000002", "0.10000000000000000001", {"breaking"}),
        ('{"minimum": %s}', "1e400", "1e401", {"breaking"}),
        ('{"type": "integer", "maximum": %s}', "1e999999999", "1e999999998", {"breaking"}),
        (
            '{"type": "integer", "minimum": %s}',
            "9007199254740992",
            "9007199254740992.5",
            {"breaking"},
        ),
        ('{"type": "integer", "exclusiveMinimum": %s}', "1e40", f"{10**40}.5", set()),
        ('{"const": %s}', "9007199254740992.0", "9007199254740993.0", {"breaking", "compatible"}),
        ('{"default": %s}', "0.1", "0.1000000000000000000001", {"review"}),
        ('{"default": %s}', "1.10", "11e-1", set()),
        ('{"multipleOf": %s}', "0.3", "0.1", {"compatible"}),
        ('{"const": 0.1, "maximum": %s}', "1", "0.09999999999999999999", {"breaking"}),
        ('{"const": 0.1, "maximum": %s}', "1", "0.10", {"compatible"}),
    ],
)
def test_numbers_are_compared_to_the_last_digit(template, old, new, expected):
    assert levels(parse(template % old), parse(template % new)) == expected


def chain(link, length, last):
    links = {str(n): link(ref(n + 1), n) for n in range(length)}
    return defining(obj(x=ref(0)), **links, **{str(length): last})


@pytest.mark.slow
@pytest.mark.parametrize(
    "link",
    [
        lambda below, n: {"allOf": [below, dict(below)]},
        lambda below, n: {"anyOf": [below, dict(below)]},
        lambda below, n: obj(a=below, b=dict(below)),
    ],
)
def test_a_long_shared_chain_is_followed_to_its_end(link):
    assert levels(chain(link, 1200, STRING), chain(link, 1200, INTEGER)) == {"breaking"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "link",
    [
        lambda below, n: {"anyOf": [{**below, f"x-{n}": each} for each in "ab"]},
        lambda below, n: {
            "allOf": [{**below, "properties": {"p": {"title": each}}} for each in "ab"],
            "anyOf": [{"required": [f"{each}{n}"]} for each in "ab"],
        },
    ],
)
def test_past_the_bound_is_for_review(link):
    assert "review" in levels(chain(link, 40, obj(p=STRING)), chain(link, 40, obj(p=INTEGER)))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ({"default": None}, {}, "review .a: default null was removed"),
        ({}, {"default": 3}, "review .a: default 3 was added"),
        ({"maximum": 5}, {}, "compatible .a: maximum 5 was removed"),
        ({}, {"minimum": 1}, "breaking .a: minimum 1 was added"),
        ({"enum": [1]}, {}, "compatible .a: is no longer limited to [1]"),
        ({"multipleOf": 2}, {"multipleOf": 3}, "breaking .a: multipleOf changed from 2 to 3"),
        ({"x-a": None}, {}, "review .a: x-a null was removed"),
        (STRING, STRING | {"format": "uri"}, 'review .a: format "uri" was added'),
        ({"type": "int"}, {}, "breaking .a: type changed from unknown to integer"),
    ],
)
def test_what_is_added_or_removed_is_called_so(old, new, said):
    assert reported(obj(a=INTEGER | old), obj(a=INTEGER | new)) == [said]
