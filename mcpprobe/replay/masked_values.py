"""Finds the recorded values that a live one fits, where masks hide parts of them.

A mask stands for any text, but a value that is known exactly comes first. Within a run, equal
numbered masks are equal values, and different ones are different values. Plain masks tell nothing,
so two values that have them are never taken for the same.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from mcpprobe.secrets.masks import MASK, PLAIN_MASKS, mask_pattern
from mcpprobe.text.jsontext import Json, JsonPath, canonical

Item = TypeVar("Item")
MaskPattern = re.Pattern[str] | None
"""What finds the masks of a frame, or None if the frame was not masked."""


@dataclass(eq=False)
class RecordedValue(Generic[Item]):
    """A value, and an item for each time that it is known to have been recorded."""

    value: Json
    pattern: MaskPattern
    masks: frozenset[str]
    items: list[Item] = field(default_factory=list)


class _Anchor(NamedTuple):
    """How the text at a path must start and end, for a live value to fit a masked one.

    `{"name": "query", "url": "pg://ada:***@db7"}` has two anchors: `name` starts with `query`, and
    `url` starts with `pg://ada:` and ends with `@db7`. The value is filed under the one that the
    fewest others share, so that a live value is compared with a few recorded ones and not with all.
    """

    path: JsonPath
    start: str
    end: str


class ValueIndex(Generic[Item]):
    def __init__(self, entries: Iterable[tuple[Json, MaskPattern, Item]]) -> None:
        self.values: list[RecordedValue[Item]] = []
        self._by_text: dict[str, RecordedValue[Item]] = {}
        self._by_mask: dict[str, list[RecordedValue[Item]]] = defaultdict(list)
        self._by_template: dict[str, list[RecordedValue[Item]]] = defaultdict(list)
        self._templates_by_anchor: dict[_Anchor, list[str]] = defaultdict(list)
        self._anchor_lengths: dict[JsonPath, set[tuple[int, int]]] = defaultdict(set)
        for value, pattern, item in entries:
            self._add(value, pattern).items.append(item)
        self._file_under_rarest_anchors()

    def find(self, live: Json) -> list[RecordedValue[Item]]:
        text = canonical(live)
        if exact := self._by_text.get(text):
            return [exact]
        sent_back = set(mask_pattern(text).findall(text)) - {MASK}
        if sent_back and (holders := self._holders_of(sent_back, live)):
            return holders
        fitting: list[RecordedValue[Item]] = []
        for anchor in self._anchors_in(live):
            for template in self._templates_by_anchor.get(anchor, ()):
                if _fits((alike := self._by_template[template])[0].value, live, alike[0].pattern):
                    fitting += alike
        if runs := _runs_of(sent_back):
            return [each for each in fitting if not runs & _runs_of(each.masks)]
        return fitting

    def _add(self, value: Json, pattern: MaskPattern) -> RecordedValue[Item]:
        text = canonical(value)
        masks = frozenset(pattern.findall(text) if pattern else ())
        recorded: RecordedValue[Item] = RecordedValue(value, pattern, masks)
        if MASK not in masks:
            if text in self._by_text:
                return self._by_text[text]
            self._by_text[text] = recorded
        self.values.append(recorded)
        if pattern and masks:
            self._by_template[repr((pattern.pattern, pattern.split(text)))].append(recorded)
            for mask in masks:
                self._by_mask[mask].append(recorded)
        return recorded

    def _file_under_rarest_anchors(self) -> None:
        anchors = {
            template: [_ROOT_ANCHOR, *_anchors_of(first.value, first.pattern)]
            for template, (first, *_) in self._by_template.items()
        }
        counts = Counter(anchor for each in anchors.values() for anchor in each)
        for template, choices in anchors.items():
            rarest = min(choices, key=counts.__getitem__)
            self._templates_by_anchor[rarest].append(template)
            self._anchor_lengths[rarest.path].add((len(rarest.start), len(rarest.end)))

    def _anchors_in(self, live: Json) -> Iterable[_Anchor]:
        anchors = [
            _Anchor(path, text[:start], text[len(text) - end :])
            for path, text in _scalars(live)
            for start, end in sorted(self._anchor_lengths.get(path, ()))
        ]
        return dict.fromkeys([_ROOT_ANCHOR, *anchors])

    def _holders_of(self, masks: set[str], live: Json) -> list[RecordedValue[Item]]:
        """Return the values that fit, and have these very masks in the same places."""
        candidates = min((self._by_mask.get(mask, []) for mask in masks), key=len)
        return [
            each
            for each in candidates
            if masks <= each.masks and _fits(each.value, live, each.pattern, masks)
        ]


_ROOT_ANCHOR = _Anchor((), "", "")
"""Every value has it, even one that is all masks."""


def _runs_of(masks: Iterable[str]) -> set[str]:
    return {mask.partition("-")[0] for mask in masks}


def _scalars(value: Json, path: JsonPath = ()) -> Iterator[tuple[JsonPath, str]]:
    if isinstance(value, dict | list):
        for step, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _scalars(member, (*path, step))
    else:
        yield path, value if isinstance(value, str) else canonical(value)


def _anchors_of(value: Json, pattern: MaskPattern) -> Iterator[_Anchor]:
    for path, text in _scalars(value):
        start, *rest = _split(text, pattern)
        is_path_known = all(len(_split(str(step), pattern)) == 1 for step in path)
        if is_path_known and (start or any(rest)):
            yield _Anchor(path, start, rest[-1] if rest else "")


def _split(text: str, pattern: MaskPattern, literal: Collection[str] = ()) -> list[str]:
    """Return the pieces around the masks. Those in `literal` stay in the text."""
    pieces, position = [], 0
    for mask in pattern.finditer(text) if pattern else ():
        if mask[0] not in literal:
            pieces.append(text[position : mask.start()])
            position = mask.end()
    return [*pieces, text[position:]]


def _fits(recorded: Json, live: Json, pattern: MaskPattern, literal: Collection[str] = ()) -> bool:
    def fits(one: Json, other: Json) -> bool:
        return _fits(one, other, pattern, literal)

    if isinstance(recorded, dict) and isinstance(live, dict):
        # A key can be masked too, so each member with no namesake must fit one of the others.
        unpaired = [[key, live[key]] for key in live if key not in recorded]
        for key in recorded:
            if key not in live:
                partner = next((e for e in unpaired if fits([key, recorded[key]], e)), None)
                if partner is None:
                    return False
                unpaired.remove(partner)
            elif not fits(recorded[key], live[key]):
                return False
        return not unpaired
    if isinstance(recorded, list) and isinstance(live, list):
        return len(recorded) == len(live) and all(map(fits, recorded, live))
    if isinstance(recorded, str) and isinstance(live, str):
        return _has_pieces(live, _split(recorded, pattern, literal))
    if isinstance(recorded, str) and type(live) is int:  # A given credential may be a number.
        return _split(recorded, pattern, literal) == ["", ""]
    # Files before format 2 could have a plain mask in place of a value of any type.
    is_plain_mask = recorded == MASK and pattern is PLAIN_MASKS
    return is_plain_mask or canonical(recorded) == canonical(live)


def _has_pieces(text: str, pieces: list[str]) -> bool:
    """Tell whether the text is these pieces, with at least one character between each two."""
    if len(pieces) == 1:
        return text == pieces[0]
    first, *middle, last = pieces
    position = len(first)
    for piece in middle:
        if (found := text.find(piece, position + 1)) < 0:
            return False
        position = found + len(piece)
    return text.startswith(first) and text.endswith(last) and position < len(text) - len(last)
