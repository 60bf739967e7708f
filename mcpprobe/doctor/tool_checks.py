"""Judges a server's tools by what the entry's host, and the API behind it, refuses."""

from collections import defaultdict
from collections.abc import Iterator

from mcpprobe.config.entries import Entry
from mcpprobe.diagnose.hints import explain
from mcpprobe.diagnose.host_refusals import describe_refusal
from mcpprobe.diagnose.results import quote_some
from mcpprobe.doctor.entry_report import EntryReport
from mcpprobe.hosts.known_hosts import ALL_HOSTS
from mcpprobe.hosts.limits import Construct
from mcpprobe.hosts.refusals import Effect, ListFault, ToolRefusal, refusals
from mcpprobe.hosts.tools.losses import ToolLossKind
from mcpprobe.model.problem import Cause, Problem, Reason
from mcpprobe.model.spec import TOOLS
from mcpprobe.text import words
from mcpprobe.text.jsontext import JsonObject, as_list, as_text, format_path

_MOST_QUOTED = 5
# The TypeScript SDK 1.x writes this into every output schema, and only a report tells against it.
_IN_WORKING_SETUPS = (Construct.DRAFT_07_OUTPUT,)
_DEPEND_ON_THE_NAME = (ToolLossKind.LONG_NAME, ToolLossKind.LONG_SERVER_NAME)


def enabled_tools(entry: Entry, tools: list[JsonObject]) -> list[JsonObject]:
    """Return the tools that the entry does not switch off."""
    keys = entry.location.host.tool_filter
    if keys is None:
        return tools
    only = entry.fields.get(keys.only)
    without = as_list(entry.fields.get(keys.without)) if keys.without else []
    if isinstance(only, list) and not (keys.wildcard and keys.wildcard in only):
        # A name may be followed by its arguments, in brackets.
        names = {*map(as_text, only), *(as_text(each).partition("(")[0] for each in only)}
        tools = [tool for tool in tools if as_text(tool.get("name")) in names]
    return [tool for tool in tools if tool.get("name") not in without]


def none_enabled(entry: Entry, tools: list[JsonObject]) -> Iterator[Problem]:
    """Yield a warning if the entry asks for some tools, and the server has none of them."""
    keys = entry.location.host.tool_filter
    if keys and tools and entry.fields.get(keys.only) and not enabled_tools(entry, tools):
        names = words.clip(", ".join(as_text(tool.get("name")) for tool in tools))
        message = f"The entry enables none of the server's tools: {names}"
        yield explain(Reason.NO_TOOLS, message, TOOLS.method, only_key=keys.only).as_warning()


def judge_tools(report: EntryReport, entry: Entry, instructions: str) -> None:
    """Add a problem or a note to the report for each kind of refusal."""
    if not (server := report.server):
        return
    host, groups = entry.location.host, defaultdict(list)
    for each in refusals(
        host, [{TOOLS.key: server.tools}], entry.name, server.revision, instructions
    ):
        groups[each.kind, each.effect, each.api].append(each)
    for group in groups.values():
        problem, first = _describe(entry, group), group[0]
        if first.effect is Effect.LOSES_SERVER:
            report.problems.append(problem.as_error())
        elif first.is_minor or first.effect is Effect.ALTERS or first.kind in _IN_WORKING_SETUPS:
            report.notes.append(problem.as_warning())
        else:
            report.problems.append(problem.as_warning())


def _describe(entry: Entry, group: list[ToolRefusal]) -> Problem:
    host, first = entry.location.host, group[0]
    who = next((each.title for each in ALL_HOSTS if each.name == first.api), host.title)
    who = f"{who}, which {host.title} calls," if first.api else who
    verb = "is reported to refuse" if first.effect is Effect.REFUSED else "does not take"
    lines = [f"{_place(each)}: {describe_refusal(each, entry.name)}" for each in group]
    return explain(
        Cause.TOOL_CHANGED if first.effect is Effect.ALTERS else Cause.TOOL_DROPPED,
        f"{who} {verb} this:\n{quote_some(lines, _MOST_QUOTED)}",
        TOOLS.method,
        tools=list(dict.fromkeys(each.tool for each in group if each.tool)),
        without_key=host.tool_filter.without if host.tool_filter else None,
        depends_on_name=first.kind in _DEPEND_ON_THE_NAME or None,
        too_many=first.kind is ListFault.TOO_MANY_TOOLS or None,
    )


def _place(refusal: ToolRefusal) -> str:
    path = format_path(refusal.path) if refusal.path else ""
    place = " ".join(filter(None, (refusal.tool, path)))
    is_of_instructions = refusal.kind is ToolLossKind.LONG_INSTRUCTIONS
    return place or ("instructions" if is_of_instructions else TOOLS.method)
