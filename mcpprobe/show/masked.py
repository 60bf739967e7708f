"""Keeps the checks of `show` from judging a masked value, while they still judge the rest."""

import re
from collections.abc import Callable
from copy import deepcopy

from mcpprobe.secrets.masks import MASK, PLAIN_MASKS, mask_pattern
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object
from mcpprobe.wire.frames import Frame, decode_for_display
from mcpprobe.wire.messages import NO_MESSAGE, read_message
from mcpprobe.wire.types import mismatches_as_read

_HOLD_SCHEMAS = (
    *("items", "prefixItems", "additionalItems", "contains", "additionalProperties"),
    *("propertyNames", "allOf", "anyOf", "oneOf", "then", "else"),
)
_HOLD_NAMED_SCHEMAS = (
    *("properties", "patternProperties", "dependentSchemas", "dependencies"),
    *("$defs", "definitions"),
)
_READ_TEXT = ("minLength", "maxLength", "pattern", "enum", "const")
# These can fail because a subschema passes, and a mask passes every test of its text.
_NEED_EXACT_VERDICTS = ("not", "if", "maxContains", "unevaluatedProperties", "unevaluatedItems")
_READ_KEYS = ("required", "dependentRequired", "additionalProperties", "patternProperties")
_DRAFT_WITHOUT_IF = re.compile(r"draft-0[46]")
# In format 1, `record` wrote 0 for a number of the server's under a name like these.
_ZEROED_NAME = re.compile(
    r"(?i)token$|secret|passw|passcode|credential|(pass|pwd|pw|pat|pin|otp|auth|key)$"
)
_MASKED_AS_TEXT_BYTES = 2**20


def was_broken_by_masking(frame: Frame) -> bool:
    """In format 1, a large message was masked as plain text, which could break its JSON."""
    return (
        frame.is_masked
        and len(frame.data) > _MASKED_AS_TEXT_BYTES
        and frame.data.startswith(b"{")
        and mask_pattern(decode_for_display(frame.data)) is PLAIN_MASKS
        and read_message(frame.data) == NO_MESSAGE
    )


class Masks:
    """Finds the masks in the messages of one connection."""

    def __init__(self, pattern: re.Pattern[str] | None = None) -> None:
        self._pattern = pattern
        self._may_be_zeroed = False

    def note(self, frame: Frame) -> None:
        self._may_be_zeroed = frame.may_be_zeroed
        if frame.is_masked and MASK in (text := decode_for_display(frame.data)):
            self._pattern = mask_pattern(text)

    def are_in(self, value: Json) -> bool:
        if not self._pattern:
            return False
        if isinstance(value, dict):
            return self.are_in([*value, *value.values()])
        if isinstance(value, list):
            return any(map(self.are_in, value))
        return isinstance(value, str) and bool(self._pattern.search(value))

    def without_masked_text(self, result: JsonObject) -> JsonObject:
        """Drop the masks, and any data after one, so that no size or signature comes from them."""
        if not (self._pattern and self.are_in(result)):
            return result
        pattern = self._pattern

        def known_part(key: str, text: Json) -> Json:
            if not isinstance(text, str):
                return text
            return pattern.split(text, 1)[0] if key == "data" else pattern.sub("", text)

        return as_object(_map_leaves(result, known_part))

    def with_allowed_words(self, method: str, result: JsonObject, revision: str) -> JsonObject:
        """Put an allowed word wherever a mask stands for one of the protocol's own words."""
        if not self.are_in(result):
            return result
        result = deepcopy(result)
        for mismatch in mismatches_as_read(method, result, revision):
            if not (mismatch.choices or mismatch.kind == "unknown-variant"):
                continue
            *parents, name = mismatch.path
            parent: Json = result
            for step in parents:
                parent = parent[step]
            value = parent.get(name) if isinstance(parent, dict) else parent[name]
            if isinstance(value, str) and self.are_in(value):
                if mismatch.kind == "unknown-variant":
                    parent |= {"type": "text", "text": ""}
                else:
                    parent[name] = mismatch.choices[0]
        return result

    def lenient(self, schema: Json, value: Json) -> tuple[Json, Json]:
        """Return a schema and a value that disagree only if they do whatever was masked."""
        masks = self
        if self._may_be_zeroed:
            marked = _map_leaves(value, _mark_zero)
            if marked != value:
                masks, value = Masks(PLAIN_MASKS), marked
        if not masks.are_in([schema, value]):
            return schema, value
        return masks._lenient(schema, masks._has_masked_key([value, schema])), value

    def _lenient(self, schema: Json, has_masked_key: bool) -> Json:
        if isinstance(schema, list):
            return [self._lenient(each, has_masked_key) for each in schema]
        if not isinstance(schema, dict) or not self._pattern:
            return schema
        lenient: JsonObject = {}
        for keyword, value in schema.items():
            if keyword in _NEED_EXACT_VERDICTS or (has_masked_key and keyword in _READ_KEYS):
                continue
            if keyword in _HOLD_SCHEMAS:
                lenient[keyword] = self._lenient(value, has_masked_key)
            elif keyword in _HOLD_NAMED_SCHEMAS:
                lenient[keyword] = {
                    name: self._lenient(each, has_masked_key)
                    for name, each in as_object(value).items()
                }
            elif not self.are_in(value):
                lenient[keyword] = value
        if self._pattern is PLAIN_MASKS:  # Plain masks make different values equal.
            lenient.pop("uniqueItems", None)
        if _DRAFT_WITHOUT_IF.search(str(lenient.get("$schema"))):
            lenient["$schema"] = "http://json-schema.org/draft-07/schema#"
        return _with_weaker_tests(lenient, self._pattern)

    def _has_masked_key(self, value: Json) -> bool:
        if isinstance(value, dict):
            return self.are_in([*value]) or self._has_masked_key([*value.values()])
        return isinstance(value, list) and any(map(self._has_masked_key, value))


def _with_weaker_tests(schema: JsonObject, masks: re.Pattern[str]) -> JsonObject:
    mask = masks.pattern
    tests = list(as_list(schema.get("allOf")))
    if "oneOf" in schema:
        tests.append({"anyOf": schema.pop("oneOf")})
    branches = [schema.pop(name) for name in ("then", "else") if name in schema]
    if len(branches) == 2:
        tests.append({"anyOf": branches})
    types = as_list(schema.get("type")) or [schema.get("type")]
    # A numbered mask may stand for a whole number, and a plain one for any value.
    if "type" in schema and ("integer" in types or "number" in types or masks is PLAIN_MASKS):
        is_mask = {"type": "string", "pattern": f"^{mask}$"}
        tests.append({"if": is_mask, "else": {"type": schema.pop("type")}})
    if of_text := {name: schema.pop(name) for name in _READ_TEXT if name in schema}:
        # An object or an array that is compared whole may have a mask inside.
        may_be_masked = {"type": ["string", "object", "array"], "pattern": mask}
        tests.append({"if": may_be_masked, "else": of_text})
    return schema | ({"allOf": tests} if tests else {})


def _mark_zero(key: str, value: Json) -> Json:
    return MASK if type(value) is int and value == 0 and _ZEROED_NAME.search(key) else value


def _map_leaves(value: Json, change: Callable[[str, Json], Json], key: str = "") -> Json:
    if isinstance(value, dict):
        return {name: _map_leaves(each, change, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_map_leaves(each, change, key) for each in value]
    return change(key, value)
