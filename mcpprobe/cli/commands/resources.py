"""The command that lists a server's resources."""

from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.commands.listing import ListingOptions
from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.options import Full, Search
from mcpprobe.model.problem import ExitStatus
from mcpprobe.model.spec import RESOURCES, TEMPLATES
from mcpprobe.render import views


async def resources(
    context: CommandContext, answers: AnswerOptions, search: Search = None, full: Full = False
) -> ExitStatus:
    """List the resources and resource templates.

    Examples:
      mcpprobe resources -- python server.py
    """
    options = ListingOptions(search)
    async with context.connect(answers) as client:
        listed = await client.list_all(RESOURCES)
        listing = listed | await client.list_all(TEMPLATES) | listed
        listing = context.masked(options.choose(listing, RESOURCES, []))
        context.present(listing, lambda: views.listings.resources_table(listing, full=full))
    return options.status(listing[RESOURCES.key] + listing[TEMPLATES.key])
