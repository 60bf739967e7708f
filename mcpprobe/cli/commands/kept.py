"""The commands that open and close a kept connection."""

from typing import Annotated

import typer

from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.context import CommandContext, Invocation
from mcpprobe.cli.options import JsonFlag, parse_duration, text_option
from mcpprobe.kept.names import ConnectionName
from mcpprobe.model.problem import UsageError
from mcpprobe.render import views


async def open(
    context: CommandContext,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The connection's name.")],
    answers: AnswerOptions,
    idle: Annotated[
        str,
        text_option("--idle", metavar="TIME", help="End it after this long unused; 0 is never."),
    ] = "30m",
    reload: Annotated[
        list[str] | None,
        text_option("--reload", metavar="PATH", help="Restart the server after an edit here."),
    ] = None,
) -> None:
    """Keep a connection open, for -s @NAME.

    Examples:
      mcpprobe open db -- python server.py
      mcpprobe call query 'sql=select 1' -s @db
      mcpprobe open db --reload . -- python server.py
    """
    from mcpprobe.kept.open_close import HolderConfig, open_connection

    name, seconds = ConnectionName(name).text, parse_duration(idle, "--idle")
    config = HolderConfig(
        name, context.target(bundled=False), context.settings, context.answers(answers), seconds
    )
    if reload:
        from mcpprobe.cli.reload_option import reload_settings

        config.reload = reload_settings(reload, config.target, context.options)
    handshake = await open_connection(config, context.reporter)
    said = context.masked(handshake.document)
    context.present(said, lambda: [views.handshake.handshake_table(handshake, said)])


async def close(
    run: Invocation,
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="The connection's name.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="End every kept connection.")] = False,
    json: JsonFlag = False,
) -> None:
    """End a kept connection, and its server.

    Examples:
      mcpprobe close db
      mcpprobe close --all
    """
    from mcpprobe.kept.open_close import close_all, close_connection

    if every == (name is not None):
        raise UsageError("Give either a connection's name or --all.")
    await (close_all() if name is None else close_connection(ConnectionName(name)))
