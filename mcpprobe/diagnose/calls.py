"""Compares a call's arguments, its tool's schema and its outcome, for `call` and `show` alike."""

import re
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.questions import missing_capability
from mcpprobe.diagnose.stderr import failure_lines, is_error
from mcpprobe.model.problem import Cause, ErrorReply, Problem, Reason
from mcpprobe.model.spec import LEGACY, MODERN, TASKS_EXTENSION, ErrorCode
from mcpprobe.schema.validate import TooCostly, violations
from mcpprobe.text import words
from mcpprobe.text.jsontext import (
    Json,
    JsonObject,
    as_list,
    as_object,
    as_text,
    dig,
    dump,
    format_path,
    parse,
)
from mcpprobe.text.structured_content import first_text_as_json

_METHOD = "tools/call"
_MOST_QUOTED = 8
# Each decoded string costs one more validation of all the arguments.
_MOST_DECODED, _DEEPEST_DECODED = 32, 8
_Path = tuple[str | int, ...]
# The SDKs for TypeScript, Python and Go, and FastMCP, refuse arguments in these words.
_SDK_REFUSAL = (
    r"\A(?:MCP error -32602|Input validation error|Invalid arguments for tool|invalid params:"
    r'|validating "arguments"|.{0,200}?\d validation errors? for (?:\S{1,200}Arguments\b|call\[))'
)
# The code for invalid params also serves for these, which are not about the arguments.
_OTHER_REFUSAL = (
    r"(?i)unknown tool|\btool\b.{0,200}\b(?:not found|disabled)|output validation|output schema"
    r"|structured content|tools/call result|\btask|capabilit|_meta|initializ|session"
)
_FAILURE_MEMBERS = {
    *("success", "ok", "status", "isError", "error", "errors"),
    *("message", "code", "detail", "details", "reason", "hint"),
}


@dataclass(frozen=True)
class ToolCall:
    """What is known of a call before its outcome."""

    tool: JsonObject
    arguments: Json
    offered: Container[str]
    """The capabilities that the client declared."""
    is_recorded: bool = False
    is_masked: bool = False
    revision: str | None = None

    def has_valid_arguments(self) -> bool:
        """Return whether the arguments are known to fit the listed schema."""
        schema = self.tool.get("inputSchema")
        if self.is_masked or not isinstance(schema, dict):
            return False
        with suppress(TooCostly):
            return not violations(self.arguments, schema, otherwise=["the schema is broken"])
        return False


def invalid_arguments(call: ToolCall) -> Problem | None:
    """Describe how a host's arguments break the schema."""
    faults_of = partial(violations, schema=call.tool.get("inputSchema"))
    try:
        if call.is_masked or not (faults := faults_of(call.arguments)):
            return None
        encoded = _sent_as_strings(call.arguments, faults, faults_of)
    except TooCostly:
        return None
    name = words.clip(as_text(call.tool.get("name")))
    message = f"The host's arguments do not fit the schema that {name} lists:\n"
    message += words.quote(faults[:_MOST_QUOTED])
    for key, kind in encoded.items():
        message += f"\nIt sent {words.clip(key)} as a string that holds {kind}."
    if is_dropped := call.arguments == {}:
        message += "\nIt sent no arguments at all."
    return explain(
        Cause.HOST_INVALID_ARGUMENTS, message, _METHOD, encoded=bool(encoded), dropped=is_dropped
    )


def _sent_as_strings(
    arguments: Json, faults: list[str], faults_of: Callable[[Json], list[str]]
) -> dict[str, str]:
    """Find the strings that would fit the schema if parsed as JSON, and say what each holds."""
    kinds = {dict: "an object", list: "an array", bool: "a boolean"}
    found = {}
    for path, value, fixed in islice(_decodings(arguments), _MOST_DECODED):
        if set(faults) - set(faults_of(fixed)):
            found[format_path(path) if path else "arguments"] = kinds.get(type(value), "a number")
    return dict(islice(found.items(), _MOST_QUOTED))


def _decodings(whole: Json, path: _Path = ()) -> Iterator[tuple[_Path, Json, Json]]:
    """For each string that holds JSON, yield its path, its value, and `whole` with that value."""
    if isinstance(whole, str):
        with suppress(ValueError):
            if not isinstance(value := parse(whole), str | None):
                yield path, value, value
    elif isinstance(whole, dict | list) and len(path) < _DEEPEST_DECODED:
        members: Json = whole
        for key in whole if isinstance(whole, dict) else range(len(whole)):
            for place, value, member in _decodings(members[key], (*path, key)):
                fixed = copy(members)
                fixed[key] = member
                yield place, value, fixed


def explained_error(call: ToolCall, problem: Problem) -> Problem:
    """Add to a JSON-RPC error what the call shows about it. Its cause stays the same."""
    error = problem.error if problem.cause is Cause.RPC_ERROR else None
    if not error:
        return problem
    found = _wants_task(call, error) or _refusal(call, error.message, error.code, error.data)
    if not found and error.code == ErrorCode.INTERNAL_ERROR and call.has_valid_arguments():
        said = "The arguments fit the tool's schema, so an internal error is a fault in the server."
        found = explain(Reason.SERVER_FAULT, said, _METHOD)
    if not found:
        return problem
    message, evidence = f"{problem.message}\n{found.message}", problem.evidence | found.evidence
    return replace(
        problem, message=message, hint=found.hint, reason=found.reason, evidence=evidence
    )


