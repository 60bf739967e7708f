"""Walks a JSON text, and gives each string the name that says what it is."""

import re
from collections.abc import Iterator

from mcpprobe.secrets.json_strings import STRING, end_of_value
from mcpprobe.secrets.secret_names import Strength, strength_of, strength_of_member

NamedString = tuple[str, Strength | None, str, int]
"""A name, how surely it names a credential, the string's escaped body, and where that starts."""

_MEMBER_OR_ITEM = re.compile(rf"{STRING}(?:\s*+(:)\s*+(?:{STRING}|([\[{{]))?)?")
"""A string, and if a colon follows, the string or the bracket that starts its value."""

_LABEL_AFTER = re.compile(rf'\s*+,\s*+"(?i:name|key)"\s*+:\s*+{STRING}\s*+\}}')
"""A label that follows its value, as in `{"value": "x", "name": "password"}`."""

_END_OF_LIST = re.compile(r"\s*+\]")
_SCHEMAS = {"inputSchema", "outputSchema", "requestedSchema"}
_LABELS, _VALUES = {"name", "key", "Name", "Key"}, {"value", "Value"}


def named_strings(text: str) -> Iterator[NamedString]:
    """Yield the strings that are values, except those in a tool's schemas."""
    names, at = _Names(), 0
    while token := _MEMBER_OR_ITEM.search(text, at):
        first, colon, body, bracket = token.groups()
        at = token.end()
        if not colon:
            name, strength = names.of_item(token)
            yield name, strength, first, token.start(1)
            continue
        name, strength = names.of_member(token, first, body)
        if body:
            yield name, strength, body, token.start(3)
        elif bracket and name in _SCHEMAS:
            at = end_of_value(text, token.start(4))
        elif bracket:
            names.enter(token, name)


class _Names:
    """Remembers the earlier strings that can name a later one."""

    def __init__(self) -> None:
        self._label = ""  # `password` in {"name": "password", "value": "x"}
        self._previous_item = ""  # `--password` in ["--password", "x"]
        self._owner = ""  # `credentials` in {"credentials": {"db": "x"}}
        self._owner_end = 0
        self._is_in_secret_list = False  # as in {"passwords": ["x", "y"]}

    def of_item(self, token: re.Match[str]) -> tuple[str, Strength | None]:
        name, self._previous_item = self._previous_item, token[1]
        if self._is_in_secret_list and token.start() < self._owner_end:
            return name, Strength.SURE
        return name, _strength_of_item(name, token)

    def of_member(
        self, token: re.Match[str], name: str, body: str | None
    ) -> tuple[str, Strength | None]:
        if name in _VALUES:
            after = _LABEL_AFTER.match(token.string, token.end())
            name = after[1] if after else self._label or name
        if name != "type":  # A type may stand between a label and its value.
            self._label = body if body and name in _LABELS else ""
        self._previous_item, self._is_in_secret_list = "", False
        strength = strength_of(name)
        if not strength and token.start() < self._owner_end:
            strength = strength_of_member(self._owner, name)
        return name, strength

    def enter(self, token: re.Match[str], name: str) -> None:
        """Note an object or a list. The outermost with a credential's name owns all within it."""
        strength = strength_of(name)
        if strength in (Strength.SURE, Strength.AMBIGUOUS) and token.start() >= self._owner_end:
            self._owner, self._owner_end = name, end_of_value(token.string, token.start(4))
            self._is_in_secret_list = token[4] == "[" and strength is Strength.SURE


def _strength_of_item(previous: str, item: re.Match[str]) -> Strength | None:
    """An item is named by the one before it, if that is an option or the first half of a pair."""
    if not (strength := strength_of(previous)) or not re.fullmatch(r"[\w-]+", previous):
        return None
    if previous.startswith("--"):
        return None if item[1].startswith("--") else strength
    is_last = _END_OF_LIST.match(item.string, item.end())
    return Strength.AMBIGUOUS if is_last and strength is not Strength.WEAK else None
