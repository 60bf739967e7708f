"""Finds the credentials in a text: by their shape, or by the name that they follow.

The time is linear. Each pattern starts at a literal, and either has a bound or consumes what it
has read, so that no later match reads it again.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from mcpprobe.secrets.masks import MASK
from mcpprobe.secrets.secret_names import STEMS, Strength, is_describing, strength_of
from mcpprobe.secrets.secret_shapes import ISSUED, is_placeholder, reads_as_words
from mcpprobe.secrets.spellings import Span

_ISSUED = re.compile(ISSUED, re.ASCII)
_SHAPES = {
    "PRIVATE KEY": r"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\+[rn])*+"
    r"((?:[A-Za-z0-9+/=]{16}|Proc-Type)(?:[\w+/=:,\s]|\\+[rn/]|-(?!-))*+)",
    "://": r"""://[^\s:/?#@"'\\]{0,200}+:(?!\d+/)([^\s/"\\]{1,300})@(?=[\w\[])""",
    "@tcp(": r":([^\s:/\"']{1,100})@tcp\(",
    "jdbc:oracle": r"jdbc:oracle:\w{1,9}:\w{1,99}/([^\s@\"]{1,100})@",
    "curl ": r"""(?<= )(?:-u ?|--user[ =])["']?[\w.@-]{1,99}+:([^\s"'\\]++)""",
    "IDENTIFIED ": r"IDENTIFIED (?:WITH \w{1,40}+ )?BY '([^'\n]{1,200}+)'",
    "identified ": r"identified (?:with \w{1,40}+ )?by '([^'\n]{1,200}+)'",
    "mysql": r"""mysql\w{0,9} [^\n]{0,120}?(?<= )-p["']?([^\s"'\\]++)""",
}
"""Each pattern, whose group is the credential, under a text without which it is not tried."""
_SCHEME = re.compile(r"(?:Bearer|bearer|Basic) ([\w.~+/-]{8,}+=*+)", re.ASCII)
_LEADING_SCHEME = re.compile(r"(?i:bearer|basic|token|bot|apikey) +")

