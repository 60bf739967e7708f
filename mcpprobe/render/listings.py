"""Tools, resources and prompts as tables."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from mcpprobe.render.tables import Columns, cell, first_line, is_cut, prose, stack
from mcpprobe.schema import queries
from mcpprobe.schema.outline import Parameter, description, full_outline, prompt_outline
from mcpprobe.schema.prompts import prompt_schema
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, as_text, dig, dump
from mcpprobe.text.tokens import estimate_tokens

_REQUIRED = Text("*", "red")
_HINT_WORDS = {
    "readOnlyHint": Text("read-only", "green"),
    "destructiveHint": Text("destructive", "red"),
    "idempotentHint": Text("idempotent"),
    "openWorldHint": Text("open-world"),
}


def tools_table(tools: Sequence[Json], *, full: bool = False) -> Iterator[RenderableType]:
    rows = (
        (
            _name(tool, "name"),
            Text(" ").join(filter(None, (_risk(tool), first_line(dig(tool, "description"))))),
            _parameter_names(dig(tool, "inputSchema")),
        )
        for tool in tools
    )
    counts = words.count(len(tools), "tool")
    if tools:
        counts += f", about {words.count(estimate_tokens(tools), 'token')} (an estimate)"
    if full:
        yield from (part for tool in tools for part in tool_details(tool))
        yield Text(counts, "dim")
    else:
        yield from _callables(("Tool", "Description and parameters"), list(rows), counts)
        yield from _cut_notice(tools)


def model_listing(model: JsonObject, host_title: str, *, full: bool) -> Iterator[RenderableType]:
    """Draw the instructions and the tools that a host gives its model."""
    if instructions := model["instructions"]:
        yield from (Text("Instructions", "bold"), prose(instructions), "")
    sent = [{key: tool[key] for key in tool if key != "source"} for tool in model["tools"]]
    yield from tools_table(sent, full=full)
    if model["deferred"]:
        yield Text(f"{host_title} defers tools: its model gets one when it searches for it.", "dim")


def prompts_table(prompts: Sequence[Json], *, full: bool = False) -> Iterator[RenderableType]:
    rows = [
        (
            _name(prompt, "name"),
            first_line(dig(prompt, "description")),
            _parameter_names(prompt_schema(prompt)),
        )
        for prompt in prompts
    ]
    counts = words.count(len(prompts), "prompt")
    if full:
        yield from (part for prompt in prompts for part in prompt_details(prompt))
        yield Text(counts, "dim")
    else:
        yield from _callables(("Prompt", "Description and arguments"), rows, counts)
        yield from _cut_notice(prompts)


def _callables(
    headings: Sequence[str], entries: Sequence[tuple[Text, Text, Text]], counts: str
) -> Iterator[RenderableType]:
    """Draw tools or prompts.

    Parameters go under the description, as three columns are too narrow.
    """
    rows = []
    for name, summary, parameters in entries:
        first, *others = list(filter(None, (summary, parameters))) or [Text()]
        rows += [(name, first), *((Text(), text) for text in others)]
    if rows:
        yield from (Columns(headings, rows), "")
    any_required = any("*" in parameters.plain for _, _, parameters in entries)
    yield Text(counts + (". * marks what is required." if any_required else ""), "dim")


def _cut_notice(items: Sequence[Json]) -> Iterator[RenderableType]:
    if cut := sum(is_cut(dig(item, "description")) for item in items):
        yield Text(f"--full shows the rest of {words.count(cut, 'description')}.", "dim")


def resources_table(listing: JsonObject, *, full: bool = False) -> Iterator[RenderableType]:
    resources, templates = listing["resources"], listing["resourceTemplates"]
    for heading, key, items in (
        ("Resource", "uri", resources),
        ("Template", "uriTemplate", templates),
    ):
        if items:
            rows = [(_name(item, key), _about_resource(item, full=full)) for item in items]
            yield from (Columns((heading, "Name and type"), rows), "")
    counts = words.count(len(resources), "resource"), words.count(len(templates), "template")
    yield Text(", ".join(counts), "dim")
    if not full:
        yield from _cut_notice(resources + templates)


def _about_resource(item: Json, *, full: bool) -> Text:
    name, media_type = as_text(dig(item, "name")), as_text(dig(item, "mimeType"))
    said = as_text(dig(item, "description"))
    about = stack(cell(as_text(dig(item, "title"))), prose(said)) if full else first_line(said)
    about.stylize("dim")
    return stack(cell(f"{name} ({media_type})" if media_type else name), about)


def tool_details(tool: Json) -> Iterator[RenderableType]:
    yield from _introduction(tool)
    yield from _schema("Parameter", dig(tool, "inputSchema"), Text("No parameters.", "dim"))
    if (output := dig(tool, "outputSchema")) is not None:
        yield from _schema("Output", output, cell(f"Output: {dump(output)}"))


def prompt_details(prompt: Json) -> Iterator[RenderableType]:
    yield from _introduction(prompt)
    yield _parameters("Argument", prompt_outline(prompt)) or Text("No arguments.", "dim")
    yield ""


def _introduction(item: Json) -> Iterator[RenderableType]:
    titles = dict.fromkeys(map(as_text, (dig(item, "title"), dig(item, "annotations", "title"))))
    hints = Text(", ").join(_hints(item, *_HINT_WORDS))
    yield Text("  ").join(filter(None, (_name(item, "name"), *map(cell, titles), hints)))
    if said := prose(as_text(dig(item, "description"))):
        yield said
    yield ""


def _schema(heading: str, schema: Json, otherwise: Text) -> Iterator[RenderableType]:
    if said := prose(description(schema, schema)):
        yield said
    yield _parameters(heading, full_outline(schema)) or otherwise
    yield ""


def _parameters(heading: str, parameters: Sequence[Parameter]) -> Columns | None:
    rows = [
        (
            Text.assemble(
                "  " * each.depth,
                cell(each.name, "cyan" if each.is_key else "dim"),
                _REQUIRED if each.required else "",
            ),
            cell(each.type),
            stack(prose(each.description), *(cell(fact, "dim") for fact in each.facts)),
        )
        for each in parameters
    ]
    return Columns((heading, "Type", "Description"), rows) if rows else None


def _name(item: Json, key: str) -> Text:
    name = as_text(dig(item, key))
    return cell(name, "bold cyan") if name else Text("(unnamed)", "red")


def _hints(tool: Json, *names: str) -> list[Text]:
    return [_HINT_WORDS[name] for name in names if dig(tool, "annotations", name) is True]


def _risk(tool: Json) -> Text:
    # The spec gives destructiveHint no meaning on a tool that is read-only.
    hints = _hints(tool, "readOnlyHint", "destructiveHint")
    return Text.assemble("[", hints[0], "]") if hints else Text()


def _parameter_names(schema: Json) -> Text:
    names = Text(", ").join(
        Text.assemble(cell(name), _REQUIRED if required else "")
        for name, (_, required) in queries.properties(schema, schema).items()
    )
    return Text.assemble("(", names, ")", style="yellow", overflow="ignore") if names else names
