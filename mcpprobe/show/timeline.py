"""The events that the analyzer finds in a recording, and that `show` prints in order."""

from enum import Enum, auto
from typing import NamedTuple

from mcpprobe.model.problem import Problem
from mcpprobe.text.jsontext import Json, as_text, dig
from mcpprobe.wire.conversation import Exchange, Message, Side
from mcpprobe.wire.frames import Frame


class PeerIdentity(NamedTuple):
    """The name, revision and capabilities that the client or the server declares."""

    side: Side
    info: Json
    revision: Json
    capabilities: Json


class ExchangeStatus(Enum):
    ANSWERED = "answered"
    FAILED = "failed"
    CANCELLED = "cancelled"
    UNANSWERED = "unanswered"
    OPEN = "open"
    """The recording ends while the connection goes on, so a reply may still come."""
    UNKNOWN = "unknown"
    """Its reply may be among the lines that the recording lacks."""


class ExchangeEnd(NamedTuple):
    exchange: Exchange
    status: ExchangeStatus


class ReportPolicy(Enum):
    """Whether and when a problem is shown."""

    REPORT = auto()
    REPORT_AFTER_PROBE = auto()
    """A timeout is held back briefly, because a probe that follows may find its cause."""
    REPORT_UNLESS_RETRIED = auto()
    """A refusal is held back, and is dropped if the client tries again and succeeds."""
    NOTE_UNLESS_RETRIED = auto()
    """An expected refusal is held back too, but is at most a note and never fails `show`."""
    IGNORE = auto()


class ProblemEvent(NamedTuple):
    """A problem at its place in a recording, with the side that caused it."""

    problem: Problem
    side: Side = Side.SERVER
    request: Exchange | None = None
    policy: ReportPolicy = ReportPolicy.REPORT


class Gap(NamedTuple):
    """A place where the recording is known to lack something."""

    reason: str
    message: str


TimelineEvent = Frame | PeerIdentity | Message | ExchangeEnd | ProblemEvent | Gap


class TimelineEntry(NamedTuple):
    connection: str
    at: float
    event: TimelineEvent

    @property
    def request(self) -> Exchange | None:
        match self.event:
            case Message(opens=request) | ExchangeEnd(request) | ProblemEvent(request=request):
                return request
        return None

    @property
    def method(self) -> str:
        match self.event:
            case Message(body=body, reply_to=reply_to):
                return as_text(body.get("method")) or reply_to or ""
            case ProblemEvent(problem, request=None):
                return problem.phase or ""
        return self.request.method if self.request else ""

    @property
    def tool(self) -> str:
        is_call = (request := self.request) and request.method == "tools/call"
        return as_text(dig(request.params, "name")) if request and is_call else ""

    @property
    def is_problem(self) -> bool:
        event = self.event
        note = ReportPolicy.NOTE_UNLESS_RETRIED
        return isinstance(event, ProblemEvent) and event.policy is not note
