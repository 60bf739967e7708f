"""The command that lists a server's prompts."""

from typing import Annotated

import typer

from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.commands.item_details import show_named
from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.options import Full
from mcpprobe.model.spec import PROMPTS
from mcpprobe.render import views


async def prompts(
    context: CommandContext,
    answers: AnswerOptions,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="NAME", help="Prompts to show in full.")
    ] = None,
    full: Full = False,
) -> None:
    """List the prompts, or show some in full.

    Examples:
      mcpprobe prompts -- python server.py
      mcpprobe prompts review -- python server.py
    """
    async with context.connect(answers) as client:
        listing = await client.list_all(PROMPTS)
        if not names:
            shown = context.masked(listing)
            context.present(
                shown, lambda: views.listings.prompts_table(shown["prompts"], full=full)
            )
        else:
            show_named(context, answers, listing, PROMPTS, names)
