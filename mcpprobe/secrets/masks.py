"""What stands in a credential's place.

A message has the plain mask. A recording has numbered masks, so that equal values stay equal and
different values stay different. A number is only a count and a run's tag is random, so neither
helps to guess the value.

    ***3fa9c1-2***                    a known credential: in `replay` it stands for any text
    ***3fa9c1-3~9f86d081884c7d65***   a suspected one: it stands for the value with that digest
    ***3fa9c1-4~***                   a suspected one that a digest would help to guess
"""

import os
import re
from typing import NamedTuple

MASK = "***"

_NUMBERED = r"\*\*\*[0-9a-f]{6}-\d+(?:~[0-9a-f]{0,16})?\*\*\*"
PLAIN_MASKS = re.compile(re.escape(MASK))
"""Finds the masks of format 1, which are all alike and may stand for a value of any type."""

_SHORTEST_UNGUESSABLE, _FEWEST_PIECES = 16, 8


class NumberedMask(NamedTuple):
    tag: str
    number: str
    digest: str | None
    """The digest of a suspected value, perhaps empty. None for a known credential."""

    @classmethod
    def read(cls, text: str) -> "NumberedMask | None":
        if not re.fullmatch(_NUMBERED, text):
            return None
        name, is_suspected, digest = text.strip("*").partition("~")
        tag, _, number = name.partition("-")
        return cls(tag, number, digest if is_suspected else None)


class NumberedMasks:
    """Gives out the masks of one run. Its tag keeps them apart from others in a shared file."""

    def __init__(self) -> None:
        self._tag = os.urandom(3).hex()
        self._numbers: dict[str, int] = {}

    def __call__(self, value: str, is_known: bool) -> str:
        number = self._numbers.setdefault(value, len(self._numbers) + 1)
        if is_known:
            return f"{MASK}{self._tag}-{number}{MASK}"
        digest = digest_of(value, self._tag) if _is_unguessable(value) else ""
        return f"{MASK}{self._tag}-{number}~{digest}{MASK}"


def digest_of(value: str, tag: str) -> str:
    from hashlib import blake2s

    return blake2s(value.encode(errors="replace"), digest_size=8, salt=tag.encode()).hexdigest()


def _is_unguessable(value: str) -> bool:
    """Whether a digest is safe to store: the value is too long and random to be guessed from it."""
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", value[:200])
    is_hex = re.fullmatch(r"[0-9a-f-]{32,}", value) is not None
    has_short_pieces = len(pieces) >= _FEWEST_PIECES and len("".join(pieces)) <= 3 * len(pieces)
    return len(value) >= _SHORTEST_UNGUESSABLE and (has_short_pieces or is_hex)


def mask_pattern(masked_text: str) -> re.Pattern[str]:
    """Return what finds the masks in the whole text of a masked frame.

    Files before format 2 have only plain masks. Beside a numbered mask, three stars are data.
    """
    return re.compile(_NUMBERED) if re.search(_NUMBERED, masked_text) else PLAIN_MASKS
