"""Decides which of the problems in a recording are shown.

A live command fails on any request that fails, but hosts put up with many such failures. The
two tables here list those. The first row that applies gives a problem its `ReportPolicy`, and a
problem that fits no row is reported. `ProblemQueue` then carries out the policies.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from mcpprobe.model.problem import Cause, Problem, Reason
from mcpprobe.model.spec import HANDSHAKES, LIST_KIND_BY_METHOD, TOOLS, ErrorCode
from mcpprobe.show.client_checks import ClientChecks
from mcpprobe.show.server_checks import MIN_TIMEOUT_SECONDS, ServerChecks
from mcpprobe.show.timeline import (
    ExchangeEnd,
    PeerIdentity,
    ProblemEvent,
    ReportPolicy,
    TimelineEntry,
)
from mcpprobe.text.jsontext import as_text, dig
from mcpprobe.wire import flaws
from mcpprobe.wire.conversation import Exchange, Side, id_key
from mcpprobe.wire.flaws import SilentEndpoint, SilentProcess
from mcpprobe.wire.frames import Frame, FrameKind, decode_for_display

_LONG_LIVED_METHODS = ("subscriptions/listen", "tasks/result")
_SECONDS_HELD = 5
_REPORTED_ONCE_PER_CONNECTION = (
    Cause.ID_TYPE_CHANGED,
    Cause.HOST_EARLY_REQUEST,
    Cause.HOST_ENDED_SESSION,
    Cause.REDIRECTED,
)


@dataclass
class ConnectionFacts:
    """What the frames of one connection have shown so far."""

    first_frame: Frame
    server_checks: ServerChecks
    client_checks: ClientChecks
    is_other_http: bool = False
    """Whether this is HTTP that has carried no MCP so far, such as a sign-in."""
    client: PeerIdentity | None = None
    client_has_left: bool = False
    server_awaits_answer: bool = False
    """Whether the client still owed the server an answer when it gave up."""
    cancelled_ids: set[str] = field(default_factory=set)
    timed_out: Exchange | None = None
    """The latest request that the client is known to have dropped because of a timeout."""

    open_at_a_gap: dict[int, Exchange] = field(default_factory=dict)
    """The requests whose reply may be among the lines that the file lacks, by their `id()`."""
    has_gap: bool = False

    def may_have_lost_reply(self, request: Exchange) -> bool:
        """Whether the request seems to have no reply only because the file lacks lines."""
        outcome = request.outcome
        if isinstance(outcome, flaws.WrongId):
            return self.has_gap
        if id(request) not in self.open_at_a_gap:
            return False
        match outcome:
            case flaws.Exited(status):
                return status == 0
            case flaws.Misframed(cause):
                return cause is Cause.MISSING_NEWLINE
            case flaws.NonMcpBody(response):
                return not response.body
        return outcome is None or isinstance(
            outcome, flaws.Cancelled | flaws.StreamEnded | flaws.ClosedStdout
        )

    @property
    def server(self) -> str:
        """What tells this connection's server from the others in the file."""
        if self.is_http:
            return as_text(self.first_frame.detail["url"]).partition("?")[0].rstrip("/")
        return decode_for_display(self.first_frame.data)

    @property
    def is_http(self) -> bool:
        return self.first_frame.kind is FrameKind.HTTP_REQUEST

    @property
    def client_is_mcpprobe(self) -> bool:
        return bool(dig(self.client and self.client.info, "name") == "mcpprobe")


