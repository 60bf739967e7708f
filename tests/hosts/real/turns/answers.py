"""The scenarios of our own, and what each pinned host made of them."""

import json
from pathlib import Path

from tests.hosts.real.turns.cases_results import KINDS, sizes
from tests.hosts.real.turns.cases_tools import BOOLEAN_PROPERTY, TOOLS


def own_scenarios(host):
    return [TOOLS, BOOLEAN_PROPERTY, KINDS, sizes(host)]


def stored_answers(host):
    """The facts of each scenario, by its title."""
    return json.loads(_file(host).read_text())


def store_answers(host, answers):
    _file(host).write_text(json.dumps(answers, indent=0) + "\n")


def _file(host):
    return Path(__file__).with_name("stored") / f"{host}.json"
