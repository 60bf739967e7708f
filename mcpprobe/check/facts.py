"""All that was seen of a server under one revision. Rules are plain functions of this."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from mcpprobe.check.sdks import Sdk, recognise
from mcpprobe.model.problem import Cause, Problem
from mcpprobe.model.spec import META_SERVER_INFO, ListKind
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, as_text, dig
from mcpprobe.wire.shapes import Mismatch

if TYPE_CHECKING:
    from mcpprobe.connect.http.raw_requests import PlainResponse

UNKNOWN_VERSION = "1900-01-01"
FUTURE_VERSION = "2099-01-01"
"""For the modern revision, where a server may take any past date for a legacy one."""
_OF_HTTP = (
    Cause.HTTP_STATUS,
    Cause.AUTH_REQUIRED,
    Cause.FORBIDDEN,
    Cause.SESSION_LOST,
    Cause.CONNECTION_FAILED,
)
BUSY_STATUSES = (408, 429, 502, 503, 504)
"""These tell of load, or of a gateway, and not of the server's MCP."""


class NotRun(Exception):
    """The evidence that a rule needs is missing. The argument says why."""


class NotApplicable(Exception):
    """The server has nothing that a rule is about."""


@dataclass(frozen=True)
class Reply:
    """What came of one request: a result, a problem, or silence."""

    result: JsonObject | None = None
    problem: Problem | None = None

    @property
    def evidence(self) -> JsonObject:
        return self.problem.evidence if self.problem else {}

    @property
    def code(self) -> int | None:
        return self.evidence.get("code")

    @property
    def is_silence(self) -> bool:
        return self.result is None and (not self.problem or self.problem.cause is Cause.TIMEOUT)

    @property
    def is_death(self) -> bool:
        return self.problem is not None and self.problem.cause is Cause.SERVER_EXITED

    @property
    def is_bare_status(self) -> bool:
        """The server itself answered, with an HTTP error in place of JSON-RPC."""
        is_status = self.problem is not None and self.problem.cause is Cause.HTTP_STATUS
        return is_status and self.code is None and self.evidence.get("status") not in BUSY_STATUSES

    @property
    def is_http_refusal(self) -> bool:
        """A rate limit, a missing scope or a cut connection says nothing of the server's MCP."""
        is_of_http = self.problem is not None and self.problem.cause in _OF_HTTP
        return is_of_http and self.code is None and not self.is_bare_status

    def __str__(self) -> str:
        if self.result is not None:
            return "a successful result"
        if self.code is not None:
            said = " ".join(self.evidence["message"].split())
            return f"error {self.code} ({words.clip(said, 60)})"
        if self.is_bare_status:
            return f"status {self.evidence.get('status')} with no JSON-RPC error"
        if self.problem is None or self.is_silence:
            return "no reply"
        if self.is_death:
            return "no reply (the server exited)"
        return self.problem.message.partition("\n")[0]


@dataclass
class Listing:
    kind: ListKind
    pages: list[JsonObject] = field(default_factory=list)
    failure: Reply | None = None

    @property
    def items(self) -> list[Json]:
        return [item for page in self.pages for item in as_list(page.get(self.kind.key))]

    @property
    def names(self) -> list[str]:
        return [as_text(dig(item, self.kind.identity)) for item in self.items]


class Heard(NamedTuple):
    """A message from the server."""

    body: JsonObject
    reply_to: str | None
    """For a reply, the method of its request."""
    is_early: bool
    """Whether it came before `notifications/initialized` was sent."""
    connection: int
    is_provoked: bool = False
    """Whether it came of a request that was wrong on purpose."""


@dataclass
class Facts:
    revision: str
    transport: str
    greeting: Reply
    is_deep: bool = False
    url: str = ""
    is_loopback: bool = False
    server_name: str = ""
    """What a host would call it, which goes into the prefix of its tools."""
    legacy_greeting: Reply | None = None
    """Under the modern revision: what came of `initialize`."""
    after_discovery: Reply | None = None
    """Under a legacy revision: what came of `initialize` behind a `server/discover`."""
    is_usable: bool = True
    """False if no request could be made after the greeting."""
    messages: list[Heard] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    listings: dict[ListKind, Listing] = field(default_factory=dict)
    second_listings: dict[str, Listing] = field(default_factory=dict)
    replies: dict[str, Reply] = field(default_factory=dict)
    responses: dict[str, "PlainResponse | None"] = field(default_factory=dict)
    aftermath: dict[str, list[JsonObject]] = field(default_factory=dict)
    """What the server sent after each probe that is not a request with one reply."""
    heard_before_handlers: int = 0
    """How many of the messages came before the probes of `--deep`."""
    outlived_stdin: list[bool] = field(default_factory=list)
    """For each process that was still answering when its stdin closed."""
    seconds_to_start: float = 0
    sdk: Sdk | None = None
    token_budget: int | None = None
    wrong_types: list[tuple[str, str, Mismatch]] | None = None
    """Worked out on first use: the rule that reports each, its place, and the mismatch."""

    @property
    def capabilities(self) -> JsonObject:
        return as_object(dig(self.greeting.result, "capabilities"))

    @property
    def server_info(self) -> Json:
        result = self.greeting.result
        return dig(result, "serverInfo") or dig(result, "_meta", META_SERVER_INFO)

    @property
    def speaks_legacy(self) -> bool:
        return self.legacy_greeting is not None and self.legacy_greeting.result is not None

    def declares(self, capability: str) -> bool:
        return self.capabilities.get(capability) is not None

    def reply(self, probe: str) -> Reply:
        """What the server made of a probe. A reply that could not be read is another rule's."""
        reply = self.replies.get(probe)
        if reply is None:
            raise NotRun("the test request could not be sent")
        is_clear = reply.is_silence or reply.is_death or reply.is_bare_status
        if reply.problem and reply.code is None and not is_clear:
            raise NotRun(f"the test request failed with {reply.problem.cause.id}")
        return reply

    def response(self, probe: str) -> "PlainResponse":
        response = self.responses.get(probe)
        if response is None:
            raise NotRun("the test request got no response")
        if response.status in BUSY_STATUSES:
            raise NotRun(f"the test request got status {response.status}")
        return response

    def listing(self, kind: ListKind) -> Listing:
        listing = self.listings.get(kind)
        if listing is None or (
            listing.failure and self.declares(kind.capability) and not listing.items
        ):
            raise NotRun(f"{kind.method} failed")
        return listing

    def signs_of_sdks(self) -> Iterator[Sdk]:
        for probe, reply in self.replies.items():
            yield from recognise(probe, reply.result or reply.evidence)

    def results(self) -> Iterator[tuple[str, JsonObject]]:
        """Of valid requests. A result for a wrong one is the fault of one rule, not of many."""
        for message in self.messages:
            is_ordinary = message.reply_to and not message.is_provoked
            if is_ordinary and isinstance(message.body.get("result"), dict):
                yield str(message.reply_to), message.body["result"]

    def errors(self) -> Iterator[tuple[str, JsonObject]]:
        for message in self.messages:
            if isinstance(error := message.body.get("error"), dict):
                yield message.reply_to or "no request", error

    def requests(self) -> Iterator[Heard]:
        return (each for each in self.messages if "method" in each.body and "id" in each.body)

    def notifications(self, *methods: str) -> Iterator[JsonObject]:
        for body, *_ in self.messages:
            is_notification = isinstance(body.get("method"), str) and "id" not in body
            if is_notification and (not methods or body["method"] in methods):
                yield body

    def problems_of(self, *causes: Cause) -> Iterator[Problem]:
        return (problem for problem in self.problems if problem.cause in causes)
