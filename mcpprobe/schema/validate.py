"""Validates values against a schema, within limits on time and memory.

What is certain to be cheap is checked in this process, and the rest in one that can be stopped.
The library and the code that explains a refusal are imported only when they are needed.
"""

import marshal
import math
import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from mcpprobe.schema.cost import CostEstimator, containers_by_depth
from mcpprobe.text import numbers, words
from mcpprobe.text.jsontext import Json, JsonPath, format_path

if TYPE_CHECKING:
    import jsonschema_rs

    from mcpprobe.schema.compiler import Faults
    from mcpprobe.schema.subprocess_validator import SubprocessValidator

MOST_SECONDS = 2
"""The processor time that one value may take."""
MOST_MEGABYTES = 250
"""The memory that one value may take, beyond what it and the schema themselves need."""

_CHEAP_VERDICT = 50_000_000
_CHEAP_REASONS = 300_000
"""The most steps for work in this process. Finding reasons also takes memory, so it gets fewer."""
_CHEAP_SCHEMA_BYTES = 500_000
_CHEAP_DIGITS = 1000
_DEEPEST_LOCATED = 32
"""Beyond this depth a fault is not located: the error would copy the schema at each level."""
_DIALECT = re.compile(r"https?://json-schema\.org/(draft-0[467]|draft/20(19-09|20-12))/schema#?")


class TooCostly(Exception):
    """Validation passed its time or memory limit, so its result is unknown."""

    def __init__(self) -> None:
        super().__init__(f"checking would take more than {MOST_SECONDS} s or {MOST_MEGABYTES} MB")


class Validator:
    """A schema, compiled once for many values."""

    def __init__(self, schema: Json) -> None:
        self._schema, size = _for_the_library(schema if isinstance(schema, dict) else {})
        self._cost = CostEstimator(self._schema) if size <= _CHEAP_SCHEMA_BYTES else None

    def violations(self, value: Json, otherwise: Sequence[str] = ()) -> list[str]:
        """Return each way in which the value fails the schema, as `path: reason`.

        If the schema itself is broken, return `otherwise`. May raise TooCostly.
        """
        try:
            faults = self._faults(value) if self._schema else []
        except ValueError:
            return list(otherwise)
        if not faults:
            return []
        lines = (": ".join(filter(None, (format_path(path), reason))) for path, reason in faults)
        return list(dict.fromkeys(lines))

    def _faults(self, value: Json) -> "Faults":
        value, size = _for_the_library(value)
        steps = self._cost.steps_per_byte(value) * size if self._cost else math.inf
        if steps <= _CHEAP_VERDICT and self._in_process:
            if self._in_process.is_valid(value):
                return []
            if steps <= _CHEAP_REASONS:
                from mcpprobe.schema.violations import explain

                return explain(self._in_process.iter_errors(value), self._schema)
        if (faults := self._in_subprocess.faults(value)) is None:
            raise TooCostly
        return faults

    @cached_property
    def _in_process(self) -> "jsonschema_rs.Validator | None":
        from mcpprobe.schema.compiler import compile_schema

        try:
            return compile_schema(self._schema, small_linear_patterns=True)
        except ValueError:
            return None

    @cached_property
    def _in_subprocess(self) -> "SubprocessValidator":
        from mcpprobe.schema.subprocess_validator import SubprocessValidator

        return SubprocessValidator(self._schema, MOST_SECONDS, MOST_MEGABYTES * 10**6)


def violations(value: Json, schema: Json, otherwise: Sequence[str] = ()) -> list[str]:
    """Call `Validator.violations` for a schema that is used only once."""
    return Validator(schema).violations(value, otherwise)


def is_known_invalid(value: Json, schema: Json) -> bool:
    """Say whether the value fails the schema. One that is too costly to check does not."""
    try:
        return bool(violations(value, schema))
    except TooCostly:
        return False


def schema_fault(schema: Json) -> tuple[JsonPath, str] | None:
    """Say where and why a schema is invalid in its dialect. An unknown dialect is not judged.

    Its references are not followed, so the work is proportional to its size.
    """
    import jsonschema_rs

    if not isinstance(schema, dict):
        return None
    if "$schema" in schema and not _DIALECT.fullmatch(str(schema["$schema"])):
        return None
    schema, _ = _for_the_library(schema)
    try:
        if jsonschema_rs.meta.is_valid(schema):
            return None
        if len(containers_by_depth(schema)) > _DEEPEST_LOCATED:
            return (), f"it is nested over {_DEEPEST_LOCATED} levels deep, too deep to say where"
        jsonschema_rs.meta.validate(schema)
    except jsonschema_rs.ValidationError as error:
        return tuple(error.instance_path), words.clip(error.message, 120)
    except (ValueError, jsonschema_rs.ReferencingError):
        return None
    return None


def _for_the_library(value: Json) -> tuple[Json, float]:
    """Return the value with exact decimals, and its size in bytes (infinite for a huge number)."""
    try:
        return value, len(marshal.dumps(value, 2))  # Later versions write a shared part once.
    except ValueError:
        size = 0.0

    def convert(part: Json) -> Json:
        nonlocal size
        size += 5 + (len(part) if isinstance(part, str) else 0)
        if isinstance(part, dict):
            return {convert(key): convert(each) for key, each in part.items()}
        if isinstance(part, list):
            return [convert(each) for each in part]
        if isinstance(part, numbers.ExactNumber):
            digits = len(part.spelling) + abs(part.decimal.adjusted())
            size += digits if digits <= _CHEAP_DIGITS else math.inf
            return part.decimal
        return part

    return convert(value), size
