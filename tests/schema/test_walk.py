import pytest

from mcpprobe.schema import queries
from mcpprobe.schema.outline import outline, type_label

INTEGER = {"type": "integer"}


def label(root):
    return type_label(root["properties"]["x"], root)


def holding(x, **definitions):
    return {"properties": {"x": x}, "$defs": definitions}


def test_thousands_of_alternatives_are_all_kept():
    root = {"oneOf": [{"const": n} for n in range(5000)]}
    assert [leaf["const"] for leaf in queries.alternatives(root, root)] == list(range(5000))


def test_a_shared_chain_is_typed_by_its_end():
    links = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"} for _ in "ab"]} for n in range(2000)}
    assert label(holding({"$ref": "#/$defs/d0"}, **links, d2000=INTEGER)) == "integer"


@pytest.mark.parametrize(
    ("anchor", "reference"),
    [
        ({"$dynamicAnchor": "node"}, {"$dynamicRef": "#node"}),
        ({"$recursiveAnchor": True}, {"$recursiveRef": "#"}),
    ],
)
def test_a_dynamic_reference_leads_to_the_outermost_anchor(anchor, reference):
    inner = {"$id": "inner", **anchor, "type": "array", "items": reference}
    root = holding({"$ref": "inner"}, inner=inner) | anchor
    assert label(root) == "object[]"


@pytest.mark.parametrize("reference", ["#/$defs/a~1b%20c/anyOf/0", "urn:a#/anyOf/0"])
def test_pointers_are_unescaped_and_start_from_their_resource(reference):
    root = holding({"$ref": reference}, **{"a/b c": {"$id": "urn:a", "anyOf": [INTEGER]}})
    assert label(root) == "integer"


@pytest.mark.parametrize("reference", ["http://[", "#/$defs/a/anyOf/9", "#none", 5, None])
def test_a_broken_reference_takes_anything(reference):
    assert label(holding({"$ref": reference}, a={"$id": 1, "anyOf": [INTEGER]})) == "any"


def test_a_schema_that_is_its_own_alternative_keeps_the_others():
    loop = {"$ref": "#/$defs/a"}
    assert label(holding(loop, a={"anyOf": [dict(loop), INTEGER]})) == "integer"


def test_properties_are_found_among_too_many_combinations():
    pairs = [
        {"anyOf": [{"properties": {f"{each}{n}": INTEGER}} for each in "ab"]} for n in range(40)
    ]
    assert [each.type for each in outline({"allOf": pairs})] == ["integer"] * 80
