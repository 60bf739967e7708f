"""A server on the installed SDK that asks questions and announces changes."""

import anyio
from mcp import types
from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("asking")
FORM = {
    "type": "object",
    "properties": {
        "age": {"type": "integer", "minimum": 0},
        "colour": {"type": "string", "enum": ["red", "blue"], "default": "red"},
    },
    "required": ["age"],
}
QUESTIONS = {
    "form": types.ElicitRequest(
        params=types.ElicitRequestFormParams(message="Who are you?", requested_schema=FORM)
    ),
    "page": types.ElicitRequest(
        params=types.ElicitRequestURLParams(message="Pay.", url="https://pay.invalid/1")
    ),
    "roots": types.ListRootsRequest(),
    "model": types.CreateMessageRequest(
        params=types.CreateMessageRequestParams(max_tokens=9, messages=[])
    ),
}


@server.tool(structured_output=False)
def ask(ctx: Context, question: str, rounds: int = 1) -> types.InputRequiredResult | str:
    done = int(ctx.request_state or 0)
    if done < rounds:
        asked = {"q": QUESTIONS[question]}
        return types.InputRequiredResult(input_requests=asked, request_state=str(done + 1))
    return ctx.input_responses["q"].model_dump_json(by_alias=True, exclude_none=True)


@server.tool()
async def announce(ctx: Context) -> str:
    await ctx.notify_resource_updated("x://other")
    await ctx.notify_resource_updated("x://a")
    await ctx.notify_tools_changed()
    return "done"


@server.tool()
async def wait(seconds: float, word: str) -> str:
    await anyio.sleep(seconds)
    return word


server.run()
