"""Ways of judging that several rules share."""

from collections.abc import Iterable, Iterator

from mcpprobe.check.facts import Facts, NotApplicable, NotRun
from mcpprobe.check.probes import LISTENS
from mcpprobe.check.rule import Fault, Level
from mcpprobe.check.sdks import Sdk
from mcpprobe.model.problem import Cause
from mcpprobe.model.spec import (
    LIST_KIND_BY_METHOD,
    MODERN,
    PROMPTS,
    RESOURCES,
    TOOLS,
    ListKind,
)
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, JsonPath, as_text, dig, format_path
from mcpprobe.wire.shapes import Mismatch
from mcpprobe.wire.types import result_mismatches

Faults = Iterator[Fault]

_PROBES_IN_WORDS = {
    "bad level": "a request with a made-up log level",
    "completion": "completion/complete",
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


def in_words(probe: str) -> str:
    """What a probe sent, for a reader who does not know our name for it."""
    for name in LISTENS:
        probe = probe.replace(name, "subscriptions/listen")
    return _PROBES_IN_WORDS.get(probe, probe)


def only_if(condition: object) -> None:
    if not condition:
        raise NotApplicable


def expect_error(
    facts: Facts, probe: str, what: str, *codes: int, level: Level | None = None
) -> Faults:
    """The probe must get one of these codes. Silence is `jsonrpc/answered`'s to report."""
    reply = facts.reply(probe)
    if reply.is_silence:
        raise NotRun("the test request got no reply")
    if dig(reply.result, "resultType") == "input_required":
        raise NotRun("the server answered the test request with a question")
    if reply.code not in codes:
        yield Fault(what, f"got {reply}, but should get error {codes[0]:d}", level)


def expect_status(
    facts: Facts, probe: str, what: str, status: int, level: Level | None = None
) -> Faults:
    if (got := facts.response(probe).status) != status:
        yield Fault(what, f"got status {got}, not {status}", level)


def habit_of(facts: Facts, faults: Iterable[Fault], *sdks: Sdk, when: bool = True) -> Faults:
    """Puts these faults down to the server's SDK, if it is one of those that cause them."""
    sdk = facts.sdk if when and facts.sdk in sdks else None
    return (fault._replace(sdk=sdk) for fault in faults)


def diagnosed(facts: Facts, *causes: Cause) -> Faults:
    """The faults that every command finds, as this rule's."""
    for problem in facts.problems_of(*causes):
        yield Fault(problem.phase or "stdout", words.clip(" ".join(problem.message.split()), 240))


def place(kind: ListKind, item: Json, path: JsonPath = ()) -> str:
    name = words.clip(as_text(dig(item, kind.identity)), 140) or "(unnamed)"
    return f"{kind.noun} {name}" + (f": {format_path(path)}" if path else "")


def definitions(facts: Facts, kind: ListKind = TOOLS) -> list[JsonObject]:
    items = [item for item in facts.listing(kind).items if isinstance(item, dict)]
    only_if(items)
    return items


def all_definitions(facts: Facts) -> Iterator[tuple[ListKind, JsonObject]]:
    for kind, listing in facts.listings.items():
        yield from ((kind, item) for item in listing.items if isinstance(item, dict))
    for kind in (TOOLS, PROMPTS, RESOURCES):
        facts.listing(kind)  # what could not be listed has not passed


def _owner(method: str, mismatch: Mismatch) -> str:
    """The one rule that reports a wrong type, so that none is reported twice."""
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
        greetings = {
            "initialize": "lifecycle/initialize",
            "server/discover": "discover/implemented",
        }
        return greetings.get(method, "jsonrpc/types")
    return "jsonrpc/types"


def wrong_types(facts: Facts, owner: str) -> Faults:
    if facts.wrong_types is None:
        facts.wrong_types = [
            (_owner(method, each), _where(method, result, each.path), each)
            for method, result in facts.results()
            if facts.revision != MODERN or result.get("resultType") != "input_required"
            for each in result_mismatches(method, result, facts.revision)
        ]
    for rule, where, mismatch in facts.wrong_types:
        if rule == owner:
            yield Fault(where, f"expected {mismatch.expected}, got {mismatch.found}")


def _where(method: str, result: JsonObject, path: JsonPath) -> str:
    kind = LIST_KIND_BY_METHOD.get(method)
    if kind and path[:1] == (kind.key,) and path[1:]:
        return place(kind, result[kind.key][path[1]], path[2:])
    return f"{method}: {format_path(path)}"
