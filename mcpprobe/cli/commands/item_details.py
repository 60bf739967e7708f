"""Shows tools or prompts in full, each with a command that uses it."""

from collections.abc import Sequence

from mcpprobe.cli import suggested_commands
from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.context import CommandContext
from mcpprobe.client.lists import find
from mcpprobe.model.spec import TOOLS, ListKind
from mcpprobe.render import views
from mcpprobe.text.jsontext import JsonObject


def show_named(
    context: CommandContext,
    answers: AnswerOptions,
    listing: JsonObject,
    kind: ListKind,
    names: list[str],
) -> None:
    """Show each named tool or prompt in full, and then a command that uses it."""
    chosen = [find(listing, kind, name) for name in names]
    shown = context.masked({**listing, kind.key: chosen})
    if context.reporter.json:
        context.terminal.show_json(shown)
    else:
        show_in_full(context, answers, kind, shown[kind.key], shown[kind.key])


def show_in_full(
    context: CommandContext,
    answers: AnswerOptions,
    kind: ListKind,
    listed: Sequence[JsonObject],
    drawn: Sequence[JsonObject],
) -> None:
    """Draw each item of `drawn`. Build its example from the server's own, even under `--as`."""
    from mcpprobe.render.example_commands import call_line, prompt_line

    terminal = context.terminal
    details = views.listings.tool_details if kind is TOOLS else views.listings.prompt_details
    line = call_line if kind is TOOLS else prompt_line
    server = suggested_commands.server_words(
        context.server_command, context.options, terminal.secrets
    )
    for index, (item, form) in enumerate(zip(listed, drawn, strict=True)):
        terminal.show(*(["", ""] if index else []), *details(form))
        terminal.output(line(item, answers.words() + server) + "\n")
