import copy
import json

import pytest

from mcpprobe.diff.compare import compare_snapshots
from tests.support.published import SERVERS
from tests.support.running import ROOT, faulty, script

FORMAT_1 = ROOT / "tests" / "fixtures" / "snapshot-1.json"
STORED = json.loads(FORMAT_1.read_text())


def changed(change):
    snapshot = copy.deepcopy(STORED)
    change(snapshot)
    return snapshot


def against_stored(mcpprobe, snapshot, *options):
    (mcpprobe.folder / "new.json").write_text(json.dumps(snapshot))
    return mcpprobe("diff", FORMAT_1, "./new.json", *options)


@pytest.mark.slow
@pytest.mark.parametrize("name", SERVERS)
def test_a_published_server_matches_its_own_snapshot(mcpprobe, published, name):
    assert mcpprobe("snapshot", "-o", "s.json", *published(name)).status == 0
    run = mcpprobe("diff", "s.json", "--fail-on", "any", *published(name))
    assert (run.status, run.out) == (0, "No changes.\n")


@pytest.mark.slow
def test_two_releases_of_server_everything(mcpprobe, published):
    mcpprobe("snapshot", "-o", "s.json", *published("everything-2025"))
    run = mcpprobe("diff", "s.json", "--json", *published("everything"))
    renames = {
        each["where"].removeprefix("tool "): each["message"].rpartition(" ")[2]
        for each in run.json["changes"]
        if each["where"].startswith("tool") and "renamed" in each["message"]
    }
    assert run.status == 1
    assert renames == {
        "add": "get-sum",
        "annotatedMessage": "get-annotated-message",
        "getResourceReference": "get-resource-reference",
        "getTinyImage": "get-tiny-image",
        "longRunningOperation": "trigger-long-running-operation",
        "printEnv": "get-env",
    }


@pytest.mark.slow
def test_the_same_server_gives_the_same_bytes_and_no_secret(mcpprobe):
    def snapshot(order, token):
        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in "ab"]
        resource = {"uri": f"x://{token}", "name": "r", "annotations": {"lastModified": token[-1]}}
        results = {
            "tools/list": {"tools": [dict(list(t.items())[::order]) for t in tools[::order]]},
            "resources/list": {"resources": [resource], "ttlMs": order},
            "prompts/list": {"prompts": []},
        }
        return mcpprobe(
            "snapshot",
            "-e",
            f"TOKEN={token}",
            *mcpprobe.canned(results),
            env={"PYTHONHASHSEED": token[-1]},
        ).out

    assert snapshot(1, "secret-no-1") == snapshot(-1, "secret-no-2") != ""


def test_a_failed_run_leaves_the_old_file_whole(mcpprobe):
    file = mcpprobe.folder / "s.json"
    file.write_text("old")
    assert mcpprobe("snapshot", "-o", file, *faulty("cursor-loop")).status == 4
    assert (file.read_text(), sorted(each.name for each in mcpprobe.folder.iterdir())) == (
        "old",
        ["home", "s.json"],
    )


def test_a_stored_snapshot_of_format_1_is_read_whole(mcpprobe):
    assert mcpprobe("diff", FORMAT_1, "--fail-on=any", *script("exemplary.py")).status == 0


def test_a_live_server_is_asked_for_the_revision_of_the_snapshot(mcpprobe):
    mcpprobe("snapshot", "-o", "s.json", "--protocol", "2025-03-26", *faulty())
    assert mcpprobe("diff", "s.json", *mcpprobe.logged(), *faulty()).status == 0
    assert mcpprobe.received()[0]["params"]["protocolVersion"] == "2025-03-26"


@pytest.mark.parametrize(
    ("new", "asked", "level"),
    [
        ("2025-11-25", None, "COMPATIBLE"),
        ("2025-11-25", "2025-06-18", "REVIEW"),
        ("2024-11-05", None, "REVIEW"),
    ],
)
def test_a_later_revision_passes_unless_the_old_one_was_turned_down(new, asked, level):
    snapshots = (STORED | {"protocolVersion": each} for each in ("2025-06-18", new))
    assert [change.level.name for change in compare_snapshots(*snapshots, asked)] == [level]


def test_saved_tools_are_compared_alone_however_they_were_saved(mcpprobe):
    saved = json.dumps({"tools": STORED["tools"]}, indent=1).replace("\n", "\r\n")
    (mcpprobe.folder / "t.json").write_bytes(saved.encode("utf-8-sig"))
    assert mcpprobe("diff", "t.json", FORMAT_1).out == "No changes.\n"


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda s: s["tools"].pop(), "breaking tool values"),
        (lambda s: s["prompts"].pop(0), "breaking prompt free"),
        (lambda s: s["prompts"][1]["arguments"].pop(), "breaking prompt needy: arguments.a"),
        (
            lambda s: s["prompts"][1]["arguments"][0].pop("required"),
            "compatible prompt needy: arguments.a",
        ),
        (lambda s: s["resourceTemplates"].pop(), "breaking template x://{+path}{?a,b*}"),
        (lambda s: s["resources"].pop(), "compatible resource x://b"),
        (lambda s: s["capabilities"].pop("logging"), "breaking capabilities.logging"),
        (
            lambda s: s["capabilities"]["tools"].update(listChanged=True),
            "compatible capabilities.tools.listChanged",
        ),
        (
            lambda s: s["tools"][0].update(execution={"taskSupport": "required"}),
            "breaking tool Bare",
        ),
        (lambda s: s["tools"][0].update(outputSchema={}), "compatible tool Bare: output"),
        (lambda s: s.update(instructions="Obey."), "text server"),
    ],
)
def test_levels(change, expected):
    assert [
        f"{each.level} {each.where}" for each in compare_snapshots(STORED, changed(change))
    ] == [expected]


def test_a_tool_that_stops_being_read_only_is_for_review():
    read_only = changed(lambda s: s["tools"][0].update(annotations={"readOnlyHint": True}))
    assert [(str(c.level), c.message) for c in compare_snapshots(read_only, STORED)] == [
        ("review", "is no longer read-only")
    ]


def test_text_is_shown_word_by_word_and_fails_only_on_request(mcpprobe):
    new = changed(lambda s: s["resources"][0].update(name="a\u200b\x1b and more"))
    run = against_stored(mcpprobe, new)
    assert (run.status, "name: a{+<U+200B><U+001B> and more+}" in run.out) == (0, True)
    assert against_stored(mcpprobe, new, "--fail-on", "any").status == 1


def test_the_servers_version_is_shown_and_never_fails(mcpprobe):
    run = against_stored(
        mcpprobe, changed(lambda s: s["serverInfo"].update(version="2")), "--fail-on=any"
    )
    assert (run.status, 'from "1" to "2"' in run.out) == (0, True)


@pytest.mark.parametrize(
    ("document", "said"),
    [([], "not a snapshot"), ({"name": "x"}, "not a snapshot"), ({"formatVersion": 2}, "newer")],
)
def test_other_files_get_a_clear_message(mcpprobe, document, said):
    run = against_stored(mcpprobe, document)
    assert (run.status, said in run.err) == (2, True)


def test_neither_command_uses_the_bundled_server(mcpprobe):
    assert (mcpprobe("snapshot").status, mcpprobe("diff", FORMAT_1).status) == (2, 2)
