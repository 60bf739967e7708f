"""Reads a step's `expect`, refusing whatever is malformed or could not fail."""

from collections import defaultdict

from mcpprobe.suites import variables
from mcpprobe.suites.ineffective_checks import schema_faults, unknown_keywords
from mcpprobe.suites.matcher_syntax import (
    InvalidMatcher,
    check_operand,
    compile_pattern,
    looks_like_matcher,
    matcher_name,
    unknown_matcher,
)
from mcpprobe.suites.scenario import LocatedValue
from mcpprobe.suites.yaml_nodes import LineError, YamlNode
from mcpprobe.suites.yaml_values import read_mapping, read_object, read_text
from mcpprobe.text.jsontext import Json, JsonObject, JsonPath

EXPECT_KEYS = ("text", "contains", "matches", "structured", "json", "result", "schema", "error")


def read_expect(step: YamlNode) -> dict[str, LocatedValue]:
    node = read_mapping(step, "A step")["expect"]
    if node.is_null or not (members := read_mapping(node, "expect", EXPECT_KEYS)):
        hint = "Without expect, a step only has to end with no error."
        raise LineError(step.key_lines["expect"], "expect is empty, so it cannot fail.", hint)
    return {
        key: LocatedValue(_expected(key, each), node.key_lines[key])
        for key, each in members.items()
    }


def _expected(key: str, node: YamlNode) -> Json:
    match key:
        case "text":
            return read_text(node, key)
        case "contains":
            if node.items == []:
                raise LineError(node.line, "contains lists no text, so it cannot fail.")
            return [_part(each) for each in node.items] if node.items else _part(node)
        case "matches":
            return _pattern(node, key)
        case "schema":
            return _schema(node)
        case "error":
            if not isinstance(node.value(), int):
                raise LineError(node.line, "error takes true, or a JSON-RPC code such as -32602.")
            return node.value()
    if key == "result":
        read_mapping(node, key)
    if node.is_null:
        raise LineError(node.line, f"{key} has no value, so it checks nothing.")
    if (value := _expected_value(node)) == {"$type": "object"} and key == "result":
        raise LineError(node.line, "Every result is an object, so it cannot fail.")
    return value


def _part(node: YamlNode) -> str:
    if not read_text(node, "contains"):
        raise LineError(node.line, "Every text contains the empty one, so it cannot fail.")
    return node.text


def _expected_value(node: YamlNode, *, is_member: bool = False) -> Json:
    """Return the node's value, after checking each matcher in it."""
    if node.items is not None:
        return [_expected_value(each) for each in node.items]
    if node.members is None:
        return node.value()
    if not (name := matcher_name(node.members)):
        return {key: _expected_value(each, is_member=True) for key, each in node.members.items()}
    line, written = node.key_lines[name], node.members[name]
    hint = f"For a member that is named {name}, write ${name}."
    if name == "$matches":
        return {name: _pattern(written, name)}
    if name == "$absent" and not is_member:
        message = "$absent must be the value of a member, as in nextCursor: {$absent: true}."
        raise LineError(line, message, hint)
    if name in ("$exactly", "$except") and written.is_null and not written.text:
        raise LineError(line, f"{name} has no value. For null, write null.", hint)
    if name == "$except":
        _refuse_lookalikes(written)
    operand = written.text if name == "$type" and written.is_null else _expected_value(written)
    # A saved value is not known until the test runs.
    parts = [written, *(written.items or [])] if name == "$between" else [written]
    if name == "$absent" or not any(variables.lone_name(each.text) for each in parts):
        try:
            check_operand(name, operand)
        except InvalidMatcher as error:
            raise LineError(line, str(error), hint) from None
    return {name: operand}


def _refuse_lookalikes(node: YamlNode) -> None:
    """Refuse a misspelt or combined matcher: it matches nothing, so `$except` would always hold."""
    members = node.members or {}
    if not matcher_name(members):
        for key in filter(looks_like_matcher, members):
            message = unknown_matcher({key: None}) or f"{key} must be the only key of its map."
            raise LineError(node.key_lines[key], message, f"For a member, write ${key}.")
    for inner in (*members.values(), *(node.items or ())):
        _refuse_lookalikes(inner)


def _pattern(node: YamlNode, what: str) -> str:
    source = variables.fill_text(read_text(node, what), defaultdict(lambda: "1"))
    if dollar := variables.ambiguous_dollar(node.text):
        hint = "Write [$] for a dollar sign and $ for the end of the text, as in [$]$."
        raise LineError(node.line, f"In a pattern, {dollar} can be read in two ways.", hint)
    try:
        compile_pattern(source)
    except InvalidMatcher as error:
        raise LineError(node.line, str(error)) from None
    return node.text


def _schema(node: YamlNode) -> JsonObject:
    schema = read_object(node, "schema")
    for path, message in unknown_keywords(schema):
        raise LineError(_descend(node, path)[1], message)
    for path, message in schema_faults(schema):
        part, line = _descend(node, path)
        if not variables.names_in(part.text):  # A saved value is not known until the test runs.
            raise LineError(line, message)
    return schema


def _descend(node: YamlNode, path: JsonPath) -> tuple[YamlNode, int]:
    """Follow a path as far as it exists, and return the node there with its line."""
    line = node.line
    for step in path:
        if node.members and str(step) in node.members:
            node, line = node.members[str(step)], node.key_lines[str(step)]
        elif node.items and isinstance(step, int):
            node = node.items[step]
            line = node.line
    return node, line
