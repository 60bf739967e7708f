"""What a Conversation finds wrong, as types with their evidence. `diagnose` adds the words."""

from enum import StrEnum
from typing import NamedTuple

from mcpprobe.model.problem import Cause
from mcpprobe.text.jsontext import Json, JsonObject
from mcpprobe.wire.http_parts import HttpResponse


class Noise(NamedTuple):
    """Lines on stdout that are not messages."""

    lines: int
    first: str


class NotUtf8(NamedTuple):
    before: bytes
    bad: bytes
    after: bytes
    offset: int


class RepeatedKeys(NamedTuple):
    keys: list[str]


class DeepMessage(NamedTuple):
    limit: int


class LargeMessage(NamedTuple):
    limit: int
    start: bytes


class Misframed(NamedTuple):
    """A reply that does not have one line to itself."""

    cause: Cause
    before: str
    body: str
    after: str


class Utf16(NamedTuple):
    start: bytes


class Unreadable(NamedTuple):
    """A reply with a line or a body to itself, which is not JSON or lacks `jsonrpc`."""

    text: str


class WrongId(NamedTuple):
    sent: Json
    reply: JsonObject


class IdRetyped(NamedTuple):
    sent: Json
    received: Json


class NotificationAnswered(NamedTuple):
    method: str | None
    """None if the server answered something that was not a message."""
    reply: JsonObject


class InvalidReply(NamedTuple):
    reply: JsonObject
    member: str | None
    how: str


class InvalidRequest(NamedTuple):
    request: JsonObject
    how: str


class RpcError(NamedTuple):
    error: JsonObject
    stderr: bytes = b""


class Echoed(NamedTuple):
    """The server echoes its input: it sent our request back, and then our refusal of that."""

    method: str


class Cancelled(NamedTuple):
    """The sender of the request cancelled it."""

    seconds: float


class NotStarted(NamedTuple):
    errno: int
    strerror: str


class ProcessOutput(NamedTuple):
    """A process's stderr during a request and, until its first reply, the start of its stdout."""

    stderr: bytes
    stdout: bytes
    any_reply: bool


class Exited(NamedTuple):
    status: int
    awaited: str | None
    output: ProcessOutput


class ClosedStdout(NamedTuple):
    output: ProcessOutput


class PingOutcome(StrEnum):
    """What became of a ping that was sent after a timeout."""

    ANSWERED = "answered"
    READ = "read"
    UNREAD = "unread"
    UNANSWERED = "unanswered"
    """The platform does not tell whether it was read."""


class TimeoutFindings(NamedTuple):
    """What probing a process after a timeout has shown. The defaults mean that nothing is known."""

    ping: str | None = None
    unread: int = 0
    """Bytes that already waited on its stdin when the request was given up on."""
    child: str | None = None
    """A program that the server started after the handshake, and that shares its stdin."""
    non_ascii: bool = False
    """The request has text beyond ASCII, and no ping with the same characters was answered."""
    late: bool = False
    """The reply to the request came during the probing."""


class SilentProcess(NamedTuple):
    seconds: float
    unfinished: bytes
    output: ProcessOutput
    findings: TimeoutFindings = TimeoutFindings()


class SilentEndpoint(NamedTuple):
    seconds: float
    latest: HttpResponse | None
    events: int


class Unreachable(NamedTuple):
    url: str
    facts: JsonObject


class Refused(NamedTuple):
    response: HttpResponse
    is_sse: bool


class SignInLapsed(NamedTuple):
    refusal: HttpResponse | None
    said: str


class Redirected(NamedTuple):
    response: HttpResponse
    is_foreign: bool
    drops_post: bool
    is_endless: bool


class NonMcpBody(NamedTuple):
    """A response with a successful status that an MCP client cannot use."""

    response: HttpResponse


class NonMcpEvent(NamedTuple):
    """An event whose data is not JSON-RPC."""

    data: str


class EndpointEvent(NamedTuple):
    """An endpoint event that names another origin, or that only the SSE transport may send."""

    url: str
    is_sse: bool


class StreamEnded(NamedTuple):
    is_sse: bool
    has_endpoint: bool
    response: HttpResponse | None = None


Flaw = (
    Noise | NotUtf8 | RepeatedKeys | DeepMessage | LargeMessage | Misframed | Utf16 | Unreadable
    | WrongId | IdRetyped | NotificationAnswered | InvalidReply | InvalidRequest
    | RpcError | Echoed | Cancelled
    | NotStarted | Exited | ClosedStdout | SilentProcess
    | SilentEndpoint | Unreachable | Refused | SignInLapsed | Redirected
    | NonMcpBody | NonMcpEvent | EndpointEvent | StreamEnded
)  # fmt: skip
