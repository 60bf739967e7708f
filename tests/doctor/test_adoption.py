"""What a team asks before it adopts a server, and `doctor` in CI."""

import json
import shlex
import sys
from xml.etree import ElementTree

import pytest

from mcpprobe.doctor.unpinned import unpinned_package
from tests.config.test_configs import pytestmark, save  # noqa: F401
from tests.support.running import faulty

CURSOR, CLAUDE = "home/.cursor/mcp.json", "home/.claude.json"
WORKING = {"command": sys.executable, "args": faulty("none")[2:]}
SECRET = "q7Zr2mXv9KpL4sTn8WbY"
URL = "http://127.0.0.1:9/mcp"


def causes(problems):
    return [problem["cause"] for problem in problems]


@pytest.mark.parametrize(
    ("command", "pinned"),
    [
        ("npx -y @scope/server /data", "@scope/server@VERSION"),
        ("npx --registry r server@latest", "server@VERSION"),
        ("cmd /c npx.cmd -y server@^1.2.3", "server@VERSION"),
        ("sh -c 'env A=b bunx -p server@1 start'", "server@VERSION"),
        ("npx github:owner/server", "github:owner/server#COMMIT"),
        ("uvx --python 3.12 server[all]>=1", "server[all]==VERSION"),
        ("pipx run --spec server start", "server==VERSION"),
        ("docker run -i -e KEY localhost:5000/server --port 1", "localhost:5000/server:VERSION"),
        ("podman run -i server:latest", "server:VERSION"),
        ("npx -y @scope/server@1.2.3-beta.1 --package other", None),
        ("npx --no-install server", None),
        ("npx ./server", None),
        ("npx server@${VERSION}", None),
        ("uvx --from server==1.2 start", None),
        ("uvx server@2026.1.1", None),
        ("uvx --from git+https://example.com/server@0a1b2c3d start", None),
        ("docker run -i server:1.2.3", None),
        ("docker run -i server@sha256:0a1b", None),
        ("node server.js", None),
    ],
)  # fmt: skip
def test_unpinned_versions(command, pinned):
    found = unpinned_package(shlex.split(command))
    assert (found and found.pinned) == pinned


def test_a_credential_is_placed_and_never_printed(mcpprobe):
    holding = {
        "env.API_KEY": {"command": "x", "env": {"API_KEY": SECRET}},
        "env.TOKEN": {"command": "x", "env": {"TOKEN": f"${{TOKEN:-{SECRET}}}"}, "disabled": True},
        "args[1]": {"command": "x", "args": ["--token", SECRET]},
        "args[0]": {"command": "npx", "args": [f"git+https://me:{SECRET}@example.com/x"]},
        "headers.Authorization": {"url": URL, "headers": {"Authorization": f"Bearer {SECRET}"}},
        "url": {"url": f"{URL}?key={SECRET}"},
    }
    clean = {
        "command": "x",
        "args": ["--token", "${TOKEN}", "--page-id", "0a1b2c3d4e5f0a1b2c3d", "--key-file", "k.pem"],
        "env": {"API_KEY": "${KEY}", "TOKEN": "YOUR_TOKEN", "AUTH_URL": URL, "USE_AUTH": "enabled"},
        "headers": {"Authorization": "Bearer ${TOKEN}"},
    }  # fmt: skip
    servers = {f"s{n}": each for n, each in enumerate([*holding.values(), clean])}
    save(mcpprobe, ".mcp.json", {"mcpServers": servers})
    run, text = mcpprobe("doctor", "--json"), mcpprobe("doctor", "--junit", "out.xml")
    said = [
        [each["message"] for each in row["problems"] if each["cause"] == "literal-credential"]
        for row in run.json["servers"]
    ]
    assert [[each.rpartition(" in ")[2] for each in row] for row in said] == [
        *([f"{place}."] for place in holding),
        [],
    ]
    written = run.out + text.out + text.err + (mcpprobe.folder / "out.xml").read_text()
    assert SECRET not in written


def test_a_credential_is_a_warning_only_in_a_project(mcpprobe):
    servers = {"mcpServers": {"it": WORKING | {"env": {"API_KEY": SECRET}}}}
    save(mcpprobe, CURSOR, servers)
    assert mcpprobe("doctor", "--strict").status == 0
    save(mcpprobe, ".mcp.json", servers)
    assert (mcpprobe("doctor").status, mcpprobe("doctor", "--strict").status) == (0, 1)


def test_an_entry_that_is_only_read_gets_its_note(mcpprobe):
    save(mcpprobe, ".mcp.json", {"mcpServers": {"it": {"command": "uvx", "args": ["server"]}}})
    [row] = mcpprobe("doctor", "--json").json["servers"]
    assert (row["status"], causes(row["notes"])) == ("skipped", ["unpinned-package"])


def test_shared_names_and_totals_are_by_host_and_fail_nothing(mcpprobe):
    save(mcpprobe, CLAUDE, {"mcpServers": {"alone": WORKING}})
    save(mcpprobe, CURSOR, {"mcpServers": {"one": WORKING, "two": WORKING}})
    run = mcpprobe("doctor", "--json", "--strict")
    notes = {row["name"]: causes(row["notes"]) for row in run.json["servers"]}
    assert (run.status, notes) == (0, {"alone": [], "one": [], "two": ["shared-tool-name"]})
    assert {each["host"]: each["tools"] for each in run.json["hosts"]} == {
        "claude-code": 3,
        "cursor": 6,
    }
    text = mcpprobe("doctor", "--host", "cursor").out
    assert "cursor gets 6 tools, ~262 tokens, from 2 servers." in text
    assert "note: one and two both offer" in text
    assert "alone" not in text


def test_a_file_that_several_hosts_read_is_each_ones(mcpprobe):
    (mcpprobe.folder / ".mcp.json").write_text(json.dumps({"mcpServers": {"a": WORKING}}))
    [row] = mcpprobe("doctor", "--json", "--host", "copilot").json["servers"]
    assert (row["name"], row["host"]) == ("a", "copilot")


def test_an_unknown_host_is_refused(mcpprobe):
    run = mcpprobe("doctor", "--host", "cursr")
    assert (run.status, "no host called cursr" in run.err) == (2, True)


def test_junit_has_a_case_for_each_entry(mcpprobe):
    servers = {"good": WORKING, "b\x1b<d": {"command": "/no"}, "off": WORKING | {"disabled": True}}
    save(mcpprobe, CURSOR, {"mcpServers": servers})
    assert mcpprobe("doctor", "--junit", "out.xml").status == 1
    [suite] = ElementTree.parse(mcpprobe.folder / "out.xml").getroot()
    assert [[child.tag for child in case] for case in suite] == [[], ["failure"], ["skipped"]]


def test_strict_fails_a_run_that_tried_nothing(mcpprobe):
    save(mcpprobe, ".mcp.json", {"mcpServers": {"it": WORKING}})
    assert mcpprobe("doctor").status == 0
    run = mcpprobe("doctor", "--strict", "--junit", "out.xml")
    assert (run.status, "No server was tried" in run.err) == (1, True)
    assert ElementTree.parse(mcpprobe.folder / "out.xml").find("*/*/failure") is not None
