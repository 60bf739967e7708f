"""Which parts of the settings, headers, URLs and arguments that the user gave are private."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import IntEnum
from urllib.parse import unquote, unquote_plus

from mcpprobe.secrets.secret_names import is_data_name, is_secret_name
from mcpprobe.secrets.secret_shapes import OPAQUE, is_issued, is_token, reads_as_words


class Secrecy(IntEnum):
    GUESSED = 1
    """Most likely a name, though it could be a password."""
    PRIVATE = 2
    """A header's or a query's value that reads like words."""
    CREDENTIAL = 3


Found = Iterator[tuple[str, Secrecy]]

URL = re.compile(r"(?P<scheme>\b[a-z][a-z0-9+.-]{0,20}://)(?:(?P<user>[^/\s]*)@)?(?P<rest>\S*)")
QUERY_VALUE = re.compile(r"(?<=[?&#])(?:([^=&#]*)=)?([^&#]+)")

_ABOUT_A_SECRET = re.compile(
    r"^--no-|[_-](file|path|dir|type|mode|method|env|limit|ttl|timeout|endpoint)$", re.IGNORECASE
)
_KEY_OF_DATA = re.compile(
    r"-*(?!.*(api|access|private|licen|master|crypt|sign|admin|app|client))[a-z][\w-]*[_-]keys?",
    re.IGNORECASE,
)
_SETTING = re.compile(r"(?P<name>[\w.-]+)(?:=|: ?)(?!//)(?P<value>.+)", re.DOTALL)
_JSON_MEMBER = re.compile(r'"([\w.-]+)"\s*:\s*("(?:[^"\\]|\\.)+"|\d+)')
_NESTED_SETTINGS = [
    re.compile(r"""(?<![\w.-])([\w.-]{1,40}) ?= ?(?:'((?:[^'\\]|\\.)+)'|"([^"]+)"|\{([^}"]+)\})"""),
    re.compile(r"[;,&#]\s*([\w .-]{1,40})=([^;&]+)"),
    re.compile(r"""(?:^|\s)([\w.-]{1,40})=([^\s;='"{][^\s;]*)"""),
]
_PASSWORD = re.compile(r"(?:^|://)[\w.%-]*:(?!//|\d+/)(\S+)@[\w(\[]")
_ORACLE_LOGIN = re.compile(r"(?:^|:)[A-Za-z][\w$#]*/([^\s/]+)@(?!sha256:)(//|\(|[\w.-]+[:/])?")
_PUBLIC_HEADERS = {"accept", "content-type", "host", "origin", "mcp-protocol-version"}
_SHORTEST_UNNAMED = 12


def in_setting(name: str, value: str) -> Found:
    """A variable or an option, whose name or value may tell."""
    yield from _by_name(name, value)
    yield from _within(value)


def _by_name(name: str, value: str) -> Found:
    is_path = value.startswith(("/", "./", "~/")) and name.upper().endswith(
        ("PWD", "FILE", "PATH", "DIR", "SOCK", "CREDENTIALS")
    )
    if is_token(value):
        yield value, Secrecy.CREDENTIAL
    elif is_secret_name(name) and not is_path and not _ABOUT_A_SECRET.search(name):
        # As in SORT_KEY=created_at.
        is_field = _KEY_OF_DATA.fullmatch(name) and not is_secret_name(name[:-4])
        is_field = is_field and reads_as_words(value) and not re.search(r"\d", value)
        yield value, Secrecy.GUESSED if is_field else Secrecy.CREDENTIAL
    elif OPAQUE.fullmatch(value):
        yield value, Secrecy.GUESSED


