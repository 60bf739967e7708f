"""Finds the parts of a JSON Schema, and what its references point to. Nothing is fetched."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from urllib.parse import unquote, urljoin

from mcpprobe.text.jsontext import Json, JsonObject, JsonPath, as_object, as_text

REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_ONE_SCHEMA = {
    "items", "additionalItems", "unevaluatedItems", "contains", "additionalProperties",
    "unevaluatedProperties", "propertyNames", "not", "if", "then", "else", "contentSchema",
}  # fmt: skip
_SCHEMA_LIST = {"allOf", "anyOf", "oneOf", "prefixItems", "items"}
_SCHEMA_MAP = {
    "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions",
}  # fmt: skip


def children(schema: JsonObject) -> Iterator[tuple[JsonPath, Json]]:
    """Yield the schemas directly inside this one. Data such as `default` and `enum` is skipped."""
    for keyword, value in schema.items():
        if keyword in _SCHEMA_MAP and isinstance(value, dict):
            yield from (((keyword, name), child) for name, child in value.items())
        elif keyword in _SCHEMA_LIST and isinstance(value, list):
            yield from (((keyword, index), child) for index, child in enumerate(value))
        elif keyword in _ONE_SCHEMA:
            yield (keyword,), value


def subschemas(schema: Json, path: JsonPath = ()) -> Iterator[tuple[JsonPath, JsonObject]]:
    """Yield this schema and every one written inside it. References are not followed."""
    if isinstance(schema, dict):
        yield path, schema
        for steps, child in children(schema):
            yield from subschemas(child, (*path, *steps))


class References:
    def __init__(self, root: Json) -> None:
        self.root = root

    def resolve(self, reference: str, holder: Json = None) -> Json:
        """Return what a reference points to from the schema that holds it, or from the root."""
        address, _, fragment = reference.partition("#")
        anchor, *steps = unquote(fragment).split("/")
        found = self.root
        if holder or address or anchor:
            bases, named = self._index
            base = bases.get(id(holder)) or bases.get(id(self.root), "")
            found = named.get((_join(base, address), anchor))
        for step in steps:
            if isinstance(found, list) and step.isdecimal() and len(step) < 10:
                found = found[int(step)] if int(step) < len(found) else None
            else:
                found = as_object(found).get(step.replace("~1", "/").replace("~0", "~"))
        return found

    def follow(self, schema: JsonObject, keyword: str) -> Json:
        """Return a reference's target, or None if it has none or it depends on dynamic scope."""
        if not isinstance(reference := schema.get(keyword), str):
            return None
        found, name = self.resolve(reference, schema), reference.partition("#")[2]
        if keyword == "$ref" or not _is_dynamic(found, name):
            return found
        if _is_dynamic(outermost := self.resolve(f"#{name}"), name):
            return outermost
        anchored = (each for (_, anchor), each in self._index[1].items() if anchor == name)
        return found if sum(_is_dynamic(each, name) for each in anchored) == 1 else None

    @cached_property
    def _index(self) -> tuple[dict[int, str], dict[tuple[str, str], JsonObject]]:
        """Return each schema's base URI, and the schema for each URI and anchor."""
        bases: dict[int, str] = {}
        named: dict[tuple[str, str], JsonObject] = {}
        for schema, base in (pending := [(self.root, "")]):
            if isinstance(schema, dict):
                address, _, anchor = as_text(schema.get("$id", schema.get("id"))).partition("#")
                base = bases[id(schema)] = _join(base, address)
                for name in ("", anchor, schema.get("$anchor"), schema.get("$dynamicAnchor")):
                    named.setdefault((base, as_text(name)), schema)
                pending += [(child, base) for _, child in children(schema)]
        return bases, named


def _is_dynamic(schema: Json, name: str) -> bool:
    keyword, value = ("$dynamicAnchor", name) if name else ("$recursiveAnchor", True)
    return as_object(schema).get(keyword) == value


def _join(base: str, address: str) -> str:
    with suppress(ValueError):
        return urljoin(base, address)
    return address
