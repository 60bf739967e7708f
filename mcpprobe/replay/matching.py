"""What counts when a live request or answer is compared with a recorded one."""

import re

from mcpprobe.model.spec import GREETINGS
from mcpprobe.replay.exchanges import SET_LEVEL
from mcpprobe.secrets.registry import MASK
from mcpprobe.text.jsontext import Json, JsonObject, as_object, canonical

_A_MASK = re.compile(rf"(?<!\*){re.escape(MASK)}(?!\*)")


def of_params(method: str, params: JsonObject) -> JsonObject:
    if method in (*GREETINGS, "ping", SET_LEVEL):
        return {}
    meant = {name: each for name, each in params.items() if name != "_meta" and each is not None}
    if "task" in meant:
        meant["task"] = {}  # how long it is kept changes no reply
    if answers := as_object(meant.get("inputResponses")):
        meant["inputResponses"] = {name: of_answer(each) for name, each in answers.items()}
    for name in ("arguments", "inputResponses"):
        if meant.get(name) == {}:
            del meant[name]
    return meant


def of_answer(result: Json) -> JsonObject:
    """Roots are folders of the machine that the client runs on, so they do not count."""
    members = as_object(result).items()
    return {
        name: each
        for name, each in members
        if name not in ("_meta", "roots") and each is not None and each != {}
    }


def fits(recorded: Json, live: Json) -> bool:
    """Whether they are equal, where a mask stands for a whole value or for one word of a text."""
    if isinstance(recorded, dict) and isinstance(live, dict):
        return recorded.keys() == live.keys() and all(fits(recorded[k], live[k]) for k in live)
    if isinstance(recorded, list) and isinstance(live, list):
        return len(recorded) == len(live) and all(map(fits, recorded, live))
    if isinstance(recorded, str) and isinstance(live, str) and recorded != MASK:
        return _fills(_A_MASK.split(recorded), live)
    return recorded == MASK or canonical(recorded) == canonical(live)


def _fills(pieces: list[str], text: str) -> bool:
    if len(pieces) == 1:
        return pieces[0] == text
    first, *middle, last = map(re.escape, pieces)
    # Atomic groups keep the time linear in the number of masks.
    pattern = first + "".join(rf"(?>\S+?{piece})" for piece in middle) + rf"\S+{last}"
    return re.fullmatch(pattern, text) is not None
