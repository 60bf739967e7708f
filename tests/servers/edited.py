"""A server to be copied and edited. Its tools are the `do_` functions of `logic.py`."""

import json
import os
import sys
from pathlib import Path

import logic


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


with open(Path.home() / "starts", "a") as starts:
    print(os.getpid(), file=starts)
for line in sys.stdin:
    request = json.loads(line)
    params, result = request.get("params", {}), {}
    match request.get("method"):
        case "initialize":
            result = {
                "protocolVersion": params["protocolVersion"],
                "capabilities": {"tools": {}, "resources": {"subscribe": True}},
                "serverInfo": {"name": "edited", "version": "1"},
            }
        case "tools/list":
            names = [name for name in vars(logic) if name.startswith("do_")]
            result = {"tools": [{"name": n[3:], "inputSchema": {"type": "object"}} for n in names]}
        case "tools/call":
            text = str(getattr(logic, f"do_{params['name']}")())
            result = {"content": [{"type": "text", "text": text}]}
        case "resources/list" | "resources/templates/list":
            result = {"resources": [], "resourceTemplates": []}
        case "resources/subscribe":
            send(method="notifications/resources/updated", params=params)
    if "id" in request:
        send(id=request["id"], result=result)
