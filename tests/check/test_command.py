import re
import sys
from xml.etree import ElementTree

import pytest

from docs.generate import RULES_PAGE, rule_reference
from mcpprobe.cli.targets import BUNDLED
from tests.servers.exemplary_web import ExemplaryWeb
from tests.servers.faulty import Healthy
from tests.support.running import faulty, script
from tests.support.serving import serving


def server_breaking(rule):
    return script("exemplary.py", rule)


def levels(run):
    return {each["rule"]: each["level"] for each in run.json["findings"] if each["level"] != "note"}


def assert_healthy(run):
    assert (run.status, run.err) == (0, ""), run.out
    assert len(run.out.splitlines()) <= 60


# Each published server is built on this SDK.
SDKS = {
    "fastmcp-1": {"Python SDK 1"},
    "typescript-1": {"TypeScript SDK 1"},
    "typescript-2": {"TypeScript SDK 2"},
    "grafana": {"Go SDK"},
    "everything": {"TypeScript SDK 1"},
}


def blamed(run):
    return set(re.findall(r"this comes from the (\w+ SDK(?: \d)?)", " ".join(run.out.split())))


@pytest.mark.slow
@pytest.mark.parametrize("name", SDKS)
def test_no_sdk_causes_an_error_and_none_is_blamed_for_another(mcpprobe, published, name):
    run = mcpprobe("check", "--deep", "--notes", *published(name))
    assert (run.status, run.err, blamed(run)) == (0, "", SDKS[name]), run.out


@pytest.mark.slow
@pytest.mark.parametrize("name", ["everything-2025", "nx", "playwright"])
def test_published_servers_have_no_error(mcpprobe, published, name):
    assert_healthy(mcpprobe("check", *published(name)))


def test_the_bundled_server_has_no_error_in_either_era(mcpprobe):
    run = mcpprobe("check", "--deep", "--notes", "--", *BUNDLED)
    assert (run.status, run.err, blamed(run)) == (0, "", {"Python SDK 2"}), run.out
    assert "2025-11-25 and 2026-07-28" in run.out


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fastmcp-1", "sdk-2"])
def test_sdk_servers_over_http_have_no_error(mcpprobe, name):
    with serving(name, "http", mcpprobe.home) as url:
        assert_healthy(mcpprobe("check", "--deep", "-s", url))


@pytest.mark.slow
def test_one_rule_on_many_tools_is_one_entry(mcpprobe, published):
    run = mcpprobe("check", "--json", *published("filesystem-zod4"))
    assert (run.status, levels(run)) == (
        1,
        {"tools/input-object": "error", "host/unreadable-tool": "warning"},
    )
    finding = run.json["findings"][0]
    assert finding["where"].startswith("tool read_file: inputSchema.type")
    assert (len(finding["places"]), finding["link"].startswith("https://")) == (10, True)


def test_no_handler_is_reached_by_default_and_no_listed_tool_ever(mcpprobe):
    mcpprobe("check", *mcpprobe.logged(), *faulty("crash-in-call"), env={})
    log = (mcpprobe.folder / "received").read_text()
    assert ("tools/list" in log, "tools/call" in log) == (True, False)
    assert log.count("resources/templates/list") == 1
    mcpprobe("check", "--deep", *mcpprobe.logged(), *faulty())
    log = (mcpprobe.folder / "received").read_text().splitlines()
    [call] = [line for line in log if "tools/call" in line]
    assert '"name":"mcpprobe-check-' in call


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mode", "found"),
    [
        ("glued", {"stdio/clean-stdout": "error"}),
        ("no-server-info", {"lifecycle/initialize": "error"}),
        ("wrong-id", {"jsonrpc/id-echo": "error"}),
        ("cursor-loop", {"pagination/stable": "error"}),
        ("refuses-new-versions", {"lifecycle/version-fallback": "warning"}),
        (
            "dies-of-the-unknown",
            {"jsonrpc/unknown-method": "warning", "lifecycle/survives-discover": "warning"},
        ),
        ("lingers", {"stdio/exit-on-eof": "warning"}),
        ("ignores-the-unknown", {"jsonrpc/answered": "error", "jsonrpc/unknown-method": "error"}),
        ("dies-of-listening", {"jsonrpc/answered": "error"}),
        # Not violations:
        ("slow-to-refuse", {}),
        ("empty-modern-cursor", {}),
        ("modern-only", {}),
        ("empty-cursor", {}),
        ("empty-undeclared", {}),
    ],
)
def test_faults_that_other_commands_stop_at(mcpprobe, mode, found):
    assert levels(mcpprobe("check", "--json", *script("respelled.py", mode))) == found


