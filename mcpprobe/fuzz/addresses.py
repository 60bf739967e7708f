"""Recognises parameters that take an address, and makes up addresses that cannot resolve.

Every name is under `.invalid` (RFC 6761). A code host has no owner with a dot in its name, so
`host.invalid/abc` is no repository either.
"""

import re

from mcpprobe.text.jsontext import Json, as_text, dig

HOST = "host.invalid"
HOSTS = (HOST, f"a.b-c.{HOST}", HOST.upper())
URLS = (
    f"https://{HOST}/abc", f"https://{HOST}", f"https://{HOST}/a'b?q",
    f"http://{HOST}:8080/a.invalid/b.invalid/?q=%C3%A9#c",
)  # fmt: skip
BY_KIND = {
    "url": URLS,
    "repo": (f"{HOST}/abc", URLS[0], HOST),
    "email": (f"ada@{HOST}", f"o'a.b+c@a.{HOST}", f"A@{HOST}"),
    "host": HOSTS,
}
_NAMES = {
    "url": r"ur[li]|endpoint|webhook|link|href|(web)?site|proxy|feed|dsn",
    "repo": r"repo|repositor(y|ie)|remote|upstream",
    "email": r"e?mail(_address)?",
    "host": r"host(name)?|domain|server|ip|addr|address(e)?|fqdn|origin|owner|org|registry",
}
_PHRASES = {
    "url": r"ur[li]|https?|endpoint|webhook|link|web ?(site|page|address)|site|connection string",
    "repo": r"repo|repositor(y|ie)|remote|clone|git(hub|lab)|(owner|user|org)\w*/\w+",
    "email": r"e-?mail address(e)?",
    "host": r"host ?(name)?|domain|ip|ipv[46]|fqdn|address(e)?|server|machine",
}


def is_named(name: str, nouns: str) -> bool:
    """Say whether the name ends in one of the nouns, as `baseUrl` and `db_host_names` do."""
    snake_case = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return bool(re.search(rf"(^|[\W_])({nouns})(_name|_slug)?s?$", snake_case))


def address_kind(name: str, schema: Json, described_as: str = "") -> str | None:
    """Return the key of `BY_KIND` that the name suggests, or else the descriptions, if any."""
    said = " ".join([described_as, *(as_text(dig(schema, k)) for k in ("title", "description"))])
    named = (kind for kind, nouns in _NAMES.items() if is_named(name, nouns))
    told = (kind for kind, nouns in _PHRASES.items() if re.search(rf"(?i)\b({nouns})s?\b", said))
    return next(named, None) or next(told, None)


def sentences_about(name: str, tool_description: str) -> str:
    """Return the sentences that name a parameter, since docstrings describe parameters there."""
    sentences = re.split(r"\n|(?<=\.)\s", tool_description)
    return " ".join(each for each in sentences if re.search(rf"(?i)\b{re.escape(name)}\b", each))
