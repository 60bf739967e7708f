"""The command that lists a server's prompts."""

from typing import Annotated

import typer

from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.commands.listing import ListingOptions, show_listing
from mcpprobe.cli.context import CommandContext
from mcpprobe.model.problem import ExitStatus
from mcpprobe.model.spec import PROMPTS


async def prompts(
    context: CommandContext,
    answers: AnswerOptions,
    options: ListingOptions,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="NAME", help="Prompts to show in full.")
    ] = None,
) -> ExitStatus:
    """List the prompts, or show some in full.

    Examples:
      mcpprobe prompts -- python server.py
      mcpprobe prompts review -- python server.py
    """
    options.refuse_other_forms(context)
    async with context.connect(answers) as client:
        listing = await client.list_all(PROMPTS)
        return show_listing(context, answers, options, listing, PROMPTS, names or [])
