"""A call's arguments, schema and outcome are compared, and a host's sequence is judged."""

import json

import pytest

from mcpprobe.diagnose.calls import ToolCall, explained_error, result_problems
from mcpprobe.diagnose.sdk_versions import sdk_versions
from mcpprobe.model.problem import Cause, ErrorReply, Problem, Reason
from mcpprobe.model.spec import META_VERSION, MODERN, TASKS_EXTENSION
from tests.show.test_missing_evidence import MASKED, problems
from tests.show.test_show import HANDSHAKE, OPENED, START, host, later, recording_of, reply, server

TYPES = {"filter": {"type": "object"}, "limit": {"type": "integer"}, "task": {"type": "string"}}
TYPES["rows"] = {"items": {"properties": {"tags": {"type": "array"}}}}
TOOL = {"name": "t", "inputSchema": {"type": "object", "properties": TYPES, "required": ["limit"]}}
NEEDS_TASKS = {"requiredCapabilities": {"extensions": {TASKS_EXTENSION: {}}}}
INVALID = server(id=2, error={"code": -32602, "message": "Invalid params"})


@pytest.mark.parametrize(
    ("body", "is_error", "reason"),
    [
        ({"success": False, "error": "no", "name": "A"}, False, Reason.UNFLAGGED_FAILURE),
        ({"error": {"code": 401}}, False, Reason.UNFLAGGED_FAILURE),
        ('Traceback (most recent call last):\n  File "a"\nOops', False, None),
        ({"error": None}, False, None),
        ({"error": 0.02}, False, None),
        ({"job": 7, "success": False}, False, None),
        ({"line": 3, "error": "unused name"}, False, None),
        ("Error: is how each line of this log begins", False, None),
        ("", False, None),
        ("1 validation error for tArguments\ntask", True, Reason.VALID_ARGUMENTS_REFUSED),
        ("1 validation error for Invoice", True, None),
        ("MCP error -32602: Tool t not found", True, None),
        ("MCP error -32602: Tool t disabled", True, None),
        ("MCP error -32602: Output validation error: Invalid", True, None),
        ("Client does not support form elicitation.", True, Reason.CAPABILITY_WANTED),
        ("Client does not support listing roots", True, None),
        ("This sampling rate is not supported", True, None),
    ],
)
def test_results(body, is_error, reason):
    text = body if isinstance(body, str) else json.dumps(body)
    result = {"content": [{"type": "text", "text": text}], "isError": is_error}
    found = result_problems(ToolCall(TOOL, {"limit": 1}, ["roots"]), result, [])
    assert [each.reason for each in found] == ([reason] if reason else [])


@pytest.mark.parametrize(("member", "count"), [("content", 0), ("result", 1), ("error", 1)])
def test_text_that_the_result_names_as_data_is_no_failure(member, count):
    text = '{"error": "no"}'
    result = {"content": [{"type": "text", "text": text}], "structuredContent": {member: text}}
    assert len(list(result_problems(ToolCall(TOOL, {}, []), result, []))) == count


@pytest.mark.parametrize(
    ("body", "is_structured", "may_be_data"),
    [
        ({"error": "no"}, False, True),
        ({"error": "no"}, True, False),
        ({"success": False}, False, False),
        ({"ok": False}, False, False),
        ({"status": "error"}, False, False),
    ],
)
def test_a_lone_error_in_the_text_of_a_read_only_tool_is_data(body, is_structured, may_be_data):
    tool = TOOL | {"annotations": {"readOnlyHint": True}}
    result = {"content": [{"type": "text", "text": json.dumps(body)}]}
    result |= {"structuredContent": body} if is_structured else {}
    assert any(result_problems(ToolCall(tool, {}, []), result, [])) is not may_be_data


def test_an_empty_result_quotes_a_logged_error():
    [found] = result_problems(ToolCall(TOOL, {}, []), {"content": []}, [b"Error: 401"])
    assert "Error: 401" in found.message


