"""When the list of tools is asked for again."""

import json
import sys

import pytest

SERVER = """
import json, sys
tools, lists = {"change": {}, "get": {"outputSchema": {"type": "object", "required": ["old"]}}}, 0
for line in sys.stdin:
    request = json.loads(line)
    result = {"resultType": "complete", "ttlMs": int(sys.argv[1]), "cacheScope": "private"}
    if request["method"] == "server/discover":
        result |= {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
    elif request["method"] == "tools/list":
        lists += 1
        result["tools"] = [
            {"name": name, "inputSchema": {"type": "object"}} | tool for name, tool in tools.items()
        ]
    elif request["method"] == "tools/call":
        if request["params"]["name"] == "change":
            tools |= {"get": {}, "new": {"outputSchema": {"type": "object", "required": ["new"]}}}
        result |= {"content": [], "structuredContent": {"lists": lists}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def server(mcpprobe, ttl):
    (mcpprobe.folder / "changing.py").write_text(SERVER)
    return "--protocol", "2026-07-28", "--", sys.executable, "changing.py", ttl


@pytest.mark.parametrize(("ttl", "then"), [(0, "get"), (600_000, "new")])
def test_a_step_sees_what_the_last_one_changed(mcpprobe, ttl, then):
    steps = f"- name: one\n  steps:\n    - call: change\n    - call: {then}\n"
    (mcpprobe.folder / "t.yaml").write_text(steps)
    run = mcpprobe("test", "t.yaml", *server(mcpprobe, ttl))
    assert run.status == (then == "new")
    assert ("outputSchema" in run.out) == (then == "new")


@pytest.mark.parametrize(("then", "status"), [("get", 0), ("new", 1)])
def test_batch_lists_again_when_it_matters_and_not_for_each_call(mcpprobe, then, status):
    names = ["change"] * 20 + [then]
    lines = [json.dumps({"method": "tools/call", "params": {"name": name}}) for name in names]
    run = mcpprobe("batch", *server(mcpprobe, 0), stdin="\n".join(lines).encode())
    assert run.status == status
    assert json.loads(run.out.splitlines()[-1])["result"]["structuredContent"]["lists"] < 10
