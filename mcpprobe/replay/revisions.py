"""Adapts recorded replies to a client that speaks another revision of the protocol."""

from dataclasses import replace

from mcpprobe.model.spec import (
    LEGACY,
    LIST_KIND_BY_METHOD,
    LOG_LEVELS,
    META_CAPABILITIES,
    META_LOG_LEVEL,
    META_SUBSCRIPTION,
    META_VERSION,
    MODERN,
    TASKS_EXTENSION,
    Handshake,
)
from mcpprobe.replay.exchanges import LOG, RecordedExchange
from mcpprobe.text.jsontext import JsonObject, as_object, as_text, dig

_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}
_CACHEABLE = (*LIST_KIND_BY_METHOD, "resources/read")


def for_client(exchanges: list[RecordedExchange], params: JsonObject) -> list[RecordedExchange]:
    """Return the exchanges of the client's revision, or else those that can be converted to it."""
    revision = request_revision(params)
    if not offers_tasks(params):
        exchanges = [
            exchange for exchange in exchanges if exchange.result.get("resultType") != "task"
        ]
    if same_revision := [
        exchange for exchange in exchanges if request_revision(exchange.params) == revision
    ]:
        return same_revision
    return [
        _converted(exchange, revision)
        for exchange in exchanges
        if revision in ("", MODERN) and _is_convertible(exchange)
    ]


def initialize_exchange(
    initializations: list[RecordedExchange], discoveries: list[RecordedExchange], asked: str
) -> RecordedExchange | None:
    """Choose or build the reply to `initialize`.

    A client hangs up on a revision newer than its own, so that is lowered to the one it asked for.
    """
    same = [
        exchange for exchange in initializations if exchange.params.get("protocolVersion") == asked
    ]
    accepted = [exchange for exchange in (*same, *initializations) if exchange.result]
    if same and not any(exchange.result for exchange in same):
        return same[0]
    if accepted:
        exchange = accepted[0]
    elif initializations:
        return initializations[0]
    elif discovered := next((exchange.result for exchange in discoveries if exchange.result), None):
        document = Handshake(MODERN, discovered, 0).document
        result = {
            "protocolVersion": LEGACY[-1],
            "capabilities": as_object(document.get("capabilities")),
            "serverInfo": document["serverInfo"] or {"name": "mcpprobe-replay", "version": "0"},
        }
        result |= {name: each for name, each in document.items() if name == "instructions"}
        exchange = RecordedExchange("initialize", {}, reply={"result": result})
    else:
        return None
    if not same and asked in LEGACY and asked < as_text(exchange.result.get("protocolVersion")):
        return replace(exchange, reply={"result": exchange.result | {"protocolVersion": asked}})
    return exchange


def offers_tasks(params: JsonObject) -> bool:
    return dig(params, "_meta", META_CAPABILITIES, "extensions", TASKS_EXTENSION) is not None


def is_wanted(notification: JsonObject, params: JsonObject) -> bool:
    """From 2026-07-28 on, a client gets only the logs and changes that it asks for."""
    if not request_revision(params):
        return True
    if (method := notification["method"]) == LOG:
        least, level = dig(params, "_meta", META_LOG_LEVEL), dig(notification, "params", "level")
        return least in LOG_LEVELS and level not in LOG_LEVELS[: LOG_LEVELS.index(least)]
    is_change = method.endswith(("/list_changed", "/resources/updated"))
    return not is_change or dig(notification, "params", "_meta", META_SUBSCRIPTION) is not None


def request_revision(params: JsonObject) -> str:
    """Return the revision in a request's `_meta`. Requests that follow `initialize` have none."""
    return as_text(dig(params, "_meta", META_VERSION))


def _is_convertible(exchange: RecordedExchange) -> bool:
    """Whether an exchange can be served in the other era. Questions and tasks cannot."""
    return (
        request_revision(exchange.params) in ("", MODERN)
        and exchange.method != "server/discover"
        and not exchange.method.startswith("tasks/")
        and exchange.result.get("resultType", "complete") == "complete"
        and "task" not in exchange.params
        and not any(server_message.opens for server_message in exchange.server_messages)
    )


def _converted(exchange: RecordedExchange, revision: str) -> RecordedExchange:
    if "result" not in as_object(exchange.reply):
        return exchange
    if revision:
        required = {"resultType": "complete"} | (_UNCACHED if exchange.method in _CACHEABLE else {})
        return replace(exchange, reply={"result": required | exchange.result})
    modern = ("resultType", *_UNCACHED)
    result = {name: each for name, each in exchange.result.items() if name not in modern}
    return replace(exchange, reply={"result": result})
