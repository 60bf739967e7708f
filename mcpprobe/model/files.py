"""Reading the files that users name."""

import json
import sys
from pathlib import Path

from mcpprobe.model import jsontext
from mcpprobe.model.jsontext import Json, JsonObject
from mcpprobe.model.problem import UsageError

STDIN = "-"


def read_text(name: str) -> str:
    """The text of a UTF-8 file, or of stdin for `-`, less any byte-order mark."""
    try:
        data = sys.stdin.buffer.read() if name == STDIN else Path(name).read_bytes()
        return data.decode("utf-8-sig")
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        lines = error.object[: error.start].split(b"\n")
        raise UsageError(
            f"{name}, line {len(lines)}, column {len(lines[-1]) + 1}: the text is not UTF-8.",
            "Save the file as UTF-8.",
        ) from None


def parse_json(text: str, source: str) -> Json:
    try:
        return jsontext.parse(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise UsageError(f"{source} is not JSON: {place}: {error.msg}.") from None
    except ValueError as error:
        raise UsageError(f"{source} cannot be read: {error}.") from None


def parse_object(text: str, source: str) -> JsonObject:
    value = parse_json(text, source)
    if not isinstance(value, dict):
        raise UsageError(f"{source} must be a JSON object, not {jsontext.type_name(value)}.")
    return value


def read_env_file(name: str) -> dict[str, str]:
    from io import StringIO

    from dotenv.parser import parse_stream

    variables = {}
    # dotenv_values would skip a broken line, and the server would miss a variable unnoticed.
    for binding in parse_stream(StringIO(read_text(name), newline=None)):
        if binding.error or (binding.key and (binding.value is None or "\0" in binding.key)):
            text = binding.original.string
            line = binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise UsageError(f"{name}, line {line}, column 1: expected NAME=VALUE.")
        if binding.key and binding.value is not None:
            variables[binding.key] = binding.value
    return variables