def _within(value: str) -> Found:
    if scheme := re.search(r"\b(?:Bearer|Basic) ([\w.~+/=-]+)", value, re.IGNORECASE):
        yield scheme[1], Secrecy.CREDENTIAL
    for name, written in _JSON_MEMBER.findall(value):
        with suppress(ValueError):
            yield from in_setting(name, str(json.loads(written)))
    for pattern in _NESTED_SETTINGS:
        for groups in pattern.findall(value):
            name, setting = filter(None, groups)
            yield from _by_name(name, setting)
    for password in _PASSWORD.findall(value):
        yield password, Secrecy.CREDENTIAL
    for password, address in _ORACLE_LOGIN.findall(value):
        # Without an address it may be `owner/repository@branch`.
        if address or not reads_as_words(password):
            yield password, Secrecy.CREDENTIAL
    for url in URL.finditer(value):
        user, _, password = (url["user"] or "").partition(":")
        path, mark, query = url["rest"].partition("?")
        for each in (password, unquote(password), *filter(is_token, (user, *path.split("/")))):
            yield each, Secrecy.CREDENTIAL
        for name, setting in QUERY_VALUE.findall(mark + query):
            for each in (setting, unquote(setting)):
                yield from in_setting(name, each)


def in_variable(name: str, value: str) -> Found:
    """Of a variable that was given by itself, any long word counts: its name may not tell."""
    yield from in_setting(name, value)
    if re.fullmatch(r"[^\s/\\]+", value) and len(value) >= _SHORTEST_UNNAMED:
        is_plain = reads_as_words(value) or value.startswith(("{", "[")) or value.isdigit()
        yield value, Secrecy.GUESSED if is_plain else Secrecy.CREDENTIAL


def in_inherited(name: str, value: str) -> Found:
    """Nobody chose this variable for the server, so a value that only looks random is an id."""
    is_id = is_token(value) and not (is_issued(value) or is_secret_name(name))
    yield from [(value, Secrecy.GUESSED)] if is_id else in_setting(name, value)


def in_header(name: str, value: str) -> Found:
    yield from in_setting(name, value)
    if name not in _PUBLIC_HEADERS:
        yield _private(value)
    for cookie in value.split(";") if name == "cookie" else ():
        yield cookie.partition("=")[2], Secrecy.CREDENTIAL


def in_server_url(url: str) -> Found:
    """Its whole user part and query are private."""
    yield from in_setting("", url)
    if user := re.match(r"[^/]*//([^/?#:]*)@", url):
        yield user[1], Secrecy.CREDENTIAL
    for _, value in QUERY_VALUE.findall(url):
        yield from map(_private, (value, unquote(value), unquote_plus(value)))


def _private(value: str) -> tuple[str, Secrecy]:
    return value, Secrecy.PRIVATE if reads_as_words(value) else Secrecy.CREDENTIAL


def in_arguments(arguments: Sequence[str]) -> Found:
    for index, word in enumerate(arguments):
        yield from in_argument(word, arguments[max(0, index - 2) : index])


def in_argument(word: str, earlier: Sequence[str]) -> Found:
    """`--token X`, `--token=X`, `TOKEN=X`, `-H 'Name: X'`, a URL, or a line for a shell."""
    second_last, last = ["", "", *earlier][-2:]
    plain = re.fullmatch(r"([a-z]\w*)=([\w.+/-]+=*)", word)
    if plain and is_data_name(plain[1]) and not (last.startswith("-") or is_issued(plain[2])):
        return  # a tool's argument, such as `pageToken=…`
    if joined := re.fullmatch(r"(?s)(--[\w-]+)=(.+)|(-[eHpu])(.{4,})", word):
        option, value = filter(None, joined.groups())
        yield from in_argument(value, [option])
    if last in ("-H", "--header", "--headers") and ":" in word:
        name, _, value = word.partition(":")
        yield from in_header(name.lower(), value.strip())
    elif second_last in ("-H", "--header", "--headers") and ":" not in last:
        yield from in_header(last.lower(), word)
    elif last in ("-u", "--user"):
        yield word.partition(":")[2], Secrecy.CREDENTIAL
    elif last in ("-p", "-P", "-a", "-k") and not re.search("[/@:.]", word):
        # These also take ports and packages.
        yield from () if reads_as_words(word) else [(word, Secrecy.CREDENTIAL)]
    is_value = re.fullmatch(r"-[\w-]+", last) and not re.match(r"--|-\w{0,3}$", word)
    yield from in_setting(last if is_value else "", word)
    if setting := _SETTING.fullmatch(word):
        read = in_variable if last in ("-e", "--env") else in_setting
        yield from read(setting["name"], setting["value"])
    if len(inner := word.split()) > 1:
        with suppress(ValueError):
            inner = shlex.split(word)
        yield from in_arguments(inner) if inner != [word] else ()
