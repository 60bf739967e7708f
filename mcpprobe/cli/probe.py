"""What a connecting command is handed: its options, its output, and a way to its server."""

from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from mcpprobe.cli import naming
from mcpprobe.cli.options import STDIO_OPTIONS, ServerOptions
from mcpprobe.model.jsontext import Json
from mcpprobe.model.link import Link
from mcpprobe.model.problem import UsageError
from mcpprobe.model.target import Target
from mcpprobe.render.reporter import Reporter
from mcpprobe.render.terminal import Terminal

if TYPE_CHECKING:
    from rich.console import RenderableType


@dataclass
class Invocation:
    """One run of mcpprobe."""

    arguments: list[str]
    """The command line before any `--`."""
    server_command: list[str] | None
    reporter: Reporter

    @property
    def terminal(self) -> Terminal:
        return self.reporter.terminal

    def answer(self, document: Json, draw: Callable[[], Iterable["RenderableType"]]) -> None:
        """Print the document as JSON if that was asked for, and else draw it."""
        if self.reporter.json:
            self.terminal.answer_json(document)
        else:
            self.terminal.show(*draw())


@dataclass
class Probe(Invocation):
    options: ServerOptions

    OMITS: ClassVar[tuple[str, ...]] = ()
    """The shared options that this kind of command does not take."""

    def __post_init__(self) -> None:
        self.settings = self.options.settings()
        self.reporter.verbose = self.options.verbose
        self.reporter.trace = self.options.trace
        if (name := self.options.trace_file) is not None:
            try:
                self.reporter.trace_file = open(name, "w", buffering=1, encoding="utf-8")  # noqa: SIM115
            except OSError as error:
                raise UsageError(f"Cannot write {name}: {error.strerror}.") from None

    def target(self, *, bundled: bool = True) -> Target:
        if self.options.server is not None:
            if self.server_command is not None:
                raise UsageError("Name the server with -s or after --, not both.")
            return naming.named_target(
                self.options.server, self.options, self.arguments, self.reporter
            )
        if self.server_command is not None:
            return naming.stdio_target(self.server_command, self.options)
        if not bundled:
            raise UsageError("No server is named.", "Give -s SERVER, or its command after --.")
        target = naming.stdio_target(naming.BUNDLED, self.options)
        self.terminal.note("No server was named, so this is the bundled hello-server.")
        return target

    @asynccontextmanager
    async def connect(self, *, bundled: bool = True) -> AsyncIterator[Link]:
        target = self.target(bundled=bundled)
        from mcpprobe.connect.connection import connect

        async with connect(target, self.settings, self.reporter) as connection:
            yield connection


class Survey(Probe):
    """For a command that tries many servers. A header or variable must not go to them all."""

    OMITS = ("server", *STDIO_OPTIONS, "header", "token_env", "transport")
