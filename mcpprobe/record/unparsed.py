"""Finds credentials in text that is not parsed: it is broken, cut, large, or JSON only in places.

`owners` holds a key for each bracket that is open within a member such as `credentials`.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

from mcpprobe.secrets.credentials import URL, is_token, reads_as_words
from mcpprobe.secrets.data_keys import holds_credential, may_name_credential, names_credential
from mcpprobe.secrets.registry import MASK

_DESCRIBING = re.compile(
    r"(?i).*(type|name|user|id|description|title|label|scopes?|status|url|domain|path|host|region"
    r"|expir.*|[a-z]_?(?-i:_at|At))|\$ref|(any|one|all)Of|enum|format|pattern|required|properties"
)
# A member in JSON at any depth of escaping, or in Python's way to print a dict.
_KEY = re.compile(r"""["'](?P<key>[\w$][\w./ @-]{,63}+)\\*+["']\s*:\s*(?P<opens>[\[{])?""")
_KEY_OR_BRACKET = re.compile(_KEY.pattern + r"|[\[\]{}]")
_SPACE, _COMMA = re.compile(r"(?:\s|\\+[nrt])*"), re.compile(r"\s*,(?:\s|\\+[nrt])*")
_VALUE = re.compile(
    r"""(?P<number>\d[\d.]*)"""
    r"""|(?P<escape>\\*)(?P<quote>["'])(?P<text>.*?(?<!\\)(?:(?P=escape){2}\\\\)*?)"""
    r"""(?:(?P<end>(?P=escape)(?P=quote))|\\*$)"""
)
_SETTING = re.compile(
    r"(?<![\w.-])(?P<key>[\w.-]{1,64}+)(?:=|: )(?P<value>[\w.~+/%-]{4,}+=*+)(?![(\[])", re.ASCII
)
_BEARER = re.compile(r"Bearer ([\w.~+/=-]{8,})")


def is_part_of(owner: str, key: str) -> bool:
    """Whether a member of `owner` holds some of its credential, and does not just describe it."""
    return names_credential(owner) and not _DESCRIBING.fullmatch(key)


def credentials_in(text: str, owners: list[str]) -> Iterator[tuple[str, str]]:
    """Each with the key that names it."""
    for key, member in _named_members(text, owners):
        if member["number"] or member["end"]:
            value = member["number"] or member["text"]
            with suppress(ValueError):
                for _ in range(len(member["end"] or "").bit_length()):
                    value = json.loads(f'"{value}"')
            yield key, value
    for url in URL.finditer(text) if "://" in text else ():
        if password := (url["user"] or "").partition(":")[2].partition('"')[0]:
            yield from (("password", each) for each in (password, unquote(password)))
    yield from (("bearer", each) for each in _BEARER.findall(text) if not reads_as_words(each))
    yield from _settings(text) if "=" in text or ": " in text else ()


def _settings(text: str) -> Iterator[tuple[str, str]]:
    """`key=value` and `key: value`. Outside a URL these may be code or prose, so words stay."""
    at = 0
    while found := _SETTING.search(text, at):
        key, value, at = found["key"], found["value"].rstrip("."), found.start("value")
        if holds_credential(key, value):
            is_in_query = text.endswith(("?", "&"), 0, found.start())
            is_odd = len(value) >= 8 and re.search(r"\d", value) and not reads_as_words(value)
            if is_in_query or is_odd or is_token(value):
                yield from ((key, each) for each in (value, unquote(value)))


def without_named(text: str, owners: list[str]) -> str:
    pieces, done = [], 0
    for _, member in _named_members(text, owners):
        start, end = member.span("number" if member["number"] else "text")
        pieces += [text[done:start], "0" if member["number"] else MASK]
        done = end
    return "".join([*pieces, text[done:]])


def owners_after(text: str, owners: list[str]) -> list[str]:
    """Those that are still open where the next piece of the text begins."""
    after = owners.copy()
    for _ in _named_members(text, after):
        pass
    return after


def _named_members(text: str, owners: list[str]) -> Iterator[tuple[str, re.Match[str]]]:
    at, label = 0, ""
    while found := (_KEY_OR_BRACKET if owners else _KEY).search(text, at):
        at, own = found.end(), found["key"]
        if own is None:
            owners[-1:] = owners[-1:] * 2 if found[0] in "[{" else []
            continue
        key = owners[-1] if owners and is_part_of(owners[-1], own) else own
        key, label = (own == "value" and label) or key, ""
        if own in ("name", "key") and (named := _VALUE.match(text, at)):
            label = named["text"] if names_credential(named["text"] or "") else ""
        if found["opens"] and (owners or names_credential(key)):
            owners.append(key)
        if found["opens"] == "{" or not may_name_credential(key):
            continue
        gap = _SPACE.match(text, at)
        while gap and (member := _VALUE.match(text, gap.end())):
            holder = own if member["number"] and own != "value" else key
            if holds_credential(holder, member["number"] or member["text"]):
                yield holder, member
                at = member.end()
            gap = _COMMA.match(text, member.end()) if found["opens"] else None
