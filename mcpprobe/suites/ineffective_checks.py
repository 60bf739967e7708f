"""Finds patterns and schemas in a test file that would check nothing, or less than they seem to."""

import re
from collections.abc import Iterator

from mcpprobe.schema.patterns import is_regex, patterns_in
from mcpprobe.schema.references import REFERENCES, References, subschemas
from mcpprobe.schema.validate import schema_fault
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, JsonPath, as_list, as_object

_ANNOTATIONS = {
    "$schema", "$id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$comment", "$defs",
    "definitions", "title", "description", "default", "examples", "deprecated", "readOnly",
    "writeOnly", "format", "contentEncoding", "contentMediaType", "contentSchema",
}  # fmt: skip
_ON_ANY_VALUE = {
    *REFERENCES, "type", "enum", "const", "allOf", "anyOf", "oneOf", "not", "if", "then", "else",
}  # fmt: skip
_ON_OBJECTS = {
    "properties", "patternProperties", "additionalProperties", "unevaluatedProperties", "required",
    "propertyNames", "minProperties", "maxProperties", "dependentRequired", "dependentSchemas",
    "dependencies",
}  # fmt: skip
_ON_OTHERS = {
    "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "minContains",
    "maxContains", "minItems", "maxItems", "uniqueItems", "minLength", "maxLength", "pattern",
    "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
}  # fmt: skip
_KEYWORDS = _ANNOTATIONS | _ON_ANY_VALUE | _ON_OBJECTS | _ON_OTHERS
_OPTIONAL_MEMBERS = {"isError", "_meta", "nextCursor", "resultType"}
"""Members that a result may rightly lack, so a schema can describe them without effect."""
_NEEDS = {"then": "if", "else": "if", "minContains": "contains", "maxContains": "contains"}


def matches_any_text(pattern: re.Pattern[str]) -> bool:
    """Return whether a search for the pattern succeeds in every text.

    A pattern that matches the empty text does, unless it is anchored at both ends or looks around.
    """
    source = pattern.pattern
    is_anchored = re.search(r"(?<!\[)\^|\\A", source) and re.search(r"\$|\\[Zz]", source)
    looks_around = re.search(r"\(\?<?[!=]|\\B", source)
    is_wildcard = re.fullmatch(r"(\(\?s\))?\^\.\*\$", source)
    return bool(is_wildcard or (pattern.search("") and not is_anchored and not looks_around))


def unknown_keywords(schema: JsonObject) -> Iterator[tuple[JsonPath, str]]:
    """Yield the path of each keyword that a validator would silently ignore, with a message."""
    for path, part in subschemas(schema):
        for key in part:
            if key not in _KEYWORDS:
                nearest = words.did_you_mean(key, _KEYWORDS)
                yield (*path, key), f"JSON Schema has no keyword {key}. {nearest}"


def schema_faults(schema: JsonObject) -> Iterator[tuple[JsonPath, str]]:
    """Yield the path of each part that is invalid or has no effect, with a message."""
    references = References(schema)
    for path, part in subschemas(schema):
        for key in part:
            if key in _NEEDS and _NEEDS[key] not in part:
                yield (*path, key), f"{key} checks nothing without {_NEEDS[key]}."
            elif key in REFERENCES and references.resolve(str(part[key]), part) is None:
                yield (*path, key), f"{part[key]} is not in this schema, and nothing is fetched."
    if fault := schema_fault(schema):
        yield fault[0], f"The schema is not valid: {fault[1]}."
    for path, pattern in patterns_in(schema, "schema"):
        if not is_regex(pattern):
            yield path[1:], f"{pattern} is not a regular expression."
    if _takes_any_object(schema):
        yield (), "Every result fits this schema, so it cannot fail."


def missed_members(schema: JsonObject, result: JsonObject) -> list[str]:
    """Return the members that the schema describes and the result lacks, so they check nothing.

    They are reported if `structuredContent` has them instead, or if the schema describes no others.
    """
    described: set[str] = set()
    named: set[str] = set()
    for part in _root_parts(schema):
        properties = as_object(part.get("properties"))
        described.update(name for name, each in properties.items() if each is not False)
        named.update(properties, map(str, as_list(part.get("required"))))
    if misplaced := (named - result.keys()) & as_object(result.get("structuredContent")).keys():
        return sorted(misplaced)
    return [] if named & result.keys() else sorted(described - _OPTIONAL_MEMBERS)


def _root_parts(schema: JsonObject) -> Iterator[JsonObject]:
    """Yield the schema and each part of it that applies to the same value."""
    references, seen = References(schema), set()
    pending: list[Json] = [schema]
    while pending:
        if isinstance(part := pending.pop(), dict) and id(part) not in seen:
            seen.add(id(part))
            yield part
            pending += [part.get(key) for key in ("not", "if", "then", "else")]
            pending += [
                each for key in ("allOf", "anyOf", "oneOf") for each in as_list(part.get(key))
            ]
            pending += [
                references.resolve(str(part[key]), part) for key in REFERENCES if key in part
            ]


def _takes_any_object(schema: Json) -> bool:
    if not isinstance(schema, dict):
        return schema is True
    for key, value in schema.items():
        match key, value:
            case ("type", "object") | ("required", []) | ("minProperties", 0):
                has_no_effect = True
            case "type", [*types]:
                has_no_effect = "object" in types
            case "allOf", [*parts]:
                has_no_effect = all(map(_takes_any_object, parts))
            case "anyOf", [*parts]:
                has_no_effect = any(map(_takes_any_object, parts))
            case "properties" | "patternProperties", _:
                has_no_effect = all(map(_takes_anything, as_object(value).values()))
            case "additionalProperties" | "unevaluatedProperties", _:
                has_no_effect = _takes_anything(value)
            case "if", _:
                has_no_effect = not schema.keys() & {"then", "else"}
            case _:
                has_no_effect = key in _ANNOTATIONS | _ON_OTHERS
        if not has_no_effect:
            return False
    return True


def _takes_anything(schema: Json) -> bool:
    return schema is True or (isinstance(schema, dict) and schema.keys() <= _ANNOTATIONS)
