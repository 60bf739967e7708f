"""Finds any of very many values in a text, in time that does not grow with their number.

A server may reveal thousands, so only their usual spellings are tried. The few that the user gave
are sought in every spelling, by `spellings`.
"""

import html
import json
import re
from collections.abc import Iterator
from urllib.parse import quote, quote_plus

_WORD = re.compile("[A-Za-z0-9]+")
_ESCAPES = (
    re.compile(r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-f]{2}|[bfnrt])"),
    re.compile(r"%\w\w"),
    re.compile(r"\[[\d;]{1,20}m"),
)
_ONLY_WORDS = bytes(each if bytes([each]).isalnum() else ord(" ") for each in range(256))
_WHOLE = frozenset({(0, 0)})


class SeenValues:
    """Each spelling of a value is filed under its longest word, and sought where that stands."""

    def __init__(self) -> None:
        self._values: dict[str, str] = {}
        """The value that each spelling stands for."""
        self._margins: dict[str, frozenset[tuple[int, int]]] = {}
        """For each word, how far the spellings that are filed under it reach on either side."""

    def add(self, value: str) -> None:
        if value.isalnum() and value.isascii() and value not in self._margins:
            self._values[value], self._margins[value] = value, _WHOLE
            return
        for spelling in _spellings(value):
            if word := max(_WORD.findall(_without_escapes(spelling)), key=len, default=""):
                left = spelling.index(word)
                margins = (left, len(spelling) - left - len(word))
                self._values[spelling] = value
                self._margins[word] = self._margins.get(word, frozenset()) | {margins}

    def may_be_in(self, text: str) -> bool:
        if not self._margins:
            return False
        words = _without_escapes(text).encode(errors="replace").translate(_ONLY_WORDS).decode()
        return not self._margins.keys().isdisjoint(words.split())

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Yield the start, the end and the value of each occurrence."""
        for word in _WORD.finditer(_without_escapes(text)) if self._margins else ():
            for left, right in self._margins.get(word[0], ()):
                start, end = word.start() - left, word.end() + right
                if start >= 0 and end <= len(text) and (value := self._values.get(text[start:end])):
                    yield start, end, value

    def starting_with(self, start: str) -> str | None:
        """Return a value that starts so. This reads them all, so it is for rare use."""
        return next((v for spelling, v in self._values.items() if spelling.startswith(start)), None)


def _spellings(value: str) -> set[str]:
    if re.fullmatch(r"[\w.-]+", value, re.ASCII):
        return {value}
    octets = value.encode(errors="replace")
    in_json = (json.dumps(value, ensure_ascii=each)[1:-1] for each in (True, False))
    in_urls = (quote(octets), quote(octets, safe=""), quote_plus(octets))
    return {value, repr(value)[1:-1], html.escape(value), *in_json, *in_urls}


def _without_escapes(text: str) -> str:
    """Blank out each escape, which would otherwise join the word after it."""
    for pattern in _ESCAPES:
        text = pattern.sub(lambda escape: " " * len(escape[0]), text)
    return text
