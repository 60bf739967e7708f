"""Applies a host's steps to an input schema."""

import re
from collections.abc import Iterable

from mcpprobe.hosts.tools import rules, schema_keywords, schema_root, schema_subset
from mcpprobe.hosts.tools.losses import ToolLossKind
from mcpprobe.hosts.tools.schema_draft import SchemaDraft, informative, without
from mcpprobe.schema.references import subschemas
from mcpprobe.schema.validate import schema_fault
from mcpprobe.text.jsontext import Json, as_object


def rewrite_schema(steps: Iterable[rules.SchemaStep], tool: str, schema: Json) -> SchemaDraft:
    """Raises ToolDropped if a step refuses the schema."""
    draft = SchemaDraft(tool, as_object(schema))
    for step in steps:
        _apply(step, draft)
    return draft


def _apply(step: rules.SchemaStep, draft: SchemaDraft) -> None:
    match step:
        case rules.RequireObject():
            if draft.schema.get("type") != "object":
                draft.drop(ToolLossKind.INVALID_SCHEMA, ("type",), 'it must be "object"')
            draft.schema = {key: value for key, value in draft.schema.items() if value is not None}
        case rules.RequirePropertyNames(pattern):
            for name in as_object(draft.schema.get("properties")):
                if not re.fullmatch(pattern, name):
                    draft.drop(ToolLossKind.ODD_PROPERTY_NAME, ("properties", name), name)
        case rules.RequireValid(dialect):
            _require_valid(draft, dialect)
        case rules.CompleteRoot(defaults, overrides):
            overwritten = [k for k, each in overrides.items() if draft.schema.get(k, each) != each]
            draft.lose_keywords(
                ToolLossKind.KEYWORDS_REMOVED, informative(draft.schema, overwritten)
            )
            lacking = {key: each for key, each in defaults.items() if draft.schema.get(key) is None}
            draft.schema = {**draft.schema, **lacking, **overrides}
        case rules.ReserveProperty(name):
            if name in (properties := as_object(draft.schema.get("properties"))):
                draft.lose(ToolLossKind.RESERVED_PROPERTY, ("properties", name), [name])
                draft.schema = draft.schema | {"properties": without(properties, [name])}
        case rules.FlattenRoot():
            schema_root.flatten(draft, step)
        case rules.DescribeRoot():
            schema_root.describe(draft, step)
        case rules.MarkNullable():
            draft.schema = schema_keywords.mark_nullable(draft.schema)
        case rules.MoveKeywords():
            schema_keywords.move(draft, step)
        case rules.KeepKeywords():
            schema_subset.keep(draft, step)
        case rules.Shrink():
            schema_subset.shrink(draft, step)


def _require_valid(draft: SchemaDraft, dialect: str) -> None:
    if draft.schema.get("$schema", dialect) not in (dialect, f"{dialect}#"):
        return
    if fault := schema_fault(draft.schema | {"$schema": dialect}):
        for path, schema in subschemas(draft.schema):
            if isinstance(schema.get("items"), list):
                draft.drop(ToolLossKind.TUPLE_ITEMS, (*path, "items"))
        draft.drop(ToolLossKind.INVALID_SCHEMA, *fault)
