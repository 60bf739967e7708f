"""Says what a host's model does not get of a server's tools, and what to change."""

from collections.abc import Iterable, Sequence

from mcpprobe.diagnose.results import quote_some
from mcpprobe.hosts.tools.losses import ToolLoss, ToolLossKind
from mcpprobe.model.problem import Cause, Problem, Severity
from mcpprobe.model.spec import TOOLS
from mcpprobe.text import words
from mcpprobe.text.jsontext import format_path

_MOST_NAMED = 3
_MOST_KEYWORDS = 8
_PLAIN_NAMES = "Use only ASCII letters, digits and _ in a name."
_SHORTER_NAME = "Shorten the tool's name, or the server's in the host's config."
_PLAIN_PROPERTIES = "Name a parameter with at most 64 ASCII letters, digits, _, . and -."
_Words = dict[ToolLossKind, tuple[str, str]]

# Each sentence follows the host's name, and has a hint beside it.
_DROPPED: _Words = {
    ToolLossKind.INVALID_SCHEMA: (
        "drops {count} for an invalid schema",
        "Correct the keyword that is named.",
    ),
    ToolLossKind.TUPLE_ITEMS: (
        "drops {count} for a tuple, where items is a list",
        "Give items one schema, or take an object in place of the tuple.",
    ),
    ToolLossKind.ODD_PROPERTY_NAME: ("drops {count} for a parameter's name", _PLAIN_PROPERTIES),
    ToolLossKind.LONG_NAME: (
        "drops {count} for a name of over {limit:,} characters with its prefix",
        _SHORTER_NAME,
    ),
    ToolLossKind.LONG_SERVER_NAME: (
        "drops {count} with a long name, as the server's name has over {limit:,} characters",
        _SHORTER_NAME,
    ),
    ToolLossKind.EMPTY_NAME: ("drops {count} for an empty name", "Name the tool."),
    ToolLossKind.RESERVED_NAME: (
        "drops {count} named like one of its own, when it runs without a person",
        "Give the tool another name.",
    ),
    ToolLossKind.NAME_CLASH: (
        "drops {count} for a name that is another's once it is rewritten",
        "Make the names differ in a letter or a digit, and keep them short.",
    ),
}
_CHANGED: _Words = {
    ToolLossKind.HIDDEN_FROM_MODEL: (
        "keeps {count} from the model, as _meta.ui.visibility asks ({tools})",
        "",
    ),
    ToolLossKind.RENAMED: ("renames {count} ({renames})", _PLAIN_NAMES),
    ToolLossKind.LONG_NAME: (
        "shortens the name of {count} to fit {limit:,} characters with its prefix ({renames})",
        _SHORTER_NAME,
    ),
    ToolLossKind.LONG_DESCRIPTION: (
        "cuts the description of {count} after {limit:,} characters ({tools})",
        "Shorten it, or put what matters first.",
    ),
    ToolLossKind.LONG_INSTRUCTIONS: (
        "cuts the instructions after {limit:,} characters",
        "Shorten them, or put what matters first.",
    ),
    ToolLossKind.INSTRUCTIONS_NOT_SENT: (
        "does not give the model the server's instructions",
        "Say what matters in the tools' descriptions.",
    ),
    ToolLossKind.KEYWORDS_REMOVED: (
        "removes {details} from {count} ({tools})",
        "Repeat in a description what the model must know.",
    ),
    ToolLossKind.KEYWORDS_MOVED: ("moves {details} into descriptions in {count} ({tools})", ""),
    ToolLossKind.ROOT_COMBINATOR: (
        "flattens {details} at the schema's root in {count} ({tools})",
        "Put the union inside a parameter, or make a tool of each branch.",
    ),
    ToolLossKind.LARGE_SCHEMA: (
        "removes the {details} of a schema over {limit:,} bytes in {count} ({tools})",
        "Shorten the schema, or split the tool.",
    ),
    ToolLossKind.ODD_PROPERTY_NAME: (
        "leaves the parameter {details} out of {count} ({tools})",
        _PLAIN_PROPERTIES,
    ),
    ToolLossKind.RESERVED_PROPERTY: (
        "puts its own {details} in place of that parameter in {count} ({tools})",
        "Give the parameter another name.",
    ),
    ToolLossKind.TYPE_GUESSED: (
        "asks for a string where no type is stated in {count} ({places})",
        "State the type there.",
    ),
    ToolLossKind.VALUES_NORMALIZED: (
        "respells {details} in {count} ({tools}), so the model sends another spelling",
        "Write keys and choices in Unicode's NFKC form, with no invisible characters.",
    ),
}


def tool_problems(host_title: str, losses: Iterable[ToolLoss]) -> list[Problem]:
    """Return one warning for each kind of loss, with those that drop a tool first.

    The cause is TOOL_DROPPED for those, and TOOL_CHANGED for every lesser or intended loss.
    """
    groups: dict[tuple[bool, ToolLossKind, int | None], list[ToolLoss]] = {}
    for loss in losses:
        is_dropped = loss.drops_tool and loss.kind in _DROPPED
        groups.setdefault((is_dropped, loss.kind, loss.limit), []).append(loss)
    ordered = sorted(groups, key=lambda key: (not key[0], key[1].value))
    return [_problem(host_title, groups[key], is_dropped=key[0]) for key in ordered]


def _problem(host_title: str, losses: Sequence[ToolLoss], *, is_dropped: bool) -> Problem:
    sentence, hint = (_DROPPED if is_dropped else _CHANGED)[losses[0].kind]
    names = list(dict.fromkeys(loss.tool for loss in losses if loss.tool is not None))
    details = [detail for loss in losses for detail in loss.details]
    said = sentence.format(
        count=words.count(len(losses if is_dropped else names), "tool"),
        limit=losses[0].limit,
        tools=_some(map(words.clip, names)),
        details=_some(map(words.clip, details), _MOST_KEYWORDS),
        renames=_some(f"{_tool(loss)} to {new}" for loss in losses for new in loss.details),
        places=_some(f"{_tool(loss)} at {_place(loss)}" for loss in losses),
    )
    if is_dropped:
        quoted = quote_some([_why_dropped(loss) for loss in losses], most=10)
        cause, message = Cause.TOOL_DROPPED, f"{host_title} {said}:\n{quoted}"
    else:
        cause, message = Cause.TOOL_CHANGED, f"{host_title} {said}."
    return Problem(cause, message, hint, TOOLS.method, {"tools": names}, severity=Severity.WARNING)


def _why_dropped(loss: ToolLoss) -> str:
    match loss.kind:
        case ToolLossKind.NAME_CLASH:
            return f"{_tool(loss)}: {words.clip(loss.details[0])} takes its place"
        case ToolLossKind.INVALID_SCHEMA:
            return f"{_tool(loss)}: {_place(loss)}: {loss.details[0]}"
        case ToolLossKind.TUPLE_ITEMS | ToolLossKind.ODD_PROPERTY_NAME:
            return f"{_tool(loss)}: {_place(loss)}"
    return _tool(loss)


def _tool(loss: ToolLoss) -> str:
    return words.clip(loss.tool or '""', 64)


def _place(loss: ToolLoss) -> str:
    return words.clip(format_path(loss.path), 120)


def _some(items: Iterable[str], most: int = _MOST_NAMED) -> str:
    return words.some(list(dict.fromkeys(items)), most)
