"""The real command."""

import shlex
import shutil
import signal
from xml.etree import ElementTree

import pytest

from tests.support.planted import SDKS, assert_finds_each_bug_once, planted
from tests.support.running import script, wait_until


def node_server(sdk="typescript-2"):
    if not shutil.which("npm"):
        pytest.skip("npm is needed to install this server")
    return planted(sdk)


def canned(mcpprobe, result, schema=None, **more):
    schema = schema or {"type": "object", "properties": {"n": {"type": "integer"}}}
    tool = {"name": "t", "inputSchema": schema, "annotations": {"readOnlyHint": True}} | more
    return mcpprobe.canned({"tools/list": {"tools": [tool]}, "tools/call": result})


@pytest.mark.slow
@pytest.mark.parametrize("sdk", SDKS)
def test_each_planted_bug_is_found_and_no_sound_tool_is_flagged(mcpprobe, sdk):
    server = planted(sdk) if sdk.startswith("python") else node_server(sdk)
    run = mcpprobe("fuzz", "--json", "--seed", "1", "--calls", "50", *server)
    assert_finds_each_bug_once(run)
    left_out = [each["tool"] for each in run.json["summary"]["leftOut"]]
    assert left_out == (["wipe"] if sdk.startswith("python") else [])


@pytest.mark.slow
def test_a_failure_is_shrunk_and_its_line_repeats_it(mcpprobe):
    run = mcpprobe("fuzz", "bug_regex", "--json", "--junit", "out.xml", *node_server())
    [failure] = run.json["failures"]
    assert failure["arguments"] == {"query": "("}
    again = mcpprobe(*shlex.split(failure["command"])[1:])
    assert (again.status, again.out.strip() in failure["message"]) == (1, True)
    assert failure["command"] in ElementTree.parse(mcpprobe.folder / "out.xml").findtext(
        ".//failure"
    )


def test_a_seed_repeats_a_run(mcpprobe):
    def sent(seed):
        server = canned(mcpprobe, {"content": []})
        assert (
            mcpprobe("fuzz", "--seed", seed, "--calls", "40", *mcpprobe.logged(), *server).status
            == 0
        )
        calls = [each for each in mcpprobe.received() if each.get("method") == "tools/call"]
        return [each["params"]["arguments"] for each in calls[-40:]]

    assert sent("1") == sent("1") != sent("2")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("result", "more", "causes"),
    [
        ({"error": [-32603, "Oops"]}, {}, ["rpc-error"]),
        ({"error": [-32602, "No such record"]}, {}, []),
        ({"error": [-32603, "MCP error -32603: No such record"]}, {}, []),
        ('{"content": [], "structuredContent": {"n": NaN}}', {}, ["invalid-json"]),
        ({"content": []}, {"outputSchema": {"type": "object"}}, ["output-schema-mismatch"]),
    ],
)
def test_replies_that_are_no_tool_error(mcpprobe, result, more, causes):
    run = mcpprobe("fuzz", "--json", "--calls", "1", *canned(mcpprobe, result, **more))
    assert ([each["cause"] for each in run.json["failures"]], run.status) == (
        causes,
        len(causes) or 2,
    )


@pytest.mark.parametrize("hints", [{}, {"readOnlyHint": True, "openWorldHint": True}])
def test_a_run_that_calls_nothing_is_no_pass(mcpprobe, hints):
    server = canned(mcpprobe, {"content": []}, annotations=hints)
    run = mcpprobe("fuzz", *mcpprobe.logged(), *server)
    assert (run.status, "Not called (" in run.err) == (2, True)
    assert "tools/call" not in mcpprobe.methods()


def test_a_run_of_refusals_tested_nothing(mcpprobe):
    refusal = {"isError": True, "content": [{"type": "text", "text": "Path must be absolute."}]}
    run = mcpprobe("fuzz", "--calls", "5", "--junit", "out.xml", *canned(mcpprobe, refusal))
    assert run.status == 2
    assert "5 calls: none succeeded, 5 refused\n  Commonest refusal: Path must be" in run.out
    skipped = ElementTree.parse(mcpprobe.folder / "out.xml").find(".//skipped")
    assert "Path must be absolute." in skipped.get("message")


def test_a_refusal_that_tools_share_is_shown_once(mcpprobe):
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("one", "two")]
    server = mcpprobe.canned({"tools/list": {"tools": tools}, "tools/call": {"error": [1, "Down"]}})
    run = mcpprobe("fuzz", "one", "two", *server)
    assert (run.out.count("Down"), "refusal of these 2 tools: Down" in run.out) == (1, True)


