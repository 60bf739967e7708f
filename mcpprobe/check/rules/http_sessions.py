"""Rules for the sessions of Streamable HTTP, which 2026-07-28 does without."""

import re
from collections import Counter
from functools import partial

from mcpprobe.check.facts import Facts
from mcpprobe.check.rule import ERROR, WARNING, Fault, rule, since
from mcpprobe.check.rules.common import Faults, applies_only_if, expect_status
from mcpprobe.model.spec import SESSION_HEADER, V2025_03, V2025_11
from mcpprobe.text import words
from mcpprobe.wire.frames import decode_for_display

_SESSIONS = "basic/transports#session-management"

session_rule = partial(rule, transports=["http"], revisions=since(V2025_03, V2025_11))


def _session_id(facts: Facts) -> str:
    applies_only_if(session := facts.response("handshake").headers.get(SESSION_HEADER, ""))
    return session


@session_rule(
    "http/get",
    ERROR,
    "basic/transports#listening-for-messages-from-the-server",
    fix="Answer GET with 405, or with a stream of requests and notifications only.",
)
def get(facts: Facts) -> Faults:
    """A GET gets 405, or a stream that is free of responses."""
    response = facts.response("get")
    if response.is_stream and response.replies:
        yield Fault("GET", "its stream had a response on it")
    elif not response.is_stream and response.status != 405:
        yield Fault("GET", f"got status {response.status}, and no event stream")


@session_rule(
    "http/event-ids",
    ERROR,
    "basic/transports#resumability-and-redelivery",
    fix="Give each event an id that no other stream of the session has.",
)
def event_ids(facts: Facts) -> Faults:
    """No event id comes twice in a session."""
    applies_only_if(_session_id(facts))
    streams = filter(None, map(facts.responses.get, ("handshake", "request", "get")))
    ids = Counter(
        decode_for_display(event["id"])
        for stream in streams
        for event in stream.events
        if event.get("id")
    )
    applies_only_if(ids)
    for event_id, number in ids.items():
        if number > 1:
            yield Fault(f"event id {words.brief(event_id)}", f"came {number} times")


@session_rule("http/session-chars", ERROR, _SESSIONS, fix="Use a UUID as the session id.")
def session_chars(facts: Facts) -> Faults:
    """A session id has only the characters 0x21 to 0x7E."""
    if odd := re.search(r"[^\x21-\x7e]", _session_id(facts)):
        yield Fault("Mcp-Session-Id", f"has the character {words.brief(odd[0])}")


@session_rule("http/session-unique", WARNING, _SESSIONS, fix="Use a random UUID as the session id.")
def session_unique(facts: Facts) -> Faults:
    """Session ids are unique, and hard to guess."""
    first, second = (
        _session_id(facts),
        facts.response("second handshake").headers.get(SESSION_HEADER),
    )
    differing = sum(ours != theirs for ours, theirs in zip(first, second or "", strict=False))
    if second and differing < 8:
        yield Fault(
            "Mcp-Session-Id", f"two ids differ in only {words.count(differing, 'character')}"
        )


@session_rule(
    "http/session-missing",
    WARNING,
    _SESSIONS,
    fix="Answer a request that lacks the session id with 400.",
)
def session_missing(facts: Facts) -> Faults:
    """A server that needs a session id answers a request without one with 400."""
    _session_id(facts)
    applies_only_if(facts.response("no session").status >= 400 or facts.response("no session").code)
    return expect_status(facts, "no session", "a request with no session id", 400)


@session_rule(
    "http/session-ended",
    ERROR,
    _SESSIONS,
    fix="Answer an ended session with 404, which tells clients to start a new one.",
)
def session_ended(facts: Facts) -> Faults:
    """An ended session gets 404. The 400 of the TypeScript SDK's examples is a warning."""
    _session_id(facts)
    applies_only_if(facts.response("delete").status < 300)
    level = WARNING if facts.response("ended session").status == 400 else ERROR
    return expect_status(facts, "ended session", "a request after DELETE", 404, level)


@session_rule(
    "http/two-sessions",
    WARNING,
    "basic/transports#streamable-http",
    fix="Make a transport and a server object for each session, not one for all.",
)
def two_sessions(facts: Facts) -> Faults:
    """A second client gets a session, and the first keeps its own."""
    for probe, what in {
        "refused handshake": "a second session, after the first had ended",
        "second handshake": "a second session, after the first had ended",
        "second of two": "a second session, beside the first",
        "first of two": "a request of the first session, once a second session had begun",
    }.items():
        if probe in facts.responses:
            response = facts.response(probe)
            if response.status >= 400:
                yield Fault(what, f"got status {response.status}")
            elif probe != "first of two" and response.code:
                yield Fault(what, f"got error {words.brief(response.code)}")
