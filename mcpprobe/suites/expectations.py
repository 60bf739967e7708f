"""Checks the reply to a step against what the step expects."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from mcpprobe.diagnose.crashes import Crash
from mcpprobe.schema.validate import TooCostly, violations
from mcpprobe.suites.ineffective_checks import missed_members
from mcpprobe.suites.matcher_syntax import InvalidMatcher, build_matcher, compile_pattern
from mcpprobe.suites.matchers import LONGEST_SHOWN, Matcher, Mismatch, shown, side_by_side
from mcpprobe.suites.scenario import LocatedValue, ScenarioStep
from mcpprobe.suites.variables import fill_in, fill_text
from mcpprobe.text import words
from mcpprobe.text.jsontext import (
    Json,
    JsonObject,
    as_list,
    as_text,
    canonical,
    dig,
    dump,
    parse,
)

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
    crash: Crash | None = None
    """What is behind a tool error, if the tool did not refuse on purpose."""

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
        got = f"{_describe_outcome(reply.error)}: {shown(reply.text or reply.body)}"
        yield FailedExpectation("error", line, _describe_outcome(wanted), got)
        return
    # A step that expects anything more of the error has said which one it means.
    if reply.crash and step.expect.keys() == {"error"}:
        said = " ".join(reply.crash.message.split())
        got = f"a crash ({reply.crash.cause}). {said.removesuffix('.')}. Refuse with a tool error, "
        got += f"such as Python's ToolError, or expect the text too: {shown(reply.text)}"
        yield FailedExpectation("error", line, "a tool error that refuses the call", got)
    for key, (value, line) in step.expect.items():
        try:
            for expected, got in islice(_mismatches(key, value, reply, saved), _MOST_MEMBERS_SHOWN):
                yield FailedExpectation(key, line, expected, got)
        except InvalidMatcher as error:
            usable = f"a usable value for each ${{name}} in expect.{key}"
            yield FailedExpectation(key, line, usable, f"an unusable one. {error}")


def _describe_outcome(error: bool | int) -> str:
    if isinstance(error, bool):
        return "a tool error" if error else "a result with no error"
    return f"JSON-RPC error {error}"


def _mismatches(key: str, value: Json, reply: StepReply, saved: JsonObject) -> Iterator[Mismatch]:
    """Yield what was expected and what came, for each way in which one expectation fails."""
    match key:
        case "text":
            if (whole := fill_text(value, saved)) != reply.text:
                yield side_by_side(whole, reply.text)
        case "contains":
            for each in value if isinstance(value, list) else [value]:
                if not (part := fill_text(each, saved)):
                    yield f"some text in {each}", '"", which every text contains'
                elif part not in reply.text:
                    yield f"text with {shown(part)}", shown(reply.text)
        case "matches":
            pattern = compile_pattern(fill_text(value, saved, re.escape))
            if not pattern.search(reply.text):
                source = words.clip(pattern.pattern, LONGEST_SHOWN)
                yield f"text that matches {source}", shown(reply.text)
        case "structured":
            yield from build_matcher({"structuredContent": value}, saved).mismatches(reply.body, ())
        case "result":
            yield from build_matcher(value, saved).mismatches(reply.body, ())
        case "json":
            yield from _json_mismatches(build_matcher(value, saved), reply.text)
        case "schema":
            schema = fill_in(value, saved)
            faults = _schema_mismatches(schema, reply.body)
            yield from (("a result that fits the schema", fault) for fault in faults)
            if not faults and (missed := missed_members(schema, reply.body)):
                fix = "a schema for the whole result, as in properties: {structuredContent: ...}"
                yield fix, f"no {', '.join(missed)} at the top of {shown(reply.body)}"


def _schema_mismatches(schema: JsonObject, result: JsonObject) -> list[str]:
    try:
        return violations(result, schema, otherwise=["no verdict: the schema is not valid"])
    except TooCostly as error:
        return [f"no verdict: {error}"]


def _json_mismatches(matcher: Matcher, text: str) -> Iterator[Mismatch]:
    try:
        found = parse(text)
    except ValueError as error:
        yield "text that is JSON", f"{shown(text)} ({error})"
    else:
        yield from matcher.mismatches(found, ("json",))
