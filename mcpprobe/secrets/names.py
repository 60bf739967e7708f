"""The names that say that a value is a credential, wherever the name is written."""

import re
from enum import Enum
from functools import lru_cache

STEMS = "key|pass|token|secret|cred|cookie|bearer|sig|pw|pat|pin|otp|auth|dsn|jwt"
"""Every name below holds one of these, so a scanner need look nowhere else."""

_MENTION = (
    r"(keys?|pass)(?![a-z])|token(?!s|iz)|secret|pass(w|phrase|code)|credential|cookie|bearer"
    r"|signature|(?<![a-z])(pwd|pw|pat|pin|otp|creds|auth|authorization|dsn|sig|jwt)(?![a-z])"
)
_SURE = (
    r"(pass_?(word|wd|phrase|code)|secret|credential|(?<![a-z])(pwd|authorization)"
    r"|(api|app|access|auth|private|secret|licen[cs]e|master|encryption|signing|subscription"
    r"|account)_?key|(api|access|refresh|auth|bearer|session|private|bot|github|(?<![a-z])id)_?token"
    r"|(db|smtp|mail|mysql|redis|admin)_?pass)s?(?![a-z])"
    # In `SECRET_MANAGER_PROJECT` the word only describes what follows it.
    r"(?!_(?!staging|production)[a-z]{5,}_[a-z])"
)
_SURE_VARIABLE = r"[A-Z][A-Z\d_]*_(PASS|PW|TOKEN|PAT)(_[A-Z\d_]+)?"
"""Names that mean a credential only in capitals: `TELEGRAM_TOKEN`, but not `base_token`."""
_SETTING_OR_DATA = (
    r"(progress|page|paging|pagination|next|continuation|cursor|sync|resume|public)_?(token|key)"
    r"|(sort|partition|primary|foreign|cache)_?key"
    r"|(^|_)(max|min|num|no|use|base|quote|native|stop|eos|bos|pad)_(token|key|secret|pass|auth)"
    r"|^(max|min|num|is|has|use|enable|require)_"
    r"|_(count|type|names?|ids?|at|in|url|uri|endpoint|file|path|dir|mode|method|env|limit|ttl"
    r"|timeout|length|size|usage|expiry|status|policy|scopes?|format|hash|version|arn|ref|host"
    r"|port|user(name)?|email|region|header|provider|enabled|required|field|label|hint|reset)$"
)
"""Names of settings and of data, such as `AUTH_URL`, `password_length` and `pageToken`."""
_PUBLIC_MEMBER = (
    r"(?i)(id|name|user|type|version|integrity|hash|pattern|ref|arn|description|title|format"
    r"|encoding|schema|comment|label|host|server|database|region|email|login|account|project"
    r"|provider|source|kind|scheme|method|mode|status|scope|role|profile|file|path|env)$"
)
"""The members of an object of credentials that hold none, such as its `user`."""
_LONGEST = 100


class Naming(Enum):
    """What a name says of its value, which is then known, suspected or neither."""

    SURE = "It is a known credential, however it is spelt, as after `password`."
    LIKELY = "It is suspected, however it is spelt, as within `credentials`."
    POSSIBLE = "It is suspected if it looks random, as after `token`."


def mentions_credential(name: str) -> bool:
    return re.search(_MENTION, _words(name)) is not None


@lru_cache(maxsize=4096)
def naming_of(name: str) -> Naming | None:
    words = _words(name[: _LONGEST + 1])
    if len(name) > _LONGEST or not re.search(_MENTION, words) or re.search(_SETTING_OR_DATA, words):
        return None
    is_sure = re.search(_SURE, words) or re.fullmatch(_SURE_VARIABLE, name)
    is_package_or_file = name.startswith("@") or re.search(r"/.*\.\w+$|^\./|node_modules", name)
    return Naming.SURE if is_sure and not is_package_or_file else Naming.POSSIBLE


def naming_of_member(owner: str, name: str) -> Naming | None:
    """Return what the name of an object says of one of its members.

    A plural such as `credentials` holds several, under names of any kind. An object under a
    singular such as `password` is more often its schema or its translations.
    """
    if re.search(_PUBLIC_MEMBER, name):
        return None
    is_group = naming_of(owner) is Naming.SURE and owner.lower().endswith("s")
    return Naming.LIKELY if is_group else Naming.POSSIBLE


def _words(name: str) -> str:
    """Write `X-ApiKey` as `x_api_key`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+", "_", name).lower().strip("_")
