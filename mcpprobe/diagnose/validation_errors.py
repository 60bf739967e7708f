"""Cuts a long list of errors from pydantic or zod down to those that matter.

A value that fits no member of a union gets the errors of every member. Only the member that it
comes closest to, as by its `method` or `type`, is of interest.
"""

import re
from contextlib import suppress

from mcpprobe.text.jsontext import Json, as_list, as_text, dig, format_path, parse

_PYDANTIC = r"(?m)^(\S.*+)\n  (\S.{0,500}?) \[type=(\w+).*\n?(?: +For further info.*\n?)?"
_FEWEST_TO_CUT = 4


def shortened(text: str) -> str:
    if len(errors := list(re.finditer(_PYDANTIC, text))) >= _FEWEST_TO_CUT:
        others = {each[1].partition(".")[0] for each in errors if each[3] == "literal_error"}
        kept = [each for each in errors if each[1].partition(".")[0] not in others] or errors
        lines = "".join(f"  {each[1]}: {each[2]}\n" for each in kept)
        return text[: errors[0].start()] + lines + text[errors[-1].end() :]
    before, bracket, after = text.partition("[\n")
    with suppress(ValueError):
        if lines := "\n".join(_zod_lines(parse(bracket + after))):
            return f"{before.strip()}\n{lines}".strip()
    return text


def _zod_lines(issues: Json) -> list[str]:
    lines: list[str] = []
    for issue in as_list(issues):
        members = as_list(dig(issue, "unionErrors") or dig(issue, "errors"))
        if members:
            nearest = min((_zod_lines(dig(each, "issues") or each) for each in members), key=len)
            lines.extend(nearest)
        elif dig(issue, "code") and (message := as_text(dig(issue, "message"))):
            lines.append(f"{format_path(tuple(as_list(dig(issue, 'path'))))}: {message}")
    return lines
