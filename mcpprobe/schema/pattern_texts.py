"""Generates short texts that are likely to match a pattern. The caller validates them."""

import re
import string
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from random import Random
from re import _parser  # type: ignore[attr-defined]  # The library has no public parser.
from typing import Any

_TRIES = 40
_MOST_STEPS = 5000
_ALPHABET = string.ascii_lowercase + "1234567890" + string.ascii_uppercase + "-_.!@#$%/:+ "
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}
_FROM_ECMASCRIPT = {
    r"\(\?<(?=\w)": "(?P<",
    r"\\k<(\w+)>": r"(?P=\1)",
    r"\\p\{Lu\}": "A",
    r"\\p\{N\w*\}": "1",
    r"\\p\{[\w=]+\}": "a",
}


def texts_like(pattern: str, least_length: int) -> Iterator[str]:
    """Yield the plainest text and then more varied ones, always the same for the same pattern."""
    for ecmascript, python in _FROM_ECMASCRIPT.items():
        pattern = re.sub(ecmascript, python, pattern)
    with suppress(re.error, OverflowError, RecursionError):
        with warnings.catch_warnings(action="ignore"):
            parsed = _parser.parse(pattern)
        missing = max(least_length, 1) - parsed.getwidth()[0]
        for attempt in range(_TRIES):
            random = Random(attempt)
            extra_length = random.randint(0, max(missing, 0) + 4) if attempt % 2 else missing
            text = _TextBuilder(random if attempt else None, extra_length).build(parsed)
            yield from (text, text.ljust(least_length, "a"), text.rjust(least_length, "a"))


class _TextBuilder:
    """Builds one text from a parsed pattern. Without `random`, it takes each first choice."""

    def __init__(self, random: Random | None, extra_length: int) -> None:
        self._random = random
        self._extra_length = extra_length
        """How many characters to add to the shortest match."""
        self._groups: dict[int, str] = {}
        self._steps = 0

    def build(self, parts: Any) -> str:
        self._count_steps(1)
        return "".join(self._part(kind.name, value) for kind, value in parts)

    def _count_steps(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise OverflowError

    def _pick(self, options: Sequence[Any]) -> Any:
        return self._random.choice(options) if self._random else options[0]

    def _part(self, kind: str, value: Any) -> str:
        self._count_steps(1)
        match kind:
            case "LITERAL":
                return chr(value)
            case "ANY" | "NOT_LITERAL":
                return str(self._pick([each for each in _ALPHABET if ord(each) != value]))
            case "IN":
                return str(self._pick(_characters(value) or [""]))
            case "BRANCH":
                return self.build(self._pick(value[1]))
            case "SUBPATTERN":
                self._groups[value[0]] = text = self.build(value[-1])
                return text
            case "GROUPREF":
                self._count_steps(len(text := self._groups.get(value, "")))
                return text
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, body = value
                width = max(body.getwidth()[0], 1)
                more = max(0, min(most - least, -(-self._extra_length // width)))
                self._extra_length -= more * width
                return "".join(self.build(body) for _ in range(least + more))
        return ""  # Anchors and lookarounds take no room.


def _characters(members: Any) -> list[str]:
    """Return some characters that a character class matches, from `_ALPHABET` if possible."""
    ranges, classes, is_negated = [], [], False
    for kind, value in members:
        if kind.name == "NEGATE":
            is_negated = True
        elif kind.name == "CATEGORY":
            named = _CATEGORIES[value.name.rpartition("_")[2]]
            classes.append(named.upper() if "_NOT_" in value.name else named)
        else:
            ranges.append(value if kind.name == "RANGE" else (value, value))

    def is_listed(each: str) -> bool:
        in_range = any(low <= ord(each) <= high for low, high in ranges)
        return in_range or any(re.match(named, each) for named in classes)

    familiar = [each for each in _ALPHABET if is_listed(each) != is_negated]
    return familiar or ["é" if is_negated else chr(low) for low, _ in ranges]
