"""Finds the credentials in a text: by their shape, or by the name that they follow.

Both scanners take linear time. Each pattern starts at a literal, and either has a bound or consumes
what it has read, so that no later match reads it again.
"""

import re

from mcpprobe.secrets.pair_scanner import find_named
from mcpprobe.secrets.secret_shapes import ISSUED
from mcpprobe.secrets.shape_scanner import find_shapes
from mcpprobe.secrets.spellings import Span

_SIGN_OF_A_PAIR = re.compile(r"[\s=:>,\\]")
"""A character that can part a name from its value, as in `password=x` or `<password>x`."""

_ISSUED = re.compile(ISSUED, re.ASCII)


def may_hold_credential(text: str) -> bool:
    """A quick test that rules out most short values."""
    return bool(_SIGN_OF_A_PAIR.search(text) or _ISSUED.search(text))


def find_credentials(text: str) -> list[Span]:
    """Return the places of the credentials, in no order. They may overlap."""
    return [*find_shapes(text), *find_named(text)]
