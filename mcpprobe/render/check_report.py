"""Renders the report of `check` as text, as JSON and as JUnit XML."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.text import Text

from mcpprobe.check.judge import CheckReport, Outcome, Verdict
from mcpprobe.check.rule import TRANSPORTS, Fault, Level, Rule
from mcpprobe.model.spec import REVISIONS
from mcpprobe.render.junit import JunitCase, junit_xml
from mcpprobe.render.problems import paragraphs
from mcpprobe.render.tables import Columns, cell
from mcpprobe.render.terminal import Stream
from mcpprobe.secrets.registry import Secrets
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject

_STYLES = {Level.ERROR: "bold red", Level.WARNING: "bold yellow", Level.NOTE: "bold blue"}
_PLACES_SHOWN = 3
_PLACES_NAMED = 20
_JSON_KEYS = {
    Outcome.PASSED: "passed",
    Outcome.FAILED: "failed",
    Outcome.NOT_APPLICABLE: "notApplicable",
    Outcome.NOT_RUN: "notRun",
}


def _places(faults: Sequence[Fault], secrets: Secrets) -> list[dict[str, str]]:
    return [
        {
            "where": secrets.mask_given(fault.where),
            "message": secrets.mask(_fault_message(fault)),
        }
        for fault in faults
    ]


def _fault_message(fault: Fault) -> str:
    message = fault.message + (f" ({', '.join(fault.hosts)})" if fault.hosts else "")
    return f"{message}; this comes from {fault.sdk}" if fault.sdk else message


def _counts(report: CheckReport) -> tuple[dict[Outcome, int], dict[Level, int]]:
    outcomes = [verdict.outcome for verdict in report.verdicts]
    levels = [verdict.level for verdict in report.findings]
    by_outcome = {outcome: outcomes.count(outcome) for outcome in Outcome}
    by_level = {level: levels.count(level) for level in _STYLES}
    return by_outcome, by_level


def _rules_by_reason_not_run(report: CheckReport) -> dict[str, list[str]]:
    reasons: dict[str, list[str]] = {}
    for verdict in report.verdicts:
        if verdict.outcome is Outcome.NOT_RUN:
            reasons.setdefault(str(verdict.not_run_reason), []).append(verdict.rule.id)
    return reasons


def report_text(report: CheckReport, stream: Stream, *, notes: bool) -> Iterator[str]:
    for verdict in report.findings:
        if notes or verdict.level > Level.NOTE:
            yield from _finding_text(verdict, report, stream)
    outcomes, levels = _counts(report)
    server = stream.secrets.mask_given(report.server or "the server")
    checked = f"Checked {server} over {report.transport}"
    lines = [cell(f"{checked}, in {' and '.join(report.revisions)}.")]
    if report.tokens is not None:
        largest = ", ".join(f"{name} ({tokens:,})" for name, tokens in report.largest_tools)
        largest = stream.secrets.mask_given(largest)
        lines.append(cell(f"Its tools take about {report.tokens:,} tokens. Largest: {largest}."))
    if report.deferred_by:
        hosts = " and ".join(host.title for host in report.deferred_by)
        lines.append(cell(f"In {hosts}, a tool costs tokens only once the model looks it up."))
    for reason, ids in _rules_by_reason_not_run(report).items():
        which = ", ".join(ids) if len(ids) <= _PLACES_SHOWN else words.count(len(ids), "rule")
        lines.append(cell(f"Not run, since {reason}: {which}.", "dim"))
    # Only some findings fail the run, so here a rule that has one is not said to have failed.
    names = {each: str(each) for each in Outcome} | {Outcome.FAILED: "with findings"}
    lines.append(Text(f"Rules: {', '.join(f'{n} {names[each]}' for each, n in outcomes.items())}."))
    found = Text(", ").join(
        Text(words.count(number, str(level)), _STYLES[level] if number else "")
        for level, number in levels.items()
    )
    lines.append(found + (" (--notes shows them)." if levels[Level.NOTE] and not notes else "."))
    yield paragraphs([(0, line) for line in lines], stream)


def _finding_text(verdict: Verdict, report: CheckReport, stream: Stream) -> Iterator[str]:
    rule, faults = verdict.rule, verdict.worst_first
    only_in = (
        f"  (in {verdict.failed_revisions[0]})"
        if verdict.failed_revisions != report.revisions
        else ""
    )
    heading = Text.assemble(
        (f"{verdict.level}: ", _STYLES[verdict.level]), (rule.id, "bold"), (only_in, "dim")
    )
    rows = [(0, heading)]
    rows += [
        (2, Text.assemble(cell(place["where"], "cyan"), ": ", cell(place["message"])))
        for place in _places(faults[:_PLACES_SHOWN], stream.secrets)
    ]
    if more := faults[_PLACES_SHOWN:]:
        rows.append((2, Text(f"and {len(more):,} more; --json lists them all", "dim")))
    rows.append((2, Text.assemble(("fix: ", "bold"), rule.fix)))
    yield paragraphs(rows, stream)
    yield stream.render(Text(f"  {rule.link}", "dim"), wrap=False) if rule.link else ""
    yield "\n"


def report_json(report: CheckReport, secrets: Secrets) -> JsonObject:
    outcomes, levels = _counts(report)
    summary = {
        **{_JSON_KEYS[outcome]: number for outcome, number in outcomes.items()},
        **{f"{level}s": number for level, number in levels.items()},
        "revisions": report.revisions,
        "transport": report.transport,
        "estimatedTokens": report.tokens or 0,
        "largestTools": [{"name": name, "estimatedTokens": n} for name, n in report.largest_tools],
        "deferredBy": [host.name for host in report.deferred_by],
        "rulesNotRun": {
            id: reason for reason, ids in _rules_by_reason_not_run(report).items() for id in ids
        },
    }
    return {
        "findings": [_finding_json(each, secrets) for each in report.findings],
        "summary": secrets.mask_given(summary),
    }


def _finding_json(verdict: Verdict, secrets: Secrets) -> JsonObject:
    places = _places(verdict.worst_first, secrets)
    more = ["..."] if places[_PLACES_NAMED:] else []
    named = places[:_PLACES_NAMED]
    return {
        "rule": verdict.rule.id,
        "level": str(verdict.level),
        "message": "; ".join(dict.fromkeys(each["message"] for each in named)),
        "where": "; ".join([*dict.fromkeys(each["where"] for each in named), *more]),
        "hint": verdict.rule.fix,
        "link": verdict.rule.link or None,
        "revisions": verdict.failed_revisions,
        "places": places,
    }


def report_junit(report: CheckReport, fail_on: Level, secrets: Secrets) -> bytes:
    """Make a test case of each rule. A finding below `fail_on` is output, not a failure."""
    return junit_xml("mcpprobe check", (_case(each, fail_on, secrets) for each in report.verdicts))


def _case(verdict: Verdict, fail_on: Level, secrets: Secrets) -> JunitCase:
    rule = verdict.rule
    case = JunitCase(rule.group, rule.id)
    if verdict.outcome is Outcome.PASSED:
        return case
    if not verdict.faults:
        why = ": ".join(filter(None, (verdict.outcome.value, verdict.not_run_reason)))
        return replace(case, skipped=secrets.mask(why))
    places = _places(verdict.worst_first, secrets)
    lines = [*(f"{each['where']}: {each['message']}" for each in places), rule.fix, rule.link]
    if verdict.level < fail_on:
        return replace(case, details=[f"{verdict.level}: {lines[0]}", *lines[1:]])
    return replace(case, failure=rule.description, failure_type=str(verdict.level), details=lines)


def rule_json(rule: Rule) -> JsonObject:
    return {
        "rule": rule.id,
        "level": str(rule.level),
        "description": rule.description,
        "hint": rule.fix,
        "link": rule.link or None,
        "revisions": list(rule.revisions),
        "transports": list(rule.transports),
        "deep": rule.deep,
    }


def rule_scope(rule: Rule) -> str:
    first, last = rule.revisions[0], rule.revisions[-1]
    span = first if first == last else f"{first} to {last}"
    parts = [] if len(rule.revisions) == len(REVISIONS) else [span]
    parts += [] if len(rule.transports) == len(TRANSPORTS) else rule.transports
    return ", ".join(parts + ["--deep"] * rule.deep)


def rules_table(rules: Sequence[Rule]) -> Columns:
    rows = [
        (
            Text(rule.id, "cyan"),
            Text(str(rule.level), _STYLES[rule.level]),
            Text.assemble(
                rule.description.replace("`", ""),
                (f" ({scope})" if (scope := rule_scope(rule)) else "", "dim"),
            ),
        )
        for rule in rules
    ]
    return Columns(("Rule", "Level", "What must hold"), rows)
