"""Requests that the shell makes by itself: for Tab, and to show what an edit changed."""

from contextlib import suppress
from dataclasses import replace

from mcpprobe.cli.completion.engine import by_name
from mcpprobe.client.client import Client
from mcpprobe.connect.connection import Connection
from mcpprobe.connect.observer import Observer
from mcpprobe.connect.shared import ConnectionView
from mcpprobe.model.problem import Failure
from mcpprobe.model.spec import TOOLS, ListKind
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_text, dig

_LONGEST_TIMEOUT = 5


class QuietClient(Client):
    """A client that gives no warnings and waits only briefly, since the user did not ask for it."""

    def __init__(self, connection: Connection) -> None:
        timeout = min(connection.settings.timeout, _LONGEST_TIMEOUT)
        settings = replace(connection.settings, timeout=timeout, log_level=None)
        super().__init__(ConnectionView(connection, settings, Observer()))

    async def list_all(self, kind: ListKind, *, is_optional: bool = False) -> JsonObject:
        """Ask only for declared lists, since a request for another could crash the server."""
        if kind is not TOOLS and not self.handshake.declares(kind.capability):
            return {kind.key: []}
        return await super().list_all(kind, is_optional=is_optional)


class CachedCatalog:
    """The server's lists, cached until they may have changed."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lists: dict[ListKind, dict[str, JsonObject]] = {}

    def use(self, connection: Connection) -> None:
        self._connection = connection
        self.clear()

    def clear(self) -> None:
        self._lists = {}

    async def items(self, kind: ListKind) -> dict[str, JsonObject]:
        """Return a list's items by name, or none if the server fails to list them."""
        # If the cache is cleared while we wait, the outdated list goes into the old one.
        lists = self._lists
        if kind not in lists:
            with suppress(Failure):
                lists[kind] = by_name(kind, await QuietClient(self._connection).list_all(kind))
        return lists.get(kind, {})

    async def values(
        self, reference: JsonObject, name: str, typed: str, others: dict[str, str]
    ) -> list[str]:
        """What the server suggests for an argument of a prompt or a template."""
        if not self._connection.handshake.declares("completions"):
            return []
        params = {"ref": reference, "argument": {"name": name, "value": typed}}
        params |= {"context": {"arguments": others}} if others else {}
        try:
            exchange = await QuietClient(self._connection).request("completion/complete", params)
        except Failure:
            return []
        suggested = as_list(dig(exchange.result, "completion", "values"))
        return [each for each in suggested if isinstance(each, str)]

    def describe(self, item: Json) -> str:
        return as_text(dig(item, "description")) or as_text(dig(item, "title"))
