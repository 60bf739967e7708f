"""A server that fails in the one circumstance that its argument names. It logs to `$STARTS`."""

import json
import os
import sys

fault = sys.argv[1]
with open(os.environ["STARTS"], "a+") as starts:
    earlier = starts.tell() // len("start\n")
    starts.write("start\n")
if fault == "always" or (fault == "once" and not earlier) or (fault == "odd" and earlier % 2 == 0):
    sys.exit("the store is locked")
if fault == "folder" and not os.path.exists("starts"):
    sys.exit("no settings")

has_met_discover = False
for line in sys.stdin:
    request = json.loads(line)
    method, params = request.get("method"), request.get("params", {})
    has_met_discover |= method == "server/discover"
    reply = {"error": {"code": -32601, "message": "No such method"}}
    if method == "initialize":
        declared = params["capabilities"]
        info = {"capabilities": {"tools": {}}, "serverInfo": {"name": "picky", "version": "1"}}
        reply = {"result": {"protocolVersion": params["protocolVersion"], **info}}
        if fault == "discover" and has_met_discover:
            reply = {"error": {"code": -32603, "message": "Bad state"}}
    elif method == "tools/list":
        if fault in declared:
            sys.exit("cannot list")
        reply = {"result": {"tools": [{"name": "t", "inputSchema": {"type": "object"}}]}}
    if method and "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
