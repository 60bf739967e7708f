"""Suggestions from a kept connection. It is asked only for its lists, and no server is started."""

import asyncio

from mcpprobe.cli.completion import engine
from mcpprobe.client.lists import list_all
from mcpprobe.connect.observer import Observer
from mcpprobe.kept.caller import attach
from mcpprobe.kept.names import ConnectionName
from mcpprobe.model.spec import ListKind
from mcpprobe.model.suggestion import Suggestion
from mcpprobe.model.target import Settings
from mcpprobe.text.jsontext import Json, JsonObject, as_text, dig


class KeptCatalog:
    def __init__(self, name: ConnectionName, settings: Settings) -> None:
        self._name, self._settings = name, settings

    async def items(self, kind: ListKind) -> dict[str, JsonObject]:
        async with attach(self._name, self._settings, Observer()) as connection:
            listing = await list_all(connection.settings, connection, kind, is_optional=True)
            return engine.by_name(kind, listing)

    async def values(
        self, reference: JsonObject, name: str, typed: str, others: dict[str, str]
    ) -> None:
        return None

    def describe(self, item: Json) -> str:
        return as_text(dig(item, "description"))


def suggest_from_kept(server: str, command: str, item: str | None, typed: str) -> list[Suggestion]:
    """Suggest names or, once the line has named an `item`, its arguments."""
    settings = Settings()
    catalog = KeptCatalog(ConnectionName(server), settings)
    if item is None:
        found = asyncio.run(engine.suggest_names(catalog, command, typed))
    else:
        found = asyncio.run(engine.suggest_arguments(catalog, command, item, typed, {}))
    mask = settings.secrets.mask_known
    return [
        each._replace(description=mask(_description(each, command)))
        for each in found
        # A leading - would make the word an option, and fish leaves a leading ~ unescaped.
        if each.text[:1] not in "-~" and mask(each.text) == each.text
    ]


def _description(suggestion: Suggestion, command: str) -> str:
    """The arguments of prompts and templates are all strings, so their type is left out."""
    shown_type = "" if command in ("prompt", "read") else suggestion.type
    return ": ".join(filter(None, (shown_type, suggestion.description)))
