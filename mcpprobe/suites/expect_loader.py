"""Reads a step's `expect`, refusing whatever is malformed or could not fail."""

import re
from collections import defaultdict

from mcpprobe.suites import variables
from mcpprobe.suites.ineffective_checks import matches_any_text, schema_faults, unknown_keywords
from mcpprobe.suites.scenario import LocatedValue
from mcpprobe.suites.yaml_nodes import LineError, YamlNode
from mcpprobe.suites.yaml_values import read_mapping, read_object, read_text
from mcpprobe.text.jsontext import Json, JsonObject, JsonPath

EXPECT_KEYS = ("text", "contains", "matches", "structured", "result", "schema", "error")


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
            if not read_text(node, key):
                raise LineError(node.line, "Every text contains the empty one, so it cannot fail.")
            return node.text
        case "matches":
            return _pattern(node)
        case "schema":
            return _schema(node)
        case "error":
            if not isinstance(node.value(), int):
                raise LineError(node.line, "error takes true, or a JSON-RPC code such as -32602.")
            return node.value()
    value = read_object(node, key) if key == "result" else node.value()
    if value == {} or node.is_null:
        raise LineError(node.line, f"{key} names no member, so it checks none.")
    return value


def _pattern(node: YamlNode) -> str:
    source = variables.fill_text(read_text(node, "matches"), defaultdict(lambda: "1"))
    if dollar := variables.ambiguous_dollar(node.text):
        hint = "Write [$] for a dollar sign and $ for the end of the text, as in [$]$."
        raise LineError(node.line, f"In a pattern, {dollar} can be read in two ways.", hint)
    try:
        pattern = re.compile(source)
    except (re.error, OverflowError, RecursionError) as error:
        raise LineError(node.line, f"matches is not a regular expression: {error}.") from None
    if matches_any_text(pattern):
        raise LineError(node.line, "That pattern matches any text, so it cannot fail.")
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
