"""Make the tool calls on stdin in a plain loop on the SDK: `plain_loop.py COMMAND...`."""

import asyncio
import json
import sys

from mcp import ClientSession, StdioServerParameters, stdio_client


async def main(command: list[str]) -> None:
    server = StdioServerParameters(command=command[0], args=command[1:])
    async with stdio_client(server) as (read, write), ClientSession(read, write) as session:
        await session.initialize()
        for line in sys.stdin:
            result = await session.call_tool(**json.loads(line)["params"])
            print(result.model_dump_json(by_alias=True, exclude_none=True), flush=True)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
