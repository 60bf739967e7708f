"""The context of a command that runs in the shell. Its `connect` gives the shell's connection."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial

from mcpprobe import files
from mcpprobe.cli.answer_options import AnswerOptions, Ask, TerminalAnswerer
from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.shell.connection import ShellConnection
from mcpprobe.cli.shell.missing_arguments import PromptingClient
from mcpprobe.client.client import Client
from mcpprobe.client.preset_answers import Answers
from mcpprobe.connect.shared import Caller, ConnectionView, SharedConnection
from mcpprobe.text.jsontext import JsonObject


class _LineCaller(Caller):
    def __init__(self, answerer: TerminalAnswerer, *, has_answers: bool) -> None:
        self._answerer, self.has_answers = answerer, has_answers

    async def answer(self, method: str, params: JsonObject) -> JsonObject | None:
        return await self._answerer.answer(method, params)

    async def answer_in_doubt(self, question: JsonObject) -> JsonObject | None:
        return await self._answerer.answer_in_doubt(question)


@dataclass
class LineContext(CommandContext):
    shell: CommandContext
    shell_connection: ShellConnection
    ask: Ask | None
    """This reads a reply at the prompt, and is None without a terminal."""

    def __post_init__(self) -> None:
        """An option that the line does not give keeps the value that the shell has."""
        files.planned_outputs.clear()  # Those are an earlier line's.
        options, reporter = self.options, self.reporter
        reporter.verbose |= options.verbose
        reporter.quiet |= options.quiet
        reporter.trace |= options.trace
        options.trace, options.verbose = reporter.trace, reporter.verbose
        options.trace_file = self.shell.options.trace_file
        options.as_ = self.shell.options.as_
        level = "debug" if reporter.verbose else "info" if self.ask else None
        self.settings = replace(self.shell.settings, log_level=level)
        if options.timeout is not None:
            self.settings = self.settings.with_timeout(options.settings().timeout)

    @property
    def kept_name(self) -> str | None:
        return self.shell.kept_name

    def answers(self, options: AnswerOptions) -> Answers:
        given = super().answers(options)
        if not options.root:  # The shell's roots go before a host's default folder.
            given.roots = []
        given.fall_back_on(self.shell_connection.answers)
        return given

    def _answerer(self, given: Answers, *, may_prompt: bool) -> TerminalAnswerer:
        """Always allow prompts, so that a listing shows the same tools that a call would see."""
        return TerminalAnswerer(given, self.terminal, may_prompt=True, ask=self.ask)

    @asynccontextmanager
    async def connect(
        self,
        answers: AnswerOptions | None = None,
        *,
        bundled: bool = True,
        may_prompt: bool = False,
    ) -> AsyncIterator[Client]:
        await self.shell_connection.wait_for_restart()
        shared, answers = self.shell_connection.shared, answers or AnswerOptions()
        async with self._share(shared, answers) if shared else super().connect(answers) as client:
            yield (
                PromptingClient(client.connection, self.terminal, self.ask) if self.ask else client
            )

    @asynccontextmanager
    async def _share(
        self, shared: SharedConnection, answers: AnswerOptions
    ) -> AsyncIterator[Client]:
        given = self.answers(answers)
        if not shared.connection.handshake.modern:
            defaults = self.shell_connection.default_answerer
            self._check_declared_answers(given, defaults, "this shell", "shell")
        answerer = self._answerer(given, may_prompt=True)
        caller = _LineCaller(answerer, has_answers=answers != AnswerOptions())
        settings = replace(self.settings, answerer=answerer)
        shared.repeat_warnings()
        try:
            send = partial(shared.request, caller)
            yield Client(ConnectionView(shared.connection, settings, self.reporter, send))
        finally:
            shared.flush_warnings()
            if shared.reloading:
                shared.reloading.ignore_written(files.planned_outputs)
