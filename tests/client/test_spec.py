"""Lists, tasks, logs, batches and streams, as the protocol's revisions have them."""

import json

import pytest

from tests.servers.faulty import INFO, MODERN, Healthy, ModernOnly, tool
from tests.support.running import script, wait_until

META = "io.modelcontextprotocol/"
DONE = {"content": [{"type": "text", "text": "done"}]}
LISTS = {
    "prompts/list": {"prompts": []},
    "resources/list": {"resources": []},
    "resources/templates/list": {"resourceTemplates": []},
}


def causes(run):
    return [each["cause"] for each in run.warnings]


def greeting(revision, **capabilities):
    offered = {"tools": {}} | capabilities
    return {"protocolVersion": revision, "capabilities": offered, "serverInfo": INFO}


def notification(name, **params):
    return {"jsonrpc": "2.0", "method": f"notifications/{name}", "params": params}


@pytest.mark.parametrize("method", LISTS)
def test_an_error_is_no_empty_list_whatever_it_says(mcpprobe, method):
    (kept := mcpprobe.folder / "good.json").write_text("as before")
    server = mcpprobe.canned(LISTS | {method: {"error": [-32000, "Method not found: unknown"]}})
    assert mcpprobe("snapshot", "-o", kept, *server).status == 4
    assert kept.read_text() == "as before"


def test_a_declared_list_that_is_not_served(mcpprobe):
    server = mcpprobe.canned(LISTS | {"prompts/list": {"error": [-32601, "Nicht da"]}})
    run = mcpprobe("prompts", "--json", *server)
    assert (run.status, run.json, causes(run)) == (0, {"prompts": []}, ["list-unserved"])


@pytest.mark.parametrize("fate", ["death", "silence"])
def test_an_undeclared_list_costs_no_declared_one(mcpprobe, fate):
    run = mcpprobe("snapshot", "--timeout=2", *script("respelled.py", "only-prompts", fate))
    assert (run.status, run.json["prompts"]) == (0, [{"name": "p"}])


def test_every_request_about_a_task_declares_the_extension(mcpprobe):
    server = [*mcpprobe.logged(), *script("tasking.py", "tasking")]
    mcpprobe("call", "echo", "text=asks", "--sample=x", *server)
    mcpprobe("request", "tasks/cancel", '{"taskId": "t"}', *server)
    about = [each for each in mcpprobe.received() if each["method"].startswith("tasks/")]
    assert {each["method"] for each in about} == {"tasks/get", "tasks/update", "tasks/cancel"}
    for each in about:
        assert f"{META}tasks" in each["params"]["_meta"][f"{META}clientCapabilities"]["extensions"]


@pytest.mark.parametrize(("requests", "is_task"), [({"tools": {"call": {}}}, True), ({}, False)])
def test_the_task_capability_of_2025(mcpprobe, requests, is_task):
    results = {
        "initialize": greeting("2025-11-25", tasks={"list": {}, "requests": requests}),
        "tools/list": {"tools": [tool("t") | {"execution": {"taskSupport": "required"}}]},
        "tools/call": {"task": {"taskId": "1", "status": "working"}} if is_task else DONE,
        "tasks/get": {"taskId": "1", "status": "completed"},
        "tasks/result": DONE,
    }
    assert mcpprobe("call", "t", *mcpprobe.logged(), *mcpprobe.canned(results)).out == "done\n"
    [call] = [each for each in mcpprobe.received() if each["method"] == "tools/call"]
    assert ("task" in call["params"]) == is_task


@pytest.mark.parametrize("options", [[], ["-v"]])
def test_logs_are_asked_for_when_they_would_be_shown(mcpprobe, web, options):
    def serve(request):
        request.start(200)
        if f"{META}logLevel" in request.message["params"].get("_meta", {}):
            request.event(notification("message", level="debug", data=f"in {request.rpc}"))
        request.event(request.reply(ModernOnly()))

    run = mcpprobe("call", "echo", *options, "--protocol", MODERN, "-s", web(serve).url)
    assert (run.status, "in tools/call" in run.err) == (0, bool(options))


