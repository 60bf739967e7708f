"""Tells a crash from a refusal, by what a call brought back and what the server logged."""

import re
from dataclasses import dataclass, field

from mcpprobe.diagnose.runtime_errors import runtime_error
from mcpprobe.diagnose.stderr import failure_lines
from mcpprobe.model.problem import Cause, Problem
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object, as_text, dig
from mcpprobe.wire.flaws import Exited
from mcpprobe.wire.frames import decode_for_display
from mcpprobe.wire.stdio_conversation import UNCAUGHT_ERROR

UNCAUGHT_EXCEPTION = "uncaught-exception"

# The Python SDK 2 gives an exception in a low-level handler the code 0 before 2026-07-28.
_CODES_OF_A_CRASH = (-32603, 0)
_NO_FAULT_OF_THE_TOOL = (Cause.USAGE, Cause.INPUT_REQUIRED, Cause.FORBIDDEN)
_PYTHON_WRAPPING = re.compile(r"(?:Error (?:executing tool \S+?|calling tool '\S+')(?:: |:?$))+")
# fastmcp writes this only before an exception other than its ToolError.
_FASTMCP_CRASH = re.compile(r"Error calling tool '\S+'")
_BAD_OUTPUT = re.compile(r"(MCP error -?\d+: )?(Output validation error|Invalid tools/call result)")
_BAD_MODEL = re.compile(r"\d+ validation errors? for (\S+)")
_MISSING_KEY = re.compile(r"'\S*'|\"\S*\"|-?[\d.]+|None|True|False|\(.*,.*\)")
_NODE_STACK = r"(?m)^.*\b(Type|Reference)Error: .*\n\s+at "
_EXCEPTION = re.compile(
    r"[\s|^~]*((?:\w+\.)*(?:\w*(?:Error|Exception)|error|panic)|\w+(?:\.\w+)+)(:|$)"
)
_LIBRARY = re.compile(r'(?i)[/\\]lib(64)?[/\\]python|\\lib\\|-packages[/\\]|"<')
_DELIBERATE = re.compile(r"(.*\.)?(Tool|Mcp|MCP)Error")
_LOGGED_AS_REFUSAL = re.compile(r"Tool '\S+' (failed:|rejected arguments:)")  # Python SDK 2
_THROWN_ON_PURPOSE = re.compile(r"(MCP error -?\d+: )+")  # The TypeScript SDK 1's McpError
# What a catch-all handler puts before an exception's message, which says no more than "it failed".
_ERROR_LABEL = re.compile(
    r"(?i)^((an? )?((unexpected|internal|server) )*(\w*error|\w*exception|failed)( occurred)?: )+"
)
_NO_REASON = re.compile(r"(?i)(failed|error)?\W*$|.*\b(internal|unexpected)( server)? error")
_PROGRAMMING_ERROR = re.compile(r"(Index|Attribute|Name|UnboundLocal|Reference|Recursion)Error")
_LONGEST_READ = 2000


@dataclass(frozen=True)
class Crash:
    """Two crashes are equal if they look like the same bug."""

    cause: str
    signature: str
    message: str = field(compare=False)
    stderr: list[str] = field(default_factory=list, compare=False)


def result_text(result: JsonObject) -> str:
    return "\n".join(as_text(dig(each, "text")) for each in as_list(result.get("content")))


def crash_in_result(
    tool: JsonObject, arguments: JsonObject, result: JsonObject, stderr: list[bytes]
) -> Crash | None:
    """Return the crash, if any, behind the result of a call. `stderr` is what came during it.

    A call that succeeded is no crash, whatever the server logged.
    """
    if not result.get("isError"):
        return None
    logged = failure_lines(stderr) if stderr else []
    log = words.uncoloured(decode_for_display(b"\n".join(stderr)))
    said = result_text(result)
    wrapping = _PYTHON_WRAPPING.match(said)
    reason = said[wrapping.end() if wrapping else 0 :][:_LONGEST_READ]
    if _LOGGED_AS_REFUSAL.search(log) and "UnexpectedToolError" not in log:
        if not _ERROR_LABEL.match(reason):  # A catch-all handler raises ToolError too.
            return None
    elif crash := _crash_in_log(tool, log, logged, reason):
        return crash
    message = f"The tool answered:\n{words.quote(said[:_LONGEST_READ].splitlines()[:6])}"
    if _BAD_OUTPUT.match(reason) or _is_output_model(reason, tool.get("outputSchema")):
        return Crash(Cause.OUTPUT_SCHEMA_MISMATCH.id, "", message, logged)
    signature = runtime_error(_ERROR_LABEL.sub("", reason)) or (
        "traceback" if re.search(UNCAUGHT_ERROR, reason) else None
    )
    if wrapping and not signature:
        # A tool could refuse in these words too, so they count only behind the SDK's own prefix.
        if reason in ("", "division by zero", "index out of range"):
            signature = reason
        elif _MISSING_KEY.fullmatch(reason) or reason in map(repr, arguments.values()):
            signature = "KeyError"
        elif _FASTMCP_CRASH.match(said):
            signature = ""
    return None if signature is None else Crash(UNCAUGHT_EXCEPTION, signature, message, logged)


