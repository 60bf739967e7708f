"""Gives each rule a verdict from the facts. A rule that could not run never counts as passed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import mcpprobe.check.rules  # noqa: F401
from mcpprobe.check.facts import Facts, NotApplicable, NotRun
from mcpprobe.check.rule import RULES, Fault, Level, Rule
from mcpprobe.hosts.host import Host
from mcpprobe.hosts.known_hosts import hosts_deferring
from mcpprobe.model.problem import UsageError
from mcpprobe.model.spec import TOOLS
from mcpprobe.text import words
from mcpprobe.text.jsontext import as_text, dig
from mcpprobe.text.tokens import estimate_tokens

_LARGEST_SHOWN = 3


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NOT_APPLICABLE = "not applicable"
    NOT_RUN = "not run"


@dataclass
class Verdict:
    rule: Rule
    faults: dict[Fault, None] = field(default_factory=dict)
    """This is an ordered set, so a fault that several connections showed is listed once."""
    failed_revisions: list[str] = field(default_factory=list)
    not_run_reason: str | None = None
    has_passed: bool = False

    @property
    def outcome(self) -> Outcome:
        if self.faults:
            return Outcome.FAILED
        if self.not_run_reason:
            return Outcome.NOT_RUN
        return Outcome.PASSED if self.has_passed else Outcome.NOT_APPLICABLE

    @property
    def level(self) -> Level:
        return max(fault.level or self.rule.level for fault in self.faults)

    @property
    def worst_first(self) -> list[Fault]:
        return sorted(self.faults, key=lambda fault: fault.level or self.rule.level, reverse=True)


@dataclass
class CheckReport:
    server: str
    transport: str
    revisions: list[str]
    verdicts: list[Verdict]
    tokens: int | None
    largest_tools: list[tuple[str, int]]
    """The name and the estimated tokens of each of the largest tools."""
    deferred_by: list[Host]

    @property
    def findings(self) -> list[Verdict]:
        failed = (verdict for verdict in self.verdicts if verdict.faults)
        return sorted(failed, key=lambda verdict: verdict.level, reverse=True)


def select(only: Sequence[str], skip: Sequence[str]) -> list[Rule]:
    """Return the chosen rules. Each argument is a comma-separated list of ids and groups."""

    def matching(names: Sequence[str]) -> set[str]:
        ids = set()
        for name in (part.strip() for each in names for part in each.split(",")):
            group = name.removesuffix("*").removesuffix("/")
            if not (found := {id for id, rule in RULES.items() if group in (id, rule.group)}):
                nearest = words.did_you_mean(
                    name, [*RULES, *(each.group for each in RULES.values())]
                )
                message = f"There is no rule or group {name}. {nearest}".strip()
                raise UsageError(message, "mcpprobe check --list-rules lists them.")
            ids |= found
        return ids

    chosen = (matching(only) if only else set(RULES)) - matching(skip)
    return [rule for rule in RULES.values() if rule.id in chosen]


def judge(eras: Sequence[Facts], rules: Sequence[Rule], hosts: Collection[str]) -> CheckReport:
    verdicts = [Verdict(rule) for rule in rules]
    for verdict in verdicts:
        for facts in eras:
            if (
                facts.revision in verdict.rule.revisions
                and facts.transport in verdict.rule.transports
            ):
                _apply(verdict, facts, hosts)
    listing = eras[0].listings.get(TOOLS)
    tools = listing.items if listing else []
    costs = [(as_text(dig(tool, "name")), estimate_tokens([tool])) for tool in tools]
    return CheckReport(
        eras[0].server_name,
        eras[0].transport,
        [facts.revision for facts in eras],
        verdicts,
        estimate_tokens(tools) if tools else None,
        sorted(costs, key=lambda cost: cost[1], reverse=True)[:_LARGEST_SHOWN],
        hosts_deferring(tools),
    )


def _level(fault: Fault, rule: Rule, hosts: Collection[str]) -> Level:
    """A host that `--host` names raises the level. What an SDK causes is at most a warning."""
    level = fault.level or rule.level
    if any(host in hosts for host in fault.hosts):
        return Level(level + 1)
    return min(level, Level.WARNING) if fault.sdk else level


def _apply(verdict: Verdict, facts: Facts, hosts: Collection[str]) -> None:
    rule, faults = verdict.rule, []
    try:
        if rule.deep and not facts.is_deep:
            raise NotRun("it needs --deep")
        if rule.needs_connection and not facts.is_usable:
            raise NotRun("the handshake failed")
        for fault in rule.find_faults(facts):
            faults.append(fault._replace(level=_level(fault, rule, hosts)))
        if not (facts.is_usable or faults or rule.group in ("auth", "sse")):
            raise NotRun("the handshake failed")
        verdict.has_passed = True
    except NotRun as reason:
        verdict.not_run_reason = str(reason)
    except NotApplicable:
        pass
    verdict.faults |= dict.fromkeys(faults)
    verdict.failed_revisions += [facts.revision] if faults else []
