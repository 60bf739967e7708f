"""Replaces the credentials in a text, and remembers each, since it may be repeated later.

In JSON, at any depth of JSON within strings, only the insides of strings are edited, and a number
that the user gave as a credential becomes a string. So it stays JSON, and a text with no
credential comes back as it was.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Protocol

from mcpprobe.secrets import scanner
from mcpprobe.secrets.json_names import named_strings
from mcpprobe.secrets.json_strings import STRING, Edit, apply, in_body, is_json, unescape
from mcpprobe.secrets.known_values import KnownValues
from mcpprobe.secrets.literals import find_in_value
from mcpprobe.secrets.spellings import Haystack, Span

_STRING_OR_NUMBER = re.compile(rf"{STRING}|-?\d[\d.eE+-]*+")
_MOST_SOUGHT_IN_ANY_SPELLING = 64
_SHORTEST_SOUGHT, _SHORTEST_CUT = 6, 4


class Given(Protocol):
    """A credential that the user gave, which is found however it is escaped or cut."""

    text: str

    def find_in_data(self, haystack: Haystack) -> Iterator[Span]: ...


class Redactor:
    """Masks a series of texts, so that a credential has the same mask in all of them.

    `new_mask` is asked once for each value. `given` may grow while the redactor is in use.
    """

    def __init__(self, new_mask: Callable[[], str], given: Sequence[Given] = ()) -> None:
        self._new_mask, self._given = new_mask, given
        self._masks: dict[str, str] = {}
        self._index = KnownValues()
        self._given_indexed = _MOST_SOUGHT_IN_ANY_SPELLING

    def redact(self, text: str) -> str:
        for each in self._given[self._given_indexed :]:
            self._remember(each.text)
            self._given_indexed += 1
        # Given credentials go first, since only they are known whole and the scanner may split one.
        if given := self._given[:_MOST_SOUGHT_IN_ANY_SPELLING]:
            haystack = Haystack(text)
            if present := [each for each in given if any(each.find_in_data(haystack))]:
                text = apply(text, self._repeated(text, present))
        text = apply(text, self._revealed(text))
        return apply(text, self._repeated(text, ())) if self._index.may_be_in(text) else text

    def redact_start(self, text: str) -> str:
        """Redact the start of a longer text, which may end in a part of a credential."""
        # A given credential that is cut short is found only before an ellipsis.
        text = self.redact(text + "...").removesuffix("...")
        last = re.split(r"[\s\"'=:]", text[-200:])[-1]
        if len(last) >= _SHORTEST_CUT and (value := self._index.starting_with(last)):
            return text.removesuffix(last) + self._remember(value)
        return text

    def learn(self, text: str) -> None:
        """Remember the credentials that the text reveals."""
        self._revealed(text)

    def _remember(self, value: str) -> str:
        """Return the value's mask."""
        if (mask := self._masks.get(value)) is None:
            mask = self._masks[value] = self._new_mask()
            if _is_distinctive(value):
                self._index.add(value)
                if "\\" in value:  # it may have stood in quotes, in a text that is not JSON
                    with suppress(ValueError):
                        self._masks.setdefault(plain := unescape(value), mask)
                        self._index.add(plain)
        return mask

    def _edits(self, text: str, spans: Iterable[Span]) -> list[Edit]:
        found = _joined((start, end, "") for start, end in spans)
        return [(start, end, self._remember(text[start:end])) for start, end, _ in found]

    def _revealed(self, text: str) -> list[Edit]:
        """Return the edits for the credentials that show by their shape or their name."""
        if is_json(text):
            return self._revealed_in_json(text)
        return self._edits(text, scanner.find_credentials(text))

    def _revealed_in_json(self, text: str) -> list[Edit]:
        edits: list[Edit] = []
        for name, strength, body, start in named_strings(text):
            value = unescape(body)
            spans = find_in_value(name, strength, value) if strength else None
            if spans and value is body and len(spans) == 1:  # the usual case, kept quick
                [(left, right)] = spans
                edits.append((start + left, start + right, self._remember(value[left:right])))
            elif spans:
                edits += in_body(body, self._edits(value, spans), start)
            elif scanner.may_hold_credential(value):
                edits += in_body(body, self._revealed(value), start)
        return edits

    def _repeated(self, text: str, given: Sequence[Given]) -> list[Edit]:
        """Return the edits for the credentials that are already known."""
        if is_json(text):
            return list(self._repeated_in_json(text, given))
        found = list(self._index.find(text))
        if given:
            haystack = Haystack(text)
            found += [(*span, each.text) for each in given for span in each.find_in_data(haystack)]
        return [(start, end, self._remember(value)) for start, end, value in _joined(found)]

    def _repeated_in_json(self, text: str, given: Sequence[Given]) -> Iterator[Edit]:
        given_texts = {each.text for each in given}
        for token in _STRING_OR_NUMBER.finditer(text):
            if token[0].isdigit() and token[0] in given_texts:
                yield *token.span(), f'"{self._remember(token[0])}"'
            elif len(body := token[1] or "") >= _SHORTEST_CUT:
                yield from in_body(body, self._repeated(unescape(body), given), token.start(1))


def _is_distinctive(value: str) -> bool:
    """Whether a text that holds the value is unlikely to hold it for another reason."""
    if len(value) < _SHORTEST_SOUGHT or value.isdigit():
        return False
    is_mixed = value.isalnum() and not value.isalpha()
    is_words = not is_mixed and re.fullmatch(r"(?:[A-Z]?[a-z]++|[A-Z]++|[ _.-]){1,6}|[\d.]+", value)
    return not is_words or len(value) >= 20


def _joined(found: Iterable[Edit]) -> list[Edit]:
    """Return them in order, with those that overlap joined."""
    joined: list[Edit] = []
    for start, end, value in sorted(found, key=lambda each: (each[0], -each[1])):
        if joined and start < joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]), joined[-1][2])
        else:
            joined.append((start, end, value))
    return joined
