"""Runs the shell's lines. Each has its own answers, status and errors."""

import asyncio
from typing import TYPE_CHECKING

from mcpprobe.cli.command_table import COMMANDS
from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.event_loop import interrupt, on_ctrl_c
from mcpprobe.cli.shell import grammar
from mcpprobe.cli.shell.connection import ShellConnection
from mcpprobe.cli.shell.context import LineContext
from mcpprobe.cli.shell.splitting import split_line
from mcpprobe.client.batches import decode_line, stdin_lines
from mcpprobe.model.problem import ExitStatus, Failure, UsageError
from mcpprobe.model.spec import TOOLS
from mcpprobe.render import escape
from mcpprobe.render.terminal import StdoutClosed
from mcpprobe.text.jsontext import as_text, dig

if TYPE_CHECKING:
    from mcpprobe.cli.shell.editor import LineEditor

_LONGEST_LABEL = 24


class Interpreter:
    def __init__(self, context: CommandContext, connection: ShellConnection) -> None:
        self._context, self._connection = context, connection
        self._reporter, self._terminal = context.reporter, context.terminal
        self._is_tracing = context.options.trace
        self._is_exiting = False
        self._editor: LineEditor | None = None

    async def run_from_stdin(self) -> ExitStatus:
        has_failed, limit = False, self._context.settings.max_message_size
        async for number, line in stdin_lines(limit):
            try:
                has_failed |= await self._run(decode_line(line, number, limit)) is not ExitStatus.OK
            except UsageError as error:
                has_failed = True
                self._reporter.fail(error.problem)
                self._reporter.reset()
            if self._is_exiting:
                break
        return ExitStatus.FAILED if has_failed else ExitStatus.OK

    async def run_interactively(self) -> ExitStatus:
        from mcpprobe.cli.shell.editor import LineEditor

        editor = self._editor = LineEditor(self._terminal, self._connection.catalog)
        self._reporter.note("Tab completes, help lists the commands, and Ctrl-D leaves.")
        # A Ctrl-C that comes just as a call ends must not end the shell.
        with on_ctrl_c(lambda: None):
            while (
                not self._is_exiting
                and (text := await editor.read_command(self._prompt_label())) is not None
            ):
                for line in text.split("\n"):  # Pasted text may hold several lines.
                    if self._is_exiting or not await self._run_cancellably(line, editor):
                        break
        return ExitStatus.OK

    def _prompt_label(self) -> str:
        name = as_text(dig(self._connection.connection.handshake.document, "serverInfo", "name"))
        name = self._terminal.secrets.mask_known(self._context.kept_name or name or "mcp")
        return f"{escape.line(name)[:_LONGEST_LABEL]}> "

    async def _run_cancellably(self, line: str, editor: "LineEditor") -> bool:
        """Run a line so that Ctrl-C cancels only that line. Return False if it did."""
        running = asyncio.create_task(self._run(line))
        try:
            with on_ctrl_c(lambda: interrupt(running)), editor.asking_for(running):
                await asyncio.wait([running])
        finally:
            running.cancel()
            await asyncio.wait([running])
        if running.cancelled():
            self._terminal.tell("\r")  # The note overwrites the ^C that the terminal echoed.
            self._terminal.note("Cancelled.")
            return False
        running.result()
        return True

    async def _run(self, line: str) -> ExitStatus:
        reporter, shell = self._reporter, self._context.options
        self._connection.is_running_line = True
        reporter.reset()
        try:
            return await self._dispatch(split_line(line))
        except Failure as failure:
            reporter.fail(failure.problem)
            return failure.problem.cause.status
        except StdoutClosed:
            raise
        except Exception:
            reporter.report_bug()
            return ExitStatus.BUG
        finally:
            self._connection.is_running_line = False
            self._connection.catalog.clear()  # Not every server announces its changes.
            reporter.reset()
            reporter.json, reporter.verbose, reporter.quiet = shell.json, shell.verbose, shell.quiet
            reporter.trace = self._is_tracing

    async def _dispatch(self, line: list[str]) -> ExitStatus:
        match line:
            case []:
                pass
            case ["exit" | "quit"]:
                self._is_exiting = True
            case ["restart"]:
                await self._connection.restart()
            case ["trace", "on" | "off" as state]:
                self._is_tracing = state == "on"
            case ["help" | "--help" | "-h"]:
                self._help()
            case ["help", name] if name in grammar.LINE_COMMANDS:
                return await self._run_command([name, "--help"])
            case ["help", name] if name in grammar.OWN_COMMANDS:
                self._terminal.output(f"{grammar.OWN_COMMANDS[name]}\n")
            case ["help", name]:
                return await self._run_command(["tools", name])
            case [name, *_] if name in grammar.OWN_COMMANDS:
                hint = f"{grammar.OWN_COMMANDS[name]} For a tool of that name, write call {name}."
                raise UsageError(
                    f"{name} is the shell's own command, and does not take that.", hint
                )
            case [name, *_] if name in grammar.LINE_COMMANDS:
                return await self._run_command(line)
            case [name, *_]:
                if name in COMMANDS and name not in await self._connection.catalog.items(TOOLS):
                    raise UsageError(f"{name} does not run in the shell.", "help lists what does.")
                return await self._run_command(["call", *line])
        return ExitStatus.OK

    async def _run_command(self, line: list[str]) -> ExitStatus:
        if (parsed := grammar.parse_line(line, self._reporter)) is None:
            return ExitStatus.OK
        ask = self._editor.asker() if self._editor else None
        context = LineContext(
            line, None, self._reporter, parsed.options, self._context, self._connection, ask
        )
        try:
            status = await parsed.function(context, **parsed.given) or ExitStatus.OK
        finally:
            self._terminal.end_output_line()
        is_strict = parsed.options.strict or self._context.options.strict
        return ExitStatus.FAILED if is_strict and self._reporter.warned else status

    def _help(self) -> None:
        rows = grammar.summaries() | {"TOOL": "Call that tool, as in: greet name=Ada"}
        self._terminal.output("".join(f"{name:<11}{summary}\n" for name, summary in rows.items()))
