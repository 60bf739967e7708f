"""The command that prints a server's notifications as they come."""

import math
import time
from typing import Annotated, Any

import typer

from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.options import choice_option, parse_duration, text_option
from mcpprobe.model.problem import UsageError
from mcpprobe.model.spec import LOG_LEVELS
from mcpprobe.render import escape
from mcpprobe.render.reporter import describe_notification
from mcpprobe.text.jsontext import JsonObject


async def watch(
    context: CommandContext,
    answers: AnswerOptions,
    uris: Annotated[
        list[str] | None, typer.Argument(metavar="URI", help="Resources to follow.")
    ] = None,
    log_level: Annotated[
        str | None, choice_option("--log-level", "LEVEL", LOG_LEVELS, "Ask for logs from here up.")
    ] = None,
    count: Annotated[
        int | None, text_option("--count", metavar="N", help="Stop after this many.")
    ] = None,
    duration: Annotated[
        str, text_option("--for", metavar="TIME", help="Stop after this long; 0 is never.")
    ] = "0",
) -> None:
    """Print list changes, resource updates and logs as they come.

    Examples:
      mcpprobe watch file:///app.log --for 5m -- python server.py
      mcpprobe watch --json --log-level warning --count 1 -s @db
    """
    import asyncio

    from mcpprobe.client.watching import is_wanted, refusal, subscribed
    from mcpprobe.render.output_queue import OutputQueue

    seconds, remaining = parse_duration(duration, "--for"), count
    if count == 0:
        raise UsageError("--count takes 1 or more.")
    finished, output = asyncio.get_running_loop().create_future(), OutputQueue(context.terminal)

    def show(notification: JsonObject) -> None:
        nonlocal remaining
        if finished.done():
            return
        if refused := refusal(notification, uris or ()):
            context.reporter.warn(refused)
        if notification["method"] == "notifications/cancelled" and client.handshake.modern:
            context.reporter.note("The server ended the subscription.")
            finished.set_result(None)
        if not is_wanted(notification, uris or (), log_level):
            return
        notification = context.masked(notification)
        if context.reporter.json:
            output.add(context.terminal.stdout.json(notification))
        else:
            text = escape.line(describe_notification(notification))
            output.add(f"{time.strftime('%H:%M:%S')} {text}\n")
        remaining = remaining and remaining - 1
        if remaining == 0:
            finished.set_result(None)

    async with context.connect(answers) as client:
        context.reporter.notification_listener = show
        if log_level and client.handshake.modern:
            context.reporter.note("Under 2026-07-28 logs belong to requests, so few may come here.")
        async with subscribed(client.connection, uris or (), log_level) as subscription:
            if context.terminal.stderr.is_terminal:
                context.reporter.note("Watching. Ctrl-C stops.")
            deadline = time.monotonic() + seconds
            ends: list[asyncio.Future[Any]] = [output.failure, finished, subscription]
            timeout = None if seconds == math.inf else seconds
            await asyncio.wait(ends, timeout=timeout, return_when="FIRST_COMPLETED")
            is_finished = not finished.cancel()
            await output.drain(deadline)
            if subscription.done() and not is_finished:
                subscription.result()
