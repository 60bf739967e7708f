"""The commands that only shake hands."""

from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.context import CommandContext
from mcpprobe.connect.observer import WarningCollector
from mcpprobe.model.problem import Cause, ExitStatus, UsageError
from mcpprobe.render import views


async def handshake(context: CommandContext, answers: AnswerOptions) -> None:
    """Connect, and show what the server says of itself.

    Examples:
      mcpprobe handshake -- python server.py
      mcpprobe handshake --trace --protocol 2025-06-18 -- node build/index.js
    """
    async with context.connect(answers) as client:
        said = context.masked(client.handshake.document)
        context.present(said, lambda: [views.handshake.handshake_table(client.handshake, said)])


async def versions(context: CommandContext) -> ExitStatus:
    """Try each protocol revision on a fresh connection.

    Examples:
      mcpprobe versions -- python server.py
    """
    from mcpprobe.client.versions import try_revisions

    if context.options.protocol:
        raise UsageError("versions tries every revision, so it takes no --protocol.")
    quiet = WarningCollector(context.reporter)
    attempts = await try_revisions(context.target(), context.settings, quiet)
    for cause, warning in {each.cause: each for each in quiet.warnings}.items():
        if cause is not Cause.VERSION_DIFFERS:
            context.reporter.warn(warning)
    rows = [
        {"requested": each.requested, "accepted": each.accepted, "negotiated": each.negotiated}
        for each in attempts
    ]
    context.present(
        {"versions": rows},
        lambda: [views.handshake.versions_table(attempts, context.terminal.secrets)],
    )
    return ExitStatus.OK if any(each.negotiated for each in attempts) else ExitStatus.FAILED
