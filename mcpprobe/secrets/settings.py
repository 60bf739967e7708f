"""Finds the credentials in what the user gave to start or reach a server.

Names and shapes count as in any other text. But here a value may also be suspected for its
spelling alone, and nothing is taken for source code.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from urllib.parse import unquote

from mcpprobe.secrets.names import Naming, naming_of
from mcpprobe.secrets.shapes import is_path, is_stand_in, looks_random
from mcpprobe.secrets.values import LEADING_SCHEME, find_in_value

Found = Iterator[tuple[str, bool]]
"""Each credential, and whether it is known to be one."""

URL = r"(?P<scheme>\b[a-z][a-z0-9+.-]{0,20}://)(?:(?P<user>[^/\s]*)@)?(?P<rest>\S*)"
QUERY_VALUE = r"(?<=[?&#])(?:([^=&#]*)=)?([^&#]+)"

_LOGIN = r"(?:^|(://))[\w.%-]*:(?!//|\d+/)(\S+)@[\w(\[]"
"""The password of `ada:SECRET@db`, which is known to be one only after a scheme."""
_ORACLE_LOGIN = r"^[A-Za-z][\w$#]*/([^\s/]+)@(?!sha256:)(//|\(|[\w.-]+[:/])?"
_SHORTEST_IN_A_PATH = 12


def in_setting(name: str, value: str) -> Found:
    """Yield the credentials in the value of a variable, an option or a header."""
    naming = naming_of(name)
    # Under a name such as `token`, any word that is no path is suspected.
    if naming is Naming.POSSIBLE and not (is_path(value) or "://" in value or "=" in value[:-2]):
        naming = Naming.LIKELY
    found = [(value[a:b], k) for a, b, k in find_in_value(name, naming, value)] if naming else []
    if re.search(r"[=:\s]|[A-Za-z].*\d|\w{12}", value):  # Most words need no scanner loaded.
        found += _within(value)
    may_be_assignment = name[:1] in ("", "-") and "=" in value.rstrip("=")
    is_whole_word = not (found or may_be_assignment or "@" in value)
    yield from [(value, False)] if is_whole_word and looks_random(value) else found


def _within(value: str) -> Found:
    from mcpprobe.secrets import scanner

    yield from scanner.credentials_in(value, may_be_code=False)
    if (scheme := re.match(r"(?i)(?:Bearer|Basic) (\S+)$", value)) and not is_stand_in(scheme[1]):
        yield scheme[1], True
    for has_scheme, password in re.findall(_LOGIN, value):
        if not is_stand_in(password):
            yield from ((each, bool(has_scheme)) for each in (password, unquote(password)))
    for password, address in re.findall(_ORACLE_LOGIN, value):
        if address or looks_random(password):  # Otherwise it is `owner/repository@branch`.
            yield password, False
    for url in re.finditer(URL, value):
        path, mark, query = url["rest"].partition("?")
        parts = [(url["user"] or "").partition(":")[0], *path.split("/")[1:]]
        yield from ((each, False) for each in parts if is_random_segment(each))
        for name, setting in re.findall(QUERY_VALUE, mark + query):
            for each in {setting, unquote(setting)}:
                yield from in_setting(name, each)


def is_random_segment(segment: str) -> bool:
    return len(segment) >= _SHORTEST_IN_A_PATH and "@" not in segment and looks_random(segment)


def in_argument(word: str, earlier: Sequence[str]) -> Found:
    """Yield the credentials in one word of a command, given the words before it.

    The forms are `--token X`, `--token=X`, `TOKEN=X`, `-H 'Name: X'`, a URL and a line for a shell.
    """
    last = earlier[-1] if earlier else ""
    if joined := re.fullmatch(r"(?s)(--[\w-]+)=(.+)|(-[eHpu])(.{4,})", word):
        option, value = filter(None, joined.groups())
        yield from in_argument(value, [option])
        return
    if last in ("-u", "--user") and not is_stand_in(password := word.partition(":")[2]):
        yield password, not password.isdigit()  # Docker's `-u 1000:1000` names a group.
    is_value = re.fullmatch(r"-[\w-]+", last) and not re.match(r"--|-\w{0,3}$", word)
    is_header_value = earlier[-2:-1] in (["--headers"], ("--headers",))
    yield from in_setting(last if is_value or is_header_value else "", word)
    if setting := re.fullmatch(r"(?s)([\w.-]+)(?:=|: ?)(?!//)(.+)", word):
        yield from in_setting(*setting.groups())
    if is_header_value or (setting and last in ("-H", "--header")):
        header = re.sub(f"^{LEADING_SCHEME}", "", setting[2] if setting else word)
        yield from () if is_stand_in(header) else [(header, False)]
    if len(inner := word.split()) > 1:
        with suppress(ValueError):
            inner = shlex.split(word)
        yield from in_arguments(inner) if inner != [word] else ()


def in_arguments(arguments: Sequence[str]) -> Found:
    for index, word in enumerate(arguments):
        yield from in_argument(word, arguments[max(0, index - 2) : index])
