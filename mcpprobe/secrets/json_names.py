"""Walks a JSON text, and pairs each string with the name that it stands under."""

import re
from collections.abc import Iterator

from mcpprobe.secrets.json_strings import (
    LABELLED,
    LONGEST_TYPED,
    STRING,
    Labels,
    end_of_value,
    unescape,
)
from mcpprobe.secrets.names import Naming, naming_of, naming_of_member

_MEMBER_OR_ITEM = re.compile(rf"{STRING}(?:\s*+(:)\s*+(?:{STRING}|([\[{{]))?)?")
"""A string, and if a colon follows, the string or the bracket that starts its value."""

_SCHEMAS = {"inputSchema", "outputSchema", "requestedSchema"}
_NAMING_MEMBERS = ("name", "key", "Name", "Key", "ParameterKey")
_CAPTION = r"""(?!.*\w\.\w+$)[^/{},\n]{1,60}"""
"""A few words or a selector, unlike a path, a file's name or a piece of JSON."""


def named_strings(text: str, labels: Labels) -> Iterator[tuple[str, Naming | None, str, int]]:
    """Yield each string's name, that name's `Naming`, its escaped body and the body's offset.

    The strings in a tool's schemas are left out.
    """
    previous_item = ""  # `--password` in ["--password", "x"]
    owner, owner_end, is_list = "", 0, False  # `credentials` in {"credentials": {"db": "x"}}
    at = 0
    while token := _MEMBER_OR_ITEM.search(text, at):
        name, colon, body, bracket = token.groups()
        at, is_owned = token.end(), token.start() < owner_end
        if not colon:
            is_in_secret_list = is_owned and is_list and naming_of(owner) is Naming.SURE
            naming = Naming.SURE if is_in_secret_list else _naming_of_item(previous_item, token)
            yield previous_item, naming, name, token.start(1)
            previous_item = name
            continue
        previous_item, is_list, naming = "", False, naming_of(name)
        if body:
            if name in LABELLED and not naming:
                name, naming = _label(name, unescape(body), labels)
            if is_owned and not naming:
                naming = naming_of_member(owner, name)
            yield name, naming, body, token.start(3)
        elif bracket and name in _SCHEMAS:
            at = end_of_value(text, token.start(4))
        elif bracket and naming and not is_owned:  # The outermost owns all that is within it.
            owner, owner_end, is_list = name, end_of_value(text, token.start(4)), bracket == "["


def _label(name: str, value: str, labels: Labels) -> tuple[str, Naming | None]:
    """Find the name of a value in a sibling member, as in `{"name": "password", "value": "x"}`."""
    others = [each for each in labels.get((name, value), ()) if isinstance(each[1], str)]
    for key, label in others:
        if name != "text" and key in _NAMING_MEMBERS and (naming := naming_of(str(label))):
            return str(label), naming
    # A caption, such as "Password textbox", is less sure, so it names only a short line.
    if len(value) <= LONGEST_TYPED and "\n" not in value:
        for _, label in others:
            caption = str(label)
            is_caption = re.fullmatch(_CAPTION, caption)
            if is_caption and Naming.SURE in map(naming_of, (caption, *caption.split())):
                return caption, Naming.LIKELY
    return name, None


def _naming_of_item(previous: str, item: re.Match[str]) -> Naming | None:
    """An item is named by the one before it, if that is an option or the first half of a pair."""
    if not (naming := naming_of(previous)) or not re.fullmatch(r"[\w-]+", previous):
        return None
    if previous.startswith("--"):
        return None if item[1].startswith("--") else naming
    return (
        Naming.POSSIBLE if item.string[item.end() : item.end() + 99].lstrip()[:1] == "]" else None
    )
