"""A snapshot as a reference page in Markdown.

The server's version is left out, so that a release which changes nothing else leaves it fresh.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from mcpprobe.render.markdown import code, has_markup, inline, paragraphs, passage, table
from mcpprobe.schema.outline import Parameter, description, full_outline, prompt_outline
from mcpprobe.schema.references import subschemas
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, as_text, canonical, dig

_NOTICE = "Written by `mcpprobe docs`. To change it, change the server and run that again."
_FENCED_OR_HEADING = re.compile(r"^(`{3,})markdown\n.*?^\1$|^#{2,3} ", re.MULTILINE | re.DOTALL)
_HINTS = {
    "readOnlyHint": "read-only",
    "destructiveHint": "destructive",
    "idempotentHint": "idempotent",
    "openWorldHint": "open-world",
}


def reference_page(snapshot: JsonObject) -> str:
    return "\n\n".join(filter(None, _blocks(snapshot))) + "\n"


def _blocks(snapshot: JsonObject) -> Iterator[str]:
    server = snapshot.get("serverInfo")
    yield f"# {inline(_text(server, 'title') or _text(server, 'name')) or 'MCP server'}"
    yield _NOTICE
    yield passage(_text(server, "description"))
    yield passage(_text(snapshot, "instructions"))
    if tools := snapshot["tools"]:
        yield "## Tools"
        for tool in tools:
            yield from _tool(tool)
    yield from _resources("Resources", "uri", snapshot["resources"])
    yield from _resources("Resource templates", "uriTemplate", snapshot["resourceTemplates"])
    if prompts := snapshot["prompts"]:
        yield "## Prompts"
        for prompt in prompts:
            yield from _introduction(prompt)
            arguments = sorted(prompt_outline(prompt), key=lambda a: (not a.required, a.name))
            yield _parameters("Argument", arguments) or "No arguments."


def _text(item: Json, *keys: str) -> str:
    return as_text(dig(item, *keys))


def _introduction(item: Json) -> Iterator[str]:
    yield f"### {code(_text(item, 'name')) or '(unnamed)'}"
    yield paragraphs(_text(item, "title") or _text(item, "annotations", "title"))
    yield passage(_text(item, "description"))


def _tool(tool: Json) -> Iterator[str]:
    yield from _introduction(tool)
    if hints := [word for key, word in _HINTS.items() if dig(tool, "annotations", key) is True]:
        yield f"Hints: {', '.join(hints)}."
    yield from _schema("Parameter", dig(tool, "inputSchema"), "No parameters.")
    if (output := dig(tool, "outputSchema")) is not None:
        yield from _schema("Output", output, f"Output: {code(canonical(output))}")


def _schema(heading: str, schema: Json, otherwise: str) -> Iterator[str]:
    _put_in_order(schema)
    yield passage(description(schema, schema))
    yield _parameters(heading, full_outline(schema)) or otherwise


def _put_in_order(schema: Json) -> None:
    """Put required properties first, and sort the lists that a server may build from a set."""
    for _, each in list(subschemas(schema)):
        for keyword in ("enum", "type", "required"):
            as_list(each.get(keyword)).sort(key=canonical)
        listed = as_object(each.get("properties"))
        required = set(map(as_text, as_list(each.get("required"))))
        for name in [name for name in listed if name not in required]:
            listed[name] = listed.pop(name)


def _parameters(heading: str, parameters: Sequence[Parameter]) -> str:
    rows, parents, below = [], list[Parameter](), list[str]()
    for each in parameters:
        parents[each.depth :] = [each]
        said = _description_cell(_path(parents), each.description, below)
        about = [said, *(f"({inline(fact)})" for fact in each.facts)]
        required = "yes" if each.required else ""
        rows.append(
            (code(_path(parents)), code(each.type), required, " ".join(filter(None, about)))
        )
    headings = (heading, "Type", "Required", "Description")
    return "\n\n".join([table(headings, rows), *below]) if rows else ""


def _description_cell(name: str, text: str, below: list[str]) -> str:
    """Return a table's cell. Lines of Markdown cannot stand in one, so they go in `below`."""
    if "\n" not in text.strip() or not has_markup(text):
        return inline(text)
    below += [f"{code(name)}:", passage(text)]
    return "See below."


def _path(steps: Sequence[Parameter]) -> str:
    """Name a nested parameter, as in `issue.labels[].name` or `pet (variant 2).kind`."""
    path = ""
    for step in steps:
        joint = "." if step.is_key else "" if step.name.startswith("[") else " "
        path += (joint if path else "") + step.name
        if step is not steps[-1] and re.search(r"\[\]( \||$)", step.type):
            path += "[]"
    return path


def _resources(title: str, key: str, items: Sequence[Json]) -> Iterator[str]:
    below: list[str] = []
    rows = [
        (
            code(_text(item, key)),
            inline(": ".join(filter(None, (_text(item, "name"), _text(item, "title"))))),
            code(_text(item, "mimeType")),
            _description_cell(_text(item, key), _text(item, "description"), below),
        )
        for item in items
    ]
    if rows:
        yield from (f"## {title}", table(("URI", "Name", "Type", "Description"), rows), *below)


def stale_parts(saved: str, fresh: str) -> list[str]:
    """List the sections in which a saved page differs, ignoring line endings that git changed."""
    saved = saved.replace("\r\n", "\n")
    if saved == fresh:
        return []
    old, new = _sections(saved), _sections(fresh)
    return [
        f"{'added' if name not in old else 'removed' if name not in new else 'changed'}: {name}"
        for name in new | old
        if old.get(name) != new.get(name)
    ] or ["changed: the order or spacing of the sections"]


def _sections(page: str) -> dict[str, str]:
    sections: dict[str, str] = {}
    chapter = ""
    starts = [found.start() for found in _FENCED_OR_HEADING.finditer(page) if not found[1]]
    for part in filter(None, (page[a:b] for a, b in pairwise([0, *starts, len(page)]))):
        level, _, title = part.partition("\n")[0].partition(" ")
        chapter = title if level == "##" else chapter
        name = {"##": title, "###": f"{chapter}, {title}"}.get(level, "the introduction")
        sections[name] = sections.get(name, "") + part.strip()
    return sections
