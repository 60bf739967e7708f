"""Builds a resource's URI from its RFC 6570 template and `name=value` arguments."""

import re
from typing import Any
from urllib.parse import quote

from uritemplate import URITemplate

from mcpprobe.model.problem import UsageError
from mcpprobe.schema.arguments import Arguments
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, dump

_QUERY_OPERATORS = ("?", "&")
_RESERVED = ":/?#[]@!$&'()*+,;="
_LONE_PERCENT = re.compile("%(?![0-9A-Fa-f]{2})")


def variables(template: str) -> dict[str, bool]:
    """Return each variable and whether it is required. Only those of a query are optional."""
    try:
        expressions = URITemplate(template).variables
    except (ValueError, IndexError):
        raise UsageError(f"{words.clip(template)} is not a URI template.") from None
    found: dict[str, bool] = {}
    for each in expressions:
        for name in each.variable_names:
            found[name] = found.get(name) or not each.original.startswith(_QUERY_OPERATORS)
    return found


def expand(template: str, given: Arguments) -> str:
    known, values = variables(template), given.typed({})
    hint = "mcpprobe resources lists the server's templates."
    for name in values:
        if name not in known:
            has = f"It has {', '.join(known) or 'none'}."
            advice = words.did_you_mean(name, known) or has
            raise UsageError(f"{words.clip(template)} has no variable {name}. {advice}", hint)
    if missing := [name for name, needed in known.items() if needed and values.get(name) is None]:
        raise UsageError(f"{words.clip(template)} needs {', '.join(missing)}.", hint)
    try:
        uri = URITemplate(template).expand({name: _as_text(v) for name, v in values.items()})
        # In `{+path}`, the library encodes nothing of a value that has one %XX in it.
        return quote(_LONE_PERCENT.sub("%25", uri), safe=f"{_RESERVED}%")
    except UnicodeEncodeError:
        raise UsageError("A URI's values must be UTF-8 text.") from None


def _as_text(value: Json, *, is_member: bool = False) -> Any:
    """A template takes text, or one list or map of it."""
    if isinstance(value, list) and not is_member:
        return [_as_text(each, is_member=True) for each in value]
    if isinstance(value, dict) and not is_member:
        return {key: _as_text(each, is_member=True) for key, each in value.items()}
    return value if value is None or isinstance(value, str) else dump(value)
