"""Whole lists, from however many pages."""

from collections.abc import AsyncIterator
from contextlib import suppress

from mcpprobe.client.asking import with_meta
from mcpprobe.connect.connection import Connection
from mcpprobe.diagnose.paging import Pages, unserved
from mcpprobe.model.problem import Failure, UsageError
from mcpprobe.model.spec import TEMPLATES, ErrorCode, ListKind
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, dig

# Servers on older SDKs give the last two for a method that they lack.
_NO_SUCH_METHOD = (ErrorCode.METHOD_NOT_FOUND, ErrorCode.INVALID_REQUEST, ErrorCode.INVALID_PARAMS)
_SECONDS_FOR_UNDECLARED = 3


async def each_page(
    connection: Connection, kind: ListKind, pages: Pages, first_timeout: float | None = None
) -> AsyncIterator[JsonObject]:
    """As sent. Raises Failure if they would never end."""
    params, timeout = None, first_timeout
    while True:
        sent = with_meta(connection, kind.method, params)
        yield (page := (await connection.request(kind.method, sent, timeout=timeout)).result)
        if (cursor := pages.cursor_after(page)) is None:
            return
        params, timeout = {"cursor": cursor}, None


async def list_all(connection: Connection, kind: ListKind, *, in_passing: bool) -> JsonObject:
    """`in_passing` is for a list that is not what was asked for: undeclared, it cannot fail."""
    if not (behaviour := connection.settings.behaviour):
        return await _list_as_sent(connection, kind, in_passing=in_passing)
    if not connection.handshake.declares(kind.capability):
        with suppress(Failure):  # it is asked only to warn of what the host misses
            await _list_as_sent(connection, kind, in_passing=True)
        return {kind.key: []}
    from mcpprobe.client.host_lists import HostListing

    return await HostListing(connection, kind, behaviour).read()


async def _list_as_sent(connection: Connection, kind: ListKind, *, in_passing: bool) -> JsonObject:
    declared = connection.handshake.declares(kind.capability)
    is_a_guess = in_passing and not declared
    patience = min(connection.settings.timeout, _SECONDS_FOR_UNDECLARED) if is_a_guess else None
    pages = Pages(kind, connection.handshake)
    try:
        async for page in each_page(connection, kind, pages, patience):
            pages.add(page)
    except Failure as failure:
        # Many servers that have resources serve no templates.
        is_lacking = failure.rpc_code in _NO_SUCH_METHOD and (kind is TEMPLATES or not declared)
        if pages.listing or not (
            is_lacking or is_a_guess or failure.rpc_code == _NO_SUCH_METHOD[0]
        ):
            raise
        if not is_lacking:
            connection.observer.warn(unserved(kind, failure.problem, declared=declared))
        return {kind.key: []}
    for warning in pages.warnings():
        connection.observer.warn(warning)
    return pages.listing


def find(listing: JsonObject, kind: ListKind, name: str) -> JsonObject:
    """The item with exactly this name. Another is suggested, never substituted."""
    items: list[JsonObject] = listing[kind.key]
    names = [dig(item, kind.identity) for item in items]
    if name in names:
        return items[names.index(name)]
    nearest = words.did_you_mean(name, (each for each in names if isinstance(each, str)))
    raise UsageError(
        f"The server has no {kind.noun} {name}. {nearest}".strip(),
        f"mcpprobe {kind.capability} lists what it has.",
    )
