"""What commands print for answers that few servers give, and for options that few users do."""

import json

import pytest

from tests.support.running import faulty

ANY = {"type": "object", "properties": {}}
TOOL = {"name": "t", "inputSchema": ANY}
TEXT = {"type": "text", "text": "hi"}
BLOB = {"uri": "a://b", "blob": "YWJj"}
INFO = {"name": "it", "version": "1"}
HANDSHAKE = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": INFO}
VISIT = {"mode": "url", "url": "https://host.invalid/a", "message": "Sign in", "elicitationId": "1"}


def answering(mcpprobe, result, tool=TOOL):
    return mcpprobe.canned({"tools/list": {"tools": [tool]}, "tools/call": result})


def plain(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    ("result", "options", "status", "said"),
    [
        ({"content": [{"type": "video"}]}, [], 0, '[{"type": "video"}]'),
        ({"content": [{"type": "resource", "resource": BLOB | {"text": "too"}}]}, [], 0, "] too"),
        ({"structuredContent": {"a": 1}}, [], 0, '{ "a": 1 }'),
        ({"content": [], "structuredContent": {"a": 1}}, ["-o", "-"], 0, '{ "a": 1 }'),
        ({"content": [TEXT]}, ["-o", "a", "--json"], 0, '"text": "hi"'),
        ({"error": [-32000, "Out of ink"]}, ["--as", "claude-code"], 4, "Out of ink"),
        ({"error": [-32042, "Visit", {"elicitations": [VISIT]}]}, [], 2, VISIT["url"]),
        ({"error": [-32021, "No", {"requiredCapabilities": {"roots": {}}}]}, [], 2, "--root"),
    ],
)
def test_a_call(mcpprobe, result, options, status, said):
    run = mcpprobe("call", "t", *options, *answering(mcpprobe, result))
    assert (run.status, said in plain(run.out + run.err)) == (status, True), run


def test_a_picture_that_cannot_be_saved_fails_the_call(mcpprobe):
    server = answering(mcpprobe, {"content": [{"type": "resource", "resource": BLOB}]})
    run = mcpprobe("call", "t", "--save", "/proc", *server)
    assert (run.status, "not saved" in run.out, "Cannot save" in run.err) == (1, True, True)


def test_a_prompt_as_json(mcpprobe):
    result = {"messages": [{"role": "user", "content": TEXT}]}
    server = mcpprobe.canned({"prompts/list": {"prompts": [{"name": "p"}]}, "prompts/get": result})
    assert mcpprobe("prompt", "p", "--json", *server).json == result


def test_a_request_from_stdin(mcpprobe):
    params = json.dumps({"name": "echo", "arguments": {"text": "hi"}}).encode()
    run = mcpprobe("request", "tools/call", "-", *faulty(), stdin=params)
    assert json.loads(run.json["content"][0]["text"]) == {"text": "hi"}


def test_versions_as_a_table(mcpprobe):
    out = plain(mcpprobe("versions", *mcpprobe.canned({"initialize": HANDSHAKE})).out)
    assert "2025-06-18 no 2025-11-25 2025-11-25 yes 2025-11-25 2026-07-28 no error" in out


def test_the_rules_as_a_table(mcpprobe):
    assert "tools/name-unique warning" in plain(mcpprobe("check", "--list-rules").out)


def test_a_host_gives_its_model_the_instructions(mcpprobe):
    server = mcpprobe.canned({"initialize": HANDSHAKE | {"instructions": "Be brief."}})
    out = plain(mcpprobe("tools", "--as", "claude-code", *server).out)
    assert out.startswith("Instructions Be brief.")
    assert "defers tools" in out


def test_a_host_takes_an_unserved_list_for_an_empty_one(mcpprobe):
    handshake = HANDSHAKE | {"capabilities": {"prompts": {}}}
    server = mcpprobe.canned({"initialize": handshake, "prompts/list": {"error": [-32601, "No"]}})
    run = mcpprobe("prompts", "--as", "gemini", "--json", *server)
    assert (run.status, [each["cause"] for each in run.warnings]) == (0, ["list-unserved"])


def test_a_handshake_that_clients_put_up_with_is_a_warning(mcpprobe):
    server = mcpprobe.canned({"initialize": HANDSHAKE | {"instructions": None}})
    for command in ("handshake", "versions"):
        run = mcpprobe(command, "--json", *server)
        assert (run.status, "instructions" in run.warnings[0]["message"]) == (0, True)


def test_strict_keeps_an_old_snapshot_if_there_are_warnings(mcpprobe):
    (file := mcpprobe.folder / "a.json").write_text("old")
    server = mcpprobe.canned({"initialize": HANDSHAKE | {"instructions": None}})
    assert mcpprobe("snapshot", "--strict", "-o", file, *server).status == 1
    assert file.read_text() == "old"


def test_diff_names_an_output_that_is_no_longer_promised(mcpprobe):
    tools = {"old": TOOL | {"outputSchema": ANY, "x-cost": 1}, "new": TOOL | {"x-cost": 2}}
    for name, tool in tools.items():
        (mcpprobe.folder / name).write_text(json.dumps({"tools": [tool]}))
    run = mcpprobe("diff", "old", "new")
    assert (run.status, "output is no longer promised" in plain(run.out)) == (1, True)
    assert "not both" in mcpprobe("diff", "old", "new", *faulty()).err


