"""The options that answer a server's questions, and the form that does on a terminal."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from mcpprobe.cli.options import choice_option, text_option
from mcpprobe.client.answers import Answers
from mcpprobe.model.answerer import ELICITATION
from mcpprobe.model.problem import UsageError
from mcpprobe.render import escape
from mcpprobe.render.terminal import Terminal
from mcpprobe.schema import walk
from mcpprobe.schema.arguments import Arguments, Untyped, check_arguments
from mcpprobe.schema.outline import Parameter, outline
from mcpprobe.schema.validate import TooCostly
from mcpprobe.secrets.registry import is_secret_name
from mcpprobe.text.jsontext import JsonObject, as_list, as_text, dig

Ask = Callable[[str, bool], Awaitable[str | None]]
"""Reads a reply to a prompt, unseen if it is a secret. Gives None at the end of input."""


@dataclass
class AnswerOptions:
    answer: Annotated[
        list[str] | None,
        text_option("--answer", metavar="KEY=VALUE", help="Answer a field of the server's form."),
    ] = None
    elicit: Annotated[
        str | None,
        choice_option("--elicit", "ACTION", ("accept", "decline", "cancel"), "Answer any form so."),
    ] = None
    root: Annotated[
        list[str] | None, text_option("--root", metavar="DIR", help="Offer this folder as a root.")
    ] = None
    sample: Annotated[
        str | None, text_option("--sample", metavar="TEXT", help="Answer sampling with this text.")
    ] = None

    def read(self) -> Answers:
        if self.answer and self.elicit in ("decline", "cancel"):
            raise UsageError(f"--elicit {self.elicit} sends no --answer.")
        roots = [Path(root).resolve() for root in self.root or ()]
        if missing := next((root for root in roots if not root.is_dir()), None):
            raise UsageError(f"--root {missing} is not a folder.")
        return Answers(Arguments.read(self.answer or ()), self.elicit, roots, self.sample)

    def words(self) -> list[str]:
        """Options that declare the same capabilities, for a command line to paste."""
        named = [f"--root={root}" for root in self.root or ()]
        named += [f"--sample={self.sample}"] if self.sample is not None else []
        return named + (
            [f"--elicit={self.elicit or 'accept'}"] if self.elicit or self.answer else []
        )


class TerminalAnswerer(Answers):
    """Shows any page that a server names and, if `may_prompt`, asks what no option answers."""

    def __init__(
        self, given: Answers, terminal: Terminal, *, may_prompt: bool, ask: Ask | None = None
    ) -> None:
        import asyncio

        super().__init__(given.values, given.action, given.roots, given.sample, given.behaviour)
        self._terminal, self._ask = terminal, ask or self._ask_plainly
        self._may_prompt = may_prompt and terminal.can_prompt
        self._one_at_a_time = asyncio.Lock()

    @property
    def elicits(self) -> bool:
        return super().elicits or self._may_prompt

    async def _answer(self, method: str, params: JsonObject) -> JsonObject | None:
        if method == ELICITATION and self.behaviour and "elicitation" not in self.capabilities:
            return None
        answer = await super()._answer(method, params)
        if method != ELICITATION or not (answer or self._may_prompt):
            return answer
        if "url" in params:
            self._name_page(params)
        if answer:
            return answer
        return await self._put(params)

    async def answer_in_doubt(self, question: JsonObject) -> JsonObject | None:
        """For a question that may be another call's. No option answers it, but a person may."""
        if not self._may_prompt or self.action in ("decline", "cancel"):
            return None
        self._terminal.note("This may be about an earlier call that was given up on.", "yellow")
        if "url" in question:
            self._name_page(question)
        return await self._put(question)

    def _name_page(self, question: JsonObject) -> None:
        self._terminal.note(f"The server asks you to visit {as_text(question['url'])}", style="")

    async def _put(self, params: JsonObject) -> JsonObject:
        async with self._one_at_a_time:
            with self._terminal.prompting():
                try:
                    return await self._interview(params)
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
                content |= await self._fill(field, walk.properties(schema, schema)[field.name][0])
        is_sent = await self._agrees("Send this? [Y/n] ", default=True)
        return {"action": "accept", "content": content} if is_sent else {"action": "decline"}

    async def _fill(self, field: Parameter, own: JsonObject) -> JsonObject:
        alone = {"properties": {field.name: own}, "required": [field.name] * field.required}
        about = as_text(own.get("title")), field.description, field.type, *field.facts
        self._terminal.note("; ".join(filter(None, about)))
        for choice, title in _titled_choices(own):
            self._terminal.note(f"  {choice}: {title}")
        while True:
            text = await self._read(
                f"{field.name}{'*' * field.required}: ", is_secret_name(field.name)
            )
            if field.type == "boolean":
                text = {"y": "true", "yes": "true", "n": "false", "no": "false"}.get(
                    text.lower(), text
                )
            is_list = field.type.endswith("[]") and not text.startswith("[")
            parts = [part.strip() for part in text.split(",")] if is_list else [text]
            given = {field.name: [Untyped(part) for part in parts]} if text else {}
            value = Arguments(walk.defaults(alone), dict(given)).typed(alone)
            try:
                with suppress(TooCostly):
                    check_arguments(value, alone, "the form", "")
            except UsageError as error:
                self._terminal.note(error.problem.message.rpartition("\n")[2].strip(), "red")
            else:
                return value

    async def _visit(self, url: str) -> JsonObject:
        is_web = re.match("https?://", url, re.IGNORECASE)
        if (
            is_web
            and self._terminal.has_browser
            and await self._agrees("Open it? [y/N] ", default=False)
        ):
            self._terminal.open_in_browser(url)
            return {"action": "accept"}
        return {
            "action": "accept"
            if await self._agrees("Will you visit it? [y/N] ", default=False)
            else "decline"
        }

    async def _agrees(self, question: str, *, default: bool) -> bool:
        reply = (await self._read(question)).strip().lower()
        return reply.startswith("y") if reply else default

    async def _read(self, prompt: str, is_secret: bool = False) -> str:
        if (line := await self._ask(escape.line(prompt), is_secret)) is None:
            raise EOFError
        return line

    async def _ask_plainly(self, prompt: str, is_secret: bool) -> str | None:
        import asyncio

        return await asyncio.to_thread(self._terminal.ask, prompt)


def _titled_choices(field: JsonObject) -> list[tuple[str, str]]:
    """A form names its choices in one of three ways."""
    options = as_list(field.get("oneOf")) or as_list(dig(field, "items", "anyOf"))
    pairs = [(dig(each, "const"), dig(each, "title")) for each in options]
    pairs += zip(as_list(field.get("enum")), as_list(field.get("enumNames")), strict=False)
    return [(as_text(value), title) for value, title in pairs if as_text(title)]
