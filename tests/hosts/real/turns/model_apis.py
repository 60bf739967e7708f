"""The four APIs by which the hosts reach a model: how to read a request, and how to answer it.

A reply is a list of events. It makes one call, or ends the turn if the call is None.
"""

import json
from typing import NamedTuple

LAST_WORD = "Finished."


class Tool(NamedTuple):
    name: str
    description: str
    schema: object
    namespace: str | None = None


def _tool(definition, schema_key, namespace=None):
    name = definition.get("name", definition.get("type"))
    return Tool(name, definition.get("description", ""), definition.get(schema_key), namespace)


def _after_last(items, is_from_model):
    last = max(index for index, item in enumerate(items) if is_from_model(item))
    return items[last + 1 :]


class Messages:
    """Anthropic's."""

    path = "/messages"

    def tools(self, request):
        return [_tool(each, "input_schema") for each in request.get("tools", [])]

    def last_result(self, request):
        return _after_last(request["messages"], lambda item: item["role"] == "assistant")

    def reply(self, identifier, tool, arguments):
        if tool:
            block = {"type": "tool_use", "id": identifier, "name": tool.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORD}
        usage = {"usage": {"input_tokens": 1, "output_tokens": 1}}
        message = {"id": f"msg_{identifier}", "type": "message", "role": "assistant", "content": []}
        stop = {"stop_reason": "tool_use" if tool else "end_turn"}
        return [
            {"type": "message_start", "message": message | usage | {"model": "stand-in"}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop} | usage,
            {"type": "message_stop"},
        ]


class Responses:
    """OpenAI's newer one. The tools that a search found are in the input."""

    path = "/responses"

    def tools(self, request):
        listed = [each for part in (request, *request["input"]) for each in part.get("tools", [])]
        return [
            _tool(member, "parameters", each["name"] if "tools" in each else None)
            for each in listed
            for member in each.get("tools", [each])
        ]

    def last_result(self, request):
        return _after_last(request["input"], lambda item: item.get("type", "").endswith("_call"))

    def reply(self, identifier, tool, arguments):
        item = {"id": f"item_{identifier}", "status": "completed"}
        if not tool:
            content = [{"type": "output_text", "text": LAST_WORD}]
            item |= {"type": "message", "role": "assistant", "content": content}
        elif tool.namespace:
            item |= {"type": "function_call", "call_id": identifier, "name": tool.name}
            item |= {"namespace": tool.namespace, "arguments": json.dumps(arguments)}
        else:
            item |= {"type": "tool_search_call", "call_id": identifier, "execution": "client"}
            item |= {"arguments": arguments}
        return [
            {"type": "response.created", "response": {"id": identifier}},
            {"type": "response.output_item.done", "output_index": 0, "item": item},
            {"type": "response.completed", "response": {"id": identifier}},
        ]


class ChatCompletions:
    """OpenAI's older one."""

    path = "/chat/completions"

    def tools(self, request):
        return [
            _tool(each.get("function", each), "parameters") for each in request.get("tools", [])
        ]

    def last_result(self, request):
        return _after_last(request["messages"], lambda item: item["role"] == "assistant")

    def reply(self, identifier, tool, arguments):
        delta = {"content": LAST_WORD}
        if tool:
            function = {"name": tool.name, "arguments": json.dumps(arguments)}
            call = {"index": 0, "id": identifier, "type": "function", "function": function}
            delta = {"tool_calls": [call]}
        choices = [
            {"delta": {"role": "assistant"} | delta, "finish_reason": None},
            {"delta": {}, "finish_reason": "tool_calls" if tool else "stop"},
        ]
        chunk = {"id": identifier, "object": "chat.completion.chunk", "created": 0, "model": "any"}
        return [chunk | {"choices": [{"index": 0} | choice]} for choice in choices]


class GenerateContent:
    """Google's."""

    path = ":streamGenerateContent"

    def tools(self, request):
        return [
            _tool(each, "parametersJsonSchema")
            for group in request.get("tools", [])
            for each in group.get("functionDeclarations", [])
        ]

    def last_result(self, request):
        return _after_last(request["contents"], lambda item: item["role"] == "model")

    def reply(self, identifier, tool, arguments):
        part = {"text": LAST_WORD}
        if tool:
            part = {"functionCall": {"name": tool.name, "args": arguments}}
        content = {"role": "model", "parts": [part]}
        return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


APIS = (Messages(), Responses(), ChatCompletions(), GenerateContent())
