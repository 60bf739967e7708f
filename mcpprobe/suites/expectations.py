"""Checks the reply to a step against what the step expects."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile

from mcpprobe.schema.validate import TooCostly, violations
from mcpprobe.suites.ineffective_checks import matches_any_text, missed_members
from mcpprobe.suites.scenario import LocatedValue, ScenarioStep
from mcpprobe.suites.variables import fill_in, fill_text
from mcpprobe.text import words
from mcpprobe.text.jsontext import (
    Json,
    JsonObject,
    JsonPath,
    as_list,
    as_text,
    canonical,
    dig,
    dump,
    format_path,
)

_LONGEST_SHOWN = 400
_MOST_MEMBERS_SHOWN = 10


@dataclass(frozen=True)
class FailedExpectation:
    """An expectation that did not hold. `expected` and `got` are clipped for display."""

    key: str
    line: int
    expected: str
    got: str


@dataclass(frozen=True)
class StepReply:
    body: JsonObject
    """The result, or the JSON-RPC error."""
    text: str
    error: bool | int
    """False for success, True for a tool error, or a JSON-RPC code, as in `expect.error`."""

    @classmethod
    def of_result(cls, method: str, result: JsonObject, *, is_error: bool) -> "StepReply":
        blocks = [*as_list(result.get("content")), *as_list(result.get("contents"))]
        blocks += [dig(message, "content") for message in as_list(result.get("messages"))]
        texts = [dig(dig(block, "resource") or block, "text") for block in blocks]
        text = "\n".join(each for each in texts if isinstance(each, str))
        has_content = method in ("tools/call", "resources/read", "prompts/get")
        return cls(result, text if has_content else dump(result), is_error)

    @classmethod
    def of_error(cls, error: JsonObject) -> "StepReply":
        return cls(error, as_text(error.get("message")), error["code"])


def failed_expectations(
    step: ScenarioStep, reply: StepReply, saved: JsonObject
) -> Iterator[FailedExpectation]:
    """Yield the expectations that fail. If `error` is one, the others are not checked."""
    wanted, line = step.expect.get("error", LocatedValue(False, step.line))
    if canonical(wanted) != canonical(reply.error):
        got = f"{_describe_outcome(reply.error)}: {_shown(reply.text or reply.body)}"
        yield FailedExpectation("error", line, _describe_outcome(wanted), got)
        return
    for key, (value, line) in step.expect.items():
        for expected, got in islice(_mismatches(key, value, reply, saved), _MOST_MEMBERS_SHOWN):
            yield FailedExpectation(key, line, expected, got)


def _describe_outcome(error: bool | int) -> str:
    if isinstance(error, bool):
        return "a tool error" if error else "a result with no error"
    return f"JSON-RPC error {error}"


def _mismatches(
    key: str, value: Json, reply: StepReply, saved: JsonObject
) -> Iterator[tuple[str, str]]:
    """Yield what was expected and what came, for each way in which one expectation fails."""
    match key:
        case "text":
            if (whole := fill_text(value, saved)) != reply.text:
                yield _side_by_side(whole, reply.text)
        case "contains":
            if not (part := fill_text(value, saved)):
                yield f"some text in {value}", '"", which every text contains'
            elif part not in reply.text:
                yield f"text with {_shown(part)}", _shown(reply.text)
        case "matches":
            yield from _pattern_mismatches(fill_text(value, saved, re.escape), reply.text)
        case "structured":
            wanted = {"structuredContent": fill_in(value, saved)}
            yield from _member_mismatches(wanted, reply.body, ())
        case "result":
            yield from _member_mismatches(fill_in(value, saved), reply.body, ())
        case "schema":
            schema = fill_in(value, saved)
            faults = _schema_mismatches(schema, reply.body)
            yield from (("a result that fits the schema", fault) for fault in faults)
            if not faults and (missed := missed_members(schema, reply.body)):
                fix = "a schema for the whole result, as in properties: {structuredContent: ...}"
                yield fix, f"no {', '.join(missed)} at the top of {_shown(reply.body)}"


def _pattern_mismatches(pattern: str, text: str) -> Iterator[tuple[str, str]]:
    try:
        if matches_any_text(re.compile(pattern)):
            yield "a pattern that can fail", f"{_shown(pattern)}, which matches any text"
        elif not re.search(pattern, text):
            yield f"text that matches {words.clip(pattern, _LONGEST_SHOWN)}", _shown(text)
    except re.error as error:
        yield "a regular expression, with the saved values in it", str(error)


def _schema_mismatches(schema: JsonObject, result: JsonObject) -> list[str]:
    try:
        return violations(result, schema, otherwise=["no verdict: the schema is not valid"])
    except TooCostly as error:
        return [f"no verdict: {error}"]


def _member_mismatches(wanted: Json, found: Json, path: JsonPath) -> Iterator[tuple[str, str]]:
    """Objects may have more members. Arrays, with all that is in them, must be the same."""
    if isinstance(wanted, dict) and isinstance(found, dict):
        for key, each in wanted.items():
            if key in found:
                yield from _member_mismatches(each, found[key], (*path, key))
            else:
                got = f"no {key} in {_shown(found)}"
                yield f"{format_path((*path, key))} = {_shown(each)}", got
    elif canonical(wanted) != canonical(found):
        expected, got = _side_by_side(wanted, found)
        yield f"{format_path(path)} = {expected}", f"{format_path(path)} = {got}"


def _side_by_side(wanted: Json, found: Json) -> tuple[str, str]:
    """Format two values for display. Long ones start just before their first difference."""
    one, other = dump(wanted), dump(found)
    shared = sum(1 for _ in takewhile(bool, map(str.__eq__, one, other)))
    if shared > _LONGEST_SHOWN // 2:
        one, other = (f"...{each[shared - 40 :]}" for each in (one, other))
    return words.clip(one, _LONGEST_SHOWN), words.clip(other, _LONGEST_SHOWN)


def _shown(value: Json) -> str:
    return words.brief(value, _LONGEST_SHOWN)
