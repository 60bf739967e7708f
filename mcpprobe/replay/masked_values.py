"""Finds the recorded values that a live one fits, where masks hide parts of them.

The mask of a known credential stands for any text, and that of a suspected one only for its own
value. A value that is recorded exactly comes first. Within a run, equal numbered masks are equal
values, and different ones are different values. Plain masks tell nothing, so two values that have
them are never taken for the same.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from mcpprobe.secrets import scanner
from mcpprobe.secrets.masks import MASK, PLAIN_MASKS, NumberedMask, digest_of, mask_pattern
from mcpprobe.text.jsontext import Json, JsonPath, canonical

Item = TypeVar("Item")
MaskPattern = re.Pattern[str] | None
"""The pattern that finds a frame's masks, or None if the frame was not masked."""


@dataclass(eq=False)
class RecordedValue(Generic[Item]):
    """A recorded value, such as a request. `items` has one entry, such as an exchange, per use."""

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
    tag: str = ""
    digest: str = ""
    """The digest of the text between `start` and `end`, if that is one suspected value."""


class ValueIndex(Generic[Item]):
    def __init__(self, entries: Iterable[tuple[Json, MaskPattern, Item]]) -> None:
        self.values: list[RecordedValue[Item]] = []
        self._by_text: dict[str, RecordedValue[Item]] = {}
        self._by_mask: dict[str, list[RecordedValue[Item]]] = defaultdict(list)
        self._by_template: dict[str, list[RecordedValue[Item]]] = defaultdict(list)
        self._templates_by_anchor: dict[_Anchor, list[str]] = defaultdict(list)
        self._anchor_lengths: dict[JsonPath, set[tuple[int, int, str]]] = defaultdict(set)
        for value, pattern, item in entries:
            self._add(value, pattern).items.append(item)
        self._file_under_rarest_anchors()

    def find(self, live: Json) -> list[RecordedValue[Item]]:
        text = canonical(live)
        if exact := self._by_text.get(text):
            return [exact]
        sent_back = _identities(mask_pattern(text), text) - {MASK}
        if sent_back and (holders := self._holders_of(sent_back, live)):
            return holders
        fitting: list[RecordedValue[Item]] = []
        for anchor in self._anchors_in(live):
            for template in self._templates_by_anchor.get(anchor, ()):
                if _fits((alike := self._by_template[template])[0].value, live, alike[0].pattern):
                    fitting += alike
        return fitting

    def _add(self, value: Json, pattern: MaskPattern) -> RecordedValue[Item]:
        text = canonical(value)
        masks = _identities(pattern, text)
        recorded: RecordedValue[Item] = RecordedValue(value, pattern, masks)
        if MASK not in masks:
            if text in self._by_text:
                return self._by_text[text]
            self._by_text[text] = recorded
        self.values.append(recorded)
        if pattern and masks:
            # Values are alike if they differ only in which known credentials of a run they hold.
            template = re.sub(r"(?<=\*\*\*[0-9a-f]{6}-)\d+(?=\*)", "", text)
            self._by_template[repr((pattern.pattern, template))].append(recorded)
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
            self._anchor_lengths[rarest.path].add((len(rarest.start), len(rarest.end), rarest.tag))

    def _anchors_in(self, live: Json) -> Iterable[_Anchor]:
        anchors = []
        for path, text in _scalars(live):
            for start, length_of_end, tag in sorted(self._anchor_lengths.get(path, ())):
                end = len(text) - length_of_end
                digest = tag and digest_of(text[start:end], tag)
                anchors.append(_Anchor(path, text[:start], text[end:], tag, digest))
        return dict.fromkeys([_ROOT_ANCHOR, *anchors])

    def _holders_of(self, masks: frozenset[str], live: Json) -> list[RecordedValue[Item]]:
        """Return the values that fit, and have these very masks in the same places."""
        candidates = min((self._by_mask.get(mask, []) for mask in masks), key=len)
        return [e for e in candidates if masks <= e.masks and _fits(e.value, live, e.pattern)]


_ROOT_ANCHOR = _Anchor((), "", "")
"""The anchor that every value has, for those that are nothing but masks."""


def _identities(pattern: MaskPattern, text: str) -> frozenset[str]:
    """Return the masks without their digests, since one value may appear with and without one."""
    return frozenset(mask.partition("~")[0].rstrip("*") or MASK for mask in _masks(text, pattern))


def _masks(text: str, pattern: MaskPattern) -> list[str]:
    return pattern.findall(text) if pattern else []


def _scalars(value: Json, path: JsonPath = ()) -> Iterator[tuple[JsonPath, str]]:
    if isinstance(value, dict | list):
        for step, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _scalars(member, (*path, step))
    else:
        yield path, value if isinstance(value, str) else canonical(value)


def _anchors_of(value: Json, pattern: MaskPattern) -> Iterator[_Anchor]:
    for path, text in _scalars(value):
        if any(_masks(str(step), pattern) for step in path):
            continue
        (start, *rest), masks = pattern.split(text) if pattern else [text], _masks(text, pattern)
        if len(masks) == 1 and (mask := NumberedMask.read(masks[0])) and mask.digest:
            yield _Anchor(path, start, rest[0], mask.tag, mask.digest)
        elif start or any(rest):
            yield _Anchor(path, start, rest[-1] if rest else "")


def _fits(recorded: Json, live: Json, pattern: MaskPattern) -> bool:
    fits = partial(_fits, pattern=pattern)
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
        return _fits_text(recorded, live, pattern)
    if isinstance(recorded, str) and type(live) is int:  # A given credential may be a number.
        return _masks(recorded, pattern) == [recorded] and _stands_for(
            recorded, str(live), str(live)
        )
    # Files before format 2 could have a plain mask in place of a value of any type.
    is_plain_mask = recorded == MASK and pattern is PLAIN_MASKS
    return is_plain_mask or canonical(recorded) == canonical(live)


def _fits_text(recorded: str, live: str, pattern: MaskPattern) -> bool:
    """Whether the live text is the recorded one, with what each mask stands for in its place."""
    if not (pattern and (masks := _masks(recorded, pattern))):
        return live == recorded
    first, *pieces = pattern.split(recorded)
    if not (live.startswith(first) and live.endswith(pieces[-1])):
        return False
    position = len(first)
    for number, (mask, piece) in enumerate(zip(masks, pieces, strict=True), 1):
        end = len(live) - len(piece) if number == len(masks) else live.find(piece, position + 1)
        if end <= position or not _stands_for(mask, live[position:end], live):
            return False
        position = end + len(piece)
    return True


def _stands_for(written: str, part: str, whole: str) -> bool:
    """Whether a mask stands for this part of a live text."""
    if not (mask := NumberedMask.read(written)):
        return True
    if (sent_back := NumberedMask.read(part)) and sent_back.tag == mask.tag:
        return sent_back.number == mask.number
    if mask.digest is not None:
        return mask.digest == digest_of(part, mask.tag)
    # Within a longer text, the mask must not swallow another line or setting with the credential.
    is_one_value = part == whole or not re.search(r"[\s&;,\"]", part)
    return is_one_value or (part, True) in scanner.credentials_in(whole)