@pytest.mark.parametrize(
    ("schema", "why"),
    [
        ({"required": ["a"], "not": {"required": ["a"]}}, "no arguments were found"),
        ({"properties": {"a": False}, "required": ["a"]}, "no harmless value"),
    ],
)
def test_fuzz_leaves_out_a_tool_that_takes_no_arguments_at_all(mcpprobe, schema, why):
    tool = {"name": "t", "inputSchema": ANY | schema, "annotations": {"readOnlyHint": True}}
    run = mcpprobe("fuzz", "--junit", "a.xml", *answering(mcpprobe, {"content": []}, tool))
    assert (run.status, why in plain(run.err)) == (2, True)
    assert "Not called" in (mcpprobe.folder / "a.xml").read_text()


def test_a_trace_file_that_fills_up_costs_only_the_trace(mcpprobe):
    run = mcpprobe("call", "echo", "text=hi", "--trace-file", "/dev/full", *faulty())
    assert (run.status, run.json, "rest of the trace file" in run.err) == (0, {"text": "hi"}, True)


def test_a_trace_names_each_event(mcpprobe, web):
    def in_events(request):
        if "id" not in request.message:
            return request.as_mcp()
        request.start(200)
        return request.event(request.reply())

    assert "< event message: {" in mcpprobe("tools", "--trace", "-s", web(in_events).url).err


def test_a_failed_step_that_reads_gets_a_line_to_repeat_it(mcpprobe):
    (mcpprobe.folder / "a.yaml").write_text("- {name: a, steps: [{read: 'a://b'}]}")
    run = mcpprobe("test", "a.yaml", *mcpprobe.canned({"resources/read": {"error": [-1, "No"]}}))
    assert (run.status, "mcpprobe read a://b -- " in run.out) == (1, True)


def test_a_folder_is_no_program(mcpprobe):
    error = mcpprobe("tools", "--json", "--", str(mcpprobe.home)).error
    assert (error["cause"], "is a folder" in error["message"]) == ("not-executable", True)


def test_an_sse_server_that_takes_the_post(mcpprobe, web):
    def endpoint(request):
        request.start(200)
        request.event("/messages", "endpoint")

    error = mcpprobe("tools", "--json", "--transport", "http", "-s", web(endpoint).url).error
    assert "an endpoint event" in error["message"]


def test_a_task_that_ends_with_no_result(mcpprobe):
    discovered = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
    task = {"taskId": "1", "status": "cancelled", "statusMessage": "Out of ink"}
    results = {"server/discover": discovered, "tools/list": {"tools": [TOOL]}, "tasks/get": task}
    server = mcpprobe.canned(results | {"tools/call": task | {"resultType": "task"}})
    error = mcpprobe("call", "t", "--json", "--protocol", "2026-07-28", *server).error
    assert "ended as cancelled, with no result. Out of ink" in error["message"]


def test_a_format_may_be_why_fitting_arguments_are_refused(mcpprobe):
    schema = ANY | {"properties": {"a": {"type": "string", "format": "date"}}}
    server = answering(
        mcpprobe, {"error": [-32602, "Invalid arguments"]}, TOOL | {"inputSchema": schema}
    )
    assert "leaving aside its formats" in plain(mcpprobe("call", "t", "a=x", *server).err)


def test_fuzz_stops_when_it_is_told_to_slow_down(mcpprobe, web):
    def limited(request):
        request.respond(429) if request.rpc == "tools/call" else request.as_mcp()

    run = mcpprobe("fuzz", "echo", "-s", web(limited).url)
    assert "takes no more calls" in plain(run.out + run.err)


def test_a_stream_that_brings_only_other_events(mcpprobe, web):
    def chatty(request):
        request.start(200)
        request.event("a", "heartbeat")
        request.stall()

    error = mcpprobe("tools", "--json", "--timeout=0.5", "-s", web(chatty).url).error
    assert "1 other event" in error["message"]


def test_a_long_description_is_compared_by_its_lines(mcpprobe):
    for name in ("old", "new"):
        tool = TOOL | {"description": "word word\n" * 600 + f"the {name} end"}
        (mcpprobe.folder / name).write_text(json.dumps({"tools": [tool]}))
    assert "[-the old end-]{+the new end+}" in mcpprobe("diff", "old", "new").out


def test_keys_that_only_a_pattern_allows_are_typed(mcpprobe):
    schema = {"type": "object", "patternProperties": {"^n": {"type": "integer"}}}
    server = answering(mcpprobe, {"content": []}, TOOL | {"inputSchema": schema})
    assert mcpprobe("call", "t", "n=1", "n.b=2", *mcpprobe.logged(), *server).status == 0
    assert mcpprobe.received()[-1]["params"]["arguments"] == {"n": 1, "n.b": 2}


def test_a_map_in_a_uri_template(mcpprobe):
    server = mcpprobe.canned({"resources/read": {"contents": []}})
    assert mcpprobe("read", "a://b{?q*}", 'q:={"n": 1}', *mcpprobe.logged(), *server).status == 0
    assert mcpprobe.received()[-1]["params"]["uri"] == "a://b?n=1"


def test_a_line_of_a_batch_with_params_that_are_no_object(mcpprobe):
    run = mcpprobe("batch", *faulty(), stdin=b'{"method": "ping", "params": []}')
    assert (run.status > 0, "Line 1 is not" in run.out + run.err) == (True, True)


def test_a_saved_value_that_cannot_be_the_arguments(mcpprobe):
    (mcpprobe.folder / "a.yaml").write_text("- {name: a, steps: [{call: echo, args: '${a}'}]}")
    run = mcpprobe("test", "a.yaml", "--var", "a=1", *faulty())
    assert (run.status, "args must be an object" in plain(run.out)) == (1, True)
