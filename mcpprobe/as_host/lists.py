"""Lists tools, prompts and resources as a host does, with its caps and what it drops."""

from contextlib import suppress
from dataclasses import replace

from mcpprobe.as_host.settings import HostSettings
from mcpprobe.client.lists import each_page, list_as_sent
from mcpprobe.connect.connection import Connection
from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.paging import Pages, unserved_list
from mcpprobe.diagnose.results import quote_some, refused_by_host
from mcpprobe.hosts.behaviour import HostBehaviour, Paging
from mcpprobe.hosts.list_caps import exceeded_tool_cap, needs_every_page, pages_read
from mcpprobe.hosts.list_faults import dropped_indexes, intolerable_faults
from mcpprobe.model.problem import Cause, Failure, Problem
from mcpprobe.model.spec import MODERN, TEMPLATES, TOOLS, ErrorCode, ListKind
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_list, as_text, dig


async def list_as_host(
    settings: HostSettings, connection: Connection, kind: ListKind, *, is_optional: bool
) -> JsonObject:
    is_always_asked = kind is TOOLS and settings.behaviour.lists_undeclared_tools
    if is_always_asked or connection.handshake.declares(kind.capability):
        return await _HostListing(connection, kind, settings.behaviour).read()
    with suppress(Failure):  # The host never asks for this list. We do, to warn if it has items.
        await list_as_sent(connection, kind, is_optional=True)
    return {kind.key: []}


class _HostListing:
    def __init__(self, connection: Connection, kind: ListKind, behaviour: HostBehaviour) -> None:
        self._connection, self._kind, self._behaviour = connection, kind, behaviour
        self._listing: JsonObject = {}

    async def read(self) -> JsonObject:
        """Raises Failure if the host would get no list."""
        kind, behaviour = self._kind, self._behaviour
        try:
            await self._read_pages()
        except Failure as failure:
            problem, is_unserved = failure.problem, failure.rpc_code == ErrorCode.METHOD_NOT_FOUND
            if self._listing and behaviour.paging is Paging.FIRST_PAGE_DECIDES:
                said = f"{behaviour.title} connects on the first page, but a later one fails."
                self._warn(replace(problem, message=f"{said} {problem.message}"))
            elif is_unserved and not self._connection.handshake.declares(kind.capability):
                pass  # The list was not declared, so its absence is no fault.
            elif is_unserved and (kind is not TOOLS or behaviour.survives_unserved_list):
                if kind is not TEMPLATES:
                    self._warn(unserved_list(kind, problem, declared=True))
            elif problem.cause is Cause.INVALID_RESULT:
                raise
            else:
                said = f"{behaviour.title} gets no {kind.noun}s."
                raise Failure(replace(problem, message=f"{said} {problem.message}")) from None
        return self._listing or {kind.key: []}

    async def _read_pages(self) -> None:
        connection, kind, paging = self._connection, self._kind, self._behaviour.paging
        # Some hosts follow an empty cursor, which only the rules of 2026-07-28 do.
        rules = MODERN if paging is Paging.EVERY_CURSOR else connection.handshake.revision
        pages = Pages(kind, replace(connection.handshake, revision=rules))
        number = 0
        async for page in each_page(connection, kind, pages):
            items, number = self._accepted_items(page), number + 1
            if not self._listing:
                self._listing = {k: v for k, v in page.items() if k != "nextCursor"}
                self._listing[kind.key] = []
            self._listing[kind.key] += items
            if kind is TOOLS:
                self._check_tool_count()
            if kind is TOOLS and pages_read(self._behaviour, number + 1) == number:
                if pages.cursor_after(page) is not None:
                    self._stop_after(number)
                return

    def _check_tool_count(self) -> None:
        if most := exceeded_tool_cap(self._behaviour, len(self._listing[TOOLS.key])):
            message = f"It takes at most {most:,} from one server."
            hint = "Offer fewer tools, or split the server."
            raise Failure(Problem(Cause.LIST_UNSERVED, message, hint, TOOLS.method))

    def _stop_after(self, pages: int) -> None:
        """Warn or fail, because the server has more pages of tools than the host reads."""
        hint = "Have the server list all its tools on one page."
        if needs_every_page(self._behaviour):
            message = f"It gives up on a list of more than {pages:,} pages."
            raise Failure(Problem(Cause.LIST_UNSERVED, message, hint, TOOLS.method))
        read = "page" if pages == 1 else f"{pages} pages"
        message = f"{self._behaviour.title} reads only the first {read} of {TOOLS.method}."
        self._warn(Problem(Cause.LIST_UNSERVED, message, hint, TOOLS.method))

    def _accepted_items(self, page: JsonObject) -> list[JsonObject]:
        kind, behaviour, revision = self._kind, self._behaviour, self._connection.handshake.revision
        faults = intolerable_faults(behaviour, kind.method, page, revision)
        items = as_list(page.get(kind.key))
        if not faults:
            return items
        if not (bad := dropped_indexes(behaviour, faults, len(items))):
            raise Failure(refused_by_host(behaviour.title, kind.method, faults))
        names = [as_text(dig(items[index], "name")) or "unnamed" for index in sorted(bad)]
        message = f"{behaviour.title} drops {words.count(len(bad), 'tool')}, "
        message += f"{words.clip(', '.join(names))}:\n{quote_some([*map(str, faults)])}"
        self._warn(explain(Cause.INVALID_DEFINITION, message, kind.method, names=names))
        return [item for index, item in enumerate(items) if index not in bad]

    def _warn(self, problem: Problem) -> None:
        self._connection.observer.warn(problem)
