"""What stands in a credential's place.

A message has the plain mask. A recording has numbered masks, so that equal values stay equal and
different values stay different. A number is only a count and a run's tag is random, so neither
helps to guess the value.
"""

import os
import re
from itertools import count

MASK = "***"

_NUMBERED = re.compile(r"\*\*\*[0-9a-f]{6}-\d+\*\*\*")
PLAIN_MASKS = re.compile(re.escape(MASK))
"""Finds the masks of format 1, which are all alike and may stand for a value of any type."""


class NumberedMasks:
    """Gives out the masks of one run. Its tag keeps them apart from others in a shared file."""

    def __init__(self) -> None:
        self._tag, self._numbers = os.urandom(3).hex(), count(1)

    def new(self) -> str:
        return f"{MASK}{self._tag}-{next(self._numbers)}{MASK}"


def mask_pattern(masked_text: str) -> re.Pattern[str]:
    """Return what finds the masks in the whole text of a masked frame.

    Files before format 2 have only plain masks. Beside a numbered mask, three stars are data.
    """
    return _NUMBERED if _NUMBERED.search(masked_text) else PLAIN_MASKS
