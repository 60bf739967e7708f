"""Rules for the handshake of the revisions before 2026-07-28."""

from mcpprobe.check.facts import UNKNOWN_VERSION, Facts, NotRun
from mcpprobe.check.rule import ERROR, WARNING, Fault, rule
from mcpprobe.check.rules.common import Faults, applies_only_if, wrong_types
from mcpprobe.model.answerer import ELICITATION, ROOTS, SAMPLING
from mcpprobe.model.spec import LEGACY, MODERN, V2025_06
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, dig

_NEGOTIATION = "basic/lifecycle#version-negotiation"
_NEEDS_CAPABILITY = (ROOTS, SAMPLING, ELICITATION)


def _chosen_versions(facts: Facts) -> dict[str, Json]:
    """Map each version that was asked for to the one that the server chose."""
    return {
        version: dig(reply.result, "protocolVersion")
        for version, reply in facts.version_replies.items()
    }


@rule(
    "lifecycle/initialize",
    ERROR,
    "basic/lifecycle#initialization",
    revisions=LEGACY,
    fix="Answer initialize with protocolVersion, capabilities and serverInfo.",
)
def initialize(facts: Facts) -> Faults:
    """The result has the version, the capabilities and serverInfo."""
    return wrong_types(facts, "lifecycle/initialize")


@rule(
    "lifecycle/version-echo",
    ERROR,
    _NEGOTIATION,
    revisions=LEGACY,
    fix="When the client asks for a version that you support, answer with the same one.",
)
def version_echo(facts: Facts) -> Faults:
    """A version that the server itself offers comes back unchanged when it is asked for."""
    answers = _chosen_versions(facts)
    for asked, answered in answers.items():
        if asked in answers.values() and answered not in (asked, None):
            yield Fault(
                "initialize",
                f"supports {asked}, but answers a request for it with {words.brief(answered)}",
            )


@rule(
    "lifecycle/version-fallback",
    ERROR,
    _NEGOTIATION,
    revisions=LEGACY,
    fix="Answer a version that you do not know with the newest one that you support.",
)
def version_fallback(facts: Facts) -> Faults:
    """An unknown version is answered with a supported one. An error is only a warning, since
    the spec also shows one."""
    reply, where = facts.version_reply(UNKNOWN_VERSION), f"initialize for {UNKNOWN_VERSION}"
    answered = dig(reply.result, "protocolVersion")
    if reply.result is None:
        yield Fault(where, f"got {reply}", WARNING)
    elif answered == UNKNOWN_VERSION:
        yield Fault(where, "got that version back, though no such version exists")
    elif answered not in LEGACY:
        yield Fault(
            where,
            f"got {words.brief(answered)}, which is not a version that uses initialize",
            WARNING,
        )


@rule(
    "lifecycle/version-latest",
    WARNING,
    _NEGOTIATION,
    revisions=LEGACY,
    fix="Fall back to the newest version that you support.",
)
def version_latest(facts: Facts) -> Faults:
    """The fallback is the newest version that the server accepts."""
    answers = _chosen_versions(facts)
    if UNKNOWN_VERSION not in answers:
        raise NotRun("the test request could not be sent")
    applies_only_if((fallback := answers[UNKNOWN_VERSION]) in LEGACY)
    if fallback < facts.revision:
        yield Fault("initialize", f"falls back to {fallback}, though it speaks {facts.revision}")


@rule(
    "lifecycle/early-requests",
    WARNING,
    "basic/lifecycle#initialization",
    revisions=LEGACY,
    fix="Wait for notifications/initialized.",
)
def early_requests(facts: Facts) -> Faults:
    """Before `initialized`, the server requests nothing but pings."""
    for request in facts.requests():
        if request.is_before_initialized and request.body["method"] != "ping":
            yield Fault(str(request.body["method"]), "was sent before notifications/initialized")


@rule(
    "lifecycle/negotiated-only",
    ERROR,
    "basic/lifecycle#operation",
    revisions=LEGACY,
    fix="Look at the client's capabilities before you send it a request.",
)
def negotiated_only(facts: Facts) -> Faults:
    """Only agreed capabilities are used. Before 2025-06-18 this is a warning."""
    level = ERROR if facts.revision >= V2025_06 else WARNING
    for request in facts.requests():
        if request.body["method"] in _NEEDS_CAPABILITY:
            yield Fault(
                request.body["method"], "was sent to a client that does not offer it", level
            )


@rule(
    "lifecycle/survives-discover",
    WARNING,
    f"https://modelcontextprotocol.io/specification/{MODERN}/basic/transports/stdio"
    "#backward-compatibility",
    revisions=LEGACY,
    transports=["stdio"],
    fix="Answer an unknown first request with error -32601, and go on waiting for initialize.",
)
def survives_discover(facts: Facts) -> Faults:
    """`initialize` still works after a `server/discover`, which Claude Code sends first."""
    applies_only_if(reply := facts.initialize_after_discover)
    if reply and reply.result is None:
        yield Fault("initialize after server/discover", f"got {reply}")


@rule("lifecycle/ping", ERROR, "basic/utilities/ping", revisions=LEGACY, fix="Answer ping with {}.")
def ping(facts: Facts) -> Faults:
    """A ping gets an empty result. One with members, which clients may refuse, is a warning."""
    reply = facts.reply("ping")
    if reply.result is None:
        yield Fault("ping", f"got {reply}")
    elif reply.result.keys() - {"_meta"}:
        yield Fault("ping", f"got {words.brief(reply.result)}", WARNING)
