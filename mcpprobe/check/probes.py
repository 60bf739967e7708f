"""The requests that `check` makes on an open prober. None of them calls a listed tool."""

import asyncio
import os

from mcpprobe.check.facts import FUTURE_VERSION, Facts, Listing, Reply
from mcpprobe.check.prober import Prober
from mcpprobe.model.spec import (
    ACKNOWLEDGED,
    ALL_LIST_CHANGES,
    LIST_KINDS,
    META_CAPABILITIES,
    META_CLIENT_INFO,
    META_LOG_LEVEL,
    META_VERSION,
    MODERN,
    PROMPTS,
    RESOURCES,
    TASKS_EXTENSION,
    TEMPLATES,
    TOOLS,
    V2025_03,
    V2025_11,
    ListKind,
)
from mcpprobe.text.jsontext import JsonObject, as_list, as_text, dig, dump

# This can never become valid, so a parser that reads across lines fails at once too.
BROKEN_JSON = '{"jsonrpc": "2.0", "method": ping}'
NOT_A_REQUEST = '{"jsonrpc": "2.0", "method": 1, "params": "none"}'
BATCH = [{"jsonrpc": "2.0", "id": name, "method": "ping"} for name in ("batch-1", "batch-2")]
SUBSCRIPTION_PROBES: dict[str, JsonObject] = {
    "listen-for-nothing": {},
    "listen-for-lists": ALL_LIST_CHANGES,
}


def random_name() -> str:
    """Return a name that no tool, prompt, cursor or task of the server has."""
    return f"mcpprobe-check-{os.urandom(6).hex()}"


def first_served_list(facts: Facts) -> ListKind | None:
    """Return a list that the server declares and serves, for probes that need any request."""
    served = (kind for kind, listing in facts.listings.items() if not listing.failure)
    return next((kind for kind in served if facts.handshake.declares(kind.capability)), None)


async def list_everything(prober: Prober, facts: Facts) -> None:
    for kind in LIST_KINDS:
        if facts.handshake.declares(kind.capability) and kind is not TEMPLATES:
            facts.listings[kind] = await prober.list_all(kind)
    if facts.revision != MODERN:
        if served := first_served_list(facts):
            prober.liveness_method = served.method
        facts.replies["ping"] = await prober.ask("ping")
        if facts.replies["ping"].result is not None:
            prober.liveness_method = "ping"
    for kind in LIST_KINDS:
        if kind not in facts.listings:
            reply = await prober.ask(kind.method, is_slow=facts.handshake.declares(kind.capability))
            facts.listings[kind] = await prober.list_all(kind, reply)


async def probe_protocol(prober: Prober, facts: Facts) -> None:
    replies, is_modern = facts.replies, facts.revision == MODERN
    replies["id 0"] = await prober.ask(prober.liveness_method, request_id=0)
    replies['id "7007"'] = await prober.ask(prober.liveness_method, request_id="7007")
    if kind := first_served_list(facts):
        replies["made-up cursor"] = await prober.ask_invalid(kind.method, {"cursor": random_name()})
    for kind, listing in facts.listings.items():
        if listing.pages[1:] and not listing.failure:
            again = await prober.call_handler(
                kind.method, {"cursor": listing.pages[0]["nextCursor"]}
            )
            facts.second_listings["cursor"] = Listing(
                kind, [again.result or {}], again if again.problem else None
            )
            break
    if facts.handshake.declares("logging"):
        earlier_count = len(prober.transcript.messages)
        replies["bad level"] = await (
            prober.ask_invalid("server/discover", {"_meta": {META_LOG_LEVEL: "loud"}})
            if is_modern
            else prober.ask_invalid("logging/setLevel", {"level": "loud"})
        )
        since = prober.transcript.since(earlier_count)
        facts.messages_after["logs asked for"] = [
            body for body in since if body.get("method") == "notifications/message"
        ]
    if facts.revision == V2025_11 and facts.handshake.declares("tasks"):
        replies["unknown task"] = await prober.ask("tasks/get", {"taskId": random_name()})
    if is_modern:
        await _probe_modern(prober, facts)
    if not is_modern or facts.transport == "stdio":
        cancellation = {"requestId": random_name()}
        replies["cancellation"] = await prober.notify("notifications/cancelled", cancellation)
    replies["unknown method"] = await prober.ask(f"mcpprobe/{random_name()}")


async def _probe_modern(prober: Prober, facts: Facts) -> None:
    if facts.listings[TOOLS].items:
        facts.second_listings["order"] = await prober.list_all(TOOLS)
    method = (first_served_list(facts) or TOOLS).method
    params, headers = prober.connection.add_metadata(method, None)
    meta = dig(params, "_meta")
    lacking = {key: value for key, value in meta.items() if key != META_CAPABILITIES}
    facts.replies["missing _meta"] = await prober.ask_invalid(method, {"_meta": lacking}, headers)
    if dig(facts.handshake.capabilities, "extensions", TASKS_EXTENSION) is not None:
        offer: JsonObject = {META_CAPABILITIES: {"extensions": {TASKS_EXTENSION: {}}}}
        facts.replies["unknown task"] = await prober.ask(
            "tasks/get", {"taskId": random_name(), "_meta": offer}
        )
    for name in SUBSCRIPTION_PROBES:
        await _probe_listening(prober, facts, name)


