"""Reads YAML into nodes that know their line numbers and convert to JSON values.

PyYAML composes the nodes and constructs nothing, so no tag can run code. Scalars keep the text that
was typed, and are typed here by YAML 1.2's core schema, because PyYAML's own rules are those of
YAML 1.1. An alias shares its node, and its expanded size is counted before any value is built.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import yaml
from yaml.composer import Composer
from yaml.reader import ReaderError
from yaml.resolver import BaseResolver

from mcpprobe.text import numbers, words
from mcpprobe.text.jsontext import Json

MOST_CHARACTERS = 1_000_000
MOST_ALIASED_CHARACTERS = 5_000_000
"""All of a file's aliases together may expand to this many characters."""
MOST_LEVELS = 100

_CHARACTERS_PER_NODE = 20
_STANDARD_TAG = "tag:yaml.org,2002:"
_LITERALS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_DECIMAL = re.compile(r"(?:\+|(-))?(?=\.?[0-9])0*([0-9]*)(\.[0-9]*)?([eE][-+]?[0-9]+)?")
_OTHER_BASE = re.compile(r"0o[0-7]{1,999}|0x[0-9a-fA-F]{1,999}")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_HASH_WORD = re.compile(r"[ \t]+#\S.*")


class LineError(Exception):
    """A mistake in a test file, with the line at which it stands."""

    def __init__(self, line: int, message: str, hint: str = "") -> None:
        super().__init__(message.strip())
        self.line, self.hint = line, hint


@dataclass
class YamlNode:
    """A sequence if it has `items`, a mapping if it has `members`, and otherwise a scalar."""

    line: int
    text: str = ""
    """A scalar as it was typed."""
    is_plain: bool = False
    """Whether a scalar's spelling decides its type."""
    cut_off: str = ""
    """What follows a plain scalar that YAML takes for a comment, but may be text, as in ` #42`."""
    items: "list[YamlNode] | None" = None
    members: "dict[str, YamlNode] | None" = None
    key_lines: dict[str, int] = field(default_factory=dict)
    size: int = _CHARACTERS_PER_NODE
    """About how many characters the node would take with its aliases expanded."""
    levels: int = 0

    @property
    def is_null(self) -> bool:
        return self.is_plain and _LITERALS.get(self.text, ...) is None

    @property
    def children(self) -> "list[YamlNode]":
        return self.items or list((self.members or {}).values())

    def value(self) -> Json:
        if self.items is not None:
            return [each.value() for each in self.items]
        if self.members is not None:
            return {key: each.value() for key, each in self.members.items()}
        try:
            value = _resolve(self.text) if self.is_plain else self.text
        except ValueError:
            message = f"{words.clip(self.text)} is not a number that can be sent as JSON."
            raise LineError(self.line, message, "If it is text, put it in quotes.") from None
        if value is None or isinstance(value, str):
            self.require_whole()
        return value

    def require_whole(self) -> None:
        if self.cut_off:
            whole = (self.text + self.cut_off).strip().replace("'", "''")
            message = f"YAML takes {words.clip(self.cut_off.strip())} for a comment."
            hint = f"If it is text, write '{words.clip(whole)}'. If not, put a space after the #."
            raise LineError(self.line, message, hint)


def _resolve(text: str) -> Json:
    """Type a plain scalar by the core schema, in which dates, `yes` and `NO` are text."""
    if found := _DECIMAL.fullmatch(text):
        sign, whole, fraction, exponent = found.groups("")
        spelling = sign + (whole or "0") + (".0" if fraction == "." else fraction) + exponent
        return numbers.read(spelling) if fraction or exponent else int(spelling)
    if _NOT_FINITE.fullmatch(text):
        raise ValueError(text)
    return int(text, 0) if _OTHER_BASE.fullmatch(text) else _LITERALS.get(text, text)


def read_yaml(text: str) -> YamlNode:
    """Return the only document in the text that is not empty, or raise LineError."""
    if len(text) > MOST_CHARACTERS:
        raise LineError(1, f"The file has over {MOST_CHARACTERS:,} characters.", "Split it.")
    try:
        documents = _documents(text)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text) from None
    except ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise LineError(line, f"YAML does not allow U+{error.character:04X}.") from None
    except UnicodeError as error:  # A tag's %-escapes may spell bytes that are not UTF-8.
        raise LineError(1, f"The file is not YAML 1.2: {error}.") from None
    first, *others = [each for each in documents if not each.is_null] or [YamlNode(1, "", True)]
    if others:
        hint = "Take out the --- above it: a file is one list of tests."
        raise LineError(others[0].line, "A second YAML document begins here.", hint)
    return first


def _documents(text: str) -> list[YamlNode]:
    try:
        return _CheckedComposer(text, yaml.parse(text, yaml.CBaseLoader)).documents()
    except yaml.YAMLError:
        from mcpprobe.suites.yaml_migration import migrated_events

        with suppress(yaml.YAMLError):
            return _CheckedComposer(text, migrated_events(text)).documents()
        raise


