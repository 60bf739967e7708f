"""What pyproject.toml declares, against what the code uses."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions, version

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tests.support.running import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
DECLARED = {
    canonicalize_name(each.name): each.specifier
    for each in map(Requirement, PROJECT["dependencies"])
}


def imported_packages():
    for file in (ROOT / "mcpprobe").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_package_that_is_imported_is_declared():
    foreign = set(imported_packages()) - sys.stdlib_module_names - {"mcpprobe"}
    owners = packages_distributions()
    # A namespace package may have several owners.
    undeclared = [
        name for name in foreign if DECLARED.keys().isdisjoint(map(canonicalize_name, owners[name]))
    ]
    assert undeclared == []


@pytest.mark.parametrize("name", ["mcp", "textual-image", "typer", "uvicorn"])
def test_private_api_is_capped_at_the_tested_minor_version(name):
    assert Version(version(name)) in DECLARED[name]
    tested = Version(re.search(rf"(?m)^{name}==(\S+)", (ROOT / "constraints.txt").read_text())[1])
    assert f"{tested.major}.{tested.minor + 1}" not in DECLARED[name]
