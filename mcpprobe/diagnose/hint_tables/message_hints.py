"""Hints for the messages that a server or a host sends, and for other text on stdout."""

from mcpprobe.diagnose.hint_tables.hint import Hint
from mcpprobe.model.answerer import ELICITATION
from mcpprobe.model.problem import Cause, Reason
from mcpprobe.model.spec import ErrorCode

_ONLY_MESSAGES = "stdout carries only protocol messages. Print to stderr."
_ONE_LINE = "Write each message as one line of JSON that ends in a newline."


def _noise(line_pattern: str, advice: str) -> Hint:
    return Hint(Cause.STDOUT_NOISE, advice, line=line_pattern)


# fmt: off
HINTS = (
    # These are for a recording, which also shows what the host did.
    Hint(Cause.HOST_INVALID_MESSAGE,
         "The host must send JSON-RPC 2.0 as plain UTF-8; over stdio, one message a line."),
    Hint(Cause.HOST_EARLY_REQUEST,
         "The host must send initialize, await its reply, and send notifications/initialized."),
    Hint(Cause.HOST_UNDECLARED_REQUEST,
         "The host should check the server's capabilities. If the server does offer {capability}, "
         "declare it."),
    Hint(Cause.HOST_REUSED_ID, "The host must give each request a new id."),
    Hint(Cause.HOST_NO_ANSWER,
         "Look for an open prompt in the host. It must reply to every request, if only with an "
         "error."),
    Hint(Cause.HOST_INVALID_ANSWER,
         "The host must reply with the request's id, and with a result that fits the protocol."),
    Hint(Cause.HOST_INVALID_ARGUMENTS,
         "The host, or its model, must send the value itself, not its JSON in a string. Update the "
         "host. The server can help: give the parameter a plain type, with no $ref or union, or "
         "parse such strings.", encoded=[True]),
    Hint(Cause.HOST_INVALID_ARGUMENTS,
         "If the host shows that its model gave arguments, the host or a "
         "proxy dropped them: update it, and check what it makes of the schema.", dropped=[True]),
    Hint(Cause.HOST_INVALID_ARGUMENTS,
         "The host, or its model, must follow the tool's inputSchema. If the tool has changed, "
         "have the host list the tools again."),
    Hint(Cause.HOST_SECOND_GREETING,
         "After server/discover succeeds, the host must go on in that revision, with no "
         "initialize. Update the host, or have the server speak only the revisions before it."),
    Hint(Cause.HOST_ENDED_SESSION,
         "The host must start a new session with initialize. Until it does that by itself, "
         "reconnect the server in the host, or make the server stateless."),
    Hint(Reason.UNDECLARED_QUESTION,
         "Check the client's capabilities before asking, and do without {capability} if it is "
         "not there."),

    # These compare a call with its outcome, and come before the general rows of their causes.
    Hint(Reason.CAPABILITY_WANTED, "Run it again with {options}."),
    Hint(Reason.CAPABILITY_WANTED,
         "Use a host that offers {capability}, or have the tool do without it."),
    Hint(Reason.VALID_ARGUMENTS_REFUSED,
         "Check each value that has a format, such as a URL or a date. If those are right, the "
         "server or its SDK demands what the schema does not say.", hasFormat=[True]),
    Hint(Reason.VALID_ARGUMENTS_REFUSED,
         "The server or its SDK demands what the schema does not say. If that rule is meant, "
         "follow it, and state it in the schema. If not, check how the server reads its arguments, "
         "and the versions of its SDK and validator."),
    Hint(Reason.SERVER_FAULT, "Fix the tool's handler. {see_log} what it logged."),
    Hint(Reason.TASK_WANTED, "Run it again with --protocol {works}."),
    Hint(Reason.UNFLAGGED_FAILURE,
         "Hosts take this for a success. If the call failed, the tool should set isError: true, "
         "which most SDKs do when it raises an error."),
    Hint(Reason.ERROR_ONLY_LOGGED,
         "If the tool catches that error, it should raise it again, or return it with isError."),

    Hint(Cause.WRITE_FAILED, "Check that the output is being read, or write it to a file."),
    Hint(Reason.UNCLAIMED_QUESTION,
         "For a clean connection, run mcpprobe close {name}, then: mcpprobe open {name} ..."),
    Hint(Reason.UNCLAIMED_QUESTION, "For a clean connection, start the shell again."),
    Hint(Cause.INPUT_REQUIRED, "Answer it with {options}, or refuse with --elicit decline.",
         method=[ELICITATION]),
    Hint(Cause.INPUT_REQUIRED, "Answer it with {options}."),
    Hint(Cause.INPUT_REQUIRED, "{trace} shows what it asks."),

    # The form of a stray line can show which launcher or library printed it.
    _noise(r"^> \S{1,200}@\S{1,60} |^> (start|dev|serve)$|^yarn run v",
           "The script runner prints this to stdout. Give it --silent, or start node directly."),
    _noise(r"^(added \d+ packages?|up to date)\b|^Requirement already satisfied|^Collecting \w",
           "An install step prints this to stdout. Install beforehand, or add >&2 to that step."),
    _noise(r"^\[dotenv(x)?@|inject(ing|ed) env \(",
           "dotenv prints this to stdout. Set DOTENV_CONFIG_QUIET=true {in_env}, or call it "
           "with quiet: true."),
    _noise(r"^Now using node v",
           "nvm use prints this to stdout. Give it --silent."),
    _noise(r"^\[nodemon\]",
           "nodemon prints this to stdout, and reads stdin. Start node directly."),
    _noise(r"^Using launch settings from|^Building\.\.\.|Determining projects to restore"
           r"|warning (CS|NU|MSB)\d{4}",
           "dotnet run prints this to stdout. Build first, then add --no-build and "
           "--no-launch-profile."),
    _noise(r"^Welcome to \.NET",
           ".NET prints a welcome on its first run. Set DOTNET_NOLOGO=1 {in_env}."),
    _noise(r"^(trce|dbug|info|warn|fail|crit): [\w.]{1,200}\[\d+\]",
           ".NET's console logger writes to stdout. In AddConsole, set "
           "LogToStandardErrorThreshold = LogLevel.Trace."),
    _noise(r"^\. +____ +_|:: Spring Boot ::|\b(INFO|WARN|DEBUG) \d+ --- \[",
           "Spring Boot prints to stdout. Set spring.main.banner-mode=off, and send its "
           "console log to stderr or a file."),
    _noise(r"^\[INFO\] Scanning for projects|^> Task :|^Starting a Gradle Daemon",
           "The build tool prints this to stdout. Build first, and start it with java -jar."),
    _noise(r"^Active code page:|^Microsoft Windows \[Version",
           "cmd prints this to stdout. Start it with /d /c, and send chcp's output to nul."),

    Hint(Cause.STDOUT_NOISE, _ONLY_MESSAGES),
    Hint(Cause.TEXT_BEFORE_MESSAGE, _ONLY_MESSAGES),
    Hint(Cause.BYTE_ORDER_MARK, "Write UTF-8 with no BOM. In .NET: new UTF8Encoding(false)."),
    Hint(Cause.MULTILINE_JSON, f"Turn off indentation. {_ONE_LINE}"),
    Hint(Cause.CONTENT_LENGTH_FRAMING, f"Remove the Content-Length header. {_ONE_LINE}"),
    Hint(Cause.MISSING_NEWLINE, _ONE_LINE),
    Hint(Cause.INVALID_UTF8,
         "Write stdout as UTF-8, not in the system's code page. For Python, {utf8}."),
    Hint(Reason.NOT_A_NUMBER, "Send null or a string instead. In Python: allow_nan=False."),
    Hint(Cause.INVALID_JSON, "Write messages with a JSON library, as UTF-8."),
    Hint(Cause.MESSAGE_TOO_LARGE, "If it should be this large, raise --max-message-size.",
         in_config='Have the server send less at a time.'),
    Hint(Cause.MESSAGE_TOO_DEEP, "Flatten the value; look for an object that contains itself."),

    Hint(Cause.WRONG_ID, "Answer each request once, with that request's id."),
    Hint(Cause.ID_TYPE_CHANGED, "Send the id back as it came: a number stays a number."),
    Hint(Cause.NOTIFICATION_ANSWERED, "Never reply to a message that has no id."),
    Hint(Cause.DUPLICATE_KEY, "Write each key once. Build messages with a JSON library."),
    Hint(Cause.INVALID_REQUEST, "Make the request fit the protocol's schema. {trace} shows it."),
    Hint(Cause.INVALID_MESSAGE,
         'A reply has "jsonrpc": "2.0", an id, and either a result object or an error with a '
         "code and a message."),
    Hint(Cause.INVALID_RESULT, "Leave an optional member out instead of sending null.",
         found=["null"]),
    Hint(Cause.INVALID_RESULT, "Make the result fit the protocol's schema. {trace} shows it all."),
    Hint(Reason.NEWEST_REFUSED,
         "Use --protocol {works}. "
         "A server should answer an unknown version with one that it speaks, not with an error.",
         in_config='Have the server answer an unknown version with one that it speaks, such as'
         ' {works}.'),
    Hint(Cause.UNSUPPORTED_VERSION, "Use --protocol {works}.",
         in_config='It speaks {works}. Update the host or the server, whichever is older.'),
    Hint(Cause.UNSUPPORTED_VERSION,
         "mcpprobe versions tries each revision; pass one that works to --protocol. "
         "A revision is a date, such as 2025-11-25.",
         in_config='Update the host or the server. mcpprobe versions shows which revisions the'
         ' server speaks.'),
    Hint(Cause.VERSION_DIFFERS, "mcpprobe versions shows which revisions it speaks."),
    Hint(Cause.RPC_ERROR, "The server lacks this method. mcpprobe handshake shows what it offers.",
         code=[ErrorCode.METHOD_NOT_FOUND]),
    Hint(Cause.RPC_ERROR, "Every MCP server must answer {phase}. Add it, or use an SDK.",
         code=[ErrorCode.METHOD_NOT_FOUND]),
    Hint(Cause.RPC_ERROR,
         "To see the request that was refused, use {trace}. "
         "To see what the server logged, use {log}."),
    Hint(Cause.CAPABILITY_UNDECLARED, 'Add "{capability}": {{}} to the server\'s capabilities.'),
    Hint(Reason.UNTYPED_INPUT,
         'An input schema needs "type": "object". '
         "It can go missing when zod 4 is used with an SDK that needs zod 3."),
    Hint(Cause.INVALID_DEFINITION,
         "Correct the member that is named. Leave an optional one out instead of sending null."),
    Hint(Cause.LIST_UNSERVED,
         "Serve each list that the capabilities declare, and answer others with error -32601."),
    Hint(Cause.CURSOR_LOOP, "Leave nextCursor out of the last page."),
    Hint(Cause.EMPTY_CURSOR, "Leave nextCursor out of the last page."),
    Hint(Cause.OUTPUT_SCHEMA_MISMATCH, "Make structuredContent and outputSchema agree."),
    Hint(Cause.RESULT_HAZARD, "Did you mean {meant}? Names must be spelled exactly."),
    Hint(Cause.RESULT_HAZARD, "Set mimeType from the bytes, not from a file name or a default.",
         mislabelled=[True]),
    Hint(Cause.RESULT_HAZARD, "Return less at a time. Page or filter text, and scale images down.",
         oversized=[True]),
    Hint(Cause.RESULT_HAZARD, "Read stdin and files as UTF-8. For Python, {utf8}.",
         misread=[True]),
    Hint(Cause.RESULT_HAZARD,
         "Put what the model should see in content or structuredContent, and the rest in _meta.",
         hosts=[None]),
    Hint(Cause.SCHEMA_TOO_COSTLY,
         "Simplify the schema. Look for $refs that expand many times, or a slow pattern."),
    Hint(Cause.TOOL_ERROR, "mcpprobe call shows the whole result."),
    Hint(Cause.TEARDOWN_INCOMPLETE, "What the test made may still be there."),
    Hint(Cause.LOAD_LIMITED, "Raise --concurrency above {concurrency}, or lower --rate."),
    Hint(Cause.LOAD_LIMITED,
         "For more load, run several bench commands at once, if the machine has idle cores."),
)
# fmt: on
