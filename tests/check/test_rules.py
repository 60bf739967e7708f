"""Each rule, against a server that breaks it alone and against one that keeps them all."""

import asyncio
import sys

import pytest

from mcpprobe.check.gather import FactGatherer
from mcpprobe.check.judge import Outcome, judge, select
from mcpprobe.connect.observer import Observer
from mcpprobe.model.spec import LEGACY, MODERN
from mcpprobe.model.target import HttpTarget, Settings, StdioTarget
from tests.servers.exemplary_web import TOKEN, ExemplarySse, ExemplaryWeb
from tests.servers.web import Web
from tests.support.running import SERVERS

RULES = select([], [])
# Breaking one of these rules always breaks the others too.
ALSO_BROKEN = {
    "jsonrpc/reserved-codes": {"pagination/invalid-cursor"},
    "jsonrpc/legacy-codes": {"pagination/invalid-cursor"},
    "tools/name-format": {"host/name-pattern"},
    "host/boolean-schema": {"jsonrpc/types"},
    "host/schema-altered": {"context/budget"},
    **{
        rule: {"host/unreadable-tool"}
        for rule in (
            "tools/input-object",
            "tools/output-object",
            "tools/schema-valid",
            "icons/shape",
        )
    },
    "logging/declared": {"logging/opt-in"},
    "jsonrpc/cancel-unknown": {"jsonrpc/answered"},
}
TRIED_ONLY_IN_LEGACY = (
    "jsonrpc/response-shape",
    "jsonrpc/answered",
    "host/boolean-schema",
    "http/content-type",
    "http/origin",
    "http/notification-status",
    "http/stream-ends",
    "http/version-header",
)
MODERN_ONLY_RULES = ("discover/initialize-hint", "http/no-sessions")


def transport_and_revision(rule):
    """Return the transport and the revision in which a rule is tried."""
    transport = "stdio" if "stdio" in rule.transports else rule.transports[0]
    if rule.id == "lifecycle/survives-discover":
        return transport, "both"
    is_legacy = rule.id in TRIED_ONLY_IN_LEGACY or transport == "sse"
    return transport, LEGACY[-1] if is_legacy else rule.revisions[-1]


def passing_server(rule):
    """Return the server that must pass a rule. Many rules share one."""
    return *transport_and_revision(rule), "modern-only" if rule.id in MODERN_ONLY_RULES else "none"


def verdicts(transport, revision, broken_rule, slowness=0):
    if transport == "stdio":
        command = (sys.executable, "-IS", str(SERVERS / "exemplary.py"), broken_rule, str(slowness))
        web, target = None, StdioTarget(command)
    else:
        web = Web((ExemplarySse if transport == "sse" else ExemplaryWeb)(broken_rule))
        target = HttpTarget(web.url, {"authorization": f"Bearer {TOKEN}"}, transport)
    settings = Settings(None if revision == "both" else revision)
    try:
        eras = asyncio.run(FactGatherer(target, settings, Observer(), deep=True).gather())
    finally:
        if web:
            web.stop()
    eras[0].token_budget = 1000
    return {verdict.rule.id: verdict for verdict in judge(eras, RULES, []).verdicts}


def failed(found):
    return {name: list(verdict.faults) for name, verdict in found.items() if verdict.faults}


@pytest.fixture(autouse=True)
def scratch_home(mcpprobe, monkeypatch):
    monkeypatch.setenv("HOME", str(mcpprobe.home))
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)


@pytest.mark.slow
@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)
def test_breaking_a_rule_trips_it_and_no_other(rule):
    faults = failed(verdicts(*transport_and_revision(rule), rule.id))
    assert set(faults) == {rule.id, *ALSO_BROKEN.get(rule.id, ())}, faults


@pytest.mark.slow
@pytest.mark.parametrize("server", sorted(set(map(passing_server, RULES))), ids="-".join)
def test_keeping_a_rule_passes_it(server):
    found = verdicts(*server)
    outcomes = {rule.id: found[rule.id].outcome for rule in RULES if passing_server(rule) == server}
    assert outcomes == dict.fromkeys(outcomes, Outcome.PASSED)


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize("revision", [*LEGACY[1:], MODERN])
def test_what_is_odd_but_allowed_trips_nothing(transport, revision):
    assert failed(verdicts(transport, revision, "none")) == {}


def test_a_finding_says_what_was_sent_and_what_the_server_did():
    fault = failed(verdicts("stdio", MODERN, "jsonrpc/malformed"))["jsonrpc/malformed"][0]
    assert fault.where == "broken JSON"
    assert fault.message == "after receiving this, the server exited"


@pytest.mark.slow
def test_no_verdict_depends_on_speed():
    quick, slow = (verdicts("stdio", "both", "subscriptions/filter", each) for each in (0, 25))
    assert slow == quick
    assert set(failed(slow)) == {"subscriptions/filter"}


def test_patterns_are_judged_alike_in_every_dialect():
    faults = failed(verdicts("stdio", MODERN, "tools/pattern"))["tools/pattern"]
    assert [fault.where.rpartition(".")[2] for fault in faults] == [
        "pattern",
        "patternProperties",
        "pattern",
    ]


def test_a_rule_is_judged_only_where_it_applies():
    found = verdicts("stdio", LEGACY[0], "tools/name-unique")
    for name in ("tools/name-unique", "http/origin", "caching/hints", "jsonrpc/batch"):
        assert found[name].outcome is Outcome.NOT_APPLICABLE
