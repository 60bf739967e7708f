"""Finds the credentials that follow a name in a text that is not JSON.

It finds a name with its separator, then where the value ends, and asks `values` for the verdict.
"""

import re
from collections.abc import Iterator

from mcpprobe.secrets.names import STEMS, Naming, naming_of, naming_of_member
from mcpprobe.secrets.shapes import LONGEST_JUDGED, Finding, looks_random
from mcpprobe.secrets.spellings import Span
from mcpprobe.secrets.values import LEADING_SCHEME, find_in_value

_STEM = re.compile(STEMS.encode())
"""A part that every name of a credential has, such as `pass`, in lower case."""

_WINDOW, _LONGEST_STEM = 2**16, max(map(len, STEMS.split("|")))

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
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)
"""The end of a name, and all that stands between it and its value.

    label   key="password" value=      <key>password</key><string>
    sign    password=    password: str =    **password:**    "password":  (which sets `quote`)
    cdata   <password><![CDATA[
    tag     <password>
    comma   "--password",
    space   --password    | password |
"""

_REVERSED_NAME = re.compile(r"[\w-]*/?", re.ASCII)
"""A whole name, read backwards from its end, since `DB_PASSWORD` is found by its `pass`."""

_QUOTED = re.compile(
    r"""(?:[bru]|SecretStr\(|Some\(|\[)?(?:
        (?P<escaped>\\{1,7}+["'])(?P<in_escaped>.*?)(?:(?<!\\)(?P=escaped)|$)
      | (?P<quote>"{3}|["'`])(?P<in_quotes>(?:\\.|(?<=\w)''|(?!(?P=quote))[^\n])*+)
      | &quot;(?P<in_html>(?:(?!&quot;).)*+)
      | \{(?P<in_braces>[^{}\s"':]{1,200}+)\}(?=;)
    )""",
    re.VERBOSE | re.MULTILINE,
)
"""A value in quotes, which is the last group that matches.

Examples are `"x"`, `b'x'`, `SecretStr('x')`, `&quot;x&quot;`, ODBC's `{x};` and escaped quotes.
"""

_OBJECT = re.compile(r"\{[^{}]*+")
"""An object as far as its next brace, as in `{'db': 'x'`."""

_MEMBER = re.compile(r"""["'](\w{1,40}+)["']: ?(["'])((?:\\.|(?!\2).)*+)""")
"""A member of an object whose value is a string, as in `'db': 'x'`."""

_LIST = re.compile(r"""\[(?:\s*+(["'])[^"'\n]*+\1\s*+,?)++""")
"""A list of strings, as in `['x', 'y'`."""

_BELOW = re.compile(r"""(?:\r?\n[ \t]++(?:- )?["']?[^\s:"'(]++["']?(?=\r?$))++""", re.M)
"""Indented lines that each hold one word, as a value or a list of YAML does."""

_ITEM = re.compile(r"""(?<=["'])[^\s"',][^"'\n]*(?=["'])|(?<=\s)[^\s"',-][^\s"']*""")

_BLOCK = re.compile(r"[|>][+-]?\r?\n(?P<indent>[ \t]++)(?P<lines>.*+(?:\n(?P=indent).*+)*+)")
"""A block of YAML: `|` or `>`, and the indented lines below it."""

_CDATA = re.compile(r"(?:(?!\]\]>).)*+")
"""The text before `]]>`."""

_ASSIGNMENT = re.compile(r"(?:\A|\n|\\n)[ \t]*(?:export )?[A-Z][A-Z\d_]*=\Z")
"""The start of a line of a `.env` file or a shell script, as far as its value."""

_LINE = re.compile(r"(?:[^\r\n\\]++|\\(?![rn]))*+")
"""The text up to a line's end, even if that is escaped."""

_SCHEME = re.compile(LEADING_SCHEME)

_BARE = re.compile(
    r"""(?:[^\s"'`\\,;&]++|["'`](?=\w)|\\(?![nrt"'\\])|[,;&](?=\w)(?![\w ]{1,40}=))++"""
)
"""A password without quotes. It keeps the `;` of `a;b`, but ends before that of `a;User=ada`."""

