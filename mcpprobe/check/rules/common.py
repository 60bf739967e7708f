"""Helpers that several rules share."""

import base64
from collections.abc import Iterable, Iterator

from mcpprobe.check.facts import BUSY_STATUSES, Facts, NotApplicable, NotRun, Reply, WrongType
from mcpprobe.check.probes import SUBSCRIPTION_PROBES
from mcpprobe.check.rule import Fault, Level
from mcpprobe.check.sdk_detection import Sdk
from mcpprobe.model.problem import Cause
from mcpprobe.model.spec import LIST_KIND_BY_METHOD, MODERN, PROMPTS, RESOURCES, TOOLS, ListKind
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, JsonPath, as_text, dig, format_path
from mcpprobe.wire.shapes import Mismatch
from mcpprobe.wire.types import result_mismatches

Faults = Iterator[Fault]

_NEEDS_MORE_FROM_CLIENT = (-32021, -32042)
"""These errors ask for a capability that the client lacks, or for a visit to a URL."""
_NOT_ABOUT_REQUEST = (401, 403, *BUSY_STATUSES)
_PROBE_DESCRIPTIONS = {
    "bad level": "a request with a made-up log level",
    "completion": "completion/complete",
    "empty arguments": "prompts/get with empty arguments",
    "first request": "the first request of a connection",
    "made-up cursor": "a request with a made-up cursor",
    "missing _meta": "a request with no clientCapabilities",
    "missing argument": "prompts/get without a required argument",
    "missing resource": "resources/read for a made-up URI",
    "not a request": "JSON that is not a valid request",
    "prompt": "prompts/get",
    "read": "resources/read",
    "unknown completion": "completion/complete for a made-up prompt",
    "unknown method": "a made-up method",
    "unknown prompt": "prompts/get for a made-up prompt",
    "unknown task": "tasks/get for a made-up id",
    "unknown tool": "a call of a made-up tool",
    "unknown version": "a request for a made-up protocol version",
}


def describe_probe(probe: str) -> str:
    """Say what a probe sent, for a reader who does not know its name."""
    for name in SUBSCRIPTION_PROBES:
        probe = probe.replace(name, "subscriptions/listen")
    return _PROBE_DESCRIPTIONS.get(probe, probe)


def applies_only_if(condition: object) -> None:
    if not condition:
        raise NotApplicable


def decode_base64(text: str) -> bytes:
    """Decode strictly, except that white space is ignored."""
    return base64.b64decode("".join(text.split()), validate=True)


def is_base64(text: Json) -> bool:
    try:
        decode_base64(text)
    except (ValueError, AttributeError):
        return False
    return True


def is_inconclusive(reply: Reply) -> bool:
    """Return whether a request failed for a reason that says nothing of what it asked for."""
    is_our_lack = reply.code in _NEEDS_MORE_FROM_CLIENT
    return is_our_lack or reply.is_unanswered or reply.http_status in _NOT_ABOUT_REQUEST


def expect_error(
    facts: Facts, probe: str, what: str, code: int, level: Level | None = None
) -> Faults:
    """Yield a fault unless the probe got this error. `jsonrpc/answered` reports a missing reply."""
    reply = facts.reply(probe)
    if reply.is_unanswered:
        raise NotRun("the test request got no reply")
    if dig(reply.result, "resultType") == "input_required":
        raise NotRun("the server answered the test request with a question")
    if reply.code != code:
        yield Fault(what, f"got {reply}, but should get error {code:d}", level)


def expect_result(facts: Facts, probe: str, noun: str, request: str) -> Faults:
    """Yield a fault if a valid request for something that the server lists was refused."""
    applies_only_if(probe in facts.subjects)
    reply = facts.reply(probe)
    if reply.result is not None:
        return
    if is_inconclusive(reply):
        raise NotRun(f"the test request got {reply}")
    yield Fault(f"{noun} {words.clip(facts.subjects[probe], 140)}", f"{request} got {reply}")


def expect_status(
    facts: Facts, probe: str, what: str, status: int, level: Level | None = None
) -> Faults:
    if (got := facts.response(probe).status) != status:
        yield Fault(what, f"got status {got}, not {status}", level)


def attribute_to_sdk(
    facts: Facts, faults: Iterable[Fault], *sdks: Sdk, when: bool = True
) -> Faults:
    """Mark the faults as caused by the server's SDK, if it is one of `sdks` and `when` holds."""
    sdk = facts.sdk if when and facts.sdk in sdks else None
    return (fault._replace(sdk=sdk) for fault in faults)


def diagnosed_faults(facts: Facts, *causes: Cause) -> Faults:
    """Report as faults the problems with these causes that the connection itself diagnosed."""
    for problem in facts.problems_of(*causes):
        yield Fault(problem.phase or "stdout", words.clip(" ".join(problem.message.split()), 240))


def location(kind: ListKind, item: Json, path: JsonPath = ()) -> str:
    name = words.clip(as_text(dig(item, kind.identity)), 140) or "(unnamed)"
    return f"{kind.noun} {name}" + (f": {format_path(path)}" if path else "")


def definitions(facts: Facts, kind: ListKind = TOOLS) -> list[JsonObject]:
    """Return the listed definitions. A rule that asks does not apply if there are none."""
    items = [item for item in facts.listing(kind).items if isinstance(item, dict)]
    applies_only_if(items)
    return items


def all_definitions(facts: Facts) -> Iterator[tuple[ListKind, JsonObject]]:
    for kind, listing in facts.listings.items():
        yield from ((kind, item) for item in listing.items if isinstance(item, dict))
    for kind in (TOOLS, PROMPTS, RESOURCES):
        facts.listing(kind)  # This raises NotRun if the list failed, so the rule cannot pass.


def _reporting_rule_id(method: str, mismatch: Mismatch) -> str:
    """Return the id of the one rule that reports this wrong type, so none is reported twice."""
    path = mismatch.path
    if path in (("ttlMs",), ("cacheScope",)):
        return "caching/hints"
    if path == ("resultType",):
        return "result/type"
    if "icons" in path:
        return "icons/shape"
    if method == TOOLS.method and path[2:] in (("inputSchema",), ("inputSchema", "type")):
        return "tools/input-object"
    if method == TOOLS.method and path[2:] == ("outputSchema", "type"):
        return "tools/output-object"
    if len(path) == 1 and mismatch.kind == "missing":
        handshake_rules = {
            "initialize": "lifecycle/initialize",
            "server/discover": "discover/implemented",
        }
        return handshake_rules.get(method, "jsonrpc/types")
    return "jsonrpc/types"


def wrong_types(facts: Facts, rule_id: str) -> Faults:
    """Yield the wrong types in results that this rule is the one to report."""
    if facts.wrong_types is None:
        facts.wrong_types = [
            WrongType(_reporting_rule_id(method, each), _where(method, result, each.path), each)
            for method, result in facts.results()
            if facts.revision != MODERN or result.get("resultType") != "input_required"
            for each in result_mismatches(method, result, facts.revision)
        ]
    for reporting_rule, where, mismatch in facts.wrong_types:
        if reporting_rule == rule_id:
            yield Fault(where, f"expected {mismatch.expected}, got {mismatch.found}")


def _where(method: str, result: JsonObject, path: JsonPath) -> str:
    kind = LIST_KIND_BY_METHOD.get(method)
    if kind and path[:1] == (kind.key,) and path[1:]:
        return location(kind, result[kind.key][path[1]], path[2:])
    return f"{method}: {format_path(path)}"
