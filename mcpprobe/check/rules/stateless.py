"""Rules for the stateless requests of 2026-07-28."""

from functools import partial

from mcpprobe.check.facts import FUTURE_VERSION, Facts, NotRun
from mcpprobe.check.probes import SUBSCRIPTION_PROBES
from mcpprobe.check.rule import ERROR, WARNING, Fault, rule
from mcpprobe.check.rules.common import Faults, applies_only_if, expect_error, wrong_types
from mcpprobe.model.answerer import ELICITATION, ROOTS, SAMPLING
from mcpprobe.model.spec import ACKNOWLEDGED, META_SERVER_INFO, META_SUBSCRIPTION, MODERN, ErrorCode
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, dig, dump

modern_rule = partial(rule, revisions=[MODERN])

_FILTERS = {
    "notifications/tools/list_changed": "toolsListChanged",
    "notifications/prompts/list_changed": "promptsListChanged",
    "notifications/resources/list_changed": "resourcesListChanged",
    "notifications/resources/updated": "resourceSubscriptions",
}


@modern_rule(
    "discover/implemented",
    ERROR,
    "server/discover",
    fix="Answer server/discover with supportedVersions and capabilities.",
)
def implemented(facts: Facts) -> Faults:
    """`server/discover` gives the versions and the capabilities."""
    if facts.handshake_reply.result is None:
        yield Fault("server/discover", f"got {facts.handshake_reply}")
    yield from wrong_types(facts, "discover/implemented")


@modern_rule(
    "discover/unsupported-version",
    ERROR,
    "basic/versioning#protocol-version-negotiation",
    fix="Answer with -32022, and with supported and requested in its data.",
)
def unsupported_version(facts: Facts) -> Faults:
    """An unknown version gets -32022, with `supported` and `requested`."""
    what = f"a request for {FUTURE_VERSION}"
    yield from expect_error(facts, "unknown version", what, ErrorCode.UNSUPPORTED_VERSION)
    reply = facts.reply("unknown version")
    data = reply.error and reply.error.data
    is_whole = as_list(dig(data, "supported")) and dig(data, "requested") == FUTURE_VERSION
    if reply.code == ErrorCode.UNSUPPORTED_VERSION and not is_whole:
        yield Fault(
            what, f"the error's data lacks supported or the requested version: {words.brief(data)}"
        )


@modern_rule(
    "discover/required-meta",
    ERROR,
    "basic/index#meta",
    fix="Refuse a request that lacks a required _meta field with -32602.",
)
def required_meta(facts: Facts) -> Faults:
    """A request that lacks a required `_meta` field gets -32602."""
    what = "a request with no clientCapabilities"
    return expect_error(facts, "missing _meta", what, ErrorCode.INVALID_PARAMS)


@modern_rule(
    "discover/stateless",
    ERROR,
    "basic/index#statelessness",
    fix="Serve each request from its own _meta. clientInfo is optional.",
)
def stateless(facts: Facts) -> Faults:
    """A request works without any earlier request on its connection."""
    if (
        reply := facts.reply("first request")
    ).result is None and facts.handshake_reply.result is not None:
        yield Fault("the first request of a connection, with no clientInfo", f"got {reply}")


@modern_rule(
    "discover/server-info",
    WARNING,
    "basic/index#meta",
    fix=f"Put {META_SERVER_INFO} in the _meta of each result.",
)
def server_info(facts: Facts) -> Faults:
    """Each result's `_meta` names the server, unless that is turned off on purpose."""
    for method, result in facts.results():
        if dig(result, "_meta", META_SERVER_INFO) is None:
            yield Fault(method, "the result does not name the server")


@modern_rule(
    "discover/initialize-hint",
    WARNING,
    "basic/versioning",
    fix="Name your versions in the error: older clients can show nothing else.",
)
def initialize_hint(facts: Facts) -> Faults:
    """A server with no `initialize` names its versions when it refuses one."""
    applies_only_if(not facts.speaks_legacy)
    refusal = facts.initialize_reply
    if refusal and MODERN not in dump(refusal.error and refusal.error.as_json()):
        yield Fault("initialize", f"the refusal does not name {MODERN}")


@modern_rule(
    "result/type",
    ERROR,
    "basic/index#resulttype",
    fix='Put "resultType": "complete" in each result.',
)
def result_type(facts: Facts) -> Faults:
    """Each result has a `resultType` of the core protocol, or of an advertised extension."""
    yield from wrong_types(facts, "result/type")
    for method, result in facts.results():
        kind = result.get("resultType")
        is_known = kind in ("complete", "input_required") or facts.handshake.capabilities.get(
            "extensions"
        )
        if isinstance(kind, str) and not is_known:
            yield Fault(method, f"resultType is {words.brief(kind)}")


@modern_rule(
    "result/input-required",
    ERROR,
    "basic/patterns/mrtr#supported-requests",
    fix="Answer this request without asking for input.",
)
def input_required(facts: Facts) -> Faults:
    """Only `tools/call`, `resources/read` and `prompts/get` ask for input."""
    for method, result in facts.results():
        may_ask = method in ("tools/call", "resources/read", "prompts/get")
        if result.get("resultType") == "input_required" and not may_ask:
            yield Fault(method, "asks for input")


