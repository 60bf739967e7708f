"""Validation by a real JSON Schema validator, which is never let near a file or the network."""

from collections.abc import Sequence
from itertools import islice

from mcpprobe.model import words
from mcpprobe.model.jsontext import Json, format_path, plain

_MOST_REPORTED = 5


def violations(value: Json, schema: Json, otherwise: Sequence[str] = ()) -> list[str]:
    """How the value fails the schema, each as `path: reason`; `otherwise` if it is broken."""
    import jsonschema_rs

    if not isinstance(schema, dict):
        return []
    try:
        validator = jsonschema_rs.validator_for(plain(schema), validate_formats=False, offline=True)
        errors = list(islice(validator.iter_errors(plain(value)), _MOST_REPORTED))
    except (ValueError, jsonschema_rs.ReferencingError):
        return list(otherwise)
    return [
        ": ".join(filter(None, (format_path(error.instance_path), words.clip(error.message, 200))))
        for error in errors
    ]
