"""Which members of a tool's arguments or result hold a credential, by their keys.

Data is judged more narrowly than settings are: `key`, `pageToken` and `token_count` are common
there, and a recording that lost them could not be replayed.
"""

import re
from functools import lru_cache

from mcpprobe.secrets.credentials import is_placeholder, is_secret_name, is_token, reads_as_words

_WORD_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+")
_SURE = re.compile(
    r"token(?![a-z])|(access|refresh|auth|api)_tokens|secret(?!ar)|pass(w|phrase|code)|credential"
    r"|cookie|bearer|(api|access|private|licen[cs]e|master|crypt|sign|admin|app|client|auth|ssh"
    r"|session|subscription|account)[a-z]*_?key"
    r"|(?<![a-z])(pass|pwd|pw|pat|pin|otp|creds|auth|authorization|dsn|jwt)$"
)
_NOT_ONE = re.compile(
    r"(progress|page|pagination|next|continuation|cursor|sync)_?token|public_key|^(max|num)_"
    r"|_(count|type|names?|ids?|at|in|url|uri|endpoint|file|path|dir|mode|method|env|limit|ttl"
    r"|timeout|length|size|usage|used|budget|expiry|status|policy|symbol|scopes?|format)$"
)
_LONGEST_KEY = 100


def names_credential(key: str) -> bool:
    """Whatever its value looks like."""
    return _is_sure(key[-_LONGEST_KEY:]) is True


def may_name_credential(key: str) -> bool:
    return _is_sure(key[-_LONGEST_KEY:]) is not None


def holds_credential(key: str, value: str) -> bool:
    is_sure = _is_sure(key[-_LONGEST_KEY:])
    if is_sure is None or not value or is_placeholder(value):
        return False
    if is_sure:
        return not (key.lower() == "pwd" and value.startswith("/"))
    could_be_one = len(value) >= 8 and not re.search(r"[\s(]", value)
    return could_be_one and (is_token(value) or not reads_as_words(value))


@lru_cache(maxsize=4096)
def _is_sure(key: str) -> bool | None:
    """False where the value must tell, as for `key`. None where the key names no credential."""
    words = _WORD_BOUNDARY.sub("_", key).lower().strip("_")
    if _NOT_ONE.search(words):
        return None
    if _SURE.search(words):
        return True
    return False if is_secret_name(words) else None
