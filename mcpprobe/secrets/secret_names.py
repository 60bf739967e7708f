"""The names that say that a value is a credential, wherever the name is written."""

import re
from enum import Enum
from functools import lru_cache

STEMS = "key|pass|token|secret|cred|cookie|bearer|sig|pw|pat|pin|otp|auth|dsn|jwt"
"""Every name below holds one of these, so a scanner need look nowhere else."""

_ANY = re.compile(
    r"(keys?|pass)(?![a-z])|token(?!s|iz)|secret|pass(w|phrase|code)|credential|cookie|bearer"
    r"|signature|(?<![a-z])(pwd|pw|pat|pin|otp|creds|auth|authorization|dsn|sig|jwt)(?![a-z])",
    re.IGNORECASE,
)
_SURE = (
    r"(pass_?(word|wd|phrase|code)|secret|credential|(?<![a-z])(pwd|authorization)"
    r"|(api|access|private|secret|licen[cs]e|master|encryption|signing|subscription|account)_?key"
    r"|(api|access|refresh|auth|bearer|session|private|secret|bot|github|(?<![a-z])id)_?token"
    r"|(db|smtp|mysql|redis|admin)_?pass)s?(_?\d+|_base|_value)?$"
)
_PAGING = r"(progress|page|paging|pagination|next|continuation|cursor|sync|resume)_?(token|key)"
_NOT_ONE = (
    rf"{_PAGING}|(public|idempotency|cache|sort|partition|primary|foreign)_?key|^(max|num|no|is|has)_"
    r"|_(count|type|names?|ids?|at|in|url|uri|endpoint|file|path|dir|mode|method|env|limit|ttl"
    r"|timeout|length|size|usage|expiry|status|policy|scopes?|format|hash|version|arn|ref)$"
)
_DESCRIBING = r"(?i)(id|name|user|type|version|integrity|hash|pattern|ref|arn)$"
_SETTING = (
    r"(?i)(description|title|format|default|const|encoding|schema|comment|label|placeholder|host"
    r"|server|database|region|email|login|account|project|provider|source|kind|scheme|method|mode"
    r"|status|scope|role|profile|file|path|env|environment)$"
)
_WORD_BOUNDARY = r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+"
_LONGEST = 100


class Strength(Enum):
    SURE = "Any text is a credential, as after `password`."
    GROUPED = "One word is a credential, unless it is a caption or data, as within `credentials`."
    AMBIGUOUS = "A text is a credential if it looks random, as after `token`."
    WEAK = "The same, but a hash or an id is data, as after `key`."


def is_secret_name(name: str) -> bool:
    """Whether the name mentions a credential at all."""
    return _ANY.search(name) is not None


def is_data_name(name: str) -> bool:
    """Whether it names a page, an id or a hash, which is as random as a credential."""
    words = re.sub(_WORD_BOUNDARY, "_", name).lower()
    return bool(re.search(rf"{_PAGING}|(^|_)(cursor|id|uuid|sha|hash|commit|etag)$", words))


def strength_of_member(owner: str, name: str) -> Strength | None:
    """Return the strength that a member has from the name of the object that holds it.

    A plural such as `credentials` holds several, under names of any kind. An object under a
    singular such as `password` is more often its schema or its translations.
    """
    if re.search(_DESCRIBING, name):
        return None
    is_group = strength_of(owner) is Strength.SURE and owner.lower().endswith("s")
    return Strength.GROUPED if is_group and not re.search(_SETTING, name) else Strength.AMBIGUOUS


@lru_cache(maxsize=4096)
def strength_of(name: str) -> Strength | None:
    """Return how surely the name's value is a credential, or None if the name does not say so."""
    if len(name) > _LONGEST:
        return None
    words = re.sub(_WORD_BOUNDARY, "_", name).lower().strip("_")
    is_sure = re.search(_SURE, words)
    if not (is_sure or is_secret_name(words)) or re.search(_NOT_ONE, words):
        return None
    if "/" in name:  # a package or a file, such as `@inquirer/password`
        return Strength.WEAK
    if is_sure:
        return Strength.SURE
    is_weak = re.search(r"(^|(object|row|item|s3|project|issue)_)keys?$|signature$", words)
    return Strength.WEAK if is_weak else Strength.AMBIGUOUS