@pytest.mark.parametrize(
    ("error", "arguments", "hint"),
    [
        (ErrorReply(-32603, "boom"), {"limit": 1}, "Fix the tool's handler."),
        (ErrorReply(-32603, "boom"), {}, ""),
        (ErrorReply(-32021, "no", NEEDS_TASKS), {}, "Run it again with --protocol 2026-07-28."),
    ],
)
def test_what_a_call_shows_of_its_error(error, arguments, hint):
    call = ToolCall(TOOL, arguments, [], revision="2025-11-25")
    found = explained_error(call, Problem(Cause.RPC_ERROR, "", error=error))
    assert found.hint.partition(" Run it with")[0] == hint


def recorded(arguments, outcome, *between):
    listing = [host(id=1, method="tools/list"), server(id=1, result={"tools": [TOOL]})]
    call = host(id=2, method="tools/call", params={"name": "t", "arguments": arguments})
    return problems(recording_of([*OPENED, *listing, *between, call, outcome]))


@pytest.mark.parametrize(
    ("arguments", "cause", "said"),
    [
        ({"limit": 1, "filter": "{}"}, "host-invalid-arguments", "string that holds an object"),
        ({"limit": "1", "task": "2"}, "host-invalid-arguments", "limit as a string that holds a"),
        ('{"limit": 1}', "host-invalid-arguments", "arguments as a string"),
        ({"limit": 1, "rows": [{"tags": "[]"}]}, "host-invalid-arguments", "rows[0].tags as a str"),
        ({}, "host-invalid-arguments", "no arguments at all"),
        ({"limit": 1}, "rpc-error", "yet they fit"),
    ],
)
def test_whose_fault_a_refusal_is(arguments, cause, said):
    [found] = recorded(arguments, INVALID)
    assert found.cause.id == cause
    assert said in found.message
    assert "task as" not in found.message


def test_neither_a_mask_nor_a_stale_schema_is_judged():
    changed = server(method="notifications/tools/list_changed")
    for [found] in (recorded({"limit": MASKED}, INVALID), recorded({}, INVALID, changed)):
        assert (found.cause.id, found.reason) == ("rpc-error", None)


def test_arguments_that_the_server_accepts_are_only_a_warning():
    assert [each.is_error for each in recorded({"limit": "1"}, reply(2))] == [False]


@pytest.mark.parametrize(("revision", "is_fault"), [(MODERN, True), ("2025-11-25", False)])
def test_initialize_after_discover(revision, is_fault):
    asked = host(id="d", method="server/discover", params={"_meta": {META_VERSION: MODERN}})
    answer = server(id="d", result={"supportedVersions": [revision], "capabilities": {}})
    found = problems(recording_of([START, asked, answer, *HANDSHAKE]))
    assert ("host-second-greeting" in [each.cause.id for each in found]) is is_fault


def in_session(number, method, status):
    request = {"method": method, "url": "http://127.0.0.1/", "headers": {"mcp-session-id": "s"}}
    lines = [
        later(1, {"event": "http-request", **request}),
        *[host(id=number, method="ping")] * (method == "POST"),
        {"event": "http-response", "status": status, "headers": {}},
        {"event": "http-end"},
    ]
    return [line | {"call": number} for line in lines]


@pytest.mark.parametrize(
    ("first", "before"), [(("DELETE", 200), []), (("POST", 404), ["session-lost"])]
)
def test_going_on_with_an_ended_session(first, before):
    lines = [*in_session(1, *first), *in_session(2, "POST", 404), *in_session(3, "POST", 404)]
    causes = [each.cause.id for each in problems(recording_of(lines))]
    assert sorted(causes) == ["host-ended-session", *before]


def test_sdk_versions_are_shown_only_for_a_crash_inside_it(tmp_path):
    sdk = tmp_path / "node_modules/@modelcontextprotocol/sdk"
    sdk.mkdir(parents=True)
    (sdk / "package.json").write_text('{"version": "1.30.0"}')
    manifest = {"name": "notes", "dependencies": {"@modelcontextprotocol/sdk": "^1.0.0"}}
    (tmp_path / "package.json").write_text(json.dumps(manifest))
    inside, own = f"    at f ({sdk}/mcp.js:1:2)\n", f"    at g ({tmp_path}/index.js:1:2)\n"
    said = str(sdk_versions(f"TypeError: no\n{inside}{own}"))
    assert said.endswith("sdk 1.30.0, and notes asks for ^1.0.0.")
    assert sdk_versions(f"TypeError: no\n{own}{inside}") is None