@modern_rule(
    "result/input-requests",
    ERROR,
    "basic/patterns/mrtr#server-requirements-basic-workflow",
    deep=True,
    fix="Send inputRequests or requestState, and ask only for what clientCapabilities declares.",
)
def input_requests(facts: Facts) -> Faults:
    """`input_required` has requests or a state, and asks only for what the client offers."""
    for method, result in facts.results():
        if result.get("resultType") != "input_required":
            continue
        if result.get("inputRequests") is None and result.get("requestState") is None:
            yield Fault(method, "input_required has neither inputRequests nor requestState")
        for request in as_object(result.get("inputRequests")).values():
            asked = dig(request, "method")
            is_known = asked in (ELICITATION, ROOTS, SAMPLING)  # `check` offers none of them.
            why = "the client does not offer" if is_known else "is not a kind of input request"
            yield Fault(method, f"asks for {words.brief(asked)}, which {why}")


@modern_rule(
    "caching/hints",
    ERROR,
    "server/utilities/caching#cacheable-results",
    fix='Add "ttlMs" (0 or more) and "cacheScope" ("public" or "private").',
)
def hints(facts: Facts) -> Faults:
    """Complete discover, list and read results have `ttlMs` and `cacheScope`."""
    return wrong_types(facts, "caching/hints")


@modern_rule(
    "caching/page-scope",
    ERROR,
    "server/utilities/caching#interaction-with-pagination",
    fix="Give each page of a list the same cacheScope.",
)
def page_scope(facts: Facts) -> Faults:
    """The pages of one list share a `cacheScope`."""
    paged = [listing for listing in facts.listings.values() if listing.pages[1:]]
    applies_only_if(paged)
    for listing in paged:
        scopes = {dump(page["cacheScope"]) for page in listing.pages if "cacheScope" in page}
        if len(scopes) > 1:
            yield Fault(
                listing.kind.method,
                f"its pages differ in cacheScope: {' and '.join(sorted(scopes))}",
            )


def _subscription(notification: JsonObject) -> Json:
    return dig(notification, "params", "_meta", META_SUBSCRIPTION)


def _subscription_notifications(facts: Facts) -> dict[str, list[JsonObject]]:
    """Map each accepted `subscriptions/listen` to the notifications that followed it."""
    notifications = {
        name: [
            each
            for each in facts.messages_after[name]
            if each.get("method") in (ACKNOWLEDGED, *_FILTERS)
        ]
        for name in SUBSCRIPTION_PROBES
        if facts.reply(name).code is None
    }
    applies_only_if(notifications)
    if not any(notifications.values()):
        raise NotRun("nothing came on the subscription in the time allowed")
    return notifications


@modern_rule(
    "subscriptions/ack-first",
    ERROR,
    "basic/patterns/subscriptions#acknowledgment",
    fix=f"Send {ACKNOWLEDGED} before anything else.",
)
def ack_first(facts: Facts) -> Faults:
    """The acknowledgement is the first message of a subscription."""
    for name, notifications in _subscription_notifications(facts).items():
        first = next((each for each in notifications if _subscription(each) in (name, None)), None)
        if first and first["method"] != ACKNOWLEDGED and _subscription(first) == name:
            yield Fault(
                "subscriptions/listen", f"{first['method']} came before the acknowledgement"
            )


@modern_rule(
    "subscriptions/tagged",
    ERROR,
    "basic/index#meta",
    fix=f"Put the id of the listen request in _meta, as {META_SUBSCRIPTION}.",
)
def tagged(facts: Facts) -> Faults:
    """A subscription's notifications carry its id."""
    for name, notifications in _subscription_notifications(facts).items():
        for each in notifications:
            # An earlier subscription may still deliver, but it has had its acknowledgement.
            is_only_one = each["method"] == ACKNOWLEDGED and not any(
                _subscription(e) == name for e in notifications
            )
            if is_only_one or _subscription(each) not in tuple(SUBSCRIPTION_PROBES):
                yield Fault(
                    each["method"], f"its subscription id is {words.brief(_subscription(each))}"
                )


@modern_rule(
    "subscriptions/unrequested",
    ERROR,
    "basic/patterns/subscriptions#opening-a-stream",
    fix="Announce a change only on a subscriptions/listen that asked for it.",
)
def unrequested(facts: Facts) -> Faults:
    """No change is announced to a client that has not subscribed."""
    while_listening = {
        id(each) for name in SUBSCRIPTION_PROBES for each in facts.messages_after.get(name, ())
    }
    for each in facts.notifications(*_FILTERS):
        if id(each) not in while_listening and _subscription(each) not in tuple(
            SUBSCRIPTION_PROBES
        ):
            yield Fault(each["method"], "was sent outside any subscription")


@modern_rule(
    "subscriptions/filter",
    ERROR,
    "basic/patterns/subscriptions",
    fix="Send, and acknowledge, only the kinds that the client asked for.",
)
def subscription_filter(facts: Facts) -> Faults:
    """Only the kinds of notification that were asked for arrive."""
    for name, notifications in _subscription_notifications(facts).items():
        for each in notifications:
            honoured = as_object(dig(each, "params", "notifications"))
            kinds = [_FILTERS[each["method"]]] if each["method"] in _FILTERS else []
            kinds += [kind for kind in _FILTERS.values() if honoured.get(kind)]
            if _subscription(each) == name and set(kinds) - SUBSCRIPTION_PROBES[name].keys():
                yield Fault(each["method"], f"is for {', '.join(kinds)}, which was not asked for")
