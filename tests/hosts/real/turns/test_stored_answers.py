"""`--as` beside what the real hosts sent their models. Running this package keeps that true."""

import sys

import pytest

from mcpprobe.hosts.known_hosts import host_named
from mcpprobe.hosts.results.model_result import model_result, model_rpc_error
from tests.hosts.real.pinned import PINNED
from tests.hosts.real.turns.answers import own_scenarios, stored_answers
from tests.hosts.real.turns.ask_mcpprobe import ask_mcpprobe
from tests.hosts.real.turns.facts import differences

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the hosts were run on Linux")
TURNS = {f"{host} {each.title}": (host, each) for host in PINNED for each in own_scenarios(host)}


def modelled_results(host, scenario):
    """These come straight from the host's rules, since a command for each would be slow."""
    rules = host_named(host).results
    for name, reply in scenario.replies.items():
        if "error" in reply:
            sent = model_rpc_error(rules, reply["error"])
        else:
            sent = model_result(rules, scenario.tools.get(name, {}), reply["result"])
        yield (
            name,
            [
                {"type": "image", "mimeType": part.picture_type} if part.picture_type else part.text
                for part in sent.parts
            ],
        )


@pytest.mark.slow
@pytest.mark.parametrize(("host", "scenario"), TURNS.values(), ids=TURNS)
def test_the_model_gets_what_the_host_sent(mcpprobe, host, scenario):
    facts = ask_mcpprobe(mcpprobe, host, scenario, dict(modelled_results(host, scenario)))
    differing = list(differences(facts, stored_answers(host)[scenario.title]))
    assert differing == []