def _syntax_error(error: yaml.MarkedYAMLError, text: str) -> LineError:
    rows = text.split("\n")
    # libyaml places the end of the text on a line of its own, which the file may not have.
    index = min(error.problem_mark.line if error.problem_mark else 0, len(rows) - 1)
    row, hint = rows[index], ""
    if re.match(r" *\t", row):
        hint = "Indent with spaces, not tabs."
    elif "\xa0" in "".join(rows[max(index - 1, 0) : index + 1]):
        hint = "There is a no-break space (U+00A0) here or on the line above. Use a plain one."
    elif re.match(r"[^{\[]*[{\[].*\$\{", row):
        hint = 'Inside { } or [ ], write "${name}" in quotes.'
    elif re.search(r"\\u[dD][89abAB]", row):
        hint = "In place of a pair of \\u escapes, write the character itself."
    elif error.context and error.context_mark and error.context_mark.line != index:
        hint = f"That was {error.context}, from line {error.context_mark.line + 1}."
    return LineError(index + 1, f"This is not YAML: {error.problem}.", hint)


class _CheckedComposer(Composer, BaseResolver):
    """PyYAML's composer, which checks and converts each node as it is made.

    The composer over libyaml is compiled, and cannot be stopped at a limit of ours.
    """

    def __init__(self, text: str, events: Iterator[yaml.Event]) -> None:
        Composer.__init__(self)
        BaseResolver.__init__(self)
        self._text, self._events, self._next_event = text, events, next(events)
        self._converted: dict[yaml.Node | None, YamlNode] = {}
        self._depth = self._aliased_characters = 0

    def check_event(self, *kinds: type[yaml.Event]) -> bool:
        return isinstance(self._next_event, kinds)

    def peek_event(self) -> yaml.Event:
        return self._next_event

    def get_event(self) -> yaml.Event:
        event, self._next_event = self._next_event, next(self._events, self._next_event)
        return event

    def documents(self) -> list[YamlNode]:
        return [self._converted[self.get_node()] for _ in iter(self.check_node, False)]

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        event: Any = self.peek_event()
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            self._check_alias(str(event.anchor), line)
            return super().compose_node(parent, index)
        _check_depth(self._depth, line)
        self._check_split_word(event, line)
        self.anchors.pop(event.anchor, None)  # YAML lets a name be reused, but PyYAML does not.
        self._depth += 1
        composed = super().compose_node(parent, index)
        self._depth -= 1
        self._converted[composed] = self._convert(composed, event.tag, line)
        return composed

    def _check_split_word(self, event: Any, line: int) -> None:
        """Refuse the two words that libyaml splits silently and YAML 1.2 does not: ?x and &a:b."""
        start = event.start_mark.index
        if getattr(event, "value", "") and self._text.endswith("?", 0, start):
            raise LineError(line, "Inside { } or [ ], text that begins with ? needs quotes.")
        endings = tuple(f"&{event.anchor}{each}" for each in ":?%@`")
        if event.anchor and self._text.startswith(endings, start):
            problem = "an anchor's name takes letters, digits, _ and -"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)

    def _check_alias(self, name: str, line: int) -> None:
        if (node := self._converted.get(self.anchors.get(name))) is None:
            complete = [key for key, each in self.anchors.items() if each in self._converted]
            nearest = words.did_you_mean(name, complete)
            raise LineError(line, f"No anchor &{name} is complete before this line. {nearest}")
        self._aliased_characters += node.size
        if self._aliased_characters > MOST_ALIASED_CHARACTERS:
            raise LineError(
                line, f"The aliases stand for over {MOST_ALIASED_CHARACTERS:,} characters."
            )
        _check_depth(self._depth + node.levels, line)

    def _convert(self, composed: yaml.Node, tag: str | None, line: int) -> YamlNode:
        node, converted = YamlNode(line), self._converted
        if isinstance(composed, yaml.ScalarNode):
            node.text, node.is_plain = composed.value, not composed.style and not tag
            if not composed.style and (
                rest := _HASH_WORD.match(self._text, composed.end_mark.index)
            ):
                node.cut_off = rest[0]
        elif isinstance(composed, yaml.SequenceNode):
            node.items = [converted[each] for each in composed.value]
        else:
            _fill_mapping(node, [(converted[key], converted[each]) for key, each in composed.value])
        _check_tag(tag, node)
        node.size += len(node.text) + sum(map(len, node.key_lines))
        node.size += sum(each.size for each in node.children)
        node.levels = max((each.levels + 1 for each in node.children), default=0)
        return node


def _fill_mapping(node: YamlNode, pairs: list[tuple[YamlNode, YamlNode]]) -> None:
    node.members = {}
    seen: dict[str, int] = {}
    for key, value in pairs:
        if key.items is not None or key.members is not None:
            raise LineError(key.line, "A key must be text.", "Put it in quotes.")
        if key.text in seen:
            message = f"The key {key.text} stands twice, first at line {seen[key.text]}."
            raise LineError(key.line, message)
        seen[key.text] = key.line
        if value.is_null:  # The parser may place an empty value where the next token begins.
            value = replace(value, line=key.line)
        if key.text == "<<" and key.is_plain:
            for base in value.items or [value]:
                if base.members is None:
                    raise LineError(key.line, "<< takes a mapping, or a list of them.")
                node.members = base.members | node.members
                node.key_lines = base.key_lines | node.key_lines
        else:
            node.members[key.text], node.key_lines[key.text] = value, key.line


def _check_depth(depth: int, line: int) -> None:
    if depth > MOST_LEVELS:
        raise LineError(line, f"Values are nested over {MOST_LEVELS} levels deep.")


def _check_tag(tag: str | None, node: YamlNode) -> None:
    kind = "seq" if node.items is not None else "map" if node.members is not None else "str"
    if tag not in (None, _STANDARD_TAG + kind):
        name = str(tag).replace(_STANDARD_TAG, "!!")
        hint = "Take it out. Text that begins with ! needs quotes."
        raise LineError(node.line, f"The tag {name} is not allowed.", hint)
