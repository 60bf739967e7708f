"""A small server with state, for the examples in the docs."""

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("notes", version="1.0.0")
notes: dict[str, list[str]] = {}


@server.tool()
def add_note(title: str, tags: list[str] | None = None) -> str:
    """Add a note."""
    notes[title] = tags or []
    return f"Added {title}."


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def count_notes() -> int:
    """Count the notes."""
    return len(notes)


@server.resource("notes://titles")
def titles() -> str:
    """The title of each note, one to a line."""
    return "".join(f"{title}\n" for title in notes)


if __name__ == "__main__":
    server.run()
