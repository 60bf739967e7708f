"""YAML 1.2 to JSON values that know their lines.

Only the library's parser is used, so no tag can construct anything. An alias shares its node, and
what it would come to when written out is counted before anything is.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from mcpprobe.text import numbers, words
from mcpprobe.text.jsontext import Json

MOST_CHARACTERS = 1_000_000
MOST_REPEATED = 5_000_000
"""What all of a file's aliases may stand for, in characters."""
MOST_LEVELS = 100

_CHARACTERS_A_VALUE = 20
_STANDARD_TAG = "tag:yaml.org,2002:"
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_DECIMAL = re.compile(r"(?:\+|(-))?(?=\.?[0-9])0*([0-9]*)(\.[0-9]*)?([eE][-+]?[0-9]+)?")
_OTHER_BASE = re.compile(r"0o[0-7]{1,999}|0x[0-9a-fA-F]{1,999}")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")


class LineError(Exception):
    """Something is wrong at a line of a file."""

    def __init__(self, line: int, message: str, hint: str = "") -> None:
        super().__init__(message.strip())
        self.line, self.hint = line, hint


@dataclass
class YamlNode:
    line: int
    text: str = ""
    """A scalar as it was typed."""
    is_plain: bool = False
    """Whether a scalar's spelling decides its type."""
    items: "list[YamlNode] | None" = None
    members: "dict[str, YamlNode] | None" = None
    key_lines: dict[str, int] = field(default_factory=dict)
    size: int = _CHARACTERS_A_VALUE
    levels: int = 0

    @property
    def is_null(self) -> bool:
        return self.is_plain and _WORDS.get(self.text, ...) is None

    @property
    def children(self) -> "list[YamlNode]":
        return self.items or list((self.members or {}).values())

    def value(self) -> Json:
        if self.items is not None:
            return [each.value() for each in self.items]
        if self.members is not None:
            return {key: each.value() for key, each in self.members.items()}
        try:
            return _resolve(self.text) if self.is_plain else self.text
        except ValueError:
            message = f"{words.clip(self.text)} is not a number that can be sent as JSON."
            raise LineError(self.line, message, "If it is text, put it in quotes.") from None


def _resolve(text: str) -> Json:
    """By the core schema, which has no dates, and no `yes` or `NO`."""
    if found := _DECIMAL.fullmatch(text):
        sign, whole, fraction, exponent = found.groups("")
        spelling = sign + (whole or "0") + (".0" if fraction == "." else fraction) + exponent
        return numbers.read(spelling) if fraction or exponent else int(spelling)
    if _NOT_FINITE.fullmatch(text):
        raise ValueError(text)
    return int(text, 0) if _OTHER_BASE.fullmatch(text) else _WORDS.get(text, text)


def read_yaml(text: str) -> YamlNode:
    """The one document in the text. Raises LineError."""
    if len(text) > MOST_CHARACTERS:
        raise LineError(1, f"The file has over {MOST_CHARACTERS:,} characters.", "Split it.")
    try:
        documents = list(_Composer(YAML(typ="safe", pure=True).parse(text)).documents())
    except MarkedYAMLError as error:
        raise _syntax_error(error, text) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise LineError(line, f"YAML does not allow U+{error.character:04X}.") from None
    except (AssertionError, ValueError, OverflowError) as error:  # as for `%YAML 1.3`
        raise LineError(1, f"The file is not YAML 1.2: {error}.") from None
    first, *others = [each for each in documents if not each.is_null] or [YamlNode(1, "", True)]
    if others:
        hint = "Take out the --- above it: a file is one list of tests."
        raise LineError(others[0].line, "A second YAML document begins here.", hint)
    return first


