"""Keeps the checks of `show` from judging what is masked."""

import re
from collections.abc import Callable
from copy import deepcopy

from mcpprobe.secrets.masks import MASK, PLAIN_MASKS, mask_pattern
from mcpprobe.text.jsontext import Json, JsonObject, as_object
from mcpprobe.wire.frames import Frame, decode_for_display
from mcpprobe.wire.messages import NO_MESSAGE, read_message
from mcpprobe.wire.types import mismatches_as_read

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

    def __init__(self) -> None:
        self._pattern: re.Pattern[str] | None = None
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

    def may_hide(self, value: Json) -> bool:
        """Whether masking may have changed the value, so that it is held to no schema."""
        is_zeroed = self._may_be_zeroed and _map_leaves(value, _without_zero) != value
        return is_zeroed or self.are_in(value)


def _without_zero(key: str, value: Json) -> Json:
    return None if type(value) is int and value == 0 and _ZEROED_NAME.search(key) else value


def _map_leaves(value: Json, change: Callable[[str, Json], Json], key: str = "") -> Json:
    if isinstance(value, dict):
        return {name: _map_leaves(each, change, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_map_leaves(each, change, key) for each in value]
    return change(key, value)
