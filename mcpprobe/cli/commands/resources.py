"""The command that lists a server's resources."""

from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.options import Full
from mcpprobe.model.spec import RESOURCES, TEMPLATES
from mcpprobe.render import views


async def resources(context: CommandContext, answers: AnswerOptions, full: Full = False) -> None:
    """List the resources and resource templates.

    Examples:
      mcpprobe resources -- python server.py
    """
    async with context.connect(answers) as client:
        listed = await client.list_all(RESOURCES)
        listing = context.masked(listed | await client.list_all(TEMPLATES) | listed)
        context.present(listing, lambda: views.listings.resources_table(listing, full=full))
