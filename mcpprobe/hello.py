"""The bundled server, which answers when no other is named."""

from mcpprobe import startup

if __name__ == "__main__":
    startup.prepare()

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations


def greet(name: str = "World") -> str:
    """Greet someone by name."""
    return f"Hello, {name}!"


if __name__ == "__main__":  # making a server sets up the logging of the whole process
    server = MCPServer("hello-server", version="1.0.0")
    server.add_tool(greet, annotations=ToolAnnotations(read_only_hint=True))
    server.run()
    startup.leave(0)
