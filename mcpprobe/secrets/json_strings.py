"""Edits the strings of a JSON text in place, so that all else keeps its spelling."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

Edit = tuple[int, int, str]
"""The start and the end of a part of a text, and what replaces it."""

STRING = r'"([^"\\]*+(?:\\.[^"\\]*+)*+)"'

LABELLED = ("value", "Value", "ParameterValue", "text")
"""The members that another member of their object may name, as in `{"name": ..., "value": ...}`."""
LONGEST_TYPED = 200
"""A longer `text` is content, and not what someone typed into a labelled field."""
Labels = dict[tuple[str, str], list[tuple[str, object]]]
"""Maps each `LABELLED` member and its value to the other members of its object."""

_LABELLED = re.compile(r'(?:alue|text)"\s*:')
_UNICODE_ESCAPE = r"\\u(?:[dD][89abAB]..\\u[dD][c-fC-F]..|....)"
_Payload = TypeVar("_Payload")


def _decoder(take_object: Callable[[Any], object] = len) -> json.JSONDecoder:
    """Make a decoder that only checks syntax. `len` is a cheap stand-in for building values."""
    return json.JSONDecoder(
        object_pairs_hook=take_object, parse_int=len, parse_float=len, strict=False
    )


_CHECKER = _decoder()


def labels_if_json(text: str) -> Labels | None:
    """Return None unless the text is an object, an array or a string in JSON."""
    if not text.lstrip().startswith(("{", "[", '"')):
        return None
    labels: Labels = {}

    def note_labels(members: list[tuple[str, object]]) -> None:
        for name, value in members:
            if name in LABELLED and isinstance(value, str):
                if name == "text" and len(value) > LONGEST_TYPED:
                    continue  # Keeping it would hold a second copy of a large message.
                others = [(key, each) for key, each in members if key != name]
                labels.setdefault((name, value), []).extend(others)

    try:
        _decoder(note_labels if _LABELLED.search(text) else len).decode(text)
    except (ValueError, RecursionError):
        return None
    return labels


def end_of_value(text: str, start: int) -> int:
    return _CHECKER.raw_decode(text, start)[1]


def unescape(body: str) -> str:
    """Return the text that a string's body, without its quotes, stands for."""
    return _CHECKER.decode(f'"{body}"') if "\\" in body else body


def in_body(body: str, edits: list[Edit], offset: int) -> Iterator[Edit]:
    """Move edits of a string's text to their places in its escaped body, which is at `offset`."""
    if not edits:
        return
    # Spell each escape as backslashes and one other character: `\u00e9` becomes five and a `_`.
    # Then the Nth character of the text is the Nth one in `padded` that is no backslash.
    padded = re.sub(
        _UNICODE_ESCAPE, lambda e: "_".rjust(len(e[0]), "\\"), body.replace("\\\\", "\\_")
    )
    index = place = 0

    def move_to(target: int) -> int:
        nonlocal index, place
        missing, index = target - index, target
        while missing > 0:
            missing, place = padded.count("\\", place, place + missing), place + missing
        return offset + place

    for start, end, new in edits:
        yield move_to(start), move_to(end), _escaped(new)


def _escaped(text: str) -> str:
    return json.dumps(text)[1:-1] if '"' in text else text


def apply(text: str, edits: Iterable[Edit]) -> str:
    """Return the text with the edits made. They must be in order, and must not overlap."""
    pieces: list[str] = []
    done = 0
    for start, end, new in edits:
        pieces += text[done:start], new
        done = end
    pieces.append(text[done:])
    return "".join(pieces)


def joined(spans: Iterable[tuple[int, int, _Payload]]) -> list[tuple[int, int, _Payload]]:
    """Sort the spans, and join those that overlap. A joined span keeps the first payload."""
    result: list[tuple[int, int, _Payload]] = []
    for start, end, payload in sorted(spans, key=lambda each: (each[0], -each[1])):
        if result and start < result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]), result[-1][2])
        else:
            result.append((start, end, payload))
    return result
