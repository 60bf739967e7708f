"""The strings that the protocol spells out, and that a message cannot be understood without."""

import re

from mcpprobe.model.spec import REVISIONS

_METHODS_BY_GROUP = {
    "completion": ("complete",),
    "elicitation": ("create",),
    "logging": ("setLevel",),
    "notifications": ("cancelled", "initialized", "message", "progress"),
    "notifications/elicitation": ("complete",),
    "notifications/prompts": ("list_changed",),
    "notifications/resources": ("list_changed", "updated"),
    "notifications/roots": ("list_changed",),
    "notifications/subscriptions": ("acknowledged",),
    "notifications/tasks": ("status",),
    "notifications/tools": ("list_changed",),
    "prompts": ("get", "list"),
    "resources": ("list", "read", "subscribe", "templates/list", "unsubscribe"),
    "roots": ("list",),
    "sampling": ("createMessage",),
    "server": ("discover",),
    "subscriptions": ("listen",),
    "tasks": ("cancel", "get", "list", "result", "update"),
    "tools": ("call", "list"),
}
_METHODS = {"initialize", "ping"} | {
    f"{group}/{name}" for group, names in _METHODS_BY_GROUP.items() for name in names
}
_RESERVED_NAME = re.compile(r"io\.modelcontextprotocol/[A-Za-z-]+")


def is_protocol_term(text: str) -> bool:
    """Whether it is a method, a revision, or a reserved name of a `_meta` member or extension."""
    return text in _METHODS or text in REVISIONS or _RESERVED_NAME.fullmatch(text) is not None
