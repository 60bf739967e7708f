"""A server on the installed SDK, over HTTP: `sdk_web.py streamable-http|sse PORT`."""

import sys
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from pydantic import Field

server = MCPServer("hello-server")


@server.tool()
def greet(name: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Name"})] = "World") -> str:
    """Greet someone by name."""
    return f"Hello, {name}!"


server.run(sys.argv[1], host="127.0.0.1", port=int(sys.argv[2]))
