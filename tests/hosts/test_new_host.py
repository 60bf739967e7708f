"""One new file in `known` is all that a host needs. This host's short limits keep calls quick."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import mcpprobe as package
from mcpprobe.hosts.known_hosts import ALL_HOSTS
from tests.hosts import slow_server

HOST_FILE = """
from mcpprobe.hosts.host import Host
from mcpprobe.hosts.results.rules import Delivery, BlockForm, PartKind
from mcpprobe.hosts.results.rules import ResultRules, StructurePolicy
from mcpprobe.hosts.tools.rules import NameClash, NameRules, ToolRules
from mcpprobe.hosts.behaviour import HostBehaviour, Paging, TimeLimit
from mcpprobe.hosts.provenance import measured

RUN = measured("1")
TEXT_ONLY = Delivery({PartKind.TEXT: BlockForm.TEXT}, StructurePolicy.DROPPED)
HOST = Host(
    "newcomer",
    "Newcomer",
    ("{home}/newcomer.json",),
    behaviour=HostBehaviour(
        {"name": "newcomer", "version": "1"},
        {},
        source=RUN,
        start_limit=TimeLimit(30, RUN),
        call_limit=TimeLimit(1, RUN, (("patience", 1),), restarts_on_progress=EXTENDS),
        paging=Paging.EVERY_CURSOR,
    ),
    tools=ToolRules(RUN, "any", NameRules("{server}__", "_", NameClash.FIRST_STAYS)),
    results=ResultRules(RUN, TEXT_ONLY, TEXT_ONLY, ()),
)
"""
WITH_FOLDER = """
import sys
from mcpprobe.hosts import known
known.__path__.append(sys.argv.pop(1))
from mcpprobe.__main__ import main
main()
"""
WORK = ["call", "work", "--as", "newcomer", "-s", "slow", "seconds=1.5"]


@pytest.fixture
def with_newcomer(tmp_path):
    def run(*arguments, extends=True):
        (tmp_path / "newcomer.py").write_text(HOST_FILE.replace("EXTENDS", str(extends)))
        entry = {"command": sys.executable, "args": ["-IS", slow_server.__file__]}
        (tmp_path / "newcomer.json").write_text(json.dumps({"mcpServers": {"slow": entry}}))
        command = [sys.executable, "-c", WITH_FOLDER, str(tmp_path), *arguments, "--json"]
        env = dict.fromkeys(("HOME", "USERPROFILE", "APPDATA"), str(tmp_path))
        env |= {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, timeout=60)
        return json.loads(done.stdout or done.stderr.splitlines()[-1])

    return run


def test_its_servers_are_found_and_its_tools_renamed(with_newcomer):
    listing = with_newcomer("tools", "--as", "newcomer", "-s", "slow")
    assert [tool["name"] for tool in listing["mcpprobe/model"]["tools"]] == ["slow__work"]


def test_progress_extends_its_limit(with_newcomer):
    assert with_newcomer(*WORK, "every=0.1")["mcpprobe/model"]["content"][0]["text"] == "done"


def test_a_timeout_names_the_limit_and_its_setting(with_newcomer):
    error = with_newcomer(*WORK, "every=0.1", extends=False)["error"]
    assert error["cause"] == "timeout"
    assert 'Newcomer waits 1 s for a call, which "patience" in the entry' in error["message"]


def test_a_given_timeout_replaces_the_limit(with_newcomer):
    assert with_newcomer(*WORK, "--timeout", "30")["content"][0]["text"] == "done"


def test_no_other_code_names_a_host():
    root = Path(package.__file__).parent
    names = {host.name for host in ALL_HOSTS} - {"cursor"}  # That is also the word for a page.
    found = [
        f"{file.relative_to(root)}:{node.lineno}"
        for file in root.rglob("*.py")
        if file.parent != root / "hosts" / "known"
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Constant) and node.value in names
    ]
    assert found == []
