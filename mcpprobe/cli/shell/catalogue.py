"""What the server offers, asked for on the side: for Tab, and to show what an edit changed."""

from contextlib import suppress
from dataclasses import replace

from mcpprobe.cli.shell.lending import Loan
from mcpprobe.client.client import Client
from mcpprobe.connect.connection import Connection
from mcpprobe.connect.observer import Observer
from mcpprobe.model.problem import Failure
from mcpprobe.model.spec import TOOLS, ListKind
from mcpprobe.text.jsontext import JsonObject, as_list, as_text, dig

_MOST_SECONDS = 5


class Onlooker(Client):
    """Warns of nothing and waits little, since no line asked for what it does."""

    def __init__(self, connection: Connection) -> None:
        timeout = min(connection.settings.timeout, _MOST_SECONDS)
        settings = replace(connection.settings, timeout=timeout, log_level=None)
        super().__init__(Loan(connection, settings, Observer(), connection.handshake))

    async def list_all(self, kind: ListKind, *, in_passing: bool = False) -> JsonObject:
        """A server may die of a request for a list that it does not declare."""
        if kind is not TOOLS and not self.handshake.declares(kind.capability):
            return {kind.key: []}
        return await super().list_all(kind, in_passing=in_passing)


class Catalogue:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lists: dict[ListKind, dict[str, JsonObject]] = {}

    def forget(self) -> None:
        self._lists = {}

    async def items(self, kind: ListKind) -> dict[str, JsonObject]:
        """By name. There are none if the server will not say."""
        lists = self._lists  # so that a list which is outdated as it comes is not kept
        if kind not in lists:
            with suppress(Failure):
                listed = (await Onlooker(self._connection).list_all(kind))[kind.key]
                named = ((as_text(dig(each, kind.identity)), each) for each in listed)
                lists[kind] = {name: each for name, each in named if name}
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
            exchange = await Onlooker(self._connection).request("completion/complete", params)
        except Failure:
            return []
        suggested = as_list(dig(exchange.result, "completion", "values"))
        return [each for each in suggested if isinstance(each, str)]