_REST_OF_LINE = re.compile(r"""(?:[^\r\n"'\\#<]++|(?<! )\#)*+""")
"""The text up to a line's end, a quote, a tag or a comment, such as `a=1; b=2`."""

_MORE_WORDS = re.compile(r"""(?: [^\s=:"'\\#|&;(){}-][^\s=:"'\\(){}]{0,40}+){1,8}+(?=\r?$)""", re.M)
"""The words that end a line, such as ` horse` in `password: correct horse`."""

_CODE = re.compile(
    r"""[(\[{<!&*/-]*+(?:$|\s)|[(\[{]|<\w|\$[({A-Z_]|\$[a-z_]++(?!\w)|%[s(]|\.\.\.|\#\{
      | [!&*]?[A-Za-z_$][A-Za-z_$.?:]{0,99}+\d{0,3}(?:[(\[]|<[A-Za-z]{1,40}[>,\[<])
      | [A-Za-z_$][\w$]{0,40}+(?:\.[\w$]{1,40}+){1,9}+\(
      | ![01](?=[,;})]) | [\w.]{0,60}(?:Private|Public)Key\b
      | (?:self|this|process|os|env|config|settings|options|opts|args|req|params|props)\??\.
      | [A-Za-z_]{1,40}+(?:\??\.[A-Za-z_]{1,40}+){1,9}+(?![\w@!\#-])
      | (?i:str|string|bytes|int|number|bool|boolean|any|object|unknown|undefined|nil|none|null
          |true|false|await|new|async|function|lambda|typeof|not|required|optional|missing
          |read|write|expected|secretstr|[a-z_]{0,30}(?:password|passwd|secret|token|key|credentials?)
        )(?![\w@!\#$-])""",
    re.VERBOSE,
)
"""The start of an expression or a type, where a value could have stood.

Line by line, examples are `${KEY}`, `getKey(`, `a1.b2(`, `!0` and `Ed25519PrivateKey`, `self.`,
`user.name`, and `string` or `None`.
"""

_IDENTIFIER = re.compile(r"[A-Za-z_]+[.:?]?")
"""A word that could be a variable or start a sentence, such as `given` or `The`."""


def find_named(text: str, may_be_code: bool) -> Iterator[Finding]:
    at = 0
    for stem in _places_of_stems(text):
        if stem < at or not (pair := _NAME_AND_SEPARATOR.match(text, stem)):
            continue
        at, name = pair.end(), _name_ending_at(text, pair.start("name_end"))
        if not (naming := _naming_of_pair(pair, name)):
            continue
        if naming is Naming.SURE and pair["quote"]:
            yield from _find_in_object(text, at, name)
        if naming is Naming.SURE and pair["sign"] and (items := _items(text, pair, name)):
            for item in _ITEM.finditer(text, at, (at := items.end())):
                if find_in_value(name, naming, item[0]):
                    yield Finding(*item.span(), is_known=False)  # It may be a list of names.
            continue
        if not (value := _value_span(text, pair, name, may_be_code)):
            continue
        start, end = value
        found = find_in_value(name, naming, text[start:end])
        yield from (Finding(start + left, start + right, known) for left, right, known in found)
        # A value that was let through may hold a pair of its own, as in `auth="password=x"`, so
        # the search goes on inside it. A long one is skipped, or the time would be quadratic.
        if (found and naming is Naming.SURE) or end - at > LONGEST_JUDGED:
            at = end


def _places_of_stems(text: str) -> Iterator[int]:
    """Yield the offset of each stem. The text is lower-cased in windows, to bound memory."""
    for start in range(0, len(text), _WINDOW):
        # Each character becomes one byte, so that a place in the window is a place in the text.
        window = text[start : start + _WINDOW + _LONGEST_STEM].encode("ascii", "replace").lower()
        yield from (start + stem.start() for stem in _STEM.finditer(window))


