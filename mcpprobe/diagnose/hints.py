"""What to change, for each cause.

The first row that applies wins. A row applies if its pattern occurs in the message and each
of its `{placeholders}` is in the evidence or is a group of the pattern. So the particular
rows of a cause come before its general one.
"""

import re
from typing import NamedTuple

from mcpprobe.model.jsontext import Json
from mcpprobe.model.problem import Cause, Problem


class Hint(NamedTuple):
    cause: Cause
    advice: str
    when: str = ""


_ONLY_MESSAGES = "stdout carries only protocol messages. Print to stderr."
_ONE_LINE = "Write each message as one line of JSON that ends in a newline."

# fmt: off
HINTS = (
    Hint(Cause.COMMAND_NOT_FOUND, "Give the program and each argument separately: {unpacked}"),
    Hint(Cause.COMMAND_NOT_FOUND, "Use this instead: {instead}"),
    Hint(Cause.COMMAND_NOT_FOUND, "Check the spelling, install it, or give its full path."),
    Hint(Cause.NOT_EXECUTABLE, "Save the file with LF line endings.", "carriage return"),
    Hint(Cause.NOT_EXECUTABLE, "Run it as: {instead}"),
    Hint(Cause.NOT_EXECUTABLE, "Name the interpreter first, or add a #! line and chmod +x."),

    Hint(Cause.SERVER_EXITED,
         "This is code for version 1 of the Python SDK, run on version 2. Pin 'mcp<2' (with uvx: "
         "--with 'mcp<2'), or migrate: FastMCP is now mcp.server.mcpserver.MCPServer.",
         r"No module named 'mcp\.(server|shared|client)\.|cannot import name '\w+' from 'mcp[.']"
         r"|'Server' object has no attribute '(list|call|get|read)_\w+'"),
    Hint(Cause.SERVER_EXITED,
         "Your shell has {variable}, but a server gets only what is passed to it. "
         "Add -e {variable}."),
    Hint(Cause.SERVER_EXITED,
         "The Python that runs the server lacks {module}. Install it there, or start the server "
         "with its own environment's Python.",
         r"No module named '?(?P<module>[\w.]+)"),
    Hint(Cause.SERVER_EXITED,
         "Node cannot find {module}. Check the path; run npm install, and the build if it has one.",
         r"Cannot find (?:module|package) '(?P<module>[^']+)'"),
    Hint(Cause.SERVER_EXITED, "Check the path. A relative one starts from --cwd.",
         "can't open file"),
    Hint(Cause.SERVER_EXITED, "Check the package's name and version.",
         r"\bE404\b|\bETARGET\b|not found in the package registry"),
    Hint(Cause.SERVER_EXITED, "Its port is taken. If it is already running, use -s URL.",
         "EADDRINUSE|address already in use"),
    Hint(Cause.SERVER_EXITED, "It seems to need {name}. Pass it with -e {name}=VALUE.",
         r"(?-i:(?P<name>\b[A-Z][A-Z0-9]*_[A-Z0-9_]+))\b.{0,40}(not set|required|missing|must be)"),
    Hint(Cause.SERVER_EXITED,
         "It may never have started serving. Check that its main guard runs the server, and "
         "that docker run has -i.",
         "status 0"),
    Hint(Cause.SERVER_EXITED, "Something killed it, often for lack of memory.", "SIGKILL"),
    Hint(Cause.SERVER_EXITED, "--trace shows what it was sent last.", "nothing to stderr"),
    Hint(Cause.SERVER_EXITED, "Run it with -v to see all that it writes to stderr."),

    Hint(Cause.TIMEOUT, "It seems to be an HTTP server. Start it yourself, then use -s {address}"),
    Hint(Cause.TIMEOUT, "It may be waiting for a yes. Give npx the -y option.",
         r"Ok to proceed|Need to install"),
    Hint(Cause.TIMEOUT,
         "If it is only slow to start, raise --timeout. Otherwise check that it serves stdio, "
         "and reads one JSON message a line.",
         "reply to (initialize|server/discover)"),
    Hint(Cause.TIMEOUT, "If it is only slow, raise --timeout; 0 waits for ever."),
    Hint(Cause.UNFLUSHED_STDOUT, "Flush stdout after each message. In Python: flush=True, or -u."),

    Hint(Cause.STDOUT_NOISE, _ONLY_MESSAGES),
    Hint(Cause.TEXT_BEFORE_MESSAGE, _ONLY_MESSAGES),
    Hint(Cause.BYTE_ORDER_MARK, "Write UTF-8 with no mark. In .NET: new UTF8Encoding(false)."),
    Hint(Cause.MULTILINE_JSON, f"Turn off indentation. {_ONE_LINE}"),
    Hint(Cause.CONTENT_LENGTH_FRAMING, f"Drop the header. {_ONE_LINE}"),
    Hint(Cause.MISSING_NEWLINE, _ONE_LINE),
    Hint(Cause.INVALID_UTF8, "Write stdout as UTF-8. For Python, pass -e PYTHONUTF8=1."),
    Hint(Cause.INVALID_JSON, "Send null or a string instead. In Python: allow_nan=False.",
         "(NaN|Infinity) is not JSON"),
    Hint(Cause.INVALID_JSON, "Write messages with a JSON library, as UTF-8."),
    Hint(Cause.MESSAGE_TOO_LARGE, "If the message is meant, raise --max-message-size."),
    Hint(Cause.MESSAGE_TOO_DEEP, "Flatten the value; look for an object that contains itself."),

    Hint(Cause.WRONG_ID, "Answer each request once, with that request's id."),
    Hint(Cause.ID_TYPE_CHANGED, "Send the id back as it came: a number stays a number."),
    Hint(Cause.NOTIFICATION_ANSWERED, "Never reply to a message that has no id."),
    Hint(Cause.INVALID_MESSAGE,
         'A reply has "jsonrpc": "2.0", an id, and either a result object or an error with a '
         "code and a message."),
    Hint(Cause.INVALID_RESULT, "Leave an optional member out instead of sending null.", "got null"),
    Hint(Cause.INVALID_RESULT, "Make the result fit the protocol's schema. --trace shows it all."),
    Hint(Cause.UNSUPPORTED_VERSION,
         "Use --protocol {works}. A server should offer a version that it speaks, not refuse.",
         "refused initialize.*2025-11-25"),
    Hint(Cause.UNSUPPORTED_VERSION, "Use --protocol {works}."),
    Hint(Cause.UNSUPPORTED_VERSION,
         "mcpprobe versions tries each revision; pass one that works to --protocol. "
         "A revision is a date, such as 2025-11-25."),
    Hint(Cause.VERSION_DIFFERS, "mcpprobe versions shows which revisions it speaks."),
    Hint(Cause.RPC_ERROR, "The server lacks this method. mcpprobe handshake shows what it offers.",
         "error -32601"),
    Hint(Cause.RPC_ERROR, "--trace shows the request, and -v the server's log."),
    Hint(Cause.CAPABILITY_UNDECLARED, 'Add "{capability}": {{}} to the server\'s capabilities.'),
    Hint(Cause.INVALID_DEFINITION,
         "Is it built with zod 4 on an SDK that needs zod 3? An input schema needs "
         '"type": "object".',
         r'inputSchema\.type: expected "object", got nothing'),
    Hint(Cause.INVALID_DEFINITION, "Mend that member. Leave an optional one out instead of null."),
    Hint(Cause.CURSOR_LOOP, "Leave nextCursor out of the last page."),
    Hint(Cause.EMPTY_CURSOR, "Leave nextCursor out of the last page."),
    Hint(Cause.OUTPUT_SCHEMA_MISMATCH, "Make structuredContent and outputSchema agree."),
)
# fmt: on


def explain(cause: Cause, message: str, phase: str | None = None, /, **evidence: Json) -> Problem:
    """A problem with its hint. Evidence that is None is left out."""
    evidence = {name: value for name, value in evidence.items() if value is not None}
    return Problem(cause, message, _advise(cause, message, evidence), phase, evidence)


def _advise(cause: Cause, message: str, evidence: dict[str, Json]) -> str:
    for hint in HINTS:
        if hint.cause is cause and (clue := re.search(hint.when, message, re.IGNORECASE)):
            try:
                return hint.advice.format_map(evidence | clue.groupdict())
            except KeyError:
                continue
    return ""