class _RequestProblem(NamedTuple):
    """A problem with one request of the client's. Its properties are the table's conditions."""

    problem: Problem
    request: Exchange
    connection: ConnectionFacts

    @property
    def was_refused(self) -> bool:
        return isinstance(self.request.outcome, flaws.RpcError | flaws.Refused)

    @property
    def got_no_reply(self) -> bool:
        return isinstance(self.request.outcome, flaws.Cancelled)

    @property
    def needs_sign_in(self) -> bool:
        outcome = self.request.outcome
        return isinstance(outcome, flaws.Refused) and outcome.response.is_challenge

    @property
    def was_invalid(self) -> bool:
        return id_key(self.request.id) in self.connection.client_checks.invalid_request_ids

    @property
    def is_failed_discovery(self) -> bool:
        return self.request.method == "server/discover" and (self.was_refused or self.got_no_reply)

    @property
    def tried_undeclared_list(self) -> bool:
        kind = LIST_KIND_BY_METHOD.get(self.request.method)
        handshake, outcome = self.connection.server_checks.handshake, self.request.outcome
        if not kind or not handshake.result or handshake.declares(kind.capability):
            return False
        is_unknown_method = (
            isinstance(outcome, flaws.RpcError)
            and outcome.error["code"] == ErrorCode.METHOD_NOT_FOUND
        )
        # Every client needs the tools that it lists, and mcpprobe needs whatever it lists.
        is_needed = kind is TOOLS or self.connection.client_is_mcpprobe
        return is_unknown_method or not is_needed

    @property
    def timed_out(self) -> bool:
        """Whether the client gave up waiting, rather than changed its mind or is waiting still."""
        connection, flaw = self.connection, self.problem.flaw
        if self.request.method in _LONG_LIVED_METHODS:
            return False
        was_pinged = isinstance(flaw, SilentProcess) and flaw.findings.ping
        if self.request is connection.timed_out or was_pinged:
            return True
        if (
            not isinstance(flaw, SilentProcess | SilentEndpoint)
            or flaw.seconds < MIN_TIMEOUT_SECONDS
        ):
            return False
        if id_key(self.request.id) in connection.cancelled_ids:
            # Over HTTP, a cancellation is the only sign that mcpprobe leaves of a timeout.
            return connection.client_is_mcpprobe and connection.is_http
        return connection.client_has_left

    @property
    def client_stopped_server(self) -> bool:
        server = self.connection.server_checks
        has_ended = isinstance(self.request.outcome, flaws.Exited | flaws.ClosedStdout)
        if not has_ended or server.closed_stdout_first:
            return False
        flaw = server.conversation.ended and server.conversation.ended.flaw
        ended_cleanly = not isinstance(flaw, flaws.Exited) or flaw.status == 0
        return server.was_signalled or (
            self.connection.client_has_left and ended_cleanly and server.conversation.any_reply
        )


_REQUEST_RULES: tuple[tuple[ReportPolicy, Callable[[_RequestProblem], bool]], ...] = (
    # Nothing follows from a reply that the file may lack.
    (ReportPolicy.IGNORE, lambda it: it.connection.may_have_lost_reply(it.request)),
    # A host signs in when it is asked to, and renews a token that has expired.
    (ReportPolicy.REPORT_UNLESS_RETRIED, lambda it: it.needs_sign_in),
    # The client caused these, and its own fault is reported instead.
    (ReportPolicy.IGNORE, lambda it: it.was_refused and it.was_invalid),
    (ReportPolicy.IGNORE, lambda it: it.got_no_reply and it.connection.server_awaits_answer),
    # Hosts do these in the ordinary course of a session.
    (
        ReportPolicy.IGNORE,
        lambda it: (it.was_refused or it.got_no_reply) and it.tried_undeclared_list,
    ),
    (ReportPolicy.IGNORE, lambda it: it.got_no_reply and not it.timed_out),
    (ReportPolicy.IGNORE, lambda it: it.client_stopped_server),
    # Hosts fall back from `server/discover` to `initialize`, but mcpprobe may have required it.
    (
        ReportPolicy.REPORT_UNLESS_RETRIED,
        lambda it: it.is_failed_discovery and it.connection.client_is_mcpprobe,
    ),
    (ReportPolicy.NOTE_UNLESS_RETRIED, lambda it: it.is_failed_discovery),
    # Any other request without a reply has timed out.
    (ReportPolicy.REPORT_AFTER_PROBE, lambda it: it.got_no_reply),
    # A host may start a new session, or try the handshake in another way.
    (ReportPolicy.REPORT_UNLESS_RETRIED, lambda it: it.problem.cause is Cause.SESSION_LOST),
    (
        ReportPolicy.REPORT_UNLESS_RETRIED,
        lambda it: it.was_refused and it.request.method in HANDSHAKES,
    ),
)

_CONNECTION_RULES: tuple[tuple[ReportPolicy, Callable[[Problem, ConnectionFacts], bool]], ...] = (
    # A reply seems to match no request if the file lacks the request.
    (
        ReportPolicy.IGNORE,
        lambda problem, connection: (
            problem.cause in (Cause.WRONG_ID, Cause.NOTIFICATION_ANSWERED) and connection.has_gap
        ),
    ),
    # A server is right to answer an unreadable line with an error.
    (
        ReportPolicy.IGNORE,
        lambda problem, connection: (
            problem.cause is Cause.NOTIFICATION_ANSWERED
            and connection.client_checks.saw_unreadable_line
        ),
    ),
    # A host that looks for a way to sign in tries addresses that need not exist.
    (ReportPolicy.IGNORE, lambda _, connection: connection.is_other_http),
    # A host signs in when it is asked to.
    (ReportPolicy.REPORT_UNLESS_RETRIED, lambda problem, _: problem.cause is Cause.AUTH_REQUIRED),
    # A host that cannot connect may try again, or try another transport.
    (ReportPolicy.REPORT_UNLESS_RETRIED, lambda problem, _: problem.phase == "connect"),
)


