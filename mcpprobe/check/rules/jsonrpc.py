"""Rules for JSON-RPC messages."""

from collections import Counter

from mcpprobe.check.facts import Facts, NotRun, Reply
from mcpprobe.check.probes import BATCH
from mcpprobe.check.rule import ERROR, NOTE, WARNING, Fault, rule
from mcpprobe.check.rules.common import (
    Faults,
    applies_only_if,
    attribute_to_sdk,
    describe_probe,
    diagnosed_faults,
    wrong_types,
)
from mcpprobe.check.sdk_detection import Sdk
from mcpprobe.model.problem import Cause
from mcpprobe.model.spec import LEGACY, MODERN, V2025_03, ErrorCode
from mcpprobe.text import words
from mcpprobe.text.jsontext import dig, dump, format_path, type_name
from mcpprobe.wire.flaws import InvalidReply, WrongId
from mcpprobe.wire.messages import envelope_flaw
from mcpprobe.wire.types import notification_mismatches

_ID_PROBES = ("id 0", 'id "7007"')
_HAVE_THEIR_OWN_RULE = ("ping", "unknown method", "made-up cursor", "bad level")


def _how_it_stopped(next_reply: Reply) -> str:
    how = "exited" if next_reply.server_exited else "did not answer the next request"
    return f"after receiving this, the server {how}"


def _broken_replies(facts: Facts, *, in_error: bool) -> Faults:
    for message in facts.messages:
        body = {**message.body, "jsonrpc": "2.0"}
        if message.reply_to and (flaw := envelope_flaw(body)):
            is_in_error = str(flaw.member).startswith("error") and "result" not in body
            if is_in_error == in_error:
                yield Fault(message.reply_to, flaw.how)


@rule(
    "jsonrpc/envelope",
    ERROR,
    "basic/index#messages",
    needs_connection=False,
    fix='Write messages with a JSON library, as UTF-8, each with "jsonrpc": "2.0".',
)
def envelope(facts: Facts) -> Faults:
    """Messages are JSON-RPC 2.0, and from 2025-03-26 on in UTF-8."""
    yield from diagnosed_faults(facts, Cause.INVALID_JSON)
    if facts.revision >= V2025_03:
        yield from diagnosed_faults(facts, Cause.INVALID_UTF8)
    for problem in facts.problems_of(Cause.INVALID_MESSAGE):
        if not isinstance(problem.flaw, InvalidReply) or problem.flaw.member in (None, "jsonrpc"):
            yield Fault(problem.phase or "", problem.message.partition(":\n")[0])
    for body, *_ in facts.messages:
        if "method" in body and not (
            isinstance(body["method"], str) and body.get("jsonrpc") == "2.0"
        ):
            yield Fault(words.brief(body["method"]), f"not JSON-RPC 2.0: {words.brief(body)}")


@rule(
    "jsonrpc/answered",
    ERROR,
    "basic/index#messages",
    fix="Answer each request exactly once, with an error if nothing else.",
)
def answered(facts: Facts) -> Faults:
    """A valid request gets one response. No reply is a warning if the handler may just be slow."""
    outcomes = {kind.method: each.failure for kind, each in facts.listings.items() if each.failure}
    outcomes |= {
        probe: reply
        for probe, reply in facts.replies.items()
        if probe not in (*_ID_PROBES, *facts.messages_after, "cancellation")
    }
    for probe, reply in outcomes.items():
        if reply.is_unanswered:
            is_sure = reply.problem or probe in ("ping", "unknown method")
            yield Fault(describe_probe(probe), "got no reply", ERROR if is_sure else WARNING)
        elif reply.server_exited and probe not in _HAVE_THEIR_OWN_RULE:
            yield Fault(describe_probe(probe), f"got {reply}")
        elif reply.is_bare_status and probe not in _HAVE_THEIR_OWN_RULE:
            yield Fault(describe_probe(probe), f"got {reply}", WARNING)
    replies = [each for each in facts.messages if each.reply_to]
    times = Counter((each.connection, str(each.body["id"]), each.reply_to) for each in replies)
    for (_, _, method), number in times.items():
        if number > 1:
            yield Fault(str(method), f"got {number} replies")
    if any(reply.is_http_refusal for reply in outcomes.values()):
        raise NotRun("a request failed at the HTTP level")


