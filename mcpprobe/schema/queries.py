"""Answers questions about a JSON Schema, which may be malformed in any way.

A `root` is the whole schema. Passing its `document` instead lets many questions share their work.
"""

from mcpprobe.schema.normal_form import SELF_REFERENCE, Document
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, type_name

_TYPES = ("null", "boolean", "integer", "number", "string", "array", "object")
_SAFE_INTEGER_BOUNDS = {"minimum": 1 - 2**53, "maximum": 2**53 - 1}


def is_safe_integer_bound(keyword: str, limit: Json) -> bool:
    """Return whether a limit is only JavaScript's own, which zod 4 writes on every integer."""
    return keyword in _SAFE_INTEGER_BOUNDS and limit == _SAFE_INTEGER_BOUNDS[keyword]


def document(root: Json) -> Document:
    return root if isinstance(root, Document) else Document(root)


def alternatives(schema: Json, root: Json) -> list[JsonObject]:
    """Return the plain schemas that a value may fit. Only the validator says whether it does."""
    return [leaf for leaf in document(root).leaves(schema) if leaf != SELF_REFERENCE] or [{}]


def allows_type(schema: JsonObject, value: Json) -> bool:
    """Return False if the schema's own `type` is well formed and rules the value out."""
    kind, stated = type_name(value), as_list(schema.get("type")) or [schema.get("type")]
    is_of_type = kind in stated or (kind == "integer" and "number" in stated)
    return is_of_type or not all(each in _TYPES for each in stated)


def choices(leaf: JsonObject) -> list[Json] | None:
    """Return the only values that a plain schema allows, if it lists them."""
    if "const" in leaf:
        return [leaf["const"]]
    return leaf["enum"] if isinstance(leaf.get("enum"), list) else None


def tuple_items(leaf: JsonObject) -> list[Json]:
    """Return the schemas of an array's leading items, in either dialect."""
    return as_list(leaf.get("prefixItems")) or as_list(leaf.get("items"))


def item_schema(leaf: JsonObject, index: int) -> Json:
    """Return the schema of an array's item in either dialect, or None if the leaf gives none."""
    if index < len(leading := tuple_items(leaf)):
        return leading[index]
    return leaf.get("additionalItems" if as_list(leaf.get("items")) else "items")


def types(leaf: JsonObject) -> list[str]:
    """Return the types that a plain schema states or implies, or none if it takes anything."""
    stated = leaf.get("type")
    if named := [each for each in as_list(stated) or [stated] if isinstance(each, str)]:
        return named
    if listed := choices(leaf):
        return list(dict.fromkeys(map(type_name, listed)))
    return ["object"] if "properties" in leaf else ["array"] if "items" in leaf else []


def properties(schema: Json, root: Json) -> dict[str, tuple[Json, bool]]:
    """Return each property of an object, with its schema and whether it is always required."""
    root = document(root)
    leaves = [
        leaf for leaf in alternatives(schema, root) if "object" in (types(leaf) or ["object"])
    ]
    found: dict[str, dict[int, Json]] = {}
    conditional = [
        part
        for leaf in leaves
        for branch in _conditional_branches(leaf)
        for part in alternatives(branch, root)
    ]
    for index, leaf in enumerate(leaves + conditional):
        for name, each in as_object(leaf.get("properties")).items():
            if index < len(leaves) or name not in found:
                found.setdefault(name, {})[id(each)] = each
    demands = [{n for n in as_list(leaf.get("required")) if isinstance(n, str)} for leaf in leaves]
    return {
        name: (_any_of([*schemas.values()]), all(name in demanded for demanded in demands))
        for name, schemas in found.items()
    }


def _any_of(schemas: list[Json]) -> Json:
    return schemas[0] if len(schemas) == 1 else {"anyOf": schemas}


def defaults(schema: Json) -> JsonObject:
    root = Document(schema)
    return {
        name: leaf["default"]
        for name, (own, _) in properties(schema, root).items()
        for leaf in alternatives(own, root)
        if leaf.get("default") is not None
    }


def _conditional_branches(leaf: JsonObject) -> list[Json]:
    dependent = as_object(leaf.get("dependentSchemas")) | as_object(leaf.get("dependencies"))
    branches = [leaf[key] for key in ("then", "else") if key in leaf]
    return [*as_list(leaf.get("allOf")), *branches, *dependent.values()]