def _syntax_error(error: MarkedYAMLError, text: str) -> LineError:
    index = error.problem_mark.line
    rows = text.split("\n")
    row, hint = "".join(rows[index : index + 1]), ""
    if re.match(r" *\t", row):
        hint = "Indent with spaces, not tabs."
    elif "\xa0" in "".join(rows[max(index - 1, 0) : index + 1]):
        hint = "There is a no-break space (U+00A0) here or on the line above. Use a plain one."
    elif re.search(r"[{\[].*\$\{", row):
        hint = 'Inside { } or [ ], write "${name}" in quotes.'
    elif error.context and error.context_mark and error.context_mark.line != index:
        hint = f"That was {error.context}, from line {error.context_mark.line + 1}."
    return LineError(index + 1, f"This is not YAML: {error.problem}.", hint)


class _Composer:
    def __init__(self, stream: Iterator[Any]) -> None:
        self._stream = stream
        self._anchors: dict[str, YamlNode] = {}
        self._repeated = 0

    def documents(self) -> Iterator[YamlNode]:
        for event in self._stream:
            if isinstance(event, events.DocumentStartEvent):
                yield self._node(next(self._stream), 0)

    def _node(self, event: Any, depth: int) -> YamlNode:
        line = event.start_mark.line + 1
        is_alias = isinstance(event, events.AliasEvent)
        node = self._aliased(event.anchor, line) if is_alias else YamlNode(line)
        if depth + node.levels > MOST_LEVELS:
            raise LineError(line, f"Values are nested over {MOST_LEVELS} levels deep.")
        if is_alias:
            return node
        if isinstance(event, events.ScalarEvent):
            node.text, node.is_plain = _paired(event.value), not event.style and not event.tag
        elif isinstance(event, events.SequenceStartEvent):
            node.items = list(self._children(depth))
        else:
            self._fill_mapping(node, self._children(depth))
        _check_tag(event.tag, node)
        node.size += len(node.text) + sum(map(len, node.key_lines))
        node.size += sum(each.size for each in node.children)
        node.levels = max((each.levels + 1 for each in node.children), default=0)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _children(self, depth: int) -> Iterator[YamlNode]:
        while not isinstance(event := next(self._stream), events.CollectionEndEvent):
            yield self._node(event, depth + 1)

    def _aliased(self, name: str, line: int) -> YamlNode:
        if (node := self._anchors.get(name)) is None:
            nearest = words.did_you_mean(name, self._anchors)
            raise LineError(line, f"No anchor &{name} is complete before this line. {nearest}")
        self._repeated += node.size
        if self._repeated > MOST_REPEATED:
            raise LineError(line, f"The aliases stand for over {MOST_REPEATED:,} characters.")
        return node

    def _fill_mapping(self, node: YamlNode, children: Iterator[YamlNode]) -> None:
        node.members = {}
        seen: dict[str, int] = {}
        for key, value in zip(children, children, strict=True):
            if key.items is not None or key.members is not None:
                raise LineError(key.line, "A key must be text.", "Put it in quotes.")
            if key.text in seen:
                message = f"The key {key.text} stands twice, first at line {seen[key.text]}."
                raise LineError(key.line, message)
            seen[key.text] = key.line
            if value.is_null:  # the parser puts an empty value where the next thing begins
                value = replace(value, line=key.line)
            if key.text == "<<" and key.is_plain:
                for base in value.items or [value]:
                    if base.members is None:
                        raise LineError(key.line, "<< takes a mapping, or a list of them.")
                    node.members = base.members | node.members
                    node.key_lines = base.key_lines | node.key_lines
            else:
                node.members[key.text], node.key_lines[key.text] = value, key.line


def _paired(text: str) -> str:
    """JSON, which is YAML too, escapes an emoji as two halves."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _check_tag(tag: str | None, node: YamlNode) -> None:
    kind = "seq" if node.items is not None else "map" if node.members is not None else "str"
    if tag not in (None, _STANDARD_TAG + kind):
        name = str(tag).replace(_STANDARD_TAG, "!!")
        hint = "Take it out. Text that begins with ! needs quotes."
        raise LineError(node.line, f"The tag {name} is not allowed.", hint)
