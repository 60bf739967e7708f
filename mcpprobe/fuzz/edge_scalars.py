"""The texts and numbers that code often fails to handle. Not all of them fit their schema.

Invariant: no text names a real host, a path outside the working directory or a command. So a
text in `default` or `examples` is never used, and addresses are those that cannot resolve.
"""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from random import Random

from mcpprobe.fuzz.addresses import BY_KIND, HOST, HOSTS, URLS, address_kind, is_named
from mcpprobe.schema.generator import BOUNDS, is_number, numbers_near_bounds, stated_count
from mcpprobe.schema.pattern_texts import texts_like
from mcpprobe.text.jsontext import Json, JsonObject, as_text

_PLAIN = "abc"
_LONGEST = 100_000
_TEXTS = (
    _PLAIN, "", "O'Abc", "é", " ", "a(", "0", "Abc abc", "日本語", "😀", 'a"b', "[a", "+a", "a\\",
    "a\nb", "日本語" * 400, "a,,b", "a=b=c", "a  b", "a\tb", "q", " abc ", "ABC", "-1", "1.5", "42",
    "a%", "%s", "{a}", "{", "a,b", "ab:c", "a=b", "a.invalid/b", "a-b_c", "a?", "a*", "#", "@",
    "ß\u0130", "e\u0301", "\u00b2", "a\x00b", "null", "NaN", "2024-02-29", "constructor",
    "a" * 300, "a" * 5000, "é" * 200, "a" + "😀" * 3000, "ab:c:d", "a,b,c", ",,", "a--b", "a-b-c",
    "a__b", "a\n\nb", "a.invalid//b/", "a@@b",
)  # fmt: skip
_LETTERS = "abqzAZ019  _'\"([+%{,é日😀"
_DATES = (
    "2025-01-15", "2024-02-29", "2025-12-31", "2025-01-31", "1970-01-01", "0001-01-01",
    "9999-12-31",
)  # fmt: skip
_TIMES = ("12:00:00Z", "00:00:00Z", "23:59:59.999Z", "12:00:00+05:30")
_UUID = "123e4567-e89b-42d3-a456-426614174000"
_FORMATS = {
    "date": _DATES,
    "time": _TIMES,
    "date-time": (
        *(f"{_DATES[0]}T{time}" for time in _TIMES),
        *(f"{date}T{_TIMES[0]}" for date in _DATES),
    ),
    "duration": ("PT1S", "PT0S", "P1D", "P1Y2M", "P1W"),
    "ipv4": ("192.0.2.1", "192.0.2.0", "203.0.113.255"),
    "ipv6": ("2001:db8::1", "2001:db8::"),
    "regex": (_PLAIN, "", "(a)?", "[é]", "a{0}"),
    "json-pointer": ("",),  # Any other pointer looks like an absolute path.
    "relative-json-pointer": ("0", "1/a", "0#"),
    **dict.fromkeys(("email", "idn-email"), BY_KIND["email"]),
    **dict.fromkeys(("hostname", "idn-hostname"), HOSTS),
    **dict.fromkeys(("uuid", "uuid4", "guid"), (_UUID, _UUID.upper())),
    **dict.fromkeys(("uri", "url", "iri", "uri-reference", "iri-reference", "uri-template"), URLS),
    **dict.fromkeys(("byte", "base64", "base64url"), ("YWJj", "", "gICA", "AAAA")),
}
_NAMES_A_COMMAND = r"command|cmd|shell|program|executable"
_COMMANDS = ("no_such_command", "", "no_such_command é")
# A parameter that is taken for an address still gets awkward texts, where they name no host.
_ADDRESS_ENDINGS = tuple(f"{HOST}/abc?{text}" for text in _TEXTS if not re.search(r"[/@\\]", text))
_FILE_SUFFIX = re.compile(r"\.(json|txt|csv|ya?ml|toml|xml|html|log|pdf|png|jpe?g|js|ts)$")
_RESERVED_HOST = re.compile(rf"(?i)(\w+://|[\w.+']+@)?[\w.-]*{re.escape(HOST)}(:\d+)?(?![\w.-])/?")
_MAY_NAME_SOMETHING_REAL = re.compile(
    r"(?i)^\s*([/\\~]|[a-z]:)|\.\.|://|[`$;|&<>]|localhost|::|\w\.[a-z]{2}|\d+(\.\d+){3}"
)
# No number is near 2**31. A tool that allocates so many items would fill the memory, whereas a
# larger number makes it fail at once.
_INTEGERS = (
    0, -1, 2, 3, 10, 100, 2**63, 4, 5, 7, 13, 256, 1000, -100, 65536, 2**53 - 1, 1 - 2**53,
    2**63 - 1, -(2**63) - 1,
)  # fmt: skip
_FRACTIONS = (0.5, -0.5, 0.1, 1e-9, 1e308, -1e308, 5e-324)


