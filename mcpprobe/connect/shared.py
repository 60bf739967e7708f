"""Whose question is it? Before 2026-07-28, a question does not say which request it is about.

So a caller with answers of its own has the server to itself. Those who all rely on the answers
of `open` go together.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.questions import unanswered
from mcpprobe.model.answerer import ELICITATION, MAY_ASK
from mcpprobe.model.problem import Cause, Failure, Reason
from mcpprobe.model.spec import META_RELATED_TASK
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, dig
from mcpprobe.wire.conversation import Conversation, Side

SECONDS_AFTER_REFUSAL = 0.5
"""A request that is cancelled need never get a reply, and would leave later questions in doubt."""

Caller = TypeVar("Caller")


@dataclass(eq=False)
class Turn(Generic[Caller]):
    caller: Caller
    has_answers: bool
    task: object = None
    """The id of the task whose result it awaits."""


class Turns(Generic[Caller]):
    def __init__(self) -> None:
        self.current: list[Turn[Caller]] = []
        self._changed = asyncio.Event()

    @asynccontextmanager
    async def take(self, turn: Turn[Caller], seconds: float) -> AsyncIterator[None]:
        await self._wait_for_room(turn, seconds)
        self.current.append(turn)
        try:
            yield
        finally:
            self.current.remove(turn)
            self._changed.set()

    def claimants(self, question: JsonObject, conversation: Conversation) -> list[Turn[Caller]]:
        """The turns that a question can be about, or none if it may be about something else."""
        # A request that was given up on may be at work until its reply comes, however late.
        owed = conversation.owed
        if conversation.owes_more or any(
            side is Side.CLIENT and owed[side, key] in MAY_ASK for side, key in owed
        ):
            return []
        # A task outlives the call that made it, but its questions name it.
        task = dig(question, "_meta", META_RELATED_TASK, "taskId")
        return [turn for turn in self.current if task in (None, turn.task)]

    def refuse(
        self, method: str, question: JsonObject, standing: str | None, name: str | None = None
    ) -> JsonObject:
        """A question with no claimant is never accepted. `standing` is the connection's action."""
        is_agreed = not any(turn.has_answers for turn in self.current)
        if method == ELICITATION and standing in ("decline", "cancel") and is_agreed:
            return {"action": standing}
        why = "It may be about an earlier request that was given up on, so it was refused."
        message = unanswered(method, question, why).message
        raise Failure(explain(Reason.UNCLAIMED_QUESTION, message, name=name))

    async def _wait_for_room(self, turn: Turn[Caller], seconds: float) -> None:
        try:
            async with asyncio.timeout(seconds):
                while any(
                    each.caller is not turn.caller and (each.has_answers or turn.has_answers)
                    for each in self.current
                ):
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError:
            message = f"Another caller had the connection for {words.duration(seconds)}."
            raise Failure(explain(Cause.TIMEOUT, f"{message} Nothing was sent.")) from None
