"""--search, --brief and --quiet."""

import pytest

from tests.support.running import faulty

EDIT = {
    "name": "edit_file",
    "description": "Change some lines.\nIt can show a DIFF first.",
    "inputSchema": {
        "type": "object",
        "properties": {
            "path": {"type": "string"},
            "edits": {"type": "array", "items": {"type": "object"}},
            "dryRun": {"type": "boolean"},
        },
        "required": ["path", "edits"],
    },
}
STRASSE = {"name": "a\x1b[2J\nb", "title": "Straße", "inputSchema": {"type": "object"}}
RESULTS = {
    "tools/list": {"tools": [STRASSE, EDIT, EDIT | {"name": "edit_page"}]},
    "prompts/list": {
        "prompts": [
            {"name": "review", "arguments": [{"name": "code", "required": True}, {"name": "tone"}]},
            {"name": "greet"},
        ]
    },
    "resources/list": {"resources": [{"name": "a", "uri": "notes://all"}]},
    "resources/templates/list": {"resourceTemplates": [{"name": "b", "uriTemplate": "by://{id}"}]},
}


@pytest.mark.parametrize(
    ("command", "text", "names"),
    [
        ("tools", "EDIT", ["edit_file", "edit_page"]),
        ("tools", "diff  page dryrun", ["edit_page"]),
        ("tools", "strasse", [STRASSE["name"]]),
        ("tools", "edit boolean", []),
        ("prompts", "tone", ["review"]),
        ("resources", "notes:", ["a"]),
        ("resources", "{id}", ["b"]),
        ("resources", "nothing", []),
    ],
)
def test_search_keeps_what_has_every_word(mcpprobe, command, text, names):
    run = mcpprobe(command, "--search", text, "--json", *mcpprobe.canned(RESULTS))
    assert [item["name"] for items in run.json.values() for item in items] == names
    assert run.status == (0 if names else 1)


def test_brief_is_one_line_an_item(mcpprobe):
    server = mcpprobe.canned(RESULTS)
    odd, *others = mcpprobe("tools", "--brief", *server).out.splitlines()
    assert "\x1b" not in odd
    assert others == [
        f"{name}(path, edits: object[], dryRun?: boolean)" for name in ("edit_file", "edit_page")
    ]
    assert mcpprobe("prompts", "--brief", *server).out == "review(code, tone?)\ngreet()\n"
    assert mcpprobe("tools", "--brief", "--json", *server).status == 2


def test_both_work_as_a_host_and_in_the_shell(mcpprobe):
    server, line = mcpprobe.canned(RESULTS), "tools --brief --search page"
    in_shell = mcpprobe("shell", *server, stdin=line.encode())
    assert in_shell.out == "edit_page(path, edits: object[], dryRun?: boolean)\n"
    as_host = mcpprobe(*line.split(), "--as", "claude-code", *server)
    assert as_host.out.startswith("mcp__")
    assert as_host.out.endswith(in_shell.out)


@pytest.mark.slow
def test_quiet_drops_notes_and_keeps_warnings_and_errors(mcpprobe):
    assert "hello-server" in mcpprobe("call", "greet").err
    assert mcpprobe("call", "greet", "-q").err == ""
    assert "warning" in mcpprobe("tools", "--quiet", *faulty("banner")).err
    assert "Did you mean greet?" in mcpprobe("call", "gret", "-q").err
