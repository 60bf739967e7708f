"""Compiles a schema with the validator library, alike in this process and in the worker."""

from typing import Any

import jsonschema_rs

from mcpprobe.text.jsontext import JsonPath

Faults = list[tuple[JsonPath, str]]
"""The reasons why a value is invalid, each with its path in the value."""

MOST_FAULTS = 5


def compile_schema(schema: Any, *, small_linear_patterns: bool = False) -> jsonschema_rs.Validator:
    """Compile a schema, and fetch nothing that it refers to. Raises ValueError if it is broken."""
    patterns = jsonschema_rs.RegexOptions(size_limit=100_000) if small_linear_patterns else None
    try:
        return jsonschema_rs.validator_for(
            schema, validate_formats=False, offline=True, pattern_options=patterns
        )
    except jsonschema_rs.ReferencingError as error:
        raise ValueError(error) from None
