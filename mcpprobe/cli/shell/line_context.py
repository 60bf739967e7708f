"""The Probe that a command gets in the shell, whose `connect` yields the shell's connection."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from mcpprobe.cli.answering import AnswerOptions, Ask, TerminalAnswerer
from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.shell.connection import ShellConnection
from mcpprobe.cli.shell.lending import Lender, LineLoan
from mcpprobe.cli.shell.missing import AskingClient
from mcpprobe.client.answers import Answers
from mcpprobe.client.client import Client
from mcpprobe.connect.shared import Turn


@dataclass
class ShellContext(CommandContext):
    shell: CommandContext
    mooring: ShellConnection
    ask: Ask | None
    """None without a terminal."""

    def __post_init__(self) -> None:
        """What the line leaves open is as the shell has it."""
        options, reporter = self.options, self.reporter
        reporter.verbose |= options.verbose
        reporter.trace |= options.trace
        options.trace, options.verbose = reporter.trace, reporter.verbose
        options.trace_file = self.shell.options.trace_file
        level = "debug" if reporter.verbose else "info" if self.ask else None
        self.settings = replace(self.shell.settings, log_level=level)
        if any(word.partition("=")[0] == "--timeout" for word in self.arguments):
            self.settings = replace(self.settings, timeout=options.settings().timeout)

    @property
    def kept_name(self) -> str | None:
        return self.shell.kept_name

    def answers(self, options: AnswerOptions) -> Answers:
        given = super().answers(options)
        if not options.root:  # the folder that a host offers by default gives way
            given.roots = []
        given.fall_back_on(self.mooring.answers)
        return given

    def _person(self, given: Answers, *, may_prompt: bool) -> TerminalAnswerer:
        """Listings too declare what the shell does, so they show the tools that it can call."""
        return TerminalAnswerer(given, self.terminal, may_prompt=True, ask=self.ask)

    @asynccontextmanager
    async def connect(
        self,
        answers: AnswerOptions | None = None,
        *,
        bundled: bool = True,
        may_prompt: bool = False,
    ) -> AsyncIterator[Client]:
        lender, answers = self.mooring.lender, answers or AnswerOptions()
        async with self._borrow(lender, answers) if lender else super().connect(answers) as client:
            yield AskingClient(client.connection, self.terminal, self.ask) if self.ask else client

    @asynccontextmanager
    async def _borrow(self, lender: Lender, answers: AnswerOptions) -> AsyncIterator[Client]:
        given, connection = self.answers(answers), lender.connection
        await self.mooring.catch_up()
        if not connection.handshake.modern:
            self._mind_what_was_declared(given, lender.standing, "this shell", "shell")
        person = self._person(given, may_prompt=True)
        settings = replace(self.settings, answerer=person)
        turn = Turn(person, has_answers=answers != AnswerOptions())
        lender.transport.warned.clear()
        try:
            yield Client(
                LineLoan(
                    connection, settings, self.reporter, connection.handshake, lender.turns, turn
                )
            )
        finally:
            lender.transport.flush_warnings()
