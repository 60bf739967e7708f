"""Rules for the transports: stdio, Streamable HTTP and SSE."""

from functools import partial

from mcpprobe.check.facts import FUTURE_VERSION, UNKNOWN_VERSION, Facts, NotRun, Shutdown
from mcpprobe.check.rule import ERROR, NOTE, WARNING, Fault, rule, since
from mcpprobe.check.rules.common import (
    Faults,
    applies_only_if,
    attribute_to_sdk,
    describe_probe,
    diagnosed_faults,
    expect_status,
)
from mcpprobe.check.sdk_detection import Sdk
from mcpprobe.model.problem import Cause
from mcpprobe.model.spec import (
    MODERN,
    SESSION_HEADER,
    TOOLS,
    V2024_11,
    V2025_03,
    V2025_06,
    V2025_11,
    ErrorCode,
)
from mcpprobe.schema.references import subschemas
from mcpprobe.text import words
from mcpprobe.text.jsontext import dig
from mcpprobe.wire.flaws import NonMcpBody
from mcpprobe.wire.messages import MISFRAMED

_PAGE = "basic/transports/streamable-http"
_SSE_PAGE = (
    f"https://modelcontextprotocol.io/specification/{V2024_11}/basic/transports#http-with-sse"
)
_SLOWEST_START_SECONDS = 5
"""A server that takes longer than this to start cannot be expected to exit quickly."""
# A version in the header may be refused as unknown before it is compared with the body.
_VERSION_HEADER_CODES = (ErrorCode.HEADER_MISMATCH, ErrorCode.UNSUPPORTED_VERSION)
_CODES_FOR_WRONG_HEADERS = {
    "no Mcp-Method": (ErrorCode.HEADER_MISMATCH,),
    "another Mcp-Method": (ErrorCode.HEADER_MISMATCH,),
    "another MCP-Protocol-Version": _VERSION_HEADER_CODES,
    "no MCP-Protocol-Version": _VERSION_HEADER_CODES,
    "no Mcp-Name": (ErrorCode.HEADER_MISMATCH,),
    "another Mcp-Name": (ErrorCode.HEADER_MISMATCH,),
}

http_rule = partial(rule, transports=["http"], revisions=since(V2025_03))
modern_rule = partial(http_rule, revisions=[MODERN])


@rule(
    "stdio/clean-stdout",
    ERROR,
    "basic/transports/stdio",
    transports=["stdio"],
    needs_connection=False,
    fix="Write only messages to stdout, one a line. Print to stderr.",
)
def clean_stdout(facts: Facts) -> Faults:
    """From launch to exit, stdout holds only messages, one a line."""
    return diagnosed_faults(facts, Cause.STDOUT_NOISE, *MISFRAMED)


@rule(
    "stdio/exit-on-eof",
    WARNING,
    "basic/transports/stdio#shutdown",
    transports=["stdio"],
    fix="Exit when stdin ends.",
)
def exit_on_eof(facts: Facts) -> Faults:
    """The process ends within 2 s of the end of its stdin. Only 2026-07-28 spells this out."""
    if not facts.shutdowns:
        raise NotRun("the server was never still running when its stdin was closed")
    if Shutdown.RAN_ON in facts.shutdowns:
        if facts.seconds_to_start > _SLOWEST_START_SECONDS:
            raise NotRun("the server started too slowly to judge how fast it stops")
        yield Fault("the process", "was still running 2 s after its stdin closed")
    elif Shutdown.HELD_UP in facts.shutdowns:
        raise NotRun("the machine was too busy to judge how fast the server stops")


@http_rule(
    "http/content-type",
    ERROR,
    f"{_PAGE}#sending-messages",
    needs_connection=False,
    fix="Answer a request with application/json or text/event-stream.",
)
def content_type(facts: Facts) -> Faults:
    """A request gets JSON or an event stream."""
    for problem in facts.problems_of(Cause.NOT_MCP):
        if not (isinstance(problem.flaw, NonMcpBody) and (status := problem.http_status)):
            continue
        if (kind := problem.flaw.response.media_type) != "application/json":
            said = f"got status {status}, with the Content-Type {words.brief(kind)}"
            yield Fault(problem.phase or "", said)


