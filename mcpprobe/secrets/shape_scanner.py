"""Finds the credentials that need no name, since their spelling or their place gives them away."""

import re
from collections.abc import Iterator

from mcpprobe.secrets.literals import is_literal, looks_random
from mcpprobe.secrets.secret_shapes import ISSUED
from mcpprobe.secrets.spellings import Span

_ISSUED = re.compile(ISSUED, re.ASCII)
"""A key with a provider's prefix, such as `ghp_...`, or a JWT."""

_SCHEME = re.compile(r"(?:Bearer|bearer|Basic) ([\w.~+/-]{8,}+=*+)", re.ASCII)
"""The value of an authorization header, as in `Bearer SECRET`."""

_SHAPES = {
    # -----BEGIN PRIVATE KEY-----, and the lines after it
    "PRIVATE KEY": r"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\+[rn])*+"
    r"((?:[A-Za-z0-9+/=]{16}|Proc-Type)(?:[\w+/=:,\s]|\\+[rn/]|-(?!-))*+)",
    # postgres://ada:SECRET@db
    "://": r"""://[^\s:/?#@"'\\]{0,200}+:(?!\d+/)([^\s/"\\]{1,300})@(?=[\w\[])""",
    # ada:SECRET@tcp(db)/app
    "@tcp(": r":([^\s:/\"']{1,100})@tcp\(",
    # jdbc:oracle:thin:ada/SECRET@db
    "jdbc:oracle": r"jdbc:oracle:\w{1,9}:\w{1,99}/([^\s@\"]{1,100})@",
    # curl -u ada:SECRET
    "curl ": r"""(?<= )(?:-u ?|--user[ =])["']?[\w.@-]{1,99}+:([^\s"'\\]++)""",
    # CREATE USER ada IDENTIFIED BY 'SECRET'
    "IDENTIFIED ": r"IDENTIFIED (?:WITH \w{1,40}+ )?BY '([^'\n]{1,200}+)'",
    "identified ": r"identified (?:with \w{1,40}+ )?by '([^'\n]{1,200}+)'",
    # mysql -u ada -pSECRET
    "mysql": r"""mysql\w{0,9} [^\n]{0,120}?(?<= )-p["']?([^\s"'\\]++)""",
}
"""Each pattern, whose group is the credential, under a text without which it is not tried."""


def find_shapes(text: str) -> Iterator[Span]:
    for found in _ISSUED.finditer(text):
        before = text[max(0, found.start() - 3) : found.start()]
        # A word also starts after an escape, such as `\n` or `%20`, and after a path's slash.
        starts_word = not re.search(r"[\w+/-]\Z", before) or re.search(
            r"\\\w\Z|%\w\w|\D/\Z", before
        )
        is_cursor = found[0].startswith("eyJ") and found[0].count(".") < 2
        if starts_word and not is_cursor and len(found[0]) >= 16 and looks_random(found[0][3:]):
            yield found.span()
    for found in _SCHEME.finditer(text):
        if looks_random(value := found[1].rstrip(".")):
            yield found.start(1), found.start(1) + len(value)
    for sign, pattern in _SHAPES.items():
        for found in re.finditer(pattern, text) if sign in text else ():
            if is_literal(value := found[1].rstrip()):
                yield found.start(1), found.start(1) + len(value)
