"""Writes commands for the user to paste. A server's names and defaults are always quoted."""

import re
from collections.abc import Iterator, Sequence

from mcpprobe.model.problem import UsageError
from mcpprobe.render import escape
from mcpprobe.schema.arguments import Arguments
from mcpprobe.schema.examples import example_arguments
from mcpprobe.schema.prompts import prompt_schema
from mcpprobe.text import quoting
from mcpprobe.text.jsontext import Json, JsonObject, canonical, dump

_PLAIN_KEY = re.compile(r"[\w$][\w$.\[\]-]*")
_NO_EXAMPLE = "No example: mcpprobe found no arguments that fit this schema."
_METHODS = {"call": "tools/call", "prompt": "prompts/get"}


def call_line(tool: JsonObject, server: Sequence[str]) -> str:
    return _example_line("call", tool["name"], tool.get("inputSchema"), server)


def prompt_line(prompt: JsonObject, server: Sequence[str]) -> str:
    return _example_line("prompt", prompt["name"], prompt_schema(prompt), server)


def repeat_line(tool: JsonObject, values: JsonObject, server: Sequence[str]) -> str:
    own = request_words("call", tool["name"], values, tool.get("inputSchema"))
    return _command_line(own, server)


def _example_line(command: str, name: str, schema: Json, server: Sequence[str]) -> str:
    if (values := example_arguments(schema)) is None:
        return quoting.comment(_NO_EXAMPLE)
    return _command_line(request_words(command, name, values, schema), server)


def _command_line(request: list[str], server: Sequence[str]) -> str:
    return escape.line(quoting.join(["mcpprobe", *request, *server]))


def request_words(command: str, name: str, values: JsonObject, schema: Json) -> list[str]:
    """Return the words that send these values. Without a schema to type pairs, use `--args`."""
    if name.startswith("-") or not name.isprintable():
        return ["request", _METHODS[command], _json({"name": name, "arguments": values})]
    if schema is None and values:
        return [command, name, "--args", _json(values)]
    return [command, name, *_argument_words(values, schema)]


def _argument_words(values: JsonObject, schema: Json) -> list[str]:
    """Return the plainest words that are read back as these values."""
    pairs = [pair for key, value in values.items() for pair in _pairs(key, value, schema)]
    is_plain = all(map(_PLAIN_KEY.fullmatch, values)) and _reads_back_as(pairs, values, schema)
    return pairs if is_plain else ["--args", _json(values)]


def _pairs(key: str, value: Json, schema: Json) -> list[str]:
    members = list(_dotted(key, value))
    if all(_PLAIN_KEY.fullmatch(path) for path, _ in members):
        pairs = [
            f"{path}={each if isinstance(each, str) else dump(each)}" for path, each in members
        ]
        if all(map(str.isprintable, pairs)) and _reads_back_as(pairs, {key: value}, schema):
            return pairs
    return [f"{key}:={_json(value)}"]


def _dotted(path: str, value: Json) -> Iterator[tuple[str, Json]]:
    if isinstance(value, dict) and value:
        for key, each in value.items():
            yield from _dotted(f"{path}.{key}", each)
    else:
        yield path, value


def _reads_back_as(pairs: Sequence[str], values: JsonObject, schema: Json) -> bool:
    try:
        return canonical(Arguments.read(pairs).typed(schema)) == canonical(values)
    except UsageError:
        return False


def _json(value: Json) -> str:
    return escape.as_json(value, ascii_only=not dump(value).isprintable())