@http_rule(
    "http/notification-status",
    ERROR,
    f"{_PAGE}#sending-messages",
    fix="Answer a notification with status 202 and no body.",
)
def notification_status(facts: Facts) -> Faults:
    """A notification gets an empty 202, or an error status."""
    response = facts.response("notification")
    if response.status < 400 and (response.status != 202 or response.body):
        yield Fault(
            "a notification",
            f"got status {response.status} and a body of {words.size(len(response.body))}",
        )


@rule(
    "http/origin",
    ERROR,
    _PAGE,
    transports=["http", "sse"],
    fix="Refuse an Origin that you do not know with 403, or any web page can reach the server.",
)
def origin(facts: Facts) -> Faults:
    """Another site's Origin is refused, from 2025-11-25 on with 403. For a server that is not on
    loopback, this is a warning."""
    status = facts.response("origin on sse" if facts.transport == "sse" else "origin").status
    if (refused := facts.responses.get("refused handshake")) and refused.status == status:
        raise NotRun("a request with no Origin was refused in the same way")
    if status < 400 or (status != 403 and facts.revision >= V2025_11):
        yield Fault(
            "a request with another site's Origin",
            f"got status {status}",
            None if facts.is_loopback else WARNING,
        )


@http_rule(
    "http/stream-ends",
    WARNING,
    f"{_PAGE}#receiving-messages",
    fix="End the stream after the response.",
)
def stream_ends(facts: Facts) -> Faults:
    """The stream of a POST delivers its response, and then ends."""
    response = facts.response("request")
    applies_only_if(response.is_stream)
    if response.replies and not response.ended:
        yield Fault("the stream of a POST", "stayed open after the response")
    elif not response.replies and not any("id" in event for event in response.events):
        yield Fault("the stream of a POST", "had no response, and no id to resume from")


@http_rule(
    "http/priming",
    NOTE,
    "basic/transports#sending-messages-to-the-server",
    revisions=[V2025_11],
    fix="Keep the events in a store and give them ids, so that clients can resume.",
)
def priming(facts: Facts) -> Faults:
    """A POST's stream opens with an id and empty data. The SDKs do not by default."""
    response = facts.response("request")
    applies_only_if(response.is_stream)
    if not response.events or "id" not in response.events[0] or response.events[0].get("data"):
        yield Fault(
            "the stream of a POST", "does not open with an event that has an id and empty data"
        )


@http_rule(
    "http/version-header",
    ERROR,
    f"{_PAGE}#protocol-version-header",
    revisions=since(V2025_06),
    fix="Answer an unknown MCP-Protocol-Version with 400.",
)
def version_header(facts: Facts) -> Faults:
    """An unknown version in the header gets 400."""
    what = (
        f"MCP-Protocol-Version: {FUTURE_VERSION if facts.revision == MODERN else UNKNOWN_VERSION}"
    )
    if facts.revision != MODERN:
        yield from expect_status(facts, "unknown version", what, 400)
    elif facts.reply("unknown version").is_unanswered:
        raise NotRun("the test request got no reply")
    elif (status := facts.reply("unknown version").http_status or 200) != 400:
        yield Fault(what, f"got status {status}, not 400")


@modern_rule(
    "http/error-status",
    ERROR,
    f"{_PAGE}#protocol-version-header",
    fix="Send -32601 with status 404, and these other errors with 400.",
)
def error_status(facts: Facts) -> Faults:
    """An unknown method gets 404. A missing `_meta` field, -32021 and -32022 get 400."""
    for probe, wanted in ("unknown method", 404), ("missing _meta", 400), ("unknown version", 400):
        reply = facts.reply(probe)
        if reply.code is not None and (status := reply.http_status or 200) != wanted:
            yield Fault(
                describe_probe(probe), f"error {reply.code} came with status {status}, not {wanted}"
            )


