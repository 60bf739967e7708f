"""The rules for MCP Apps, beyond the one fault of each that test_rules.py tries."""

import pytest

from mcpprobe.check.app_probes import PAGE_TYPE
from mcpprobe.check.facts import AppFacts, Facts, Listing, Reply
from mcpprobe.check.judge import judge, select
from mcpprobe.model.spec import MODERN, TOOLS
from tests.support.running import script

URI = "ui://a"
META = {"ui": {"resourceUri": URI}}
HTML = {"text": "<!doctype html>"}


@pytest.mark.parametrize(
    ("meta", "content", "found"),
    [
        (META, {"text": "\ufeff <!DOCTYPE HTML>"}, {}),
        ({"ui": URI}, HTML, {"tool-meta": "error"}),
        ({"ui": {"resourceUri": "https://example.com"}}, HTML, {"tool-meta": "error"}),
        ({"ui": {"csp": {}}}, HTML, {"tool-meta": "warning"}),
        ({"ui/resourceUri": URI}, {}, {"flat-key": "warning", "page-content": "error"}),
        (META, {"blob": "%"}, {"page-content": "error"}),
        (META, HTML | {"_meta": {"ui": {"csp": "default-src *"}}}, {"page-meta": "error"}),
        (
            META,
            HTML | {"_meta": {"ui": {"csp": {"frameDomains": ["a b"]}}}},
            {"page-meta": "warning"},
        ),
    ],
)
def test_levels(meta, content, found):
    read = Reply({"contents": [{"uri": URI, "mimeType": PAGE_TYPE, **content}]})
    apps = AppFacts(Listing(TOOLS, [{"tools": [{"name": "t", "_meta": meta}]}]), reads={URI: read})
    facts = Facts(MODERN, "stdio", Reply({}), is_deep=True, apps=apps)
    findings = judge([facts], select(["apps"], []), []).findings
    assert {each.rule.id.removeprefix("apps/"): str(each.level) for each in findings} == found


def test_by_default_both_eras_are_judged_and_no_page_is_read(mcpprobe):
    server = script("exemplary.py", "apps/tool-meta")
    report = mcpprobe("check", "--json", "--trace-file", "trace", *server).json
    [finding] = report["findings"]
    assert (finding["rule"], finding["revisions"]) == ("apps/tool-meta", ["2025-11-25", MODERN])
    assert report["summary"]["rulesNotRun"]["apps/page-exists"] == "it needs --deep"
    trace = (mcpprobe.folder / "trace").read_text()
    assert ("ui://a/listed" in trace, "resources/read" in trace) == (True, False)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["apps-budget", "apps-map"])
def test_the_examples_of_the_extension_pass_every_rule(mcpprobe, published, name):
    report = mcpprobe("check", "--json", "--deep", "--only", "apps", *published(name)).json
    assert (report["findings"], report["summary"]["passed"]) == ([], len(select(["apps"], [])))