_NAME_AND_SEPARATOR = re.compile(
    rf"""(?:{STEMS})[\w-]{{0,40}}+(?P<name_end>)(?:
        (?P<label>\\*+["']?,?\s{{1,40}}+\\*+["']?value\\*+["']?[ ]?[:=][ ]?
          | </\w{{3,4}}>\s{{0,40}}<(?:value|string)>)
      | (?P<quote>\\{{0,7}}+["']|&quot;)?(?:\]|\*\*|\x1b\[[\d;]{{1,20}}m)?[ \t]{{0,40}}+
        (?P<sign>:[ ]?(?:str|string)[ ]?=|[:?]=|=>|=(?![=~])|:(?!:|//)(?:\*\*(?=[ ]))?)
        (?:[ \t]|\x1b\[[\d;]{{1,20}}m){{0,40}}+
      | (?P<cdata>><!\[cdata\[)
      | (?P<tag>>)(?=[^<\n]{{1,500}}+</)
      | (?P<comma>["'],[ ]?)(?=["'])
      | (?P<space>[ ]{{1,40}}+\|[ ]|[ \t])(?![-<\[])
    )""",
    re.VERBOSE | re.ASCII,
)
_REVERSED_NAME = re.compile(r"[\w-]*/?", re.ASCII)
_QUOTED = re.compile(
    r"""(?:[bru]|SecretStr\(|Some\(|\[)?(?:
        (?P<escaped>\\{1,7}+["'])(?P<a>.*?)(?:(?<!\\)(?P=escaped)|$)
      | (?P<quote>"{3}|["'`])(?P<b>(?:\\.|(?<=\w)''|(?!(?P=quote))[^\n])*+)
      | &quot;(?P<d>(?:(?!&quot;).)*+)
      | \{(?P<c>[^{}\s"':]{1,200}+)\}(?=;)
    )""",
    re.VERBOSE | re.MULTILINE,
)
_OBJECT = re.compile(r"\{[^{}]*+")
_MEMBER = re.compile(r"""["'](\w{1,40}+)["']: ?(["'])((?:\\.|(?!\2).)*+)""")
_BLOCK = re.compile(r"[|>][+-]?\r?\n(?P<indent>[ \t]++)(?P<a>.*+(?:\n(?P=indent).*+)*+)")
_CDATA = re.compile(r"(?:(?!\]\]>).)*+")
_TOKEN = re.compile(r"[\w.~+/%!@#$^*-]++=*+")
_BARE = re.compile(
    r"""(?:[^\s"'`\\,;&]++|["'`](?=\w)|\\(?![nrt"'\\])|[,;&](?=\w)(?![\w ]{1,40}=))++"""
)
_REST_OF_LINE = re.compile(r"""(?:[^\r\n"'\\#<]++|(?<! )\#)*+""")
_MORE_WORDS = re.compile(r"""(?: [^\s=:"'\\#|&;(){}-][^\s=:"'\\(){}]{0,40}+){1,8}+(?=\r?$)""", re.M)
_CODE = re.compile(
    r"""[(\[{<!&*/-]*+(?:$|\s)|[(\[{]|<\w|\$[({A-Z_]|\$[a-z_]++(?!\w)|%[s(]|\.\.\.|\#\{
      | [!&*]?[A-Za-z_$][A-Za-z_$.?:]{0,99}+\d{0,3}(?:[(\[]|<[A-Za-z]{1,40}[>,\[<])
      | [A-Za-z_$][\w$]{0,40}+(?:\.[\w$]{1,40}+){1,9}+\(
      | (?:self|this|process|os|env|config|settings|options|opts|args|req|params|props)\??\.
      | [A-Za-z_]{1,40}+(?:\??\.[A-Za-z_]{1,40}+){1,9}+(?![\w@!\#-])
      | (?i:str|string|bytes|int|number|bool|boolean|any|object|unknown|undefined|nil|none|null
          |true|false|await|new|async|function|lambda|typeof|not|required|optional|missing
          |read|write|expected|secretstr|[a-z_]{0,30}(?:password|passwd|secret|token|key|credentials?)
        )(?![\w@!\#$-])""",
    re.VERBOSE,
)
_IDENTIFIER = re.compile(r"[A-Za-z_]+[.:?]?")
_NOT_LITERAL = re.compile(
    r"\s*$|\$\{|\$[A-Z_]+$|\{\{|\{\w*\}$|%s$|<[^>]*>$|\.\.\.$|\*+$|[,)}\];]+(\s|$|\.\w+\()|\s\+"
    r"|[~^<>=v ]*\d+\.\d+\.[\dx]+(-[a-z]+[.\d]*)?$|(include|omit|same-origin)$"
)
_DATA = re.compile(
    r"[\s(<]|://|^[./~^]|^sha\d+[-:]|\.[a-z]{1,5}$|^[\d.:TZ+-]+$|^v?\d+\.\d+\."
    r"|^(?:Ctrl|Control|Alt|Shift|Meta|Cmd)\+"
)
_ID = re.compile(
    r"[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-|^(?:\w+[_-])?[0-9a-fA-F]{7,}$|[/:]|^[a-z]+\d{0,3}_"
    r"|^0[0-9A-HJKMNP-TV-Z]{25}$"  # a ULID
)
_ETHEREUM_ADDRESS = re.compile(r"0x[0-9a-fA-F]{40}")
_SHUFFLED = re.compile(r"\d[A-Za-z]{1,9}+\d++[A-Za-z]{1,9}+\d")
_COOKIE_VALUE = re.compile(r"(?:^|=)([^\s;=]++=*+)(?=;|\s|$)")
_SHORTEST_RANDOM, _LONGEST_JUDGED = 8, 200
_SIGN_OF_A_PAIR = re.compile(r"[\s=:>,\\]")


def may_hold_credential(text: str) -> bool:
    """A quick test that rules out most short values."""
    return bool(_SIGN_OF_A_PAIR.search(text) or _ISSUED.search(text))


def looks_random(text: str) -> bool:
    """Whether it could not be an ordinary word, a number, a version or a path."""
    text = text[:_LONGEST_JUDGED]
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
    start = scheme.end() if (scheme := _LEADING_SCHEME.match(value)) else 0
    secret = value[start:]
    if strength is Strength.SURE:
        is_folder = name.lower().endswith(("pwd", "credentials")) and secret.startswith("/")
        is_secret = not is_folder and _is_literal(secret)
    else:
        is_id = (strength is Strength.WEAK and _ID.search(secret)) or _ETHEREUM_ADDRESS.fullmatch(
            secret
        )
        is_secret = not is_id and looks_random(secret) and _is_literal(secret)
    return [(start, len(value))] if is_secret else []


def _is_literal(value: str) -> bool:
    return not (MASK in value or _NOT_LITERAL.match(value) or is_placeholder(value))


def find_credentials(text: str) -> list[Span]:
    """Return the places of the credentials, in no order. They may overlap."""
    return [*_find_shapes(text), *_find_named(text)]


