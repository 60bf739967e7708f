"""What can go wrong, and the exit status that each cause leads to."""

from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum, StrEnum, auto
from typing import NamedTuple

from mcpprobe.text.jsontext import Json, JsonObject


class ExitStatus(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    UNREACHABLE = 3
    PROTOCOL = 4
    TIMEOUT = 5
    AUTHORIZATION = 6
    BUG = 70
    HUNG_UP = 129
    INTERRUPTED = 130
    STDOUT_CLOSED = 141
    TERMINATED = 143


class Cause(Enum):
    """A kind of fault. Causes with the status OK are only ever warnings."""

    USAGE = ExitStatus.USAGE, "bad usage"
    WRITE_FAILED = ExitStatus.FAILED, "the output could not be written"
    INPUT_REQUIRED = ExitStatus.USAGE, "the server asks a question"

    COMMAND_NOT_FOUND = ExitStatus.UNREACHABLE, "command not found"
    NOT_EXECUTABLE = ExitStatus.UNREACHABLE, "the command cannot be run"
    SERVER_EXITED = ExitStatus.UNREACHABLE, "the server exited"
    LATE_CRASH = ExitStatus.OK, "the server crashed after its reply"
    CHANGE_IGNORED = ExitStatus.OK, "a changed file did not restart the server"
    TIMEOUT = ExitStatus.TIMEOUT, "no answer in time"
    UNFLUSHED_STDOUT = ExitStatus.TIMEOUT, "the server does not flush its stdout"

    STDOUT_NOISE = ExitStatus.OK, "stdout holds more than messages"
    INVALID_UTF8 = ExitStatus.OK, "a message is not UTF-8"
    TEXT_BEFORE_MESSAGE = ExitStatus.PROTOCOL, "text before the server's reply"
    BYTE_ORDER_MARK = ExitStatus.PROTOCOL, "a byte-order mark before the server's reply"
    MULTILINE_JSON = ExitStatus.PROTOCOL, "the reply spans several lines"
    CONTENT_LENGTH_FRAMING = ExitStatus.PROTOCOL, "the reply has a Content-Length header"
    MISSING_NEWLINE = ExitStatus.PROTOCOL, "no newline ends the message"
    INVALID_JSON = ExitStatus.PROTOCOL, "the reply is not JSON"
    MESSAGE_TOO_LARGE = ExitStatus.PROTOCOL, "a message is too large"
    MESSAGE_TOO_DEEP = ExitStatus.PROTOCOL, "a message is nested too deeply"

    WRONG_ID = ExitStatus.PROTOCOL, "the reply has the wrong id"
    ID_TYPE_CHANGED = ExitStatus.OK, "the reply's id changed type"
    NOTIFICATION_ANSWERED = ExitStatus.OK, "the server answered a notification"
    DUPLICATE_KEY = ExitStatus.OK, "a key stands twice in one object"
    INVALID_REQUEST = ExitStatus.OK, "the server sent a malformed request"
    INVALID_MESSAGE = ExitStatus.PROTOCOL, "the reply is not valid JSON-RPC"
    INVALID_RESULT = ExitStatus.PROTOCOL, "the result does not fit the protocol"
    UNSUPPORTED_VERSION = ExitStatus.PROTOCOL, "no protocol version in common"
    VERSION_DIFFERS = ExitStatus.OK, "the server chose another protocol version"
    RPC_ERROR = ExitStatus.PROTOCOL, "the server answered with an error"
    CAPABILITY_UNDECLARED = ExitStatus.OK, "a capability is not declared"
    INVALID_DEFINITION = ExitStatus.OK, "a definition does not fit the protocol"
    LIST_UNSERVED = ExitStatus.OK, "a list is taken to be empty"
    CURSOR_LOOP = ExitStatus.PROTOCOL, "the list never ends"
    EMPTY_CURSOR = ExitStatus.OK, "the list ends with an empty cursor"
    OUTPUT_SCHEMA_MISMATCH = ExitStatus.OK, "the result does not fit the tool's output schema"
    RESULT_HAZARD = ExitStatus.OK, "hosts may trip on this result"
    TOOL_DROPPED = ExitStatus.OK, "the model does not get every tool"
    TOOL_CHANGED = ExitStatus.OK, "the model does not get the tools as they are written"
    CREDENTIAL_MASKED = ExitStatus.OK, "a credential is masked in the answer"
    SCHEMA_TOO_COSTLY = ExitStatus.OK, "the schema is too costly to check against"
    TOOL_ERROR = ExitStatus.OK, "the tool answered with an error"
    TEARDOWN_INCOMPLETE = ExitStatus.OK, "the teardown is incomplete"
    LOAD_LIMITED = ExitStatus.OK, "mcpprobe was the limit"

    CONNECTION_FAILED = ExitStatus.UNREACHABLE, "the connection failed"
    TLS_FAILED = ExitStatus.UNREACHABLE, "TLS failed"
    AUTH_REQUIRED = ExitStatus.AUTHORIZATION, "authorization is needed"
    FORBIDDEN = ExitStatus.AUTHORIZATION, "access was refused"
    HTTP_STATUS = ExitStatus.PROTOCOL, "the server answered with an HTTP error"
    NOT_MCP = ExitStatus.PROTOCOL, "the answer is not MCP"
    REDIRECT_REFUSED = ExitStatus.PROTOCOL, "a redirect was not followed"
    REDIRECTED = ExitStatus.OK, "the URL redirects"
    NO_STREAM = ExitStatus.OK, "the server has no stream for notifications"
    SESSION_LOST = ExitStatus.PROTOCOL, "the server lost the session"

    HOST_INVALID_MESSAGE = ExitStatus.FAILED, "the host sent a malformed message"
    HOST_EARLY_REQUEST = ExitStatus.FAILED, "the host did not finish the handshake first"
    HOST_UNDECLARED_REQUEST = ExitStatus.FAILED, "the host asked for what is not declared"
    HOST_REUSED_ID = ExitStatus.FAILED, "the host used an id twice"
    HOST_NO_ANSWER = ExitStatus.FAILED, "the host left a question unanswered"
    HOST_INVALID_ANSWER = ExitStatus.FAILED, "the host answered a question wrongly"
    HOST_INVALID_ARGUMENTS = ExitStatus.FAILED, "the host's arguments do not fit the schema"
    HOST_SECOND_GREETING = ExitStatus.FAILED, "the host began a second handshake"
    HOST_ENDED_SESSION = ExitStatus.FAILED, "the host went on with a session that had ended"

    CONFIG_INVALID = ExitStatus.USAGE, "a config file is not valid"
    VARIABLE_UNSET = ExitStatus.USAGE, "a placeholder has no value"
    AMBIGUOUS_SERVER = ExitStatus.USAGE, "the name has several definitions"
    HOST_ENVIRONMENT = ExitStatus.OK, "the entry depends on this shell"
    PLACEHOLDER_LEFT = ExitStatus.OK, "a placeholder is left in"
    LAUNCHER_OPTION = ExitStatus.OK, "the launcher lacks an option"
    LITERAL_CREDENTIAL = ExitStatus.OK, "a project's file holds a credential"
    UNPINNED_PACKAGE = ExitStatus.OK, "the package has no fixed version"
    SHARED_TOOL_NAME = ExitStatus.OK, "two servers offer one tool name"

    def __init__(self, status: ExitStatus, title: str) -> None:
        self.status = status
        self.title = title

    @property
    def id(self) -> str:
        """The name that users see and scripts match."""
        return self.name.lower().replace("_", "-")


class Reason(Enum):
    """Tells apart problems that share a cause but need different hints."""

    UNCLAIMED_QUESTION = Cause.INPUT_REQUIRED, "no caller can be told to be the one asked"
    UNDECLARED_QUESTION = Cause.INVALID_REQUEST, "the client lacks the capability"
    CRLF_SHEBANG = Cause.NOT_EXECUTABLE, "the #! line ends in a carriage return"
    NEVER_SERVED = Cause.SERVER_EXITED, "status 0, and nothing on stdout"
    NO_HEADERS = Cause.TIMEOUT, "no HTTP response began"
    NO_EVENT = Cause.TIMEOUT, "an event stream began, and stayed empty"
    HELD_BACK = Cause.TIMEOUT, "the reply came once stdin was closed, though others came at once"
    ECHO = Cause.NOT_MCP, "our own messages came back"
    NOT_A_NUMBER = Cause.INVALID_JSON, "NaN or Infinity"
    NEWEST_REFUSED = Cause.UNSUPPORTED_VERSION, "an error where an older revision was due"
    UNTYPED_INPUT = Cause.INVALID_DEFINITION, "an input schema with no type"
    NO_SUCH_HOST = Cause.CONNECTION_FAILED, "the name does not resolve"
    NOT_LISTENING = Cause.CONNECTION_FAILED, "the connection was refused"
    CREDENTIALS_REFUSED = Cause.AUTH_REQUIRED, "an Authorization header was given"
    NEW_TOKEN_REFUSED = Cause.AUTH_REQUIRED, "login has only just got the token"
    SIGN_IN_THROUGH_PROXY = Cause.AUTH_REQUIRED, "a client of record's proxy was offered OAuth"
    CANNOT_REGISTER = Cause.AUTH_REQUIRED, "there is no dynamic registration"
    SPEAKS_SSE = Cause.NOT_MCP, "an endpoint event in answer to a POST"
    MISLABELLED = Cause.NOT_MCP, "JSON-RPC under another content type"
    ENDLESS_REDIRECTS = Cause.REDIRECT_REFUSED, "too many redirects"
    FILE_ENCODING = Cause.CONFIG_INVALID, "not plain UTF-8"
    LOOSE_SYNTAX = Cause.CONFIG_INVALID, "comments or trailing commas"
    NOTHING_LOADED = Cause.CONFIG_INVALID, "one fault makes the host load no server"
    ENTRY_REFUSED = Cause.CONFIG_INVALID, "the host does not take the entry"
    KEY_IGNORED = Cause.CONFIG_INVALID, "the host does not read a key"
    REPEATED_KEY = Cause.CONFIG_INVALID, "a key stands twice"
    NO_TOOLS = Cause.LIST_UNSERVED, "the host gets nothing from the server"
    EXITS_WHEN_IDLE = Cause.LATE_CRASH, "the server ended while its stdin was open"
    PING_FAILED = Cause.RPC_ERROR, "the host's ping got no result"
    VARIABLE_WITHHELD = Cause.HOST_ENVIRONMENT, "a call lacks a variable that the shell has"
    ERROR_ONLY_LOGGED = Cause.RESULT_HAZARD, "an empty result, and an error on stderr"
    UNFLAGGED_FAILURE = Cause.RESULT_HAZARD, "the body reports a failure, with no isError"
    VALID_ARGUMENTS_REFUSED = Cause.TOOL_ERROR, "arguments that fit the schema are called invalid"
    SERVER_FAULT = Cause.RPC_ERROR, "an internal error on arguments that fit the schema"
    TASK_WANTED = Cause.RPC_ERROR, "the tool runs only as a task of a later revision"
    CAPABILITY_WANTED = Cause.TOOL_ERROR, "the tool needs what the client does not declare"
    BATCH_FILE = Cause.HOST_ENVIRONMENT, "the host may not start a batch file"

    def __init__(self, cause: Cause, _meaning: str) -> None:
        self.cause = cause


class Difference(Enum):
    """A way in which a host's launch or handshake differs from mcpprobe's own."""

    PATH = auto()
    FOLDER = auto()
    CAPABILITY = auto()
    DISCOVER = auto()
    REVISION = auto()


class Severity(StrEnum):
    ERROR = "error"
    """The command, the request or the host cannot go on."""
    WARNING = "warning"
    """Clients survive it, or it is only likely to stop them."""


class ErrorReply(NamedTuple):
    """The `error` member of a JSON-RPC reply."""

    code: int
    message: str
    data: Json = None

    @classmethod
    def read(cls, error: JsonObject) -> "ErrorReply":
        return cls(error["code"], error["message"], error.get("data"))

    def as_json(self) -> JsonObject:
        return {name: value for name, value in self._asdict().items() if value is not None}


@dataclass(frozen=True)
class Problem:
    cause: Cause
    message: str
    """What happened, in lines. Indented lines quote the evidence."""
    hint: str = ""
    phase: str | None = None
    """`launch`, `connect`, or the method whose reply was awaited."""
    evidence: JsonObject = field(default_factory=dict)
    """What `--json` shows and hints quote. Code decides on the typed fields below, not on this."""
    reason: Reason | None = None
    severity: Severity = Severity.ERROR
    flaw: object = None
    """The finding of the Conversation that this describes: one of the types in `wire.flaws`."""
    error: ErrorReply | None = None
    http_status: int | None = None
    other_revision: str | None = None
    """The revision that the server offers, having refused the one that was asked for."""
    difference: Difference | None = None
    """The difference from the host that an experiment has shown to cause the failure."""

    @property
    def code(self) -> int | None:
        return self.error.code if self.error else None

    @property
    def is_error(self) -> bool:
        return self.severity is Severity.ERROR

    def as_error(self) -> "Problem":
        return replace(self, severity=Severity.ERROR)

    def as_warning(self) -> "Problem":
        return replace(self, severity=Severity.WARNING)

    def adding(self, line: str, /, **evidence: Json) -> "Problem":
        return replace(self, message=f"{self.message}\n{line}", evidence=self.evidence | evidence)

    def during(self, phase: str) -> "Problem":
        return replace(self, phase=self.phase or phase)


class Failure(Exception):
    """A problem that ends the command, or one request of it."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.message)
        self.problem = problem

    @property
    def rpc_code(self) -> int | None:
        """The code of the JSON-RPC error behind this failure, if there is one."""
        return self.problem.code if self.problem.cause is Cause.RPC_ERROR else None


class WriteFailed(Failure):
    """Output could not be written. A usage error would wrongly say that no tool ran."""

    def __init__(self, where: str, error: OSError) -> None:
        message, hint = f"Cannot write {where}: {error.strerror}.", "Make room, or write elsewhere."
        super().__init__(Problem(Cause.WRITE_FAILED, message, hint, "output"))


class UsageError(Failure):
    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(Problem(Cause.USAGE, message, hint, phase="usage"))
