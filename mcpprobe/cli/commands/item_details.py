"""Shows tools or prompts in full, each with a command that uses it."""

from collections.abc import Sequence

from mcpprobe.cli import suggested_commands
from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.context import CommandContext
from mcpprobe.model.spec import TOOLS, ListKind
from mcpprobe.render import views
from mcpprobe.text.jsontext import JsonObject


def show_in_full(
    context: CommandContext,
    answers: AnswerOptions,
    kind: ListKind,
    listed: Sequence[JsonObject],
    drawn: Sequence[JsonObject],
) -> None:
    """The command is for the item as it is listed, even where a host's form of it is drawn."""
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
