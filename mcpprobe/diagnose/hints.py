"""Makes a problem, and picks its hint from the tables in `hint_tables`."""

from dataclasses import replace

from mcpprobe.model.problem import Cause, Problem, Reason
from mcpprobe.model.spec import HANDSHAKES
from mcpprobe.secrets.registry import mask_url
from mcpprobe.text.jsontext import Json, JsonObject, as_text
from mcpprobe.wire.flaws import Refused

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


def restate(problem: Problem, kind: Cause | Reason, message: str, /, **evidence: Json) -> Problem:
    """Give a problem another cause and message. It keeps its facts, and gains this evidence."""
    new = explain(kind, message, problem.phase, **problem.evidence | evidence)
    return replace(new, flaw=problem.flaw, error=problem.error, http_status=problem.http_status)


def with_hint(
    problem: Problem,
    *,
    in_config: bool = False,
    is_recorded: bool = False,
    entry_facts: JsonObject | None = None,
) -> Problem:
    """Return the problem with the first hint that applies to it.

    Set `in_config` if the user fixes the server in a host's file, not on this command line.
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
    facts |= entry_facts or {}
    kinds = (problem.difference, problem.cause, problem.reason)
    rows = (hint for hint in HINTS if hint.kind in kinds)
    advice = (hint.text_for(facts, in_config=in_config) for hint in rows)
    untried = (text for text in advice if text and not _advises_what_failed(text, problem))
    return replace(problem, hint=next(untried, problem.hint))


def _advises_what_failed(advice: str, problem: Problem) -> bool:
    """Whether it names the command that has just failed, or a URL that has."""
    failed = ["mcpprobe handshake"] if problem.phase in HANDSHAKES else []
    is_not_served = problem.http_status in (404, 405) and "transport" not in problem.evidence
    if is_not_served and isinstance(problem.flaw, Refused):
        failed.append(f" {mask_url(problem.flaw.response.call.url)}")
    return any(f"{each} " in f"{advice} " for each in failed)
