"""What `tools` and `prompts` share: choosing items, and the forms in which they are shown."""

from collections.abc import Sequence
from dataclasses import dataclass

from mcpprobe.cli import suggested_commands
from mcpprobe.cli.answer_options import AnswerOptions
from mcpprobe.cli.context import CommandContext
from mcpprobe.cli.options import Brief, Full, Search
from mcpprobe.client.lists import find
from mcpprobe.model.problem import ExitStatus, UsageError
from mcpprobe.model.spec import TOOLS, ListKind
from mcpprobe.render import views
from mcpprobe.schema.prompts import prompt_schema
from mcpprobe.text.jsontext import Json, JsonObject, dig


@dataclass
class ListingOptions:
    search: Search = None
    brief: Brief = False
    full: Full = False

    def refuse_other_forms(self, context: CommandContext) -> None:
        if self.brief and (self.full or context.options.json):
            raise UsageError("Give only one of --brief, --full and --json.")

    def choose(self, listing: JsonObject, kind: ListKind, names: Sequence[str]) -> JsonObject:
        if names:
            listing = listing | {kind.key: [find(listing, kind, name) for name in names]}
        if self.search is None:
            return listing
        from mcpprobe.client.search import search_listing

        return search_listing(listing, self.search)

    def status(self, shown: Sequence[Json]) -> ExitStatus:
        return ExitStatus.OK if shown or self.search is None else ExitStatus.FAILED


def show_listing(
    context: CommandContext,
    answers: AnswerOptions,
    options: ListingOptions,
    listing: JsonObject,
    kind: ListKind,
    names: Sequence[str],
) -> ExitStatus:
    shown = context.masked(options.choose(listing, kind, names))
    items = shown[kind.key]
    if options.brief:
        show_briefly(context, kind, items)
    elif context.reporter.json:
        context.terminal.show_json(shown)
    elif names:
        show_in_full(context, answers, kind, items, items)
    else:
        table = views.listings.tools_table if kind is TOOLS else views.listings.prompts_table
        context.terminal.show(*table(items, full=options.full))
    return options.status(items)


def show_briefly(context: CommandContext, kind: ListKind, items: Sequence[Json]) -> None:
    from mcpprobe.render.signatures import signature

    schemas = (dig(each, "inputSchema") if kind is TOOLS else prompt_schema(each) for each in items)
    context.terminal.output("".join(f"{line}\n" for line in map(signature, items, schemas)))


def show_in_full(
    context: CommandContext,
    answers: AnswerOptions,
    kind: ListKind,
    listed: Sequence[JsonObject],
    drawn: Sequence[JsonObject],
) -> None:
    """Draw each item of `drawn`. Build its example command from `listed`, even under `--as`."""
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
