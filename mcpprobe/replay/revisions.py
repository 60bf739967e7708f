"""Puts a recorded reply in the terms of a client that speaks another revision."""

from dataclasses import replace

from mcpprobe.model.spec import (
    LEGACY,
    LIST_KIND_BY_METHOD,
    META_CAPABILITIES,
    META_VERSION,
    MODERN,
    TASKS_EXTENSION,
    Handshake,
)
from mcpprobe.replay.exchanges import RecordedExchange
from mcpprobe.text.jsontext import JsonObject, as_object, as_text, dig

_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}
_CACHEABLE = (*LIST_KIND_BY_METHOD, "resources/read")


def suited(takes: list[RecordedExchange], params: JsonObject) -> list[RecordedExchange]:
    """Those of the caller's own era or, if there are none, those that the other era can say."""
    era = _era(params)
    if dig(params, "_meta", META_CAPABILITIES, "extensions", TASKS_EXTENSION) is None:
        takes = [take for take in takes if take.result.get("resultType") != "task"]
    if own := [take for take in takes if _era(take.params) == era]:
        return own
    return [_restated(take, era) for take in takes if era in ("", MODERN) and _is_plain(take)]


def welcome(
    greetings: list[RecordedExchange], discoveries: list[RecordedExchange], asked: str
) -> RecordedExchange | None:
    """The reply to `initialize`. A client hangs up on a revision that is newer than its own."""
    same = [take for take in greetings if take.params.get("protocolVersion") == asked]
    accepted = [take for take in (*same, *greetings) if take.result]
    if same and not any(take.result for take in same):
        return same[0]
    if accepted:
        take = accepted[0]
    elif greetings:
        return greetings[0]
    elif discovered := next((take.result for take in discoveries if take.result), None):
        document = Handshake(MODERN, discovered, 0).document
        result = {
            "protocolVersion": LEGACY[-1],
            "capabilities": as_object(document.get("capabilities")),
            "serverInfo": document["serverInfo"] or {"name": "mcpprobe-replay", "version": "0"},
        }
        result |= {name: each for name, each in document.items() if name == "instructions"}
        take = RecordedExchange("initialize", {}, reply={"result": result})
    else:
        return None
    if not same and asked in LEGACY and asked < as_text(take.result.get("protocolVersion")):
        return replace(take, reply={"result": take.result | {"protocolVersion": asked}})
    return take


def empty_result(params: JsonObject) -> JsonObject:
    return {"resultType": "complete"} if _era(params) else {}


def _era(params: JsonObject) -> str:
    """The revision that a request carries. Those that follow `initialize` carry none."""
    return as_text(dig(params, "_meta", META_VERSION))


def _is_plain(take: RecordedExchange) -> bool:
    """Questions and tasks work differently in each era."""
    return (
        _era(take.params) in ("", MODERN)
        and take.method != "server/discover"
        and not take.method.startswith("tasks/")
        and take.result.get("resultType", "complete") == "complete"
        and "task" not in take.params
        and not any(aside.opens for aside in take.asides)
    )


def _restated(take: RecordedExchange, era: str) -> RecordedExchange:
    if "result" not in as_object(take.reply):
        return take
    if era:
        required = {"resultType": "complete"} | (_UNCACHED if take.method in _CACHEABLE else {})
        return replace(take, reply={"result": required | take.result})
    modern = ("resultType", *_UNCACHED)
    result = {name: each for name, each in take.result.items() if name not in modern}
    return replace(take, reply={"result": result})
