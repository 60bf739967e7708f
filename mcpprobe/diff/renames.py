"""Guesses which new tool is a removed one under another name."""

import re
from collections import defaultdict
from collections.abc import Mapping

from mcpprobe.text.jsontext import Json, as_object, as_text, dig

_LEAST_SIMILARITY = 0.35
_TOO_COMMON = 20
"""A word that more tools share tells little, and comparing them all would be quadratic."""

_Features = tuple[frozenset[str], frozenset[str], frozenset[str]]
"""The words of a tool's name, the words of its description, and its parameters' names."""


def _features(name: str, tool: Json) -> _Features:
    in_name = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+", name)
    described = re.findall(r"\w{3,}", as_text(dig(tool, "description")).lower())
    parameters = as_object(dig(tool, "inputSchema", "properties"))
    return frozenset(map(str.lower, in_name)), frozenset(described), frozenset(parameters)


def _similarity(old: _Features, new: _Features) -> float:
    name, *others = (
        len(a & b) / len(a | b) if a | b else None for a, b in zip(old, new, strict=True)
    )
    known = [each for each in (name, *others) if each is not None]
    return 1.0 if name == 1 else sum(known) / max(len(known), 2)


def likely_renames(removed: Mapping[str, Json], added: Mapping[str, Json]) -> dict[str, str]:
    """Map the name of each removed tool to that of the added one that resembles it, if any."""
    news = {name: _features(name, tool) for name, tool in added.items()}
    sharing = defaultdict(list)
    for name, features in news.items():
        for word in frozenset().union(*features):
            sharing[word].append(name)
    scored = []
    for name, tool in removed.items():
        features = _features(name, tool)
        groups = (sharing[word] for word in frozenset().union(*features))
        candidates = {each for group in groups if len(group) <= _TOO_COMMON for each in group}
        scored += [(_similarity(features, news[each]), name, each) for each in candidates]
    renames: dict[str, str] = {}
    taken = set()
    for similarity, old, new in sorted(scored, reverse=True):
        if similarity >= _LEAST_SIMILARITY and old not in renames and new not in taken:
            renames[old] = new
            taken.add(new)
    return renames
