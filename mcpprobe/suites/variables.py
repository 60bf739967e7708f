"""Fills in `${name}`, which is a variable or a value that an earlier step saved."""

import re
from collections.abc import Callable

from mcpprobe.text import words
from mcpprobe.text.jsontext import Json, JsonObject, dump

NAME = re.compile(r"\w[\w-]*")
PATH = re.compile(r"[^.\[\]]+(\.[^.\[\]]+|\[[0-9]+\])*")

_PLACEHOLDER = re.compile(r"\$\$|\$\{([^{}]*)\}")


def names_in(text: str) -> list[str]:
    """Return the names that the text uses. Raise ValueError if a `${` is left open."""
    if "${" in _PLACEHOLDER.sub(" ", text):
        raise ValueError(text)
    return [found[1] for found in _PLACEHOLDER.finditer(text) if found[1] is not None]


def lone_name(value: Json) -> str | None:
    """Return the name if the value is one `${name}` and nothing else."""
    found = _PLACEHOLDER.fullmatch(value) if isinstance(value, str) else None
    return found[1] if found else None


def ambiguous_dollar(pattern: str) -> str | None:
    """Return a `$$` or `${name}` that a reader of regular expressions would take otherwise.

    Where a branch ends, `\\$$` looks anchored and is not, and `$$` looks literal and is an anchor.
    After a backslash, `${name}` looks literal, and the backslash would escape the saved value.
    """
    for found in _PLACEHOLDER.finditer(pattern):
        before, after = pattern[: found.start()], pattern[found.end() :]
        escape = "\\" * ((len(before) - len(before.rstrip("\\"))) % 2)
        ends_branch = not after.strip() or after[0] in ")|"
        if escape if found[1] else ends_branch and not before.endswith("$"):
            return escape + found[0]
    return None


def fill_text(text: str, saved: JsonObject, quote: Callable[[str], str] = str) -> str:
    def replacement(found: re.Match[str]) -> str:
        if found[1] is None:
            return "$"
        value = saved[found[1]]
        return quote(value if isinstance(value, str) else dump(value))

    return _PLACEHOLDER.sub(replacement, text)


def fill_in(value: Json, saved: JsonObject) -> Json:
    """Replace each `${name}` in a value. One that is a whole string keeps its value's type."""
    if isinstance(value, dict):
        return {fill_text(key, saved): fill_in(each, saved) for key, each in value.items()}
    if isinstance(value, list):
        return [fill_in(each, saved) for each in value]
    if not isinstance(value, str):
        return value
    return saved[name] if (name := lone_name(value)) else fill_text(value, saved)


def value_at(path: str, result: JsonObject) -> Json:
    """Return the value at a path, or raise a LookupError that says where the path ends."""
    value: Json = result
    for step in re.finditer(r"[.\[]?([^.\[\]]+)\]?", path):
        key = step[1]
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and key in map(str, range(len(value))):
            value = value[int(key)]
        else:
            nearest = words.did_you_mean(key, value) if isinstance(value, dict) else ""
            where = path[: step.start()] or "the result"
            raise LookupError(f"no {key} in {where}, which is {words.brief(value, 200)}. {nearest}")
    return value
