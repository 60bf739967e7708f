"""Puts a server's question to the person at the terminal, field by field."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress

from mcpprobe.model.problem import UsageError
from mcpprobe.render import escape
from mcpprobe.render.terminal import Terminal
from mcpprobe.schema import queries
from mcpprobe.schema.arguments import Arguments, Untyped, check_arguments
from mcpprobe.schema.outline import Parameter, one_line_summary, outline
from mcpprobe.schema.validate import TooCostly
from mcpprobe.secrets.names import mentions_credential
from mcpprobe.text.jsontext import JsonObject, as_list, as_text, dig


class TerminalForm:
    def __init__(
        self, terminal: Terminal, ask: Callable[[str, bool], Awaitable[str | None]]
    ) -> None:
        self._terminal, self._ask = terminal, ask

    async def answer(self, question: JsonObject) -> JsonObject:
        with self._terminal.prompting():
            try:
                return await self._interview(question)
            except EOFError:
                self._terminal.tell("\n")
                return {"action": "cancel"}

    async def _interview(self, question: JsonObject) -> JsonObject:
        self._terminal.tell(f"The server asks: {escape.block(as_text(question.get('message')))}\n")
        if "url" in question:
            return await self._visit(as_text(question["url"]))
        self._terminal.tell("Enter keeps a default, or skips a field. Ctrl-D cancels.\n")
        schema = question.get("requestedSchema")
        content: JsonObject = {}
        for field in outline(schema):
            if field.depth == 0:
                content |= await self._fill(
                    field, queries.properties(schema, schema)[field.name][0]
                )
        is_sent = await self._confirm("Send this? [Y/n] ", default=True)
        return {"action": "accept", "content": content} if is_sent else {"action": "decline"}

    async def _fill(self, field: Parameter, own: JsonObject) -> JsonObject:
        field_schema = {"properties": {field.name: own}, "required": [field.name] * field.required}
        self._terminal.note(one_line_summary(own, own))
        for choice, title in _titled_choices(own):
            self._terminal.note(f"  {choice}: {title}")
        while True:
            text = await self._read(
                f"{field.name}{'*' * field.required}: ", mentions_credential(field.name)
            )
            if field.type == "boolean":
                text = {"y": "true", "yes": "true", "n": "false", "no": "false"}.get(
                    text.lower(), text
                )
            is_list = field.type.endswith("[]") and not text.startswith("[")
            parts = [part.strip() for part in text.split(",")] if is_list else [text]
            given = {field.name: [Untyped(part) for part in parts]} if text else {}
            value = Arguments(queries.defaults(field_schema), dict(given)).typed(field_schema)
            try:
                with suppress(TooCostly):
                    check_arguments(value, field_schema, "the form", "")
            except UsageError as error:
                self._terminal.note(error.problem.message.rpartition("\n")[2].strip(), "red")
            else:
                return value

    async def _visit(self, url: str) -> JsonObject:
        is_web = re.match("https?://", url, re.IGNORECASE)
        if (
            is_web
            and self._terminal.has_browser
            and await self._confirm("Open it? [y/N] ", default=False)
        ):
            self._terminal.open_in_browser(url)
            return {"action": "accept"}
        return {
            "action": "accept"
            if await self._confirm("Will you visit it? [y/N] ", default=False)
            else "decline"
        }

    async def _confirm(self, question: str, *, default: bool) -> bool:
        reply = (await self._read(question)).strip().lower()
        return reply.startswith("y") if reply else default

    async def _read(self, prompt: str, is_secret: bool = False) -> str:
        if (line := await self._ask(escape.line(prompt), is_secret)) is None:
            raise EOFError
        return line


def _titled_choices(field: JsonObject) -> list[tuple[str, str]]:
    """Return each choice with its title, which a form may give in one of three ways."""
    options = as_list(field.get("oneOf")) or as_list(dig(field, "items", "anyOf"))
    pairs = [(dig(each, "const"), dig(each, "title")) for each in options]
    pairs += zip(as_list(field.get("enum")), as_list(field.get("enumNames")), strict=False)
    return [(as_text(value), title) for value, title in pairs if as_text(title)]
