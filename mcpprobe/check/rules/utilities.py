"""Rules for capabilities, pagination, logging, completion and tasks."""

from mcpprobe.check.facts import Facts, Listing, NotRun
from mcpprobe.check.probes import first_served_list
from mcpprobe.check.rule import ERROR, NOTE, WARNING, Fault, rule, since
from mcpprobe.check.rules.common import (
    Faults,
    applies_only_if,
    attribute_to_sdk,
    expect_error,
    expect_result,
)
from mcpprobe.check.rules.definitions import is_meta_key
from mcpprobe.check.sdk_detection import Sdk
from mcpprobe.model.problem import Cause
from mcpprobe.model.spec import MODERN, TEMPLATES, TOOLS, V2025_03, V2025_11, ErrorCode
from mcpprobe.text import words
from mcpprobe.text.jsontext import as_list, as_object, dig

_LOG = "notifications/message"


@rule(
    "capabilities/declared",
    ERROR,
    "server/tools#capabilities",
    fix="Declare the capability. Hosts do not ask for what is not declared.",
)
def declared(facts: Facts) -> Faults:
    """The server declares the tools, resources and prompts that it offers. `--deep` also checks
    completions."""
    if facts.handshake_reply.result is None:
        raise NotRun("the capabilities are not known")
    for kind, listing in facts.listings.items():
        if listing.items and not facts.handshake.declares(kind.capability):
            offered = words.count(len(listing.items), kind.noun)
            yield Fault(f"capabilities.{kind.capability}", f"is missing, yet it lists {offered}")
    completion = facts.replies.get("completion")
    completes = completion and dig(completion.result, "completion", "values")
    if completes and facts.revision >= V2025_03 and not facts.handshake.declares("completions"):
        yield Fault("capabilities.completions", "is missing, yet it completes arguments")


@rule(
    "capabilities/served",
    ERROR,
    "server/tools#capabilities",
    fix="Serve the list, even if it is empty, or do not declare the capability.",
)
def served(facts: Facts) -> Faults:
    """What is declared can be listed. Before 2026-07-28 this is a warning."""
    kinds = [
        kind
        for kind in facts.listings
        if facts.handshake.declares(kind.capability) and kind is not TEMPLATES
    ]
    applies_only_if(kinds)
    for kind in kinds:
        failure = facts.listings[kind].failure
        if failure and failure.is_http_refusal:
            raise NotRun(f"{kind.method} failed at the HTTP level")
        if failure and failure.problem and failure.problem.cause is not Cause.CURSOR_LOOP:
            yield Fault(
                kind.method, f"got {failure}", ERROR if facts.revision == MODERN else WARNING
            )


def _second_listing(facts: Facts, name: str) -> tuple[Listing, Listing]:
    if (second := facts.second_listings.get(name)) is None:
        raise NotRun("the list could not be fetched a second time")
    if any(facts.notifications(f"notifications/{second.kind.capability}/list_changed")):
        raise NotRun("the list changed during the check")
    return facts.listings[second.kind], second


@rule(
    "capabilities/same-lists",
    WARNING,
    "server/tools#capabilities",
    revisions=[MODERN],
    fix="Let a list depend on the credentials alone, not on the connection.",
)
def same_lists(facts: Facts) -> Faults:
    """A list does not depend on the connection. It may change over time, so this only warns."""
    applies_only_if(first_served_list(facts))
    first, second = _second_listing(facts, "connection")
    if differing := sorted(set(first.names) ^ set(second.names)):
        yield Fault(first.kind.method, f"only one of two connections has {words.brief(differing)}")


@rule(
    "capabilities/extension-ids",
    ERROR,
    "basic/versioning#extension-negotiation",
    revisions=[MODERN],
    fix="Name an extension like com.example/name.",
)
def extension_ids(facts: Facts) -> Faults:
    """An extension's id is a `_meta` key with a prefix."""
    for name in as_object(facts.handshake.capabilities.get("extensions")):
        if "/" not in name or not is_meta_key(name):
            yield Fault("capabilities.extensions", f"has the id {words.brief(name)}")


@rule(
    "pagination/invalid-cursor",
    NOTE,
    "server/utilities/pagination#error-handling",
    fix="Refuse a cursor that you did not issue with -32602.",
)
def invalid_cursor(facts: Facts) -> Faults:
    """A made-up cursor gets -32602. Nearly every server accepts one, so that is a note. A server
    that exits gets a warning."""
    applies_only_if(first_served_list(facts))
    reply = facts.reply("made-up cursor")
    level = WARNING if reply.server_exited else NOTE
    faults = expect_error(
        facts, "made-up cursor", "a made-up cursor", ErrorCode.INVALID_PARAMS, level=level
    )
    return attribute_to_sdk(facts, faults, *set(Sdk) - {Sdk.GO}, when=reply.result is not None)


@rule(
    "pagination/stable",
    WARNING,
    "server/utilities/pagination",
    fix="Let a cursor name one place in the list, and leave it out of the last page.",
)
def stable(facts: Facts) -> Faults:
    """The same cursor gives the same page. A list that never ends is an error."""
    if loop := next(facts.problems_of(Cause.CURSOR_LOOP), None):
        yield Fault(loop.phase or "", loop.message, ERROR)
        return
    applies_only_if(any(listing.pages[1:] for listing in facts.listings.values()))
    first, second = _second_listing(facts, "cursor")
    if second.names != Listing(first.kind, first.pages[1:2]).names:
        yield Fault(
            first.kind.method,
            f"a cursor that was used again got {second.failure or 'another page'}",
        )


