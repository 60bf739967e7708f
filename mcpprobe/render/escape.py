"""Keeps text from a server or a user from acting on a terminal."""

import re

from mcpprobe.text import jsontext
from mcpprobe.text.jsontext import Json

# C1 controls, bidirectional controls, line separators and lone surrogates.
_BEYOND_ASCII = (
    "\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff\ud800-\udfff"
)
_IN_LINE = f"[\x00-\x1f{_BEYOND_ASCII}]"
_IN_BLOCK = f"[\x00-\x08\x0b-\x1f{_BEYOND_ASCII}]"
_IN_JSON = f"[{_BEYOND_ASCII}]"
_NOT_ASCII = "[^\x00-\x7e]"


def spell_out(found: re.Match[str]) -> str:
    return found[0].encode("unicode_escape").decode()


def line(text: str) -> str:
    """Text that stays on its line."""
    return re.sub(_IN_LINE, spell_out, text)


def block(text: str) -> str:
    """Text that keeps its line breaks and tabs."""
    return re.sub(_IN_BLOCK, spell_out, text.replace("\r\n", "\n"))


def as_json(value: Json, *, indent: bool = False, ascii_only: bool = False) -> str:
    """Write JSON in which all that a terminal would obey is escaped. Its value is unchanged."""

    def code_units(found: re.Match[str]) -> str:
        return "\\u" + found[0].encode("utf-16-be", "surrogatepass").hex(" ", 2).replace(" ", "\\u")

    unsafe = _NOT_ASCII if ascii_only else _IN_JSON
    return re.sub(unsafe, code_units, jsontext.dump(value, indent=indent))
