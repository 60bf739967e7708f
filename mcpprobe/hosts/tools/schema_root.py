"""The ways in which hosts rid a schema's root of `anyOf`, `oneOf` and `allOf`."""

import re
from collections import Counter

from mcpprobe.hosts.tools.losses import ToolLossKind
from mcpprobe.hosts.tools.rules import DescribeRoot, FlattenRoot
from mcpprobe.hosts.tools.schema_draft import COMBINATORS, SchemaDraft, informative, without
from mcpprobe.hosts.tools.schema_keywords import into_description
from mcpprobe.schema.references import References
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, as_text, canonical, dig

_CHOICES = {"anyOf": "at least one", "oneOf": "exactly one"}


def flatten(draft: SchemaDraft, step: FlattenRoot) -> None:
    root = draft.schema
    branches = {key: _branches(root, key) for key in COMBINATORS if isinstance(root.get(key), list)}
    if not branches:
        return
    draft.lose(ToolLossKind.ROOT_COMBINATOR, (next(iter(branches)),), branches)
    always = [root, *branches.get("allOf", [])]
    choices = {key: branches[key] for key in _CHOICES if key in branches}
    properties = _merged_properties(always, [each for key in choices for each in branches[key]])
    for name in [name for name in properties if not re.fullmatch(step.property_names, name)]:
        draft.lose(ToolLossKind.ODD_PROPERTY_NAME, ("properties", name), [name])
        del properties[name]
    required = [name for each in always for name in _required(each)]
    for key, options in choices.items():
        counts = Counter(name for each in options for name in _required(each))
        required += [name for name, count in counts.items() if count == len(options)]
        groups = dict.fromkeys(", ".join(_required(each) or _properties(each)) for each in options)
        listed = " or ".join(f"({group})" for group in groups if group) or "the parameter groups"
        draft.preface = f"[Give {_CHOICES[key]} of: {listed}]\n\n"
    flat = {
        "type": "object",
        "properties": properties,
        "required": [name for name in dict.fromkeys(required) if name in properties],
    }
    others = without(root, (*flat, *COMBINATORS))
    removed = without(others, step.kept)
    draft.lose_keywords(ToolLossKind.KEYWORDS_REMOVED, informative(root, removed))
    draft.schema = flat | {"additionalProperties": True} | without(others, removed)


def describe(draft: SchemaDraft, step: DescribeRoot) -> None:
    root = draft.schema
    if found := [key for key in COMBINATORS if key in root]:
        draft.lose(ToolLossKind.ROOT_COMBINATOR, (found[0],), found)
    removed = [key for key in step.removed if key in root]
    draft.lose_keywords(ToolLossKind.KEYWORDS_REMOVED, informative(root, removed))
    always = [root, *as_list(root.get("allOf"))]
    properties = {name: value for each in always for name, value in _properties(each).items()}
    choices = [key for key in _CHOICES if key in root]
    for key in choices:
        for branch in as_list(root[key]):
            properties |= {name: {} for name in _properties(branch) if name not in properties}
    merged = without(root, ("allOf", *removed)) | {"properties": properties}
    if required := [name for each in always for name in _required(each)]:
        merged["required"] = list(dict.fromkeys(required))
    draft.schema = into_description(merged, choices)


def _branches(root: JsonObject, keyword: str) -> list[JsonObject]:
    """Each is resolved, and is given once however many branches refer to it."""
    references, found = References(root), {}
    for branch in root[keyword]:
        reference = as_text(dig(branch, "$ref"))
        target = references.resolve(reference) if reference.startswith("#") else branch
        found[id(target)] = as_object(target)
    return list(found.values())


def _merged_properties(always: list[JsonObject], options: list[JsonObject]) -> JsonObject:
    """The first schema that always applies wins. Options that differ become a union."""
    properties: JsonObject = {}
    for schema in always:
        properties |= without(_properties(schema), properties)
    variants: dict[str, JsonObject] = {}
    for schema in options:
        for name, value in without(_properties(schema), properties).items():
            variants.setdefault(name, {}).setdefault(canonical(value), value)
    for name, distinct in variants.items():
        first, *others = distinct.values()
        properties[name] = {"anyOf": [first, *others]} if others else first
    return properties


def _properties(schema: Json) -> JsonObject:
    return as_object(dig(schema, "properties"))


def _required(schema: Json) -> list[str]:
    names = as_list(dig(schema, "required"))
    return list(dict.fromkeys(name for name in names if isinstance(name, str)))
