"""The options that answer a server's questions, and the answerer that uses them."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from mcpprobe.cli.options import choice_option, text_option
from mcpprobe.client.preset_answers import Answers
from mcpprobe.model.answerer import ELICITATION
from mcpprobe.model.problem import UsageError
from mcpprobe.render.terminal import Terminal
from mcpprobe.schema.arguments import Arguments
from mcpprobe.text.jsontext import JsonObject, as_text

Ask = Callable[[str, bool], Awaitable[str | None]]
"""Takes a prompt and whether to hide the typing. Returns the reply, or None at the end of input."""


@dataclass
class AnswerOptions:
    answer: Annotated[
        list[str] | None,
        text_option("--answer", metavar="KEY=VALUE", help="Answer a field of the server's form."),
    ] = None
    elicit: Annotated[
        str | None,
        choice_option(
            "--elicit",
            "ACTION",
            ("accept", "decline", "cancel"),
            "Reply to every form with this action.",
        ),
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
        """Return options that declare the same capabilities, for a command line to paste."""
        named = [f"--root={root}" for root in self.root or ()]
        named += [f"--sample={self.sample}"] if self.sample is not None else []
        return named + (
            [f"--elicit={self.elicit or 'accept'}"] if self.elicit or self.answer else []
        )


class TerminalAnswerer(Answers):
    """Answers from the options, and asks the user the rest if `may_prompt`. It shows any URL."""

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
        if method != ELICITATION:
            return answer
        if not (answer or self._may_prompt):
            return self._answer_unattended()
        if "url" in params:
            self._show_url(params)
        if answer:
            return answer
        return await self._ask_the_user(params)

    def _answer_unattended(self) -> JsonObject | None:
        if not (self.behaviour and (action := self.behaviour.unattended_action)):
            return None
        self._terminal.note(
            f"The server asked for input. With no user to ask, {self.behaviour.title} answers "
            f'"{action}". Give --answer or --elicit to answer otherwise.'
        )
        return {"action": action}

    async def answer_in_doubt(self, question: JsonObject) -> JsonObject | None:
        """Ask the user a question that may belong to an abandoned call.

        Options must not answer it.
        """
        if not self._may_prompt or self.action in ("decline", "cancel"):
            return None
        self._terminal.note("This may be about an earlier call that was given up on.", "yellow")
        if "url" in question:
            self._show_url(question)
        return await self._ask_the_user(question)

    def _show_url(self, question: JsonObject) -> None:
        self._terminal.note(f"The server asks you to visit {as_text(question['url'])}", style="")

    async def _ask_the_user(self, question: JsonObject) -> JsonObject:
        from mcpprobe.cli.form import TerminalForm

        async with self._one_at_a_time:
            return await TerminalForm(self._terminal, self._ask).answer(question)

    async def _ask_plainly(self, prompt: str, is_secret: bool) -> str | None:
        import asyncio

        return await asyncio.to_thread(self._terminal.ask, prompt)
