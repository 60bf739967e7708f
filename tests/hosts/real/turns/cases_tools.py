"""Tools on both sides of each host's limits on names, descriptions and schemas."""

import json

from tests.hosts.real.turns.facts import INSTRUCTIONS_LABEL
from tests.hosts.real.turns.marks import mark, ruler
from tests.hosts.real.turns.scenario import OwnScenario

TEXT, NUMBER = {"type": "string"}, {"type": "number"}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}


def record(**properties):
    return {"type": "object", "properties": properties}


def takes(root=None, **properties):
    return {"inputSchema": record(**properties) | (root or {})}


def about(word):
    return {"description": mark(word)}


def described(title, length, **members):
    """The scenario puts the title first, which counts towards the length."""
    return {title: {"description": ruler(length - len(f"<{title}> "))} | members}


def schema_of_size(size):
    schema = record(city=TEXT | about("city"))
    padding = size - len(json.dumps(schema, separators=(",", ":")))
    schema["properties"]["city"]["description"] += "." * padding
    return {"inputSchema": schema}


def branch(name):
    return record(**{name: TEXT | about(name)}) | {"required": [name]}


MANY = {f"field{number}": TEXT for number in range(220)}
PAIR = {"type": "array", "items": [TEXT, NUMBER]}
PLACE = {"$defs": {"Place": record(city=TEXT | about("city"))}}
TO_PLACE = {"$ref": "#/$defs/Place"}

# With the server's name, the longest that stay whole have 53 characters in Gemini, 58 in Copilot,
# and 116 in Claude Code and Codex.
NAMES = {
    **{f"name-{size}": f"n{size}".ljust(size, "x") for size in (53, 54, 58, 59, 116, 117)},
    "hyphen": "get-item",
    "punctuation": "files/read:all now",
    "accent": "café",
    "digit-first": "3d_view",
    "reserved": "run_shell_command",
    "not-reserved": "read_file",
    "clash-dot": "user.find",
    "clash-underscore": "user_find",
    "clash-hyphen": "user-find",
    "twin-first": "twin",
    "twin-second": "twin",
    "cut-clash-a": "y" * 62 + "a" + "y" * 32,
    "cut-clash-b": "y" * 62 + "b" + "y" * 32,
}
DESCRIPTIONS = {
    **described("description-16384", 16_384),
    **described("description-16385", 16_385),
    **described("always-4096", 4_096, _meta={"anthropic/alwaysLoad": True}),
    **described("always-4097", 4_097, _meta={"anthropic/alwaysLoad": True}),
    "invisible": {"description": mark("zero\u200bwidth")},
    "titled": {"title": mark("title"), "annotations": {"readOnlyHint": True}},
    "for-app": {"_meta": {"ui": {"visibility": ["app"]}}},
    "for-app-and-model": {"_meta": {"ui": {"visibility": ["app", "model"]}}},
}
SCHEMAS = {
    "strings": takes(code=TEXT | {"pattern": mark("pattern"), "format": "uri", "maxLength": 9}),
    "numbers": takes(count=NUMBER | {"minimum": 1, "multipleOf": 2} | about("count")),
    "arrays": takes(tags={"type": "array", "items": TEXT, "minItems": 1, "maxItems": 3}),
    "notes": takes(city=TEXT | {"default": mark("default"), "examples": [mark("example")]}),
    "constant": takes(kind={"const": mark("const")}),
    "untyped": takes(anything=about("anything")),
    "nullable": takes(city={"type": ["string", "null"]}),
    "no-items": takes(tags={"type": "array"}),
    "no-properties": {"inputSchema": {"type": "object"}},
    "open": takes({"additionalProperties": TEXT | about("extra")}),
    "nested-true": takes(options=record(anything=True)),
    "nested-union": takes(key={"anyOf": [TEXT, NUMBER]}),
    "reference": takes(PLACE, place=TO_PLACE),
    "unused-definition": takes(PLACE),
    "dangling-reference": takes(place=TO_PLACE),
    **{
        f"root-{keyword}": takes({keyword: [branch("city"), branch("zip")]})
        for keyword in ("anyOf", "oneOf", "allOf")
    },
    "tuple": takes(pair=PAIR),
    "tuple-draft-7": takes(DRAFT_7, pair=PAIR),
    "prefix-items": takes(pair={"type": "array", "prefixItems": [NUMBER | about("first")]}),
    "unknown-type": takes(city={"type": "text"}),
    "required-flag": takes(city=TEXT | {"required": True}),
    "odd-property": takes(**{"filter[city]": TEXT}),
    "odd-nested-property": takes(filter=record(**{"a b": TEXT})),
    "property-64": takes(**{"p" * 64: TEXT}),
    "property-65": takes(**{"p" * 65: TEXT}),
    "schema-5000": schema_of_size(5_000),
    "schema-5001": schema_of_size(5_001),
    "large-with-reference": takes(PLACE, place=TO_PLACE, **MANY),
    "large-and-deep": takes(a=record(b=record(c=record(d=TEXT))), **MANY),
    "output": {"outputSchema": record(city=TEXT | about("output"))},
}

TOOLS = OwnScenario(
    "tools",
    {title: {"name": name} for title, name in NAMES.items()}
    | DESCRIPTIONS
    | SCHEMAS
    | {"on-second-page": {}},
    instructions=ruler(4_097, INSTRUCTIONS_LABEL),
    second_page=("on-second-page",),
)
# Some hosts refuse the whole server for this one tool.
BOOLEAN_PROPERTY = OwnScenario("boolean-property", {"sound": {}, "boolean": takes(anything=True)})
