"""The real hosts that the tests install and run."""

import shutil
from pathlib import Path
from typing import NamedTuple

from tests.support.published import npm_install


class HostPackage(NamedTuple):
    name: str
    version: str
    program: str  # Inside node_modules.

    def install(self):
        """Return the node_modules folder."""
        return npm_install(f"{self.name}@{self.version}")


PINNED = {
    "claude-code": HostPackage(
        "@anthropic-ai/claude-code", "2.1.358", "@anthropic-ai/claude-code-linux-x64/claude"
    ),
    "opencode": HostPackage("opencode-ai", "1.19.5", "opencode-linux-x64/bin/opencode"),
    "gemini": HostPackage("@google/gemini-cli", "0.72.0", ".bin/gemini"),
    "codex": HostPackage("@openai/codex", "0.177.4", ".bin/codex"),
    "copilot": HostPackage("@github/copilot", "1.0.102", "@github/copilot-linux-x64/copilot"),
}


def host_path():
    """The PATH of a host: Node and the system's programs."""
    return f"{Path(shutil.which('node')).parent}:/usr/bin:/bin"
