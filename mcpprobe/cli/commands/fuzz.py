"""The command that looks for arguments which crash a tool."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

import typer

from mcpprobe.cli.answer_options import AnswerOptions, TerminalAnswerer
from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.options import ArgumentOptions, JunitOption, text_option
from mcpprobe.cli.suggested_commands import server_words
from mcpprobe.model.problem import ExitStatus, UsageError
from mcpprobe.model.target import HttpTarget, Target
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text import words

if TYPE_CHECKING:
    from mcpprobe.client.client import Client
    from mcpprobe.fuzz.report import FuzzReport
    from mcpprobe.render.fuzz_report import FuzzView
    from mcpprobe.schema.arguments import Arguments

_SECONDS_FOR_A_CALL = 5
_HINT_TO_NAME_TOOLS = "Name the tools that are safe to call many times: mcpprobe fuzz TOOL..."


@dataclass
class FuzzOptions:
    tools_and_pairs: Annotated[
        list[str] | None,
        typer.Argument(metavar="TOOL", help="The tools to call, and key=value to hold fixed."),
    ] = None
    args: Annotated[
        str | None, text_option("--args", metavar="JSON", help="Held arguments as one object.")
    ] = None
    args_file: Annotated[
        str | None, text_option(metavar="FILE", help="That object from a file; - is stdin.")
    ] = None
    seed: Annotated[int | None, text_option(metavar="N", help="Repeat the run of this seed.")] = (
        None
    )
    calls: Annotated[
        int | None,
        text_option(metavar="N", help="Try this many calls on each tool, however long it takes."),
    ] = None
    junit: JunitOption = None

    @property
    def tools(self) -> list[str]:
        return [word for word in self.tools_and_pairs or () if "=" not in word]

    def read_held(self, secrets: Secrets) -> "Arguments":
        pairs = [word for word in self.tools_and_pairs or () if "=" in word]
        return ArgumentOptions(pairs=pairs, args=self.args, args_file=self.args_file).read(secrets)


async def fuzz(context: CommandContext, options: FuzzOptions, answers: AnswerOptions) -> ExitStatus:
    """Call tools with valid, awkward arguments, and report crashes.

    With no names, it calls the tools that are marked read-only and not open-world. An argument,
    written as for `call`, is held fixed in each tool that has that parameter. A call that gets no
    reply in 5 s is a hang, unless --timeout is given.

    Examples:
      mcpprobe fuzz -- python server.py
      mcpprobe fuzz read_note id=42 -- python server.py
      mcpprobe fuzz search add_note --seed 7 --junit fuzz.xml -- python server.py
    """
    from mcpprobe.render.fuzz_report import left_out_lines

    if options.calls == 0:
        raise UsageError("--calls 0 would call nothing.")
    report = await _run(context, options, answers, options.read_held(context.terminal.secrets))
    if not (report.calls or report.lost_server):
        context.render_junit = _view(context, report).junit
        reasons = left_out_lines(report)
        why = f":\n{words.quote(reasons)}" if reasons else ": the server has none."
        raise UsageError(f"No tool was called{why}", "" if options.tools else _HINT_TO_NAME_TOOLS)
    _show(context, report)
    if report.failures or report.lost_server:
        return ExitStatus.FAILED
    return ExitStatus.OK if report.answered else ExitStatus.USAGE


def _view(context: CommandContext, report: "FuzzReport") -> "FuzzView":
    from mcpprobe.render.fuzz_report import FuzzView

    secrets = context.terminal.secrets
    server = server_words(context.server_command, context.options, secrets)
    return FuzzView(report, server, _call_timeout(context) or context.options.timeout or 0, secrets)


def _show(context: CommandContext, report: "FuzzReport") -> None:
    view = _view(context, report)
    context.render_junit = view.junit
    if context.reporter.json:
        context.terminal.show_json(view.json())
    else:
        context.terminal.output(view.text(context.terminal.stdout))


async def _run(
    context: CommandContext, options: FuzzOptions, answers: AnswerOptions, held: "Arguments"
) -> "FuzzReport":
    from mcpprobe.client.client import Client
    from mcpprobe.connect.observer import WarningCollector
    from mcpprobe.connect.open import connect
    from mcpprobe.fuzz.campaign import Campaign, choose_tools
    from mcpprobe.fuzz.held_arguments import require_takers
    from mcpprobe.fuzz.report import FuzzReport
    from mcpprobe.fuzz.target import FuzzTarget

    reporter, collector = context.reporter, WarningCollector(context.reporter)
    target = None if context.kept_name else context.target(bundled=False)
    if not options.tools and _is_remote(target, context.kept_name):
        raise UsageError(
            "The URL is not loopback, so the tools must be named.", _HINT_TO_NAME_TOOLS
        )
    answerer = TerminalAnswerer(context.answers(answers), context.terminal, may_prompt=False)

    @asynccontextmanager
    async def connect_afresh() -> AsyncIterator["Client"]:
        assert target
        async with connect(
            target, replace(context.settings, answerer=answerer), collector
        ) as connection:
            yield Client(connection)

    fuzz_target = FuzzTarget(
        connect_afresh if target else lambda: context.connect(answers),
        call_timeout=_call_timeout(context),
        external_name="The server" if isinstance(target, HttpTarget) else context.kept_name,
    )
    reporter.notification_listener = fuzz_target.on_notification
    seed = int.from_bytes(os.urandom(2)) if options.seed is None else options.seed
    try:
        listing = await (await fuzz_target.open()).tools()
        report = FuzzReport(seed, choose_tools(listing, options.tools))
        require_takers(held, [tally.tool for tally in report.tools if not tally.left_out])
        try:
            await Campaign(fuzz_target, report, options.calls, held).run()
        except asyncio.CancelledError:
            _show(context, report)  # Before the server is closed, which may take seconds.
            raise
    finally:
        await fuzz_target.close()
        # Each restart repeats the same warnings, so only one of each cause is shown.
        for warning in {each.cause: each for each in collector.warnings}.values():
            reporter.warn(warning)
    return report


def _call_timeout(context: CommandContext) -> float | None:
    """Return a short limit for each call, unless `--timeout` was given. Hangs may be many."""
    return _SECONDS_FOR_A_CALL if context.options.timeout is None else None


def _is_remote(target: Target | None, kept_name: str | None) -> bool:
    from mcpprobe.connect.http.proxies import is_loopback

    url = target.url if isinstance(target, HttpTarget) else None
    if kept_name:
        from mcpprobe.kept.names import ConnectionName

        url = ConnectionName(kept_name).read_record().get("url")
    return url is not None and not is_loopback(urlsplit(url).hostname or "")
