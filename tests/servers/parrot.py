"""Says back what it is sent, digit for digit, and has a tool for each way to fail."""

import json
import sys
import time

ANY = {"type": "object", "additionalProperties": True}
TOOLS = [{"name": name, "inputSchema": ANY} for name in ("echo", "refuse", "break", "die")]
TOOLS += [{"name": name, "inputSchema": ANY} for name in sys.argv[1:]]
TOOLS += [{"name": "misfit", "inputSchema": ANY, "outputSchema": {**ANY, "required": ["id"]}}]
FORM = {"type": "object", "properties": {"sure": {"type": "boolean"}}}
declared = {}


def ask(method, params):
    if method.split("/")[0] in declared:
        question = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
        print(json.dumps(question), flush=True)
        sys.stdin.readline()


def reply(line, method, params):
    match method, params.get("name"):
        case "initialize", _:
            declared.update(params["capabilities"])
            return {
                "protocolVersion": params["protocolVersion"],
                "capabilities": {"tools": {}, "prompts": {}, "resources": {}},
                "serverInfo": {"name": "parrot", "version": "1"},
            }
        case "tools/list", _:
            return {"tools": TOOLS}
        case "prompts/list", _:
            return {"prompts": [{"name": "greet"}]}
        case "prompts/get", _:
            ask("elicitation/create", {"message": "Sure?", "requestedSchema": FORM})
            ask("sampling/createMessage", {"messages": [], "maxTokens": 9})
            return {"messages": [{"role": "user", "content": {"type": "text", "text": "Hello"}}]}
        case "resources/read", _:
            ask("roots/list", {})
            return {"contents": [{"uri": params["uri"], "text": params["uri"]}]}
        case "tools/call", "block":
            time.sleep(60)
        case "tools/call", "die":
            sys.exit("out of crackers")
        case "tools/call", "echo" | "refuse" | "misfit" as name:
            spelled = json.loads(line, parse_float=lambda digits: f"<{digits}>")
            text = json.dumps(spelled["params"]["arguments"]).replace('"<', "").replace('>"', "")
            content = [{"type": "text", "text": text}]
            structured = params["arguments"]
            return {
                "content": content,
                "structuredContent": structured,
                "isError": name == "refuse",
            }
    return None


for line in sys.stdin:
    if "id" in (request := json.loads(line)) and request["method"] != "hang":
        params = request.get("params", {})
        if request["method"] == "tools/call":
            print(f"calling {params['name']}", file=sys.stderr, flush=True)
        result = reply(line, request["method"], params)
        body = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
