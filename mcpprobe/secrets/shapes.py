"""Finds credentials that have no name, by a provider's prefix or by their place in a text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mcpprobe.secrets.masks import MASK

PREFIXED = (
    # One group of prefixes that each start with a plain letter lets `re` skip to those letters.
    r"(?a)(?:sk[-_]|pk[-_]|rk[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|npm_|pypi-"
    r"|whsec_|shpat_|AKIA|ASIA|AIza|GOCSPX-|ya29\.|SG\.|eyJ(?=[\w-]{8,}+\.[\w-]*+\.))"
    r"(?:(?<=eyJ)[\w-]++(?:\.[\w-]*+){2,4}+|[\w-]{12,}+(?:\.[\w-]{20,}+)?)"
)
"""A key with the prefix that a provider gives it, or a JWT."""
_EXACT = (
    r"A[KS]IA[A-Z\d]{16}|eyJ.*|gh._[a-zA-Z]*\d.*|(hf|npm)_[A-Za-z\d]{30,}"
    r"|(?!A[KS]IA|hf_|npm_|[spr]k_(?!live_|test_)|[pr]k-).{20,}"
)
"""The full shapes of keys. A value with only the prefix may be an id, so it is just suspected."""

_AFTER_SCHEME = r"(?a)(?:Bearer|bearer|Basic) ([\w.~+/-]{8,}+=*+)"

_PLACES = {
    # -----BEGIN PRIVATE KEY-----, and the lines after it
    "PRIVATE KEY": r"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\+[rn])*+"
    r"((?:[A-Za-z0-9+/=]{16}|Proc-Type)(?:[\w+/=:,\s]|\\+[rn/]|-(?!-))*+)",
    # postgres://ada:SECRET@db
    "://": r"""://[^\s:/?#@"'\\]{0,200}+:(?!\d+/)([^\s/"\\]{1,300}|[^\s"\\@]{1,99}(?<!/))@(?=[\w\[])""",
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
"""Patterns whose group is a password. Each is tried only if the text contains its key."""

_STAND_IN = (
    r"(?i:[01]|true|false|on|off|yes|no|none|null|mcpprobe|your[_-][a-z_-]+)$"
    r"|\s*$|\$\{|\{\{|\{(\w+:)?[\w.-]*\}$|%s$|<[^>]*>$|\.\.\.$|\*+$|VALUE\W?$"
    # A password may start with $, so only what is plainly a variable's name counts.
    r"|(\$[A-Z]+(_[A-Z0-9]+)+|\$[A-Z]*(TOKEN|KEY|SECRET|PASSWORD)|%[A-Z_]{3,}%)$"
)
_PATH = r"(?:[~.]{0,2}/|[A-Za-z]:\\)"
_NOT_RANDOM = rf"(?s).*\.[a-z]{{1,5}}$|{_PATH}|sha\d+[-:]|[\d.:TZ+-]+$|.*(\s|://)"
"""A file's name, a path, a digest, a date, a sentence or a URL."""
_SHORTEST_RANDOM, LONGEST_JUDGED = 8, 200


class Finding(NamedTuple):
    """The place of a credential in a text."""

    start: int
    end: int
    is_known: bool


def is_stand_in(text: str) -> bool:
    """Whether it only holds a value's place, as a mask, `${KEY}`, `<key>` and `none` do."""
    return MASK in text or re.match(_STAND_IN, text) is not None


def is_path(text: str) -> bool:
    return re.match(_PATH, text) is not None


def looks_random(text: str) -> bool:
    """Whether letters, digits, capitals and symbols alternate more often than in a name."""
    text = text[:LONGEST_JUDGED]
    if len(text) < _SHORTEST_RANDOM or (not text.isalnum() and re.match(_NOT_RANDOM, text)):
        return False
    digit_turns = len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])", text))
    case_turns = len(re.findall(r"[a-z](?=[A-Z])|[A-Z](?=[A-Z][a-z])", text))
    is_mixed = digit_turns >= 3 or digit_turns + case_turns >= max(3, len(text) / 4)
    has_symbols = digit_turns > 0 and re.fullmatch(r'[^][(){}]*[!"#$*][^][(){}]*', text)
    return bool(is_mixed or has_symbols or re.search(r"[a-z\d]{20}|[A-Z\d]{20}", text))


def find_shapes(text: str) -> Iterator[Finding]:
    for found in re.finditer(PREFIXED, text):
        before = text[max(0, found.start() - 3) : found.start()]
        # A word also starts after an escape, such as `\n` or `%20`, and after a path's slash.
        is_inside = re.search(r"[\w+/-]\Z", before) and not re.search(r"\\\w\Z|%\w\w|\D/\Z", before)
        is_exact = re.fullmatch(_EXACT, found[0]) is not None
        is_unmistakable = is_exact and found[0].startswith(("AKIA", "ASIA", "eyJ", "gh"))
        if not is_inside and (is_unmistakable or looks_random(found[0])):
            yield Finding(*found.span(), is_known=is_exact)
    for found in re.finditer(_AFTER_SCHEME, text):
        if looks_random(value := found[1].rstrip(".")):  # unlike `Basic authentication`
            yield Finding(found.start(1), found.start(1) + len(value), is_known=True)
    for sign, pattern in _PLACES.items():
        for found in re.finditer(pattern, text) if sign in text else ():
            if not is_stand_in(value := found[1].rstrip()):
                yield Finding(found.start(1), found.start(1) + len(value), is_known=True)