def test_a_rule_that_could_not_run_is_not_passed(mcpprobe):
    summary = mcpprobe("check", "--json", *faulty("glued")).json["summary"]
    assert (summary["passed"], summary["failed"], summary["notRun"] > 40) == (0, 1, True)
    assert mcpprobe("check", "--skip", "stdio", *faulty("glued")).status == 4


def test_a_server_that_cannot_be_checked_is_an_error(mcpprobe, web):
    assert mcpprobe("check", *faulty("crash-at-start")).status == 3
    url = web(ExemplaryWeb("auth/metadata")).url
    assert mcpprobe("check", "-s", url).status == 6
    assert levels(mcpprobe("check", "--json", "--only", "auth", "-s", url)) == {
        "auth/metadata": "error"
    }


def test_an_api_key_and_no_session_break_no_rule(mcpprobe, web):
    def serve(request):
        version = request.headers.get("mcp-protocol-version", "2025-11-25")
        if (
            "origin" in request.headers
            or version != "2025-11-25"
            or (not request.rpc and request.body)
        ):
            return request.respond(403 if "origin" in request.headers else 400, "no", "text/plain")
        if request.headers.get("authorization") != "Bearer key":
            return request.respond(401, "<html>", "text/html", www_authenticate="Bearer")
        return request.as_mcp(Healthy())

    run = mcpprobe("check", "--json", "--token-env", "K", "-s", web(serve).url, env={"K": "key"})
    assert levels(run) == {}


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ([], 0),
        (["--host", "vscode"], 1),
        (["--host", "cursor"], 0),
        (["--fail-on", "warning"], 1),
        (["--fail-on", "warning", "--skip", "host"], 0),
        (["--fail-on", "warning", "--only", "jsonrpc,host/array-items"], 1),
        (["--max-tokens", "10"], 1),
        (["--only", "hosts/array-items"], 2),
        (["--host", "emacs"], 2),
    ],
)
def test_exit_status(mcpprobe, options, status):
    assert (
        mcpprobe(
            "check", "--protocol=2025-11-25", *options, *server_breaking("host/array-items")
        ).status
        == status
    )


def test_check_never_uses_the_bundled_server(mcpprobe):
    assert mcpprobe("check").status == 2


def test_notes_are_counted_and_not_said_to_have_failed(mcpprobe):
    out = mcpprobe("check", "--protocol=2025-11-25", *faulty()).out
    assert ("1 note (--notes" in out, "1 with findings" in out, "failed" in out) == (
        True,
        True,
        False,
    )


def test_an_unconfirmed_limit_is_a_note_and_an_output_schema_costs_no_tokens(mcpprobe):
    tool = {"name": "t", "inputSchema": {"type": "object", "properties": {}}}
    bulk = {"outputSchema": {"type": "object", "description": "d" * 9000}}
    server = mcpprobe.canned({"tools/list": {"tools": [tool | bulk | {"description": "d" * 1200}]}})
    options = ["check", "--json", "--protocol=2025-11-25", "--only", "host"]
    report = mcpprobe(*options, *server).json
    assert [each["level"] for each in report["findings"]] == ["note"]
    assert 300 < report["summary"]["estimatedTokens"] < 350


