"""The command that lists a server's tools."""

from typing import Annotated

import typer

from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.commands.listing import ListingOptions, show_listing
from mcpprobe.cli.context import CommandContext
from mcpprobe.model.problem import ExitStatus
from mcpprobe.model.spec import TOOLS


async def tools(
    context: CommandContext,
    answers: AnswerOptions,
    options: ListingOptions,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="NAME", help="Tools to show in full.")
    ] = None,
) -> ExitStatus:
    """List the tools, or show some in full.

    Examples:
      mcpprobe tools -- python server.py
      mcpprobe tools greet
      mcpprobe tools --search 'read file' --brief -- python server.py
      mcpprobe tools --as codex -- python server.py
      mcpprobe tools --json -- npx -y some-server | jq -r '.tools[].name'
    """
    options.refuse_other_forms(context)
    async with context.connect(answers) as client:
        listing = await client.list_all(TOOLS)
        if not ((host := context.host) and host.tools):
            return show_listing(context, answers, options, listing, TOOLS, names or [])
        from mcpprobe.cli.commands.tools_as_host import show_model_tools

        server_said, listing = context.masked(client.handshake.document), context.masked(listing)
        return show_model_tools(
            context, answers, options, host.title, host.tools, server_said, listing, names or []
        )