@modern_rule(
    "http/header-validation",
    ERROR,
    f"{_PAGE}#server-validation",
    fix="Compare the headers with the body, and answer a mismatch with 400 and -32020.",
)
def header_validation(facts: Facts) -> Faults:
    """A missing or mismatched version, `Mcp-Method` or (with `--deep`) `Mcp-Name` is refused."""
    facts.response("no Mcp-Method")
    for probe, codes in _CODES_FOR_WRONG_HEADERS.items():
        if probe in facts.responses:
            response = facts.response(probe)
            if response.status != 400 or response.code not in codes:
                got = f"error {words.brief(response.code)}" if response.code else "no error"
                yield Fault(f"a request with {probe}", f"got status {response.status} and {got}")


@modern_rule(
    "http/header-decoding",
    ERROR,
    f"{_PAGE}#value-encoding",
    deep=True,
    fix="Ignore the case of header names, and decode =?base64?...?= before comparing.",
)
def header_decoding(facts: Facts) -> Faults:
    """Header names are read in any case, and a base64 `Mcp-Name` is decoded."""
    for probe in ("plain Mcp-Name", "base64 Mcp-Name", "upper-case names"):
        if facts.response(probe).code == ErrorCode.HEADER_MISMATCH:
            fault = Fault(f"a request with {probe}", "got error -32020")
            yield from attribute_to_sdk(facts, [fault], Sdk.GO, when=probe == "base64 Mcp-Name")


@modern_rule(
    "http/param-headers",
    WARNING,
    f"{_PAGE}#server-behavior-for-custom-headers",
    fix="Compare with the body only the Mcp-Param headers that the tool's x-mcp-header names.",
)
def param_headers(facts: Facts) -> Faults:
    """An unknown `Mcp-Param-*` is ignored. If a tool has `x-mcp-header`, the rule is not run:
    testing that header would call the tool."""
    if facts.response("stray parameter").code == ErrorCode.HEADER_MISMATCH:
        yield Fault("a request with a made-up Mcp-Param header", "got error -32020")
    schemas = (dig(tool, "inputSchema") for tool in facts.listing(TOOLS).items)
    if any("x-mcp-header" in each for schema in schemas for _, each in subschemas(schema, ())):
        raise NotRun("only a call of a listed tool shows whether its Mcp-Param headers are checked")


@modern_rule(
    "http/no-sessions",
    WARNING,
    f"{_PAGE}#earlier-streamable-http-revisions",
    fix="Answer GET and DELETE with 405, and neither read nor send Mcp-Session-Id.",
)
def no_sessions(facts: Facts) -> Faults:
    """A server with no older revision answers GET and DELETE with 405, and ignores session ids."""
    applies_only_if(not facts.speaks_legacy)
    yield from expect_status(facts, "get", "GET", 405)
    yield from expect_status(facts, "delete", "DELETE", 405)
    response = facts.response("stray session")
    is_refused = response.status >= 400 and response.code != ErrorCode.METHOD_NOT_FOUND
    if is_refused or SESSION_HEADER in response.headers:
        yield Fault("a request with a session id", "the id was not ignored")


@modern_rule(
    "http/no-buffering",
    WARNING,
    f"{_PAGE}#receiving-messages",
    fix="Send X-Accel-Buffering: no, or a proxy may hold events back.",
)
def no_buffering(facts: Facts) -> Faults:
    """An event stream has `X-Accel-Buffering: no`."""
    streams = [each for each in facts.responses.values() if each and each.is_stream]
    applies_only_if(streams)
    if any(each.headers.get("x-accel-buffering", "").lower() != "no" for each in streams):
        yield from attribute_to_sdk(
            facts, [Fault("an event stream", "lacks X-Accel-Buffering: no")], Sdk.GO
        )


@rule(
    "sse/endpoint",
    ERROR,
    _SSE_PAGE,
    transports=["sse"],
    needs_connection=False,
    fix="Open the stream with an endpoint event that has the POST address.",
)
def endpoint(facts: Facts) -> Faults:
    """An `endpoint` event gives the address to POST to."""
    problem = facts.handshake_reply.problem
    if problem and problem.phase == "connect":
        yield Fault("GET", problem.message.partition("\n")[0])