@rule(
    "tools/order",
    WARNING,
    "server/tools#capabilities",
    revisions=[MODERN],
    fix="Sort the tools, so that clients and prompt caches can reuse the list.",
)
def order(facts: Facts) -> Faults:
    """A list of tools that has not changed keeps its order."""
    applies_only_if(facts.listing(TOOLS).items)
    first, second = _second_listing(facts, "order")
    for other in (second, facts.second_listings.get("connection", second)):
        if first.names != other.names and sorted(first.names) == sorted(other.names):
            yield Fault("tools/list", "gave the same tools in another order")


@rule(
    "logging/declared",
    ERROR,
    "server/utilities/logging",
    fix='Declare "logging": {}, or log to stderr.',
)
def logging_declared(facts: Facts) -> Faults:
    """A server that sends logs declares `logging`. The Python SDK does not, so a log that a
    handler sends is only a warning."""
    for index, message in enumerate(facts.messages):
        if message.body.get("method") == _LOG and not facts.handshake.declares("logging"):
            level = ERROR if index < facts.message_count_before_deep else WARNING
            yield Fault(_LOG, "was sent, but capabilities.logging is missing", level)


@rule(
    "logging/opt-in",
    ERROR,
    "server/utilities/logging#per-request-log-level",
    revisions=[MODERN],
    fix="Send logs only for a request that has a logLevel in its _meta.",
)
def logging_opt_in(facts: Facts) -> Faults:
    """Logs come only for requests that ask for them."""
    sent = len(list(facts.notifications(_LOG)))
    if sent > len(facts.messages_after.get("logs asked for", ())):
        yield Fault(_LOG, "was sent for a request that had no logLevel")


@rule(
    "logging/invalid-level",
    WARNING,
    "server/utilities/logging",
    fix="Refuse a log level that does not exist with -32602.",
)
def invalid_level(facts: Facts) -> Faults:
    """An unknown log level gets -32602. The TypeScript SDK's -32603 is a note."""
    applies_only_if(facts.handshake.declares("logging"))
    reply = facts.reply("bad level")
    is_internal = reply.code == ErrorCode.INTERNAL_ERROR
    level = NOTE if is_internal else WARNING
    faults = expect_error(
        facts, "bad level", 'the log level "loud"', ErrorCode.INVALID_PARAMS, level=level
    )
    if is_internal:
        return attribute_to_sdk(facts, faults, Sdk.TYPESCRIPT_1)
    return attribute_to_sdk(facts, faults, Sdk.GO, when=reply.result is not None)


@rule(
    "completion/errors",
    WARNING,
    "server/utilities/completion",
    revisions=since(V2025_03),
    deep=True,
    fix="Answer with -32601 if you offer no completions, and -32602 for an unknown prompt.",
)
def completion_errors(facts: Facts) -> Faults:
    """Completion gets -32601 where it is not offered, and -32602 for an unknown prompt."""
    if facts.handshake_reply.result is None:
        raise NotRun("the capabilities are not known")
    is_offered = facts.handshake.declares("completions")
    code = ErrorCode.INVALID_PARAMS if is_offered else ErrorCode.METHOD_NOT_FOUND
    return expect_error(facts, "unknown completion", "completing a made-up prompt", code)


@rule(
    "completion/served",
    WARNING,
    "server/utilities/completion",
    revisions=since(V2025_03),
    deep=True,
    fix="Answer with an empty list of values where there is nothing to suggest.",
)
def completion_served(facts: Facts) -> Faults:
    """A server that declares completions answers for a listed prompt's argument. One is tried."""
    applies_only_if(facts.handshake.declares("completions"))
    return expect_result(facts, "completion", "prompt", "completing its first argument")


@rule(
    "completion/limit",
    ERROR,
    "server/utilities/completion",
    deep=True,
    fix="Send the first 100 values, and set hasMore.",
)
def completion_limit(facts: Facts) -> Faults:
    """A completion has at most 100 values."""
    applies_only_if("completion" in facts.replies and facts.reply("completion").result)
    values = as_list(dig(facts.reply("completion").result, "completion", "values"))
    if len(values) > 100:
        yield Fault("completion/complete", f"gave {len(values):,} values")


@rule(
    "tasks/unknown-id",
    ERROR,
    "basic/utilities/tasks#protocol-errors",
    revisions=[V2025_11],
    fix="Answer an unknown taskId with -32602.",
)
def unknown_task(facts: Facts) -> Faults:
    """An unknown task id gets -32602."""
    applies_only_if(facts.handshake.declares("tasks"))
    return expect_error(
        facts, "unknown task", "tasks/get for a made-up id", ErrorCode.INVALID_PARAMS
    )


@rule(
    "tasks/extension-unknown-id",
    ERROR,
    "https://modelcontextprotocol.io/seps/2663-tasks-extension",
    revisions=[MODERN],
    fix="Answer an unknown taskId with -32602.",
)
def unknown_task_of_the_extension(facts: Facts) -> Faults:
    """With the tasks extension, an unknown task id gets -32602."""
    applies_only_if("unknown task" in facts.replies)
    return expect_error(
        facts, "unknown task", "tasks/get for a made-up id", ErrorCode.INVALID_PARAMS
    )
