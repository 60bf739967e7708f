"""A word that Tab can insert."""

from typing import NamedTuple


class Suggestion(NamedTuple):
    """A word for Tab to insert. Its text may come from a server, so escape it before use."""

    text: str
    """The whole word, unquoted: `issue.`, `issue.title=` or `issue.priority=high`."""
    type: str = ""
    description: str = ""
    required: bool = False
    is_finished: bool = False
    """Whether a space may follow."""
