"""A stdio server of scripted tools, which logs what it receives: `case_server.py SCRIPT LOG`."""

import json
import sys

with open(sys.argv[1]) as file:
    script = json.load(file)


def reply(method, params):
    if method == "initialize":
        greeting = {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "cases", "version": "1"},
        }
        instructions = {"instructions": script["instructions"]} if script["instructions"] else {}
        return {"result": greeting | instructions}
    if method == "tools/list":
        first, second = script["pages"]
        if params.get("cursor"):
            return {"result": {"tools": second}}
        return {"result": {"tools": first} | ({"nextCursor": "second"} if second else {})}
    if method == "tools/call":
        return script["replies"][params["name"]]
    return {"error": {"code": -32601, "message": "Method not found"}}


for line in sys.stdin:
    with open(sys.argv[2], "a") as log:
        log.write(line)
    message = json.loads(line)
    if "id" in message and "method" in message:
        members = reply(message["method"], message.get("params") or {})
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | members), flush=True)
