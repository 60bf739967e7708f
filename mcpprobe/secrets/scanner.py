"""Finds the credentials in a text: by their shape, or by the name that they stand under.

It takes linear time. Each pattern starts at a literal, and either has a bound or consumes what it
has read, so that no later match reads it again.
"""

import re
from collections.abc import Callable

from mcpprobe.secrets.json_names import named_strings
from mcpprobe.secrets.json_strings import Edit, in_body, joined, labels_if_json, unescape
from mcpprobe.secrets.pair_scanner import find_named
from mcpprobe.secrets.shapes import PREFIXED, Finding, find_shapes
from mcpprobe.secrets.values import find_in_value

Cover = Callable[[str, bool], str]
"""Gives what to write in a value's place. It is told whether that is a known credential."""

_SIGN_OF_A_PAIR = re.compile(r"[\s=:>,\\]")
"""A character that can part a name from its value, as in `password=x` or `<password>x`."""
_PREFIXED = re.compile(PREFIXED)


def edits(text: str, cover: Cover, *, may_be_code: bool = True) -> list[Edit]:
    """Return the edits that cover each credential, in order. In JSON they lie inside strings.

    With `may_be_code`, an expression such as that of `password = get()` is let through.
    """
    if (labels := labels_if_json(text)) is None:
        return _covering(text, [*find_shapes(text), *find_named(text, may_be_code)], cover)
    found: list[Edit] = []
    for name, naming, body, start in named_strings(text, labels):
        value = unescape(body)
        findings = find_in_value(name, naming, value) if naming else None
        if findings and findings[0].is_known and value is body and len(findings) == 1:
            [(left, right, _)] = findings  # the usual case, kept quick
            found.append((start + left, start + right, cover(value[left:right], True)))
        elif findings:
            found += in_body(body, _covering(value, [*findings, *find_shapes(value)], cover), start)
        elif _SIGN_OF_A_PAIR.search(value) or _PREFIXED.search(value):
            found += in_body(body, edits(value, cover, may_be_code=may_be_code), start)
    return found


def credentials_in(text: str, *, may_be_code: bool = True) -> list[tuple[str, bool]]:
    """Return each credential, and whether it is known to be one."""
    found: list[tuple[str, bool]] = []

    def note(value: str, is_known: bool) -> str:
        found.append((value, is_known))
        return ""

    edits(text, note, may_be_code=may_be_code)
    return found


def _covering(text: str, findings: list[Finding], cover: Cover) -> list[Edit]:
    """Join overlapping findings into edits.

    An edit is known only if one known finding spans it all.
    """
    known = {(start, end) for start, end, is_known in findings if is_known}
    spans = (each[:2] for each in joined(findings))
    return [(start, end, cover(text[start:end], (start, end) in known)) for start, end in spans]
