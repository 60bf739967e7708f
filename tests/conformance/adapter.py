"""The client that the official conformance suite runs: `adapter.py URL`.

It only runs the `mcpprobe` command, as a person would for each scenario: when a command exits 6,
it runs the `login` line from the hint and tries again.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

URL = sys.argv[1]
SCENARIO = os.environ["MCP_CONFORMANCE_SCENARIO"]
CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
REVISION = os.environ.get("MCP_CONFORMANCE_PROTOCOL_VERSION", "2025-11-25")
MOST_LOGINS = 2

home = tempfile.TemporaryDirectory()
follow = "import sys, urllib.request; urllib.request.urlopen(sys.argv[1])"
ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "HOME": home.name,
    "BROWSER": f"{shlex.join([sys.executable, '-c', follow])} %s",
    "CLIENT_SECRET": CONTEXT.get("client_secret", ""),
}


def run(*command):
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
    print(f"$ {shlex.join(command)}\n{done.stdout}{done.stderr}", file=sys.stderr)
    return done


def client_options():
    if SCENARIO == "auth/basic-cimd":
        return ["--client-metadata-url", "https://conformance-test.local/client-metadata.json"]
    if "client_secret" in CONTEXT:
        return ["--client-id", CONTEXT["client_id"], "--client-secret-env", "CLIENT_SECRET"]
    return []


def mcpprobe(*arguments, may_fail=False):
    for logins in range(MOST_LOGINS + 1):
        done = run("mcpprobe", *arguments, "--json", "--protocol", REVISION, "-s", URL)
        if done.returncode != 6 or logins == MOST_LOGINS:
            break
        login = json.loads(done.stderr.splitlines()[-1])["error"]["evidence"]["login"]
        if run(*shlex.split(login), *client_options()).returncode:
            break
    if done.returncode and not may_fail:
        sys.exit(done.returncode)
    return json.loads(done.stdout or "{}")


def call_each_tool(*options):
    for tool in mcpprobe("tools", *options)["tools"]:
        mcpprobe("call", tool["name"], "--no-validate", *options, may_fail=True)


match SCENARIO:
    case "initialize" | "json-schema-ref-no-deref":
        mcpprobe("tools")
    case "tools_call":
        mcpprobe("call", "add_numbers", "a=2", "b=3")
    case "http-standard-headers":
        call_each_tool()
        mcpprobe("read", mcpprobe("resources")["resources"][0]["uri"])
        mcpprobe("prompt", mcpprobe("prompts")["prompts"][0]["name"])
    case "http-custom-headers":
        for call in CONTEXT["toolCalls"]:
            mcpprobe("call", call["name"], "--no-validate", "--args", json.dumps(call["arguments"]))
    case "json-schema-2020-12-preservation":
        [tool] = mcpprobe("tools", "json_schema_2020_12_tool")["tools"]
        mcpprobe("call", "json_schema_echo", f"schema:={json.dumps(tool['inputSchema'])}")
    case "elicitation-sep1034-client-defaults":
        call_each_tool("--elicit", "accept")
    case "sep-2322-client-request-state":
        call_each_tool("--answer", "confirmed=true")
    case "request-metadata":
        call_each_tool("--elicit", "decline", "--sample", "Hello", "--root", ".")
    case _:
        call_each_tool()
