"""Drops from a request or an answer whatever cannot matter to its reply."""

from mcpprobe.model.spec import HANDSHAKES
from mcpprobe.replay.exchanges import SET_LEVEL
from mcpprobe.text.jsontext import Json, JsonObject, as_object


def normalize_params(method: str, params: JsonObject) -> JsonObject:
    if method in (*HANDSHAKES, "ping", SET_LEVEL):
        return {}
    normalized = {
        name: each for name, each in params.items() if name != "_meta" and each is not None
    }
    if "task" in normalized:
        normalized["task"] = {}  # How long a task is kept changes no reply.
    if answers := as_object(normalized.get("inputResponses")):
        normalized["inputResponses"] = {
            name: normalize_answer(each) for name, each in answers.items()
        }
    for name in ("arguments", "inputResponses"):
        if normalized.get(name) == {}:
            del normalized[name]
    return normalized


def normalize_answer(result: Json) -> JsonObject:
    """Return the members that count. Roots do not, since they depend on the client's machine."""
    members = as_object(result).items()
    return {
        name: each
        for name, each in members
        if name not in ("_meta", "roots") and each is not None and each != {}
    }
