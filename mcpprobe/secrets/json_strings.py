"""Edits the strings of a JSON text in place, so that all else keeps its spelling."""

import json
import re
from collections.abc import Iterable, Iterator

Edit = tuple[int, int, str]
"""The start and the end of a part of a text, and what replaces it."""

STRING = r'"([^"\\]*+(?:\\.[^"\\]*+)*+)"'

_UNICODE_ESCAPE = re.compile(r"\\u(?:[dD][89abAB]..\\u[dD][c-fC-F]..|....)")
# Objects and numbers are not built, since only the syntax matters.
_CHECKER = json.JSONDecoder(object_pairs_hook=len, parse_int=len, parse_float=len, strict=False)


def is_json(text: str) -> bool:
    """Whether the text is an object, an array or a string in JSON."""
    if not text.lstrip().startswith(("{", "[", '"')):
        return False
    try:
        _CHECKER.decode(text)
    except (ValueError, RecursionError):
        return False
    return True


def end_of_value(text: str, start: int) -> int:
    return _CHECKER.raw_decode(text, start)[1]


def unescape(body: str) -> str:
    """Return the text that a string's body, without its quotes, stands for."""
    return _CHECKER.decode(f'"{body}"') if "\\" in body else body


def in_body(body: str, edits: list[Edit], offset: int) -> Iterator[Edit]:
    """Move edits of a string's text to their places in its escaped body, which is at `offset`."""
    if not edits:
        return
    # Each escape becomes backslashes and one other character, so backslashes count what it adds.
    padded = _UNICODE_ESCAPE.sub(lambda e: "_".rjust(len(e[0]), "\\"), body.replace("\\\\", "\\_"))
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
