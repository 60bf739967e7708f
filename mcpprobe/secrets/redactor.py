"""Replaces the credentials in a text, and remembers each, since it may be repeated later.

In JSON, at any depth of JSON within strings, only the insides of strings are edited, and a number
that the user gave as a credential becomes a string. So it stays JSON, and a text with no
credential comes back as it was.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Protocol

from mcpprobe.secrets import scanner
from mcpprobe.secrets.json_strings import (
    STRING,
    Edit,
    apply,
    in_body,
    joined,
    labels_if_json,
    unescape,
)
from mcpprobe.secrets.seen_values import SeenValues
from mcpprobe.secrets.spellings import Haystack, Span

_STRING_OR_NUMBER = re.compile(rf"{STRING}|-?\d[\d.eE+-]*+")
_MOST_SOUGHT_IN_ANY_SPELLING = 64
_SHORTEST_SOUGHT, _SHORTEST_CUT = 6, 4


class GivenCredential(Protocol):
    """A credential that the user gave, which is found however it is escaped or cut."""

    text: str
    is_known: bool

    def find(self, haystack: Haystack) -> Iterator[Span]: ...


class Redactor:
    """Masks a series of texts. `given` may grow while it is in use.

    A JSON string for which `is_public` holds is never taken for the repeat of a credential.
    """

    def __init__(
        self,
        mask_of: scanner.Cover,
        given: Sequence[GivenCredential] = (),
        is_public: Callable[[str], bool] = lambda text: False,
    ) -> None:
        self._mask_of, self._given, self._is_public = mask_of, given, is_public
        self._is_known: dict[str, bool] = {}
        self._index = SeenValues()
        self._given_seen = 0

    def redact(self, text: str) -> str:
        for each in self._given[self._given_seen :]:
            self._remember(each.text, each.is_known)
            self._given_seen += 1
        # Given credentials go first, since only they are known whole and the scanner may split one.
        if given := self._given[:_MOST_SOUGHT_IN_ANY_SPELLING]:
            haystack = Haystack(text)
            if present := [each for each in given if any(each.find(haystack))]:
                text = apply(text, self._repeated(text, present))
        text = apply(text, scanner.edits(text, self._cover))
        return apply(text, self._repeated(text, ())) if self._index.may_be_in(text) else text

    def redact_start(self, text: str) -> str:
        """Redact the start of a longer text, which may end in a part of a credential."""
        # A given credential that is cut short is found only before an ellipsis.
        text = self.redact(text + "...").removesuffix("...")
        last = re.split(r"[\s\"'=:]", text[-200:])[-1]
        if len(last) >= _SHORTEST_CUT and (value := self._index.starting_with(last)):
            return text.removesuffix(last) + self._cover(value)
        return text

    def learn(self, text: str) -> None:
        """Remember the credentials that the text reveals."""
        scanner.edits(text, self._cover)

    def _cover(self, value: str, is_known: bool = False) -> str:
        return self._mask_of(value, self._remember(value, is_known))

    def _remember(self, value: str, is_known: bool) -> bool:
        """Return whether the value is known to be a credential, from here or from before."""
        if value not in self._is_known and _is_distinctive(value):
            self._index.add(value)
            if "\\" in value:  # it may have stood in quotes, in a text that is not JSON
                with suppress(ValueError):
                    self._is_known.setdefault(plain := unescape(value), is_known)
                    self._index.add(plain)
        is_known = self._is_known[value] = is_known or self._is_known.get(value, False)
        return is_known

    def _repeated(self, text: str, given: Sequence[GivenCredential]) -> list[Edit]:
        """Return the edits for the credentials that have been seen before."""
        if labels_if_json(text) is not None:
            return list(self._repeated_in_json(text, given))
        found = list(self._index.find(text))
        if given:
            haystack = Haystack(text)
            found += [(*span, each.text) for each in given for span in each.find(haystack)]
        return [(start, end, self._cover(value)) for start, end, value in joined(found)]

    def _repeated_in_json(self, text: str, given: Sequence[GivenCredential]) -> Iterator[Edit]:
        given_texts = {each.text for each in given if each.is_known}
        for token in _STRING_OR_NUMBER.finditer(text):
            body = token[1] or ""
            if token[0].isdigit() and token[0] in given_texts:
                yield *token.span(), f'"{self._cover(token[0])}"'
            elif len(body) >= _SHORTEST_CUT and not self._is_public(value := unescape(body)):
                yield from in_body(body, self._repeated(value, given), token.start(1))


def _is_distinctive(value: str) -> bool:
    """Whether a text that holds the value is unlikely to hold it for another reason."""
    if len(value) < _SHORTEST_SOUGHT or value.isdigit():
        return False
    is_mixed = value.isalnum() and not value.isalpha()
    is_words = not is_mixed and re.fullmatch(r"(?:[A-Z]?[a-z]++|[A-Z]++|[ _.-]){1,6}|[\d.]+", value)
    return not is_words or len(value) >= 20
