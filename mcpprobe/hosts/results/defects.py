"""Finds what may make a host refuse a whole result."""

import base64
from collections.abc import Iterator
from contextlib import suppress

from mcpprobe.hosts.results.rules import Defect, ResultRules
from mcpprobe.schema.validate import TooCostly, Validator
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, as_text, dig
from mcpprobe.text.structured_content import first_text_as_json

_REQUIRED_MEMBERS = {
    "text": ("text",),
    "image": ("data", "mimeType"),
    "audio": ("data", "mimeType"),
    "resource_link": ("uri", "name"),
    "resource": ("uri",),
}


def first_refused_defect(
    rules: ResultRules, tool: JsonObject, result: JsonObject, *, is_modern: bool
) -> Defect | None:
    """Return the first defect for which the host refuses the result."""
    refused = rules.refuses + (rules.refuses_if_modern if is_modern else ())
    return next(
        (each for each in _defects(rules, tool, result, is_modern) if each in refused), None
    )


def _defects(
    rules: ResultRules, tool: JsonObject, result: JsonObject, is_modern: bool
) -> Iterator[Defect]:
    if dig(tool, "execution", "taskSupport") == "required":
        yield Defect.TASK_REQUIRED
    if not result.keys() & {"content", "structuredContent", "isError", "_meta"}:
        yield Defect.NO_MEMBERS
    if any(result.get(member, ()) is None for member in ("content", "isError")):
        yield Defect.NULL_MEMBER
    if not isinstance(result.get("content") or [], list):
        yield Defect.MALFORMED_BLOCK
    for block in as_list(result.get("content")):
        yield from _block_defects(as_object(block))
    if rules.parses_first_text and (parsed := first_text_as_json(result)):
        result = result | {"structuredContent": parsed[0]}
        if not isinstance(parsed[0], dict):
            yield Defect.NON_OBJECT_JSON_TEXT
    if not is_modern and not isinstance(result.get("structuredContent", {}), dict):
        yield Defect.NON_OBJECT_STRUCTURE
    if isinstance(schema := tool.get("outputSchema"), dict):
        is_error = result.get("isError")
        if "structuredContent" in result and _breaks(schema, result["structuredContent"]):
            yield Defect.OUTPUT_MISMATCH_IN_ERROR if is_error else Defect.OUTPUT_MISMATCH
        elif "structuredContent" not in result and not is_error:
            yield Defect.OUTPUT_MISMATCH


def _block_defects(block: JsonObject) -> Iterator[Defect]:
    kind, body = as_text(block.get("type")), block
    required = _REQUIRED_MEMBERS.get(kind, ())
    if kind == "resource":
        body = as_object(block.get("resource"))
        required += ("text" if "text" in body else "blob",)
    if not required or not all(isinstance(body.get(member), str) for member in required):
        yield Defect.MALFORMED_BLOCK
    if any(block.get(member, ()) is None for member in ("annotations", "_meta")):
        yield Defect.NULL_MEMBER
    if any(not _is_base64(as_text(body.get(key))) for key in ("data", "blob") if key in required):
        yield Defect.INVALID_BASE64


def _is_base64(encoded: str) -> bool:
    compact = "".join(encoded.split())
    try:
        base64.b64decode(compact + "=" * (-len(compact) % 4), validate=True)
    except ValueError:
        return False
    return True


def _breaks(schema: JsonObject, structure: Json) -> bool:
    with suppress(TooCostly):
        return bool(Validator(schema).violations(structure))
    return False
