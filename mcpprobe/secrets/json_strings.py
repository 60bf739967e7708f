"""Edits the strings of a JSON text in place, so that all else keeps its spelling."""

import json
import re
from collections.abc import Iterable, Iterator

Edit = tuple[int, int, str]
"""The start and the end of a part of a text, and what replaces it."""

STRING = r'"([^"\\]*+(?:\\.[^"\\]*+)*+)"'

_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.")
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


def in_body(body: str, edits: Iterable[Edit], offset: int) -> Iterator[Edit]:
    """Move edits of a string's text to their places in its escaped body, which is at `offset`."""
    escapes, shift = _ESCAPE.finditer(body), 0
    escape = next(escapes, None)

    def place(index: int) -> int:
        nonlocal escape, shift
        while escape and escape.start() < index + shift:
            shift, escape = shift + len(escape[0]) - 1, next(escapes, None)
        return offset + index + shift

    return ((place(start), place(end), _escaped(new)) for start, end, new in edits)


def _escaped(text: str) -> str:
    return json.dumps(text)[1:-1] if '"' in text else text


def apply(text: str, edits: Iterable[Edit]) -> str:
    """The edits must be in order, and must not overlap."""
    pieces: list[str] = []
    done = 0
    for start, end, new in edits:
        pieces += text[done:start], new
        done = end
    pieces.append(text[done:])
    return "".join(pieces)
