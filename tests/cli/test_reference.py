from random import Random

import pytest

from mcpprobe.render.reference import reference_page, stale_parts
from tests.support.reading import read_markdown

LABEL = {"type": "object", "properties": {"name": {"enum": ["bug", "idea"]}}, "required": ["name"]}
ISSUE = {"type": "object", "properties": {"labels": {"type": "array", "items": LABEL}, "id": {}}}
TOOLS = [
    {"name": "add", "inputSchema": {"type": "object", "properties": {"issue": ISSUE}}},
    {"name": "label", "inputSchema": {"type": "object"}, "outputSchema": LABEL},
]
PIECES = [
    *"\\`|*_[]()<>!#&~-+=:.\n ", "\n\n", "\n    ", "```", "a", "1", "<b>", "&amp;", "[a](b)",
    "![a](b)", "\n# ", "\n---\n", "\n|-|\n", "https://example.com", "\n[a]: b\n", "<!--",
]  # fmt: skip


def serving(mcpprobe, tools):
    return mcpprobe.canned({"tools/list": {"tools": tools}})


def backwards(value):
    if isinstance(value, dict):
        return {key: backwards(value[key]) for key in reversed(value)}
    return [backwards(each) for each in reversed(value)] if isinstance(value, list) else value


def test_the_page_has_nested_parameters_and_ignores_the_servers_order(mcpprobe):
    page = mcpprobe("docs", *serving(mcpprobe, TOOLS)).out
    assert page == mcpprobe("docs", *serving(mcpprobe, backwards(TOOLS))).out
    rows = read_markdown(page).rows
    assert ["issue.labels[].name", "string", "yes", '(one of "bug", "idea")'] in rows
    assert ["Output", "Type", "Required", "Description"] in rows


def test_check_says_what_is_stale_and_writes_nothing(mcpprobe):
    file, server = mcpprobe.folder / "R.md", serving(mcpprobe, TOOLS)
    assert (mcpprobe("docs", "-o", "R.md", "--check", *server).status, file.exists()) == (1, False)
    mcpprobe("docs", "-o", "R.md", *server)
    file.write_bytes(saved := b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert mcpprobe("docs", "-o", "R.md", "--check", *server).status == 0
    edited = serving(mcpprobe, [TOOLS[0] | {"description": "New."}, TOOLS[1] | {"name": "tag"}])
    run = mcpprobe("docs", "-o", "R.md", "--check", *edited)
    assert (run.status, file.read_bytes()) == (1, saved)
    assert run.out.splitlines()[1:-1] == [
        "  changed: Tools, `add`",
        "  added: Tools, `tag`",
        "  removed: Tools, `label`",
    ]


@pytest.mark.parametrize("words", [[], ["--check", "--", "true"]])
def test_docs_needs_a_server_and_check_needs_a_file(mcpprobe, words):
    run = mcpprobe("docs", *words)
    assert (run.status, run.out) == (2, "")


def test_a_credential_is_masked(mcpprobe):
    server = serving(mcpprobe, [TOOLS[0] | {"description": "Uses s3cr3t_*Value9."}])
    out = mcpprobe("docs", "-e", "API_KEY=s3cr3t_*Value9", *server).out
    assert ("s3cr3t" in out, "Uses ***" in read_markdown(out).text) == (False, True)


def test_whatever_the_server_says_stays_text():
    random = Random(1)
    for _ in range(300):
        said = "".join(random.choices(PIECES, k=8)) + "z"
        name, flat = said.replace("\n", ""), " ".join(said.split())
        schema = {"properties": {name: {"description": said}}}
        tool = {"name": name, "description": said, "inputSchema": schema}
        lists = {"tools": [tool], "resources": [], "resourceTemplates": [], "prompts": []}
        page = read_markdown(reference_page({"serverInfo": {"name": said}, **lists}))
        assert [page.headings(f"h{n}") for n in (1, 2, 3)] == [[flat], ["Tools"], [name]]
        assert page.rows[1:] in [[[name.strip(), "any", "", cell]] for cell in (flat, "See below.")]
        assert page.text.endswith(flat)


def page_of(description, **properties):
    tool = {"name": "t", "description": description, "inputSchema": {"properties": properties}}
    lists = {"tools": [tool], "resources": [], "resourceTemplates": [], "prompts": []}
    return reference_page({"instructions": "Plain prose, with `id` and #1.", **lists})


def test_markdown_is_fenced_and_prose_is_not():
    said = "## Use\n\n```\nx\n```\n### More\n- a"
    page = page_of(said, mode={"description": "One of:\n- a\n- b"})
    fenced = [node.content for node in read_markdown(page).nodes if node.type == "fence"]
    assert fenced == [f"{said}\n", "One of:\n- a\n- b\n"]
    assert stale_parts(page, page.replace("- a", "- c")) == ["changed: Tools, `t`"]


@pytest.mark.parametrize(("pattern", "is_cut"), [(r"\.org$", False), ("[a-f]" * 30, True)])
def test_a_long_pattern_is_cut_short_and_marked(pattern, is_cut):
    page = page_of("", a={"format": "email", "pattern": pattern})
    assert ("(pattern" in page, "cut short" in page) == (True, is_cut)


def test_only_the_limits_that_say_something_are_shown():
    count = {"minimum": 1, "maximum": 2**53 - 1}
    at = {"format": "date-time"}
    rows = read_markdown(page_of("", count=count, at=at)).rows
    assert [row[3] for row in rows[1:]] == ["(at least 1)", '(format "date-time")']