def edge_texts(leaf: JsonObject, name: str) -> Iterator[str]:
    """Yield the texts to try for a parameter of this name, starting with the plainest."""
    if fixed := _fixed_texts(leaf, name):
        yield from fixed
        if "pattern" not in leaf:
            return
    least = stated_count(leaf, "minLength")
    most = leaf["maxLength"] if is_number(leaf.get("maxLength")) else math.inf
    lengths = [least, *([int(most), int(most) - 1] if 0 < most <= _LONGEST else [])]
    if pattern := as_text(leaf.get("pattern")):
        yield from (each[0] for each in (URLS, _FORMATS["email"], HOSTS) if ":" in pattern)
        if not (is_named(name, _NAMES_A_COMMAND) or _is_address(leaf, name)):
            for length in (*lengths, least + 8):
                yield from filter(_is_harmless, islice(texts_like(pattern, length), 0, 60, 3))
    if not fixed:
        yield _PLAIN.ljust(least, "a")[: max(int(min(most, _LONGEST)), 0)]
        yield from ("a" * length for length in lengths)
        yield from (text.ljust(least, "a") for text in _TEXTS)
        yield from (letter * length for letter in " é" for length in lengths)
    if pattern and not _is_address(leaf, name):
        yield from (texts[0] for texts in _FORMATS.values())


def random_text(leaf: JsonObject, name: str, random: Random) -> str | None:
    """Return a random text, or None if the text must have a certain form."""
    if "pattern" in leaf or _fixed_texts(leaf, name):
        return None
    least = stated_count(leaf, "minLength")
    return "".join(random.choices(_LETTERS, k=least + random.randrange(12)))


def _is_harmless(text: str) -> bool:
    return not _MAY_NAME_SOMETHING_REAL.search(_RESERVED_HOST.sub("a", _FILE_SUFFIX.sub("", text)))


def _is_address(leaf: JsonObject, name: str) -> bool:
    return address_kind(name, leaf) is not None or HOST in "".join(_fixed_texts(leaf, name)[:1])


def _fixed_texts(leaf: JsonObject, name: str) -> tuple[str, ...]:
    """Return the texts for a format, a command or an address, or none for other parameters.

    Even "0" is an address and "[" a program, so such parameters get no free text.
    """
    stated = as_text(leaf.get("format")) or as_text(leaf.get("contentEncoding"))
    if stated in _FORMATS:
        return _FORMATS[stated]
    if is_named(name, _NAMES_A_COMMAND):
        return _COMMANDS
    kind = address_kind(name, leaf)
    return (*BY_KIND[kind], "", HOST, *_ADDRESS_ENDINGS) if kind else ()


def edge_numbers(leaf: JsonObject, *, is_whole: bool) -> Iterator[Json]:
    bounds = _bounds(leaf)
    near = list(numbers_near_bounds(leaf, 0, is_whole=is_whole))
    yield from (1, 0, *bounds)
    if not is_whole:
        for word, inward in (("exclusiveMinimum", math.inf), ("exclusiveMaximum", -math.inf)):
            if leaf.get(word) in bounds and abs(leaf[word]) < 1e308:
                yield math.nextafter(leaf[word], inward)
    yield from (-1, *near, *_INTEGERS)
    if is_number(leaf.get("default")):
        yield leaf["default"]
    if not is_whole:
        yield from _FRACTIONS
    with suppress(ArithmeticError, ValueError):
        if len(bounds) == 2 and abs(bounds[1] - bounds[0]) <= 32:
            yield from range(int(min(bounds)), int(max(bounds)))


def random_number(leaf: JsonObject, random: Random, *, is_whole: bool) -> float:
    reach = random.choice((10, 100, 10_000))
    usual = [float(each) for each in _bounds(leaf) if abs(each) < 10**6]
    low, high = usual if len(usual) == 2 else (sum(usual) - reach, sum(usual) + reach)
    number = random.uniform(low, high)
    return round(number) if is_whole or random.random() < 0.5 else round(number, 3)


def _bounds(leaf: JsonObject) -> list[Json]:
    return [leaf[word] for word in BOUNDS if is_number(leaf.get(word))]
