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
