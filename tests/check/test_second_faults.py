"""Rules that can be broken in several ways. `test_rules` has the first way, and this has others."""

import pytest

from tests.servers.faulty import Healthy

pytestmark = pytest.mark.slow

OLD, NEW = ["--protocol", "2025-11-25"], ["--protocol", "2026-07-28"]
INFO = {"name": "it", "version": "1"}
HANDSHAKE = {"protocolVersion": "2025-11-25", "capabilities": {"prompts": {}}, "serverInfo": INFO}
PROMPTS = {"prompts/list": {"prompts": [{"name": "p", "arguments": [{"name": "a"}]}]}}
IMAGE = {"role": "user", "content": {"type": "image", "data": "YWJj", "mimeType": "png"}}
MODERN = {"server/discover": {"supportedVersions": [NEW[1]], "capabilities": {"prompts": {}}}}


def verdict(mcpprobe, rule, *arguments):
    """The rule's finding, or else the reason why it was not run."""
    report = mcpprobe("check", "--json", "--deep", "--only", rule, *arguments).json
    found = [f"{each['where']}: {each['message']}" for each in report["findings"]]
    return " ".join([*found, *report["summary"]["rulesNotRun"].values()])


@pytest.mark.parametrize(
    ("rule", "revision", "results", "said"),
    [
        ("lifecycle/ping", OLD, {"ping": {"pong": 1}}, '{"pong": 1}'),
        ("prompts/content", OLD, {"prompts/get": {"messages": [IMAGE]}}, "not a MIME type"),
        ("prompts/content", OLD, {"prompts/get": {"error": [-1, "No"]}}, "prompts/get got"),
        (
            "capabilities/declared",
            OLD,
            {"completion/complete": {"completion": {"values": ["a"]}}},
            "yet it completes",
        ),
        (
            "result/input-requests",
            NEW,
            MODERN | {"prompts/get": {"resultType": "input_required"}},
            "neither inputRequests nor requestState",
        ),
    ],
)
def test_over_stdio(mcpprobe, rule, revision, results, said):
    server = mcpprobe.canned({"initialize": HANDSHAKE} | PROMPTS | results)
    assert said in verdict(mcpprobe, rule, *revision, *server)


def protected(challenge):
    def handle(request):
        if "oauth-protected-resource" in request.route:
            request.respond(200, {"authorization_servers": [request.server.origin]})
        elif request.route != "/mcp":
            request.respond(404)
        elif request.headers.get("authorization") == "Bearer Zk81mQ0pLx77":
            request.as_mcp()
        else:
            request.respond(401, www_authenticate=challenge)

    return handle


@pytest.mark.parametrize(
    ("rule", "revision", "challenge", "said"),
    [
        ("auth/discovery", "2025-06-18", "Bearer", "has no resource_metadata"),
        ("auth/metadata", "2025-11-25", "Bearer", "has no resource"),
        ("auth/pkce", "2025-11-25", "Bearer", "metadata was not found"),
        (
            "auth/metadata",
            "2025-11-25",
            'Bearer resource_metadata="http://127.0.0.1:1/a"',
            "on another origin",
        ),
    ],
)
def test_sign_in(mcpprobe, web, rule, revision, challenge, said):
    server = web(protected(challenge))
    options = ["--protocol", revision, "-H", "Authorization: Bearer Zk81mQ0pLx77"]
    assert said in verdict(mcpprobe, rule, *options, "-s", server.url)


def streaming(*before):
    def handle(request):
        if request.command == "GET":
            request.start(200)
            request.event({"jsonrpc": "2.0", "id": 1, "result": {}})
        elif "id" in request.message and request.rpc:
            request.start(200)
            for message in (*before, request.reply(Healthy())):
                request.event(message)
        else:
            request.as_mcp()

    return handle


@pytest.mark.parametrize(
    ("rule", "said"),
    [("jsonrpc/types", "notifications/message: params.level"), ("http/get", "had a response")],
)
def test_over_http(mcpprobe, web, rule, said):
    log = {"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": 1, "data": 1}}
    assert said in verdict(mcpprobe, rule, *OLD, "-s", web(streaming(log)).url)


def test_strict_fails_on_a_warning(mcpprobe):
    line = ["--only", "lifecycle/ping", *OLD, *mcpprobe.canned({"ping": {"pong": 1}})]
    assert [mcpprobe("check", *strict, *line).status for strict in ([], ["--strict"])] == [0, 1]


def test_a_refused_revision_that_was_asked_for_ends_the_run(mcpprobe):
    run = mcpprobe("check", "--json", *OLD, *mcpprobe.canned({"initialize": {"error": [-1, "No"]}}))
    assert (run.status, run.error["cause"]) == (4, "rpc-error")
