"""A server whose tool takes `seconds`, and reports progress every `every` seconds if asked."""

import json
import sys
import time

INFO = {"name": "slow", "version": "1"}
SCHEMA = {
    "type": "object",
    "properties": {"seconds": {"type": "number"}, "every": {"type": "number"}},
}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def work(token, seconds, every=None):
    for step in range(round(seconds / (every or seconds))):
        time.sleep(every or seconds)
        if every:
            send(method="notifications/progress", params={"progressToken": token, "progress": step})
    return {"content": [{"type": "text", "text": "done"}]}


def main():
    for request in map(json.loads, sys.stdin):
        match request:
            case {"method": "initialize", "params": {"protocolVersion": revision}}:
                hello = {"capabilities": {"tools": {}}, "serverInfo": INFO}
                send(id=request["id"], result={"protocolVersion": revision, **hello})
            case {"method": "tools/list"}:
                send(id=request["id"], result={"tools": [{"name": "work", "inputSchema": SCHEMA}]})
            case {"method": "tools/call", "params": params}:
                result = work(params["_meta"]["progressToken"], **params["arguments"])
                send(id=request["id"], result=result)
            case {"method": _, "id": _}:
                send(id=request["id"], error={"code": -32601, "message": "Method not found"})


if __name__ == "__main__":
    main()
