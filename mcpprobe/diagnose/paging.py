"""Joins the pages of one list, and says what is wrong with them."""

from collections.abc import Iterator

from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.results import check_result, invalid_definitions
from mcpprobe.model.problem import Cause, Failure, Problem
from mcpprobe.model.spec import Handshake, ListKind
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject

MOST_PAGES = 10_000


class Pages:
    def __init__(self, kind: ListKind, handshake: Handshake) -> None:
        self.listing: JsonObject = {}
        """The first page as sent, with the items of all pages and no cursor."""
        self.empty_cursor: Problem | None = None
        self._kind, self._handshake = kind, handshake
        self._cursors: set[str] = set()
        self._ill_typed: Problem | None = None

    def add(self, page: JsonObject) -> None:
        """Add a page's items to the listing. Raise Failure for a page that clients refuse."""
        method, key = self._kind.method, self._kind.key
        self._ill_typed = check_result(method, page, self._handshake.revision) or self._ill_typed
        if not self.listing:
            self.listing = {name: page[name] for name in page if name != "nextCursor"} | {key: []}
        self.listing[key] += page[key]

    def cursor_after(self, page: JsonObject) -> str | None:
        """Return the next page's cursor, if any. Raise Failure if the pages would never end."""
        method, cursor = self._kind.method, page.get("nextCursor")
        if not isinstance(cursor, str):
            return None
        if not cursor and not self._handshake.modern:
            message = f'The last page of {method} has "nextCursor": "". Hosts stop there, '
            message += "but from 2026-07-28 on it asks for another page."
            self.empty_cursor = explain(Cause.EMPTY_CURSOR, message, method)
            return None
        if cursor in self._cursors:
            message = f"{method} gave the cursor {words.brief(cursor)} a second time."
            raise Failure(explain(Cause.CURSOR_LOOP, message, method, cursor=cursor))
        self._cursors.add(cursor)
        if len(self._cursors) == MOST_PAGES:
            message = f"{method} still gave a new cursor, {words.brief(cursor)}, "
            message += f"after {MOST_PAGES:,} pages, which is the limit."
            raise Failure(explain(Cause.CURSOR_LOOP, message, method, cursor=cursor))
        return cursor

    def warnings(self) -> Iterator[Problem]:
        """Yield the warnings about the whole list. Call this after its last page was added."""
        kind, items = self._kind, self.listing[self._kind.key]
        if self.empty_cursor:
            yield self.empty_cursor
        if items and not self._handshake.declares(kind.capability):
            message = f"It lists {words.count(len(items), kind.noun)} but does not "
            message += f"declare the {kind.capability} capability, so hosts will not ask for them."
            yield explain(
                Cause.CAPABILITY_UNDECLARED, message, kind.method, capability=kind.capability
            )
        malformed = invalid_definitions(kind, self.listing, self._handshake.revision)
        yield from filter(None, (self._ill_typed, malformed))


def unserved_list(kind: ListKind, failure: Problem, *, declared: bool) -> Problem:
    """Describe a list that is taken to be empty because the request for it failed."""
    if declared:
        message = f"It declares {kind.capability}, but has no method {kind.method}."
    else:
        message = f"It does not declare {kind.capability}, and {kind.method} failed "
        message += f"({failure.cause.title})."
    return explain(Cause.LIST_UNSERVED, message, kind.method)
