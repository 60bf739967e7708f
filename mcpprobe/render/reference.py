"""A snapshot as a reference page in Markdown.

The server's version is left out, so that a release which changes nothing else leaves it fresh.
"""

import re
from collections.abc import Iterator, Sequence

from mcpprobe.render.markdown import code, inline, paragraphs, table
from mcpprobe.schema.outline import Parameter, description, full_outline, prompt_outline
from mcpprobe.schema.references import subschemas
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, as_text, canonical, dig

_NOTICE = "Written by `mcpprobe docs`. To change it, change the server and run that again."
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
    yield paragraphs(_text(server, "description"))
    yield paragraphs(_text(snapshot, "instructions"))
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
    yield paragraphs(_text(item, "description"))


def _tool(tool: Json) -> Iterator[str]:
    yield from _introduction(tool)
    if hints := [word for key, word in _HINTS.items() if dig(tool, "annotations", key) is True]:
        yield f"Hints: {', '.join(hints)}."
    yield from _schema("Parameter", dig(tool, "inputSchema"), "No parameters.")
    if (output := dig(tool, "outputSchema")) is not None:
        yield from _schema("Output", output, f"Output: {code(canonical(output))}")


def _schema(heading: str, schema: Json, otherwise: str) -> Iterator[str]:
    _put_in_order(schema)
    yield paragraphs(description(schema, schema))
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
    rows, parents = [], list[Parameter]()
    for each in parameters:
        parents[each.depth :] = [each]
        about = [inline(each.description), *(f"({inline(fact)})" for fact in each.facts)]
        required = "yes" if each.required else ""
        rows.append(
            (code(_path(parents)), code(each.type), required, " ".join(filter(None, about)))
        )
    return table((heading, "Type", "Required", "Description"), rows) if rows else ""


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
    rows = [
        (
            code(_text(item, key)),
            inline(": ".join(filter(None, (_text(item, "name"), _text(item, "title"))))),
            code(_text(item, "mimeType")),
            inline(_text(item, "description")),
        )
        for item in items
    ]
    if rows:
        yield from (f"## {title}", table(("URI", "Name", "Type", "Description"), rows))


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
    for part in filter(None, re.split(r"^(?=#{2,3} )", page, flags=re.MULTILINE)):
        level, _, title = part.partition("\n")[0].partition(" ")
        chapter = title if level == "##" else chapter
        name = {"##": title, "###": f"{chapter}, {title}"}.get(level, "the introduction")
        sections[name] = sections.get(name, "") + part.strip()
    return sections
