"""What a value's own spelling tells: that it is a credential, that it is words, or neither."""

import re

ISSUED = (
    # One group of prefixes that each start with a plain letter lets `re` skip to those letters.
    r"(?:sk[-_]|pk[-_]|rk[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|npm_|pypi-|whsec_"
    r"|shpat_|AKIA|ASIA|AIza|GOCSPX-|ya29\.|SG\.|eyJ)"
    r"(?:(?<=eyJ)[\w-]{8,}+(?:\.[\w-]*+){0,4}+|[\w-]{8,}+(?:\.[\w-]{20,}+)?)"
)
"""A key with the prefix that a known service gives it, or JSON in base64, as a JWT is."""

OPAQUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])(?=.*[A-Za-z0-9]{12})[\w+-]{16,}={0,2}")
_SPOKEN = re.compile(r"(?!.*[^aeiouy]{5})(?=.*[aeiouy])[a-z]{3,14}", re.IGNORECASE)
_PLACEHOLDER = re.compile(
    r"[01]|true|false|on|off|yes|no|none|null|mcpprobe"
    r"|your[_-][a-z_-]+|<[\w -]+>|\$?\{(\w+:)?[\w.-]+\}"
    # A password may start with $, so only what is plainly a variable's name counts.
    r"|(?-i:\$[A-Z]+(_[A-Z0-9]+)+|\$[A-Z]*(TOKEN|KEY|SECRET|PASSWORD)|%[A-Z_]{3,}%)",
    re.IGNORECASE,
)
_SHORT_WORDS = {"As", "At", "By", "Db", "Id", "ID", "In", "Of", "On", "Or", "To"}


def is_placeholder(text: str) -> bool:
    return _PLACEHOLDER.fullmatch(text) is not None


def is_issued(text: str) -> bool:
    """Whether it has the prefix and the shape that a known service gives its keys."""
    return bool(re.fullmatch(ISSUED, text))


def is_token(text: str) -> bool:
    return is_issued(text) or bool(OPAQUE.fullmatch(text) and not reads_as_words(text))


def reads_as_words(text: str) -> bool:
    """True of `SalesReports2024` and `eu-west-1`, but not of what was drawn at random."""
    parts = re.split(r"[\s_.,:/@=-]", text)
    mixed = [part for part in parts if not (part.isalpha() or part.isdigit() or not part)]
    return len(mixed) <= 2 and all(map(_is_name, parts))


def _is_name(part: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|.", part)
    odd = [word for word in words if not (_SPOKEN.fullmatch(word) or word in _SHORT_WORDS)]
    is_code = len(part) <= 4 or (len(words) == 2 and words[1].isdigit())  # as in gpt-4o or ipv6
    is_short = all(re.fullmatch(r"\w{1,4}|\d{5,8}", word) for word in odd)
    return is_short and len(odd) <= (3 if is_code else 1)