def _find_shapes(text: str) -> Iterator[Span]:
    for found in _ISSUED.finditer(text):
        before = text[max(0, found.start() - 3) : found.start()]
        starts_word = not re.search(r"[\w+/-]\Z", before) or re.search(
            r"\\\w\Z|%\w\w|\D/\Z", before
        )
        is_cursor = found[0].startswith("eyJ") and found[0].count(".") < 2
        if starts_word and not is_cursor and len(found[0]) >= 16 and looks_random(found[0][3:]):
            yield found.span()
    for found in _SCHEME.finditer(text):
        if looks_random(value := found[1].rstrip(".")):
            yield found.start(1), found.start(1) + len(value)
    for sign, pattern in _SHAPES.items():
        for found in re.finditer(pattern, text) if sign in text else ():
            if _is_literal(value := found[1].rstrip()):
                yield found.start(1), found.start(1) + len(value)


def _find_named(text: str) -> Iterator[Span]:
    lowered, at = text.encode("ascii", "replace").lower().decode(), 0
    while pair := _NAME_AND_SEPARATOR.search(lowered, at):
        at, name_end = pair.end(), pair.start("name_end")
        backwards = _REVERSED_NAME.match(text[max(0, name_end - 64) : name_end][::-1])
        name = backwards[0][::-1] if backwards else ""
        name = name.removeprefix("/") if name.startswith("/_") else name  # as in an `.npmrc`
        if not (strength := strength_of(name)):
            continue
        if (pair["space"] or pair["comma"]) and not name.startswith("--"):
            # Prose and lists also put a word after a name, so the value must look the part.
            if strength is not Strength.SURE:
                continue
            strength = Strength.AMBIGUOUS
        if strength is Strength.SURE and pair["quote"] and (owned := _OBJECT.match(text, at)):
            for member in _MEMBER.finditer(text, at, owned.end()):
                if not is_describing(member[1]) and looks_random(member[3]):
                    yield member.span(3)
        with suppress(LookupError):
            start, end = _value_span(text, pair, name, strength)
            spans = find_in_value(name, strength, text[start:end])
            yield from ((start + left, start + right) for left, right in spans)
            at = end if spans or strength is Strength.SURE or end - at > _LONGEST_JUDGED else at


def _value_span(text: str, pair: re.Match[str], name: str, strength: Strength) -> Span:
    """Raises LookupError if no literal follows the name."""
    at = pair.end()
    if pair["cdata"]:
        return at, _end(_CDATA, text, at)
    if pair["tag"] or (pair["label"] or "").endswith(">"):
        return at, _end(_REST_OF_LINE, text, at)
    if quoted := _QUOTED.match(text, at) or _BLOCK.match(text, at):
        return quoted.span(quoted.lastgroup or 0)
    if name.lower().endswith("cookie"):
        return at, _end(_REST_OF_LINE, text, at)
    start = scheme.end() if (scheme := _LEADING_SCHEME.match(text, at)) else at
    # After a quoted name, as in JSON, a value without quotes is a number or a variable.
    if pair["quote"] or _CODE.match(text, start):
        raise LookupError
    if strength is not Strength.SURE:
        return start, start + len(text[start : _end(_TOKEN, text, start)].rstrip("."))
    end = _end(_BARE, text, start)
    value = text[start:end].rstrip(")]}")
    is_word = _IDENTIFIER.fullmatch(value)
    before = text[max(0, pair.start() - 100) : pair.start()]
    if not pair["space"] and (more := _MORE_WORDS.match(text, end)):
        # A setting has its line to itself. A parameter's description is a sentence.
        starts_line = re.search(r"(?:\A|\n)[ \t]*[\w.-]*\Z", before)
        is_sentence = is_word and (value.istitle() or more[0].endswith("."))
        if starts_line and not is_sentence:
            return start, more.end()
    if is_word and _is_in_code_or_prose(text, pair, before, start + len(value)):
        raise LookupError
    return start, start + len(value)


def _is_in_code_or_prose(text: str, pair: re.Match[str], before: str, end: int) -> bool:
    """Whether a bare word after a name is a variable, a type or the start of a sentence."""
    after, is_tight = text[end : end + 2], pair[0].endswith("=") and " " not in pair[0]
    if is_tight:
        return after[:1] in (",", ")")
    is_declared = re.search(r"(?:const|let|var) \w*\Z|(?:self|this)\.\w*\Z", before)
    return bool(is_declared or re.match(r"[,;)]| [\w|=}?]", after))


def _end(pattern: re.Pattern[str], text: str, start: int) -> int:
    return found.end() if (found := pattern.match(text, start)) else start