@rule(
    "jsonrpc/id-echo",
    ERROR,
    "basic/index#responses",
    needs_connection=False,
    fix="Send the id back exactly as it came. An id may be 0, or a string.",
)
def id_echo(facts: Facts) -> Faults:
    """A reply keeps the value and the type of the request's id."""
    yield from diagnosed_faults(facts, Cause.ID_TYPE_CHANGED)
    for reply in (
        facts.handshake_reply,
        *facts.replies.values(),
        *facts.version_replies.values(),
        *(listing.failure for listing in facts.listings.values()),
    ):
        if reply and reply.problem and isinstance(flaw := reply.problem.flaw, WrongId):
            sent, received = dump(flaw.sent), dump(flaw.reply.get("id"))
            yield Fault(reply.problem.phase or "", f"the id {sent} came back as {received}")
    for probe in _ID_PROBES if facts.is_usable else ():
        if (reply := facts.reply(probe)).is_unanswered or reply.server_exited:
            yield Fault(f"a request with the {probe}", f"got {reply}")


@rule(
    "jsonrpc/response-shape",
    ERROR,
    "basic/index#responses",
    needs_connection=False,
    fix="Send either a result object or an error, and leave the other out.",
)
def response_shape(facts: Facts) -> Faults:
    """A reply has a result object or an error, never both."""
    return _broken_replies(facts, in_error=False)


@rule(
    "jsonrpc/error-shape",
    ERROR,
    "basic/index#error-responses",
    needs_connection=False,
    fix='Send errors as {"code": -32601, "message": "..."}.',
)
def error_shape(facts: Facts) -> Faults:
    """An error has an integer code and a message."""
    return _broken_replies(facts, in_error=True)


@rule(
    "jsonrpc/notification-silent",
    ERROR,
    "basic/index#notifications",
    fix="Never reply to a message that has no id.",
)
def notification_silent(facts: Facts) -> Faults:
    """A notification gets no reply."""
    yield from diagnosed_faults(facts, Cause.NOTIFICATION_ANSWERED)
    if "cancellation" in facts.replies:
        # This raises NotRun unless a later request shows that the notification was handled.
        facts.reply("cancellation")


@rule(
    "jsonrpc/unknown-method",
    ERROR,
    "basic/index#messages",
    fix="Answer a method that you do not know with error -32601.",
)
def unknown_method(facts: Facts) -> Faults:
    """An unknown method gets -32601. An exit or -32602, which old SDKs cause, is a warning."""
    reply, what = facts.reply("unknown method"), "a made-up method"
    if reply.code == ErrorCode.METHOD_NOT_FOUND:
        return
    if reply.server_exited:
        yield Fault(what, "the server exited", WARNING)
    elif reply.code == ErrorCode.INVALID_PARAMS:
        yield from attribute_to_sdk(facts, [Fault(what, "got error -32602", WARNING)], Sdk.PYTHON_1)
    else:
        yield from attribute_to_sdk(
            facts, [Fault(what, f"got {reply}")], Sdk.GO, when=reply.is_bare_status
        )


@rule(
    "jsonrpc/malformed",
    WARNING,
    "basic/index#messages",
    fix="Answer with -32700 or -32600 and a null id, and keep serving.",
)
def malformed(facts: Facts) -> Faults:
    """Broken JSON gets -32700, and an invalid request -32600. If the server goes on answering,
    a wrong or missing error is only a note."""
    for probe, code in (
        ("broken JSON", ErrorCode.PARSE_ERROR),
        ("not a request", ErrorCode.INVALID_REQUEST),
    ):
        if probe not in facts.messages_after:
            raise NotRun("the test request could not be sent")
        codes = [
            dig(each, "error", "code") for each in facts.messages_after[probe] if "error" in each
        ]
        if facts.replies[probe].server_exited or facts.replies[probe].is_unanswered:
            fault = Fault(describe_probe(probe), _how_it_stopped(facts.replies[probe]))
            yield from attribute_to_sdk(facts, [fault], Sdk.GO)
        elif code not in codes:
            got = f"error {words.brief(codes[0])}" if codes else "no error"
            yield from attribute_to_sdk(
                facts,
                [Fault(describe_probe(probe), f"got {got}, but should get error {code:d}", NOTE)],
                *Sdk,
            )


