"""Asks the real command what a host's model gets in a scenario."""

import json

from tests.hosts.real.stage import entry
from tests.hosts.real.turns.facts import ModelView, facts_of
from tests.hosts.real.turns.model_apis import Tool
from tests.hosts.real.turns.scenario import SERVER_NAME


def ask_mcpprobe(mcpprobe, host, scenario, results=None):
    """Return the facts. It makes the scenario's calls unless their `results` are given."""
    # Tools are named after the server's entry, so it needs one, in any host's file.
    config = mcpprobe.home / ".cursor" / "mcp.json"
    config.parent.mkdir()
    server = entry(scenario.set_up(mcpprobe.folder))
    config.write_text(json.dumps({"mcpServers": {SERVER_NAME: server}}))

    def model_gets(*words):
        run = mcpprobe(*words, "--json", "--as", host, "-s", SERVER_NAME)
        return run.json["mcpprobe/model"] if run.stdout else {}

    listing = model_gets("tools")
    tools = [
        Tool(each["name"], each["description"], each["inputSchema"])
        for each in listing.get("tools", [])
    ]
    results = results or {
        title: model_gets("call", call.tool, *_argument_words(call.arguments))
        for title, call in scenario.calls.items()
    }
    view = ModelView(tools, listing.get("instructions") or "", listing.get("deferred"), results)
    return facts_of(scenario, view, mcpprobe.folder)


def _argument_words(arguments):
    return [f"{name}:={json.dumps(value)}" for name, value in arguments.items()]