def crash_in_problem(problem: Problem) -> Crash | None:
    """Return the crash, if any, behind a missing result or one that breaks its schema."""
    signature = ""
    if problem.cause in _NO_FAULT_OF_THE_TOOL:
        return None
    if problem.cause is Cause.RPC_ERROR:
        said = problem.error.message[:_LONGEST_READ] if problem.error else ""
        if problem.code not in _CODES_OF_A_CRASH and not _BAD_OUTPUT.match(said):
            return None
        signature = runtime_error(_ERROR_LABEL.sub("", _THROWN_ON_PURPOSE.sub("", said))) or ""
        if _THROWN_ON_PURPOSE.match(said) and not (signature or _BAD_OUTPUT.match(said)):
            return None
    elif problem.cause is Cause.HTTP_STATUS and (problem.http_status or 500) < 500:
        return None
    elif isinstance(problem.flaw, Exited):
        signature = str(problem.flaw.status)
    return Crash(problem.cause.id, signature, problem.message)


def _crash_in_log(tool: JsonObject, whole: str, logged: list[str], reason: str) -> Crash | None:
    if not (re.search(UNCAUGHT_ERROR, whole) or re.search(_NODE_STACK, whole)):
        return None
    raised = [found for line in logged if (found := _EXCEPTION.match(line))]
    if raised and _DELIBERATE.fullmatch(raised[-1][1]):
        return None
    raised = [each for each in raised if not each[1].endswith("UnexpectedToolError")] or raised
    if not raised:
        if not _NO_REASON.match(reason):
            return None
        return Crash(
            UNCAUGHT_EXCEPTION, _innermost_frame(whole), "The server logged a traceback.", logged
        )
    name, said = raised[-1][1], raised[-1].string[raised[-1].end() :].strip()
    if _was_handled(name, said, reason):
        return None
    message = f"The server logged {name}: {said}".removesuffix(": ")
    if _is_output_model(said, tool.get("outputSchema")):
        return Crash(Cause.OUTPUT_SCHEMA_MISMATCH.id, "", message, logged)
    family = name.partition(".")[0]  # One bad query raises several of sqlite3's exceptions.
    return Crash(UNCAUGHT_EXCEPTION, f"{family} {_innermost_frame(whole)}", message, logged)


def _was_handled(exception: str, said: str, reason: str) -> bool:
    """Say whether the tool gave a reason of its own, and did not just pass the exception on."""
    reason = _ERROR_LABEL.sub("", reason)
    if _NO_REASON.match(reason):
        return False
    # A log may wrap its lines anywhere, so spaces are not compared.
    said, reason = "".join(said.split()), "".join(reason.split())
    is_passed_on = (
        said in reason if _PROGRAMMING_ERROR.match(exception) else reason.startswith(said)
    )
    return not (said and is_passed_on)


def _innermost_frame(log: str) -> str:
    """Return the server's own innermost frame in a Python traceback, even a wrapped one."""
    frames = re.findall(r'File"[^"]+",line\d+', "".join(log.split()))
    return next((frame for frame in reversed(frames) if not _LIBRARY.search(frame)), "")


def _is_output_model(reason: str, output_schema: Json) -> bool:
    """Say whether Pydantic refused the result, and not the arguments."""
    schema, model = as_object(output_schema), _BAD_MODEL.match(reason)
    names = (schema.get("title"), "DictModel", *as_object(schema.get("$defs")))
    return bool(model and model[1] in names)