async def probe_version(prober: Prober, method: str) -> Reply:
    """Ask for an unknown version. A server may check it only in a connection's first request."""
    params, headers = prober.connection.add_metadata(
        method, {"_meta": {META_VERSION: FUTURE_VERSION}}
    )
    headers = {name: value.replace(MODERN, FUTURE_VERSION) for name, value in headers.items()}
    return await prober.request(method, params, headers=headers)


async def probe_statelessness(prober: Prober, facts: Facts, method: str) -> Reply:
    """List with no `server/discover` before it, and no clientInfo."""
    params, headers = prober.connection.add_metadata(method, None)
    del dig(params, "_meta")[META_CLIENT_INFO]
    reply = facts.replies["first request"] = await prober.request(method, params, headers=headers)
    if (kind := first_served_list(facts)) and reply.result is not None:
        facts.second_listings["connection"] = await prober.list_all(kind, reply)
    return reply


async def _probe_listening(prober: Prober, facts: Facts, name: str) -> None:
    await prober.restart_if_needed()
    earlier_count = len(prober.transcript.messages)
    listening = prober.start_request(
        "subscriptions/listen", {"notifications": SUBSCRIPTION_PROBES[name]}, name
    )

    def has_begun() -> bool:
        methods = (body.get("method") for body in prober.transcript.since(earlier_count))
        return listening.done() or ACKNOWLEDGED in methods

    try:
        await prober.wait_while_responsive(has_begun)
        meanwhile = facts.replies[f"a request during {name}"] = await prober.round_trip()
        facts.replies[name] = listening.result() if listening.done() else Reply()
        facts.messages_after[name] = prober.transcript.since(earlier_count)
    finally:
        listening.cancel()
        await asyncio.wait([listening])
    if meanwhile.result is not None:
        facts.replies[f"a request after {name} was cancelled"] = await prober.round_trip()


async def probe_handlers(prober: Prober, facts: Facts) -> None:
    """Send the probes of `--deep`, which reach the server's own code."""
    replies = facts.replies
    if facts.handshake.declares("tools") and not facts.listings[TOOLS].failure:
        replies["unknown tool"] = await prober.call_handler(
            "tools/call", {"name": random_name(), "arguments": {}}
        )
    if facts.handshake.declares("resources"):
        replies["missing resource"] = await prober.call_handler(
            "resources/read", {"uri": f"{random_name()}://x"}
        )
        listed = [each for each in facts.listings[RESOURCES].items if as_text(dig(each, "uri"))]
        listed.sort(key=lambda each: as_text(each.get("mimeType")).startswith("text/"))
        if listed:
            replies["read"] = await prober.call_handler("resources/read", {"uri": listed[0]["uri"]})
            facts.subjects["read"] = listed[0]["uri"]
    prompts = [each for each in facts.listings[PROMPTS].items if as_text(dig(each, "name"))]
    if facts.handshake.declares("prompts"):
        replies["unknown prompt"] = await prober.call_handler(
            "prompts/get", {"name": random_name()}
        )
        for prompt in prompts:
            needs = any(dig(each, "required") is True for each in as_list(prompt.get("arguments")))
            if (probe := "missing argument" if needs else "prompt") not in replies:
                replies[probe] = await prober.call_handler("prompts/get", {"name": prompt["name"]})
                facts.subjects[probe] = prompt["name"]
    if "prompt" in replies and replies["prompt"].code is not None:
        replies["empty arguments"] = await prober.call_handler(
            "prompts/get", {"name": facts.subjects["prompt"], "arguments": {}}
        )
    complete = prober.call_handler if facts.handshake.declares("completions") else prober.ask
    replies["unknown completion"] = await complete(
        "completion/complete", _completion_params(random_name(), "x")
    )
    for prompt in prompts:
        if name := as_text(dig(next(iter(as_list(prompt.get("arguments"))), None), "name")):
            replies["completion"] = await complete(
                "completion/complete", _completion_params(prompt["name"], name)
            )
            facts.subjects["completion"] = prompt["name"]
            break


def _completion_params(prompt: str, argument: str) -> JsonObject:
    return {
        "ref": {"type": "ref/prompt", "name": prompt},
        "argument": {"name": argument, "value": ""},
    }


async def probe_raw_messages(prober: Prober, facts: Facts) -> None:
    """Send invalid JSON-RPC. This must come last, since many servers stop working after it."""
    for name, text in raw_messages(facts).items():
        ids = [request["id"] for request in BATCH] if name == "batch" else []
        facts.replies[name], facts.messages_after[name] = await prober.send_raw(text, ids)


def raw_messages(facts: Facts) -> dict[str, str]:
    """Return the text of each probe that is not a single valid request, by the probe's name."""
    batch = {"batch": dump(BATCH)} if facts.revision == V2025_03 else {}
    return {**batch, "broken JSON": BROKEN_JSON, "not a request": NOT_A_REQUEST}
