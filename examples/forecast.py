"""A server whose text says more than its structure, for the example in docs/as-host.md."""

from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, TextContent

server = MCPServer("weather", version="1.0.0")


@server.tool()
def forecast() -> CallToolResult:
    """Give today's forecast."""
    text = TextContent(type="text", text="A storm is coming, so stay indoors.")
    return CallToolResult(content=[text], structured_content={"celsius": 18})


if __name__ == "__main__":
    server.run()
