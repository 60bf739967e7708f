"""Compares a live request or answer with a recorded one, ignoring what cannot matter."""

import re

from mcpprobe.model.spec import GREETINGS
from mcpprobe.replay.exchanges import SET_LEVEL
from mcpprobe.secrets.registry import MASK
from mcpprobe.text.jsontext import Json, JsonObject, as_object, canonical

_MASK_PATTERN = re.compile(rf"(?<!\*){re.escape(MASK)}(?!\*)")


def normalize_params(method: str, params: JsonObject) -> JsonObject:
    if method in (*GREETINGS, "ping", SET_LEVEL):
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
    """Roots are folders of the machine that the client runs on, so they do not count."""
    members = as_object(result).items()
    return {
        name: each
        for name, each in members
        if name not in ("_meta", "roots") and each is not None and each != {}
    }


def fits(recorded: Json, live: Json) -> bool:
    """Compare two values. A mask matches a whole value, or one word within a text."""
    if isinstance(recorded, dict) and isinstance(live, dict):
        return recorded.keys() == live.keys() and all(fits(recorded[k], live[k]) for k in live)
    if isinstance(recorded, list) and isinstance(live, list):
        return len(recorded) == len(live) and all(map(fits, recorded, live))
    if isinstance(recorded, str) and isinstance(live, str) and recorded != MASK:
        return _matches_pieces(_MASK_PATTERN.split(recorded), live)
    return recorded == MASK or canonical(recorded) == canonical(live)


def _matches_pieces(pieces: list[str], text: str) -> bool:
    if len(pieces) == 1:
        return pieces[0] == text
    first, *middle, last = map(re.escape, pieces)
    # Atomic groups keep the time linear in the number of masks.
    pattern = first + "".join(rf"(?>\S+?{piece})" for piece in middle) + rf"\S+{last}"
    return re.fullmatch(pattern, text) is not None