def _name_ending_at(text: str, end: int) -> str:
    backwards = _REVERSED_NAME.match(text[max(0, end - 64) : end][::-1])
    name = backwards[0][::-1] if backwards else ""
    return name.removeprefix("/") if name.startswith("/_") else name  # as in an `.npmrc`


def _naming_of_pair(pair: re.Match[str], name: str) -> Naming | None:
    naming = naming_of(name)
    if (pair["space"] or pair["comma"]) and not name.startswith("--"):
        # Prose and lists also put a word after a name, so the value must look the part.
        return Naming.POSSIBLE if naming is Naming.SURE else None
    return naming


def _items(text: str, pair: re.Match[str], name: str) -> re.Match[str] | None:
    """Match the list after the name, or the lines below a name that has its line to itself."""
    start = pair.start("name_end") - len(name)
    is_alone = re.search(r"(?:\A|\n)[ \t]*\Z", text[max(0, start - 100) : start])
    return _LIST.match(text, pair.end()) or (_BELOW.match(text, pair.end()) if is_alone else None)


def _find_in_object(text: str, start: int, owner: str) -> Iterator[Finding]:
    """Find the credentials among the members, if an object starts here."""
    for member in _MEMBER.finditer(text, start, _end(_OBJECT, text, start)):
        if naming := naming_of_member(owner, member[1]):
            for left, right, is_known in find_in_value(member[1], naming, member[3]):
                yield Finding(member.start(3) + left, member.start(3) + right, is_known)


def _value_span(text: str, pair: re.Match[str], name: str, may_be_code: bool) -> Span | None:
    """Return the place of the value after a name, or None if code or prose follows it.

    A value ends at its closing tag or quote, or at the end of the line in a `.env` file or a
    cookie.
    """
    at = pair.end()
    before = text[max(0, pair.start() - 100) : pair.start()]
    if pair["cdata"]:
        return at, _end(_CDATA, text, at)
    if pair["tag"] or (pair["label"] or "").endswith(">"):
        return at, _end(_REST_OF_LINE, text, at)
    if quoted := _QUOTED.match(text, at) or _BLOCK.match(text, at):
        return quoted.span(quoted.lastgroup or 0)
    if may_be_code and _ASSIGNMENT.search(before + pair[0]) and not text.startswith("$(", at):
        return at, at + len(text[at : _end(_LINE, text, at)].rstrip())
    if name.lower().endswith("cookie"):
        cookies = text[at : _end(_REST_OF_LINE, text, at)].removesuffix(";")
        is_code = pair[0].endswith(" = ") and "=" not in cookies and _CODE.match(text, at)
        return None if is_code else (at, at + len(cookies))
    return _bare_value_span(text, pair, name, before, may_be_code)


def _bare_value_span(
    text: str, pair: re.Match[str], name: str, before: str, may_be_code: bool
) -> Span | None:
    """Find the end of a value that has no quotes. It may be a variable or a sentence instead."""
    start = scheme.end() if (scheme := _SCHEME.match(text, pair.end())) else pair.end()
    end = _end(_BARE, text, start)
    if not may_be_code:
        return start, end
    if _CODE.match(text, start):
        return None
    value = text[start:end].rstrip(")]}")
    if naming_of(name) is not Naming.SURE or (pair["space"] and not name.startswith("--")):
        return start, start + len(value.rstrip("."))
    if pair["quote"]:
        # After a quoted name, as in JSON, a value without quotes is mostly a number or a variable.
        return (start, start + len(value)) if looks_random(value) else None
    is_word = _IDENTIFIER.fullmatch(value)
    if not pair["space"] and (more := _MORE_WORDS.match(text, end)):
        # A setting has its line to itself. A parameter's description is a sentence.
        starts_line = re.search(r"(?:\A|\n)[ \t]*[\w.-]*\Z", before)
        is_sentence = is_word and (value.istitle() or more[0].endswith("."))
        if starts_line and not is_sentence:
            return start, more.end()
    if is_word and _is_in_code_or_prose(text, pair, before, start + len(value)):
        return None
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
