import jsonschema_rs
import pytest

from mcpprobe.render.example_commands import call_line
from tests.support.reading import arguments_in_line


def record(**members):
    return {"type": "object", "properties": members, "required": list(members)}


def text(**limits):
    return {"type": "string", **limits}


def array(items, **limits):
    return {"type": "array", "items": items, **limits}


FORMATS = ["date-time", "date", "time", "duration", "email", "uri", "uuid", "ipv4", "ipv6"]
MEMBERS = [
    *(text(format=name) for name in FORMATS),
    text(pattern=r"^[A-Z]{2,5}-\d+$"),
    text(pattern=r"^(?<id>[0-9a-f]{8})/\p{L}+$", minLength=20, maxLength=20),
    text(pattern=r"^(?=.*[A-Z])(?=.*\d)(?=.*[a-z]).{8,}$"),
    text(pattern=r"\.py$", minLength=9),
    text(pattern="^[\u4e00-\u9fff]+$"),
    text(pattern=r"^(cat|dog)-[^a-z]\1$"),
    text(minLength=40),
    text(maxLength=1),
    text(default="x", minLength=2),
    {"type": "integer", "minimum": 11, "multipleOf": 7},
    {"type": "integer", "exclusiveMaximum": -4, "multipleOf": 1.5},
    {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.01},
    {"type": "number", "minimum": 0.25, "maximum": 0.35, "multipleOf": 0.1},
    {"type": ["integer", "string"]},
    {"const": None},
    array(text(), minItems=5, uniqueItems=True),
    array(record(n={"type": "integer"}), minItems=3, uniqueItems=True),
    array(text(), maxItems=0),
    array({"$ref": "#"}),
    {"type": "array", "prefixItems": [text(), {"type": "number"}], "minItems": 2},
    {"type": "object", "additionalProperties": {"type": "integer"}, "minProperties": 2},
    {"anyOf": [{"$ref": "#"}, {"type": "null"}]},
    {"allOf": [{"type": "integer", "minimum": 3}, {"minimum": 4}]},
    record(**{"a.b": text(), "c@": record(d={"type": "boolean"})}),
]
OPEN = {"type": "object", "properties": {"a": text(), "b": text()}}
ROOTS = [
    {"oneOf": [record(kind={"const": "cat"}, lives={"type": "integer"}), record(bark=text())]},
    OPEN | {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
    OPEN | {"required": ["a"], "dependentRequired": {"a": ["b"]}},
    OPEN | {"if": {"required": ["a"]}, "else": {"required": ["b"]}},
    OPEN | {"minProperties": 1},
]


@pytest.mark.parametrize("schema", [record(x=each) for each in MEMBERS] + ROOTS, ids=str)
def test_the_call_line_fits(schema):
    arguments = arguments_in_line({"name": "t", "inputSchema": schema})
    assert jsonschema_rs.is_valid(schema, arguments, validate_formats=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "member",
    [
        False,
        {"$ref": "#"},
        text(minLength=3, maxLength=2),
        text(pattern="^a$b"),
        array(text(), minItems=10**9),
    ],
    ids=str,
)
def test_where_nothing_is_found_the_line_says_so(member):
    assert call_line({"name": "t", "inputSchema": record(x=member)}, []).startswith("# No example")