@pytest.mark.parametrize("words", [["tools"], ["read", "x://a"]])
def test_an_unknown_result_type(mcpprobe, words):
    found = {"supportedVersions": [MODERN], "capabilities": {"tools": {}, "resources": {}}}
    odd = {"resultType": "partial", "tools": [], "contents": [], "ttlMs": 0, "cacheScope": "public"}
    server = mcpprobe.canned({"server/discover": found, "tools/list": odd, "resources/read": odd})
    run = mcpprobe(*words, "--json", "--protocol", MODERN, *server)
    assert (run.status, run.error["cause"]) == (4, "invalid-result")


def test_a_modern_server_behind_a_gateway(mcpprobe, web):
    def serve(request):
        if request.headers.get("mcp-protocol-version") == MODERN:
            return request.as_mcp(ModernOnly())
        return request.respond(400, "<h1>Bad Request</h1>", "text/html")

    assert mcpprobe("call", "count", "-s", web(serve).url).out == "1\n"


@pytest.mark.parametrize(("revision", "status"), [("2025-03-26", 0), ("2025-06-18", 4)])
def test_a_batch_in_an_event(mcpprobe, web, revision, status):
    def serve(request):
        if request.rpc != "tools/list":
            return request.as_mcp()
        request.start(200)
        return request.event([notification("message", level="info", data=1), request.reply()])

    assert mcpprobe("tools", "--protocol", revision, "-s", web(serve).url).status == status


def test_the_revision_before_the_first(mcpprobe):
    run = mcpprobe("call", "count", *mcpprobe.canned({"initialize": greeting("2024-10-07")}))
    assert (run.status, run.out) == (0, "1\n")


@pytest.mark.parametrize(
    "asked",
    [
        {"id": 1.5, "method": "ping"},
        {"id": 1, "method": 7},
        {"id": 1, "method": "roots/list", "params": [1]},
        {"id": 1, "method": "sampling/createMessage", "params": {"messages": 3}},
    ],
)
def test_a_malformed_request_of_the_servers(mcpprobe, web, asked):
    def serve(request):
        if request.rpc != "tools/list":
            return request.as_mcp(Healthy())
        request.start(200)
        request.event({"jsonrpc": "2.0", **asked})
        return request.event(request.reply())

    run = mcpprobe("tools", "--json", "--timeout=10", "-s", web(serve).url)
    assert (run.status, causes(run)) == (0, ["invalid-request"])


@pytest.mark.parametrize("method", ["roots/list", "nonesuch"])
def test_a_refusal_of_ours_is_sent_and_the_connection_lasts(mcpprobe, web, method):
    def serve(request):
        if request.rpc != "tools/list":
            return request.as_mcp()
        request.start(200)
        request.event({"jsonrpc": "2.0", "id": "q", "method": method})
        wait_until(lambda: any("error" in each.message for each in request.server.requests))
        return request.event(request.reply())

    assert mcpprobe("call", "count", "--timeout=10", "-s", web(serve).url).out == "1\n"


def test_watch_hears_a_stream_with_no_session(mcpprobe, web):
    def serve(request):
        if request.command != "GET":
            return request.as_mcp()
        request.start(200)
        request.event(notification("prompts/list_changed"))
        return request.stall()

    run = mcpprobe("watch", "--count=1", "--for=20s", "--json", "-s", web(serve).url)
    assert (json.loads(run.out), run.err) == (notification("prompts/list_changed"), "")


@pytest.mark.parametrize("headers", [{}, {"mcp_session_id": "s"}])
def test_watch_says_when_it_can_hear_nothing(mcpprobe, web, headers):
    site = web(lambda request: request.as_mcp(**headers))
    assert causes(mcpprobe("watch", "--for=0.1", "--json", "-s", site.url)) == ["no-stream"]
