"""Finds the patterns in a schema, and says whether they are valid in ECMAScript."""

from collections.abc import Iterator

from mcpprobe.schema.references import subschemas
from mcpprobe.text.jsontext import Json, JsonPath, as_object

_LONGEST_PATTERN = 10_000
_MOST_GROUPS = 500
"""The parser recurses for each level of groups, and cannot be stopped."""


def is_regex(pattern: str) -> bool:
    """Say whether a pattern is valid. One that is too large to parse safely counts as valid."""
    import jsonschema_rs

    if len(pattern) > _LONGEST_PATTERN or pattern.count("(") > _MOST_GROUPS:
        return True
    readable = pattern.encode(errors="surrogatepass").decode(errors="replace")
    return jsonschema_rs.is_valid({"format": "regex"}, readable, validate_formats=True)


def patterns_in(schema: Json, key: str) -> Iterator[tuple[JsonPath, str]]:
    for path, each in subschemas(schema, (key,)):
        if isinstance(pattern := each.get("pattern"), str):
            yield (*path, "pattern"), pattern
        for pattern in as_object(each.get("patternProperties")):
            yield (*path, "patternProperties"), pattern
