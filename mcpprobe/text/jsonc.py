"""JSON as people save it: with comments and trailing commas, or with nothing in it at all."""

import json
import re
from collections.abc import Callable
from contextlib import suppress

from mcpprobe.text import jsontext
from mcpprobe.text.jsontext import Json, JsonObject, Pairs

# What is left open is matched to the end, so that it is scanned once, and left to the parser.
_STRING = r'"(?:[^"\\]+|\\.)*+"?'
_COMMENT = rf"(?s){_STRING}|(//[^\r\n]*|/\*.*?\*/)|/\*.*"
_TRAILING_COMMA = rf"(?s){_STRING}|[\[{{]\s*+,|(,)(?=\s*+[\]}}])"


def parse(
    text: str,
    *,
    comments: bool = True,
    trailing_commas: bool = True,
    make_object: Callable[[Pairs], JsonObject] = dict,
) -> Json:
    """Parse the text. Raises ValueError, which is a JSONDecodeError if the fault has a place.

    This is not JSON5, which would silently drop the backslash of a Windows path.
    """
    text = _without_half_pairs(text)
    with suppress(json.JSONDecodeError):  # most files are plain, and the scans double the time
        return jsontext.parse(text, make_object)
    if comments:
        text = re.sub(_COMMENT, _blanked, text)
    if trailing_commas:
        text = re.sub(_TRAILING_COMMA, _blanked, text)
    return jsontext.parse(text, make_object) if text.strip() else {}


def _blanked(found: re.Match[str]) -> str:
    """Replace a comment or comma with spaces, so that errors keep their line and column."""
    return re.sub(r"[^\n]", " ", found[1]) if found[1] else found[0]


def _without_half_pairs(text: str) -> str:
    """Replace lone surrogates, which JavaScript writes when it cuts an emoji in two."""
    escapes = r"\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|(\\u[dD][89a-fA-F]..)"
    return re.sub(escapes, lambda found: r"\ufffd" if found[1] else found[0], text)
