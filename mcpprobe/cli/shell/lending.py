"""One fresh connection, lent to each line in turn with that line's answers and timeout.

A kept connection needs none of this: each line is one more caller of its holder.
"""

from dataclasses import dataclass, replace

from mcpprobe.cli.answering import TerminalAnswerer
from mcpprobe.connect.connection import Connection
from mcpprobe.connect.direct import DirectConnection
from mcpprobe.connect.observer import Observer
from mcpprobe.connect.reload.reloading import ReloadingConnection
from mcpprobe.connect.shared import SECONDS_AFTER_REFUSAL, Turn, Turns
from mcpprobe.connect.transport import Transport
from mcpprobe.model.answerer import ELICITATION, MAY_ASK, ROOTS, Answerer
from mcpprobe.model.problem import Problem
from mcpprobe.model.spec import Handshake
from mcpprobe.model.target import Settings
from mcpprobe.text.jsontext import JsonObject, dig
from mcpprobe.wire.conversation import Exchange


class Lender(Answerer):
    """Takes each question to the line that it is about."""

    seconds_after_refusal = SECONDS_AFTER_REFUSAL
    connection: DirectConnection | ReloadingConnection

    def __init__(self, standing: TerminalAnswerer) -> None:
        self.standing = standing
        """The answers of the shell's own options."""
        self.turns: Turns[TerminalAnswerer] = Turns()

    @property
    def capabilities(self) -> JsonObject:
        return self.standing.capabilities

    @property
    def transport(self) -> Transport:
        held = self.connection
        return (held.fresh if isinstance(held, ReloadingConnection) else held).transport

    async def _answer(self, method: str, params: JsonObject) -> JsonObject | None:
        if method == ROOTS:
            return await self.standing.answer(method, params)
        if not (current := self.turns.current):
            return self.turns.refuse(method, params, self.standing.action)
        person = current[0].caller
        if self.turns.claimants(params, self.transport.conversation):
            return await person.answer(method, params)
        if method == ELICITATION and (answer := await person.answer_in_doubt(params)):
            return answer
        return self.turns.refuse(method, params, self.standing.action)


@dataclass
class Loan:
    """A Connection on its borrower's terms."""

    connection: Connection
    settings: Settings
    observer: Observer
    handshake: Handshake

    @property
    def ended(self) -> Problem | None:
        return self.connection.ended

    @property
    def tool_changes(self) -> int:
        return self.connection.tool_changes

    async def refresh(self) -> None:
        await self.connection.refresh()

    async def listen(self) -> bool:
        return await self.connection.listen()

    async def request(
        self, method: str, params: JsonObject | None = None, *, timeout: float | None = None
    ) -> Exchange:
        timeout = timeout or self.settings.timeout
        return await self.connection.request(method, params, timeout=timeout)


@dataclass
class LineLoan(Loan):
    """Its requests take turns, so that their questions find the line's answers."""

    turns: Turns[TerminalAnswerer]
    turn: Turn[TerminalAnswerer]

    async def request(
        self, method: str, params: JsonObject | None = None, *, timeout: float | None = None
    ) -> Exchange:
        if method not in MAY_ASK or self.handshake.modern:
            return await super().request(method, params, timeout=timeout)
        turn = replace(self.turn, task=dig(params, "taskId"))
        async with self.turns.take(turn, self.settings.timeout):
            return await super().request(method, params, timeout=timeout)
