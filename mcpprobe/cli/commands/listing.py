"""Commands that show what a server offers."""

from typing import Annotated

import typer

from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.context import CommandContext
from mcpprobe.client.lists import find
from mcpprobe.connect.observer import WarningCollector
from mcpprobe.model.problem import Cause, ExitStatus, UsageError
from mcpprobe.model.spec import PROMPTS, RESOURCES, TEMPLATES, TOOLS, ListKind
from mcpprobe.render import views
from mcpprobe.text.jsontext import Json, JsonObject

Full = Annotated[bool, typer.Option("--full", help="Show every description whole.")]


def _masked(document: JsonObject, context: CommandContext) -> Json:
    """Only the whole document tells a private value from a name that it shares."""
    return context.terminal.secrets.mask_json(document, is_output=True)


async def handshake(context: CommandContext, answers: AnswerOptions) -> None:
    """Connect, and show what the server says of itself.

    Examples:
      mcpprobe handshake -- python server.py
      mcpprobe handshake --trace --protocol 2025-06-18 -- node build/index.js
    """
    async with context.connect(answers) as client:
        said, secrets = client.handshake, context.terminal.secrets
        context.present(said.document, lambda: [views.handshake.handshake_table(said, secrets)])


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

            greeting, shown = _masked(client.handshake.document, context), _masked(listing, context)
            show_model_tools(
                context, answers, host.title, host.tools, greeting, shown, names or [], full=full
            )
        elif not names:
            shown = _masked(listing, context)
            context.present(shown, lambda: views.listings.server_tools(shown["tools"], full=full))
        else:
            _show_named(context, answers, listing, TOOLS, names)


def _show_named(
    context: CommandContext,
    answers: AnswerOptions,
    listing: JsonObject,
    kind: ListKind,
    names: list[str],
) -> None:
    """Show each named tool or prompt in full, and then a command that uses it."""
    from mcpprobe.cli.commands.item_details import show_in_full

    chosen = [find(listing, kind, name) for name in names]
    shown = _masked({**listing, kind.key: chosen}, context)
    if context.reporter.json:
        context.terminal.show_json(shown)
    else:
        show_in_full(context, answers, kind, shown[kind.key], shown[kind.key])


async def resources(context: CommandContext, answers: AnswerOptions, full: Full = False) -> None:
    """List the resources and resource templates.

    Examples:
      mcpprobe resources -- python server.py
    """
    async with context.connect(answers) as client:
        listed = await client.list_all(RESOURCES)
        listing = _masked(listed | await client.list_all(TEMPLATES) | listed, context)
        context.present(listing, lambda: views.listings.resources_table(listing, full=full))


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
            shown = _masked(listing, context)
            context.present(
                shown, lambda: views.listings.prompts_table(shown["prompts"], full=full)
            )
        else:
            _show_named(context, answers, listing, PROMPTS, names)
