"""Judges a value by the name that it stands under."""

import re

from mcpprobe.secrets.names import Naming
from mcpprobe.secrets.shapes import Finding, is_path, is_stand_in, looks_random

LEADING_SCHEME = r"(?i:bearer|basic|token|bot|apikey) +"
"""The word before a credential that is not part of it, as in `Authorization: Token SECRET`."""

_CODE_IN_QUOTES = (
    r"\$[A-Z_]+$|[,)}\];]+(\s|$|\.\w+\()|\s\+|[~^<>=v ]*\d+\.\d+\.[\dx]+(-[a-z]+[.\d]*)?$"
    r"|(include|omit|same-origin)$"
)
"""A variable, the code between two strings (`" + key + "`), a version or a mode of `fetch`."""

_COOKIE_VALUE = r"(?:^|=)([^\s;=]++=*+)(?=;|\s|$)"
"""Each value in a cookie header, such as `dark` in `theme=dark; sid=SECRET`."""

_MAY_NAME_A_FILE = r"(?i)(pwd|credentials|private_?key)$"


def find_in_value(name: str, naming: Naming, value: str) -> list[Finding]:
    is_known = naming is Naming.SURE
    if is_known and value.isalnum() and len(value) > 8:  # the usual case, kept quick
        return [Finding(0, len(value), is_known)]
    if "=" in value and name.lower().endswith("cookie"):
        cookies = re.finditer(_COOKIE_VALUE, value)
        return [Finding(*each.span(1), is_known) for each in cookies if looks_random(each[1])]
    start = scheme.end() if " " in value and (scheme := re.match(LEADING_SCHEME, value)) else 0
    secret = value[start:]
    if naming is Naming.POSSIBLE and not looks_random(secret):
        return []
    is_file = is_path(secret) and re.search(_MAY_NAME_A_FILE, name)
    if is_file or is_stand_in(secret) or re.match(_CODE_IN_QUOTES, secret):
        return []
    may_be_folder = name.lower() == "pwd" and "/" in secret
    return [Finding(start, len(value), is_known and not may_be_folder)]
