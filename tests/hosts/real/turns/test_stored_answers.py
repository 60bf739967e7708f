"""`--as` beside what the real hosts sent their models. Running this package keeps that true."""

import sys

import pytest

from tests.hosts.real.pinned import PINNED
from tests.hosts.real.turns.answers import own_scenarios, stored_answers
from tests.hosts.real.turns.ask_mcpprobe import ask_mcpprobe

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the hosts were run on Linux")
TURNS = {f"{host} {each.title}": (host, each) for host in PINNED for each in own_scenarios(host)}


@pytest.mark.parametrize(("host", "scenario"), TURNS.values(), ids=TURNS)
def test_the_model_gets_what_the_host_sent(mcpprobe, host, scenario):
    assert ask_mcpprobe(mcpprobe, host, scenario) == stored_answers(host)[scenario.title]