@rule(
    "jsonrpc/batch",
    WARNING,
    "basic/index#batching",
    revisions=[V2025_03],
    fix="Accept an array of requests, or stop offering 2025-03-26.",
)
def batch(facts: Facts) -> Faults:
    """A batch is accepted. This is a MUST, but the Python and TypeScript SDKs ignore batches."""
    if "batch" not in facts.messages_after:
        raise NotRun("the test request could not be sent")
    ids = [each.get("id") for each in facts.messages_after["batch"]]
    if not all(request["id"] in ids for request in BATCH):
        yield Fault("a batch of two pings", "did not get both replies")


@rule(
    "jsonrpc/server-ids",
    ERROR,
    "basic/index#requests",
    revisions=LEGACY,
    fix="Give each request a string or integer id that the session has not used.",
)
def server_ids(facts: Facts) -> Faults:
    """The server's own requests have fresh ids that are not null."""
    used = set()
    for request in facts.requests():
        key = request.connection, dump(request.body["id"])
        if key in used or type_name(request.body["id"]) not in ("string", "integer"):
            yield Fault(
                str(request.body["method"]), f"has the id {key[1]}{' again' * (key in used)}"
            )
        used.add(key)


@rule(
    "jsonrpc/no-server-requests",
    ERROR,
    "basic/patterns",
    revisions=[MODERN],
    fix="Ask for input with an input_required result instead.",
)
def no_server_requests(facts: Facts) -> Faults:
    """The server sends no requests."""
    for request in facts.requests():
        yield Fault(str(request.body["method"]), "was sent as a request")


@rule(
    "jsonrpc/reserved-codes",
    ERROR,
    "basic/index#error-codes",
    revisions=[MODERN],
    fix="Use a standard JSON-RPC code, or one outside -32768 to -32000.",
)
def reserved_codes(facts: Facts) -> Faults:
    """No error is -32002 or in -32023 to -32099, and -32020 to -32022 are used only as defined."""
    for method, error in facts.errors():
        code = error.get("code")
        is_misused: dict[int, bool] = {
            ErrorCode.HEADER_MISMATCH: facts.transport == "stdio",
            ErrorCode.MISSING_CAPABILITY: dig(error, "data", "requiredCapabilities") is None,
            ErrorCode.UNSUPPORTED_VERSION: dig(error, "data", "requested") == MODERN,
        }
        if isinstance(code, int) and (
            code == ErrorCode.RESOURCE_NOT_FOUND or -32099 <= code <= -32023 or is_misused.get(code)
        ):
            yield Fault(method, f"got error {code}")


@rule(
    "jsonrpc/legacy-codes",
    WARNING,
    "basic/index#error-codes",
    revisions=[MODERN],
    fix="Use a standard JSON-RPC code, or one outside -32768 to -32000.",
)
def legacy_codes(facts: Facts) -> Faults:
    """No error is in -32000 to -32019."""
    for method, error in facts.errors():
        code = error.get("code")
        if (
            isinstance(code, int)
            and -32019 <= code <= -32000
            and code != ErrorCode.RESOURCE_NOT_FOUND
        ):
            yield Fault(method, f"got error {code}")


@rule(
    "jsonrpc/types",
    ERROR,
    "schema",
    fix="Send the type that the schema has. Leave an optional member out instead of null.",
)
def types(facts: Facts) -> Faults:
    """Results and notifications fit the revision's types."""
    yield from wrong_types(facts, "jsonrpc/types")
    for notification in facts.notifications():
        method, params = notification["method"], notification.get("params", {})
        for each in notification_mismatches(method, params, facts.revision):
            where = f"{method}: {format_path(each.path)}"
            yield Fault(where, f"expected {each.expected}, got {each.found}")


@rule(
    "jsonrpc/cancel-unknown",
    WARNING,
    "basic/patterns/cancellation",
    fix="Ignore the cancellation of a request that you do not know.",
)
def cancel_unknown(facts: Facts) -> Faults:
    """Cancelling an unknown request is harmless."""
    applies_only_if(facts.revision != MODERN or facts.transport == "stdio")
    reply = facts.reply("cancellation")
    if reply.server_exited or reply.is_unanswered:
        yield Fault("notifications/cancelled", _how_it_stopped(reply))


@rule(
    "jsonrpc/progress-token",
    ERROR,
    "basic/patterns/progress",
    fix="Report progress only with the progressToken of a request that is under way.",
)
def progress_token(facts: Facts) -> Faults:
    """Progress is reported only with a token that the client gave. `check` gives none."""
    for notification in facts.notifications("notifications/progress"):
        token = words.brief(dig(notification, "params", "progressToken"))
        yield Fault(
            "notifications/progress", f"has the progressToken {token}, which no request had"
        )
