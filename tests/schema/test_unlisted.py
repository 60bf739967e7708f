import pytest

from mcpprobe.model.problem import UsageError
from mcpprobe.schema.arguments import check_arguments
from mcpprobe.schema.unknown_keys import first_unknown_key
from tests.support import costly
from tests.support.costly import STRING, record, ref

PLACE = record(city=STRING)
RIGHT, WRONG = {"city": "Oslo"}, {"ctiy": "Oslo"}
CAT, DOG = record(kind={"const": "cat"}, lives={}), record(kind=ref("dog"), tricks={})
FILE = record(path={}, mode={}) | {"required": ["path"]}
LINK = record(url={}) | {"required": ["url"]}


def unlisted(schema, value):
    root = record(x=schema) | {"$defs": {"place": PLACE, "dog": {"enum": ["dog"]}}}
    found = first_unknown_key({"x": value}, root)
    return found and (*found.path[1:], found.key)


@pytest.mark.parametrize(
    ("schema", "value", "path"),
    [
        (ref("place"), WRONG, ("ctiy",)),
        ({"oneOf": [STRING, {"allOf": [ref("place")]}]}, WRONG, ("ctiy",)),
        ({"items": ref("place")}, [RIGHT, WRONG], (1, "ctiy")),
        ({"prefixItems": [{}], "items": PLACE}, [WRONG, WRONG], (1, "ctiy")),
        ({"items": [PLACE]}, [WRONG], (0, "ctiy")),
        ({"additionalProperties": PLACE}, {"home": WRONG}, ("home", "ctiy")),
        ({"patternProperties": {"^h": PLACE}}, {"a": WRONG, "h": WRONG}, ("h", "ctiy")),
        ({"$ref": "#"}, {"x": {"y": 1}}, ("x", "y")),
        ({"oneOf": [CAT, DOG]}, {"kind": "cat", "tricks": 1}, ("tricks",)),
        ({"oneOf": [CAT, DOG]}, {"kind": "cow", "horns": 1}, ("horns",)),
        ({"anyOf": [FILE, LINK]}, {"url": "a", "mode": "r"}, ("mode",)),
    ],
)
def test_a_nested_key_that_nothing_lists_is_found(schema, value, path):
    assert unlisted(schema, value) == path


def only_if(kind, **properties):
    return {"if": record(kind={"const": kind}), "then": record(**properties)}


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"type": "object"}, WRONG),
        ({"anyOf": [PLACE, {"type": "object"}]}, WRONG),
        ({"anyOf": [FILE, LINK]}, {"url": "a", "path": "b"}),
        ({"anyOf": [FILE, LINK]}, {"mode": "r"}),
        ({"anyOf": [PLACE, True]}, WRONG),
        ({"anyOf": [PLACE, {"const": WRONG}]}, WRONG),
        ({"anyOf": [record(a=PLACE), {"additionalProperties": True}]}, {"a": WRONG}),
        ({"anyOf": [{"items": PLACE}, {"type": "array"}]}, [WRONG]),
        ({"prefixItems": [PLACE]}, [RIGHT, WRONG]),
        (PLACE | {"additionalProperties": STRING}, WRONG),
        (PLACE | {"required": ["ctiy"]}, WRONG),
        (PLACE | {"dependentRequired": {"city": ["ctiy"]}}, WRONG),
        (PLACE | ref("absent"), WRONG),
        ({"allOf": [PLACE, record(zip={})]}, RIGHT | {"zip": 1}),
        ({"allOf": [record(a=PLACE), record(a=record(zip={}))]}, {"a": RIGHT | {"zip": 1}}),
        ({"oneOf": [CAT, DOG]}, {"kind": "dog", "tricks": 1}),
        (PLACE | {"allOf": [only_if("a", p={}), only_if("b", q={})]}, {"kind": "b", "q": 1}),
        (record(a=PLACE) | only_if("b", a=record(zip={})), {"kind": "b", "a": {"zip": 1}}),
        ({"properties": [], "anyOf": 3, "items": "x", "type": [{}], "$ref": 1}, WRONG),
    ],
)
def test_a_key_that_a_fitting_variant_lists_or_allows_passes(schema, value):
    assert unlisted(schema, value) is None


@pytest.mark.parametrize(
    ("key", "advice"), [("ctiy", "Did you mean city?"), ("zip", "stops[1] takes city.")]
)
def test_the_refusal_names_the_place_and_the_nearest_key(key, advice):
    with pytest.raises(UsageError) as raised:
        check_arguments({"stops": [RIGHT, {key: 1}]}, record(stops={"items": PLACE}), "go", "")
    assert raised.value.problem.message == f"go has no argument stops[1].{key}. {advice}"


def test_shared_references_are_walked_once():
    schema, value = costly.filters(40, {"kind": "or", "fo": []})
    assert first_unknown_key(value, schema).key == "fo"
    schema, value = costly.chain(60, WRONG)
    schema["$defs"]["60"] = PLACE
    assert first_unknown_key(value, schema).key == "ctiy"