def policy_for(event: ProblemEvent, connection: ConnectionFacts) -> ReportPolicy:
    """Return the policy of the first rule that applies to the problem."""
    if event.request:
        subject = _RequestProblem(event.problem, event.request, connection)
        fitting = (policy for policy, applies in _REQUEST_RULES if applies(subject))
    else:
        fitting = (
            policy for policy, applies in _CONNECTION_RULES if applies(event.problem, connection)
        )
    return next(fitting, ReportPolicy.REPORT)


def _is_proxy_sign_in(entry: TimelineEntry) -> bool:
    event = entry.event
    return isinstance(event, ProblemEvent) and event.problem.reason is Reason.SIGN_IN_THROUGH_PROXY


class ProblemQueue:
    """Holds back the problems that later frames may explain or undo, and drops repeats.

    One queue serves all connections, because a client often retries on a new one.
    """

    def __init__(self) -> None:
        self._timeouts: dict[int, TimelineEntry] = {}
        """Held timeouts by the `id()` of their request, so that a better diagnosis replaces the
        first.
        """
        self._refusals: dict[str, list[TimelineEntry]] = defaultdict(list)
        """Held refusals by server, since one server's success says nothing of another."""
        self._reported: set[int] = set()

    def admit(self, entry: TimelineEntry, server: str) -> bool:
        """Return whether the entry is shown now. If not, it is held back or dropped."""
        match entry.event:
            case ExchangeEnd(exchange) if exchange.asker is Side.CLIENT and exchange.result:
                self._drop_refusals_retried_by(exchange, server)
            case ProblemEvent(policy=ReportPolicy.REPORT) as event:
                return self._is_first_report(entry.connection, event)
            case ProblemEvent(policy=ReportPolicy.REPORT_AFTER_PROBE):
                self._timeouts[id(entry.request)] = entry
                return False
            case ProblemEvent():
                self._hold_refusal(entry, server)
                return False
        return True

    def release_timeouts(self, now: float) -> Iterator[TimelineEntry]:
        while self._timeouts:
            oldest = next(iter(self._timeouts))
            if not self._timeouts[oldest].at < now - _SECONDS_HELD:
                return
            yield self._timeouts.pop(oldest)

    def release_all(self, now: float) -> Iterator[TimelineEntry]:
        """Yield the timeouts and the refusals that have been held for long enough."""
        yield from self.release_timeouts(now)
        cutoff = now - _SECONDS_HELD
        for refusals in self._refusals.values():
            yield from (each for each in refusals if each.at < cutoff)
            refusals[:] = [each for each in refusals if each.at >= cutoff]

    def _hold_refusal(self, entry: TimelineEntry, server: str) -> None:
        refusals = self._refusals[server]
        if _is_proxy_sign_in(entry) and any(map(_is_proxy_sign_in, refusals)):
            return
        # When `initialize` was refused, a fallback that fails too adds nothing.
        previous_method = refusals[-1].method if refusals else None
        if (previous_method, entry.method) != ("initialize", "server/discover"):
            refusals.append(entry)

    def _drop_refusals_retried_by(self, success: Exchange, server: str) -> None:
        """Drop the server's refusals of the method that succeeded, or all after a handshake."""
        refusals = self._refusals.pop(server, [])
        if refusals and success.method not in HANDSHAKES:
            self._refusals[server] = [each for each in refusals if each.method != success.method]

    def _is_first_report(self, connection: str, event: ProblemEvent) -> bool:
        problem = event.problem
        if problem.cause in _REPORTED_ONCE_PER_CONNECTION:
            fingerprint = hash((connection, problem.cause))
        elif problem.is_error:
            return True
        else:
            tool = dig(event.request and event.request.params, "name")
            fingerprint = hash((connection, problem.message, as_text(tool)))
        is_first = fingerprint not in self._reported
        self._reported.add(fingerprint)
        return is_first
