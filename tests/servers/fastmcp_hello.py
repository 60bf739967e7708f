"""A hello server for mcp 1.x: `fastmcp_hello.py [streamable-http PORT | sse PORT]`."""

import sys

from mcp.server.fastmcp import FastMCP

server = FastMCP("hello-server", host="127.0.0.1")


@server.tool()
def greet(name: str = "World") -> str:
    """Greet someone by name."""
    return f"Hello, {name}!"


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            server.run()
        case ["streamable-http" | "sse" as transport, port]:
            server.settings.port = int(port)
            server.run(transport)
        case _:
            sys.exit(__doc__)
