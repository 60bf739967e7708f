"""The real command against servers that other people wrote."""

from itertools import chain, islice
from random import Random

import pytest

from mcpprobe.fuzz.argument_plan import ArgumentPlan
from mcpprobe.render.reference import reference_page
from mcpprobe.schema.arguments import check_arguments
from tests.support import bare_client
from tests.support.published import SERVERS
from tests.support.reading import arguments_in_line, read_markdown

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", SERVERS)
def test_tools_are_what_a_bare_pipe_reads(mcpprobe, published, name):
    run = mcpprobe("tools", "--json", *published(name))
    server = SERVERS[name]
    environment = server.env(mcpprobe.folder) | {"HOME": str(mcpprobe.home)}
    bare = bare_client.list_tools(server.command(mcpprobe.folder), environment)
    assert (run.status, run.json["tools"]) == (0, bare)
    assert len(bare) == server.tools
    causes = [warning["cause"] for warning in run.warnings]
    assert causes == (["invalid-definition"] if name == "filesystem-zod4" else [])


def test_a_server_on_sdk_1(mcpprobe, published):
    out = mcpprobe("handshake", *published("fastmcp-1")).out
    assert {"2025-11-25", "hello-server"} <= set(out.split())
    assert mcpprobe("call", "greet", "name=Ada", *published("fastmcp-1")).out == "Hello, Ada!\n"


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
def test_a_server_on_the_typescript_sdk_2(mcpprobe, published, revision):
    run = mcpprobe("call", "greet", "name=Ada", "--protocol", revision, *published("typescript-2"))
    assert (run.out, run.err) == ("Hello, Ada!\n", "")


@pytest.mark.parametrize("name", SERVERS)
def test_every_tool_has_a_call_line_arguments_to_fuzz_and_a_reference(mcpprobe, published, name):
    run = mcpprobe("snapshot", *published(name))
    snapshot = run.json
    assert (run.status, len(snapshot["tools"])) == (0, SERVERS[name].tools)
    page = read_markdown(reference_page(snapshot))
    assert page.headings("h3") == [each["name"] for each in snapshot["tools"] + snapshot["prompts"]]
    first_cells = {row[0] for row in page.rows}
    assert {each["uri"] for each in snapshot["resources"]} <= first_cells
    for tool in snapshot["tools"]:
        assert set(tool["inputSchema"].get("required", ())) <= set(arguments_in_line(tool))
        plan = ArgumentPlan(tool["inputSchema"], Random(1))
        for arguments in chain(islice(plan.boundaries(), 15), islice(plan.generated(), 5)):
            check_arguments(arguments, tool["inputSchema"], tool["name"], "")
        assert " ".join(tool.get("description", "").split()) in page.text
        for key, own in tool["inputSchema"].get("properties", {}).items():
            said = " ".join(own.get("description", "").split())
            assert any(row[0] == key and said in row[3] for row in page.rows)


def test_a_declared_list_that_is_not_served_is_saved_as_empty(mcpprobe, published):
    run = mcpprobe("snapshot", *published("nx"))
    assert (run.json["resources"], "resources" in run.err) == ([], True)


def test_a_server_of_both_eras(mcpprobe, published):
    rows = mcpprobe("versions", "--json", *published("time")).json["versions"]
    assert all(row["accepted"] for row in rows)


def test_calling_tools(mcpprobe, published):
    server = published("everything")
    run = mcpprobe("call", "get-sum", "a=2", "b=3.5", *server)
    assert (run.out, run.err) == ("The sum of 2 and 3.5 is 5.5.\n", "")
    mcpprobe("call", "get-tiny-image", "--save", ".", *server)
    assert (mcpprobe.folder / "image.png").read_bytes().startswith(b"\x89PNG")


def test_resources(mcpprobe, published):
    server = published("everything")
    run = mcpprobe("resources", "--json", *server)
    assert (len(run.json["resources"]), len(run.json["resourceTemplates"]), run.err) == (7, 2, "")
    assert mcpprobe("read", run.json["resources"][0]["uri"], *server).out.startswith("# ")


def test_resources_on_ten_pages(mcpprobe, published):
    run = mcpprobe("resources", *published("everything-2025"))
    assert (run.out.splitlines()[-1], run.err) == ("100 resources, 1 template", "")


def test_prompts(mcpprobe, published):
    server = published("everything")
    assert "4 prompts" in mcpprobe("prompts", *server).out
    run = mcpprobe("prompt", "args-prompt", "city=Oslo", *server)
    assert (run.out, run.err) == ("[user]\nWhat's weather in Oslo?\n", "")
