"""One difference between two interfaces, and how much it matters."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from mcpprobe.text.jsontext import Json, canonical, dump
from mcpprobe.text.words import brief

MOST_PLACES = 100
"""References can lead to one definition in endless ways, so only this many places are listed."""


class Impact(IntEnum):
    TEXT = 0
    """Only words that the model reads have changed."""
    COMPATIBLE = 1
    """Old callers still work."""
    REVIEW = 2
    """A person must judge the change, because it matters or cannot be decided."""
    BREAKING = 3
    """A caller that worked may fail."""

    def __str__(self) -> str:
        return self.name.lower()


class Change(NamedTuple):
    level: Impact
    where: str
    message: str
    texts: tuple[str, str] | None = None
    """The old text and the new one, if the change is one of wording."""
    other_places: tuple[str, ...] = ()
    """The other places at which the same change was found."""
    topic: str = ""
    """For a change that may recur, as in a shared definition, wording that holds at every place."""
    is_boilerplate: bool = False
    """Whether schema generators make this change throughout, so that its place matters little."""


Changes = Iterator[Change]


def merge_repeated(changes: Iterable[Change]) -> list[Change]:
    """Merge the changes that have the same topic into one, which lists all their places."""
    groups: dict[object, list[Change]] = {}
    for change in changes:
        key = (change.level, change.topic, change.texts) if change.topic else change
        groups.setdefault(key, []).append(change)
    merged = map(_merge, groups.values())
    return list({each._replace(topic=""): each for each in merged}.values())


def _merge(group: list[Change]) -> Change:
    first = group[0]
    where, *other_places = dict.fromkeys(
        place for each in group for place in (each.where, *each.other_places)
    )
    message = first.message if all(each.message == first.message for each in group) else first.topic
    return first._replace(where=where, message=message, other_places=tuple(other_places))


def text_change(where: str, what: str, old: Json, new: Json) -> Changes:
    before, after = (
        each if isinstance(each, str) else "" if each is None else dump(each) for each in (old, new)
    )
    if before != after:
        yield Change(Impact.TEXT, where, what, (before, after))


def value_change(level: Impact, where: str, what: str, old: Json, new: Json) -> Changes:
    if canonical(old) != canonical(new):
        was, now = (None if each is None else brief(each) for each in (old, new))
        yield Change(level, where, describe_change(what, was, now))


def describe_change(what: str, old: str | None, new: str | None) -> str:
    """Word a change of a keyword, given its values as text. None means that it is absent."""
    if old is None:
        return f"{what} {new} was added"
    if new is None:
        return f"{what} {old} was removed"
    return f"{what} changed from {old} to {new}"