def test_held_arguments_are_in_every_call_and_credentials_in_no_report(mcpprobe):
    token, text, number = "s3cr3t-Zq81xk", {"type": "string"}, {"type": "integer"}
    page = {"type": "object", "properties": {"size": number, "after": number}}
    members = {"path": text | {"pattern": "^/srv/"}, "api_key": text, "ids": {}, "page": page}
    schema = {"type": "object", "properties": members, "required": ["path"]}
    server = canned(mcpprobe, {"error": [-32603, f"Oops {token}"]}, schema)
    (mcpprobe.folder / "key").write_text(token)
    held = ["path=/srv/a", "t", "api_key@=key", "page.size=7", "--args", '{"ids": [1]}']
    run = mcpprobe(
        "fuzz", *held, "--calls", "5", "--json", "--junit", "o.xml", *mcpprobe.logged(), *server
    )
    sent = [
        m["params"]["arguments"] for m in mcpprobe.received() if m.get("method") == "tools/call"
    ]
    assert len({each["page"].pop("after", None) for each in sent}) > 2
    wanted = {"path": "/srv/a", "api_key": token, "ids": [1], "page": {"size": 7}}
    assert (run.status, sent) == (1, [wanted] * len(sent))
    assert token not in run.out + run.err + (mcpprobe.folder / "o.xml").read_text()
    assert "Did you mean path" in mcpprobe("fuzz", "pth=a", *server).err


def test_an_outage_is_told_once_and_a_failure_that_needs_earlier_calls_has_no_line(mcpprobe):
    run = mcpprobe("fuzz", "--json", "--calls", "9", *script("wears_out.py"))
    found = [(f["tool"], f["alsoIn"], bool(f["command"])) for f in run.json["failures"]]
    assert found == [("search", ["fetch"], True), ("total", [], False)]
    assert "depends on earlier calls" in run.json["failures"][1]["message"]
    assert run.json["summary"]["called"][2]["onlyReply"] == "ok"


def test_tools_must_be_named_on_a_url_that_is_not_loopback(mcpprobe, web):
    # Were the guard to fail, the request would end at this proxy.
    proxy = web(lambda request: pytest.fail("it connected"))
    run = mcpprobe("fuzz", "-s", "http://host.example/mcp", env={"http_proxy": proxy.url})
    assert (run.status, "must be named" in run.err) == (2, True)


def test_an_exit_after_the_reply_is_blamed_on_the_right_call(mcpprobe):
    run = mcpprobe("fuzz", "--json", "--calls", "6", *script("dies_late.py"))
    assert [each["arguments"] for each in run.json["failures"]] == [{"n": 0}]


@pytest.mark.slow
def test_a_kept_server_cannot_be_restarted(mcpprobe):
    assert mcpprobe("open", "kept", *node_server()).status == 0
    try:
        run = mcpprobe("fuzz", "bug_exit", "-s", "@kept")
    finally:
        mcpprobe("close", "kept")
    assert (run.status, "mcpprobe cannot restart it" in run.out) == (1, True)
    assert "mcpprobe call bug_exit level=9 -s @kept" in run.out


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_shows_what_it_found(mcpprobe, web, number):
    options = ["--timeout", "60", "--junit", "out.xml"]
    crash = {"isError": True, "content": [{"type": "text", "text": "list index out of range"}]}
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("first", "second")]

    def serve(request):
        name = request.message.get("params", {}).get("name")
        if name == "second":
            return request.stall()
        results = {"tools/list": {"tools": tools}, "tools/call": crash}
        if request.rpc not in results:
            return request.as_mcp()
        reply = {"jsonrpc": "2.0", "id": request.message["id"], "result": results[request.rpc]}
        return request.respond(200, reply)

    server = web(serve)
    process = mcpprobe.start("fuzz", "first", "second", *options, "-s", server.url)
    wait_until(lambda: any(b'"second"' in each.body for each in server.requests))
    process.send_signal(number)
    run = mcpprobe.finish(process)
    assert (run.status, "out of range" in run.out) == (128 + number, True)
    assert "out of range" in ElementTree.parse(mcpprobe.folder / "out.xml").findtext(".//failure")


@pytest.mark.slow
def test_a_slow_tool_that_reports_progress_is_no_hang(mcpprobe):
    run = mcpprobe("fuzz", "busy", "mute", "--calls", "1", "--json", *script("unhurried.py"))
    assert (run.status, [each["tool"] for each in run.json["failures"]]) == (1, ["mute"])
