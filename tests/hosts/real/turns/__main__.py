"""Run whole turns of the real hosts, and compare what the model got with what `--as` says.

Exits 1 if a host differs from mcpprobe or from its stored answers. Each host runs against a
stand-in model, with a scratch home and an empty environment, where the network is only loopback.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.hosts.real.isolation import is_isolated, run_isolated
from tests.hosts.real.pinned import PINNED
from tests.hosts.real.turns.answers import own_scenarios, store_answers, stored_answers
from tests.hosts.real.turns.ask_host import ask_host
from tests.hosts.real.turns.ask_mcpprobe import ask_mcpprobe
from tests.hosts.real.turns.cases_published import PUBLISHED
from tests.hosts.real.turns.facts import differences
from tests.support.published import SERVERS
from tests.support.running import Mcpprobe, scratch_environment
from tests.support.warm import WarmProcess


def parse_options():
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}", description=__doc__)
    parser.add_argument("--host", action="append", choices=PINNED, help="ask only this host")
    parser.add_argument("--only", choices=("own", "published"), help="run only these scenarios")
    version = parser.add_mutually_exclusive_group()
    version.add_argument("--newest", action="store_true", help="ask the hosts' newest versions")
    version.add_argument("--write", action="store_true", help="store the pinned hosts' answers")
    parser.add_argument("--versions", type=json.loads, help=argparse.SUPPRESS)
    return parser.parse_args()


def install(options):
    """Return the version of each host."""
    versions = {}
    for host in options.host or PINNED:
        package = PINNED[host]
        if options.newest:
            newest = subprocess.check_output(["npm", "view", package.name, "version"], text=True)
            print(f"{host}: pinned {package.version}, newest {newest.strip()}", flush=True)
            package = package._replace(version=newest.strip())
        package.install()
        versions[host] = package.version
    for scenario in PUBLISHED:
        SERVERS[scenario.title].command(Path())
    return versions


def report(heading, source, expected, found):
    """Print each difference, and return their number."""
    differing = list(differences(expected, found))
    for fact, ours, theirs in differing:
        print(f"{heading}: {fact}\n  {'host':8} {theirs!r}\n  {source:8} {ours!r}", flush=True)
    return len(differing)


def compare(options, warm, scratch):
    packages = {host: PINNED[host]._replace(version=v) for host, v in options.versions.items()}
    own = [(host, each) for host in packages for each in own_scenarios(host)]
    published = [(host, each) for each in PUBLISHED for host in packages]
    turns = {"own": own, "published": published, None: own + published}[options.only]
    answers, facts, wrong, changed = {}, 0, 0, 0
    with ThreadPoolExecutor(2) as pool:
        asked = [pool.submit(ask_host, host, packages[host], each) for host, each in turns]
        for (host, scenario), future in zip(turns, asked, strict=True):
            heading = f"{host}, {scenario.title}"
            mcpprobe = Mcpprobe(Path(tempfile.mkdtemp(dir=scratch)), warm)
            claimed, found = ask_mcpprobe(mcpprobe, host, scenario), future.result()
            facts += len(found)
            wrong += report(heading, "mcpprobe", claimed, found)
            if scenario in PUBLISHED:
                continue
            if options.write:
                answers.setdefault(host, {})[scenario.title] = found
                store_answers(host, answers[host])
            stored = stored_answers(host).get(scenario.title, {})
            changed += report(f"{heading} (changed)", "stored", stored, found)
    print(f"{facts} facts in {len(turns)} turns: {wrong} differ from mcpprobe, {changed} changed")
    return int(bool(wrong or changed))


def main():
    options = parse_options()
    if not is_isolated():
        return run_isolated(
            __package__, [*sys.argv[1:], "--versions", json.dumps(install(options))]
        )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        warm = WarmProcess(scratch_environment(Path(scratch)))
        try:
            return compare(options, warm, scratch)
        finally:
            warm.stop()


if __name__ == "__main__":
    sys.exit(main())
