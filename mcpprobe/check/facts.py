"""What was observed of a server under one revision. Each rule is a function of these facts."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from mcpprobe.check.sdk_detection import Sdk, recognise
from mcpprobe.hosts.known_hosts import ALL_HOSTS
from mcpprobe.hosts.refusals import ToolRefusal, refusals
from mcpprobe.model.problem import Cause, ErrorReply, Problem
from mcpprobe.model.spec import META_SERVER_INFO, TOOLS, Handshake, ListKind
from mcpprobe.text import jsontext, words
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, as_text, dig
from mcpprobe.wire.shapes import Mismatch

if TYPE_CHECKING:
    from mcpprobe.connect.http.raw_requests import RawResponse

UNKNOWN_VERSION = "1900-01-01"
FUTURE_VERSION = "2099-01-01"
"""The made-up version for 2026-07-28. A server might take a past date for an old revision."""
_HTTP_CAUSES = (
    Cause.HTTP_STATUS,
    Cause.AUTH_REQUIRED,
    Cause.FORBIDDEN,
    Cause.SESSION_LOST,
    Cause.CONNECTION_FAILED,
)
BUSY_STATUSES = (408, 429, 502, 503, 504)
"""These statuses come from overload or from a gateway, so they say nothing about conformance."""


class NotRun(Exception):
    """The evidence that a rule needs is missing. The argument says why."""


class NotApplicable(Exception):
    """The server has nothing that a rule is about."""


@dataclass(frozen=True)
class Reply:
    """The outcome of one request. It has neither a result nor a problem if we gave up waiting."""

    result: JsonObject | None = None
    problem: Problem | None = None

    @property
    def error(self) -> ErrorReply | None:
        return self.problem.error if self.problem else None

    @property
    def code(self) -> int | None:
        return self.problem.code if self.problem else None

    @property
    def http_status(self) -> int | None:
        """The status that came with a failure."""
        return self.problem.http_status if self.problem else None

    @property
    def is_unanswered(self) -> bool:
        return self.result is None and (not self.problem or self.problem.cause is Cause.TIMEOUT)

    @property
    def server_exited(self) -> bool:
        return self.problem is not None and self.problem.cause is Cause.SERVER_EXITED

    @property
    def is_bare_status(self) -> bool:
        """Whether the server itself answered with an HTTP error, and no JSON-RPC message."""
        is_status = self.problem is not None and self.problem.cause is Cause.HTTP_STATUS
        return is_status and self.code is None and self.http_status not in BUSY_STATUSES

    @property
    def is_http_refusal(self) -> bool:
        """Whether HTTP failed before MCP was reached, as with a rate limit or a lost connection."""
        is_of_http = self.problem is not None and self.problem.cause in _HTTP_CAUSES
        return is_of_http and self.code is None and not self.is_bare_status

    def __str__(self) -> str:
        if self.result is not None:
            return "a successful result"
        if self.error:
            said = " ".join(self.error.message.split())
            return f"error {self.code} ({words.clip(said, 60)})"
        if self.is_bare_status:
            return f"status {self.http_status} with no JSON-RPC error"
        if self.problem is None or self.is_unanswered:
            return "no reply"
        if self.server_exited:
            return "no reply (the server exited)"
        return self.problem.message.partition("\n")[0]


@dataclass
class Listing:
    """The pages of one list, and the reply that cut it short if there was one."""

    kind: ListKind
    pages: list[JsonObject] = field(default_factory=list)
    failure: Reply | None = None

    @property
    def items(self) -> list[Json]:
        return [item for page in self.pages for item in as_list(page.get(self.kind.key))]

    @property
    def names(self) -> list[str]:
        return [as_text(dig(item, self.kind.identity)) for item in self.items]


@dataclass
class AppFacts:
    """What a client that declares MCP Apps was given. The dictionaries are keyed by URI."""

    tools: Listing
    resources: dict[str, Json] = field(default_factory=dict)
    reads: dict[str, Reply] = field(default_factory=dict)


class TranscriptEntry(NamedTuple):
    """A message from the server."""

    body: JsonObject
    reply_to: str | None
    """If the message is a reply, this is the method of its request."""
    is_before_initialized: bool
    """Whether it came before `notifications/initialized` was sent."""
    connection: int
    """The number of the connection that it came on. An id is unique only within one."""
    follows_invalid_request: bool = False
    """Whether it followed a request that was invalid on purpose."""


class Shutdown(Enum):
    """What a process did once its stdin was closed."""

    EXITED = auto()
    RAN_ON = auto()
    HELD_UP = auto()
    """It had to be stopped, but the machine had kept it from running for some of its time."""


class WrongType(NamedTuple):
    """A member of a result that does not have the type which the revision gives it."""

    rule_id: str
    where: str
    mismatch: Mismatch


@dataclass
class Facts:
    """The observations under one revision. The dictionaries of probes are keyed by their names."""

    revision: str
    transport: str
    handshake_reply: Reply
    is_deep: bool = False
    url: str = ""
    is_loopback: bool = False
    server_name: str = ""
    """The name that a host would give the server, and put before the names of its tools."""
    initialize_reply: Reply | None = None
    """The reply to `initialize`. Only the facts of the modern revision have it."""
    initialize_after_discover: Reply | None = None
    """The reply to an `initialize` sent after `server/discover`. Only legacy facts have it."""
    is_usable: bool = True
    """This is false if the handshake failed, so that no further request could be made."""
    messages: list[TranscriptEntry] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    listings: dict[ListKind, Listing] = field(default_factory=dict)
    second_listings: dict[str, Listing] = field(default_factory=dict)
    replies: dict[str, Reply] = field(default_factory=dict)
    subjects: dict[str, str] = field(default_factory=dict)
    """The listed prompt or resource that a probe asked for."""
    version_replies: dict[str, Reply] = field(default_factory=dict)
    """The reply to `initialize` for each protocol version that was asked for."""
    responses: dict[str, "RawResponse | None"] = field(default_factory=dict)
    messages_after: dict[str, list[JsonObject]] = field(default_factory=dict)
    """What the server sent after each probe that is not a request with one reply."""
    message_count_before_deep: int = 0
    """How many of the messages came before the probes of `--deep`."""
    shutdowns: list[Shutdown] = field(default_factory=list)
    """How each process ended, counting only those that were healthy when their stdin closed."""
    apps: AppFacts | None = None
    seconds_to_start: float = 0
    sdk: Sdk | None = None
    token_budget: int | None = None
    wrong_types: list[WrongType] | None = None
    """A cache that `rules.common.wrong_types` fills, since several rules need it."""

    @property
    def handshake(self) -> Handshake:
        return Handshake(self.revision, self.handshake_reply.result or {}, self.seconds_to_start)

    @property
    def server_info(self) -> Json:
        result = self.handshake_reply.result
        return dig(result, "serverInfo") or dig(result, "_meta", META_SERVER_INFO)

    @property
    def speaks_legacy(self) -> bool:
        return self.initialize_reply is not None and self.initialize_reply.result is not None

    @cached_property
    def host_refusals(self) -> list[tuple[str, ToolRefusal]]:
        """What each host refuses in the tools, with the name of the host."""
        pages = self.listing(TOOLS).pages
        instructions = as_text(dig(self.handshake_reply.result, "instructions"))
        return [
            (host.name, refusal)
            for host in ALL_HOSTS
            for refusal in refusals(host, pages, self.server_name, self.revision, instructions)
        ]

    def reply(self, probe: str) -> Reply:
        """Return the reply to a probe, or raise NotRun if there is none that can be judged."""
        return _judgeable(self.replies.get(probe))

    def version_reply(self, version: str) -> Reply:
        return _judgeable(self.version_replies.get(version))

    def response(self, probe: str) -> "RawResponse":
        response = self.responses.get(probe)
        if response is None:
            raise NotRun("the test request got no response")
        if response.status in BUSY_STATUSES:
            raise NotRun(f"the test request got status {response.status}")
        return response

    def listing(self, kind: ListKind) -> Listing:
        listing = self.listings.get(kind)
        if listing is None or (
            listing.failure and self.handshake.declares(kind.capability) and not listing.items
        ):
            raise NotRun(f"{kind.method} failed")
        return listing

    def oauth_metadata(self, *probes: str) -> JsonObject | None:
        """Return the first response that is OAuth metadata, and not a page served for any path."""
        for response in filter(None, map(self.responses.get, probes)):
            try:
                document = as_object(jsontext.parse(response.body.decode()))
            except ValueError:
                continue
            is_metadata = {"resource", "authorization_servers", "issuer"} & document.keys()
            is_named = response is self.responses.get("named metadata")
            if response.status == 200 and (is_metadata or is_named):
                return document
        return None

    def recognised_sdks(self) -> Iterator[Sdk]:
        for probe, reply in self.replies.items():
            yield from recognise(probe, reply.result, reply.problem)

    def results(self) -> Iterator[tuple[str, JsonObject]]:
        """Yield the method and the result of each valid request.

        A result for an invalid request breaks one rule, and is kept from the others.
        """
        for message in self.messages:
            is_ordinary = message.reply_to and not message.follows_invalid_request
            if is_ordinary and isinstance(message.body.get("result"), dict):
                yield str(message.reply_to), message.body["result"]

    def errors(self) -> Iterator[tuple[str, JsonObject]]:
        for message in self.messages:
            if isinstance(error := message.body.get("error"), dict):
                yield message.reply_to or "no request", error

    def requests(self) -> Iterator[TranscriptEntry]:
        return (each for each in self.messages if "method" in each.body and "id" in each.body)

    def notifications(self, *methods: str) -> Iterator[JsonObject]:
        for body, *_ in self.messages:
            is_notification = isinstance(body.get("method"), str) and "id" not in body
            if is_notification and (not methods or body["method"] in methods):
                yield body

    def problems_of(self, *causes: Cause) -> Iterator[Problem]:
        return (problem for problem in self.problems if problem.cause in causes)


def _judgeable(reply: Reply | None) -> Reply:
    """Return the reply, or raise NotRun if it is missing or unreadable. Other rules report that."""
    if reply is None:
        raise NotRun("the test request could not be sent")
    is_clear = reply.is_unanswered or reply.server_exited or reply.is_bare_status
    if reply.problem and reply.code is None and not is_clear:
        raise NotRun(f"the test request failed with {reply.problem.cause.id}")
    return reply
