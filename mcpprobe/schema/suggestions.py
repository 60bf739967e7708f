"""Suggests the keys and values that can complete a half-typed argument, from its schema."""

from mcpprobe.model.suggestion import Suggestion
from mcpprobe.schema import queries
from mcpprobe.schema.arguments import DEEPEST_KEY
from mcpprobe.schema.dotted_keys import ObjectMembers
from mcpprobe.schema.outline import type_label
from mcpprobe.text.jsontext import Json, as_text, dump


def suggest(schema: Json, typed: str) -> list[Suggestion]:
    """Return the parameters, nested keys or values that begin with `typed`, in schema order."""
    root = queries.document(schema)
    members = ObjectMembers(schema, root, is_top=True)
    key, equals, _ = typed.partition("=")
    if key.count(".") > DEEPEST_KEY or (equals and key.endswith("@")):
        return []
    found: list[Suggestion] = []
    path, rest = "", key.removesuffix(":") if equals else key
    while True:
        if not equals:
            found += _keys(path, members, root)
        name, deeper = members.split(rest)
        if deeper is None:
            break
        path, rest, members = f"{path}{name}.", deeper, members.within(name)
    if equals:
        found = _values(key, members.schema_of(name), root)
    # An unfinished word that is already typed in full, such as `issue.`, would add nothing.
    return [
        each
        for each in found
        if each.text.startswith(typed) and (each.is_finished or each.text != typed)
    ]


def _keys(path: str, members: ObjectMembers, root: Json) -> list[Suggestion]:
    found = []
    for name, (own, required) in members.listed.items():
        if not name or "=" in name or name.endswith((":", "@")):
            continue  # Such a name can be given only with --args.
        kinds = {kind for leaf in queries.alternatives(own, root) for kind in queries.types(leaf)}
        endings = ["."] * ("object" in kinds) + ["="] * (kinds - {"null"} != {"object"})
        label, description = type_label(own, root), _description(own, root)
        found += [Suggestion(path + name + end, label, description, required) for end in endings]
    return found


def _values(key: str, schema: Json, root: Json) -> list[Suggestion]:
    as_json, leaves = key.endswith(":"), queries.alternatives(schema, root)
    if not as_json:  # A repeated key gives an array item by item.
        items = [leaf["items"] for leaf in leaves if "items" in leaf]
        leaves = leaves + [leaf for each in items for leaf in queries.alternatives(each, root)]
    label, description = type_label(schema, root), _description(schema, root)
    texts = {
        value if isinstance(value, str) and not as_json else dump(value): None
        for leaf in leaves
        for value in queries.choices(leaf) or [True, False] * ("boolean" in queries.types(leaf))
    }
    return [Suggestion(f"{key}={text}", label, description, is_finished=True) for text in texts]


def _description(schema: Json, root: Json) -> str:
    descriptions = (as_text(leaf.get("description")) for leaf in queries.alternatives(schema, root))
    return next(filter(None, descriptions), "")
