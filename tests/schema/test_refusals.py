"""A refused value is explained by the variant that was meant."""

from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, create_model

from mcpprobe.diagnose.results import output_mismatch
from mcpprobe.schema.validate import Validator, violations
from mcpprobe.text.jsontext import parse


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int
    coat: Literal["tabby", "black", "white", "ginger"] | None = None


class Dog(BaseModel):
    kind: Literal["dog", "puppy"]
    breed: str


class File(BaseModel):
    path: str
    mode: str


class Link(BaseModel):
    url: str


Pet = Annotated[Cat | Dog, Field(discriminator="kind")]
COATS = 'one of "tabby", "black", "white", "ginger", null'


@pytest.mark.parametrize(
    ("annotation", "value", "said"),
    [
        (int | None, "a", 'x: "a" is not of type "integer" or "null"'),
        (Literal["a", "b"] | int, "c", 'x: "c" is not one of "a", "b", nor of type "integer"'),
        (Annotated[int, Field(ge=1)] | None, 0, "x: 0 is less than the minimum of 1"),
        (Pet, {"kind": "cat"}, 'x: "lives" is a required property'),
        (Pet | None, {"kind": "puppy", "lives": 1}, 'x: "breed" is a required property'),
        (Cat | Dog | None, {"kind": "cow"}, 'x.kind: "cow" is not one of "cat", "dog", "puppy"'),
        (Pet, {"lives": 1}, 'x: "kind" is a required property: one of "cat", "dog", "puppy"'),
        (
            list[Pet] | None,
            [{"kind": "cat", "lives": 9, "coat": "red"}],
            f'x[0].coat: "red" is not {COATS}',
        ),
        (Link | File, {"path": "a"}, 'x: "mode" is a required property'),
        (Pet | Link, {"url": 1}, 'x.url: 1 is not of type "string"'),
        (
            Link | File,
            {},
            'x: "url" is a required property',
        ),
    ],
)
def test_pydantic(annotation, value, said):
    schema = create_model("Arguments", x=annotation).model_json_schema()
    assert violations({"x": value}, schema) == [said]


@pytest.mark.parametrize("force_subprocess", [{}, {"unevaluatedItems": True}])
@pytest.mark.parametrize(
    ("variants", "value", "said"),
    [
        ([{"not": {}}, {"type": "string", "enum": ["a", "b"]}], 1, '1 is not one of "a", "b"'),
        ([{"const": 1}, {"anyOf": [{"const": 2}, False]}], 3, "3 is not one of 1, 2"),
        ([{"const": 1}, {"const": "b"}], "1", 'the string "1" is not one of 1, "b"'),
        ([{"type": "string", "enum": [1, "b"]}, {"const": 2}], "1", '"1" is not one of "b", 2'),
        ([{"type": "string", "const": 1}, {"const": 2}], 1, "1 is not 2"),
        ([{"type": "string", "const": 1}, {"const": 2}], "a", '"a" is not 2'),
        ([{"type": "string", "enum": [1]}], None, "null is not allowed"),
        ([{"type": "integer", "const": 1.0}, {"const": 2}], 3, "3 is not one of 1.0, 2"),
        ([{"const": parse("1.10")}, {"const": 2}], 3, "3 is not one of 1.1, 2"),
        (
            [{"required": ["id"]}, {"required": ["name"]}],
            {},
            'fix one of these: "id" is a required property; or "name" is a required property',
        ),
        (
            [{"const": "auto"}, {"pattern": "^[0-9]+$"}],
            "Auto",
            'fix one of these: "Auto" does not match "^[0-9]+$"; or "Auto" is not "auto"',
        ),
    ],
)
def test_other_spellings(variants, value, said, force_subprocess):
    assert violations(value, {"anyOf": variants} | force_subprocess) == [said]


def test_every_allowed_value_is_given():
    zones = [f"Zone/{number}" for number in range(400)]
    [said] = violations("x" * 1000, {"oneOf": [{"enum": zones}, {"type": "null"}]})
    assert all(f'"{zone}"' in said for zone in zones)


def test_a_key_is_explained_too():
    schema = {"propertyNames": {"anyOf": [{"const": "a"}, {"const": "b"}]}}
    assert violations({"c": 1}, schema) == ['the key "c" is not one of "a", "b"']


def test_a_deep_value_is_still_refused():
    value = 1
    for _ in range(100):
        value = [value]
    schema = {"anyOf": [{"type": "null"}, {"type": "array", "items": {"$ref": "#"}}]}
    assert "too deep" in violations(value, schema)[0]


def test_a_result_is_explained_in_the_same_way():
    schema = Validator(create_model("Output", pet=Pet | None).model_json_schema())
    problem = output_mismatch(schema, {"structuredContent": {"pet": {"kind": "dog"}}})
    assert problem.message.endswith('pet: "breed" is a required property')
