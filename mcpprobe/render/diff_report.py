"""What `diff` found, with changed text shown word by word."""

import difflib
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.text import Text

from mcpprobe.diff.change import MOST_PLACES, Change, Impact, merge_repeated
from mcpprobe.render import escape
from mcpprobe.render.problems import paragraphs
from mcpprobe.render.terminal import Stream
from mcpprobe.text import words
from mcpprobe.text.hidden import reveal
from mcpprobe.text.jsontext import Json, JsonObject

_STYLES = {
    Impact.BREAKING: "bold red",
    Impact.REVIEW: "bold yellow",
    Impact.COMPATIBLE: "bold green",
    Impact.TEXT: "bold blue",
}
_CONTEXT = 10
"""This many words and spaces are kept on each side of a change."""
_MOST_ALIGNED = 4000
_PLACES_SHOWN = 5
_BREAKING_PLACES_SHOWN = 30

_Piece = tuple[str, str]
"""A text and its style."""


def _shown(text: str) -> str:
    return escape.line(reveal(text))


def _word_by_word(old: str, new: str) -> Iterator[_Piece]:
    """Yield the text with git's marks for changed words, which can be read without colour."""
    olds, news = (re.findall(r"[A-Za-z0-9À-ɏЀ-ӿ_]+|\s+|.", text, re.DOTALL) for text in (old, new))
    # Aligning is quadratic at worst, so a very long text is aligned by its lines.
    if len(olds) + len(news) > _MOST_ALIGNED:
        olds, news = old.splitlines(keepends=True), new.splitlines(keepends=True)
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(
        None, olds, news
    ).get_opcodes():
        if kind == "equal":
            kept = olds[start:end]
            head, tail = _CONTEXT * (start > 0), _CONTEXT * (end < len(olds))
            if len(kept) > head + tail + 4:
                kept = [*kept[:head], "...", *kept[len(kept) - tail :]]
            yield _shown("".join(kept)), ""
            continue
        if end > start:
            yield f"[-{_shown(''.join(olds[start:end]))}-]", "red"
        if new_end > new_start:
            yield f"{{+{_shown(''.join(news[new_start:new_end]))}+}}", "green"


def _pieces(change: Change) -> list[_Piece]:
    if change.texts is None:
        return [(_shown(change.message), "")]
    return [(f"{change.message}: ", "dim"), *_word_by_word(*change.texts)]


def change_json(change: Change) -> JsonObject:
    message = "".join(text for text, _ in _pieces(change))
    texts = dict(zip(("old", "new"), change.texts or (), strict=False))
    places = {"places": [change.where, *change.other_places]} if change.other_places else {}
    return {
        "level": str(change.level),
        "where": change.where,
        "message": message,
        **places,
        **texts,
    }


def _rows(change: Change) -> Iterator[tuple[int, list[_Piece]]]:
    yield 2, [(_shown(change.where), "cyan"), ("  ", ""), *_pieces(change)]
    if change.other_places:
        most = _BREAKING_PLACES_SHOWN if change.level is Impact.BREAKING else _PLACES_SHOWN
        named = [(_shown(", ".join(change.other_places[:most])), "cyan")]
        if (more := len(change.other_places) - most) > 0:
            may_be_cut = len(change.other_places) + 1 >= MOST_PLACES
            named.append((f" and {'at least ' * may_be_cut}{more:,} more", "dim"))
        yield 4, [("also ", "dim"), *named]


def changes_text(
    changes: Sequence[Change],
    versions: tuple[Json, Json],
    stream: Stream,
    if_none: str = "No changes.",
) -> str:
    rows: list[tuple[int, list[_Piece]]] = []
    counts = []
    changes = merge_repeated(changes)
    for level, group in groupby(changes, lambda change: change.level):
        found = list(group)
        lines = [row for change in found for row in _rows(change)]
        rows += [(0, [(str(level), _STYLES[level])]), *lines, (0, [])]
        counts.append(f"{len(found):,} {level}")
    if versions[0] != versions[1]:
        was, now = (_shown(words.brief(each)) for each in versions)
        rows.append((0, [(f"The server's version went from {was} to {now}.", "")]))
    total = f"{words.count(len(changes), 'change')}: {', '.join(counts)}."
    rows.append((0, [(total if changes else if_none, "")]))
    if stream.is_terminal:
        return paragraphs([(indent, Text.assemble(*pieces)) for indent, pieces in rows], stream)
    return "".join(
        f"{' ' * indent}{''.join(text for text, _ in pieces)}\n" for indent, pieces in rows
    )
