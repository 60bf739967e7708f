"""Who answers when a server asks for input, roots or a completion from a model."""

import time

from mcpprobe.text.jsontext import JsonObject

ELICITATION, SAMPLING, ROOTS = "elicitation/create", "sampling/createMessage", "roots/list"
MAY_ASK = ("tools/call", "resources/read", "prompts/get", "tasks/result")
"""The requests that a server may need an answer for."""


class Answerer:
    """Answers a server's questions. This base declares no capability and has no answers."""

    seconds_after_refusal = 0.0
    """After we refuse a question, the seconds that the server gets to end its request."""
    _spent = 0.0
    _since = 0.0
    _questions = 0

    @property
    def capabilities(self) -> JsonObject:
        return {}

    @property
    def seconds_spent(self) -> float:
        """Seconds that the server has waited for our answers. Timeouts do not count them."""
        return self._spent + (time.monotonic() - self._since if self._questions else 0)

    async def answer(self, method: str, params: JsonObject) -> JsonObject | None:
        """Return None if nobody can answer. Raises Failure if the answers given do not fit."""
        self._spent, self._since = self.seconds_spent, time.monotonic()
        self._questions += 1
        try:
            return await self._answer(method, params)
        finally:
            self._spent, self._since = self.seconds_spent, time.monotonic()
            self._questions -= 1

    async def _answer(self, method: str, params: JsonObject) -> JsonObject | None:
        return None
