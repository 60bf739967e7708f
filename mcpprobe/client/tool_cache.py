"""Decides how long a list of tools may be used before it is asked for again."""

import math
import time

from mcpprobe.connect.connection import Connection
from mcpprobe.text.jsontext import JsonObject, as_text, dig

_SHORTEST_REUSE = 1
_REUSE_PER_SECOND_OF_LISTING = 20
"""This keeps listing to about 5% of the time of a run of many calls."""


class CachedTools:
    """A cached list of tools.

    Create it before asking for the list, so that a change announced meanwhile makes it stale.
    """

    def __init__(self, connection: Connection) -> None:
        self.listing: JsonObject = {}
        self.by_name: dict[str, JsonObject] = {}
        self._connection, self._changes = connection, connection.tool_changes
        self._asked = self._received = time.monotonic()
        self._ttl = math.inf

    def store(self, listing: JsonObject) -> None:
        self.listing, self._received = listing, time.monotonic()
        self.by_name = {as_text(dig(tool, "name")): tool for tool in listing.get("tools", [])}
        # Earlier revisions announce each change. A server that failed to list is not asked again.
        if self._connection.handshake.modern and listing:
            ttl = listing.get("ttlMs")
            self._ttl = max(ttl, 0) if isinstance(ttl, int | float) else 0

    def is_fresh(self, *, makes_many_calls: bool) -> bool:
        """Whether the list may still be used.

        With `makes_many_calls`, `ttlMs: 0` lasts a moment.
        """
        if self._changes != self._connection.tool_changes:
            return False
        age = time.monotonic() - self._received
        if self._ttl == 0 and makes_many_calls:
            listing_took = self._received - self._asked
            return age < max(_SHORTEST_REUSE, _REUSE_PER_SECOND_OF_LISTING * listing_took)
        return age * 1000 < self._ttl
