"""The command that lists a server's tools."""

from typing import Annotated

import typer

from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.options import Full
from mcpprobe.model.spec import TOOLS
from mcpprobe.render import views


async def tools(
    context: CommandContext,
    answers: AnswerOptions,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="NAME", help="Tools to show in full.")
    ] = None,
    full: Full = False,
) -> None:
    """List the tools, or show some in full.

    Examples:
      mcpprobe tools -- python server.py
      mcpprobe tools greet
      mcpprobe tools --as codex -- python server.py
      mcpprobe tools --json -- npx -y some-server | jq -r '.tools[].name'
    """
    async with context.connect(answers) as client:
        listing = await client.list_all(TOOLS)
        if (host := context.host) and host.tools:
            from mcpprobe.cli.commands.tools_as_host import show_model_tools

            server_said = context.masked(client.handshake.document)
            shown = context.masked(listing)
            show_model_tools(
                context, answers, host.title, host.tools, server_said, shown, names or [], full=full
            )
        elif not names:
            shown = context.masked(listing)
            context.present(shown, lambda: views.listings.tools_table(shown["tools"], full=full))
        else:
            from mcpprobe.cli.commands.item_details import show_named

            show_named(context, answers, listing, TOOLS, names)
