"""Reads a node of a test file as a mapping or a text, or refuses it with its line."""

from collections.abc import Collection

from mcpprobe.suites.yaml_nodes import LineError, YamlNode
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject


def read_mapping(node: YamlNode, what: str, keys: Collection[str] = ()) -> dict[str, YamlNode]:
    if node.members is None:
        raise LineError(node.line, f"{what} must be a mapping, as in key: value.")
    for key, line in node.key_lines.items():
        if keys and key not in keys:
            message = f"{what} has no key {key}. {words.did_you_mean(key, keys)}"
            raise LineError(line, message, f"It takes {', '.join(keys)}.")
    return node.members


def read_object(node: YamlNode, what: str) -> JsonObject:
    return {key: each.value() for key, each in read_mapping(node, what).items()}


def read_text(node: YamlNode, what: str) -> str:
    """Return a scalar as it was typed, so that `1.10` and `007` can stand for text."""
    node.require_whole()
    if node.is_null or node.items is not None or node.members is not None:
        hint = "Text that begins with #, [ or { needs quotes."
        raise LineError(node.line, f"{what} takes text.", hint)
    return node.text
