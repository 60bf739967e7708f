"""A tool or a prompt on one line, as in `edit_file(path, edits: object[], dryRun?: boolean)`."""

from mcpprobe.render import escape
from mcpprobe.schema import queries
from mcpprobe.schema.outline import type_label
from mcpprobe.text.hidden import reveal_if_hidden
from mcpprobe.text.jsontext import Json, as_text, dig


def signature(item: Json, schema: Json) -> str:
    root, parameters = queries.document(schema), []
    for name, (own, is_required) in queries.properties(schema, root).items():
        label = type_label(own, root)
        marked = name if is_required else f"{name}?"
        parameters.append(marked if label == "string" else f"{marked}: {label}")
    return reveal_if_hidden(escape.line(f"{as_text(dig(item, 'name'))}({', '.join(parameters)})"))
