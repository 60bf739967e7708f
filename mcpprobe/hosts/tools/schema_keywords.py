"""The steps that give a schema's keywords to the model in another form."""

from collections.abc import Sequence

from mcpprobe.hosts.tools.losses import ToolLossKind
from mcpprobe.hosts.tools.rules import MoveKeywords
from mcpprobe.hosts.tools.schema_draft import SchemaDraft, informative, map_children, without
from mcpprobe.text.jsontext import Json, JsonObject, JsonPath, as_list, as_text, dump

_NOT_ENTERED = ("prefixItems", "dependencies", "contentSchema")


def mark_nullable(schema: Json) -> Json:
    if not isinstance(schema, dict):
        return schema
    marked = map_children(schema, lambda child, _: mark_nullable(child))
    types = as_list(schema.get("type"))
    if len(types) == 2 and types.count("null") == 1:
        marked |= {"type": types[1 - types.index("null")], "nullable": True}
    return marked


def into_description(schema: JsonObject, keywords: Sequence[str]) -> JsonObject:
    if not keywords:
        return schema
    moved = ", ".join(f"{key}: {dump(schema[key], compact=True)}" for key in keywords)
    paragraphs = filter(None, (as_text(schema.get("description")), f"{{{moved}}}"))
    return without(schema, keywords) | {"description": "\n\n".join(paragraphs)}


def move(draft: SchemaDraft, step: MoveKeywords) -> None:
    places: dict[str, JsonPath] = {}

    def visit(schema: Json, path: JsonPath) -> Json:
        if isinstance(schema, bool):
            return {} if schema else {"description": "{schema: false}"}
        if not isinstance(schema, dict):
            return schema
        found = [key for key in step.keywords if key in schema]
        places.update(without(informative(schema, found, path), places))
        node = map_children(
            into_description(schema, found),
            lambda child, steps: child if _is_left(child, steps) else visit(child, path + steps),
        )
        if not isinstance(node.get("required", []), list):
            del node["required"]
        if isinstance(items := node.get("items"), list):
            node["items"] = {"anyOf": items} if len(items) > 1 else next(iter(items), {})
        elif node.get("type") == "array":
            node.setdefault("items", {})
        return node

    draft.schema = visit(draft.schema, ())
    draft.lose_keywords(ToolLossKind.KEYWORDS_MOVED, places)


def _is_left(child: Json, steps: JsonPath) -> bool:
    is_switch = isinstance(child, bool) and steps[0] == "additionalProperties"
    return is_switch or steps[0] in _NOT_ENTERED
