"""The steps that reduce a schema: to a subset of its keywords, and to a size."""

from collections.abc import Callable
from urllib.parse import unquote

from mcpprobe.hosts.tools.losses import ToolLossKind
from mcpprobe.hosts.tools.rules import KeepKeywords, Shrink
from mcpprobe.hosts.tools.schema_draft import (
    COMBINATORS,
    DEFINITIONS,
    SchemaDraft,
    informative,
    map_children,
    without,
)
from mcpprobe.schema.references import subschemas
from mcpprobe.text.jsontext import Json, JsonObject, JsonPath, as_list, as_object, as_text, dump

_TYPES = ("string", "number", "integer", "boolean", "object", "array", "null")
_TYPE_IMPLIED_BY = {
    "object": ("properties", "required", "additionalProperties"),
    "array": ("items", "prefixItems"),
    "string": ("enum", "format"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
_SHAPES: dict[str, Callable[[Json], bool]] = {
    "required": lambda value: isinstance(value, list) and all(isinstance(n, str) for n in value),
    "minItems": lambda value: type(value) is int and value >= 0,
    "encrypted": lambda value: value is False,
    "properties": lambda value: isinstance(value, dict),
    **dict.fromkeys(("description", "$ref"), lambda value: isinstance(value, str)),
    **dict.fromkeys(("enum", *COMBINATORS), lambda value: isinstance(value, list)),
}
_NESTING = ("properties", "items", "additionalProperties", "$ref", *COMBINATORS)


def keep(draft: SchemaDraft, step: KeepKeywords) -> None:
    if draft.schema.get("type") == "null":
        draft.drop(ToolLossKind.INVALID_SCHEMA, ("type",), 'it must be "object"')
    subset = _Subset(draft, step.keywords)
    draft.schema = subset.of(_without_unused_definitions(draft.schema), ())
    draft.lose_keywords(ToolLossKind.KEYWORDS_REMOVED, subset.removed)


class _Subset:
    def __init__(self, draft: SchemaDraft, keywords: tuple[str, ...]) -> None:
        self._draft, self._keywords = draft, keywords
        self.removed: dict[str, JsonPath] = {}

    def of(self, schema: Json, path: JsonPath) -> Json:
        if isinstance(schema, bool):
            if path[-1] == "additionalProperties" and path[-2:-1] != ("properties",):
                return schema
            return self._guess_string(path)
        if not isinstance(schema, dict):
            self._draft.drop(ToolLossKind.INVALID_SCHEMA, path, "it is not a schema")
        if "const" in schema:
            schema = without(schema, ["const"]) | {"enum": [schema["const"]]}
        types = self._types(schema, path)
        is_understood = types or any(key in schema for key in ("$ref", *COMBINATORS))
        removed = without(schema, self._keywords if is_understood else ())
        self.removed |= without(informative(schema, removed, path), self.removed)
        kept = {
            key: value
            for key, value in without(schema, {*removed, "type"}).items()
            if value is not None
        }
        self._check_shapes(kept, path)
        node = map_children(kept, lambda child, steps: self.of(child, path + steps))
        if "object" in types:
            node.setdefault("properties", {})
        if "array" in types and "items" not in node:
            node["items"] = self._guess_string((*path, "items"))
        return {"type": types if types[1:] else types[0]} | node if types else node

    def _types(self, schema: JsonObject, path: JsonPath) -> list[str]:
        stated = as_list(schema.get("type")) or [schema.get("type")]
        types = [name for name in stated if name in _TYPES]
        if types or any(key in schema for key in ("$ref", *COMBINATORS)):
            return types
        implied = [name for name, keys in _TYPE_IMPLIED_BY.items() if schema.keys() & keys][:1]
        values = as_list(schema.get("enum"))
        if implied == ["string"] and not all(isinstance(each, str) for each in values):
            self._guess_string(path)
        return implied

    def _guess_string(self, path: JsonPath) -> JsonObject:
        self._draft.lose(ToolLossKind.TYPE_GUESSED, path)
        return {"type": "string"}

    def _check_shapes(self, schema: JsonObject, path: JsonPath) -> None:
        if isinstance(schema.get("items"), list):
            self._draft.drop(ToolLossKind.TUPLE_ITEMS, (*path, "items"))
        for key, value in schema.items():
            if key in _SHAPES and not _SHAPES[key](value):
                why = "the host does not take this value"
                self._draft.drop(ToolLossKind.INVALID_SCHEMA, (*path, key), why)


def _definition(schema: JsonObject) -> tuple[str, str] | None:
    """Return the table and the name of the root's definition that a schema refers to."""
    match unquote(as_text(schema.get("$ref"))).split("/"):
        case ["#", table, name, *_] if table in DEFINITIONS:
            return table, name.replace("~1", "/").replace("~0", "~")
    return None


def _without_unused_definitions(root: JsonObject) -> JsonObject:
    used: dict[str, JsonObject] = {}
    body = without(root, DEFINITIONS)
    pending = [body]
    while pending:
        for table, name in filter(None, (_definition(s) for _, s in subschemas(pending.pop()))):
            if name in as_object(root.get(table)) and name not in used.setdefault(table, {}):
                used[table][name] = root[table][name]
                pending.append(root[table][name])
    return body | used


def shrink(draft: SchemaDraft, step: Shrink) -> None:
    stages: dict[str, Callable[[JsonObject, int], JsonObject]] = {
        "descriptions": lambda node, _: without(node, ["description"]),
        "definitions": lambda node, _: {} if _definition(node) else without(node, DEFINITIONS),
        "deep levels": lambda node, level: (
            {} if level >= step.deepest_level and node.keys() & _NESTING else node
        ),
        "unions": lambda node, _: {} if node.keys() & COMBINATORS else node,
    }
    lost = []
    for name, stage in stages.items():
        if len(dump(draft.schema, compact=True).encode(errors="replace")) <= step.most_bytes:
            break
        if (smaller := _at_every_level(stage, draft.schema, 0)) != draft.schema:
            draft.schema = smaller
            lost.append(name)
    if lost:
        draft.lose(ToolLossKind.LARGE_SCHEMA, (), lost, step.most_bytes)


def _at_every_level(
    change: Callable[[JsonObject, int], JsonObject], node: Json, level: int
) -> Json:
    if not isinstance(node, dict):
        return node
    return map_children(
        change(node, level), lambda child, _: _at_every_level(change, child, level + 1)
    )
