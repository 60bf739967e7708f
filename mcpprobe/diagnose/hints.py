"""Makes a problem, and picks its hint from the tables in `hint_tables`."""

from dataclasses import replace
from typing import TYPE_CHECKING

from mcpprobe.model.problem import Cause, Problem, Reason
from mcpprobe.text.jsontext import Json, as_text

if TYPE_CHECKING:
    from mcpprobe.diagnose.entry_terms import EntryTerms

# Each of these placeholders in a hint has one wording for a live command and one for a recording.
_LIVE_AND_RECORDED_WORDING = {
    "timeout": ("--timeout", "the client's timeout"),
    "longer": ("a longer --timeout", "a longer timeout in the client"),
    "or_none": ("; 0 waits for ever", ""),
    "trace": ("--trace", "mcpprobe show --full"),
    "log": ("-v", "mcpprobe show"),
    "see_log": ("Run it with -v to see", "mcpprobe show lists"),
    "cwd": ("--cwd", "the folder that the client sets"),
    "utf8": ("pass -e PYTHONUTF8=1", "set PYTHONUTF8=1 in its environment"),
}


def explain(
    kind: Cause | Reason, message: str, phase: str | None = None, /, **evidence: Json
) -> Problem:
    """Make a problem with its hint. Evidence that is None is left out."""
    evidence = {name: value for name, value in evidence.items() if value is not None}
    cause, reason = (kind.cause, kind) if isinstance(kind, Reason) else (kind, None)
    return with_hint(Problem(cause, message, "", phase, evidence, reason))


def in_terms_of(entry: "EntryTerms", problem: Problem) -> Problem:
    """Return the problem with a hint that names the entry's keys and its host's settings."""
    reworded = with_hint(problem, in_config=True, entry=entry)
    # If the tables have no other words for an entry, a hint from outside them is the better one.
    return problem if problem.hint and reworded == with_hint(problem) else reworded


def with_hint(
    problem: Problem,
    *,
    in_config: bool = False,
    is_recorded: bool = False,
    entry: "EntryTerms | None" = None,
) -> Problem:
    """Return the problem with the first hint that applies to it.

    Set `in_config` if the user mends the server in a host's file, not on this command line.
    """
    from mcpprobe.diagnose.hint_tables import HINTS
    from mcpprobe.diagnose.stderr import is_warning

    evidence = problem.evidence
    written = "\n".join(as_text(evidence.get(name)) for name in ("stdout", "unfinished", "stderr"))
    # A program carries on after a warning, so that is not why it failed.
    output = "\n".join(line for line in written.split("\n") if not is_warning(line))
    in_env = 'in the entry\'s "env"' if in_config else "with -e"
    facts = {
        "headers_key": "headers",
        **evidence,
        "phase": problem.phase,
        "output": output,
        "in_env": in_env,
    }
    facts |= {name: readings[is_recorded] for name, readings in _LIVE_AND_RECORDED_WORDING.items()}
    facts |= entry.facts_for(problem) if entry else {}
    rows = (hint for hint in HINTS if hint.kind in (problem.cause, problem.reason))
    advice = (hint.text_for(facts, in_config=in_config) for hint in rows)
    return replace(problem, hint=next(filter(None, advice), problem.hint))
