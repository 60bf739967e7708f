"""A word that Tab can insert."""

from typing import NamedTuple


class Suggestion(NamedTuple):
    """It may be the server's text, so it must be escaped for use."""

    text: str
    """The whole word, unquoted: `issue.`, `issue.title=` or `issue.priority=high`."""
    type: str = ""
    description: str = ""
    required: bool = False
    is_finished: bool = False
    """Whether a space may follow."""
