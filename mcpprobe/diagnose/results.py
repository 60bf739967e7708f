"""Checks results against the protocol.

What stops the official clients is an error, and what one of them survives is a warning.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from mcpprobe.diagnose.hints import explain
from mcpprobe.model.problem import Cause, Failure, Problem, Reason
from mcpprobe.model.spec import (
    DRAFT,
    LEGACY,
    LIST_KIND_BY_METHOD,
    MODERN,
    REVISIONS,
    ListKind,
)
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_list, as_text, dig, format_path
from mcpprobe.wire.shapes import Mismatch
from mcpprobe.wire.types import mismatches_as_read

if TYPE_CHECKING:
    from mcpprobe.schema.validate import TooCostly, Validator

_MOST_QUOTED = 8


def _mismatches(method: str, result: JsonObject, revision: str) -> list[Mismatch]:
    found = mismatches_as_read(method, result, revision)
    if revision == MODERN and (sort := result.get("resultType")) not in (None, "complete"):
        return [Mismatch(("resultType",), '"complete"', words.brief(sort)), *found]
    return found


def check_result(method: str, result: JsonObject, revision: str) -> Problem | None:
    """Raise Failure for a result that clients refuse; return a warning for a lesser fault."""
    sent = result
    if kind := LIST_KIND_BY_METHOD.get(method):
        # Items are judged one by one, so that a bad one does not hide the others.
        result = {**result, kind.key: []} if isinstance(result.get(kind.key), list) else result
    if not (found := _mismatches(method, result, revision)):
        return None
    fatal = [each for each in found if each.kind in ("wrong", "missing")]
    if "structuredContent" in result:  # the TypeScript client then does without content
        fatal = [each for each in fatal if (each.path, each.kind) != (("content",), "missing")]
    quoted = quote_some([str(each) for each in fatal or found])
    message = f"In the result of {method}:\n{quoted}\nIt sent:\n{words.quote_message(sent)}"
    problem = _invalid_result(message, method, (fatal or found)[0])
    if fatal:
        raise Failure(problem)
    return problem


def refused_by_host(title: str, method: str, faults: Sequence[Mismatch]) -> Problem:
    message = f"{title} refuses the result of {method}:\n{quote_some([*map(str, faults)])}"
    return _invalid_result(message, method, faults[0])


def _invalid_result(message: str, method: str, first: Mismatch) -> Problem:
    return explain(
        Cause.INVALID_RESULT,
        message,
        method,
        path=format_path(first.path),
        expected=first.expected,
        found=first.found,
    )


def invalid_definitions(kind: ListKind, listing: JsonObject, revision: str) -> Problem | None:
    items = listing[kind.key]
    found = _mismatches(kind.method, {kind.key: items}, revision)
    if not found:
        return None
    names = {m.path[1]: as_text(dig(items[m.path[1]], kind.identity)) or "unnamed" for m in found}
    lines = [f"{words.clip(names[each.path[1]])}: {each}" for each in found]
    is_untyped = any(m.path[2:] == ("inputSchema", "type") and m.kind == "missing" for m in found)
    return explain(
        Reason.UNTYPED_INPUT if is_untyped else Cause.INVALID_DEFINITION,
        f"Hosts may drop the whole list, because of {words.count(len(names), kind.noun)}:\n"
        + quote_some(lines),
        kind.method,
        names=list(names.values()),
    )


def output_mismatch(output_schema: "Validator", result: JsonObject) -> Problem | None:
    if result.get("isError"):
        return None
    if "structuredContent" not in result:
        faults = ["structuredContent is missing"]
    else:
        faults = output_schema.violations(result["structuredContent"])
    message = f"Clients that validate results refuse this one:\n{words.quote(faults)}"
    return explain(Cause.OUTPUT_SCHEMA_MISMATCH, message, "tools/call") if faults else None


def too_costly(what: str, error: "TooCostly", method: str) -> Problem:
    return explain(Cause.SCHEMA_TOO_COSTLY, f"{what} could not be checked: {error}.", method)


def quote_some(lines: Sequence[str], most: int = _MOST_QUOTED) -> str:
    """Quote the first lines, and count the rest."""
    more = [f"and {len(lines) - most:,} more"] if len(lines) > most else []
    return words.quote([*lines[:most], *more])


def agreed_revision(method: str, result: JsonObject, asked: str) -> str:
    """Return the revision that a handshake agrees on, or raise Failure if it is not a known one."""
    if asked == MODERN:
        answered = result.get("supportedVersions")
        if not isinstance(answered, list) or MODERN in answered:
            return MODERN
    elif not isinstance(answered := result.get("protocolVersion"), str):
        return asked  # the result's types say what is wrong
    elif answered in (*LEGACY, DRAFT):
        return answered
    known = [each for each in REVISIONS if each in (as_list(answered) or [answered])]
    message = f"Asked for {asked} in {method}, the server answered {words.brief(answered)}."
    works = known[-1] if known else None
    evidence = {"asked": asked, "answered": answered, "works": works}
    problem = explain(Cause.UNSUPPORTED_VERSION, message, method, **evidence)
    raise Failure(replace(problem, other_revision=works))
