"""Names and numbers that the protocol fixes."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from mcpprobe import __version__
from mcpprobe.text.jsontext import JsonObject, as_object, dig

V2024_11, V2025_03, V2025_06, V2025_11, V2026_07 = REVISIONS = (
    "2024-11-05",
    "2025-03-26",
    "2025-06-18",
    "2025-11-25",
    "2026-07-28",
)
LEGACY = REVISIONS[:-1]
"""The revisions that open with `initialize`."""
DRAFT = "2024-10-07"
"""A draft of the first revision. The official clients accept it, so servers still answer it."""
MODERN = V2026_07
"""The revision with no handshake: each request carries the version in `_meta`."""

HANDSHAKES = ("initialize", "server/discover")
CLIENT_INFO: JsonObject = {"name": "mcpprobe", "version": __version__}

META_VERSION = "io.modelcontextprotocol/protocolVersion"
META_CLIENT_INFO = "io.modelcontextprotocol/clientInfo"
META_CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
META_SERVER_INFO = "io.modelcontextprotocol/serverInfo"
META_LOG_LEVEL = "io.modelcontextprotocol/logLevel"
META_RELATED_TASK = "io.modelcontextprotocol/related-task"
META_SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId"

TASKS_EXTENSION = "io.modelcontextprotocol/tasks"
ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
TOOLS_CHANGED = "notifications/tools/list_changed"
SESSION_HEADER = "mcp-session-id"

LOG_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")


class ErrorCode(IntEnum):
    PARSE_ERROR = -32700
    INVALID_REQUEST = -32600
    METHOD_NOT_FOUND = -32601
    INVALID_PARAMS = -32602
    INTERNAL_ERROR = -32603
    RESOURCE_NOT_FOUND = -32002
    HEADER_MISMATCH = -32020
    MISSING_CAPABILITY = -32021
    UNSUPPORTED_VERSION = -32022
    URL_ELICITATION_REQUIRED = -32042


class ListKind(NamedTuple):
    """One of the four paginated lists."""

    method: str
    key: str
    capability: str
    noun: str
    identity: str
    """The member that names an item."""


TOOLS = ListKind("tools/list", "tools", "tools", "tool", "name")
PROMPTS = ListKind("prompts/list", "prompts", "prompts", "prompt", "name")
RESOURCES = ListKind("resources/list", "resources", "resources", "resource", "uri")
TEMPLATES = ListKind(
    "resources/templates/list", "resourceTemplates", "resources", "template", "uriTemplate"
)
LIST_KINDS = (TOOLS, PROMPTS, TEMPLATES, RESOURCES)
LIST_KIND_BY_METHOD = {kind.method: kind for kind in LIST_KINDS}
ALL_LIST_CHANGES = {f"{kind.key}ListChanged": True for kind in (TOOLS, PROMPTS, RESOURCES)}
"""As the filter of a `subscriptions/listen`."""


def ping_method(revision: str) -> str:
    """2026-07-28 has no `ping`, so there `server/discover` serves as one."""
    return "server/discover" if revision == MODERN else "ping"


@dataclass(frozen=True)
class Handshake:
    revision: str
    result: JsonObject
    """The InitializeResult or DiscoverResult, as sent."""
    seconds: float
    """From the request to its reply."""

    @property
    def modern(self) -> bool:
        return self.revision == MODERN

    @property
    def capabilities(self) -> JsonObject:
        return as_object(self.result.get("capabilities"))

    @property
    def document(self) -> JsonObject:
        """The result with `protocolVersion` and `serverInfo` at the top in both eras."""
        if not self.modern:
            return self.result
        server_info = dig(self.result, "_meta", META_SERVER_INFO) or self.result.get("serverInfo")
        return {**self.result, "protocolVersion": self.revision, "serverInfo": server_info}

    def declares(self, capability: str) -> bool:
        return self.capabilities.get(capability) is not None
