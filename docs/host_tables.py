"""The tables of docs/as-host.md, made from the hosts' own files."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from mcpprobe.hosts.behaviour import HostBehaviour, Paging, TimeLimit
from mcpprobe.hosts.host import Host
from mcpprobe.hosts.known_hosts import ALL_HOSTS
from mcpprobe.hosts.results.rules import (
    BlockForm,
    Defect,
    KeepEnds,
    KeepLines,
    PartKind,
    ResultRules,
    ResultTrait,
    SizeLimit,
    StructurePolicy,
)
from mcpprobe.hosts.tools import rules as steps
from mcpprobe.hosts.tools.rules import LongName, NameClash, ToolRules

_LONG_NAMES = {
    LongName.DROPPED: "Dropped past {}",
    LongName.HASHED: "Hashed past {}",
    LongName.MIDDLE_CUT: "Middle cut to {}",
    LongName.END_CUT: "Cut to {}",
}
_SCHEMA_STEPS = {
    steps.RequireObject: "drops a tool whose root is no object",
    steps.RequirePropertyNames: "drops one with an odd property name",
    steps.RequireValid: "drops one with an invalid schema",
    steps.FlattenRoot: "flattens a union at the root",
    steps.DescribeRoot: "moves a union at the root to the description",
    steps.ReserveProperty: "takes over `{step.name}`",
    steps.KeepKeywords: "removes `default`, `format`, `pattern` and most bounds",
    steps.MoveKeywords: "moves `format`, `pattern` and bounds to the description",
    steps.Shrink: "removes descriptions past {step.most_bytes:,} bytes",
}
_STRUCTURES = {
    StructurePolicy.REPLACES_TEXT: "Only the structure",
    StructurePolicy.REPLACES_CONTENT: "Only the structure; images are lost too",
    StructurePolicy.APPENDED: "Both",
    StructurePolicy.SENT_IF_NO_CONTENT: "Only the text",
    StructurePolicy.DROPPED: "Only the text",
}
_FORMS = {
    BlockForm.TEXT: "Text",
    BlockForm.JSON: "JSON text",
    BlockForm.PICTURE: "A picture",
    BlockForm.FILE: "A file's path",
    None: "Dropped",
}


def _sentence(parts: Iterable[str]) -> str:
    text = "; ".join(parts)
    return text[:1].upper() + text[1:]


def _cut_at(limit: int | None) -> str:
    return f"Cut at {limit:,}" if limit else "Whole"


def _schema_changes(rules: ToolRules) -> str:
    told = (step for step in rules.schema_steps if type(step) in _SCHEMA_STEPS)
    return (
        _sentence(_SCHEMA_STEPS[type(step)].format(step=step) for step in told)
        or "Keeps its parameters as they are"
    )


def _form_of(kind: PartKind) -> Callable[[ResultRules], str]:
    return lambda rules: _FORMS[rules.success.forms.get(kind)]


def _large_text(rules: ResultRules) -> str:
    for_text = (ResultTrait.NO_PICTURE, ResultTrait.NO_STRUCTURE, ResultTrait.ONE_PART, None)
    limits = [limit for limit in rules.success.limits if limit.only_for in for_text]
    return _size_limit(min(limits, key=lambda limit: limit.most)) if limits else "Whole"


def _size_limit(limit: SizeLimit) -> str:
    size, keeps = f"{limit.most:,} {limit.unit.name.lower()}", limit.keeps
    if isinstance(keeps, KeepLines):
        size, left = f"{size} or {keeps.most:,} lines", "its first lines"
    elif isinstance(keeps, KeepEnds):
        left = "its ends" if keeps.tail else f"its first {keeps.head:,}"
    else:
        left = "its ends" if keeps.cuts_middle else "its start"
    return f"Past {size}: {left}{', and a file' if limit.saves_file else ''}"


def _output_schema(rules: ResultRules) -> str:
    if Defect.OUTPUT_MISMATCH in rules.refuses:
        return "An error"
    return "An error in 2026-07-28" if Defect.OUTPUT_MISMATCH in rules.refuses_if_modern else "Sent"


def _time_limit(limit: TimeLimit) -> str:
    seconds = limit.seconds
    time = f"{seconds:g} s" if seconds < 3600 else f"About {seconds / 3600:.0f} h"
    setting = f", or `{limit.variable or limit.fields[0][0]}`" if limit.setting else ""
    return time + setting + ("; progress extends it" if limit.restarts_on_progress else "")


def _pages(behaviour: HostBehaviour) -> str:
    if behaviour.paging is Paging.FIRST_PAGE:
        return "The first"
    if behaviour.paging is Paging.FIRST_PAGE_DECIDES:
        return f"The first {behaviour.most_pages}" if behaviour.most_pages else "All"
    caps = {"pages": behaviour.most_pages, "tools": behaviour.most_tools}
    past = " or ".join(f"{most:,} {what}" for what, most in caps.items() if most)
    return f"All; none past {past}" if past else "All"


def _first_request(behaviour: HostBehaviour) -> str:
    if seconds := behaviour.seconds_for_discover:
        return f"`server/discover`, for up to {seconds:g} s"
    return "`initialize`"


def _malformed_tool(behaviour: HostBehaviour) -> str:
    if any(each.path == "tools.*.*" for each in behaviour.tolerates):
        return "Is kept"
    return "Is dropped" if behaviour.drops_bad_tools else "Loses the server"


def _fallback(behaviour: HostBehaviour) -> str:
    statuses = [status for status in range(400, 600) if status in behaviour.sse_after]
    if not statuses:
        return "Not known"
    others = [status for status in range(400, 600) if status not in statuses]
    listed = ", ".join(map(str, min(statuses, others, key=len)))
    when = f"After {listed}" if len(statuses) < len(others) else f"After any status but {listed}"
    return when + (", for a `url` with no `type`" if behaviour.sse_needs_bare_url else "")


def _of_fact(fact: str, describe: Callable[[HostBehaviour], str]) -> Callable[[HostBehaviour], str]:
    return lambda host: describe(host) + ("" if host.source_of(fact).is_measured else " (read)")


_TOOL_ROWS: dict[str, Callable[[ToolRules], str]] = {
    "Run with": lambda rules: f"{rules.source.version}, `{rules.model}`",
    "Definitions": lambda rules: "After a search" if rules.defers else "At the start",
    "A long name, with its prefix": lambda rules: (
        _LONG_NAMES[rules.names.when_long].format(rules.names.limit)
        if rules.names.limit
        else "Kept"
    ),
    "Names that clash once rewritten": lambda rules: (
        "Both kept" if rules.names.clash is NameClash.ALL_HASHED else "One is lost"
    ),
    "A long description": lambda rules: _cut_at(rules.description_limit),
    "Instructions": lambda rules: (
        _cut_at(rules.instructions_limit) if rules.sends_instructions else "Not sent"
    ),
    "An input schema": _schema_changes,
}
_RESULT_ROWS: dict[str, Callable[[ResultRules], str]] = {
    "Text and `structuredContent`": lambda rules: _STRUCTURES[rules.success.structure],
    "Only `structuredContent`": lambda rules: (
        "Nothing" if rules.success.structure is StructurePolicy.DROPPED else "Sent"
    ),
    "An image": _form_of(PartKind.IMAGE),
    "An image in an embedded resource": _form_of(PartKind.IMAGE_BLOB),
    "Audio": _form_of(PartKind.AUDIO),
    "A `resource_link`": _form_of(PartKind.LINK),
    "A large text": _large_text,
    "A result that breaks `outputSchema`": _output_schema,
}
_CONNECTION_ROWS: dict[str, Callable[[HostBehaviour], str]] = {
    "First request": _of_fact("seconds_for_discover", _first_request),
    "`initialize` asks for": _of_fact("asks_for", lambda host: host.asks_for),
    "Declares": _of_fact(
        "capabilities", lambda host: ", ".join(f"`{name}`" for name in host.capabilities)
    ),
    "A form, with no user": _of_fact(
        "unattended_action",
        lambda host: f"`{host.unattended_action}`" if host.unattended_action else "An error",
    ),
    "Time to start": _of_fact("start_limit", lambda host: _time_limit(host.start_limit)),
    "Time for a call": _of_fact("call_limit", lambda host: _time_limit(host.call_limit)),
    "Pages of tools": _of_fact("most_pages", _pages),
    "Tools that are not declared": _of_fact(
        "lists_undeclared_tools", lambda host: "Listed" if host.lists_undeclared_tools else "Lost"
    ),
    "A tool with no `inputSchema`": _of_fact("tolerates", _malformed_tool),
    "Opens a GET stream with no session": _of_fact(
        "always_opens_stream", lambda it: "Yes" if it.always_opens_stream else "Not known"
    ),
    "Falls back to SSE": _of_fact("sse_after", _fallback),
}


def _table(
    heading: str, rows: Mapping[str, Callable[[Any], str]], facts_of: Callable[[Host], object]
) -> str:
    hosts = [host for host in ALL_HOSTS if facts_of(host)]
    lines = [[heading, *(host.title for host in hosts)], ["---"] * (len(hosts) + 1)]
    lines += ([label, *(cell(facts_of(host)) for host in hosts)] for label, cell in rows.items())
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def host_tables() -> str:
    return "\n".join(
        (
            _table("Tools", _TOOL_ROWS, lambda host: host.tools),
            _table("Results", _RESULT_ROWS, lambda host: host.results),
            _table("Connection", _CONNECTION_ROWS, lambda host: host.behaviour),
        )
    )