def _wants_task(call: ToolCall, error: ErrorReply) -> Problem | None:
    """Name the revision whose tasks the tool needs, if the call was made in an earlier one."""
    if dig(error.data, "requiredCapabilities", "extensions", TASKS_EXTENSION) is not None:
        works = MODERN
    elif dig(call.tool, "execution", "taskSupport") == "required":
        works = LEGACY[-1]
    else:
        return None
    message = f"The tool runs only as a task of {works}, and the call was made in {call.revision}."
    is_earlier = call.revision is not None and call.revision < works
    return explain(Reason.TASK_WANTED, message, _METHOD, works=works) if is_earlier else None


def result_problems(call: ToolCall, result: JsonObject, stderr: list[bytes]) -> Iterator[Problem]:
    """Yield what a result shows about its call. `stderr` is what the server wrote meanwhile."""
    blocks = [as_object(block) for block in as_list(result.get("content"))]
    text = "\n".join(as_text(block.get("text")) for block in blocks)
    is_all_text = all(block.get("type") == "text" for block in blocks)
    if result.get("isError"):
        yield from filter(None, [_refusal(call, text)])
    elif is_all_text and not text.strip() and result.get("structuredContent") is None:
        yield from _error_only_logged(stderr)
    elif body := _failure_in(call.tool, result, text):
        message = "The result says that the call failed, but does not set isError:\n"
        yield explain(Reason.UNFLAGGED_FAILURE, message + words.quote_message(body), _METHOD)


def _refusal(call: ToolCall, said: str, code: Json = None, data: Json = None) -> Problem | None:
    if wanted := missing_capability(said, data, call.offered, is_recorded=call.is_recorded):
        return wanted
    # A validator's own lines may name any argument, so only the opening is searched.
    opening = re.split(r"\n|for tool |Input validation|validation errors? for", said[:500])[0]
    is_about_arguments = code == ErrorCode.INVALID_PARAMS or re.match(_SDK_REFUSAL, said)
    if not is_about_arguments or re.search(_OTHER_REFUSAL, opening.partition("Error executing")[0]):
        return None
    if not call.has_valid_arguments():
        return None
    message = "The server refused the arguments as invalid, yet they fit the schema that it lists."
    if has_format := '"format":"' in dump(call.tool["inputSchema"], compact=True):
        message = f"{message[:-1]}, leaving aside its formats."
    if call.is_recorded and code is None:
        message += f"\nIt said:\n{words.quote(words.clip(said, 500).splitlines()[:_MOST_QUOTED])}"
    return explain(Reason.VALID_ARGUMENTS_REFUSED, message, _METHOD, hasFormat=has_format or None)


def _error_only_logged(stderr: list[bytes]) -> Iterator[Problem]:
    if any(map(is_error, logged := failure_lines(stderr))):
        message = "The result is empty, and during the call the server logged an error:"
        yield explain(Reason.ERROR_ONLY_LOGGED, f"{message}\n{words.quote(logged)}", _METHOD)


def _failure_in(tool: JsonObject, result: JsonObject, text: str) -> JsonObject | None:
    """Return the body if it says as a whole that it failed. Errors among its data do not count."""
    structured = as_object(result.get("structuredContent"))
    if _is_failure(structured):
        return structured
    # A member such as "content" marks the text as data. The Python SDK puts any text in "result".
    if any(structured[key] == text for key in structured.keys() - _FAILURE_MEMBERS - {"result"}):
        return None
    # Several blocks are the items of a list, of which one may well describe a failure.
    if len(as_list(result.get("content"))) != 1 or not text.lstrip().startswith("{"):
        return None
    # A tool that only reads may have returned a file that holds an error object.
    only_reads = dig(tool, "annotations", "readOnlyHint") is True
    bodies = map(as_object, first_text_as_json({"content": result["content"]}) or ())
    return next((b for b in bodies if _is_failure(b) and (_is_marked(b) or not only_reads)), None)


def _is_failure(body: JsonObject) -> bool:
    if body.get("success") is True or body.get("ok") is True:
        return False
    error = body.get("error")
    has_error = isinstance(error, str | dict) and bool(error)
    if has_error and _denies_success(body):
        return True
    # With other members, it may be a record of something else that failed, such as a build.
    given = {key for key, value in body.items() if value not in (None, "", [], {})}
    return given <= _FAILURE_MEMBERS and (_is_marked(body) or has_error)


def _is_marked(body: JsonObject) -> bool:
    """Return whether the body says outright that it failed, and does not just hold an error."""
    return _denies_success(body) or body.get("isError") is True or body.get("status") == "error"


def _denies_success(body: JsonObject) -> bool:
    return body.get("success") is False or body.get("ok") is False
