"""Judges a value that has been found: whether it is a literal, and whether it is a credential."""

import re

from mcpprobe.secrets.masks import MASK
from mcpprobe.secrets.secret_names import Strength
from mcpprobe.secrets.secret_shapes import is_placeholder, reads_as_words
from mcpprobe.secrets.spellings import Span

LEADING_SCHEME = re.compile(r"(?i:bearer|basic|token|bot|apikey) +")
"""The word before a credential that is not part of it, as in `Authorization: Token SECRET`."""

_NOT_LITERAL = re.compile(
    r"\s*$|\$\{|\$[A-Z_]+$|\{\{|\{\w*\}$|%s$|<[^>]*>$|\.\.\.$|\*+$|[,)}\];]+(\s|$|\.\w+\()|\s\+"
    r"|[~^<>=v ]*\d+\.\d+\.[\dx]+(-[a-z]+[.\d]*)?$|(include|omit|same-origin)$"
)
"""What stands in quotes and is still no credential.

That is a template (`${KEY}`, `{{ key }}`, `%s`), a blank (`<key>`, `...`), the code between two
strings (`" + key + "`), a version (`^4.0.1`) or a mode of `fetch` (`same-origin`).
"""

_DATA = re.compile(
    r"[\s(<]|://|^[./~^]|^sha\d+[-:]|\.[a-z]{1,5}$|^[\d.:TZ+-]+$|^v?\d+\.\d+\."
    r"|^(?:Ctrl|Control|Alt|Shift|Meta|Cmd)\+|^\[.+\][+*]$"
)
"""A sentence, a URL, a path, a digest, a file name, a date, a version, `Ctrl+P` or `[a-z]+`."""

_ID = re.compile(
    r"[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-|^(?:\w+[_-])?[0-9a-fA-F]{7,}$|[/:]|^[a-z]+\d{0,3}_"
    r"|^0[0-9A-HJKMNP-TV-Z]{25}$"  # a ULID
)
"""A UUID, a hash, a path or an id with a prefix, such as `cus_9s6XKz`."""

_ETHEREUM_ADDRESS = re.compile(r"0x[0-9a-fA-F]{40}")
"""A public address, as in `"token": "0xA0b8..."`."""

_SHUFFLED = re.compile(r"\d[A-Za-z]{1,9}+\d++[A-Za-z]{1,9}+\d")
"""Digits and letters that take turns, as in `7x9Qm2`, which words seldom do."""

_COOKIE_VALUE = re.compile(r"(?:^|=)([^\s;=]++=*+)(?=;|\s|$)")
"""Each value in a cookie header, such as `dark` in `theme=dark; sid=SECRET`."""

_CAPTION = re.compile(r"(?:[A-Z][a-z]++|[A-Z]++|[^\x00-\x7f].*+|[A-Za-z]++[^\x00-\x7f].*+)[.:!?]*+")
"""A word as a user interface shows it, such as `Save`, `OK`, `Saving...` or `Schlüssel`."""

_SHORTEST_RANDOM, LONGEST_JUDGED = 8, 200


def looks_random(text: str) -> bool:
    """Whether it could not be an ordinary word, a number, a version or a path."""
    text = text[:LONGEST_JUDGED]
    if len(text) < _SHORTEST_RANDOM or (not text.isalnum() and _DATA.search(text)):
        return False
    return bool(_SHUFFLED.search(text)) or not (text.isdigit() or _is_words(text))


def _is_words(text: str) -> bool:
    return bool(re.fullmatch(r"(?:[A-Z]?[a-z]++|[A-Z]{2,}+|[_.-]){1,6}", text)) or reads_as_words(
        text
    )


def find_in_value(name: str, strength: Strength, value: str) -> list[Span]:
    """Return the places of the credentials in a literal value that follows this name."""
    if strength is Strength.SURE and value.isalnum() and len(value) > _SHORTEST_RANDOM:
        return [(0, len(value))]
    if "=" in value and name.lower().endswith("cookie"):
        return [each.span(1) for each in _COOKIE_VALUE.finditer(value) if looks_random(each[1])]
    start = scheme.end() if (scheme := LEADING_SCHEME.match(value)) else 0
    secret = value[start:]
    if strength is Strength.SURE:
        is_folder = name.lower().endswith(("pwd", "credentials")) and secret.startswith("/")
        is_secret = not is_folder and is_literal(secret)
    elif strength is Strength.GROUPED:
        is_other = _DATA.search(secret) or _CAPTION.fullmatch(secret)
        is_secret = (looks_random(secret) or not is_other) and is_literal(secret)
    else:
        is_id = (strength is Strength.WEAK and _ID.search(secret)) or _ETHEREUM_ADDRESS.fullmatch(
            secret
        )
        is_secret = not is_id and looks_random(secret) and is_literal(secret)
    return [(start, len(value))] if is_secret else []


def is_literal(value: str) -> bool:
    """Whether it is a value itself, and not a mask, a placeholder or a reference to one."""
    return not (MASK in value or _NOT_LITERAL.match(value) or is_placeholder(value))
