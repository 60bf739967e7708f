"""Runs the official suite's client scenarios: `python -m tests.conformance.run [SCENARIO...]`.

It needs Linux and Node 22 or newer. The suite's mocks listen on every interface, so each scenario
runs in a network namespace that has only loopback.
"""

import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.measure import find_node
from tests.support.published import npm_install

PACKAGE = "@modelcontextprotocol/conformance"
VERSION = "0.2.0-alpha.12"
REVISIONS = ("2025-11-25", "2026-07-28")
ISOLATED = [
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
]


def scenarios(suite, revision):
    """Those that the revision requires, and the one on schemas that it lists but does not score."""
    requirements = (suite / "requirements" / f"{revision}.yaml").read_text()
    required = re.search(r"^client:\n(.*?)^\w", requirements, re.MULTILINE | re.DOTALL)[1]
    return [*re.findall(r"^ +- (\S+)", required, re.MULTILINE), "json-schema-2020-12-preservation"]


def main():
    suite = npm_install(f"{PACKAGE}@{VERSION}") / PACKAGE
    adapter = shlex.join([sys.executable, str(Path(__file__).with_name("adapter.py"))])
    client = [find_node(), suite / "dist/index.js", "client", "--command", adapter]

    def passes(case):
        options = ["--spec-version", case[0], "--scenario", case[1], "--timeout", "90000"]
        done = subprocess.run([*ISOLATED, *client, *options], capture_output=True, text=True)
        is_passed = done.returncode == 0 and "OVERALL: PASSED" in done.stdout + done.stderr
        print(*case, "passed" if is_passed else f"FAILED\n{done.stdout}{done.stderr}", flush=True)
        return is_passed

    cases = [
        (revision, scenario)
        for revision in REVISIONS
        for scenario in scenarios(suite, revision)
        if scenario in sys.argv[1:] or not sys.argv[1:]
    ]
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(passes, cases))
    print(f"{outcomes.count(True)} passed, {outcomes.count(False)} failed")
    return 0 if outcomes and all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
