"""A server whose two tools take a minute. Only `busy` reports its progress."""

import anyio
from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("unhurried")


@server.tool()
async def busy(context: Context) -> None:
    for second in range(60):
        await context.report_progress(second, 60)
        await anyio.sleep(1)


@server.tool()
async def mute() -> None:
    await anyio.sleep(60)


if __name__ == "__main__":
    server.run()
