"""The requests for MCP Apps, the extension in which a tool names a `ui://` page for hosts to show.

A server may offer pages only to a client that declares the extension. These requests go last on a
connection that was opened for another probe, so they cost no launch, and no other rule sees their
replies.
"""

from dataclasses import replace

from mcpprobe.check.facts import AppFacts, Facts
from mcpprobe.check.prober import Prober
from mcpprobe.model.answerer import Answerer
from mcpprobe.model.spec import RESOURCES, TOOLS
from mcpprobe.model.target import Settings
from mcpprobe.text.jsontext import Json, JsonObject, as_text, dig

EXTENSION = "io.modelcontextprotocol/ui"
PAGE_TYPE = "text/html;profile=mcp-app"
PAGE_SCHEME = "ui://"
URI_PATH = ("_meta", "ui", "resourceUri")
FLAT_URI_PATH = ("_meta", "ui/resourceUri")


class _AppsAnswerer(Answerer):
    """Declares the extension on top of what another answerer declares, and lets that one answer."""

    def __init__(self, answerer: Answerer) -> None:
        self._answerer = answerer

    @property
    def capabilities(self) -> JsonObject:
        extensions = {EXTENSION: {"mimeTypes": [PAGE_TYPE]}}
        return {**self._answerer.capabilities, "extensions": extensions}

    async def _answer(self, method: str, params: JsonObject) -> JsonObject | None:
        return await self._answerer.answer(method, params)


def declaring_apps(settings: Settings) -> Settings:
    return replace(settings, answerer=_AppsAnswerer(settings.answerer))


def page_uris(tools: list[Json]) -> list[str]:
    """Return each page that a tool names. As in hosts, the nested key wins over the flat one."""
    uris = (as_text(dig(tool, *URI_PATH) or dig(tool, *FLAT_URI_PATH)) for tool in tools)
    return [uri for uri in dict.fromkeys(uris) if uri.startswith(PAGE_SCHEME)]


def may_have_apps(facts: Facts) -> bool:
    """Return False if `tools/list` already hung or killed the server, so it is not tried again."""
    failure = facts.listings[TOOLS].failure
    return not (failure and (failure.is_unanswered or failure.server_exited))


async def probe_apps(prober: Prober, facts: Facts) -> None:
    """List the tools and their pages. A read reaches a handler, so only `--deep` reads them."""
    apps = facts.apps = AppFacts(await prober.list_all(TOOLS))
    if not (uris := page_uris(apps.tools.items)):
        return
    listing = await prober.list_all(RESOURCES, await prober.ask(RESOURCES.method, is_slow=True))
    apps.resources = dict(zip(listing.names, listing.items, strict=True))
    for uri in uris if facts.is_deep else ():
        reply = apps.reads[uri] = await prober.call_handler("resources/read", {"uri": uri})
        if reply.is_unanswered:
            break  # Each further page could take the whole timeout too.
