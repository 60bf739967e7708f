"""Finds in a tool's definition each construct that a host or a model's API may refuse."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from mcpprobe.hosts.limits import Construct
from mcpprobe.schema import queries
from mcpprobe.schema.references import References, subschemas
from mcpprobe.text.jsontext import JsonObject, JsonPath, as_list, as_object, as_text, dig, type_name

_INPUT = "inputSchema"
_Paths = Iterator[JsonPath]


def places_of(construct: Construct, tool: JsonObject) -> _Paths:
    """Yield the path of each use of the construct, from the top of the definition."""
    return _FINDERS[construct](tool)


def _schemas(tool: JsonObject) -> Iterator[tuple[JsonPath, JsonObject]]:
    return subschemas(tool.get(_INPUT), (_INPUT,))


def _odd_name(tool: JsonObject) -> _Paths:
    if (name := as_text(tool.get("name"))) and not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
        yield ()


def _odd_property_names(tool: JsonObject) -> _Paths:
    for name in as_object(dig(tool, _INPUT, "properties")):
        if not re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII):
            yield (_INPUT, "properties", name)


def _root_keywords(keywords: tuple[str, ...], tool: JsonObject) -> _Paths:
    return ((_INPUT, each) for each in as_object(tool.get(_INPUT)) if each in keywords)


def _arrays_without_items(tool: JsonObject) -> _Paths:
    for path, schema in _schemas(tool):
        if schema.get("type") == "array" and "items" not in schema:
            yield path


def _arrays_in_unions_without_items(tool: JsonObject) -> _Paths:
    for path, schema in _schemas(tool):
        is_union = isinstance(schema.get("type"), list)
        if is_union and "array" in queries.types(schema) and "items" not in schema:
            yield path


def _root_without_properties(tool: JsonObject) -> _Paths:
    if dig(tool, _INPUT, "type") == "object" and "properties" not in tool[_INPUT]:
        yield (_INPUT,)


def _lookarounds(tool: JsonObject) -> _Paths:
    for path, schema in _schemas(tool):
        syntax = re.sub(r"\\.|\[(?:\\.|[^\]\\])*\]", "", as_text(schema.get("pattern")))
        if re.search(r"\(\?<?[=!]", syntax):
            yield (*path, "pattern")


def _unresolved_refs(tool: JsonObject) -> _Paths:
    references = References(tool.get(_INPUT))
    for path, schema in _schemas(tool):
        if isinstance(target := schema.get("$ref"), str) and references.resolve(target) is None:
            yield (*path, "$ref")


def _draft_07_output(tool: JsonObject) -> _Paths:
    if "draft-07" in as_text(dig(tool, "outputSchema", "$schema")):
        yield ("outputSchema", "$schema")


def _numeric_enums(tool: JsonObject) -> _Paths:
    for path, schema in _schemas(tool):
        if any(type_name(each) in ("integer", "number") for each in as_list(schema.get("enum"))):
            yield (*path, "enum")


def _type_lists(tool: JsonObject) -> _Paths:
    return ((*path, "type") for path, each in _schemas(tool) if isinstance(each.get("type"), list))


def _string_formats(tool: JsonObject) -> _Paths:
    for path, each in _schemas(tool):
        if each.get("type") == "string" and each.get("format") not in (None, "enum", "date-time"):
            yield (*path, "format")


def _empty_description(tool: JsonObject) -> _Paths:
    if tool.get("description") == "":
        yield ("description",)


_FINDERS: dict[Construct, Callable[[JsonObject], _Paths]] = {
    Construct.ODD_NAME: _odd_name,
    Construct.ODD_PROPERTY_NAME: _odd_property_names,
    Construct.ROOT_COMBINATOR: partial(_root_keywords, ("oneOf", "allOf", "anyOf")),
    Construct.ROOT_ENUM_OR_NOT: partial(_root_keywords, ("enum", "not")),
    Construct.ARRAY_WITHOUT_ITEMS: _arrays_without_items,
    Construct.ARRAY_IN_UNION_WITHOUT_ITEMS: _arrays_in_unions_without_items,
    Construct.ROOT_WITHOUT_PROPERTIES: _root_without_properties,
    Construct.LOOKAROUND: _lookarounds,
    Construct.UNRESOLVED_REF: _unresolved_refs,
    Construct.DRAFT_07_OUTPUT: _draft_07_output,
    Construct.NUMERIC_ENUM: _numeric_enums,
    Construct.TYPE_LIST: _type_lists,
    Construct.STRING_FORMAT: _string_formats,
    Construct.EMPTY_DESCRIPTION: _empty_description,
}
