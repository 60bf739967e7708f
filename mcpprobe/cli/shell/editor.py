"""The shell's prompt. While it is on the screen, all other output appears above it."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prompt_toolkit import PromptSession
from prompt_toolkit.application import run_in_terminal
from prompt_toolkit.history import DummyHistory
from prompt_toolkit.output import create_output

from mcpprobe.cli.answer_options import Ask
from mcpprobe.cli.completion.engine import Catalog
from mcpprobe.cli.shell.completer import TabCompleter
from mcpprobe.cli.shell.history import PrivateHistory
from mcpprobe.render.terminal import Terminal


class _CtrlC(Exception):
    """The prompt raises this for Ctrl-C, since a KeyboardInterrupt would stop the event loop."""


class LineEditor:
    def __init__(self, terminal: Terminal, catalog: Catalog) -> None:
        self._terminal = terminal
        screen = sys.stderr if terminal.stderr.is_terminal else None
        output = create_output(screen, always_prefer_tty=True)
        self._commands: PromptSession[str] = PromptSession(
            output=output,
            interrupt_exception=_CtrlC,
            history=PrivateHistory(terminal),
            completer=TabCompleter(catalog, terminal.secrets),
            complete_while_typing=False,
        )
        self._questions: PromptSession[str] = PromptSession(
            output=output, interrupt_exception=_CtrlC, history=DummyHistory()
        )
        self._keyboard = asyncio.Lock()
        self._line: asyncio.Task[Any] | None = None
        self._pending_output: list[str] = []

    async def read_command(self, label: str) -> str | None:
        """Return None at the end of input."""
        while True:
            try:
                return await self._read(self._commands, label)
            except _CtrlC:
                continue

    @contextmanager
    def asking_for(self, line: "asyncio.Task[Any]") -> Iterator[None]:
        """Let this line ask questions. One that is still open when the line ends is withdrawn."""
        self._line = line
        try:
            yield
        finally:
            self._line, app = None, self._questions.app
            if app.is_running and not app.is_done:
                app.exit(exception=EOFError)

    def asker(self) -> Ask:
        """Return a function that prompts for the line that runs now, until that line ends."""
        line = self._line

        async def ask(prompt: str, is_secret: bool) -> str | None:
            if line is None or line is not self._line:
                return None
            self._questions.is_password = is_secret
            try:
                return await self._read(self._questions, self._terminal.secrets.mask(prompt))
            except _CtrlC:
                line.cancel()
                return None

        return ask

    async def _read(self, session: PromptSession[str], prompt: str) -> str | None:
        async with self._keyboard:
            with self._terminal.prompting():
                self._terminal.divert = self._queue_output
                try:
                    return await session.prompt_async(
                        prompt, handle_sigint=False, set_exception_handler=False
                    )
                except EOFError:
                    return None
                finally:
                    self._terminal.divert = None
                    self._flush_output()

    def _queue_output(self, text: str) -> None:
        if not self._pending_output:
            run_in_terminal(self._flush_output)
        self._pending_output.append(text)

    def _flush_output(self) -> None:
        text, self._pending_output = "".join(self._pending_output), []
        divert, self._terminal.divert = self._terminal.divert, None
        if text:
            self._terminal.tell(text)
        self._terminal.divert = divert
