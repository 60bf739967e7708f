"""A small server with state, for the examples in the docs."""

from typing import Annotated

from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp.types import ToolAnnotations
from pydantic import BaseModel

server = MCPServer("notes", version="1.0.0")
notes: dict[str, list[str]] = {}


@server.tool()
async def add_note(context: Context, title: str, tags: list[str] | None = None) -> str:
    """Add a note."""
    notes[title] = tags or []
    await context.notify_resource_updated("notes://titles")
    return f"Added {title}."


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def count_notes() -> int:
    """Count the notes."""
    return len(notes)


class Consent(BaseModel):
    sure: bool


def ask_first() -> Elicit[Consent]:
    return Elicit("Delete every note?", Consent)


@server.tool(annotations=ToolAnnotations(destructive_hint=True))
def clear_notes(consent: Annotated[Consent, Resolve(ask_first)]) -> str:
    """Delete every note, after asking."""
    if consent.sure:
        notes.clear()
    return f"{len(notes)} notes are left."


@server.resource("notes://titles")
def titles() -> str:
    """The title of each note, one to a line."""
    return "".join(f"{title}\n" for title in notes)


if __name__ == "__main__":
    server.run()