def test_a_status_in_place_of_an_error_is_a_wrong_answer(mcpprobe, web):
    def serve(request):
        if (request.rpc or "").startswith("mcpprobe/"):
            return request.respond(400, "unsupported", "text/plain")
        return request.as_mcp()

    run = mcpprobe("check", "--json", "--skip", "http", "-s", web(serve).url)
    assert (run.status, levels(run), blamed(run)) == (1, {"jsonrpc/unknown-method": "error"}, set())


def test_junit_is_well_formed_whatever_the_server_says(mcpprobe):
    tools = [{"name": "<a>\x00\x1b\ud800\uffff", "inputSchema": {}}]
    run = mcpprobe("check", "--junit", "j.xml", *mcpprobe.canned({"tools/list": {"tools": tools}}))
    suite = ElementTree.parse(mcpprobe.folder / "j.xml").find("testsuite")
    assert "<a>\\x00" in suite.find("*[@name='tools/input-object']/failure").text
    assert suite.find("*[@name='tools/unknown']/skipped") is not None
    assert (suite.get("failures"), "\x1b" in run.out) == ("1", False)


@pytest.mark.slow
def test_no_schema_makes_it_fetch(mcpprobe, web):
    bait = web(lambda request: request.respond(200, {}))
    schemas = [
        {"$schema": bait.url},
        {"$ref": bait.url},
        {"$id": bait.url, "$ref": "x"},
        {"$ref": "#"},
    ]
    tools = [
        {"name": f"t{n}", "inputSchema": {"type": "object", **s}} for n, s in enumerate(schemas)
    ]
    server = mcpprobe.canned({"tools/list": {"tools": tools}, "tools/call": {"content": []}})
    assert "host/unresolved-ref" in levels(mcpprobe("check", "--json", *server))
    assert [mcpprobe("call", f"t{n}", *server).status for n in range(4)] == [0] * 4
    assert bait.requests == []


def test_the_rule_reference_is_current(mcpprobe):
    assert RULES_PAGE.read_text() == rule_reference()
    rules = mcpprobe("check", "--list-rules", "--json").json["rules"]
    assert all(f"`{rule['rule']}`" in rule_reference() for rule in rules)


def test_a_refusal_by_http_accuses_nobody(mcpprobe, web):
    def serve(request):
        is_limited = request.rpc in ("tools/list", "ping")
        return (
            request.respond(429, {"jsonrpc": "2.0", "id": 2, "error": "slow down"})
            if is_limited
            else request.as_mcp()
        )

    run = mcpprobe("check", "--json", "--skip", "http", "-s", web(serve).url)
    assert levels(run) == {}
    assert {"capabilities/served", "text/hidden", "jsonrpc/answered"} <= run.json["summary"][
        "rulesNotRun"
    ].keys()


def test_a_print_that_stays_in_pythons_buffer_is_found(mcpprobe):
    code = """if True:
        import json, os, sys
        print("Starting")
        for request in map(json.loads, sys.stdin):
            hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {}}
            reply = {"jsonrpc": "2.0", "id": request.get("id"), "result": hello}
            "id" in request and os.write(1, json.dumps(reply).encode() + b"\\n")
        os._exit(0)
        """
    (mcpprobe.folder / "s.py").write_text(code)
    run = mcpprobe("check", "--only", "stdio/clean-stdout", "--", sys.executable, "s.py")
    assert (run.status, "PYTHONUNBUFFERED" in run.out, "Starting" in run.out) == (1, True, True)


@pytest.mark.slow
@pytest.mark.parametrize("is_in_input", [True, False])
def test_a_dialect_that_the_sdk_wrote_is_put_down_to_it(mcpprobe, is_in_input):
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}
    tool = {"name": "t", "inputSchema": schema if is_in_input else {}, "outputSchema": schema}
    server = mcpprobe.canned({"tools/list": {"tools": [tool]}})
    [finding] = mcpprobe("check", "--json", "--only", "host/output-dialect", *server).json[
        "findings"
    ]
    assert ("comes from the TypeScript SDK 1" in finding["message"]) == is_in_input
