"""A scenario is one server, and the calls that the model makes to it in one turn."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tests.hosts.real.stage import PYTHON
from tests.support.published import SERVERS

SERVER_NAME = "cases"
RECEIVED = "received.jsonl"


class Call(NamedTuple):
    tool: str
    arguments: dict
    phrases: tuple = ()
    """What to look for in the result, besides marks."""


@dataclass(frozen=True)
class OwnScenario:
    """Served by case_server.py. Tools are keyed by a title, and replies by the tool's name."""

    title: str
    tools: dict = field(default_factory=dict)
    replies: dict = field(default_factory=dict)
    instructions: str | None = None
    second_page: tuple = ()

    @property
    def calls(self):
        return {name: Call(name, {}) for name in self.replies}

    def set_up(self, folder):
        """Return the server's command."""
        pages = [[], []]
        for title, tool in ({name: {} for name in self.replies} | self.tools).items():
            description = {"description": f"<{title}> {tool.get('description', '')}"}
            plain = {"name": title, "inputSchema": {"type": "object", "properties": {}}}
            pages[title in self.second_page].append(plain | tool | description)
        script = {"pages": pages, "replies": self.replies, "instructions": self.instructions}
        (folder / "script.json").write_text(json.dumps(script))
        files = (
            Path(__file__).with_name("case_server.py"),
            folder / "script.json",
            folder / RECEIVED,
        )
        return [PYTHON, "-IS", *map(str, files)]


@dataclass(frozen=True)
class PublishedScenario:
    title: str  # The server's key in SERVERS.
    calls: dict
    files: dict = field(default_factory=dict)

    def set_up(self, folder):
        for name, content in self.files.items():
            (folder / name).write_bytes(content)
        server = SERVERS[self.title]
        variables = [f"{name}={value}" for name, value in server.env(folder).items()]
        return ["env", *variables, *server.command(folder)]
