"""Asks the person at the terminal for the required arguments that a line lacks."""

import asyncio
from collections.abc import Iterator

from mcpprobe.cli.answer_options import Ask
from mcpprobe.client.client import CallPlan, Client
from mcpprobe.client.lists import find
from mcpprobe.connect.connection import Connection
from mcpprobe.model.spec import PROMPTS, TOOLS
from mcpprobe.render import escape
from mcpprobe.render.terminal import Terminal
from mcpprobe.schema import queries
from mcpprobe.schema.arguments import Arguments, Untyped
from mcpprobe.schema.outline import one_line_summary
from mcpprobe.schema.prompts import prompt_schema
from mcpprobe.secrets.names import mentions_credential
from mcpprobe.text.jsontext import Json, JsonObject

_MAX_DEPTH = 6


class PromptingClient(Client):
    """This client asks for missing arguments before it checks a call or a prompt."""

    def __init__(self, connection: Connection, terminal: Terminal, ask: Ask) -> None:
        super().__init__(connection)
        self._terminal, self._ask = terminal, ask

    async def plan(
        self, name: str, given: Arguments, *, validate: bool = True, meta: JsonObject | None = None
    ) -> CallPlan:
        if validate:
            await self._ask_for_missing(
                given, find(await self.tools(), TOOLS, name).get("inputSchema")
            )
        return await super().plan(name, given, validate=validate, meta=meta)

    async def prompt(
        self, name: str, given: Arguments, *, validate: bool = True, meta: JsonObject | None = None
    ) -> JsonObject:
        if validate:
            prompt = find(await self.list_all(PROMPTS), PROMPTS, name)
            await self._ask_for_missing(given, prompt_schema(prompt))
        return await super().prompt(name, given, validate=validate, meta=meta)

    async def _ask_for_missing(self, given: Arguments, schema: Json) -> None:
        """An empty reply ends the questions, and validation then says what is missing."""
        root = queries.document(schema)
        while missing := next(_missing_members(given.typed(schema), schema, root), None):
            key, member_schema = missing
            if key in given.by_key:
                return
            self._terminal.note(one_line_summary(member_schema, root))
            reply = await self._ask(escape.line(f"{key}*: "), mentions_credential(key))
            if reply is None:
                raise asyncio.CancelledError
            if not reply:
                return
            self._terminal.secrets.add_traffic({key: reply})
            given.by_key[key] = [Untyped(reply)]


def _missing_members(
    value: JsonObject, schema: Json, root: Json, path: tuple[str, ...] = ()
) -> Iterator[tuple[str, Json]]:
    """Yield the dotted key and the schema of each required member that is absent."""
    for name, (member_schema, is_required) in queries.properties(schema, root).items():
        if not (is_required or name in value):
            continue
        member, here = value.get(name, {}), (*path, name)
        can_descend = isinstance(member, dict) and len(here) < _MAX_DEPTH
        inner = (
            next(_missing_members(member, member_schema, root, here), None) if can_descend else None
        )
        if inner or name not in value:
            yield inner or (".".join(here), member_schema)
