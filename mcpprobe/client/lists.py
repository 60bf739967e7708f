"""Fetches every page of a list, and joins them."""

from collections.abc import AsyncIterator
from functools import singledispatch

from mcpprobe.client.input_requests import with_meta
from mcpprobe.connect.connection import Connection
from mcpprobe.diagnose.paging import Pages, unserved_list
from mcpprobe.model.problem import Failure, UsageError
from mcpprobe.model.spec import TEMPLATES, ErrorCode, ListKind
from mcpprobe.model.target import Settings
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, dig

# Servers on older SDKs give the last two for a method that they lack.
_NO_SUCH_METHOD = (ErrorCode.METHOD_NOT_FOUND, ErrorCode.INVALID_REQUEST, ErrorCode.INVALID_PARAMS)
_SECONDS_FOR_UNDECLARED = 3


async def each_page(
    connection: Connection, kind: ListKind, pages: Pages, first_timeout: float | None = None
) -> AsyncIterator[JsonObject]:
    """Yield each page as it was sent. Raises Failure if the pages would never end."""
    params, timeout = None, first_timeout
    while True:
        sent = with_meta(connection, kind.method, params)
        yield (page := (await connection.request(kind.method, sent, timeout=timeout)).result)
        if (cursor := pages.cursor_after(page)) is None:
            return
        params, timeout = {"cursor": cursor}, None


@singledispatch
async def list_all(
    settings: Settings, connection: Connection, kind: ListKind, *, is_optional: bool
) -> JsonObject:
    """Join the pages of a list. `as_host` registers a host's way for its own settings."""
    return await list_as_sent(connection, kind, is_optional=is_optional)


async def list_as_sent(connection: Connection, kind: ListKind, *, is_optional: bool) -> JsonObject:
    """Fetch and join the pages. With `is_optional`, an undeclared list that fails is empty."""
    declared = connection.handshake.declares(kind.capability)
    may_fail = is_optional and not declared
    timeout = min(connection.settings.timeout, _SECONDS_FOR_UNDECLARED) if may_fail else None
    pages = Pages(kind, connection.handshake)
    try:
        async for page in each_page(connection, kind, pages, timeout):
            pages.add(page)
    except Failure as failure:
        # Many servers that have resources serve no templates.
        is_lacking = failure.rpc_code in _NO_SUCH_METHOD and (kind is TEMPLATES or not declared)
        is_unserved = failure.rpc_code == ErrorCode.METHOD_NOT_FOUND
        if pages.listing or not (is_lacking or may_fail or is_unserved):
            raise
        if not is_lacking:
            connection.observer.warn(unserved_list(kind, failure.problem, declared=declared))
        return {kind.key: []}
    for warning in pages.warnings():
        connection.observer.warn(warning)
    return pages.listing


def find(listing: JsonObject, kind: ListKind, name: str) -> JsonObject:
    """Return the item with exactly this name. Another is suggested, never substituted."""
    items: list[JsonObject] = listing[kind.key]
    names = [dig(item, kind.identity) for item in items]
    if name in names:
        return items[names.index(name)]
    nearest = words.did_you_mean(name, (each for each in names if isinstance(each, str)))
    raise UsageError(
        f"The server has no {kind.noun} {name}. {nearest}".strip(),
        f"mcpprobe {kind.capability} lists what it has.",
    )
