"""The examples in the docs work as printed."""

import os
import re
import shutil
import subprocess

import pytest

from docs.generate import HOSTS_PAGE, hosts_page
from mcpprobe.cli.command_table import COMMANDS
from tests.support.running import ROOT

MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", *MANUAL, *sorted((ROOT / "docs" / "development").glob("*.md"))]
OPEN_OTHERWISE = {"guide", "rules", "windows"}
EXAMPLE = re.compile(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
TIMES = re.compile(r"^ +\d+\.\d{3} |[\d.,]+ m?s\b", re.MULTILINE)


def examples():
    for page in PAGES:
        found = EXAMPLE.findall(page.read_text())
        if page.stem == "guide":  # Its steps build on each other.
            found = [tuple(map("".join, zip(*found, strict=True)))]
        for number, (script, shown) in enumerate(found, 1):
            marks = () if page.stem == "guide" else pytest.mark.slow
            yield pytest.param(script, shown, id=f"{page.stem}-{number}", marks=marks)


@pytest.mark.parametrize(("script", "shown"), list(examples()))
def test_example(mcpprobe, script, shown):
    if "jq" in script and not shutil.which("jq") and not os.environ.get("CI"):
        pytest.skip("this example needs jq")
    shutil.copytree(ROOT / "examples", mcpprobe.folder / "examples")
    run = mcpprobe.shell(f"set -euo pipefail\nexec 2>&1\n{script}", stdin=subprocess.DEVNULL)
    assert (run.returncode != 0) == shown.startswith("error:"), run.stdout
    assert TIMES.sub("", run.stdout) == TIMES.sub("", shown)


@pytest.mark.parametrize(
    "page",
    [page for page in MANUAL if page.stem not in OPEN_OTHERWISE],
    ids=lambda page: page.stem,
)
def test_a_page_opens_with_an_example(page):
    opening = re.split(r"^(?:\||##)", page.read_text(), maxsplit=1, flags=re.MULTILINE)[0]
    assert EXAMPLE.search(opening)


@pytest.mark.slow
def test_the_first_output_in_the_readme(mcpprobe):
    printed = mcpprobe.shell("mcpprobe handshake 2>&1").stdout.partition("Answered in")
    assert printed[1]
    assert printed[0] in PAGES[0].read_text()


def test_the_tables_of_hosts_are_current():
    assert HOSTS_PAGE.read_text() == hosts_page(), "run python docs/generate.py"


def test_each_command_is_in_the_reference():
    reference = (ROOT / "docs" / "commands.md").read_text()
    assert [name for name in COMMANDS if not re.search(f"`{name}[ `]", reference)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / file if file else page).read_text()
        headings = re.findall(r"^#+ (.*)", text.lower(), re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
        assert not anchor or anchor in anchors, (file, anchor)
