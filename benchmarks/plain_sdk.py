"""List tools the way the SDK's own examples do: `plain_sdk.py COMMAND...`."""

import asyncio
import sys

from mcp import ClientSession, StdioServerParameters, stdio_client


async def main(command: list[str]) -> None:
    server = StdioServerParameters(command=command[0], args=command[1:])
    async with stdio_client(server) as (read, write), ClientSession(read, write) as session:
        await session.initialize()
        result = await session.list_tools()
        print(result.model_dump_json(by_alias=True, exclude_none=True, indent=2))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
